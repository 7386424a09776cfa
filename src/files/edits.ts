import { diffArrays } from "diff";

/** Replaces the characters from `start` up to `end`. A list of edits is in order and does not overlap. */
export interface TextEdit {
  start: number;
  end: number;
  text: string;
}

export function applyEdits(text: string, edits: readonly TextEdit[]): string {
  const parts = edits.map((edit, index) => text.slice(edits[index - 1]?.end ?? 0, edit.start) + edit.text);
  return parts.join("") + text.slice(edits.at(-1)?.end ?? 0);
}

/** Every line end as "\n", which is how the model sees a text. */
export function withNewlines(text: string): string {
  return text.includes("\r") ? text.split(/\r\n?/).join("\n") : text;
}

/** Moves edits from the text with "\n" to the one with the file's line ends, and gives new lines those around them. */
export function inRawText(raw: string, edits: readonly TextEdit[]): TextEdit[] {
  if (!raw.includes("\r")) return [...edits];
  let pair = raw.indexOf("\r\n");
  let shift = 0;
  const rawOffset = (offset: number): number => {
    for (; pair >= 0 && pair < offset + shift; shift++) pair = raw.indexOf("\r\n", pair + 2);
    return offset + shift;
  };
  const lastEnd = Math.max(raw.lastIndexOf("\r"), raw.lastIndexOf("\n"));
  const lineEnds = /\r\n?|\n/g;
  const moved = edits.map((edit) => {
    const start = rawOffset(edit.start);
    lineEnds.lastIndex = start > lastEnd ? lastEnd - (raw.startsWith("\r\n", lastEnd - 1) ? 1 : 0) : start;
    const text = edit.text.includes("\n") ? edit.text.replaceAll("\n", lineEnds.exec(raw)?.[0] ?? "\n") : edit.text;
    return { start, end: rawOffset(edit.end), text };
  });
  // Where a lone CR would come to lie before an LF, two line ends would read as one. A second CR keeps them apart.
  let left = "";
  return moved.map(({ start, end, text }, index) => {
    if (moved[index - 1]?.end !== start) left = raw.charAt(start - 1);
    const opening = left === "\r" && text.startsWith("\n") ? "\r" : "";
    left = text.at(-1) ?? left;
    const closing = left === "\r" && raw[end] === "\n" && moved[index + 1]?.start !== end ? "\r" : "";
    return { start, end, text: opening + text + closing };
  });
}

/** The lines of a text, each with its "\n". */
export function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

export function lineStart(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
}

export function lineEnd(text: string, offset: number): number {
  const end = text.indexOf("\n", offset);
  return end < 0 ? text.length : end;
}

/** Counts from 1. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

/** The smallest single edit that turns `before` into `after`. It splits no surrogate pair. */
export function difference(before: string, after: string): TextEdit {
  const limit = Math.min(before.length, after.length);
  let head = commonLength(limit, (from, to) => before.slice(from, to) === after.slice(from, to));
  if (/[\uD800-\uDBFF]/.test(before.charAt(head - 1))) head--;
  const fromEnd = (text: string, from: number, to: number): string => text.slice(text.length - to, text.length - from);
  let tail = commonLength(limit - head, (from, to) => fromEnd(before, from, to) === fromEnd(after, from, to));
  if (/[\uDC00-\uDFFF]/.test(before.charAt(before.length - tail))) tail--;
  return { start: head, end: before.length - tail, text: after.slice(head, after.length - tail) };
}

/** Compares in shrinking blocks, as a loop over 50 million characters would stall the editor. */
function commonLength(limit: number, same: (from: number, to: number) => boolean): number {
  let length = 0;
  for (const step of [65_536, 256, 1]) while (length + step <= limit && same(length, length + step)) length += step;
  return length;
}

type Splitter = (before: string, after: string) => TextEdit[];

/** Gives one edit for everything where the texts differ too much to compare in a moment. */
function byTokens(tokensOf: (text: string) => string[]): Splitter {
  return (before, after) => {
    const parts = diffArrays(tokensOf(before), tokensOf(after), { maxEditLength: 1000 });
    if (!parts) return [{ start: 0, end: before.length, text: after }];
    const edits: TextEdit[] = [];
    let at = 0;
    for (const { value, added, removed } of parts) {
      const text = value.join("");
      const end = added ? at : at + text.length;
      if (added || removed) {
        const adjoining = edits.at(-1)?.end === at ? edits.pop() : undefined;
        edits.push({ start: adjoining?.start ?? at, end, text: (adjoining?.text ?? "") + (added ? text : "") });
      }
      at = end;
    }
    return edits;
  };
}

export const changedLines: Splitter = byTokens(linesOf);

function lineByLine(before: string, after: string): TextEdit[] {
  const [oldLines, newLines] = [linesOf(before), linesOf(after)];
  if (oldLines.length !== newLines.length) return [{ start: 0, end: before.length, text: after }];
  let end = 0;
  return oldLines.flatMap((line, index) => {
    end += line.length;
    return line === newLines[index] ? [] : [{ start: end - line.length, end, text: newLines[index] ?? "" }];
  });
}

/** An undecodable character belongs to its word, so that it is never taken for another one that looks the same. */
const changedWords = byTokens((text) => (text.length > 20_000 ? [text] : (text.match(/[\w\uFFFD]+|./gsu) ?? [])));

/** Splits edits until they hold only what really changes, so that all between keeps its line ends and bytes. */
export function narrow(text: string, edits: readonly TextEdit[]): TextEdit[] {
  const splitters: Splitter[] = [changedLines, lineByLine, changedWords, (from, to) => [difference(from, to)]];
  return splitters.reduce(
    (coarse, split) =>
      coarse.flatMap(({ start, end, text: after }) =>
        split(text.slice(start, end), after).map((edit) => ({
          ...edit,
          start: start + edit.start,
          end: start + edit.end,
        })),
      ),
    [...edits],
  );
}
