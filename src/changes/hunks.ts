import { pacer } from "../util";
import {
  allOf,
  type Content,
  contentOf,
  counts,
  isAfter,
  isPresent,
  type Line,
  type Mark,
  mapStrands,
  type Strands,
  sameTexts,
  textsOf,
  type Weave,
} from "./weave";

/** A run of lines that the agent added or removed, with no other line between them. */
export interface Hunk {
  /** Where it starts in the file as it is now, counted from 0. The added lines follow from there. */
  line: number;
  added: string[];
  removed: string[];
  /** The events that made it. */
  events: number[];
  /** Tells it from hunks with the same text, however it moves. */
  key: string;
}

/** Chooses marks. `index` is the place of their line among the weave's `lines`, and undefined in another strand. */
export type Pick = (mark: Mark, index: number | undefined) => boolean;

export function isPending(mark: Mark): boolean {
  return mark.agent && !mark.kept && counts(mark);
}

function isSettled(mark: Mark): boolean {
  return counts(mark) && !isPending(mark);
}

/** The file with all that the user did, and nothing that waits for review. */
export function baselineOf(weave: Weave): Content {
  return contentOf(weave, isSettled);
}

/** `from` and `to` bound each hunk among the weave's lines. */
export function hunksOf({ lines }: Weave): (Hunk & { from: number; to: number })[] {
  const hunks: ReturnType<typeof hunksOf> = [];
  let open: (typeof hunks)[number] | undefined;
  let [position, from] = [0, 0];
  // Marks are never taken out of a weave, so the number of an event's marks above a line does not change.
  const marksAbove = new Map<number, number>();
  lines.forEach((line, index) => {
    const [now, before] = [isPresent(line), isPresent(line, isSettled)];
    if (now && before) {
      open = undefined;
      from = index + 1;
    } else if (now !== before) {
      if (!open) {
        const event = line.marks.find(isPending)?.at ?? 0;
        const key = `${event}:${marksAbove.get(event) ?? 0}`;
        open = { line: position, added: [], removed: [], events: [], key, from, to: index };
        hunks.push(open);
      }
      (now ? open.added : open.removed).push(line.text);
      for (const mark of line.marks) if (isPending(mark) && !open.events.includes(mark.at)) open.events.push(mark.at);
    }
    if (open) open.to = index;
    if (now) position++;
    for (const { agent, at } of line.marks) if (agent) marksAbove.set(at, (marksAbove.get(at) ?? 0) + 1);
  });
  return hunks;
}

/** What waits for review: in the hunk that starts at `line`, or in the whole file. */
export function pending(weave: Weave, line: number | undefined): Pick {
  if (line === undefined) return isPending;
  const hunk = hunksOf(weave).find((candidate) => candidate.line === line);
  return (mark, index) => isPending(mark) && !!hunk && index !== undefined && index >= hunk.from && index <= hunk.to;
}

/** All that the agent did after an event, kept or not. */
export function after(event: number): Pick {
  return (mark) => mark.agent && counts(mark) && mark.at > event;
}

/** What `pick` chooses, except the marks of these events. */
export function without(pick: Pick, events: readonly number[] = []): Pick {
  return (mark, index) => !events.includes(mark.at) && pick(mark, index);
}

export function keep(weave: Weave, pick: Pick): Weave {
  return mapStrands(weave, (strand) =>
    strand.map((line, index) =>
      remark(line, (mark) => (pick(mark, strand === weave.lines ? index : undefined) ? { ...mark, kept: true } : mark)),
    ),
  );
}

/** The events that made the picked marks, latest first. */
export function timesOf(weave: Weave, pick: Pick): number[] {
  const times = new Set<number>();
  for (const strand of Object.values(weave)) {
    strand.forEach(({ marks }, index) => {
      for (const mark of marks) if (pick(mark, strand === weave.lines ? index : undefined)) times.add(mark.at);
    });
  }
  return [...times].sort((a, b) => b - a);
}

export interface Rewoven {
  weave: Weave;
  /** Some lines were changed again later. Without `overwrite` they stay as they are. */
  conflict: boolean;
}

/** Takes back the picked marks, event by event from the latest, as the event `id`. */
export async function undo(weave: Weave, pick: Pick, id: number, overwrite: boolean): Promise<Rewoven> {
  let conflict = false;
  const pause = pacer();
  for (const time of timesOf(weave, pick)) {
    const picked: Pick = (mark, index) => mark.at === time && pick(mark, index);
    const outcome = flip(weave, { picked, time, id, overwrite });
    weave = outcome.weave;
    conflict ||= outcome.conflict;
    await pause();
  }
  return { weave, conflict };
}

