import { createHash } from "node:crypto";
import { joinContent } from "./content";
import type { FileChange } from "./events";
import { type FileRecord, NOW } from "./history";
import { type Pick, timesOf, undo } from "./hunks";
import type { Sources } from "./review";
import { digest } from "./snapshots";
import { currentState, type FileState } from "./state";
import { contentOf, type Weave } from "./weave";

/** Where a file ends up, and as what. */
export interface Arrival {
  uri: string;
  state: FileState | undefined;
  conflict: boolean;
}

type Transition = { label: string; from: FileState | undefined; to: FileState | undefined };

/** For each file that goes while another comes with the same bytes, the label of that other one. */
export function plainMoves(transitions: Transition[]): Map<string, string> {
  const arrivals = new Map<string, string>();
  for (const { label, from, to } of transitions) if (!from && to?.bytes.length) arrivals.set(keyOf(to), label);
  const moves = new Map<string, string>();
  for (const { label, from, to } of transitions) {
    const key = from && !to && arrivals.size > 0 ? keyOf(from) : "";
    const target = arrivals.get(key);
    if (target !== undefined) moves.set(label, target);
    arrivals.delete(key);
  }
  return moves;
}

function keyOf({ bytes }: FileState): string {
  return createHash("sha256").update(bytes).digest("hex");
}

/** Undoes the picked changes to a file and follows it back through its moves, so that the user's edits go along. */
export async function movedBack(
  sources: Sources,
  { uri, state }: { uri: string; state: FileState | undefined },
  pickIn: (weave: Weave, entries: readonly FileRecord[]) => Pick,
  overwrite: boolean,
  until = NOW,
): Promise<Arrival> {
  const entries = (sources.history.files().get(uri) ?? []).filter(({ event }) => event.id < until);
  if (entries.length === 0) return { uri, state, conflict: false };
  const { weave } = await sources.history.weave(entries, state);
  const pick = pickIn(weave, entries);
  const birth = entries.findLast(({ event, file }) => event.action === "agent" && file.after && !file.before);
  const source = birth && timesOf(weave, pick).includes(birth.event.id) ? sourceOf(birth) : undefined;
  const moved = source && birth ? birth.event.id : 0;
  const outcome = await undo(weave, (mark, index) => mark.at > moved && pick(mark, index), NOW, overwrite);
  const result = await joinContent(contentOf(outcome.weave), sources.snapshots, state);
  if (!source) return { uri, state: result, conflict: outcome.conflict };
  const arrival = await movedBack(sources, { uri: source.uri, state: result }, pickIn, overwrite, moved);
  return { ...arrival, conflict: arrival.conflict || outcome.conflict };
}

/** For Redo, what the file that an undo moved back is to be in its other place. Undefined if it cannot go there. */
export async function movedAgain(
  { workspace, snapshots }: Sources,
  arrived: FileChange,
  left: FileChange,
): Promise<{ from: FileState; to: FileState } | undefined> {
  const from = await currentState(workspace.files, arrived.uri);
  if (!from || from.unsaved || !left.before || (await currentState(workspace.files, left.uri))) return undefined;
  if (left.before.hash === arrived.after?.hash) return { from, to: from };
  const bytes = (await digest(from.bytes)) === arrived.after?.hash && (await snapshots.get(left.before.hash));
  return bytes ? { from, to: { bytes, mode: left.before.mode } } : undefined;
}

/** The file that went, with the same bytes, as this one came. Among equals it is the one whose path ends most alike. */
function sourceOf({ event, file }: FileRecord): FileChange | undefined {
  const likeness = ({ uri }: FileChange): number => {
    let length = 0;
    while (length < uri.length && uri.at(-1 - length) === file.uri.at(-1 - length)) length++;
    return length;
  };
  return event.files
    .filter(({ before, after }) => !after && before?.hash === file.after?.hash)
    .sort((a, b) => likeness(b) - likeness(a))[0];
}
