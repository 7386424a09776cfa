// From the code that a model wrote to an edit. Asked for a whole file, a small model often sends only what it changed.
import { difference, lineEnd, lineStart } from "../../files/edits";
import { blocksIn, COMMENT, FUNCTION, indentOf, inside, nameOf, type Span } from "./blocks";

/** The lines of a reply's code block. Where the text itself has fences, only the last one closes it. */
export function codeIn(reply: string, nested: boolean): string[] | undefined {
  const lines = reply.split("\n");
  const fences = [...lines.keys()].filter((index) => /^\s*```/.test(lines[index] ?? ""));
  // A fence that names a language closes nothing: the model has begun again.
  const again = !nested && /```\w/.test(lines[fences[1] ?? -1] ?? "");
  const [open, ...later] = fences.slice(again ? 1 : 0);
  if (open === undefined) return undefined;
  const code = trimmed(lines.slice(open + 1, nested ? later.at(-1) : later[0]));
  return code.length > 0 ? code : undefined;
}

/** The old lines with the new ones worked in. No definition is lost unless `mayLose` agrees. */
export function merge(old: string[], written: string[], mayLose: (name: string) => boolean): string[] {
  if (old.join("") === "") return [...written, ""];
  const fresh = indentedLike(old, written);
  const [had, kept] = [namesIn(old), namesIn(fresh)];
  const lost = had.filter((name) => !kept.includes(name));
  const doubled = repeatsIn(fresh) > repeatsIn(old);
  const [first, last] = [blocksIn(old)[0], blocksIn(old).at(-1)];
  const reaches = (block: Span | undefined): boolean => {
    const line = old[block?.start ?? 0] ?? "";
    return mayLose(nameOf(line) ?? line) || fresh.some((other) => likeness(line, other) >= 0.5);
  };
  const wrapped = fresh[0]?.trim() === "{" && old[0]?.trim() !== "{";
  if (!wrapped && !doubled && lost.every(mayLose) && reaches(first) && reaches(last) && !fresh.some(isGap(old))) {
    return withCommaOf(old, fresh);
  }
  // One block for another, whose first line is what changed.
  const single = blocksIn(old).length === 1 && blocksIn(fresh).length === 1;
  if (single && !wrapped && !nameOf(old[0]) && !nameOf(fresh[0]) && lost.length === 0) {
    return withCommaOf(old, shifted(fresh, indentOf(fresh[0]), indentOf(old[0])));
  }
  return mergeBlocks(old, wrapped ? indentedLike(old, fresh.slice(1, -1)) : fresh, mayLose);
}

/** Each new block replaces the one that begins like it, or else follows the block before it. */
function mergeBlocks(old: string[], fresh: string[], mayLose: (name: string) => boolean): string[] {
  const lines = [...old];
  let after: number | undefined;
  for (const block of blocksIn(fresh)) {
    const code = fresh.slice(block.start, block.end);
    const [head = ""] = code;
    if (COMMENT.test(head) || isGap(old)(head)) continue;
    const twin = twinOf(lines, head);
    if (twin) {
      const was = lines.slice(twin.start, twin.end);
      const now = mergeBlock(was, indentedLike(was, code), mayLose);
      lines.splice(twin.start, was.length, ...now);
      after = twin.start + now.length;
    } else {
      const sibling = FUNCTION.test(head) ? lastFunction(lines, head) : undefined;
      const at = /^(import|from) |require\(/.test(head) ? (after ?? 0) : (sibling?.end ?? after ?? lines.length);
      const indent = sibling ? indentOf(lines[sibling.start]) : indentOf(head);
      const added = [...(code.length > 1 ? [""] : []), ...shifted(code, indentOf(head), indent)];
      lines.splice(at, 0, ...added);
      after = at + added.length;
    }
  }
  return lines;
}

/** A function is replaced whole. The members of a class or an object are merged. */
function mergeBlock(was: string[], code: string[], mayLose: (name: string) => boolean): string[] {
  const [old, fresh] = [was, code].map((lines) => inside(lines, { start: 0, end: lines.length })) as [Span, Span];
  const whole = FUNCTION.test(was[0] ?? "") && !code.some(isGap(was));
  if (whole || old.start >= old.end || fresh.start >= fresh.end) return withCommaOf(was, code);
  const members = merge(was.slice(old.start, old.end), code.slice(fresh.start, fresh.end), mayLose);
  return [code[0] ?? "", ...members, ...was.slice(old.end)];
}

/** The block, at any depth, whose first line is most like this one. */
function twinOf(lines: string[], head: string): Span | undefined {
  const points = lines.map((line) => likeness(line, head));
  const most = Math.max(...points);
  return most >= 0.6 ? blocksIn(lines, { start: points.indexOf(most), end: lines.length })[0] : undefined;
}

/** Where a new function belongs: a method after the last method, any other after the last outermost function. */
function lastFunction(lines: string[], head: string): Span | undefined {
  const outer = blocksIn(lines);
  const method = /\(self\b/.test(head) || indentOf(head).length > indentOf(lines[outer[0]?.start ?? 0]).length;
  const classes = outer.filter(({ start }) => method && /\bclass /.test(lines[start] ?? ""));
  const blocks = classes.length > 0 ? classes.flatMap((block) => blocksIn(lines, inside(lines, block))) : outer;
  return blocks.findLast(({ start }) => FUNCTION.test(lines[start] ?? ""));
}

/** From 0 to 1. Two definitions are alike only if they define the same name. */
function likeness(a: string, b: string): number {
  if (a.trim() === b.trim()) return a.trim() ? 1 : 0;
  const names = [nameOf(a), nameOf(b)];
  const [one = [], other = []] = [a, b].map((line): string[] => line.match(/\w+|\S/g) ?? []);
  const shared = one.filter((word) => other.includes(word)).length / Math.max(one.length, other.length);
  if (names[0] && names[1]) return names[0] === names[1] ? 0.6 + shared * 0.39 : 0;
  return shared * 0.99;
}

/** What is defined outside functions. */
function namesIn(lines: string[], span?: Span): string[] {
  return blocksIn(lines, span).flatMap((block) => {
    const head = lines[block.start] ?? "";
    const members = FUNCTION.test(head) ? [] : namesIn(lines, inside(lines, block));
    return [nameOf(head) ?? [], members].flat();
  });
}

/** How many outermost blocks define a name for the second time. */
function repeatsIn(lines: string[]): number {
  const names = blocksIn(lines).flatMap(({ start }) => nameOf(lines[start]) ?? []);
  return names.length - new Set(names).size;
}

/** A line such as `# ... the rest`, which stands for code that was left out. */
function isGap(old: string[]): (line: string) => boolean {
  return (line) => /^\s*((#|\/\/|\/\*).*(\.\.\.|…)|\.\.\.\s*$)/.test(line) && !old.includes(line);
}

/** Models write a nested block as if it stood at the left edge. */
function indentedLike(old: string[], fresh: string[]): string[] {
  const head = fresh.find((line) => line.trim()) ?? "";
  const twin = twinOf(old, head);
  return twin ? shifted(fresh, indentOf(head), indentOf(old[twin.start])) : fresh;
}

function shifted(lines: string[], from: string, to: string): string[] {
  return lines.map((line) => (line.trim() && line.startsWith(from) ? to + line.slice(from.length) : line));
}

/** An item of a list keeps the comma that the next item needs. */
function withCommaOf(old: string[], fresh: string[]): string[] {
  const last = fresh.at(-1);
  return last && old.at(-1)?.endsWith(",") && !last.endsWith(",") ? fresh.with(-1, `${last},`) : fresh;
}

function trimmed(lines: string[]): string[] {
  return lines.slice(
    lines.findIndex((line) => line.trim()),
    lines.findLastIndex((line) => line.trim()) + 1,
  );
}

/** The arguments of an Edit that turns one text into the other: the lines that differ, and enough to be unique. */
export function replacement(before: string, after: string): { old_string: string; new_string: string } {
  const change = difference(before, after);
  let [start, end] = [lineStart(before, change.start), lineEnd(before, change.end)];
  const unique = (text: string): boolean => text.trim() !== "" && before.indexOf(text) === before.lastIndexOf(text);
  while (!unique(before.slice(start, end)) && (start > 0 || end < before.length)) {
    start = lineStart(before, Math.max(0, start - 1));
    end = lineEnd(before, Math.min(before.length, end + 1));
  }
  return { old_string: before.slice(start, end), new_string: after.slice(start, end + after.length - before.length) };
}
