import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, sep } from "node:path";
import { IGNORE_FILES, type IgnoreRules, isIgnored, SKIPPED_FOLDERS, scopeOf } from "../files/listing";
import { pacer, plural } from "../util";
import { headOf, readText } from "./git-head";

const MAX_FILE_BYTES = 10 * 2 ** 20;
const MAX_BYTES = 2 ** 30;
const MAX_ENTRIES = 250_000;
/** What may be copied before anybody has asked for anything. */
const SMALL = { entries: 5000, bytes: 32 * 2 ** 20 };

/** A file or link as it was when last seen. */
export interface Item extends Seen {
  link: boolean;
  /** Gives its bytes. Missing if it was not copied. */
  read?: () => Buffer;
}

export interface Difference {
  path: string;
  before?: Item;
  after?: Item;
  /** How many levels of the folders above it are new. */
  newFolders?: number;
}

/** A fifth of the size of Node's own object. */
type Stats = Pick<fs.Stats, "mode" | "size" | "ino" | "mtimeMs" | "ctimeMs" | "birthtimeMs">;

interface Seen {
  path: string;
  stats: Stats;
  /** It had changed so recently that another change might leave its times as they are. */
  recent: boolean;
}

interface Folder extends Seen {
  /** Ignored names are null. They are remembered, so that a file that is no longer ignored does not look new. */
  entries: Map<string, Item | Folder | null>;
  /** The text of its ignore files, and the rules that hold in it. */
  ignoreText: string;
  scopes: IgnoreRules[];
}

/** Where a scan is. `known` is false in a folder that it has never looked into, where nothing can be called new. */
interface Position {
  path: string;
  /** From the top of the repository, with a last slash. */
  prefix: string;
  scopes: IgnoreRules[];
  rulesChanged: boolean;
  known: boolean;
  newFolders: number;
}

/**
 * A copy of the files in a folder that are not ignored, which tells what has changed since it last looked. The bytes
 * are in a temporary file that has no name, so nothing is left behind however the process ends. The calls are
 * synchronous and paced, which is several times faster than going through the thread pool.
 */
export class Mirror {
  private top: Folder | undefined;
  private outerText = "";
  private outerScopes: IgnoreRules[] = [];
  private descriptor: number | undefined;
  private size = { written: 0, live: 0 };
  private failure: Error | undefined;
  private found = { differences: [] as Difference[], heads: new Map<string, string>(), entries: 0 };
  private pause = pacer();
  private ifSmall = false;

  constructor(private readonly root: string) {}

  /**
   * Also gives the commit of each repository, by its folder. One scan must end before the next begins. With `ifSmall`,
   * a first scan gives up on a folder that turns out to be large.
   */
  async scan(ifSmall: boolean): Promise<{ differences: Difference[]; heads: Map<string, string> }> {
    if (this.failure) throw this.failure;
    this.found = { differences: [], heads: new Map(), entries: 0 };
    this.pause = pacer();
    this.ifSmall = ifSmall && !this.top;
    const stats = fs.statSync(this.root, { throwIfNoEntry: false });
    const position = { path: this.root, ...this.surroundings(), known: this.top !== undefined, newFolders: 0 };
    if (!stats && this.top) this.forget(this.top, true);
    this.top = stats && (await this.visit(position, stats, this.top));
    return this.found;
  }

  /** Starts afresh if the temporary file is mostly old versions. Those can then no longer be read. */
  tidy(): void {
    if (this.size.written - this.size.live > MAX_BYTES / 2) this.empty();
  }

  close(reason = new Error("the chat was closed")): void {
    this.failure = reason;
    this.empty();
  }

  private empty(): void {
    if (this.descriptor !== undefined) fs.closeSync(this.descriptor);
    [this.descriptor, this.top, this.size] = [undefined, undefined, { written: 0, live: 0 }];
  }

