import { markedCodec } from "../files/encoding";
import { messageOf } from "../util";
import { someOf, UNCERTAINTIES } from "./commands";
import { joinContent } from "./content";
import type { FileChange, Uncertainty } from "./events";
import { commandAmong, type FileRecord, isReviewed, NOW } from "./history";
import { after, type Hunk, type Pick, pending, type Rewoven, redo, timesOf, undo, without } from "./hunks";
import { movedAgain, type PickIn, plainMoves, type Transition, wayBack } from "./moves";
import { type ChangedFile, findHunk, type Sources, statusOf } from "./review";
import { currentState, type FileState, isBlocked, sameState, unsavedState } from "./state";
import { contentOf, type Weave } from "./weave";
import { isUnsavedNotebook, sideBySide, type Write, writeAll } from "./write";

/** What waits for review: everything, one file or one hunk of it. */
export type Selection = { uri?: string; hunk?: Hunk };
/** That, or all that the agent did after an event, or what an undo took back. `all` takes in uncertain changes. */
export type UndoScope = Selection & { since?: number; redo?: number; all?: boolean };

/** What an undo or redo would do, for the user to confirm. */
export interface Preview {
  since?: number;
  files: {
    label: string;
    /** What would happen to it. */
    effect: ChangedFile["status"];
    /** It changed while this command ran, which does not prove that the command changed it. */
    command?: string;
    /** Some of the same lines were changed again later. */
    conflict: boolean;
    /** It goes to the file of this label, with the user's edits. */
    movedTo?: string;
  }[];
  /** Sentences on what would stay as it is. */
  uncovered: string[];
  /** The files whose uncertain changes are undone only by the choice "all". `uncovered` says why. */
  uncertain?: string[];
}

/**
 * "overwrite" gives up the later changes that conflict; "merge" leaves those places as they are. "all" merges and takes
 * in the uncertain changes; if there is a conflict then, the question is put again.
 */
export type Choice = "merge" | "overwrite" | "all";

interface FilePlan extends Omit<Write, "to"> {
  to: Record<"merge" | "overwrite", FileState | undefined>;
  line?: number;
  preview: Preview["files"][number];
  /** What it holds came from a place that is not covered. */
  onlyCopy?: boolean;
  spared?: number[];
  movedFrom?: string;
}

export interface Plan {
  preview: Preview;
  files: FilePlan[];
  /** A file in its scope cannot be touched. */
  skipped: boolean;
}

/** A file as it is, and as it would be if the user keeps their own edits. Missing bytes mean no file. */
export interface Versions {
  uri: string;
  now: Uint8Array | undefined;
  afterwards: Uint8Array | undefined;
}

export function versionsIn({ files }: Plan): Versions[] {
  return files.map(({ uri, from, to }) => ({ uri, now: from?.bytes, afterwards: to.merge?.bytes }));
}

export async function makePlan(sources: Sources, scope: UndoScope): Promise<Plan> {
  const { history } = sources;
  const plans = new Map<string, FilePlan>();
  const skipped: string[] = [];
  const uncertain = new Map<string, Uncertainty>();
  const chosen = [...history.files()].filter(([uri, entries]) => inScope(scope, uri, entries));
  const results = await sideBySide(chosen, async ([uri, entries]) => {
    const label = entries.at(-1)?.file.label ?? uri;
    return { label, ...(await planFile(sources, scope, uri, entries).catch((error) => ({ error: messageOf(error) }))) };
  });
  for (const result of results) {
    if ("error" in result) skipped.push(`${result.label} stays as it is: ${result.error}.`);
    else {
      if (result.plan) plans.set(result.plan.uri, result.plan);
      if (result.uncertain) uncertain.set(result.label, result.uncertain);
    }
  }
  if (scope.redo !== undefined) await planMovesAgain(sources, scope.redo, plans);
  else await planMovesBack(sources, scope, plans);

  const files = [...plans.values()];
  const left = [...new Set(uncertain.values())].map((reason) => {
    const labels = [...uncertain.keys()].filter((label) => uncertain.get(label) === reason);
    const verb = labels.length > 1 ? "stay unless you choose otherwise: each" : "stays unless you choose otherwise: it";
    return `Uncertain: ${someOf(labels)} ${verb} ${UNCERTAINTIES[reason]}.`;
  });
  const recorded = history.agentChanges(scope.since ?? NOW).flatMap((event) => event.uncovered ?? []);
  const moves = plainMoves(files.map(({ label, from, to }) => ({ label, from, to: to.merge })));
  const preview: Preview = {
    since: scope.since,
    files: files.map(({ label, preview }) => (moves.has(label) ? { ...preview, movedTo: moves.get(label) } : preview)),
    uncovered: [...left, ...skipped, ...recorded],
    ...(uncertain.size > 0 && { uncertain: [...uncertain.keys()] }),
  };
  return { files, preview, skipped: skipped.length + uncertain.size > 0 };
}

