import * as fs from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { realPath, unlessMissing } from "../files/disk";
import { MAX_FILE_MB } from "../files/document";
import { markedCodec, UTF8 } from "../files/encoding";
import { diskPath, fileUri } from "../files/paths";
import type { Codec, Files, Place } from "../ports/files";

/** All that is stored of a file and put back. A file that does not exist has no state. */
export interface FileState {
  bytes: Uint8Array;
  mode?: number;
  /** It is a symbolic link, and the bytes are its target. */
  link?: true;
  /** The editor's text, if that is not saved. The bytes are then what saving it would write. */
  unsaved?: { text: string; codec: Codec };
}

/** The one name of a file in the record, whichever link it was reached through. */
export function recordedUri(place: Place): string {
  return diskPath(place.uri) === undefined ? place.uri : fileUri(place.real);
}

export function sameBytes(a: Uint8Array | undefined, b: Uint8Array | undefined): boolean {
  return a && b ? Buffer.compare(a, b) === 0 : a === b;
}

export function sameState(a: FileState | undefined, b: FileState | undefined): boolean {
  return sameBytes(a?.bytes, b?.bytes) && a?.link === b?.link && a?.mode === b?.mode;
}

/** The file as the user sees it: unsaved text comes before the disk. */
export async function currentState(files: Files, uri: string): Promise<FileState | undefined> {
  const saved = await savedState(files, uri);
  const text = saved?.link ? undefined : files.unsaved(uri);
  if (text === undefined) return saved;
  const marked = saved && markedCodec(saved.bytes);
  const set = marked ?? (await files.codec(uri));
  // A file that has no byte order mark gains none, whatever the setting says.
  const codec = !marked && set.mark.length > 0 ? UTF8 : set;
  return unsavedState(text, codec, saved?.mode);
}

export async function unsavedState(text: string, codec: Codec, mode: number | undefined): Promise<FileState> {
  return { bytes: Buffer.concat([codec.mark, await codec.encode(text)]), mode, unsaved: { text, codec } };
}

/** Follows no link: whatever lies behind one is another file. */
export async function savedState(files: Files, uri: string): Promise<FileState | undefined> {
  const path = diskPath(uri);
  if (path === undefined) {
    const bytes = (await files.stat(uri))?.kind === "file" ? await files.read(uri) : undefined;
    return bytes && { bytes };
  }
  const stats = await unlessMissing(fs.lstat(path));
  if (!stats || !(await isDirect(path, stats.isSymbolicLink()))) return undefined;
  if (stats.isSymbolicLink()) return { bytes: await fs.readlink(path, "buffer"), link: true };
  if (!stats.isFile()) return undefined;
  if (stats.size > MAX_FILE_MB * 2 ** 20) throw new Error(`it is larger than ${MAX_FILE_MB} MB`);
  return { bytes: await fs.readFile(path), mode: stats.mode & 0o7777 };
}

/** Takes a file from one state to another. One that is unsaved stays so. */
export async function changeState(
  files: Files,
  uri: string,
  from: FileState | undefined,
  to: FileState | undefined,
): Promise<void> {
  if (from?.unsaved) {
    const done = to?.unsaved && (await files.editUnsaved(uri, from.unsaved.text, to.unsaved.text));
    if (!done) throw new Error("its text changed in the editor at that very moment");
    return;
  }
  const path = diskPath(uri);
  if (path === undefined) return to ? files.write(uri, to.bytes) : files.remove(uri);
  if (!from && !(await isDirect(path, false))) throw new Error("its path now leads to another file");
  // The editor cannot delete a link that leads nowhere.
  if (from?.link) await fs.unlink(path);
  else if (from && (!to || to.link)) await files.remove(uri);
  if (!from && to) {
    if ((await unlessMissing(fs.lstat(path)))?.isDirectory()) await removeEmptyTree(path);
    await fs.mkdir(dirname(path), { recursive: true });
  }
  if (to?.link) await fs.symlink(Buffer.from(to.bytes), path);
  else if (to) {
    // A private file must not be open to others until it has its mode back.
    if (!from && to.mode !== undefined) await fs.writeFile(path, "", { mode: 0o600, flag: "wx" });
    if (from?.link || !sameBytes(from?.bytes, to.bytes)) await files.write(uri, to.bytes);
    if (to.mode !== undefined && to.mode !== from?.mode) await fs.chmod(path, to.mode);
  }
}

