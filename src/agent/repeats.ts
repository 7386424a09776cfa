import { createHash } from "node:crypto";
import type { ToolCall, ToolResult } from "./events";

export const REPEATS_NOTED = 3;
export const REPEATS_STOPPED = 5;

/**
 * Counts how often a call has given the same result while nothing new has happened. So it finds a cycle of several
 * calls too, and lets the same test run again after each new edit.
 */
export class Repeats {
  private readonly known = new Set<string>();
  private readonly counts = new Map<string, number>();

  /** Takes one step's calls, and gives the highest count among them. */
  add(calls: ToolCall[], results: ToolResult[]): number {
    const waits = results.filter(({ waiting }) => waiting).map(({ callId }) => callId);
    const keys = new Set(calls.filter(({ id }) => !waits.includes(id)).map((call) => keyOf(call, results)));
    if ([...keys].some((key) => !this.known.has(key))) this.counts.clear();
    let highest = 0;
    for (const key of keys) {
      const count = (this.counts.get(key) ?? 0) + 1;
      this.known.add(key);
      this.counts.set(key, count);
      highest = Math.max(highest, count);
    }
    return highest;
  }
}

function keyOf(call: ToolCall, results: ToolResult[]): string {
  const content = results.find((result) => result.callId === call.id)?.content;
  return createHash("sha256")
    .update(JSON.stringify([call.name, call.input, content]))
    .digest("base64");
}