/** A version of a file that an undo did not leave in the workspace, and that the user may yet want. */
export interface Copy {
  uri: string;
  label: string;
  path: string;
  /** It could not be restored, because another file is in its way. */
  blocked?: true;
}

export function whereIs({ label, path, blocked }: Copy): string {
  return blocked
    ? `${label} could not be restored, because another file is in its way. Its content is in ${path}`
    : `The version of ${label} that you did not choose is in ${path}`;
}

export async function carryOut(
  { workspace, snapshots }: Sources,
  plan: Plan,
  choice: Choice,
): Promise<{ changes: FileChange[]; copies: Copy[] }> {
  const way = choice === "overwrite" ? choice : "merge";
  const leaving = new Set(plan.files.filter(({ to }) => !to[way]).map(({ uri }) => uri));
  const copies: Copy[] = [];
  const writes: Write[] = [];
  await sideBySide(plan.files, async (file) => {
    const { uri, label, from, to, preview, onlyCopy } = file;
    const setAside = async ({ bytes }: FileState, blocked?: true): Promise<void> =>
      void copies.push({ uri, label, path: await snapshots.setAside(label, bytes), ...(blocked && { blocked }) });
    const other = way === "overwrite" ? from : to.overwrite;
    if (preview.conflict && other) await setAside(other);
    else if (onlyCopy && from) await setAside(from);
    const target = to[way];
    if (target && !from && (await isBlocked(uri, leaving))) await setAside(target, true);
    else writes.push({ ...file, to: target });
  });
  const plans = new Map(plan.files.map((file) => [file.uri, file]));
  const changes = (await writeAll(workspace, snapshots, writes)).map((change) => {
    const { spared, movedFrom, preview } = plans.get(change.uri) ?? {};
    return { ...change, spared, movedFrom, movedAway: preview?.movedTo ? (true as const) : undefined };
  });
  return { changes, copies };
}

/** A file that the user has edited since it was moved goes back whole, instead of staying beside its old self. */
async function planMovesBack(sources: Sources, scope: UndoScope, plans: Map<string, FilePlan>): Promise<void> {
  const pickIn: PickIn = (weave, entries) => without(pickOf(scope, weave), sparedIn(scope, entries));
  for (const plan of plans.values()) {
    const { uri, from, preview } = plan;
    const wasMovedOnto = sources.history
      .files()
      .get(uri)
      ?.some(({ file }) => file.movedFrom);
    if (!from || from.unsaved || plan.movedFrom || !(preview.conflict || wasMovedOnto)) continue;
    // Without the snapshots for it, the two files are undone each by itself.
    const way = await wayBack(sources, { uri, state: from }, pickIn).catch(() => undefined);
    const home = way && plans.get(way.merged.uri);
    if (!way || !home?.to.overwrite || home.movedFrom) continue;
    home.to = { merge: way.merged.state, overwrite: way.overwritten.state };
    home.preview.conflict = way.merged.conflict;
    home.movedFrom = uri;
    plan.to = { merge: way.restored, overwrite: way.restored };
    plan.onlyCopy = way.merged.conflict;
    preview.conflict = false;
    preview.movedTo = home.label;
  }
}

async function planMovesAgain(sources: Sources, undone: number, plans: Map<string, FilePlan>): Promise<void> {
  const changeOf = (uri = ""): FileChange | undefined =>
    sources.history
      .files()
      .get(uri)
      ?.find(({ event }) => event.id === undone)?.file;
  const plan = (file: FileChange, { from, to }: Transition, movedTo?: string): void => {
    const { uri, label, newFolders, folderModes } = file;
    const effect = from && to ? "changed" : to ? "created" : "deleted";
    const preview = { label, effect, conflict: false, movedTo } as const;
    plans.set(uri, {
      uri,
      label,
      from,
      to: { merge: to, overwrite: to },
      emptyFolders: newFolders,
      folderModes,
      preview,
    });
  };
  for (const uri of sources.history.files().keys()) {
    const arrived = changeOf(uri);
    const left = changeOf(arrived?.movedFrom);
    const move = arrived && left && (await movedAgain(sources, arrived, left).catch(() => undefined));
    if (!move) continue;
    plan(arrived, move.home, left.label);
    plan(left, move.away);
  }
}

