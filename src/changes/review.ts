import { asBuffer } from "../files/encoding";
import { diskPath } from "../files/paths";
import { isCommitted } from "../workspace/git-commits";
import type { Workspace } from "../workspace/workspace";
import { UNCERTAINTIES } from "./commands";
import { isText, joinContent } from "./content";
import { commandAmong, type FileRecord, type History, isReviewed } from "./history";
import { after, baselineOf, type Hunk, hunksOf, isPending, timesOf } from "./hunks";
import { undosIn } from "./returns";
import { digest, type Snapshots } from "./snapshots";
import { currentState, savedState } from "./state";
import { allOf, type Content, contentOf, sameTexts, type Weave } from "./weave";
import { isUnsavedNotebook } from "./write";

/** What review and undo work with. */
export interface Sources {
  workspace: Workspace;
  history: History;
  snapshots: Snapshots;
}

export interface ChangedFile {
  uri: string;
  label: string;
  status: "created" | "changed" | "deleted";
  added: number;
  removed: number;
  /** It has no lines to count: it is binary, very large, a notebook or a link, or only its mode changed. */
  whole: boolean;
  /** It changed while this command ran. */
  command?: string;
  /** Why that is undone only by choice, as words that follow "it". */
  uncertain?: string;
}

/** One file that waits for review. */
export interface FileReview extends ChangedFile {
  hunks: (Hunk & { command?: string })[];
  /** Whether its hunks can be kept and undone one by one. */
  divisible: boolean;
  /** The file without what waits for review. */
  baseline(): Promise<Uint8Array | undefined>;
  /** The removed lines of each hunk, decoded and without their ends. */
  removedLines(): Promise<string[][]>;
}

/** What is left of the agent's work in a file. Where that is not known, all of it may be. */
export interface Standing {
  review?: FileReview;
  /** Some of it stands, kept or not. */
  undoable?: boolean;
  /** The undos whose work stands. */
  undos?: number[];
}

export async function reviewFile(
  { workspace: { files }, history, snapshots }: Sources,
  entries: readonly FileRecord[],
): Promise<Standing> {
  const last = entries.at(-1);
  if (!last || isReviewed(entries)) return {};
  const { uri, label } = last.file;
  const current = await currentState(files, uri);
  const { weave } = await history.weave(
    entries,
    isUnsavedNotebook(uri, current) ? await savedState(files, uri) : current,
  );
  const [now, baseline] = [contentOf(weave), baselineOf(weave)];
  const standing = { undoable: timesOf(weave, after(0)).length > 0, undos: undosIn(allOf(weave)) };
  const sameForm = sameTexts(now.form, baseline.form);
  // Lines that the agent removed do not wait for review in a file that the user has deleted since.
  if (
    sameTexts(allOf(now), allOf(baseline)) ||
    (sameForm && !isText(now) && (!current || sameTexts(now.mode, baseline.mode)))
  ) {
    return standing;
  }

  const hunks = hunksOf(weave).map((hunk) => ({ ...hunk, command: commandAmong(entries, hunk.events) }));
  const removed = hunks.flatMap((hunk) => hunk.removed);
  const bytesOf = async (content: Content): Promise<Uint8Array | undefined> =>
    (await joinContent(content, snapshots, current))?.bytes;
  const times = timesOf(weave, isPending);
  const uncertain = entries.findLast(({ event, file }) => file.uncertain && times.includes(event.id))?.file.uncertain;
  const review: FileReview = {
    uri,
    label,
    status: statusOf(baseline, now),
    added: hunks.reduce((sum, hunk) => sum + hunk.added.length, 0),
    removed: removed.length,
    whole: hunks.length === 0,
    command: commandAmong(entries, times),
    uncertain: uncertain && UNCERTAINTIES[uncertain],
    hunks,
    divisible: hunks.length > 0 && !weave.form.some((line) => line.marks.some(isPending)),
    baseline: () => bytesOf(baseline),
    async removedLines() {
      const bytes = removed.length > 0 ? await bytesOf({ ...baseline, lines: removed }) : undefined;
      const lines = (bytes && (await files.decode(uri, bytes))?.split(/\r\n?|\n/)) ?? [];
      let end = 0;
      return hunks.map(({ removed: { length } }) => {
        end += length;
        return lines.slice(end - length, end);
      });
    },
  };
  return { review, ...standing };
}

/**
 * Whether Git has put a committed version in place of the last one recorded, as a switch of branch in the user's own
 * terminal does. What is left of the hunks then means nothing.
 */
export async function wasCheckedOut({ workspace }: Sources, entries: readonly FileRecord[]): Promise<boolean> {
  const last = entries.at(-1)?.file;
  const path = last && diskPath(last.uri);
  if (!last?.after || path === undefined) return false;
  const state = await currentState(workspace.files, last.uri);
  if (!state || state.unsaved || (await digest(state.bytes)) === last.after.hash) return false;
  return isCommitted(workspace, path, asBuffer(state.bytes));
}

export function statusOf(before: Content, after: Content): ChangedFile["status"] {
  if (before.form.length === after.form.length) return "changed";
  return before.form.length === 0 ? "created" : "deleted";
}

/** Where a hunk starts now. Typing may have moved it since it was shown; undefined if it is no longer the same. */
export function findHunk(weave: Weave, shown: Hunk): number | undefined {
  const hunk = hunksOf(weave).find(({ key }) => key === shown.key);
  return hunk && sameTexts(hunk.added, shown.added) && sameTexts(hunk.removed, shown.removed) ? hunk.line : undefined;
}
