import { fileUri } from "../files/paths";
import { logged } from "../util";
import type { Watch } from "../workspace/watcher";
import { quoted, recordCommand } from "./commands";
import { noteCommand } from "./crash";
import type { ChangeEvent } from "./events";
import type { Sources } from "./review";

interface Command {
  callId: string;
  command: string;
  watch: Watch;
  /** Says that a crash would lose nothing of what has been seen so far. */
  recorded(): void;
}

interface Listener {
  record(event: Extract<ChangeEvent, { action: "agent" }>): void;
  warn(text: string): void;
}

/** Follows one chat's commands from start to end, also as jobs, and records what changes meanwhile. */
export class RunningCommands {
  /** Commands that have outlasted their calls. */
  private readonly jobs = new Set<Command>();
  private comparing = Promise.resolve();
  private warning: string | undefined;

  constructor(
    private readonly sources: Sources,
    private readonly listener: Listener,
  ) {}

  /** `goesOn` gives the end of whatever is still running once `run` has returned. */
  async around<T>(
    callId: string,
    command: string,
    run: () => Promise<T>,
    goesOn?: (result: T) => Promise<void> | undefined,
  ): Promise<T> {
    const { workspace, snapshots } = this.sources;
    await this.comparing;
    const full = await snapshots.check();
    const watch = await workspace.watcher.begin(this);
    const running = { callId, command, watch, recorded: noteCommand(this.sources, callId, command) };
    const { warning } = watch;
    if (warning) this.warn(command, `Undo may not cover what it does: ${warning}.`);
    else if (full)
      this.warn(
        command,
        `The chat's storage takes no more (${full}). Make room before you close this chat, or what the command replaces is lost.`,
      );
    else this.warning = undefined;
    if (this.jobs.size > 0) this.later(() => this.recordJobs());

    const end = (): void => {
      if (this.jobs.has(running)) this.end(running);
    };
    let ended: Promise<void> | undefined;
    try {
      const result = await run();
      ended = goesOn?.(result);
      return result;
    } finally {
      if (ended) this.jobs.add(running);
      if (ended) void ended.then(end, end);
      else this.end(running);
    }
  }

  /** Resolves when the record has all that the commands have done so far. */
  settled(): Promise<void> {
    if (this.jobs.size === 0) return this.comparing;
    this.later(async () => {
      await this.sources.workspace.watcher.compare();
      await this.recordJobs();
    });
    return this.comparing;
  }

  /** The user is at the keyboard again, so what changes while the jobs run on is uncertain. */
  async turnEnded(): Promise<void> {
    await this.settled();
    for (const { watch } of this.jobs) this.sources.workspace.watcher.leave(watch);
  }

  /** What a job did to these files must be in the record ahead of the write. The caller holds the write lock. */
  async beforeWrite(uris: string[]): Promise<void> {
    if (this.jobs.size === 0) return;
    this.sources.workspace.watcher.compareFiles(uris);
    await this.recordJobs();
  }

  /** For when the jobs have been stopped. */
  close(): Promise<void> {
    for (const job of this.jobs) this.end(job);
    return this.comparing;
  }

  private end(command: Command): void {
    this.jobs.delete(command);
    this.later(async () => {
      await this.sources.workspace.watcher.compare(command.watch);
      await this.record(command).finally(command.recorded);
    });
  }

  private later(work: () => Promise<void>): void {
    const { workspace } = this.sources;
    this.comparing = workspace.exclusively(work).catch(logged(workspace.log, "A command's changes were not recorded"));
  }

  private async recordJobs(): Promise<void> {
    for (const job of this.jobs) await this.record(job).finally(job.recorded);
  }

  private async record({ callId, command, watch }: Command): Promise<void> {
    const { workspace, snapshots } = this.sources;
    const seen = workspace.watcher.take(watch);
    const { files, uncovered } = await recordCommand(workspace, snapshots, seen, command);
    const movedHeads = [...new Set(seen.movedHeads.map(({ folder }) => fileUri(folder)))];
    if (files.length + uncovered.length + movedHeads.length === 0) return;
    this.listener.record({
      type: "change",
      action: "agent",
      callId,
      command,
      files,
      ...(uncovered.length > 0 && { uncovered }),
      ...(movedHeads.length > 0 && { movedHeads }),
    });
  }

  /** Once for as long as the trouble lasts. */
  private warn(command: string, warning: string): void {
    if (warning !== this.warning) this.listener.warn(`${quoted(command)} is about to run. ${warning}`);
    this.warning = warning;
  }
}