  /** The ignore files between the top of an enclosing repository and the root. */
  private surroundings(): Pick<Position, "prefix" | "scopes" | "rulesChanged"> {
    const above: string[] = [];
    let top = this.root;
    for (; !fs.existsSync(join(top, ".git")); above.push(top)) {
      if (dirname(top) === top) return { prefix: "", scopes: [], rulesChanged: false };
      top = dirname(top);
    }
    const prefixOf = (folder: string): string => join(folder, sep).slice(join(top, sep).length).replaceAll(sep, "/");
    const texts = above.map((folder) => IGNORE_FILES.map((name) => readText(join(folder, name))).join("\n"));
    const rulesChanged = texts.join("\0") !== this.outerText;
    if (rulesChanged) this.outerScopes = above.map((folder, index) => scopeOf(prefixOf(folder), texts[index] ?? ""));
    this.outerText = texts.join("\0");
    if (top !== this.root) this.noteHead(top);
    return { prefix: prefixOf(this.root), scopes: this.outerScopes, rulesChanged };
  }

  private async visit(at: Position, stats: fs.Stats, old: Folder | undefined): Promise<Folder> {
    const folder = old ?? { path: at.path, stats, recent: true, entries: new Map(), ignoreText: "", scopes: at.scopes };
    const fresh = new Set<string>();
    if (!unchanged(folder, stats)) {
      const recent = isRecent(stats);
      const names = list(at.path);
      if (!names) return folder;
      for (const [name, entry] of folder.entries) {
        if (names.has(name)) continue;
        folder.entries.delete(name);
        this.forget(entry, true);
      }
      for (const name of names) if (!folder.entries.has(name)) fresh.add(name);
      for (const name of fresh) folder.entries.set(name, null);
      Object.assign(folder, { stats, recent });
    }
    if (folder.entries.has(".git")) this.noteHead(at.path);

    const present = IGNORE_FILES.filter((file) => folder.entries.has(file.split("/")[0] ?? ""));
    const ignoreText = present.map((file) => readText(join(at.path, file))).join("\n");
    const rulesChanged = at.rulesChanged || ignoreText !== folder.ignoreText;
    if (rulesChanged) folder.scopes = ignoreText ? [scopeOf(at.prefix, ignoreText), ...at.scopes] : at.scopes;
    folder.ignoreText = ignoreText;

    for (const [name, entry] of folder.entries) {
      const judge = rulesChanged || fresh.has(name);
      if ((!entry && !judge) || SKIPPED_FOLDERS.includes(name)) continue;
      const paused = this.pause();
      if (paused) await paused;
      this.countEntry();
      const path = entry?.path ?? at.path + sep + name;
      const now = lstat(path);
      if (now === "unreadable" || (now && entry && !judge && !("entries" in entry) && unchanged(entry, now))) continue;

      const prefix = at.prefix + name + (now?.isDirectory() ? "/" : "");
      const ignored = judge && isIgnored(folder.scopes, prefix);
      const known = at.known && (entry !== null || fresh.has(name));
      const inner = { path, prefix, scopes: folder.scopes, rulesChanged, known, newFolders: at.newFolders };
      // What has just become ignored is still compared this once.
      const next = ignored && !entry ? null : await this.compare(inner, now, entry);
      if (ignored) this.forget(next, false);
      if (now) folder.entries.set(name, ignored ? null : next);
      else folder.entries.delete(name);
    }
    return folder;
  }

  /** Throws if the scan must not go on. */
  private countEntry(): void {
    const entries = ++this.found.entries;
    if (entries > MAX_ENTRIES) this.close(new Error(`the folder has more than ${plural(MAX_ENTRIES, "file")}`));
    if (this.failure) throw this.failure;
    if (this.ifSmall && (entries > SMALL.entries || this.size.written > SMALL.bytes)) {
      this.empty();
      throw new Error("the folder is not small");
    }
  }

