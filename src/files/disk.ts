import type { Dirent, Stats } from "node:fs";
import * as fs from "node:fs/promises";
import * as path from "node:path";
import type { FileStat, FolderEntry } from "../ports/files";
import { isRecord } from "../util";

// What both hosts ask the disk directly, because the editor's API neither resolves links nor tells a pipe from a file.

/** Turns "no such file" into undefined. */
export async function unlessMissing<T>(work: PromiseLike<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    const missing = ["ENOENT", "ENOTDIR", "FileNotFound", "FileNotADirectory"];
    if (isRecord(error) && missing.includes(String(error.code))) return undefined;
    throw error;
  }
}

function kindOf(entry: Stats | Dirent): FileStat["kind"] {
  if (entry.isFile()) return "file";
  return entry.isDirectory() ? "folder" : "other";
}

/** The two calls that a search makes for every file. */
export interface Disk {
  stat(file: string): Promise<Stats>;
  readFile(file: string): Promise<Uint8Array>;
}

export async function statOnDisk(file: string, disk: Disk = fs): Promise<FileStat | undefined> {
  const stats = await unlessMissing(disk.stat(file));
  return stats && { kind: kindOf(stats), size: stats.size, mtime: stats.mtimeMs, readOnly: (stats.mode & 0o222) === 0 };
}

export async function readOnDisk(file: string, disk: Disk = fs): Promise<Uint8Array | undefined> {
  requireFile(await statOnDisk(file, disk), file);
  return unlessMissing(disk.readFile(file));
}

export async function listOnDisk(folder: string): Promise<FolderEntry[]> {
  const entries = (await unlessMissing(fs.readdir(folder, { withFileTypes: true }))) ?? [];
  return Promise.all(
    entries.map(async (entry) => {
      const link = entry.isSymbolicLink();
      const target = link ? await fs.stat(path.join(folder, entry.name)).catch(() => entry) : entry;
      return { name: entry.name, kind: kindOf(target), link };
    }),
  );
}

export function requireFile(stat: FileStat | undefined, name: string): void {
  if (stat?.kind === "folder") throw new Error(`${name} is a folder. Glob lists the files in it.`);
  if (stat?.kind === "other") throw new Error(`${name} is a pipe, socket or device, not a regular file.`);
}

/** Where a write to `file` would land: links are resolved even if the file, or a link's target, does not exist yet. */
export async function realPath(file: string): Promise<string> {
  const whole = await unlessMissing(fs.realpath(file));
  if (whole !== undefined) return whole;
  // From the top down, so that the search ends at the first name that is missing, however many follow.
  let real = path.parse(file).root;
  const names = file.slice(real.length).split(path.sep === "/" ? "/" : /[\\/]/);
  for (const [index, name] of names.entries()) {
    const next = path.join(real, name);
    const stats = await unlessMissing(fs.lstat(next));
    if (!stats) return path.join(next, ...names.slice(index + 1));
    if (!stats.isSymbolicLink()) real = next;
    else {
      // Joining would fold a ".." in the target before the links that precede it are followed.
      const target = await fs.readlink(next);
      real = await realPath(path.isAbsolute(target) ? target : real + path.sep + target);
    }
  }
  return real;
}
