import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileUri } from "../files/paths";
import { isRecord, messageOf, pacer, parseJson } from "../util";
import { type Rescue, readIndex, readSpan } from "../workspace/copies";
import { readText } from "../workspace/git-head";
import { isAlive } from "../workspace/is-alive";
import { lstat } from "../workspace/items";
import { labelOf, quoted } from "./commands";
import type { ChangeEvent, FileChange } from "./events";
import type { Sources } from "./review";
import { digest } from "./snapshots";
import { type FileState, sameState, savedState } from "./state";
import { storeVersion } from "./write";

const SUFFIX = ".running";
/** How long a chat that opens waits for the copies to be saved. If that is not enough, the next opening takes them. */
const SAVING_MS = 10_000;
/** A command can outlive a crash for a moment. What changed later than this is somebody else's work. */
const AFTERMATH_MS = 10_000;

/** A command whose changes are not in the log yet. It is kept beside the snapshots until they are. */
interface Note {
  callId: string;
  command: string;
  rescues: Rescue[];
}

/** Makes what a command replaces survive a crash. Gives the function to call once its changes are recorded. */
export function noteCommand({ workspace, snapshots }: Sources, callId: string, command: string): () => void {
  const path = join(snapshots.folder, randomUUID() + SUFFIX);
  try {
    const note: Note = { callId, command, rescues: workspace.watcher.rescue(path) };
    fs.writeFileSync(path, JSON.stringify(note), { mode: 0o600 });
  } catch (error) {
    workspace.log.warn(`A command could not be noted in case of a crash: ${messageOf(error)}`);
  }
  return () => fs.rmSync(path, { force: true });
}

/** Records what the commands that were cut off by a crash had changed or deleted. */
export async function recoverCommands(sources: Sources, record: (event: ChangeEvent) => void): Promise<void> {
  const { folder } = sources.snapshots;
  // Listed at once, before a new command can add its note.
  const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  for (const name of names.filter((name) => name.endsWith(SUFFIX))) {
    const note = parseJson(readText(join(folder, name)));
    // A note that is itself cut off means that its command had not begun.
    if (isNote(note)) {
      if (!(await areSaved(note.rescues))) continue;
      await sources.workspace.exclusively(async () => record(await eventOf(sources, note)));
    }
    for (const left of fs.readdirSync(folder)) if (left.startsWith(name)) fs.rmSync(join(folder, left));
  }
}

function isNote(value: unknown): value is Note {
  return isRecord(value) && Array.isArray(value.rescues);
}

/** False if they are still being saved. */
async function areSaved(rescues: Rescue[]): Promise<boolean> {
  const isUnderWay = ({ pid, path }: Rescue): boolean => !fs.existsSync(path) && !!pid && isAlive(pid);
  for (const end = Date.now() + SAVING_MS; rescues.some(isUnderWay); await sleep(20)) {
    if (Date.now() > end) return false;
  }
  return true;
}

async function eventOf(sources: Sources, { callId, command, rescues }: Note): Promise<ChangeEvent> {
  const saved = rescues.filter(({ path }) => fs.existsSync(path));
  const files: FileChange[] = [];
  for (const rescue of saved) files.push(...(await changesSince(sources, rescue)));
  const whole = saved.length > 0 && saved.length === rescues.length;
  const loss = whole ? "so any files that it made stay" : "so what it did cannot be undone";
  const uncovered = [`${quoted(command)} was cut off by a crash, ${loss}.`];
  return { type: "change", action: "agent", callId, command, files, uncovered };
}

async function changesSince({ workspace, snapshots, history }: Sources, rescue: Rescue): Promise<FileChange[]> {
  const roots = await workspace.watcher.roots();
  const changes: FileChange[] = [];
  const pause = pacer();
  const descriptor = fs.openSync(rescue.path, "r");
  try {
    const until = fs.fstatSync(descriptor).mtimeMs + AFTERMATH_MS;
    for (const [path, entry] of readIndex(descriptor, rescue.index)) {
      await pause();
      const stats = entry && lstat(path);
      if (!entry || stats === "unreadable") continue;
      if (stats && (stats.ctimeMs > until || (stats.ctimeMs === entry.ctimeMs && stats.size === entry.length)))
        continue;
      const [uri, label, bytes] = [fileUri(path), labelOf(roots, path), readSpan(descriptor, entry)];
      const isLink = (entry.mode & fs.constants.S_IFMT) === fs.constants.S_IFLNK;
      const old: FileState = isLink ? { bytes, link: true } : { bytes, mode: entry.mode & 0o7777 };
      // A file that has grown too large to read has no version to record.
      const now = await savedState(workspace.files, uri).catch(() => old);
      const last = history
        .files()
        .get(uri)
        ?.findLast(({ event }) => event.action !== "keep")?.file;
      const isLogged = last && last.after?.hash === (now && (await digest(now.bytes)));
      if (isLogged || sameState(old, now)) continue;
      const [before, after] = [await storeVersion(snapshots, old), await storeVersion(snapshots, now)];
      changes.push({ uri, label, before, after, uncertain: "crash" });
    }
  } finally {
    fs.closeSync(descriptor);
  }
  return changes;
}
