import { randomBytes } from "node:crypto";
import { dirname, join } from "node:path";
import type { Command, Running } from "../ports/shell";
import { brief, Emitter } from "../util";
import { Job } from "./job";
import { plainText } from "./output";
import { type Confine, runCommand } from "./run";
import { Sandbox } from "./sandbox/sandbox";
import type { Workspace } from "./workspace";

const MAX_RUNNING = 32;
/** How many finished jobs of a chat keep their output. */
const MAX_FINISHED = 20;
/** How much of the end of a job's output is shown again to the user, and given to the model when the job ends. */
const SHOWN_BYTES = 100_000;
const TOLD_BYTES = 2000;

/** A background job, as the user sees it. */
export interface JobInfo {
  id: string;
  command: string;
  cwd: string;
  startedAt: number;
  running: boolean;
  /** It has failed by itself, and stays in view until the user dismisses it. */
  failed: boolean;
  /** Such as "running", "stopped" or "exited with code 1". */
  status: string;
}

/** The commands of one chat. */
export class Jobs {
  /** Fires when `list()` would give something else. */
  readonly changed = new Emitter();
  readonly sandbox: Sandbox;
  /** Fires when a job ends that no call is waiting for, with words for the model and perhaps for the user. */
  readonly news = new Emitter<{ note: string; notice?: string }>();
  private readonly jobs = new Map<string, Job>();
  private readonly starting = new Set<Promise<unknown>>();
  private closing = false;

  constructor(
    private readonly workspace: Workspace,
    private readonly folder: string,
  ) {
    const { processes, log, shell } = workspace;
    this.sandbox = new Sandbox({ processes, log, env: () => shell.env() }, [dirname(folder), ...workspace.stores]);
  }

  async start(
    command: Command,
    how: { callId: string; interactive?: boolean; confine?: Confine; signal: AbortSignal },
  ): Promise<Job> {
    if (this.all().filter((job) => job.state === "running").length >= MAX_RUNNING) {
      throw new Error(`${MAX_RUNNING} jobs are running already. Stop one first.`);
    }
    const { workspace, folder } = this;
    const { shell } = workspace;
    // Not a counter: the chat may hold the ids of jobs from before the window was reloaded.
    const id = `job-${randomBytes(3).toString("hex")}`;
    const job = new Job(id, how.callId, command, join(folder, `${id}.log`));
    const interact = how.interactive ? shell.interact : undefined;
    const launch: Promise<Running> =
      interact?.(command, job.sink, how.signal) ?? runCommand(workspace, command, job.sink, how.confine);
    const started = launch.then((running) => {
      job.follow(running);
      this.jobs.set(id, job);
    });
    this.starting.add(started);
    await started.finally(() => this.starting.delete(started));

    if (how.confine) void this.sandbox.serveUntil(job.ended);
    job.display = interact ? undefined : shell.show?.(command, () => void job.stop());
    job.printed.on((text) => job.display?.write(text));
    void job.ended.then(() => {
      job.display?.end(job.status());
      if (job.background && !job.attended && !this.closing) this.report(job);
      if (job.background) this.changed.fire();
    });
    return job;
  }

  /** Ends the call's part in a job. It stays if it still runs, or if there is more to `keep` reading. */
  release(job: Job, keep: boolean): void {
    job.background = job.state === "running";
    job.leftBehind = job.background && job.exitCode !== undefined;
    if (!job.background && !keep) this.forget(job);
    const finished = this.all().filter((other) => other.state !== "running");
    for (const old of finished.slice(0, -MAX_FINISHED)) this.forget(old);
    if (job.background) this.changed.fire();
  }

  get(id: string): Job | undefined {
    return this.jobs.get(id);
  }

  list(): JobInfo[] {
    return this.all()
      .filter((job) => job.background)
      .map((job) => ({
        id: job.id,
        ...job.command,
        startedAt: job.startedAt,
        running: job.state === "running",
        failed: job.failed,
        status: job.status(),
      }));
  }

  /** Of a job that has failed, it only dismisses the failure. */
  async stop(id: string): Promise<void> {
    const job = this.jobs.get(id);
    if (!job) return;
    await job.stop();
    job.failed = false;
    this.changed.fire();
  }

  sendToBackground(callId: string): void {
    for (const job of this.all()) if (job.callId === callId) job.detach.abort();
  }

  /** Brings a job's output into view, in a new display if its own is gone. */
  show(id: string): void {
    const job = this.jobs.get(id);
    if (!job || job.display?.reveal()) return;
    const display = this.workspace.shell.show?.(job.command, () => {});
    display?.write(plainText(job.output.latest(0, SHOWN_BYTES)));
    display?.end(job.status());
    display?.reveal();
    if (job.state !== "running") job.display = display;
  }

  /** Ends the jobs that start from now on when `signal` aborts. Stop ends a turn's own jobs, and not earlier ones. */
  tieTo(signal: AbortSignal): void {
    const earlier = new Set(this.jobs.keys());
    signal.addEventListener("abort", () => {
      for (const id of this.jobs.keys()) if (!earlier.has(id)) void this.stop(id);
    });
  }

  /** For when the chat closes: ends every job and deletes the stored output. */
  async stopAll(): Promise<void> {
    this.closing = true;
    await Promise.allSettled(this.starting);
    await Promise.all(this.all().map((job) => this.stop(job.id).then(() => job.output.discard())));
    await this.sandbox.close();
  }

  private report(job: Job): void {
    const command = brief(job.command.command, 80);
    if (job.state === "stopped") {
      this.news.fire({ note: `The user stopped ${job.id} (${command}).` });
      return;
    }
    job.failed = job.exitCode !== 0;
    const last = plainText(job.output.latest(job.reported, TOLD_BYTES)).trimEnd();
    const output = last && ` Its output, which the Job tool has in full, ends:\n${last}`;
    this.news.fire({
      note: `${job.id} (${command}) ${job.status()}.${output}`,
      notice: `The job “${command}” ${job.status()}.`,
    });
  }

  private all(): Job[] {
    return [...this.jobs.values()];
  }

  private forget(job: Job): void {
    this.jobs.delete(job.id);
    void job.output.discard();
  }
}
