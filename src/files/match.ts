import { codeOf } from "../util";
import { lineAt, lineEnd, lineStart, type TextEdit } from "./edits";

// Where an edit's old text is: exactly, or else as whole lines that differ only in a known way. Never by similarity.

export const MAX_MATCHES = 100_000;
const LINE_NUMBER = /^ {0,8}\d{1,9}(?:\t|→|$)/;

/** With `step` 1, matches may overlap. */
export function exactMatches(text: string, old: string, step = old.length): number[] {
  const starts: number[] = [];
  for (let at = text.indexOf(old); at >= 0 && starts.length <= MAX_MATCHES; at = text.indexOf(old, at + step)) {
    starts.push(at);
  }
  return starts;
}

export interface LooseMatch {
  /** Every place that fits. More than one is for the caller to refuse. */
  edits: TextEdit[];
  ignored: string;
}

export function looseMatch(text: string, old: string, replacement: string): LooseMatch | undefined {
  const steps = [
    { ignored: "trailing space", trim: (line: string) => line.trimEnd() },
    { ignored: "indentation", trim: (line: string) => line.trim() },
  ];
  for (const { ignored, trim } of steps) {
    const edits = lineMatches(text, old, replacement, trim);
    if (edits.length > 0) return { edits, ignored };
  }
  const lines = old.replace(/\n$/, "").split("\n");
  if (!lines.every((line) => LINE_NUMBER.test(line))) return undefined;
  const bare = (numbered: string): string =>
    numbered
      .split("\n")
      .map((line) => line.replace(LINE_NUMBER, ""))
      .join("\n");
  return { edits: lineMatches(text, bare(old), bare(replacement), (line) => line.trimEnd()), ignored: "line numbers" };
}

function lineMatches(text: string, old: string, replacement: string, trim: (line: string) => string): TextEdit[] {
  const endsLine = old.endsWith("\n");
  const wanted = (endsLine ? old.slice(0, -1) : old).split("\n");
  const anchor = wanted.reduce((best, line) => (line.trim().length > best.trim().length ? line : best));
  const [needle, above] = [anchor.trim(), wanted.indexOf(anchor)];
  const edits: TextEdit[] = [];
  if (needle === "" || exactMatches(text, needle).length > MAX_MATCHES / 5) return edits;

  for (let at = text.indexOf(needle); at >= 0 && edits.length < 10; at = text.indexOf(needle, lineEnd(text, at))) {
    let start = lineStart(text, at);
    for (let line = 0; line < above && start > 0; line++) start = lineStart(text, start - 1);
    const found: string[] = [];
    let end = start - 1;
    for (const line of wanted) {
      const actual = text.slice(end + 1, lineEnd(text, end + 1));
      if (end >= text.length || trim(actual) !== trim(line)) break;
      found.push(actual);
      end += actual.length + 1;
    }
    if (found.length < wanted.length || edits.at(-1)?.start === start) continue;
    const fitted = reindent(replacement.split("\n"), wanted, found)?.join("\n");
    if (fitted === undefined) continue;
    if (!endsLine) edits.push({ start, end, text: fitted });
    else if (end < text.length) edits.push({ start, end: end + 1, text: fitted });
    else edits.push({ start, end, text: fitted.replace(/\n$/, "") });
  }
  return edits;
}

function indentOf(line: string): string {
  return line.slice(0, line.length - line.trimStart().length);
}

/**
 * Carries over to the new lines how the file's lines differ from the model's. Undefined where that is not clear,
 * because indentation can be meaning.
 */
