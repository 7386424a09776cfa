import { Emitter, logged, oneAtATime } from "../util";
import type { Watcher } from "../workspace/watcher";
import type { Workspace } from "../workspace/workspace";
import { LIMITS, someOf } from "./commands";
import type { ChangeEvent, ChangeLog, FileChange } from "./events";
import { type AgentChange, History, isReviewed, mayReturn, type Stands } from "./history";
import { clearIntent, leftIntent, outcomeOf } from "./intent";
import { namesOf, sinceRewind } from "./notes";
import {
  type ChangedFile,
  type FileReview,
  findHunk,
  reviewFile,
  type Sources,
  type Standing,
  wasCheckedOut,
} from "./review";
import { RunningCommands } from "./running";
import { Snapshots } from "./snapshots";
import { currentState, recordedUri } from "./state";
import { type Choice, type Copy, carryOut, makePlan, type Plan, type Preview, type Selection } from "./undo";
import { type FileEdit, isUnsavedNotebook, prepareWrite, storeVersion, type Write, writeAll } from "./write";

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

/** Is shown what would happen, and again if that has changed by the time of its answer. Undefined cancels. */
export type Confirm = (preview: Preview) => Promise<Choice | undefined>;

export interface Done {
  preview: Preview;
  choice: Choice;
  copies: Copy[];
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

/** What a file came to when it was last counted, after the event `upTo`. */
type Counted = Omit<Standing, "review"> & { file?: ChangedFile; upTo: number };

/** A burst of edits or keystrokes is counted once. */
const RECOUNT_DELAY_MS = 100;

/** One chat's changes to files: the way to make them, and to review, keep, undo and redo them. */
export class Changes {
  /** Fires when `summary()` or a file's review may have changed. */
  readonly changed = new Emitter();

  private readonly log: ChangeLog;
  private readonly sources: Sources;
  private readonly watcher: Watcher | undefined;
  private readonly counted = new Map<string, Counted>();
  private readonly known: Set<string>;
  private readonly stale: Set<string>;
  private readonly counting = oneAtATime();
  private timer: NodeJS.Timeout | undefined;
  private ranCommand = false;
  private readonly commands: RunningCommands;
  private readonly recovered: Promise<void>;

  constructor({ workspace, folder, log, quota, noUndo }: Options) {
    const snapshots = new Snapshots(folder, quota);
    this.log = log;
    this.sources = { workspace, snapshots, history: new History(log, snapshots) };
    this.watcher = noUndo ? undefined : workspace.watcher;
    this.known = new Set(this.sources.history.files().keys());
    this.stale = new Set(this.known);
    this.commands = new RunningCommands(this.sources, {
      record: (event) => this.record(event),
      warn: (text) => log.warn?.(text),
    });
    this.recovered = this.recover().catch(logged(workspace.log, "An interrupted write could not be looked into"));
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
      this.recordAgent({ callId, files: recorded }, uncovered);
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
    if (this.stale.size > 0) this.timer ??= setTimeout(() => void this.count(), RECOUNT_DELAY_MS).unref();
    const counted = [...this.counted.values()];
    const ranCommand = this.ranCommand || history.agentChanges(0).some((event) => event.command);
    return {
      files: counted.flatMap(({ file }) => file ?? []),
      uncovered: history.agentChanges(history.lastMessage()).flatMap((event) => event.uncovered ?? []),
      limits: ranCommand ? LIMITS : undefined,
      canUndo: counted.some(({ undoable = true }) => undoable) && history.turns(this.stands).length > 0,
      canRedo: this.redoable() !== undefined,
    };
  }

  /** The summary as it is now. */
  async count(): Promise<Summary> {
    await this.recovered;
    clearTimeout(this.timer);
    this.timer = undefined;
    await this.counting(async () => {
      const uris = [...this.stale];
      this.stale.clear();
      for (const uri of uris) this.counted.set(uri, await this.countFile(uri));
      if (uris.length > 0) this.changed.fire();
    });
    return this.summary();
  }

  /** Whether the record knows this file, or any at all. */
  has(uri?: string): boolean {
    return uri === undefined ? this.known.size > 0 : this.known.has(uri);
  }

  /** Says that a file may have changed in the editor or on disk. With `below`, it may have been a folder. */
  touched(uri: string, below = false): void {
    if (!below && !this.has(uri)) return;
    const known = this.has(uri) ? [uri] : [...this.known].filter((file) => file.startsWith(`${uri}/`));
    for (const file of known) this.stale.add(file);
    if (known.length > 0) this.changed.fire();
  }

