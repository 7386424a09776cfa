import type { TextEdit } from "../files/edits";
import type { Sight, Span } from "./events";
import { inContext } from "./messages";
import type { Thread } from "./transcript";

export const ALL: Span[] = [[0, Number.MAX_SAFE_INTEGER]];

/** The version of a file that an agent saw last, with all the pages of it that are still in its context. */
export function lastSeen({ events }: Thread, uri: string): Sight | undefined {
  const kept = new Set(inContext(events));
  let last: Sight | undefined;
  for (const event of events.toReversed()) {
    const sources = event.type === "user" ? event.attachments : event.type === "tool_result" ? [event] : [];
    for (const entry of sources.toReversed().flatMap(({ seen }) => seen?.[uri] ?? [])) {
      const { hash, unseen }: Sight = typeof entry === "string" ? { hash: entry, unseen: [] } : entry;
      if (last && last.hash !== hash) return last;
      last = { hash, unseen: overlap(last?.unseen ?? ALL, kept.has(event) ? unseen : ALL) };
      if (last.unseen.length === 0) return last;
    }
  }
  return last;
}

function overlap(some: Span[], others: Span[]): Span[] {
  const pairs = some.flatMap(([start, end]) =>
    others.map(([from, to]): Span => [Math.max(start, from), Math.min(end, to)]),
  );
  return pairs.filter(([start, end]) => start < end);
}

/** What is left of a text of this length beside the spans, which are in order. */
export function gapsBetween(spans: Span[], length: number): Span[] {
  const ends: Span[] = [...spans, [length, length]];
  return ends.map(([start], index): Span => [spans[index - 1]?.[1] ?? 0, start]).filter(([start, end]) => start < end);
}

/** Where the spans lie once the edits are made. One that an edit cuts into takes in all of that edit. */
export function afterEdits(spans: Span[], edits: readonly TextEdit[]): Span[] {
  const moved = (offset: number, side: "start" | "end"): number => {
    let growth = 0;
    for (const { start, end, text } of edits) {
      if (start >= offset) break;
      if (end > offset) return start + growth + (side === "end" ? text.length : 0);
      growth += text.length - (end - start);
    }
    return offset + growth;
  };
  return spans
    .map(([start, end]): Span => [moved(start, "start"), moved(end, "end")])
    .filter(([start, end]) => start < end);
}
