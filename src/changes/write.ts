import { chmod } from "node:fs/promises";
import { isNotebook } from "../files/notebook";
import type { Files, Place } from "../ports/files";
import { messageOf } from "../util";
import type { Workspace } from "../workspace/workspace";
import type { FileChange, Version } from "./events";
import { clearIntent, noteIntent } from "./intent";
import type { Snapshots } from "./snapshots";
import {
  changeState,
  currentState,
  type FileState,
  folderModesOf,
  makeFolders,
  missingFolders,
  recordedUri,
  removeEmptyFolders,
  sameBytes,
  sameState,
  savedState,
  unsavedState,
} from "./state";

/** Each write through the editor waits for the disk, so several are under way at once. */
const SIDE_BY_SIDE = 16;

/** Missing bytes mean that the file does not exist. */
export type FileEdit =
  | { place: Place; unsaved?: false; before: Uint8Array | undefined; after: Uint8Array | undefined; movedFrom?: Place }
  | { place: Place; unsaved: true; before: string; after: string };

export interface Write {
  uri: string;
  label: string;
  from: FileState | undefined;
  to: FileState | undefined;
  /** If the file is removed, so are this many levels of empty folders above it. */
  emptyFolders?: number;
  /** If the file is new, the permission bits for the missing folders above it, innermost first. */
  folderModes?: number[];
  /** Its other names must keep their bytes, so it is removed and made anew. */
  unlink?: boolean;
}

interface StoredWrite {
  write: Write;
  change: FileChange;
}

/** Throws if the file is no longer what the edit was made for. */
export async function prepareWrite(files: Files, edit: FileEdit): Promise<Write> {
  const [uri, label] = [recordedUri(edit.place), edit.place.label];
  const from = await currentState(files, uri);
  if (edit.unsaved && from?.unsaved?.text === edit.before) {
    return { uri, label, from, to: await unsavedState(edit.after, from.unsaved.codec, from.mode) };
  }
  if (edit.unsaved || from?.unsaved || from?.link || !sameBytes(from?.bytes, edit.before)) {
    throw new Error(`${label} has changed since this edit was prepared, so nothing was written. Read it again.`);
  }
  const like = edit.movedFrom ? await savedState(files, recordedUri(edit.movedFrom)) : from;
  return { uri, label, from, to: edit.after && { bytes: edit.after, mode: like?.mode } };
}

/** The editor tells only the cells of an unsaved notebook, which are no version of the file. */
export function isUnsavedNotebook(uri: string, state: FileState | undefined): boolean {
  return state?.unsaved !== undefined && isNotebook(uri);
}

export async function storeVersion(snapshots: Snapshots, state: FileState | undefined): Promise<Version | undefined> {
  return state && { hash: await snapshots.put(state.bytes), mode: state.mode, link: state.link };
}

/**
 * The one write path. It stores the old bytes and notes what it is about to do, and then changes all of the files or
 * none. The caller clears that note once the changes are in the log. `callId` is given for an edit by the agent.
 */
export async function writeAll(
  workspace: Workspace,
  snapshots: Snapshots,
  writes: Write[],
  callId?: string,
): Promise<FileChange[]> {
  // Removals come first, because one of them may be in the way of a new file.
  const sorted = writes.toSorted((a, b) => Number(!!a.to) - Number(!!b.to));
  const steps = await sideBySide(sorted, (write) => storeStep(snapshots, write));
  const changes = steps.map(({ change }) => change);
  const onDisk = steps.filter(({ write }) => !write.from?.unsaved);
  noteIntent(snapshots, { callId, files: onDisk.map(({ change }) => change) });

  const begun = new Map<StoredWrite, { done: boolean }>();
  const apply = (step: StoredWrite): Promise<void> => named(step, applyStep(workspace, step, begun));
  try {
    const removals = steps.filter(({ write }) => !write.to);
    await sideBySide(removals, apply);
    for (const { write } of removals) await removeEmptyFolders(write.uri, write.emptyFolders ?? 0);
    const readOnly: { folder: string; mode: number }[] = [];
    for (const step of steps) {
      const { uri, from, to, folderModes } = step.write;
      if (!from && to && folderModes) readOnly.push(...(await named(step, makeFolders(uri, folderModes))));
    }
    await sideBySide(steps.slice(removals.length), apply);
    for (const { folder, mode } of readOnly.toReversed()) await chmod(folder, mode);
  } catch (error) {
    const losses: string[] = [];
    for (const [step, { done }] of [...begun].toReversed()) {
      losses.push(...(await putBack(workspace.files, snapshots, step, !done)));
    }
    clearIntent(snapshots);
    throw new Error(`${messageOf(error)} ${losses.length > 0 ? losses.join(" ") : "Nothing was changed."}`);
  }
  return changes;
}