/** Lets the marks that the event `undone` took back count again, as the event `id`. */
export function redo(weave: Weave, undone: number, id: number, overwrite: boolean): Rewoven {
  return flip(weave, { picked: (mark) => mark.undoneBy === undone, time: undone, id, overwrite });
}

interface Flip {
  picked: Pick;
  /** When the picked marks were made or undone. Whatever came later may conflict with them. */
  time: number;
  id: number;
  overwrite: boolean;
}

/** A place in the weave, for as long as one step takes. */
interface Cell {
  line: Line;
  index: number | undefined;
  picked: boolean;
  changedLater: boolean;
  /** It was in the file at the step's time, and the step has nothing to do with it. */
  anchor: boolean;
}

function flip(weave: Weave, { picked, time, id, overwrite }: Flip): Rewoven {
  const later = (mark: Mark): boolean => counts(mark) && isAfter(mark, time);
  const earlier = (mark: Mark): boolean => counts(mark) && !isAfter(mark, time);
  const cells = mapStrands(weave, (strand) =>
    strand.map((line, place): Cell => {
      const index = strand === weave.lines ? place : undefined;
      const chosen = line.marks.some((mark) => picked(mark, index));
      return {
        line,
        index,
        picked: chosen,
        changedLater: line.marks.some(later),
        anchor: !chosen && isPresent(line, earlier),
      };
    }),
  );
  const flipped = ({ line, index }: Cell): Line =>
    remark(line, (mark) =>
      picked(mark, index) || later(mark) ? { ...mark, undoneBy: counts(mark) ? id : undefined } : mark,
    );

  let conflict = false;
  const results = new Map<Cell, Line>();
  for (const { members, tangled } of regionsOf(cells)) {
    const [now, then] = [members.map((cell) => cell.line), members.map(flipped)];
    const differs = tangled && !sameTexts(textsOf(now), textsOf(then));
    conflict ||= differs;
    if (overwrite || !differs)
      for (const [index, cell] of members.entries()) results.set(cell, then[index] ?? cell.line);
  }
  return { weave: mapStrands(cells, (strand) => strand.map((cell) => results.get(cell) ?? cell.line)), conflict };
}

/** Cells that are flipped together or not at all. If it is `tangled`, it takes in the later changes that touch it. */
interface Region {
  members: Cell[];
  tangled: boolean;
}

function regionsOf(cells: Strands<Cell>): Region[] {
  const all = allOf(cells);
  if (!all.some((cell) => cell.picked)) return [];
  // Lines mean nothing across a change of form: into a file that is gone, or is in another encoding.
  if (cells.form.some((cell) => cell.picked || cell.changedLater)) {
    return [{ members: all, tangled: all.some((cell) => cell.changedLater) }];
  }
  return [...regionsIn(cells.mode), ...regionsIn(cells.lines)];
}

function regionsIn(cells: readonly Cell[]): Region[] {
  const regions: Region[] = [];
  const reach = (from: number, step: number, passes: (cell: Cell) => boolean): number => {
    let index = from;
    for (let next = cells[index + step]; next && passes(next); next = cells[index + step]) index += step;
    return index;
  };
  const loose = (cell: Cell): boolean => !cell.anchor;
  const unsettled = (cell: Cell): boolean => !cell.picked && (cell.changedLater || !cell.anchor);
  for (let first = 0; first < cells.length; first++) {
    if (!cells[first]?.picked) continue;
    const end = reach(first, 1, loose);
    const last = reach(end + 1, -1, (cell) => !cell.picked) - 1;
    const span = cells.slice(first, last + 1);
    // Removed lines have no place to come back to once both of their neighbours are gone.
    const adrift =
      !span.some((cell) => isPresent(cell.line)) &&
      [cells[reach(first, -1, loose) - 1], cells[end + 1]].every((cell) => cell && !isPresent(cell.line));
    const tangled = adrift || span.some((cell) => cell.changedLater);
    const members = tangled ? cells.slice(reach(first, -1, unsettled), reach(last, 1, unsettled) + 1) : span;
    regions.push({ members, tangled });
    first = end;
  }
  return regions;
}

function remark(line: Line, change: (mark: Mark) => Mark): Line {
  const marks = line.marks.map(change);
  return marks.every((mark, index) => mark === line.marks[index]) ? line : { text: line.text, marks };
}
