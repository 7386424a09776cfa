import { randomBytes } from "node:crypto";
import { dirname, join } from "node:path";
import type { Command, Running } from "../ports/shell";
import { Emitter } from "../util";
import { Job } from "./job";
import { type Confine, runCommand } from "./run";
import { Sandbox } from "./sandbox/sandbox";
import type { Workspace } from "./workspace";

const MAX_RUNNING = 32;
/** How many finished jobs of a chat keep their output. */
const MAX_FINISHED = 20;

/** A background job, as the user sees it. */
export interface JobInfo {
  id: string;
  command: string;
  cwd: string;
  startedAt: number;
  running: boolean;
  /** Such as "running", "stopped" or "exited with code 1". */
  status: string;
}

/** The commands of one chat. */
export class Jobs {
  /** Fires when `list()` would give something else. */
  readonly changed = new Emitter();
  readonly sandbox: Sandbox;
  private readonly jobs = new Map<string, Job>();
  private readonly starting = new Set<Promise<unknown>>();

  constructor(
    private readonly workspace: Workspace,
    private readonly folder: string,
  ) {
    const { processes, log, shell } = workspace;
    this.sandbox = new Sandbox({ processes, log, env: () => shell.env() }, [dirname(folder), ...workspace.stores]);
  }

  async start(command: Command, how: { interactive?: boolean; confine?: Confine; signal: AbortSignal }): Promise<Job> {
    if (this.all().filter((job) => job.state === "running").length >= MAX_RUNNING) {
      throw new Error(`${MAX_RUNNING} jobs are running already. Stop one first.`);
    }
    const { workspace, folder } = this;
    const { shell } = workspace;
    // Not a counter: the chat may hold the ids of jobs from before the window was reloaded.
    const id = `job-${randomBytes(3).toString("hex")}`;
    const job = new Job(id, command, join(folder, `${id}.log`));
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
    const display = interact ? undefined : shell.show?.(command, () => void job.stop());
    job.printed.on((text) => display?.write(text));
    void job.ended.then(() => {
      display?.end(job.status());
      if (job.background) this.changed.fire();
    });
    return job;
  }

  /** Ends the call's part in a job. It stays if it still runs, or if there is more to `keep` reading. */
  release(job: Job, keep: boolean): void {
    job.background = job.state === "running";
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
        status: job.status(),
      }));
  }

  async stop(id: string): Promise<void> {
    await this.jobs.get(id)?.stop();
    this.changed.fire();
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
    await Promise.allSettled(this.starting);
    await Promise.all(this.all().map((job) => this.stop(job.id).then(() => job.output.discard())));
    await this.sandbox.close();
  }

  private all(): Job[] {
    return [...this.jobs.values()];
  }

  private forget(job: Job): void {
    this.jobs.delete(job.id);
    void job.output.discard();
  }
}
