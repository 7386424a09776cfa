import { type ChangeObject, diffArrays } from "diff";
import { pacer } from "../util";
import { successors } from "./pairing";

/** A line coming or going. */
export interface Mark {
  /** The event that made the agent's mark, or the file's last event before the user's. */
  at: number;
  present: boolean;
  agent: boolean;
  kept?: boolean;
  /** The event that took this mark back. Until that is redone, the mark does not count. */
  undoneBy?: number;
}

export interface Line {
  text: string;
  marks: readonly Mark[];
}

/**
 * The parts of a file that change independently. `form` says what kind of file it is and is empty if there is none;
 * it and `mode` have one entry at most, and are tracked just like a line.
 */
export type Strands<T> = Record<"form" | "mode" | "lines", readonly T[]>;
export type Content = Strands<string>;

/**
 * Every line that a file has had during a chat, in order, each with the record of who added and removed it. Review
 * and undo go by that record and not by comparing texts, so they cannot take the user's line for the agent's.
 */
export type Weave = Strands<Line>;

export const NO_FILE: Strands<never> = { form: [], mode: [], lines: [] };

/** A longer search for common lines is not worth the wait: the rest then counts as one replaced block. */
const DIFF_TIMEOUT_MS = 5000;

export function mapStrands<A, B>(strands: Strands<A>, map: (strand: readonly A[]) => B[]): Strands<B> {
  return { form: map(strands.form), mode: map(strands.mode), lines: map(strands.lines) };
}

export function allOf<T>({ form, mode, lines }: Strands<T>): T[] {
  return form.concat(mode, lines);
}

export function counts(mark: Mark): boolean {
  return mark.undoneBy === undefined;
}

export function isAfter(mark: Mark, event: number): boolean {
  return mark.agent ? mark.at > event : mark.at >= event;
}

export function isPresent(line: Line, by: (mark: Mark) => boolean = counts): boolean {
  return line.marks.findLast(by)?.present ?? false;
}

export function textsOf(lines: readonly Line[], by?: (mark: Mark) => boolean): string[] {
  return lines.filter((line) => isPresent(line, by)).map((line) => line.text);
}

export function contentOf(weave: Weave, by?: (mark: Mark) => boolean): Content {
  return mapStrands(weave, (lines) => textsOf(lines, by));
}

export function sameTexts(a: readonly string[], b: readonly string[]): boolean {
  return a.length === b.length && a.every((text, index) => text === b[index]);
}

/** Notes that the agent made `content` of the file in the event `at`, or that the user did after it. */
export async function advance(weave: Weave, content: Content, at: number, agent: boolean): Promise<Weave> {
  const [added, removed] = [true, false].map((present) => ({ at, agent, present })) as [Mark, Mark];
  return {
    form: await advanceStrand(weave.form, content.form, added, removed),
    mode: await advanceStrand(weave.mode, content.mode, added, removed),
    lines: await advanceStrand(weave.lines, content.lines, added, removed),
  };
}

async function advanceStrand(
  lines: readonly Line[],
  texts: readonly string[],
  added: Mark,
  removed: Mark,
): Promise<readonly Line[]> {
  if (sameTexts(textsOf(lines), texts)) return lines;
  const pause = pacer();
  const result: Line[] = [];
  const born = [added];
  for (const gap of await align(lines, texts, (line) => isPresent(line))) {
    await pause();
    // A line that comes back to its old place is the same line, so a change that is typed back leaves no hunk.
    for (const rest of await align(gap.lines, gap.texts, (line) => !isPresent(line))) {
      for (const part of added.agent ? lineByLine(rest) : [rest]) {
        // New lines follow the ones that they replace, and never part an undone line from the one before it.
        let split = part.lines.findLastIndex((line) => isPresent(line)) + 1;
        while (part.lines[split]?.marks.some(counts) === false) split++;
        for (const line of part.lines.slice(0, split)) result.push(isPresent(line) ? marked(line, removed) : line);
        for (const text of part.texts) result.push({ text, marks: born });
        for (const line of part.lines.slice(split)) result.push(line);
      }
      for (const line of rest.matched) result.push(marked(line, added));
    }
    for (const line of gap.matched) result.push(line);
  }
  return result;
}

