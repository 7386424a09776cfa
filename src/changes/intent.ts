import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Files } from "../ports/files";
import { isRecord, messageOf, parseJson } from "../util";
import { readText } from "../workspace/git-head";
import type { Workspace } from "../workspace/workspace";
import { someOf } from "./commands";
import type { ChangeEvent, ChangeLog, FileChange } from "./events";
import type { History } from "./history";
import { digest, type Snapshots } from "./snapshots";
import { sameBytes, savedState } from "./state";

/** A write that is under way. It is kept beside the snapshots until the log has it, so that a kill loses nothing. */
export interface Intent {
  /** Missing for an undo or a redo. */
  callId: string | undefined;
  files: FileChange[];
}

function pathOf({ folder }: Snapshots): string {
  return join(folder, "writing.json");
}

export function noteIntent(snapshots: Snapshots, intent: Intent): void {
  try {
    mkdirSync(snapshots.folder, { recursive: true, mode: 0o700 });
    writeFileSync(pathOf(snapshots), JSON.stringify(intent), { mode: 0o600 });
  } catch (error) {
    throw new Error(`The write could not be noted for undo (${messageOf(error)}), so nothing was changed.`);
  }
}

export function clearIntent(snapshots: Snapshots): void {
  rmSync(pathOf(snapshots), { force: true });
}

/** Records what a write had done when its process was killed, so that it can be undone. */
export async function recoverWrite(
  { workspace, snapshots, history }: { workspace: Workspace; snapshots: Snapshots; history: History },
  record: (event: ChangeEvent) => void,
  log: ChangeLog,
): Promise<void> {
  const intent = leftIntent(snapshots);
  if (!intent) return;
  await workspace.exclusively(async () => {
    const isLogged = intent.files.some(({ uri, before, after }) => {
      const last = history.files().get(uri)?.at(-1)?.file;
      return last && last.before?.hash === before?.hash && last.after?.hash === after?.hash;
    });
    const { changes, torn } = await outcomeOf(workspace.files, snapshots, intent);
    if (!isLogged && changes.length > 0)
      record({ type: "change", action: "agent", callId: intent.callId ?? "", files: changes });
    if (!isLogged && torn.length > 0) {
      log.warn?.(`The writing of ${someOf(torn)} was cut off halfway. Undo brings back the old content.`);
    }
    clearIntent(snapshots);
  });
}

/** What a killed process left. A note that is itself cut off means that no write had begun. */
function leftIntent(snapshots: Snapshots): Intent | undefined {
  const intent = parseJson(readText(pathOf(snapshots)));
  if (!isRecord(intent) || !Array.isArray(intent.files)) return undefined;
  return { callId: typeof intent.callId === "string" ? intent.callId : undefined, files: intent.files };
}

/** The start of what was meant, followed by nothing or by the rest of the old bytes. */
function isHalfWritten(now: Uint8Array, old: Uint8Array | undefined, meant: Uint8Array): boolean {
  const end = now.findIndex((byte, index) => byte !== meant[index]);
  return end < 0 || sameBytes(now.subarray(end), old?.subarray(end));
}

/** What an interrupted write did get to do, with the labels of the files that it left half written. */
async function outcomeOf(
  files: Files,
  snapshots: Snapshots,
  intent: Intent,
): Promise<{ changes: FileChange[]; torn: string[] }> {
  const changes: FileChange[] = [];
  const torn: string[] = [];
  for (const change of intent.files) {
    const now = await savedState(files, change.uri);
    const hash = now && (await digest(now.bytes));
    if (hash === change.before?.hash) continue;
    const meant = change.after && (await snapshots.get(change.after.hash));
    const old = change.before && (await snapshots.get(change.before.hash));
    if (now && meant && hash !== change.after?.hash && isHalfWritten(now.bytes, old, meant)) {
      changes.push({ ...change, after: { hash: await snapshots.hold(now.bytes), mode: now.mode } });
      torn.push(change.label);
    } else if (intent.callId !== undefined) {
      changes.push({ ...change, after: change.after && { mode: now?.mode, ...change.after } });
    }
  }
  return { changes, torn };
}
