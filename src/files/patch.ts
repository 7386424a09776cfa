import { structuredPatch } from "diff";
import { difference, lineAt, lineEnd, lineStart, linesOf } from "./edits";

const CONTEXT_LINES = 3;
const MAX_COMPARED = 1_000_000;
const MAX_LINES = 6000;
const MAX_WIDTH = 1000;

/** A unified diff to be read, not applied: what is very long is cut. */
export function unifiedDiff(label: string, before: string, after: string): string {
  const change = difference(before, after);
  let [start, end] = [lineStart(before, change.start), change.end];
  for (let line = 0; line < CONTEXT_LINES && start > 0; line++) start = lineStart(before, start - 1);
  for (let line = 0; line <= CONTEXT_LINES && end < before.length; line++) end = lineEnd(before, end) + 1;
  const wholeOld = before.slice(start, end);
  const wholeNew = after.slice(start, end + after.length - before.length);
  const [old, fresh] = [wholeOld.slice(0, MAX_COMPARED), wholeNew.slice(0, MAX_COMPARED)];

  const first = lineAt(before, start) - 1;
  const patch = structuredPatch(label, label, old, fresh, "", "", { context: CONTEXT_LINES, maxEditLength: 1000 });
  const lines = (patch?.hunks ?? [wholeHunk(old, fresh)]).flatMap((hunk) => [
    `@@ -${first + hunk.oldStart},${hunk.oldLines} +${first + hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
  const shown = lines
    .slice(0, MAX_LINES)
    .map((line) => (line.length > MAX_WIDTH ? `${line.slice(0, MAX_WIDTH)}…` : line));
  if (lines.length > MAX_LINES || old !== wholeOld || fresh !== wholeNew) shown.push("\\ The rest is too long to show");
  return `--- ${label}\n+++ ${label}\n${shown.join("\n")}\n`.toWellFormed();
}

type Hunk = Record<"oldStart" | "oldLines" | "newStart" | "newLines", number> & { lines: string[] };

function wholeHunk(before: string, after: string): Hunk {
  const marked = (sign: string, text: string): string[] => linesOf(text).map((line) => sign + line.replace("\n", ""));
  const [removed, added] = [marked("-", before), marked("+", after)];
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines: [...removed, ...added] };
}
