import { createHash } from "node:crypto";
import { joinContent, splitContent } from "./content";
import type { FileChange, Version } from "./events";
import { type FileRecord, NOW } from "./history";
import { after, type Pick, timesOf, undo } from "./hunks";
import type { Sources } from "./review";
import { digest, type Snapshots } from "./snapshots";
import { currentState, type FileState } from "./state";
import { advance, allOf, contentOf, counts, isAfter, NO_FILE, sameTexts, type Weave } from "./weave";

/** How many of the files that went are read, to find the one that a new file was made from. */
const MAX_CANDIDATES = 20;

/** Where a file ends up, and as what. */
export interface Arrival {
  uri: string;
  state: FileState | undefined;
  conflict: boolean;
  /** The event that had moved it away from there. */
  left: number;
}

export type PickIn = (weave: Weave, entries: readonly FileRecord[]) => Pick;

export type Transition = { from: FileState | undefined; to: FileState | undefined };

/** For each file that goes while another comes with the same bytes, the label of that other one. */
export function plainMoves(transitions: (Transition & { label: string })[]): Map<string, string> {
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
async function movedBack(
  sources: Sources,
  { uri, state }: { uri: string; state: FileState | undefined },
  pickIn: PickIn,
  overwrite: boolean,
  until = NOW,
): Promise<Arrival> {
  const { history, snapshots } = sources;
  const entries = (history.files().get(uri) ?? []).filter(({ event }) => event.id < until);
  if (entries.length === 0) return { uri, state, conflict: false, left: until };
  const { weave } = await history.weave(entries, state);
  const pick = pickIn(weave, entries);
  const birth = lastArrival(entries);
  const source = birth && timesOf(weave, pick).includes(birth.event.id) ? await sourceOf(snapshots, birth) : undefined;
  const moved = source && birth ? birth.event.id : 0;
  const outcome = await undo(weave, (mark, index) => mark.at > moved && pick(mark, index), NOW, overwrite);
  const result = await joinContent(contentOf(outcome.weave), snapshots, state);
  if (!source || !birth) return { uri, state: result, conflict: outcome.conflict, left: until };
  const sent = await asSent(snapshots, source, birth.file, result, overwrite);
  const arrival = await movedBack(sources, { uri: source.uri, state: sent.state }, pickIn, overwrite, moved);
  return { ...arrival, conflict: arrival.conflict || outcome.conflict || sent.conflict };
}

/**
 * What becomes of a file that the user has edited since the agent moved it here: where it goes back to, and what is
 * `restored` in its place. Undefined if it was not moved, or the user has written in its old place too.
 */
export async function wayBack(
  sources: Sources,
  file: { uri: string; state: FileState },
  pickIn: PickIn,
): Promise<{ merged: Arrival; overwritten: Arrival; restored: FileState | undefined } | undefined> {
  const { history, snapshots, workspace } = sources;
  const isEdited = async (uri: string, since: number): Promise<boolean> => {
    const { weave } = await history.weave(history.files().get(uri) ?? [], await currentState(workspace.files, uri));
    const unedited = contentOf(weave, (mark) => counts(mark) && (mark.agent || !isAfter(mark, since)));
    return !sameTexts(allOf(unedited), allOf(contentOf(weave)));
  };
  const birth = lastArrival(history.files().get(file.uri) ?? []);
  if (!birth || !(await isEdited(file.uri, birth.event.id))) return undefined;
  const merged = await movedBack(sources, file, pickIn, false);
  if (merged.uri === file.uri || (await isEdited(merged.uri, merged.left))) return undefined;
  const overwritten = merged.conflict ? await movedBack(sources, file, pickIn, true) : merged;
  const replaced = { uri: file.uri, state: await stateOf(snapshots, birth.file.before) };
  const restored = replaced.state && (await movedBack(sources, replaced, pickIn, false, birth.event.id));
  if (restored && (restored.uri !== file.uri || restored.conflict)) return undefined;
  return { merged, overwritten, restored: restored?.state };
}

/** The latest event in which the agent made this file, or moved another onto it. */
function lastArrival(entries: readonly FileRecord[]): FileRecord | undefined {
  return entries.findLast(
    ({ event, file }) => event.action === "agent" && file.after && (!file.before || file.movedFrom),
  );
}

/** Takes back what the agent changed in a file in the very step that moved it. */
async function asSent(
  snapshots: Snapshots,
  source: FileChange,
  arrived: FileChange,
  state: FileState | undefined,
  overwrite: boolean,
): Promise<{ state: FileState | undefined; conflict: boolean }> {
  if (source.before?.hash === arrived.after?.hash) return { state, conflict: false };
  const [sent, received] = [await stateOf(snapshots, source.before), await stateOf(snapshots, arrived.after)];
  let weave = await advance(NO_FILE, await splitContent(source.uri, sent), 0, false);
  weave = await advance(weave, await splitContent(source.uri, received), 1, true);
  weave = await advance(weave, await splitContent(source.uri, state), 1, false);
  const outcome = await undo(weave, after(0), NOW, overwrite);
  return { state: await joinContent(contentOf(outcome.weave), snapshots, state), conflict: outcome.conflict };
}

/** For Redo, the states of the two files between which an undo moved one back. Undefined if it cannot go there again. */
export async function movedAgain(
  { workspace, snapshots }: Sources,
  arrived: FileChange,
  left: FileChange,
): Promise<Record<"home" | "away", Transition> | undefined> {
  const [home, away] = [
    await currentState(workspace.files, arrived.uri),
    await currentState(workspace.files, left.uri),
  ];
  if (!home || home.unsaved || away?.unsaved || (away && (await digest(away.bytes))) !== left.after?.hash)
    return undefined;
  // If it came back just as it was, whatever the user has written in it since can go along.
  const same = left.before?.hash === arrived.after?.hash;
  if (!same && (await digest(home.bytes)) !== arrived.after?.hash) return undefined;
  return {
    home: { from: home, to: await stateOf(snapshots, arrived.before) },
    away: { from: away, to: same ? home : await stateOf(snapshots, left.before) },
  };
}

/** Throws if its snapshot is gone. */
async function stateOf(snapshots: Snapshots, version: Version | undefined): Promise<FileState | undefined> {
  if (!version) return undefined;
  const bytes = await snapshots.get(version.hash);
  if (!bytes) throw new Error("its snapshot is gone");
  return { bytes, mode: version.mode, link: version.link };
}

/**
 * The file that this one was before the event. Unless the disk showed that, it is one that went with the same bytes,
 * or else with most of the same lines. Among equals it is the one whose path ends most alike.
 */
async function sourceOf(snapshots: Snapshots, { event, file }: FileRecord): Promise<FileChange | undefined> {
  if (file.movedFrom) return event.files.find(({ uri }) => uri === file.movedFrom);
  const likeness = ({ uri }: FileChange): number => {
    let length = 0;
    while (length < uri.length && uri.at(-1 - length) === file.uri.at(-1 - length)) length++;
    return length;
  };
  const gone = event.files.filter(({ after }) => !after).sort((a, b) => likeness(b) - likeness(a));
  const same = gone.find(({ before }) => before?.hash === file.after?.hash);
  if (same) return same;
  const linesOf = async (version: Version | undefined): Promise<Set<string>> =>
    new Set((await splitContent(file.uri, await stateOf(snapshots, version))).lines);
  const lines = await linesOf(file.after);
  for (const candidate of gone.slice(0, MAX_CANDIDATES)) {
    const old = await linesOf(candidate.before);
    const shared = [...old].filter((line) => lines.has(line)).length;
    if (shared > Math.max(old.size, lines.size) / 2) return candidate;
  }
  return undefined;
}
