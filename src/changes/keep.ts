import type { ChangeEvent, FileChange } from "./events";
import { isReviewed, mayReturn } from "./history";
import { findHunk, type Sources } from "./review";
import { currentState } from "./state";
import type { Selection } from "./undo";
import { storeVersion } from "./write";

/** The event that ends the review of what is selected. Undefined if none of that waits for review. */
export async function keepEvent(sources: Sources, { uri, hunk }: Selection): Promise<ChangeEvent | undefined> {
  const { workspace, history, snapshots } = sources;
  const open = [...history.files()].flatMap(([other, entries]) => {
    const last = entries.at(-1);
    return last && (uri ?? other) === other && !isReviewed(entries) ? { uri: other, label: last.file.label } : [];
  });
  const [file] = open;
  if (!file) return undefined;
  if (!hunk) {
    const files: FileChange[] = [];
    for (const file of open) files.push(await keptWhole(sources, file));
    return { type: "change", action: "keep", files };
  }
  const state = await currentState(workspace.files, file.uri);
  const line = findHunk((await history.weave(history.files().get(file.uri) ?? [], state)).weave, hunk);
  if (line === undefined) return undefined;
  const version = await storeVersion(snapshots, state);
  return { type: "change", action: "keep", line, files: [{ ...file, before: version, after: version }] };
}

/** An undone change may have come back since the last event. Only the file's version shows that it is kept too. */
export async function keptWhole({ workspace, history, snapshots }: Sources, file: FileChange): Promise<FileChange> {
  if (!mayReturn(history.files().get(file.uri) ?? [])) return file;
  const version = await storeVersion(snapshots, await currentState(workspace.files, file.uri));
  return { ...file, before: version, after: version };
}
