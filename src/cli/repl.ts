import { createInterface, type Interface } from "node:readline/promises";
import { createPatch } from "diff";
import type { EndReason } from "../agent/events";
import { type Agent, AgentError } from "../node/agent";
import type { AgentOptions } from "../node/options";
import type { Answer, Proposal, Request } from "../ports/user";
import { oneAtATime } from "../util";
import { endLine, report, say, write } from "./output";
import { EXIT_CODES } from "./print";

const DIFF_MS = 1000;

/** A chat on standard input, a line a message. */
export class Repl {
  /** Lines that are piped in were written before any question was asked, so they never answer one. */
  private readonly attended = process.stdin.isTTY === true;
  private readonly terminal: Interface = createInterface({
    input: process.stdin,
    output: this.attended ? process.stderr : undefined,
    prompt: "> ",
  });

  /** The callbacks through which the agent asks whoever is at the terminal. */
  callbacks(): Pick<AgentOptions, "approve" | "ask"> {
    // Calls that run side by side take turns at the keyboard.
    const inTurn = oneAtATime();
    const ask = (request: Request, signal: AbortSignal): Promise<Answer> => inTurn(() => this.ask(request, signal));
    return this.attended ? { approve: ask, ask } : {};
  }

  /** Gives the exit code: 0 at a terminal, and otherwise that of the first turn that did not end well. */
  async run(agent: Agent, first: string): Promise<number> {
    const { terminal, attended } = this;
    const lines = terminal[Symbol.asyncIterator]();
    let turn: AbortController | undefined;
    let open = true;
    let code = 0;
    const interrupt = (): void => {
      if (turn) turn.abort();
      else if (terminal.line) this.clearLine();
      else terminal.close();
    };
    terminal.on("SIGINT", interrupt).on("close", () => {
      open = false;
      if (!attended) return;
      say("");
      turn?.abort();
    });
    process.on("SIGINT", interrupt);
    if (attended) say('Ask Agent. "reset" forgets the conversation, "exit" leaves, and Ctrl+C stops a turn.');

    for (let line: string | undefined = first; line !== undefined; line = (await lines.next()).value) {
      const message = line.trim();
      if (/^\/?exit$/.test(message)) break;
      if (/^\/?reset$/.test(message)) {
        await agent.reset();
        say("The conversation is forgotten.");
      } else if (message) {
        turn = new AbortController();
        const reason = await answer(agent, message, turn.signal);
        turn = undefined;
        if (!attended) code ||= EXIT_CODES[reason];
        if (reason === "stopped" && !(attended && open)) break;
      }
      if (open) terminal.prompt();
    }
    terminal.close();
    return code;
  }

  private async ask(request: Request, signal: AbortSignal): Promise<Answer> {
    const question = (prompt: string): Promise<string> => {
      // What was typed before the question showed is no answer to it.
      this.clearLine();
      return this.terminal.question(prompt, { signal }).then((typed) => typed.trim());
    };
    signal.throwIfAborted();
    // The events that led here are still on their way to the screen.
    await new Promise(setImmediate);
    if (request.kind === "question") {
      say([request.question, ...request.choices.map((choice, index) => `  ${index + 1}. ${choice}`)].join("\n"));
      const typed = await question("Your answer: ");
      return { choice: "allow", text: request.choices[Number(typed) - 1] ?? typed };
    }
    const always = request.kind === "plan" ? "Always Allow also accepts its edits." : request.always;
    if (request.kind === "plan") say(request.plan);
    else {
      const calls = request.calls.map(({ name, subject }) => `${name} ${subject}`);
      say([request.reason, ...(request.detail ? [request.detail] : calls), ...request.proposals.map(diff)].join("\n"));
    }
    if (always) say(always);
    const typed = await question(`Allow? [y]es, ${always ? "[a]lways, " : ""}[N]o, or say why not: `);
    if (/^y(es)?$/i.test(typed)) return { choice: "allow" };
    if (always && /^a(lways)?$/i.test(typed)) return { choice: "always" };
    return { choice: "deny", text: /^(no?)?$/i.test(typed) ? undefined : typed };
  }

  private clearLine(): void {
    if (!this.terminal.line) return;
    for (const name of ["e", "u"]) this.terminal.write(null, { ctrl: true, name });
  }
}

async function answer(agent: Agent, message: string, signal: AbortSignal): Promise<EndReason> {
  let reason: EndReason = "error";
  try {
    for await (const event of agent.query(message, { signal })) {
      if (event.type === "text_delta" && !event.agent) write(process.stdout, event.text);
      if (event.type === "assistant") endLine();
      if (event.type === "result") reason = event.reason;
      report(event);
    }
  } catch (error) {
    if (!(error instanceof AgentError)) throw error;
    say(`Error: ${error.message}`);
  }
  endLine();
  return reason;
}

function diff({ place, before = "", after }: Proposal): string {
  const patch = createPatch(place.label, before, after, undefined, undefined, { context: 3, timeout: DIFF_MS });
  return patch?.slice(patch.indexOf("\n--- ") + 1).trimEnd() ?? `The new text of ${place.label}:\n${after}`;
}
