import { once } from "node:events";
import { fstatSync } from "node:fs";
import { abortable } from "../util";
import type { Screen } from "./screen";

const MOST_INPUT_BYTES = 10_000_000;
const INPUT_WAIT_MS = 1000;

/** The message, followed by whatever is piped in. */
export async function withInput(screen: Screen, message: string): Promise<string> {
  const whole = [message, process.stdin.isTTY ? "" : await readInput(screen, Boolean(message))]
    .filter(Boolean)
    .join("\n\n");
  if (!whole.trim()) throw new Error("-p needs a message, as an argument or on standard input.");
  return whole;
}

async function readInput(screen: Screen, optional: boolean): Promise<string> {
  const { stdin } = process;
  const started = await abortable(once(stdin, "readable"), AbortSignal.timeout(INPUT_WAIT_MS)).catch(() => false);
  if (!started) {
    // A program that starts us often leaves a socket open that it never writes to. A shell's pipe is meant.
    if (optional && !fstatSync(0).isFIFO()) {
      stdin.destroy();
      return "";
    }
    screen.say("Waiting for standard input. If there is none, add < /dev/null.");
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