  /** Undefined if nothing in the file waits for review. */
  async review(uri: string): Promise<FileReview | undefined> {
    return (await reviewFile(this.sources, this.sources.history.files().get(uri) ?? [])).review;
  }

  /** Ends the review of what is selected. Undoing its turn still takes it back. */
  keep({ uri, hunk }: Selection): Promise<void> {
    const { workspace, history, snapshots } = this.sources;
    return workspace.exclusively(async () => {
      const open = [...history.files()].flatMap(([other, entries]) => {
        const last = entries.at(-1);
        return last && (uri ?? other) === other && !isReviewed(entries) ? { uri: other, label: last.file.label } : [];
      });
      const [file] = open;
      if (!file) return;
      if (!hunk) {
        const files: FileChange[] = [];
        for (const file of open) files.push(await this.keptWhole(file));
        return this.record({ type: "change", action: "keep", files });
      }
      const state = await currentState(workspace.files, file.uri);
      const line = findHunk((await history.weave(history.files().get(file.uri) ?? [], state)).weave, hunk);
      if (line === undefined) return;
      const version = await storeVersion(snapshots, state);
      this.record({ type: "change", action: "keep", line, files: [{ ...file, before: version, after: version }] });
    });
  }

  /**
   * Takes back what is selected, or all since an event, or the last turn that changed something. `rewind` is called
   * once the files are written, and gives the head of the conversation that it left. Undefined if cancelled.
   */
  undo(
    scope: Selection | { since: number } | "last turn" | "all of the last turn",
    confirm: Confirm,
    rewind?: () => number,
  ): Promise<Done | undefined> {
    const plan = (all: boolean): Promise<Plan> =>
      typeof scope === "string"
        ? this.planLastTurn(all, scope !== "last turn")
        : makePlan(this.sources, { ...scope, all });
    return this.confirmed(plan, confirm, ({ preview, files: [first] }, outcome) => {
      let head: number | undefined;
      try {
        head = rewind?.();
      } finally {
        // The files are written, so Redo needs the record whatever became of the conversation.
        const event = {
          since: preview.since,
          line: first?.line,
          head,
          spared: preview.uncertain && (true as const),
          ...outcome,
        };
        if (first || head !== undefined || preview.uncertain) this.record({ type: "change", action: "undo", ...event });
      }
      if (!first || head !== undefined) return;
      const what = first.line === undefined ? "your changes to" : `your change at line ${first.line + 1} of`;
      const rest =
        preview.files.some(({ conflict }) => conflict) && !outcome.overwrite
          ? ", except where they had edited the same lines"
          : "";
      this.log.tell(
        `The user undid ${what} ${namesOf(preview)}${rest}. Do not make them again unless asked. Read a file again before you edit it.`,
      );
    });
  }

  /** Notes, for Redo, that the conversation left `head`, and no file with it. */
  rewound(head: number): void {
    this.record({ type: "change", action: "undo", files: [], head });
  }

  /** Tells the model, whose conversation has gone back to the event `head`, what has become of files since. */
  tellSince(head: number): void {
    const note = sinceRewind(this.sources.history, head);
    if (note) this.log.tell(note);
  }

  /** What Redo would take back: whether the conversation is part of that, or has gone on since. */
  redoable(): { conversation: boolean; outdated: boolean } | undefined {
    const { history } = this.sources;
    const undo = history.lastUndo(this.stands);
    return undo && { conversation: undo.head !== undefined, outdated: undo.id < history.lastMessage() };
  }

  /** Takes back the latest undo. If that rewound the conversation, `rewind` is called with the head to return to. */
  async redo(confirm: Confirm, rewind?: (head: number) => void): Promise<Done | undefined> {
    await this.count();
    const undo = this.sources.history.lastUndo(this.stands);
    if (!undo) return undefined;
    return this.confirmed(
      () => makePlan(this.sources, { redo: undo.id }),
      confirm,
      ({ preview }, outcome) => {
        this.record({ type: "change", action: "redo", undo: undo.id, ...outcome });
        if (undo.head !== undefined) {
          rewind?.(undo.head);
          this.tellSince(undo.head);
        } else if (preview.files.length > 0)
          this.log.tell(`The user brought back your undone changes to ${namesOf(preview)}.`);
      },
    );
  }

  private async countFile(uri: string): Promise<Counted> {
    const { history, workspace } = this.sources;
    const entries = history.files().get(uri) ?? [];
    const upTo = entries.at(-1)?.event.id ?? 0;
    // A file that cannot be read has nothing to show. Undo tells why.
    const failed = logged(workspace.log, `${uri} cannot be reviewed`);
    const { review, ...standing } = (await reviewFile(this.sources, entries).catch(failed)) ?? {};
    const checkedOut = review && (await wasCheckedOut(this.sources, entries).catch(failed));
    const kept = checkedOut && (await this.keptWhole({ uri, label: review.label }).catch(failed));
    // What the agent has written meanwhile is not kept unseen.
    if (kept && entries === history.files().get(uri)) {
      this.record({ type: "change", action: "keep", files: [kept] });
      return { upTo };
    }
    return { ...standing, file: review && briefly(review), upTo };
  }

