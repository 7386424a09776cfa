import { basename, dirname, sep } from "node:path";
import { fileUri } from "../files/paths";
import { brief, messageOf, pacer, plural } from "../util";
import type { Difference, Item } from "../workspace/mirror";
import type { Observed } from "../workspace/watcher";
import type { Workspace } from "../workspace/workspace";
import type { FileChange, Version } from "./events";
import type { Snapshots } from "./snapshots";

export const LIMITS =
  "Undo does not cover ignored files, files over 10 MB, other folders, background and interactive commands, or " +
  "commands that move Git's HEAD.";

const MAX_FILES = 10_000;
/** The kernel stamps files from a clock that lags by up to a tick. */
const CLOCK_LAG_MS = 50;

export function quoted(text: string): string {
  return `“${brief(text, 60)}”`;
}

export interface CommandChanges {
  files: FileChange[];
  uncovered: string[];
}

/** Stores the versions of what has changed while a command ran, and says what cannot be undone. */
export async function recordCommand(
  workspace: Workspace,
  snapshots: Snapshots,
  watch: Observed,
  command: string,
): Promise<CommandChanges> {
  const name = quoted(command);
  if (watch.failure) return { files: [], uncovered: [`What ${name} did cannot be undone: ${watch.failure}.`] };
  const files: FileChange[] = [];
  const left = new Map<string, string[]>();
  const leave = (label: string, reason: string): void =>
    void (left.get(reason)?.push(label) ?? left.set(reason, [label]));
  const differences = merged(watch.differences);
  const sources = new Set<number>();
  for (const { before } of differences) if (before?.read) sources.add(before.stats.ino);
  const roots = differences.length > 0 ? await workspace.watcher.roots().catch(() => []) : [];
  const moved = new Set(watch.movedHeads);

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
        const change = {
          uri,
          label,
          before: await store(snapshots, before),
          after: await store(snapshots, after),
          newFolders,
        };
        if (JSON.stringify(change.before) === JSON.stringify(change.after)) continue;
        files.push(change);
        if (workspace.files.unsaved(uri) !== undefined)
          leave(label, "the editor has unsaved text for it; revert that first");
      } catch (error) {
        leave(label, messageOf(error));
      }
    }
  }
  const uncovered = [...left].map(([reason, labels]) => {
    const what = labels.length > 3 ? `${labels[0]} and ${plural(labels.length - 1, "other file")}` : labels.join(", ");
    return `What ${name} did to ${what} cannot be undone: ${reason}.`;
  });
  return { files, uncovered };
}

async function store(snapshots: Snapshots, item: Item | undefined): Promise<Version | undefined> {
  if (!item?.read) return undefined;
  const hash = await snapshots.put(item.read());
  return item.link ? { hash, link: true } : { hash, mode: item.stats.mode & 0o7777 };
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
