import { pacer } from "../util";
import { splitContent } from "./content";
import type { ChangeLog, FileChange, StoredChange, Version } from "./events";
import { after, isPending, keep, pending, redo, undo, without } from "./hunks";
import { followUser } from "./returns";
import type { Snapshots } from "./snapshots";
import type { FileState } from "./state";
import { advance, type Content, NO_FILE, type Weave } from "./weave";

/** Weaves are large, and any of them can be built again. */
const CACHED_FILES = 16;

export type AgentChange = Extract<StoredChange, { action: "agent" }>;
export type Undo = Extract<StoredChange, { action: "undo" }>;

/** False if the user has taken an undo back by hand in that file. */
export type Stands = (undo: Undo, uri: string) => boolean;

/** An event, and what it says about one file. */
export interface FileRecord {
  event: StoredChange;
  file: FileChange;
}

interface Replay {
  weave: Weave;
  /** How many of the file's entries it takes in. */
  entries: number;
  /** The latest event whose snapshots are gone. The weave starts after it. */
  lost: number;
}

/** Reads a chat's record of changes. It holds nothing that the log and the snapshots do not. */
export class History {
  private readonly byFile = new Map<string, FileRecord[]>();
  private readonly replays = new Map<string, Replay>();
  private indexed = 0;

  constructor(
    private readonly log: ChangeLog,
    private readonly snapshots: Snapshots,
  ) {}

  /** The entries of every file in the record, by URI. */
  files(): ReadonlyMap<string, readonly FileRecord[]> {
    for (const event of this.log.read()) {
      if (event.type !== "change" || event.id <= this.indexed) continue;
      this.indexed = event.id;
      for (const file of event.files)
        this.byFile.set(file.uri, [...(this.byFile.get(file.uri) ?? []), { event, file }]);
    }
    return this.byFile;
  }

  /** The file's weave up to its present state. What differs from its last entry is the user's doing. */
  async weave(entries: readonly FileRecord[], state: FileState | undefined): Promise<{ weave: Weave; lost: number }> {
    const uri = entries[0]?.file.uri ?? "";
    const cached = this.replays.get(uri);
    let replay = cached && cached.entries <= entries.length ? cached : { weave: NO_FILE, entries: 0, lost: 0 };
    const pause = pacer();
    for (const entry of entries.slice(replay.entries)) {
      await pause();
      const weave = await this.play(replay.weave, entries[replay.entries - 1]?.event.id ?? 0, entry);
      replay = { weave: weave ?? NO_FILE, entries: replay.entries + 1, lost: weave ? replay.lost : entry.event.id };
    }
    this.replays.delete(uri);
    this.replays.set(uri, replay);
    for (const oldest of this.replays.keys()) if (this.replays.size > CACHED_FILES) this.replays.delete(oldest);
    const weave = await followUser(replay.weave, await splitContent(uri, state), entries.at(-1)?.event.id ?? 0);
    return { weave, lost: replay.lost };
  }

  agentChanges(since: number): AgentChange[] {
    return this.log.read().flatMap((event) => (event.id > since && isAgent(event) ? [event] : []));
  }

  /** The messages whose turns changed files and have not been undone as a whole, latest first. `all` counts what was uncertain. */
  turns(stands: Stands, all = false): number[] {
    const undos = this.standingUndos().filter(
      (undo) => !(all && undo.spared) && undo.files.every(({ uri }) => stands(undo, uri)),
    );
    const turns = new Set<number>();
    let turn = 0;
    for (const event of this.log.read()) {
      if (event.type === "user") turn = event.id;
      const undone = ({ since, id }: Undo): boolean => since !== undefined && since < event.id && event.id < id;
      if (isAgent(event) && event.files.length > 0 && !undos.some(undone)) turns.add(turn);
    }
    return [...turns].reverse();
  }

  /** Sentences on what happened in the latest turn that cannot be undone. */
  uncoveredLately(): string[] {
    return this.agentChanges(this.lastMessage()).flatMap((event) => event.uncovered ?? []);
  }

  lastMessage(): number {
    return this.log.read().findLast((event) => event.type === "user")?.id ?? 0;
  }

  /** What Redo would take back. A conversation that has gone on since is not swapped for the old one. */
  lastUndo(stands: Stands): Undo | undefined {
    const message = this.lastMessage();
    return this.standingUndos()
      .map((undo) => (undo.id < message ? { ...undo, head: undefined } : undo))
      .findLast((undo) => undo.head !== undefined || undo.files.some(({ uri }) => stands(undo, uri)));
  }

  /** The undos that have not been redone. */
  standingUndos(): Undo[] {
    const undos = new Map<number, Undo>();
    for (const event of this.log.read()) {
      if (event.type !== "change") continue;
      if (event.action === "undo") undos.set(event.id, event);
      if (event.action === "redo") undos.delete(event.undo);
    }
    return [...undos.values()];
  }

  /** `previous` is the file's event before this one. Undefined if a snapshot is gone. */
  private async play(start: Weave, previous: number, { event, file }: FileRecord): Promise<Weave | undefined> {
    if (isKeepAll(event) && !file.before) return keep(start, isPending);
    const [before, result] = [await this.content(file.uri, file.before), await this.content(file.uri, file.after)];
    if (!before || !result) return undefined;
    let weave = await followUser(start, before, previous);
    if (event.action === "agent") {
      weave = await advance(weave, result, event.id, true);
      // It went from one commit to another, so all that waited for review in it had been committed.
      return file.uncertain === "git" ? keep(weave, isPending) : weave;
    }
    if (event.action === "keep") return keep(weave, pending(weave, event.line));
    const overwrite = event.overwrite ?? file.movedAway ?? false;
    if (event.action === "redo") weave = redo(weave, event.undo, event.id, overwrite).weave;
    if (event.action === "undo") {
      const pick = event.since === undefined ? pending(weave, event.line) : after(event.since);
      weave = (await undo(weave, without(pick, file.spared), event.id, overwrite)).weave;
    }
    // The snapshot has the last word, should another release have undone it differently.
    return advance(weave, result, event.id, false);
  }

  private async content(uri: string, version: Version | undefined): Promise<Content | undefined> {
    if (!version) return NO_FILE;
    const bytes = await this.snapshots.get(version.hash);
    return bytes && splitContent(uri, { bytes, mode: version.mode, link: version.link });
  }
}

/** Later than any event. */
export const NOW = Number.MAX_SAFE_INTEGER;

/** Whether the record alone shows that nothing in a file waits for review. */
export function isReviewed(entries: readonly FileRecord[]): boolean {
  const last = entries.at(-1);
  return !last || ((isKeepAll(last.event) || last.file.uncertain === "git") && !mayReturn(entries));
}

/** Whether the user could bring back an undone change by hand. */
export function mayReturn(entries: readonly FileRecord[]): boolean {
  return entries.some(({ event }) => event.action === "undo");
}

function isKeepAll(event: StoredChange): boolean {
  return event.action === "keep" && event.line === undefined;
}

/** The latest command among these events of a file. */
export function commandAmong(entries: readonly FileRecord[], events: readonly number[]): string | undefined {
  return entries
    .flatMap(({ event }) => (isAgent(event) && events.includes(event.id) ? (event.command ?? []) : []))
    .at(-1);
}

function isAgent(event: ReturnType<ChangeLog["read"]>[number]): event is AgentChange {
  return event.type === "change" && event.action === "agent";
}
