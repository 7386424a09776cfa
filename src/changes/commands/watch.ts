import { basename, dirname, sep } from "node:path";
import type { Host } from "../../ports";
import { brief, messageOf, oneAtATime, pacer, plural } from "../../util";
import type { FileChange, Version } from "../events";
import type { Snapshots } from "../snapshots";
import { realPath } from "../text/disk";
import { diskPath, fileUri } from "../text/paths";
import { type Difference, type Item, Mirror } from "./mirror";

export const LIMITS =
  "Undo does not cover ignored files, files over 10 MB, other folders, background and interactive commands, or " +
  "commands that move Git's HEAD.";

const MAX_FILES = 10_000;
const REWARM_MS = 60_000;
/** The kernel stamps files from a clock that lags by up to a tick. */
const CLOCK_LAG_MS = 50;

/** A command that is running. */
interface Watch {
  started: number;
  differences: Difference[];
  /** Paths that somebody else is known to have written meanwhile. */
  others: Set<string>;
}

/** Chats share the copy of a folder, and take turns in comparing it, so that no change is put down to two commands. */
const mirrors = new Map<string, Mirror>();
const users = new Set<CommandWatch>();
const watches: Watch[] = [];
const scanning = oneAtATime();
let warmed = 0;

/** Says that the editor or a chat is writing this file or folder, so that no running command is blamed for it. */
export function notByCommand(uri: string): void {
  const path = diskPath(uri);
  if (path !== undefined) for (const watch of watches) watch.others.add(path);
}

export function quoted(text: string): string {
  return `“${brief(text, 60)}”`;
}

export interface CommandChanges {
  files: FileChange[];
  uncovered: string[];
}

/** Finds what changes in the workspace while a command runs, by comparing before and after. It starts no program. */
export class CommandWatch {
  constructor(
    private readonly host: Host,
    private readonly snapshots: Snapshots,
  ) {}

  /** Copies ahead of time. The comparison before a command is made in any case, but then has little to copy. */
  warm(ifSmall: boolean): void {
    if (!this.host.trusted() || (users.has(this) && (ifSmall || Date.now() < warmed + REWARM_MS))) return;
    users.add(this);
    if (!ifSmall) warmed = Date.now();
    // The delay lets the request go out, or the view be drawn, first.
    setTimeout(() => void scanning(() => this.scan(watches.at(-1), ifSmall)), ifSmall ? 1000 : 20).unref();
  }

  /** Gives the function to call when the command has ended. Neither ever throws. */
  async begin(): Promise<(command: string) => Promise<CommandChanges>> {
    users.add(this);
    const watch: Watch = { started: Date.now(), differences: [], others: new Set() };
    const before = await scanning(async () => {
      const earlier = watches.at(-1);
      watches.push(watch);
      return this.scan(earlier);
    });
    watch.started = Date.now();
    return (command) =>
      scanning(async () => {
        const after = await this.scan(watch);
        watches.splice(watches.indexOf(watch), 1);
        const name = quoted(command);
        const failure = before.failure ?? after.failure;
        if (failure) return { files: [], uncovered: [`What ${name} did cannot be undone: ${failure}.`] };
        const moved = [...after.heads].flatMap(([folder, head]) => (head === before.heads.get(folder) ? [] : folder));
        return this.collect(watch, moved, name);
      });
  }

  close(): void {
    if (!users.delete(this) || users.size > 0) return;
    for (const mirror of mirrors.values()) mirror.close();
    mirrors.clear();
    warmed = 0;
  }

  /** Gives what has changed since the last scan to `watch`, and the commit of each repository by its folder. */
  private async scan(
    watch: Watch | undefined,
    ifSmall = false,
  ): Promise<{ heads: Map<string, string>; failure?: string }> {
    const heads = new Map<string, string>();
    try {
      for (const { path } of await this.roots()) {
        if (!users.has(this)) break;
        const mirror = mirrors.get(path) ?? new Mirror(path);
        mirrors.set(path, mirror);
        if (!watch) mirror.tidy();
        const found = await mirror.scan(ifSmall);
        if (watch) watch.differences = watch.differences.concat(found.differences);
        for (const [folder, head] of found.heads) heads.set(folder, head);
      }
      if (users.has(this)) warmed = Date.now();
      return { heads };
    } catch (error) {
      return { heads, failure: messageOf(error) };
    }
  }