  private readonly stands: Stands = ({ id, files }, uri) => {
    const { undos, upTo = 0 } = this.counted.get(uri) ?? {};
    if (!undos || upTo < id || undos.includes(id)) return true;
    // An undo that changed nothing in a file, because all of it conflicted, has left no trace there.
    return files.some((file) => file.uri === uri && file.before?.hash === file.after?.hash);
  };

  /** An undone change may have come back since the last event. Only the file's version shows that it is kept too. */
  private async keptWhole(file: FileChange): Promise<FileChange> {
    const { workspace, history, snapshots } = this.sources;
    if (!mayReturn(history.files().get(file.uri) ?? [])) return file;
    const version = await storeVersion(snapshots, await currentState(workspace.files, file.uri));
    return { ...file, before: version, after: version };
  }

  /** With `leftovers` it takes in uncertain changes, also those that an earlier undo of a turn has left. */
  private async planLastTurn(all: boolean, leftovers: boolean): Promise<Plan> {
    await this.count();
    for (const since of this.sources.history.turns(this.stands, leftovers)) {
      const plan = await makePlan(this.sources, { since, all: all || leftovers });
      if (plan.files.length > 0 || plan.skipped) return plan;
    }
    return { files: [], skipped: false, preview: { files: [], uncovered: [] } };
  }

  /** The agent and the user may go on while a question is open, so the plan that is written is always a new one. */
  private async confirmed(
    plan: (all: boolean) => Promise<Plan>,
    confirm: Confirm,
    written: (plan: Plan, outcome: Pick<Extract<ChangeEvent, { action: "undo" }>, "files" | "overwrite">) => void,
  ): Promise<Done | undefined> {
    await this.settled();
    let all = false;
    let { preview } = await plan(all);
    for (;;) {
      const answer = await confirm(preview);
      if (!answer) return undefined;
      if (answer === "all" && !all) {
        all = true;
        const offered = new Set([...preview.files.map(({ label }) => label), ...(preview.uncertain ?? [])]);
        preview = (await plan(all)).preview;
        if (preview.files.some(({ label, conflict }) => conflict || !offered.has(label))) continue;
      }
      const choice: Choice = answer === "all" ? "merge" : answer;
      const done = await this.sources.workspace.exclusively(async () => {
        const [shown, fresh] = [preview, await plan(all)];
        preview = fresh.preview;
        if (JSON.stringify(preview) !== JSON.stringify(shown)) return undefined;
        const { changes, copies } = await carryOut(this.sources, fresh, choice);
        written(fresh, { files: changes, overwrite: choice === "overwrite" || undefined });
        clearIntent(this.sources.snapshots);
        return { preview, choice, copies };
      });
      if (done) return done;
    }
  }

  /** Records what a write had done when its process was killed, so that it can be undone. */
  private async recover(): Promise<void> {
    const { workspace, snapshots, history } = this.sources;
    const intent = leftIntent(snapshots);
    if (!intent) return;
    await workspace.exclusively(async () => {
      const isLogged = intent.files.some(({ uri, before, after }) => {
        const last = history.files().get(uri)?.at(-1)?.file;
        return last && last.before?.hash === before?.hash && last.after?.hash === after?.hash;
      });
      const { changes, torn } = await outcomeOf(workspace.files, snapshots, intent);
      if (!isLogged && changes.length > 0) this.recordAgent({ callId: intent.callId ?? "", files: changes }, []);
      if (!isLogged && torn.length > 0) {
        this.log.warn?.(`The writing of ${someOf(torn)} was cut off halfway. Undo brings back the old content.`);
      }
      clearIntent(snapshots);
    });
  }

  private recordAgent(change: Pick<AgentChange, "callId" | "command" | "files">, uncovered: string[]): void {
    this.record({ type: "change", action: "agent", ...change, ...(uncovered.length > 0 && { uncovered }) });
  }

  private record(event: ChangeEvent): void {
    this.log.append(event);
    for (const { uri } of event.files) for (const set of [this.known, this.stale]) set.add(uri);
    this.changed.fire();
  }
}

function briefly({ uri, label, status, added, removed, whole, command, uncertain }: FileReview): ChangedFile {
  return { uri, label, status, added, removed, whole, command, uncertain };
}
