import * as fs from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { IGNORE_FILES, type IgnoreRules, isIgnored, SKIPPED_FOLDERS, scopeOf } from "../files/listing";
import { messageOf, pacer, plural } from "../util";
import { Copies, type Rescue } from "./copies";
import { headOf, readText } from "./git-head";
import {
  contentOf,
  type Difference,
  differ,
  type Item,
  isCopied,
  isRecent,
  itemOf,
  list,
  lstat,
  type Seen,
  unchanged,
} from "./items";
import { isRemade } from "./remade";

const MAX_FILE_BYTES = 10 * 2 ** 20;
/** Ignored files have as much again, so that they never crowd out the others. */
const MAX_BYTES = 2 ** 30;
const MAX_ENTRIES = 250_000;
const MAX_IGNORED_ENTRIES = 20_000;
/** What may be copied before anybody has asked for anything. */
const SMALL = { entries: 5000, bytes: 32 * 2 ** 20 };

interface Folder extends Seen {
  /** Names that are left out are null. They are remembered, so that a folder that comes into view does not look new. */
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
  ignored: boolean;
  newFolders: number;
}

/**
 * A copy of the files in a folder, which tells what has changed since it last looked. The calls are synchronous and
 * paced, which is several times faster than going through the thread pool.
 */
export class Mirror {
  /** Why the last scan could not copy a file. The next one tries again. */
  copyFailure: string | undefined;
  private top: Folder | undefined;
  private outerText = "";
  private outerScopes: IgnoreRules[] = [];
  private copies = new Copies();
  /** The bytes among the copies that are not old versions. */
  private live = { plain: 0, ignored: 0 };
  private failure: Error | undefined;
  private found = { heads: new Map<string, string>(), entries: 0, ignored: 0 };
  private report: (difference: Difference) => void = () => {};
  private pause = pacer();
  private ifSmall = false;

  constructor(
    private readonly root: string,
    private readonly leftOut: ReadonlySet<string> = new Set(),
  ) {}

  /**
   * Reports each difference, and gives the commit of each repository by its folder. One scan must end before the next
   * begins. With `ifSmall`, a first scan gives up on a folder that turns out to be large.
   */
  async scan(ifSmall: boolean, report: (difference: Difference) => void): Promise<Map<string, string>> {
    if (this.failure) throw this.failure;
    this.found = { heads: new Map(), entries: 0, ignored: 0 };
    this.report = report;
    this.copyFailure = undefined;
    this.pause = pacer();
    this.ifSmall = ifSmall && !this.top;
    const stats = fs.statSync(this.root, { throwIfNoEntry: false });
    const known = this.top !== undefined;
    const position = { path: this.root, ...this.surroundings(), known, ignored: false, newFolders: 0 };
    if (!stats && this.top) this.forget(this.top, []);
    this.top = stats && (await this.visit(position, stats, this.top));
    return this.found.heads;
  }

  /** Compares one file, also in the midst of a scan. Undefined if it is not a file in a folder that has been seen. */
  look(path: string): Difference[] | undefined {
    if (!path.startsWith(this.root + sep)) return undefined;
    let folder: Item | Folder | null | undefined = this.top;
    for (const name of path
      .slice(this.root.length + 1)
      .split(sep)
      .slice(0, -1)) {
      folder = isFolder(folder) ? folder.entries.get(name) : undefined;
    }
    if (!isFolder(folder)) return undefined;
    const [before, now] = [folder.entries.get(basename(path)), lstat(path)];
    if (before === null || isFolder(before) || now === "unreadable" || (now && !isCopied(now))) return undefined;
    if (!now) {
      folder.entries.delete(basename(path));
      this.forget(before ?? null);
      return before ? [{ path, before }] : [];
    }
    const after = this.copy(path, now, before, before?.ignored ?? folder.ignored);
    folder.entries.set(basename(path), after);
    return differ(before, after) ? [{ path, before, after }] : [];
  }

  rescue(note: string): Rescue | undefined {
    return this.copies.rescue(note);
  }

  /** Starts afresh if the temporary file is mostly old versions. Those can then no longer be read. */
  tidy(): void {
    if (this.copies.size - this.live.plain - this.live.ignored > MAX_BYTES / 2) this.empty();
  }

  close(reason = new Error("the chat was closed")): void {
    this.failure = reason;
    this.empty();
  }

