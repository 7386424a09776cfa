import { basename, sep } from "node:path";
import { MAX_FILE_MB } from "../files/document";
import { fileUri } from "../files/paths";
import { brief, logged, messageOf, pacer, plural } from "../util";
import { fromCommitToCommit } from "../workspace/git-commits";
import { contentOf, type Item } from "../workspace/items";
import { CLOCK_LAG_MS, type Observed, type Sighting } from "../workspace/watcher";
import type { Workspace } from "../workspace/workspace";
import type { FileChange, Uncertainty, Version } from "./events";
import type { Snapshots } from "./snapshots";

export const LIMITS =
  "Undo does not cover what commands do to files over 10 MB, to dependency, build and cache folders, inside .git, " +
  "or outside the workspace.";

/** Each completes "it …". */
export const UNCERTAINTIES: Record<Uncertainty, string> = {
  overlap: "changed while commands of two chats ran",
  job: "changed while a job ran on after its turn",
  saved: "was also saved while the command ran",
  git: "went from one commit to another, and Git has both versions",
  "moved in": "was moved in from a place that undo does not cover",
  crash: "was found changed after a crash that cut the command off",
};

const MAX_NEW_FILES = 10_000;

/** All that a command did to one path. `interrupted` says that somebody else wrote it in between. */
type Merged = Sighting & { interrupted?: boolean };

export function quoted(text: string): string {
  return `“${brief(text, 60)}”`;
}

/** Names a few files, or else counts them. */
export function someOf(labels: string[]): string {
  return labels.length > 3 ? `${labels[0]} and ${plural(labels.length - 1, "other file")}` : labels.join(", ");
}

export function labelOf(roots: { path: string; prefix: string }[], path: string): string {
  const root = roots.find((candidate) => path.startsWith(candidate.path + sep));
  return root ? root.prefix + path.slice(root.path.length + 1).replaceAll(sep, "/") : basename(path);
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
  const sources = new Map<number, Item>();
  for (const { before } of differences) if (before?.read) sources.set(before.stats.ino, before);
  const roots = differences.length > 0 ? await workspace.watcher.roots().catch(logged(workspace.log, "No roots")) : [];
  const inGit = await fromCommitToCommit(workspace, watch.movedHeads, differences);

  const pause = pacer();
  let created = 0;
  for (const { path, before, after: seen, newFolders, folderModes, doubt, interrupted } of differences) {
    await pause();
    const label = labelOf(roots ?? [], path);
    const uri = fileUri(path);
    const after = seen && before?.read ? readable(seen) : seen;
    const movedIn = after && !sources.has(after.stats.ino) && isOlder(after, before, watch.started);
    const source = after && sources.get(after.stats.ino);
    // A new file may be given the number of one that has just gone, but not its birth time.
    const moved = source && source.path !== path && source.stats.birthtimeMs === after.stats.birthtimeMs;
    const hardLink = before && after && after.stats.nlink > 1 && after.stats.ino !== before.stats.ino;
    const reasons: (Uncertainty | false | undefined)[] = [
      inGit.has(path) && "git",
      doubt,
      interrupted && "saved",
      movedIn && !before && "moved in",
    ];
    try {
      if (before?.read && after && !after.read) {
        leave(label, `it is too large now. Its old content is in ${await snapshots.setAside(label, before.read())}`);
      } else if ((before && !before.read) || (after && !after.read))
        leave(label, "too large to copy in the room that there was, or unreadable");
      else if (!before && ++created > MAX_NEW_FILES) leave(label, `more than ${plural(MAX_NEW_FILES, "new file")}`);
      else {
        const change: FileChange = {
          uri,
          label,
          before: await store(snapshots, before),
          after: await store(snapshots, after),
          newFolders,
          folderModes,
          uncertain: reasons.find((reason) => reason) || undefined,
          movedIn: movedIn || undefined,
          movedFrom: moved && source.stats.birthtimeMs > 0 ? fileUri(source.path) : undefined,
          hardLink: hardLink || undefined,
        };
        if (JSON.stringify(change.before) === JSON.stringify(change.after)) continue;
        files.push(change);
        if (workspace.files.unsaved(uri) !== undefined)
          leave(label, "the editor has unsaved text for it; revert that first");
      }
    } catch (error) {
      leave(label, messageOf(error));
    }
  }
  const uncovered = [...left].map(([why, labels]) => `What ${name} did to ${someOf(labels)} cannot be undone: ${why}.`);
  return { files, uncovered };
}

/** A file that has outgrown the mirror can still be recorded, up to the size that undo can read. */
function readable(item: Item): Item {
  const bytes = item.read || item.stats.size > MAX_FILE_MB * 2 ** 20 ? undefined : contentOf(item);
  return bytes ? { ...item, read: () => bytes } : item;
}

async function store(snapshots: Snapshots, item: Item | undefined): Promise<Version | undefined> {
  if (!item?.read) return undefined;
  const hash = await snapshots.hold(item.read());
  return item.link ? { hash, link: true } : { hash, mode: item.stats.mode & 0o7777 };
}

/** One difference for each path, from its first state to its last. */
function merged(differences: Sighting[]): Merged[] {
  const byPath = new Map<string, Merged>();
  for (const next of differences) {
    const first = byPath.get(next.path);
    const interrupted = first && (first.interrupted || first.after?.read !== next.before?.read);
    const doubt = first?.doubt ?? next.doubt;
    byPath.set(
      next.path,
      first ? { ...first, after: next.after, folderModes: next.folderModes, doubt, interrupted } : next,
    );
  }
  return [...byPath.values()].filter(({ before, after }) => before || after);
}

/** Windows and macOS may give a file the birth time of the one that it replaces. */
function isOlder({ stats: { birthtimeMs } }: Item, replaced: Item | undefined, time: number): boolean {
  return birthtimeMs > 0 && birthtimeMs < time - CLOCK_LAG_MS && birthtimeMs !== replaced?.stats.birthtimeMs;
}