function reindent(lines: string[], wanted: string[], found: string[]): string[] | undefined {
  const [first = "", ...later] = lines;
  const [own, actual] = [indentOf(wanted[0] ?? ""), indentOf(found[0] ?? "")];
  const others = [...wanted.keys()].filter((index) => index > 0 && wanted[index]?.trim());
  const othersFit = others.every((index) => indentOf(wanted[index] ?? "") === indentOf(found[index] ?? ""));
  // The model may have begun to copy within the first line's indentation. Its later lines are then right as they are.
  if (wanted[0]?.trim() && own !== actual && actual.endsWith(own) && othersFit) {
    const added = later.filter((line) => line.trim() && !wanted.includes(line, 1));
    const deepEnough = added.filter((line) => line.startsWith(actual));
    if (others.length > 0 && deepEnough.length < added.length) return undefined;
    if (others.length === 0 && deepEnough.length > 0 && deepEnough.length === added.length) return undefined;
    const dropped = actual.slice(own.length);
    if (others.length > 0) {
      return reindent([first && dropped + first, ...later], wanted.with(0, dropped + wanted[0]), found);
    }
  }

  const indents = new Map<string, string>();
  for (const [index, line] of wanted.entries()) {
    if (line.trim() === "") continue;
    const indent = indentOf(found[index] ?? "");
    if ((indents.get(indentOf(line)) ?? indent) !== indent) return undefined;
    indents.set(indentOf(line), indent);
  }
  if (new Set(indents.values()).size < indents.size) return undefined;

  let next = 0;
  const fitted = lines.map((line) => {
    const same = wanted.indexOf(line, next);
    if (same >= 0) next = same + 1;
    if (same >= 0 || line.trim() === "") return found[same] ?? line;
    const indent = indents.get(indentOf(line)) ?? otherLevel(indents, indentOf(line));
    return indent === undefined ? undefined : indent + line.trimStart();
  });
  return fitted.every((line) => line !== undefined) ? fitted : undefined;
}

/** The file's indentation for a level that the old text does not have, if the known levels fix a scale. */
function otherLevel(indents: Map<string, string>, indent: string): string | undefined {
  const levels = [...indents].sort(([a], [b]) => a.length - b.length);
  if (levels.every(([model, file]) => model === file)) return indent;
  const [[lowModel, lowFile] = ["", ""], [highModel, highFile] = ["", ""]] = [levels[0], levels.at(-1)];
  const character = highFile[0] ?? indent[0] ?? " ";
  let scale = character === (highModel[0] ?? indent[0]) ? 1 : highFile.length / highModel.length;
  if (levels.length > 1) scale = (highFile.length - lowFile.length) / (highModel.length - lowModel.length);
  const widthOf = (model: string): number => lowFile.length + (model.length - lowModel.length) * scale;
  if (!levels.every(([model, file]) => file === character.repeat(file.length) && file.length === widthOf(model))) {
    return undefined;
  }
  // Spaces for spaces are either moved or multiplied. One level cannot tell which, and a mix of both is a slip.
  const respaced = character === " " && !(highModel + indent).includes("\t");
  if (respaced && (levels.length === 1 ? lowModel !== "" : scale !== 1 && widthOf("") !== 0)) return undefined;
  const width = widthOf(indent);
  return scale > 0 && Number.isInteger(width) && width >= 0 ? character.repeat(width) : undefined;
}

/** The lines where the longest piece of `old` occurs, with their whitespace made visible. */
export function nearestLines(text: string, old: string): string | undefined {
  const wanted = old.split("\n");
  const longest = wanted.map((line, index) => ({ line: line.trim(), index }));
  longest.sort((a, b) => b.line.length - a.line.length);
  for (const share of [1, 1 / 2, 1 / 4]) {
    for (const { line, index } of longest.slice(0, 5)) {
      const size = Math.max(Math.ceil(line.length * share), 2);
      let at = line.length < 2 ? -1 : text.indexOf(line.slice(0, size));
      if (at < 0 && share < 1 && line.length >= 2) at = text.indexOf(line.slice(-size));
      if (at >= 0) return visibleLines(text, at, Math.min(index, 15) + 1, Math.min(wanted.length, 30) + 2);
    }
  }
  return undefined;
}

function visibleLines(text: string, at: number, above: number, count: number): string {
  let start = lineStart(text, at);
  for (let line = 0; line < above && start > 0; line++) start = lineStart(text, start - 1);
  const shown: string[] = [];
  for (let number = lineAt(text, start); shown.length < count && start < text.length; number++) {
    const end = lineEnd(text, start);
    const from = at > start + 200 && at < end ? at - 100 : start;
    const line = text.slice(from, Math.min(end, from + 300)).toWellFormed();
    const visible = line.replace(
      /[\s\p{Cf}]|[\u0300-\u036F]/gu,
      (space) => ({ " ": "·", "\t": "→" })[space] ?? `<${codeOf(space)}>`,
    );
    shown.push(`${number}|${from > start ? "…" : ""}${visible}${end > from + 300 ? "…" : ""}`);
    start = end + 1;
  }
  return shown.join("\n");
}
