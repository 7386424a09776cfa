import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import { callsOf, type Part } from "../../agent/events";
import type { Tool } from "../../agent/turn";
import { messageOf, parseJson, within } from "../../util";
import type { OwnedProcess } from "../../workspace/processes";
import type { Workspace } from "../../workspace/workspace";
import { type ClaudeCodeArguments, claudeCodeArguments, claudeCodeEnvironment } from "./arguments";
import {
  type ClaudeCodeEvent,
  type ClaudeCodeResult,
  type ClaudeCodeState,
  claudeCodeEvents,
  endReply,
  type Mapped,
} from "./events";
import { checkVersion, findClaudeCode } from "./find";
import { type CallRunner, serveTools, type ToolServer } from "./server";

const TOKEN = "ASK_AGENT_TOOL_TOKEN";
const VERSION_MS = 30_000;
/** How long its last words may take to arrive. */
const GRACE_MS = 500;
/** The most that a timer can hold: 24 days. */
const LONGEST_CALL_MS = 2 ** 31 - 1;

interface StartOptions {
  path: string | undefined;
  workspace: Workspace;
  tools: Tool[];
  arguments: ClaudeCodeArguments;
  /** The running total of the session that is resumed. */
  totalCostUsd: number | undefined;
  signal: AbortSignal;
}

interface Listener {
  event(event: ClaudeCodeEvent): void;
  call: CallRunner;
}

/** Starts Claude Code with its own tools off and ours on offer. */
export async function startClaude(options: StartOptions): Promise<ClaudeProcess> {
  const { workspace, signal } = options;
  const cwd = workspace.folder ?? homedir();
  const env = claudeCodeEnvironment(workspace.shell.env());
  const path = await findClaudeCode({ path: options.path, env });
  checkVersion(path, await versionOf(options, path, env));

  let claude: ClaudeProcess | undefined;
  const server = await serveTools(options.tools, async (id) => {
    if (!claude?.listener) throw new Error("No turn is running.");
    return claude.listener.call(id);
  });
  // Claude Code fills the variable in, which keeps the token out of the list of processes.
  const headers = { Authorization: `Bearer \${${TOKEN}}` };
  const args = claudeCodeArguments({
    ...options.arguments,
    builtInTools: [],
    permissionMode: "dontAsk",
    mcpServers: { editor: { type: "http", url: server.url, headers, timeout: LONGEST_CALL_MS, alwaysLoad: true } },
    allowedTools: ["mcp__editor"],
  });
  try {
    signal.throwIfAborted();
    const owned = workspace.processes.start(path, args, { cwd, env: { ...env, [TOKEN]: server.token }, stdio: "pipe" });
    claude = new ClaudeProcess(owned, server, { totalCostUsd: options.totalCostUsd });
    return claude;
  } catch (error) {
    server.close();
    throw new Error(`Claude Code could not be started: ${messageOf(error)}`);
  }
}

async function versionOf({ workspace, signal }: StartOptions, path: string, env: NodeJS.ProcessEnv): Promise<string> {
  const limit = AbortSignal.any([signal, AbortSignal.timeout(VERSION_MS)]);
  const finished = workspace.processes.run(path, ["--version"], { cwd: homedir(), env, signal: limit });
  const text = await finished.then(({ stdout, stderr }) => (stdout + stderr).slice(-2000), messageOf);
  signal.throwIfAborted();
  return text;
}

/** A running Claude Code: JSON lines in, events out. */
export class ClaudeProcess {
  alive = true;
  /** Whoever attends to the turn that is running. */
  listener: (Listener & { end(outcome: ClaudeCodeResult | Error): void }) | undefined;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly owned: OwnedProcess,
    private readonly server: ToolServer,
    private state: ClaudeCodeState,
  ) {
    const { child } = owned;
    let lastWords = "";
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      lastWords = (lastWords + text).slice(-2000);
    });
    const closed = once(child, "close").catch(() => {});
    const ended = (how: string): void => {
      this.listener?.end(new Error(`Claude Code ended unexpectedly (${how}). ${lastWords.trim()}`.trim()));
      void this.close();
    };
    child.on("error", (error) => ended(error.message));
    child.on("exit", async (code, signal) => {
      this.alive = false;
      await within(GRACE_MS, closed);
      ended(signal ?? `code ${code}`);
    });
    // A write fails only when the process has ended, and that is reported above.
    child.stdin?.on("error", () => {});
    if (child.stdout) createInterface({ input: child.stdout }).on("line", (line) => this.receive(line));
  }

  /** Passes events and calls on until the next result. It rejects if the process ends first. */
  listen(listener: Listener): Promise<ClaudeCodeResult> {
    return new Promise((resolve, reject) => {
      const end = (outcome: ClaudeCodeResult | Error): void => {
        this.listener = undefined;
        if (outcome instanceof Error) reject(outcome);
        else resolve(outcome);
      };
      this.listener = { ...listener, end };
      if (this.closing) end(new Error("Claude Code ended as it started."));
    });
  }

  /** Gives the message's id. */
  send(parts: Part[]): string {
    const uuid = randomUUID();
    const content = parts.map((part) =>
      part.type === "text"
        ? { type: "text", text: part.text.toWellFormed() }
        : { type: "image", source: { type: "base64", media_type: part.mediaType, data: part.data } },
    );
    // Without `client_composed` it would read any `@file` in the text, past our gate.
    this.write({
      type: "user",
      uuid,
      client_composed: true,
      parent_tool_use_id: null,
      message: { role: "user", content },
    });
    return uuid;
  }

  interrupt(): void {
    this.write({ type: "control_request", request_id: randomUUID(), request: { subtype: "interrupt" } });
  }

  /** Ends a reply that was not streamed, if it holds this call. That the call is made is the only sign of its end. */
  endReplyWith(callId: string): void {
    const { reply } = this.state;
    if (reply && !reply.streamed && callsOf(reply.content).some(({ id }) => id === callId)) {
      this.deliver(endReply(this.state));
    }
  }

  close(): Promise<void> {
    this.alive = false;
    this.listener?.end(new Error("Claude Code was stopped."));
    this.closing ??= this.owned.stop().then(() => this.server.close());
    return this.closing;
  }

  private write(message: object): void {
    this.owned.child.stdin?.write(`${JSON.stringify(message)}\n`);
  }

  private receive(line: string): void {
    // A wrapper script may print words of its own, which give no event.
    this.deliver(claudeCodeEvents(this.state, parseJson(line)));
  }

  private deliver({ state, events }: Mapped): void {
    this.state = state;
    for (const event of events) {
      if (event.type === "result") this.listener?.end(event);
      else this.listener?.event(event);
    }
  }
}
