import * as fs from "node:fs";

/** A file or link as it was when last seen. */
export interface Item extends Seen {
  link: boolean;
  /** Gives its bytes. Missing if it was not copied. */
  read?: () => Buffer;
  /** Where they start among the copies. */
  start?: number;
}

export interface Difference {
  path: string;
  before?: Item;
  after?: Item;
  /** How many levels of the folders above it are new. */
  newFolders?: number;
  /** The permission bits of the folders above it that are gone, innermost first. */
  folderModes?: number[];
}

/** A fifth of the size of Node's own object. */
type Stats = Pick<fs.Stats, "mode" | "size" | "ino" | "nlink" | "mtimeMs" | "ctimeMs" | "birthtimeMs">;

export interface Seen {
  path: string;
  stats: Stats;
  /** Its times prove nothing: it had changed so recently that another change might leave them, or its copy failed. */
  recent: boolean;
  ignored: boolean;
}

/** Not copied yet. */
export function itemOf(path: string, stats: fs.Stats, ignored: boolean): Item {
  const { mode, size, ino, nlink, mtimeMs, ctimeMs, birthtimeMs } = stats;
  return {
    path,
    link: stats.isSymbolicLink(),
    stats: { mode, size, ino, nlink, mtimeMs, ctimeMs, birthtimeMs },
    recent: isRecent(stats),
    ignored,
    read: undefined,
    start: undefined,
  };
}

export function isCopied(stats: fs.Stats): boolean {
  return stats.isFile() || stats.isSymbolicLink();
}

export function differ(before: Item | undefined, after: Item): boolean {
  if (before?.stats.mode !== after.stats.mode) return true;
  return before.read && after.read ? before.read !== after.read : !sameTimes(before.stats, after.stats);
}

/** Undefined if it cannot be read. If it then changes, the user is told that it had no copy. */
export function contentOf({ path, link }: Item): Buffer | undefined {
  try {
    return link ? fs.readlinkSync(path, "buffer") : fs.readFileSync(path);
  } catch {
    return undefined;
  }
}

export function list(path: string): Set<string> | undefined {
  try {
    return new Set(fs.readdirSync(path));
  } catch {
    return undefined;
  }
}

export function lstat(path: string): fs.Stats | "unreadable" | undefined {
  try {
    return fs.lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return "unreadable";
  }
}

function sameTimes(a: Stats, b: Stats): boolean {
  return a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino;
}

export function unchanged(seen: Seen, stats: fs.Stats): boolean {
  return !seen.recent && sameTimes(seen.stats, stats);
}

/** Most file systems stamp files to within a few milliseconds, some only to one or two seconds. */
export function isRecent({ ctimeMs }: fs.Stats): boolean {
  return Date.now() - ctimeMs < (ctimeMs % 1000 === 0 ? 2100 : 30);
}