/** Throws at the first file in it. */
async function removeEmptyTree(folder: string): Promise<void> {
  for (const entry of await fs.readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await removeEmptyTree(join(folder, entry.name));
  }
  await fs.rmdir(folder);
}

/** Whether a file that is not `leaving` stands where a new file, or a folder above it, would have to be. */
export async function isBlocked(uri: string, leaving: ReadonlySet<string>): Promise<boolean> {
  const path = diskPath(uri);
  if (path === undefined) return false;
  const stays = async (other: string): Promise<boolean> => {
    if (!(await fs.lstat(other)).isDirectory()) return !leaving.has(fileUri(other));
    for (const name of await fs.readdir(other)) if (await stays(join(other, name))) return true;
    return false;
  };
  const outermost = foldersAbove(path, await missingFolders(uri)).at(-1) ?? path;
  return (await unlessMissing(stays(outermost))) ?? false;
}

/** Innermost first. */
function foldersAbove(path: string, levels: number): string[] {
  return levels === 0 ? [] : [dirname(path), ...foldersAbove(dirname(path), levels - 1)];
}

/** The permission bits of that many levels of folders above a file, innermost first. */
export async function folderModesOf(uri: string, levels: number): Promise<number[] | undefined> {
  const path = diskPath(uri);
  if (path === undefined || levels === 0) return undefined;
  return Promise.all(foldersAbove(path, levels).map(async (folder) => (await fs.stat(folder)).mode & 0o7777));
}

/** Makes the missing folders above a file, as private as they were. Gives those that are to be read-only once filled. */
export async function makeFolders(uri: string, modes: number[]): Promise<{ folder: string; mode: number }[]> {
  const path = diskPath(uri);
  if (path === undefined || !(await isDirect(path, false))) return [];
  const folders = foldersAbove(path, await missingFolders(uri)).map((folder, level) => ({
    folder,
    mode: modes[level],
  }));
  const readOnly: { folder: string; mode: number }[] = [];
  for (const { folder, mode } of folders.toReversed()) {
    await fs.mkdir(folder);
    if (mode === undefined) continue;
    await fs.chmod(folder, mode | 0o700);
    if ((mode & 0o700) !== 0o700) readOnly.push({ folder, mode });
  }
  return readOnly;
}

/** How many levels of folders are missing above a file. */
export async function missingFolders(uri: string): Promise<number> {
  const path = diskPath(uri);
  if (path === undefined || dirname(path) === path) return 0;
  const folder = dirname(path);
  const exists = (await unlessMissing(fs.lstat(folder)))?.isDirectory() && (await isDirect(folder, false));
  return exists ? 0 : 1 + (await missingFolders(fileUri(folder)));
}

/** Removes that many levels of folders above a file, as far as they are empty. */
export async function removeEmptyFolders(uri: string, levels: number): Promise<void> {
  const path = diskPath(uri);
  if (path === undefined || levels === 0) return;
  if (await isDirect(dirname(path), false)) await fs.rmdir(dirname(path)).catch(() => {});
  await removeEmptyFolders(fileUri(dirname(path)), levels - 1);
}

/** False if the path passes through a link, or names a file that is spelled in another case. */
async function isDirect(path: string, isLink: boolean): Promise<boolean> {
  const real = isLink ? join(await realPath(dirname(path)), basename(path)) : await realPath(path);
  return fileUri(real) === fileUri(path);
}
