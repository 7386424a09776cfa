import { markedCodec } from "../files/encoding";
import { messageOf } from "../util";
import { joinContent } from "./content";
import type { FileChange } from "./events";
import { commandAmong, type FileRecord, isReviewed, NOW } from "./history";
import { after, type Hunk, type Outcome, pending, redo, timesOf, undo } from "./hunks";
import { type ChangedFile, findHunk, type Sources, statusOf } from "./review";
import { currentState, type FileState, sameState, unsavedState } from "./state";
import { contentOf, type Weave } from "./weave";
import { isUnsavedNotebook, type Write, writeAll } from "./write";

/** What waits for review: everything, one file or one hunk of it. */
export type Selection = { uri?: string; hunk?: Hunk };
/** That, or all that the agent did after an event, or what an undo took back. */
export type UndoScope = Selection & { since?: number; redo?: number };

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
  }[];
  /** Sentences on what would stay as it is. */
  uncovered: string[];
}

/** "overwrite" gives up the later changes that conflict; "merge" leaves those places as they are. */
export type Choice = "merge" | "overwrite";

interface FilePlan extends Omit<Write, "to"> {
  to: Record<Choice, FileState | undefined>;
  line: number | undefined;
  preview: Preview["files"][number];
}

export interface Plan {
  preview: Preview;
  files: FilePlan[];
  /** A file in its scope cannot be touched. */
  skipped: boolean;
}

export async function makePlan(sources: Sources, scope: UndoScope): Promise<Plan> {
  const { history } = sources;
  const files: FilePlan[] = [];
  const skipped: string[] = [];
  for (const [uri, entries] of [...history.files()]) {
    if (!inScope(scope, uri, entries)) continue;
    try {
      const plan = await planFile(sources, scope, uri, entries);
      if (plan) files.push(plan);
    } catch (error) {
      skipped.push(`${entries.at(-1)?.file.label} stays as it is: ${messageOf(error)}.`);
    }
  }
  const uncovered = [...skipped, ...history.agentChanges(scope.since ?? NOW).flatMap((event) => event.uncovered ?? [])];
  const preview = { since: scope.since, files: files.map((file) => file.preview), uncovered };
  return { files, preview, skipped: skipped.length > 0 };
}

/** The version of a file that the choice in a conflict went against. */
export interface Copy {
  uri: string;
  label: string;
  path: string;
}

export async function carryOut(
  { workspace, snapshots }: Sources,
  plan: Plan,
  choice: Choice,
): Promise<{ changes: FileChange[]; copies: Copy[] }> {
  const copies: Copy[] = [];
  for (const { uri, label, from, to, preview } of plan.files) {
    const other = choice === "overwrite" ? from : to.overwrite;
    if (preview.conflict && other) copies.push({ uri, label, path: await snapshots.setAside(label, other.bytes) });
  }
  const writes = plan.files.map((file) => ({ ...file, to: file.to[choice] }));
  return { changes: await writeAll(workspace, snapshots, writes), copies };
}

function inScope({ uri: chosen, since, redo }: UndoScope, uri: string, entries: readonly FileRecord[]): boolean {
  if (redo !== undefined) return entries.some(({ event }) => event.id === redo);
  if (since !== undefined) return entries.some(({ event }) => event.action === "agent" && event.id > since);
  return (chosen ?? uri) === uri && !isReviewed(entries);
}

/** Undefined if the file has nothing to take back. Throws the reason why it cannot be touched. */
async function planFile(
  sources: Sources,
  scope: UndoScope,
  uri: string,
  entries: readonly FileRecord[],
): Promise<FilePlan | undefined> {
  if (/\/\.git(\/|$)/i.test(uri)) throw new Error("undo never writes to a .git folder");
  const from = await currentState(sources.workspace.files, uri);
  if (isUnsavedNotebook(uri, from)) throw new Error("save or revert the notebook first");
  const { weave, lost } = await sources.history.weave(entries, from);
  if (lost > (scope.since ?? NOW) || lost >= (scope.redo ?? NOW)) throw new Error("its snapshots are gone");
  const line = scope.hunk && findHunk(weave, scope.hunk);
  if (scope.hunk && line === undefined) return undefined;

  const pick = scope.since === undefined ? pending(weave, line) : after(scope.since);
  const outcome = async (overwrite: boolean): Promise<Outcome> =>
    scope.redo === undefined ? undo(weave, pick, NOW, overwrite) : redo(weave, scope.redo, NOW, overwrite);
  const merged = await outcome(false);
  const overwritten = merged.conflict ? await outcome(true) : merged;
  const merge = await targetOf(sources, from, merged.weave);
  const overwrite = merged.conflict ? await targetOf(sources, from, overwritten.weave) : merge;
  if (sameState(from, merge) && sameState(from, overwrite)) return undefined;

  const label = entries.at(-1)?.file.label ?? uri;
  const effect = statusOf(contentOf(weave), contentOf(overwritten.weave));
  const command = scope.redo === undefined ? commandAmong(entries, timesOf(weave, pick)) : undefined;
  const emptyFolders = entries.findLast(({ file }) => file.after && !file.before)?.file.newFolders;
  const preview = { label, effect, command, conflict: merged.conflict };
  return { uri, label, from, to: { merge, overwrite }, emptyFolders, line, preview };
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