function pickOf({ since }: UndoScope, weave: Weave, line?: number): Pick {
  return since === undefined ? pending(weave, line) : after(since);
}

/** The events whose changes to a file are uncertain and not asked for. Whoever picks a hunk has seen it. */
function sparedIn({ all, hunk, redo }: UndoScope, entries: readonly FileRecord[]): number[] {
  if (all || hunk || redo !== undefined) return [];
  return entries.filter(({ file }) => file.uncertain).map(({ event }) => event.id);
}

function inScope({ uri: chosen, since, redo }: UndoScope, uri: string, entries: readonly FileRecord[]): boolean {
  if (redo !== undefined) return entries.some(({ event }) => event.id === redo);
  if (since !== undefined) return entries.some(({ event }) => event.action === "agent" && event.id > since);
  return (chosen ?? uri) === uri && !isReviewed(entries);
}

/** Gives no plan if the file has nothing to take back. Throws the reason why it cannot be touched. */
async function planFile(
  sources: Sources,
  scope: UndoScope,
  uri: string,
  entries: readonly FileRecord[],
): Promise<{ plan?: FilePlan; uncertain?: Uncertainty }> {
  if (/\/\.git(\/|$)/i.test(uri)) throw new Error("undo never writes to a .git folder");
  const from = await currentState(sources.workspace.files, uri);
  if (isUnsavedNotebook(uri, from)) throw new Error("save or revert the notebook first");
  const { weave, lost } = await sources.history.weave(entries, from);
  if (lost > (scope.since ?? NOW) || lost >= (scope.redo ?? NOW)) throw new Error("its snapshots are gone");
  const line = scope.hunk && findHunk(weave, scope.hunk);
  if (scope.hunk && line === undefined) return {};

  const wanted = timesOf(weave, pickOf(scope, weave, line));
  const spared = sparedIn(scope, entries).filter((id) => wanted.includes(id));
  const uncertain = entries.findLast(({ event }) => spared.includes(event.id))?.file.uncertain;
  const pick = without(pickOf(scope, weave, line), spared);
  const outcome = async (overwrite: boolean): Promise<Rewoven> =>
    scope.redo === undefined ? undo(weave, pick, NOW, overwrite) : redo(weave, scope.redo, NOW, overwrite);
  const merged = await outcome(false);
  const overwritten = merged.conflict ? await outcome(true) : merged;
  const merge = await targetOf(sources, from, merged.weave);
  const overwrite = merged.conflict ? await targetOf(sources, from, overwritten.weave) : merge;
  if (sameState(from, merge) && sameState(from, overwrite)) return { uncertain };

  const label = entries.at(-1)?.file.label ?? uri;
  const effect = statusOf(contentOf(weave), contentOf(overwritten.weave));
  const command = scope.redo === undefined ? commandAmong(entries, timesOf(weave, pick)) : undefined;
  const emptyFolders = entries.findLast(({ file }) => file.after && !file.before)?.file.newFolders;
  const preview = { label, effect, command, conflict: merged.conflict };
  const folderModes = entries.findLast(({ file }) => file.before && !file.after)?.file.folderModes;
  const undone = ({ event }: FileRecord): boolean => wanted.includes(event.id) && !spared.includes(event.id);
  const onlyCopy = scope.redo === undefined && entries.some((entry) => entry.file.movedIn && undone(entry));
  const unlink = entries.some((entry) => entry.file.hardLink && undone(entry));
  const plan = { uri, label, from, to: { merge, overwrite }, emptyFolders, folderModes, line, preview, onlyCopy };
  return { plan: { ...plan, unlink, spared: spared.length > 0 ? spared : undefined }, uncertain };
}

/** A file that has unsaved text is changed in the editor, and not saved. */
async function targetOf(
  { snapshots }: Sources,
  from: FileState | undefined,
  weave: Weave,
): Promise<FileState | undefined> {
  const state = await joinContent(contentOf(weave), snapshots, from);
  if (!from?.unsaved) return state;
  const { text, codec } = from.unsaved;
  const decode = ({ bytes }: FileState): Promise<string> => codec.decode(bytes.subarray(codec.mark.length));
  const fits = state && !state.link && markedCodec(state.bytes) === markedCodec(from.bytes);
  if (!fits || (await decode(from)) !== text) throw new Error("it has unsaved changes, so save or revert it first");
  return unsavedState(await decode(state), codec, from.mode);
}