/** After a failure it starts no more, and throws once the work that is under way has ended. */
export async function sideBySide<A, B>(items: A[], work: (item: A) => Promise<B>): Promise<B[]> {
  const results: B[] = [];
  for (let start = 0; start < items.length; start += SIDE_BY_SIDE) {
    const batch = items.slice(start, start + SIDE_BY_SIDE).map(work);
    await Promise.allSettled(batch);
    results.push(...(await Promise.all(batch)));
  }
  return results;
}

function named<T>({ write: { label } }: StoredWrite, work: Promise<T>): Promise<T> {
  return work.catch((error) => {
    throw new Error(`${label} could not be written: ${messageOf(error).replace(/\.$/, "")}.`);
  });
}

async function storeStep(snapshots: Snapshots, write: Write): Promise<StoredWrite> {
  const { uri, label, from, to, emptyFolders = 0 } = write;
  try {
    const [before, after] = [await storeVersion(snapshots, from), await storeVersion(snapshots, to)];
    const newFolders = from ? 0 : await missingFolders(uri);
    const folderModes = from && !to ? await folderModesOf(uri, emptyFolders) : undefined;
    return { write, change: { uri, label, before, after, newFolders: newFolders || undefined, folderModes } };
  } catch (error) {
    throw new Error(`A copy of ${label} could not be stored for undo (${messageOf(error)}), so nothing was changed.`);
  }
}

/** The lock makes the check and the write one step for other workspaces on the same files. */
function applyStep(
  { files, watcher, neighbours }: Workspace,
  step: StoredWrite,
  begun: Map<StoredWrite, { done: boolean }>,
): Promise<void> {
  const { uri, from, to } = step.write;
  return neighbours.locked(uri, async () => {
    const now = await currentState(files, uri);
    if (!sameState(now, from) || now?.unsaved?.text !== from?.unsaved?.text) throw new Error("it has just changed");
    if (sameState(from, to) && from?.unsaved?.text === to?.unsaved?.text) return;
    begun.set(step, { done: false });
    if (!from?.unsaved) watcher.beforeWrite(uri);
    const anew = step.write.unlink && !from?.unsaved;
    if (anew) await changeState(files, uri, from, undefined);
    await changeState(files, uri, anew ? undefined : from, to);
    if (!from?.unsaved) watcher.afterWrite(uri);
    if (step.change.after && !from) step.change.after.mode = (await savedState(files, uri))?.mode;
    begun.set(step, { done: true });
  });
}

/** Gives a sentence that names the recovery copy, if the file could not be put back. */
async function putBack(
  files: Files,
  snapshots: Snapshots,
  { write: { uri, label, from, to }, change }: StoredWrite,
  failed: boolean,
): Promise<string[]> {
  // A failed write may have left any part of a file, but a buffer takes an edit whole or not at all.
  if (failed && from?.unsaved) return [];
  try {
    const now = await (from?.unsaved ? currentState : savedState)(files, uri);
    if (!failed && !sameBytes(now?.bytes, to?.bytes)) throw new Error("It has changed again.");
    if (!sameState(now, from)) await changeState(files, uri, now, from);
    await removeEmptyFolders(uri, change.newFolders ?? 0);
    return [];
  } catch {
    if (!from || !change.before) return [`${label} is new, and could not be removed again.`];
    const snapshot = snapshots.path(change.before.hash);
    const copy = await snapshots.setAside(label, from.bytes).catch(() => snapshot);
    return [`${label} could not be put back: its old content is in ${copy}`];
  }
}