  private empty(): void {
    this.copies.close();
    [this.copies, this.top, this.live] = [new Copies(), undefined, { plain: 0, ignored: 0 }];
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
    const { ignored, scopes } = at;
    const folder: Folder = old ?? {
      path: at.path,
      stats,
      recent: true,
      ignored,
      entries: new Map(),
      ignoreText: "",
      scopes,
    };
    folder.ignored = ignored;
    const fresh = new Set<string>();
    if (!unchanged(folder, stats)) {
      const recent = isRecent(stats);
      const names = list(at.path);
      if (!names) return folder;
      for (const [name, entry] of folder.entries) {
        if (names.has(name)) continue;
        folder.entries.delete(name);
        this.forget(entry, []);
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

    for (const name of folder.entries.keys()) {
      const paused = this.pause();
      if (paused) await paused;
      const entry = folder.entries.get(name) ?? null;
      const judge = rulesChanged || fresh.has(name);
      if ((!entry && !judge) || SKIPPED_FOLDERS.includes(name)) continue;
      if (!this.countEntry(at)) break;
      const path = entry?.path ?? at.path + sep + name;
      const now = lstat(path);
      if (now === "unreadable" || (now && entry && !isFolder(entry) && unchanged(entry, now))) continue;

      const prefix = at.prefix + name + (now?.isDirectory() ? "/" : "");
      const ignored = at.ignored || (judge || !entry ? isIgnored(folder.scopes, prefix) : entry.ignored);
      const known = at.known && (entry !== null || fresh.has(name));
      const inner = { path, prefix, scopes: folder.scopes, rulesChanged, known, ignored, newFolders: at.newFolders };
      if (now?.isDirectory()) folder.entries.set(name, await this.enter(inner, now, entry, at));
      else if (now) folder.entries.set(name, this.compare(inner, now, entry));
      else {
        folder.entries.delete(name);
        this.forget(entry, []);
      }
    }
    return folder;
  }

  /** False if the ignored folder that the scan is in holds too much. Throws if the scan must not go on at all. */
  private countEntry({ ignored }: Position): boolean {
    const { found } = this;
    if (ignored) found.ignored++;
    else found.entries++;
    if (found.entries > MAX_ENTRIES) this.close(new Error(`the folder has more than ${plural(MAX_ENTRIES, "file")}`));
    if (this.failure) throw this.failure;
    if (this.ifSmall && (found.entries + found.ignored > SMALL.entries || this.copies.size > SMALL.bytes)) {
      this.empty();
      throw new Error("the folder is not small");
    }
    return !ignored || found.ignored <= MAX_IGNORED_ENTRIES;
  }

  /** Null for a folder that is left out from now on. One that has been covered so far is still compared this once. */
  private async enter(
    at: Position,
    stats: fs.Stats,
    old: Item | Folder | null,
    outer: Position,
  ): Promise<Folder | null> {
    const oldFolder = isFolder(old) ? old : undefined;
    if (this.leftOut.has(at.path)) return null;
    if (!oldFolder) this.forget(old, []);
    const remade = at.ignored && !oldFolder?.ignored && isRemade(at.path);
    if (remade && !oldFolder) return null;
    const counted = this.found.ignored;
    const folder = await this.visit({ ...at, newFolders: oldFolder ? 0 : at.newFolders + 1 }, stats, oldFolder);
    const tooLarge = at.ignored && !outer.ignored && this.found.ignored > MAX_IGNORED_ENTRIES;
    if (!remade && !tooLarge) return folder;
    if (tooLarge) this.found.ignored = counted;
    this.forget(folder);
    return null;
  }

  private compare(at: Position, stats: fs.Stats, old: Item | Folder | null): Item | null {
    if (isFolder(old) || !isCopied(stats)) this.forget(old, []);
    if (!isCopied(stats)) return null;
    const before = isFolder(old) ? undefined : (old ?? undefined);
    const after = this.copy(at.path, stats, before, at.ignored);
    if (at.known && differ(before, after)) {
      this.report({ path: at.path, before, after, newFolders: at.newFolders || undefined });
    }
    return after;
  }

  private copy(path: string, stats: fs.Stats, old: Item | undefined, ignored: boolean): Item {
    this.forget(old ?? null);
    const item = itemOf(path, stats, ignored);
    const { size } = stats;
    const pool = ignored ? "ignored" : "plain";
    const bytes = size > MAX_FILE_BYTES || this.live[pool] + size > MAX_BYTES ? undefined : contentOf(item);
    if (!bytes) return item;
    try {
      const same = old?.stats.size === size && old.read?.().equals(bytes) ? old : undefined;
      const span = { start: same?.start ?? this.copies.add(bytes), length: bytes.length };
      item.start = span.start;
      item.read = same?.read ?? this.copies.reader(span);
      this.copies.list(path, { ...span, mode: stats.mode, ctimeMs: stats.ctimeMs });
      this.live[pool] += size;
    } catch (error) {
      this.copyFailure = messageOf(error);
      item.recent = true;
    }
    return item;
  }

  /** With `folderModes` it has been deleted, and so have the folders above it that had those modes. */
  private forget(entry: Item | Folder | null, folderModes?: number[]): void {
    if (!entry) return;
    if (isFolder(entry)) {
      const modes = folderModes && [entry.stats.mode & 0o7777, ...folderModes];
      for (const inner of entry.entries.values()) this.forget(inner, modes);
      return;
    }
    this.copies.list(entry.path, undefined);
    if (entry.read) this.live[entry.ignored ? "ignored" : "plain"] -= entry.stats.size;
    if (folderModes) {
      this.report({ path: entry.path, before: entry, folderModes: folderModes.length > 0 ? folderModes : undefined });
    }
  }

  private noteHead(folder: string): void {
    const head = headOf(folder);
    if (head !== undefined) this.found.heads.set(folder, head);
  }
}

function isFolder(entry: Item | Folder | null | undefined): entry is Folder {
  return !!entry && "entries" in entry;
}