  private async compare(
    at: Position,
    stats: fs.Stats | undefined,
    old: Item | Folder | null,
  ): Promise<Item | Folder | null> {
    const [oldFolder, before] = old && "entries" in old ? [old, undefined] : [undefined, old ?? undefined];
    if (stats?.isDirectory()) {
      if (before) this.forget(before, true);
      return this.visit({ ...at, newFolders: oldFolder ? 0 : at.newFolders + 1 }, stats, oldFolder);
    }
    const copied = stats && (stats.isFile() || stats.isSymbolicLink());
    if (oldFolder || !copied) this.forget(old, true);
    if (!copied) return null;
    if (before && unchanged(before, stats)) return before;

    if (before?.read) this.size.live -= before.stats.size;
    const after = this.copy(at.path, stats, before);
    if (after.read) this.size.live += stats.size;
    const sameBytes = after.read ? after.read === before?.read : before && sameTimes(before.stats, stats);
    if (at.known && !(sameBytes && before?.stats.mode === stats.mode)) {
      this.found.differences.push({ path: at.path, before, after, newFolders: at.newFolders || undefined });
    }
    return after;
  }

  private copy(path: string, stats: fs.Stats, old: Item | undefined): Item {
    const { mode, size, ino, mtimeMs, ctimeMs, birthtimeMs } = stats;
    const link = stats.isSymbolicLink();
    const seen = {
      path,
      link,
      stats: { mode, size, ino, mtimeMs, ctimeMs, birthtimeMs },
      recent: isRecent(stats),
      read: undefined,
    };
    if (stats.size > MAX_FILE_BYTES || this.size.live + stats.size > MAX_BYTES) return seen;
    try {
      const bytes = link ? fs.readlinkSync(path, "buffer") : fs.readFileSync(path);
      if (old?.stats.size === stats.size && old.read?.().equals(bytes)) return { ...seen, read: old.read };
      const descriptor = this.open();
      const start = this.size.written;
      if (fs.writeSync(descriptor, bytes, 0, bytes.length, start) < bytes.length) return seen;
      this.size.written += bytes.length;
      return { ...seen, read: this.reader(start, bytes.length) };
    } catch {
      // If it changes, the user is told that it had no copy.
      return seen;
    }
  }

  private reader(start: number, length: number): () => Buffer {
    const { size } = this;
    return () => {
      const bytes = Buffer.alloc(length);
      const read = size === this.size ? fs.readSync(this.open(), bytes, 0, length, start) : -1;
      if (read < length) throw new Error("the copy from before is gone");
      return bytes;
    };
  }

  private open(): number {
    if (this.descriptor !== undefined) return this.descriptor;
    const path = join(tmpdir(), `ask-agent-${randomUUID()}`);
    this.descriptor = fs.openSync(path, "wx+", 0o600);
    fs.unlinkSync(path);
    return this.descriptor;
  }

  private forget(entry: Item | Folder | null, deleted: boolean): void {
    if (!entry) return;
    if ("entries" in entry) {
      for (const inner of entry.entries.values()) this.forget(inner, deleted);
      return;
    }
    if (entry.read) this.size.live -= entry.stats.size;
    if (deleted) this.found.differences.push({ path: entry.path, before: entry });
  }

  private noteHead(folder: string): void {
    const head = headOf(folder);
    if (head !== undefined) this.found.heads.set(folder, head);
  }
}

function list(path: string): Set<string> | undefined {
  try {
    return new Set(fs.readdirSync(path));
  } catch {
    return undefined;
  }
}

function lstat(path: string): fs.Stats | "unreadable" | undefined {
  try {
    return fs.lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return "unreadable";
  }
}

function sameTimes(a: Stats, b: Stats): boolean {
  return a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino;
}

function unchanged(seen: Seen, stats: fs.Stats): boolean {
  return !seen.recent && sameTimes(seen.stats, stats);
}

/** Most file systems stamp files to within a few milliseconds, some only to one or two seconds. */
function isRecent({ ctimeMs }: fs.Stats): boolean {
  return Date.now() - ctimeMs < (ctimeMs % 1000 === 0 ? 2100 : 30);
}
