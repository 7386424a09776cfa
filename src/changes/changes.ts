import { type Emitter, logged } from "../util";
import type { Watcher } from "../workspace/watcher";
import type { Workspace } from "../workspace/workspace";
import { LIMITS } from "./commands";
import { recoverCommands } from "./crash";
import type { ChangeEvent, ChangeLog } from "./events";
import { History } from "./history";
import { clearIntent, recoverWrite } from "./intent";
import { keepEvent } from "./keep";
import { type ChangedFile, type FileReview, reviewFile, type Sources } from "./review";
import { RunningCommands } from "./running";
import { Snapshots } from "./snapshots";
import { recordedUri } from "./state";
import { Tally } from "./tally";
import type { Selection } from "./undo";
import { Undoing } from "./undoing";
import { type FileEdit, isUnsavedNotebook, prepareWrite, type Write, writeAll } from "./write";

export type { ChangedFile, FileEdit };

export interface Summary {
  /** The files that wait for review. */
  files: ChangedFile[];
  /** Sentences on what happened in the latest turn that cannot be undone. */
  uncovered: string[];
  /** Once a command has run: what undo never covers. */
  limits?: string;
  canUndo: boolean;
  canRedo: boolean;
}

interface Options {
  workspace: Workspace;
  folder: string;
  log: ChangeLog;
  /** The most bytes of snapshots to keep in `folder`. */
  quota?: number;
  /** Nobody can undo here, so the workspace is neither copied nor compared. */
  noUndo?: boolean;
}

/** A burst of edits or keystrokes is counted once. */
const RECOUNT_DELAY_MS = 100;

/** One chat's changes to files: the way to make them, and to review, keep, undo and redo them. */
export class Changes {
  /** Fires when `summary()` or a file's review may have changed. */
  readonly changed: Emitter;
  readonly undoing: Undoing;

  private readonly sources: Sources;
  private readonly watcher: Watcher | undefined;
  private readonly tally: Tally;
  private timer: NodeJS.Timeout | undefined;
  private ranCommand = false;
  private readonly commands: RunningCommands;
  private readonly recovered: Promise<unknown>;

  constructor({ workspace, folder, log, quota, noUndo }: Options) {
    const snapshots = new Snapshots(folder, quota);
    this.sources = { workspace, snapshots, history: new History(log, snapshots) };
    this.watcher = noUndo ? undefined : workspace.watcher;
    this.tally = new Tally(this.sources, log);
    this.changed = this.tally.changed;
    this.undoing = new Undoing(this.sources, this.tally, log, () => this.settled());
    const record = (event: ChangeEvent): void => this.tally.record(event);
    this.commands = new RunningCommands(this.sources, { record, warn: (text) => log.warn?.(text) });
    this.recovered = Promise.all([
      recoverWrite(this.sources, record, log),
      recoverCommands(this.sources, record),
    ]).catch(logged(workspace.log, "What a crash had interrupted could not be looked into"));
  }

  /** Changes all of the files or none. Throws if one is no longer `before`. */
  write(callId: string, edits: FileEdit[]): Promise<void> {
    const { workspace, snapshots } = this.sources;
    return workspace.exclusively(async () => {
      await this.commands.beforeWrite(edits.map(({ place }) => recordedUri(place)));
      const writes: Write[] = [];
      for (const edit of edits) writes.push(await prepareWrite(workspace.files, edit));
      const changes = await writeAll(workspace, snapshots, writes, callId);
      const notebooks = writes.filter(({ uri, from }) => isUnsavedNotebook(uri, from));
      const uncovered = notebooks.map(({ label }) => `${label} was edited while unsaved: use the notebook's own Undo.`);
      const recorded = changes.filter(({ uri }) => !notebooks.some((notebook) => notebook.uri === uri));
      this.tally.record({
        type: "change",
        action: "agent",
        callId,
        files: recorded,
        ...(uncovered.length > 0 && { uncovered }),
      });
      clearIntent(snapshots);
    });
  }

  /**
   * Records what changes in the workspace while a command runs, also if it fails or is stopped. The comparison after it
   * goes on while the model is asked; only writes, undo, the next command and `settled()` wait for it.
   * `goesOn` gives the end of what runs on as a job, which is followed until then.
   */
  async aroundCommand<T>(
    callId: string,
    command: string,
    run: () => Promise<T>,
    goesOn?: (result: T) => Promise<void> | undefined,
  ): Promise<T> {
    if (!this.watcher) {
      // Another agent on these files may have undo, and must know that this command ran.
      const { watcher, neighbours } = this.sources.workspace;
      const mailbox = neighbours.running((await watcher.roots()).map(({ path }) => path));
      return run().finally(mailbox.close);
    }
    this.ranCommand = true;
    return this.commands.around(callId, command, run, goesOn);
  }

  /** Resolves when the record has all that the commands so far have done. */
  async settled(): Promise<void> {
    await this.recovered;
    await this.commands.settled();
  }

  /** The same, at the end of a turn. What its jobs change from now on is uncertain. */
  turnEnded(): Promise<void> {
    return this.commands.turnEnded();
  }

  /** Uses the wait for the model to get ready for a command. `ifSmall` is for the time before the first message. */
  warm({ ifSmall = false } = {}): void {
    this.watcher?.warm(ifSmall);
  }

  /** Records what the jobs did last, and stores what has found no room so far. */
  async close(): Promise<void> {
    const { workspace, snapshots } = this.sources;
    clearTimeout(this.timer);
    await Promise.all([this.recovered, this.commands.close()]);
    await snapshots.flush().catch(logged(workspace.log, "Snapshots could not be stored"));
  }

  /** Answers at once from the last count. If that is out of date it counts again, and then fires `changed`. */
  summary(): Summary {
    const { history } = this.sources;
    if (this.tally.outOfDate) this.timer ??= setTimeout(() => void this.count(), RECOUNT_DELAY_MS).unref();
    const counted = this.tally.files();
    const ranCommand = this.ranCommand || history.agentChanges(0).some((event) => event.command);
    return {
      files: counted.flatMap(({ file }) => file ?? []),
      uncovered: history.uncoveredLately(),
      limits: ranCommand ? LIMITS : undefined,
      canUndo: counted.some(({ undoable = true }) => undoable) && history.turns(this.tally.stands).length > 0,
      canRedo: this.undoing.redoable() !== undefined,
    };
  }

  /** The summary as it is now. */
  async count(): Promise<Summary> {
    await this.recovered;
    clearTimeout(this.timer);
    this.timer = undefined;
    await this.tally.count();
    return this.summary();
  }

  /** Whether the record knows this file, or any at all. */
  has(uri?: string): boolean {
    return this.tally.has(uri);
  }

  /** Says that a file may have changed in the editor or on disk. With `below`, it may have been a folder. */
  touched(uri: string, below = false): void {
    this.tally.touched(uri, below);
  }

  /** Undefined if nothing in the file waits for review. */
  async review(uri: string): Promise<FileReview | undefined> {
    return (await reviewFile(this.sources, this.sources.history.files().get(uri) ?? [])).review;
  }

  /** Ends the review of what is selected. Undoing its turn still takes it back. */
  keep(selection: Selection): Promise<void> {
    return this.sources.workspace.exclusively(async () => {
      const event = await keepEvent(this.sources, selection);
      if (event) this.tally.record(event);
    });
  }
}
