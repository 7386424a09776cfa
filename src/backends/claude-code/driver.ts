import { spendsIn, total } from "../../agent/cost";
import type { EndReason } from "../../agent/events";
import { checkLimits, isSuperseded } from "../../agent/limits";
import { catchUp, hasMoreToDo, withdrawLongMessage } from "../../agent/loop";
import { ProviderError } from "../../agent/provider";
import { Repeats } from "../../agent/repeats";
import { specOf } from "../../agent/tool";
import type { Run, Turn } from "../../agent/turn";
import { describeWorkplace } from "../../context/prompt";
import { readBookmark, startAfresh } from "./conversation";
import { type ClaudeCodeResult, TOOL_PREFIX } from "./events";
import { Exchange } from "./exchange";
import { type ClaudeProcess, startClaude } from "./process";

export interface ClaudeCodeOptions {
  /** The user's `claude`. If it is empty, the program is searched for. */
  path?: string;
  model?: string;
  effort?: string;
}

const OUR_TOOLS = `You run inside Ask Agent, which shows your work to the user and asks for their approval. Your built-in tools are off. Use the tools whose names begin with ${TOOL_PREFIX}: where any text names a tool such as Read, it means ${TOOL_PREFIX}Read. Change files with Edit and Write, not with commands, so that the user can review each change.`;

const TOO_LONG = /^(prompt is too long|request too large)/i;
const LIMITS: Record<string, EndReason> = {
  error_max_turns: "max_turns",
  error_max_budget_usd: "max_cost",
  max_output_tokens: "max_tokens",
};

/** One chat's Claude Code. The process lives from message to message, and is resumed whenever it has to start again. */
export class ClaudeDriver {
  private current: { claude: ClaudeProcess; key: string } | undefined;

  constructor(private readonly options: ClaudeCodeOptions) {}

  async run(given: Run): Promise<EndReason> {
    const { turn, signal, info } = given;
    const { thread, workspace } = turn;
    if (!workspace.trusted())
      throw new Error("Claude Code is a program, so it runs only in a workspace that you trust.");
    const run = {
      ...given,
      info: { ...info, contextWindow: readBookmark(thread)?.contextWindow ?? info.contextWindow },
    };
    const outdated = async (): Promise<boolean> => this.current?.key !== keyOf(turn) || isSuperseded(run);
    const repeats = new Repeats();
    let sentBack = false;

    for (let replies = 0; replies < turn.settings().maxTurns; ) {
      await catchUp(run);
      await checkLimits(run);
      const exchange = new Exchange(run, await this.connect(run), repeats, outdated);
      const result = await exchange.result();
      replies += Math.max(exchange.replies, result.isError ? 0 : 1);
      if (signal.aborted) return "stopped";
      if (exchange.stuck) return "repeating";
      // Its own copy would say that the last call before a cut had been interrupted.
      if (exchange.cutShort || (result.failure === "resume_target_not_found" && readBookmark(thread))) {
        startAfresh(thread);
        continue;
      }
      if (exchange.refused) return "refusal";
      if (result.isError && TOO_LONG.test(result.errors[0] ?? "")) {
        // Its own copy would keep the message that was refused.
        startAfresh(thread);
        withdrawLongMessage(thread, new ProviderError("overflow", `Claude Code: ${result.errors.join(" ")}`));
        continue;
      }
      if (result.isError) return LIMITS[result.failure ?? ""] ?? LIMITS[result.subtype] ?? fail(result);
      if (exchange.unheard) continue;
      if (!(await hasMoreToDo(run, sentBack))) return "done";
      sentBack = true;
    }
    return "max_turns";
  }

  async close(): Promise<void> {
    await this.current?.claude.close();
  }

  private async connect({ turn, signal }: Run): Promise<ClaudeProcess> {
    const { thread, settings, tools, workspace } = turn;
    const { systemPrompt, appendSystemPrompt, maxTurns, maxCostUsd } = settings();
    const bookmark = readBookmark(thread);
    const key = keyOf(turn);
    if (bookmark && this.current?.key === key && this.current.claude.alive) return this.current.claude;
    await this.close();

    const spent = total(spendsIn(thread.transcript.events)).cost.usd;
    const ours = systemPrompt ? [] : [OUR_TOOLS, await describeWorkplace(turn, false)];
    const claude = await startClaude({
      workspace,
      tools,
      signal,
      path: this.options.path,
      totalCostUsd: bookmark?.totalCostUsd,
      arguments: {
        model: this.options.model,
        effort: this.options.effort,
        systemPrompt,
        appendSystemPrompt: [...ours, appendSystemPrompt].filter(Boolean).join("\n\n"),
        maxTurns,
        maxCostUsd: maxCostUsd && maxCostUsd - spent,
        resume: bookmark?.sessionId,
      },
    });
    this.current = { claude, key };
    if (!bookmark && thread.last("assistant")) {
      const text = "Claude Code has no copy of this chat, so it is given the conversation so far as text.";
      thread.append({ type: "notice", text });
    }
    return claude;
  }
}

/** What a process is given when it starts, and cannot be told later. */
function keyOf({ tools, settings }: Turn): string {
  const { maxTurns, maxCostUsd } = settings();
  return JSON.stringify([tools.map(specOf), maxTurns, maxCostUsd]);
}

function fail({ failure, errors, subtype }: ClaudeCodeResult): never {
  const words = `Claude Code: ${errors.join(" ") || subtype}`;
  if (failure === "model_not_found") throw new ProviderError("model", words);
  if (failure !== "authentication_failed") throw new Error(words);
  throw new Error(
    `Claude Code is not signed in. Run "claude" in a terminal, sign in there, then try again. (${words})`,
  );
}
