import {
  advance,
  allOf,
  type Content,
  counts,
  isPresent,
  type Line,
  mapStrands,
  sameTexts,
  textsOf,
  type Weave,
} from "./weave";

/** How many of the undos in one place are tried, from the latest. */
const MAX_UNDOS = 8;

/** Some lines of the weave, and the texts that the user has put in their place. */
interface Passage {
  lines: Line[];
  texts: string[];
}

/**
 * Notes what the user made of a file after the event `at`. The editor's own undo, or closing without saving, can bring
 * back a change that was undone. That is the agent's change again, and not something that the user wrote.
 */
export async function followUser(weave: Weave, content: Content, at: number): Promise<Weave> {
  const typed = await advance(weave, content, at, false);
  if (content.form.length === 0 || !allOf(weave).some(isUndone)) return typed;
  const returned = returnOfFile(weave, content) ?? returnsOfPassages(weave, typed);
  if (returned.size === 0) return typed;
  const revived = mapStrands(weave, (strand) => strand.map((line) => returned.get(line) ?? line));
  return advance(revived, content, at, false);
}

/** The undos that have taken something back in these lines, latest first. */
export function undosIn(lines: readonly Line[]): number[] {
  const undos = new Set(lines.flatMap(({ marks }) => marks.flatMap((mark) => mark.undoneBy ?? [])));
  return [...undos].sort((a, b) => b - a);
}

/** The file is just as it was before its latest undo. This needs no guess at which of two equal lines is which. */
function returnOfFile(weave: Weave, content: Content): Map<Line, Line> | undefined {
  const [lines, texts] = [allOf(weave), allOf(content)];
  if (sameTexts(textsOf(lines), texts)) return new Map();
  const revived = revive(lines, undosIn(lines).slice(0, 1));
  return sameTexts(textsOf([...revived.values()]), texts) ? revived : undefined;
}

function returnsOfPassages(weave: Weave, typed: Weave): Map<Line, Line> {
  if (!sameTexts(textsOf(weave.form), textsOf(typed.form))) return new Map();
  return new Map(passagesOf(weave.lines, typed.lines).flatMap((passage) => [...(returnIn(passage) ?? [])]));
}

/** Cuts at the lines that neither the user nor an undo has touched. `typed` holds all of `lines`, and the new ones. */
function passagesOf(lines: readonly Line[], typed: readonly Line[]): Passage[] {
  const passages: Passage[] = [];
  let open: Passage = { lines: [], texts: [] };
  let next = 0;
  for (const line of typed) {
    const old = lines[next]?.marks[0] === line.marks[0] ? lines[next++] : undefined;
    if (old === line && isPresent(line) && !isUndone(line)) {
      if (open.lines.length > 0) passages.push(open);
      open = { lines: [], texts: [] };
      continue;
    }
    if (old) open.lines.push(old);
    if (isPresent(line)) open.texts.push(line.text);
  }
  return [...passages, open];
}

function returnIn({ lines, texts }: Passage): Map<Line, Line> | undefined {
  if (sameTexts(textsOf(lines), texts)) return undefined;
  const undos = undosIn(lines).slice(0, MAX_UNDOS);
  const runs = undos.flatMap((_, first) => undos.slice(first).map((_, more) => undos.slice(first, first + more + 1)));
  const candidates = runs.map((run) => revive(lines, run));
  const wanted = new Set(texts);
  return (
    candidates.find((revived) => sameTexts(textsOf([...revived.values()]), texts)) ??
    candidates.find((revived) => isPartlyBack(revived, wanted))
  );
}

/** The user has typed on in a change that came back: what it removed is gone, and more than punctuation is left of it. */
function isPartlyBack(revived: Map<Line, Line>, texts: ReadonlySet<string>): boolean {
  const flipped = [...revived].filter(([old, line]) => isPresent(old) !== isPresent(line)).map(([, line]) => line);
  const added = textsOf(flipped);
  const back = added.filter((text) => texts.has(text));
  const stays = flipped.some((line) => !isPresent(line) && texts.has(line.text) && !added.includes(line.text));
  return !stays && back.some((text) => /[\w\x80-\uffff]/.test(text));
}

/** Each line as it would be without these undos. */
function revive(lines: readonly Line[], undos: readonly number[]): Map<Line, Line> {
  const revived = (line: Line): Line => ({
    text: line.text,
    marks: line.marks.map((mark) => (undos.includes(mark.undoneBy ?? 0) ? { ...mark, undoneBy: undefined } : mark)),
  });
  return new Map(lines.map((line) => [line, isUndone(line) ? revived(line) : line]));
}

function isUndone(line: Line): boolean {
  return !line.marks.every(counts);
}
