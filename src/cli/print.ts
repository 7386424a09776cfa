import { once } from "node:events";
import { fstatSync } from "node:fs";
import type { EndReason } from "../agent/events";
import type { Agent } from "../node/agent";
import { abortable } from "../util";
import { endLine, report, say, write, writeJson } from "./output";

const MOST_INPUT_BYTES = 10_000_000;
const INPUT_WAIT_MS = 1000;

export const EXIT_CODES: Record<EndReason, number> = {
  done: 0,
  error: 1,
  max_tokens: 3,
  max_turns: 3,
  max_cost: 3,
  repeating: 3,
  refusal: 4,
  stopped: 130,
};

/** Answers one message and gives the exit code. Standard output gets only the answer, or only JSON. */
export async function print(agent: Agent, message: string, json: boolean): Promise<number> {
  const stop = new AbortController();
  process.once("SIGINT", () => {
    stop.abort();
    process.once("SIGINT", () => process.exit(EXIT_CODES.stopped));
  });
  let reason: EndReason = "error";
  for await (const event of agent.query(message, { signal: stop.signal })) {
    if (json) writeJson(event);
    else report(event);
    if (event.type !== "result") continue;
    reason = event.reason;
    if (!json && reason !== "error") write(process.stdout, event.text);
    endLine();
  }
  return EXIT_CODES[reason];
}

/** The message, followed by whatever is piped in. */
export async function withInput(message: string): Promise<string> {
  const whole = [message, process.stdin.isTTY ? "" : await readInput(Boolean(message))].filter(Boolean).join("\n\n");
  if (!whole.trim()) throw new Error("-p needs a message, as an argument or on standard input.");
  return whole;
}

async function readInput(optional: boolean): Promise<string> {
  const { stdin } = process;
  const started = await abortable(once(stdin, "readable"), AbortSignal.timeout(INPUT_WAIT_MS)).catch(() => false);
  if (!started) {
    // A program that starts us often leaves a socket open that it never writes to. A shell's pipe is meant.
    if (optional && !fstatSync(0).isFIFO()) {
      stdin.destroy();
      return "";
    }
    say("Waiting for standard input. If there is none, add < /dev/null.");
  }
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stdin) {
    size += chunk.length;
    if (size > MOST_INPUT_BYTES) throw new Error("Standard input is over 10 MB. Save it, and name the file instead.");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