/**
 * Cuts a replaced block after each new line that succeeds an old one. Each old line so stays beside its successor, and
 * goes with it when the user types in the block and parts it in two.
 */
function lineByLine({ lines, texts }: Replacement): Replacement[] {
  const places = lines.flatMap((line, place) => (isPresent(line) ? [place] : []));
  const parts: Replacement[] = [];
  let [nextLine, nextText] = [0, 0];
  for (const [index, successor] of successors(textsOf(lines), texts).entries()) {
    if (successor === undefined) continue;
    let end = (places[index] ?? 0) + 1;
    while (lines[end]?.marks.some(counts) === false) end++;
    parts.push(
      { lines: [], texts: texts.slice(nextText, successor) },
      { lines: lines.slice(nextLine, end), texts: texts.slice(successor, successor + 1) },
    );
    [nextLine, nextText] = [end, successor + 1];
  }
  return [...parts, { lines: lines.slice(nextLine), texts: texts.slice(nextText) }];
}

/** When users take back their own change to a line, the line is as if they had never touched it. */
function marked({ text, marks }: Line, mark: Mark): Line {
  const last = marks.at(-1);
  const before = marks.slice(0, -1);
  const cancels =
    !mark.agent && last && !last.agent && counts(last) && before.findLast(counts)?.present === mark.present;
  return { text, marks: cancels ? before : [...marks, mark] };
}

/** Lines, and the texts that come in place of those that are present. */
interface Replacement {
  lines: readonly Line[];
  texts: readonly string[];
}

/** Lines and texts that have no partner, and then a run of lines that have. */
interface Gap extends Replacement {
  matched: readonly Line[];
}

/** Pairs the lines that `take` accepts with equal texts, in order. */
async function align(lines: readonly Line[], texts: readonly string[], take: (line: Line) => boolean): Promise<Gap[]> {
  const candidates: number[] = [];
  for (const [index, line] of lines.entries()) if (take(line)) candidates.push(index);
  const partners = await match(
    candidates.map((index) => lines[index]?.text ?? ""),
    texts,
  );
  const gaps: Gap[] = [];
  let [nextLine, nextText] = [0, 0];
  let matched: Line[] | undefined;
  candidates.forEach((index, candidate) => {
    const [partner, line] = [partners[candidate], lines[index]];
    if (partner === undefined || !line) return;
    if (!matched || index > nextLine || partner > nextText) {
      matched = [];
      gaps.push({ lines: lines.slice(nextLine, index), texts: texts.slice(nextText, partner), matched });
    }
    matched.push(line);
    [nextLine, nextText] = [index + 1, partner + 1];
  });
  gaps.push({ lines: lines.slice(nextLine), texts: texts.slice(nextText), matched: [] });
  return gaps;
}

/** For each text of `a`, the index of its partner in `b`. */
async function match(a: readonly string[], b: readonly string[]): Promise<(number | undefined)[]> {
  const partners = new Array<number | undefined>(a.length);
  let [start, endA, endB] = [0, a.length, b.length];
  for (; start < endA && start < endB && a[start] === b[start]; start++) partners[start] = start;
  while (start < endA && start < endB && a[endA - 1] === b[endB - 1]) partners[--endA] = --endB;
  if (start === endA || start === endB) return partners;

  const [restA, restB] = [a.slice(start, endA), b.slice(start, endB)];
  // With a callback the library gives way to the event loop after each step, which small diffs need not pay for.
  const parts =
    diffArrays(restA, restB, { maxEditLength: 50 }) ??
    (await new Promise<ChangeObject<string[]>[] | undefined>((callback) => {
      diffArrays(restA, restB, { timeout: DIFF_TIMEOUT_MS, callback });
    }));
  let [inA, inB] = [start, start];
  for (const { added, removed, count } of parts ?? []) {
    if (added) inB += count;
    else if (removed) inA += count;
    else for (let left = count; left > 0; left--) partners[inA++] = inB++;
  }
  return partners;
}
