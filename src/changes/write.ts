import { isNotebook } from "../files/notebook";
import type { Files, Place } from "../ports/files";
import { messageOf } from "../util";
import type { Workspace } from "../workspace/workspace";
import type { FileChange, Version } from "./events";
import type { Snapshots } from "./snapshots";
import {
  changeState,
  currentState,
  type FileState,
  missingFolders,
  recordedUri,
  removeEmptyFolders,
  sameBytes,
  sameState,
  savedState,
  unsavedState,
} from "./state";

/** Missing bytes mean that the file does not exist. */
export type FileEdit =
  | { place: Place; unsaved?: false; before: Uint8Array | undefined; after: Uint8Array | undefined }
  | { place: Place; unsaved: true; before: string; after: string };

export interface Write {
  uri: string;
  label: string;
  from: FileState | undefined;
  to: FileState | undefined;
  /** If the file is removed, so are this many levels of empty folders above it. */
  emptyFolders?: number;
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
  return { uri, label, from, to: edit.after && { bytes: edit.after, mode: from?.mode } };
}

/** The editor tells only the cells of an unsaved notebook, which are no version of the file. */
export function isUnsavedNotebook(uri: string, state: FileState | undefined): boolean {
  return state?.unsaved !== undefined && isNotebook(uri);
}

export async function storeVersion(snapshots: Snapshots, state: FileState | undefined): Promise<Version | undefined> {
  return state && { hash: await snapshots.put(state.bytes), mode: state.mode, link: state.link };
}

/** The one write path. It stores the old bytes first, and then changes all of the files or none. */
export async function writeAll(
  { files, watcher }: Workspace,
  snapshots: Snapshots,
  writes: Write[],
): Promise<FileChange[]> {
  const steps: { write: Write; change: FileChange }[] = [];
  // Removals come first, because one of them may be in the way of a new file.
  for (const write of writes.toSorted((a, b) => Number(!!a.to) - Number(!!b.to))) {
    const { uri, label, from, to } = write;
    try {
      const [before, after] = [await storeVersion(snapshots, from), await storeVersion(snapshots, to)];
      const newFolders = from ? 0 : await missingFolders(uri);
      steps.push({ write, change: { uri, label, before, after, newFolders: newFolders || undefined } });
    } catch (error) {
      throw new Error(`A copy of ${label} could not be stored for undo (${messageOf(error)}), so nothing was changed.`);
    }
  }

  const begun: typeof steps = [];
  for (const step of steps) {
    const { uri, label, from, to, emptyFolders = 0 } = step.write;
    try {
      const now = await currentState(files, uri);
      if (!sameState(now, from) || now?.unsaved?.text !== from?.unsaved?.text) throw new Error("it has just changed");
      if (sameState(from, to) && from?.unsaved?.text === to?.unsaved?.text) continue;
      begun.unshift(step);
      if (!from?.unsaved) watcher.notByCommand(uri);
      await changeState(files, uri, from, to);
      if (!to) await removeEmptyFolders(uri, emptyFolders);
      if (step.change.after && !from) step.change.after.mode = (await savedState(files, uri))?.mode;
    } catch (error) {
      const losses: string[] = [];
      for (const other of begun) losses.push(...(await putBack(files, snapshots, other, other === step)));
      const outcome = losses.length > 0 ? losses.join(" ") : "Nothing was changed.";
      throw new Error(`${label} could not be written: ${messageOf(error).replace(/\.$/, "")}. ${outcome}`);
    }
  }
  return steps.map(({ change }) => change);
}

/** Gives a sentence that names the recovery copy, if the file could not be put back. */
async function putBack(
  files: Files,
  snapshots: Snapshots,
  { write: { uri, label, from, to }, change }: { write: Write; change: FileChange },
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