  private async roots(): Promise<{ path: string; prefix: string }[]> {
    const roots = this.host.files.roots();
    const found = roots.map(async ({ name, path }) => {
      const real = path && diskPath(fileUri(await realPath(path)));
      return real ? { path: real, prefix: roots.length > 1 ? `${name}/` : "" } : [];
    });
    return (await Promise.all(found)).flat();
  }

  private async collect(watch: Watch, movedHeads: string[], name: string): Promise<CommandChanges> {
    const files: FileChange[] = [];
    const left = new Map<string, string[]>();
    const leave = (label: string, reason: string): void =>
      void (left.get(reason)?.push(label) ?? left.set(reason, [label]));
    const differences = merged(watch.differences);
    const sources = new Set<number>();
    for (const { before } of differences) if (before?.read) sources.add(before.stats.ino);
    const roots = differences.length > 0 ? await this.roots().catch(() => []) : [];
    const moved = new Set(movedHeads);

    const pause = pacer();
    for (const { path, before, after, newFolders } of differences) {
      await pause();
      if (isBelow(path, watch.others)) continue;
      const root = roots.find((candidate) => path.startsWith(candidate.path + sep));
      const label = root ? root.prefix + path.slice(root.path.length + 1).replaceAll(sep, "/") : basename(path);
      const uri = fileUri(path);
      // Undoing its arrival would delete the only copy of an ignored file, or of one from another folder.
      const movedIn = after && !sources.has(after.stats.ino) && isOlder(after, before, watch.started);
      if (isBelow(path, moved)) leave(label, "it moved Git's HEAD");
      else if ((before && !before.read) || (after && !after.read)) leave(label, "too large to copy, or unreadable");
      else if (movedIn) leave(label, "moved in from a place that is not covered");
      else if (files.length >= MAX_FILES) leave(label, `more than ${plural(MAX_FILES, "file")} changed`);
      else {
        try {
          const change = { uri, label, before: await this.store(before), after: await this.store(after), newFolders };
          if (JSON.stringify(change.before) === JSON.stringify(change.after)) continue;
          files.push(change);
          if (this.host.files.unsaved(uri) !== undefined)
            leave(label, "the editor has unsaved text for it; revert that first");
        } catch (error) {
          leave(label, messageOf(error));
        }
      }
    }
    const uncovered = [...left].map(([reason, labels]) => {
      const what =
        labels.length > 3 ? `${labels[0]} and ${plural(labels.length - 1, "other file")}` : labels.join(", ");
      return `What ${name} did to ${what} cannot be undone: ${reason}.`;
    });
    return { files, uncovered };
  }

  private async store(item: Item | undefined): Promise<Version | undefined> {
    if (!item?.read) return undefined;
    const hash = await this.snapshots.put(item.read());
    return item.link ? { hash, link: true } : { hash, mode: item.stats.mode & 0o7777 };
  }
}

/** One difference for each path, from its first state to its last. New files come last, as they matter least. */
function merged(differences: Difference[]): Difference[] {
  const byPath = new Map<string, Difference>();
  for (const next of differences) {
    const first = byPath.get(next.path);
    byPath.set(next.path, first ? { ...first, after: next.after } : next);
  }
  return [...byPath.values()].sort((a, b) => Number(!a.before) - Number(!b.before));
}

/** Windows and macOS may give a file the birth time of the one that it replaces. */
function isOlder({ stats: { birthtimeMs } }: Item, replaced: Item | undefined, time: number): boolean {
  return birthtimeMs > 0 && birthtimeMs < time - CLOCK_LAG_MS && birthtimeMs !== replaced?.stats.birthtimeMs;
}

function isBelow(path: string, folders: ReadonlySet<string>): boolean {
  return folders.has(path) || (folders.size > 0 && dirname(path) !== path && isBelow(dirname(path), folders));
}
