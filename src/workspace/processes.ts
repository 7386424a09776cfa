import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { Socket } from "node:net";
import { join } from "node:path";
import crossSpawn from "cross-spawn";
import { within } from "../util";
import { nativePath, systemFolder, windowsProgram } from "./find";
import type { MsysGroup } from "./msys";
import { endOnWindows, endTree, processTable, sessionLives, signalGroup } from "./process-tree";

const WINDOWS = process.platform === "win32";
const LEFTOVER_POLL_MS = 1000;
const MAX_OUTPUT = 1_000_000;
/** How long to wait for the end of the output where a child that the program left behind keeps it open. */
const DRAIN_MS = 200;

/** Remembers the last line of its input. That input ends when we do, however we die. */
const WATCHDOG = `
while read -r line; do leaders=$line; done
end() { for leader in $leaders; do kill -$1 -$leader; pkill -$1 -s $leader; done; }
[ -z "$leaders" ] || { end TERM; sleep 1; end KILL; }`;

export interface OwnedProcess {
  child: ChildProcess;
  /** Whether it, or a process left in its group, is still there. `closely` takes longer, and sees its whole session. */
  alive(closely?: boolean): Promise<boolean>;
  /** Ends it with everything that it started. Never rejects. */
  stop(): Promise<void>;
}

interface StartOptions extends SpawnOptions {
  cwd?: string;
  /** For Git Bash. */
  group?: MsysGroup;
}

export interface Finished {
  /** The exit code, or the name of the signal that ended it. */
  code: number | string;
  stdout: string;
  stderr: string;
}

/** The one way to start a program. What it starts outlives neither this process nor `close()`. */
export class Processes {
  private readonly guarded = new Set<number>();
  private readonly exited = new Set<number>();
  private sweep: NodeJS.Timeout | undefined;
  private watchdog: ChildProcess | undefined;

  /**
   * The program does not keep this process from ending. It leads a session of its own, so it has no terminal to prompt
   * on. As with `spawn`, a failure to start arrives as the child's "error" event.
   */
  start(file: string, args: string[], { group, ...options }: StartOptions): OwnedProcess {
    const child = WINDOWS ? spawnOnWindows(file, args, options) : spawn(file, args, { ...options, detached: true });
    const { pid } = child;
    if (pid === undefined) return { child, alive: async () => false, stop: async () => {} };

    for (const handle of [child, ...child.stdio]) if (handle === child || handle instanceof Socket) handle.unref();
    if (WINDOWS) return ownedOnWindows(child, pid, group);
    this.guard(pid, child);
    const alive = async (closely = false): Promise<boolean> => {
      if (isRunning(child)) return true;
      // The signal is the quick test. It also counts the dead whom nobody has collected, as happens in containers.
      return this.guarded.has(pid) && (closely || signalGroup(pid, 0)) && sessionLives(pid, await processTable());
    };
    return { child, alive, stop: async () => ((await alive(true)) ? endTree(pid) : undefined) };
  }

  /** Runs a program to its end, and gives the first megabyte of each output. Throws if it cannot start or is stopped. */
  async run(
    file: string,
    args: string[],
    { input, signal, ...options }: Pick<StartOptions, "cwd" | "env" | "signal" | "group"> & { input?: string },
  ): Promise<Finished> {
    signal?.throwIfAborted();
    const { child, stop } = this.start(file, args, { ...options, stdio: "pipe" });
    child.ref();
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name]?.setEncoding("utf8").on("data", (text: string) => {
        if (output[name].length < MAX_OUTPUT) output[name] += text;
      });
    }
    // A program need not read its input.
    child.stdin?.on("error", () => {}).end(input);
    const closed = once(child, "close").catch(() => undefined);
    try {
      const [code, killedBy] = await once(child, "exit", { signal });
      await within(DRAIN_MS, closed);
      return { code: code ?? killedBy, ...output };
    } catch (error) {
      await stop();
      throw error;
    } finally {
      for (const stream of child.stdio) stream?.destroy();
    }
  }

  /** Has the watchdog end whatever is left. */
  async close(): Promise<void> {
    if (this.exited.size > 0) await this.releaseEnded();
    clearTimeout(this.sweep);
    this.watchdog?.stdin?.end();
    this.watchdog = undefined;
  }

  private guard(leader: number, child: ChildProcess): void {
    this.guarded.add(leader);
    this.watchdog ??= this.startWatchdog();
    this.tellWatchdog();
    child.once("exit", () => {
      this.exited.add(leader);
      this.sweepLater();
    });
  }

  private sweepLater(): void {
    this.sweep ??= setTimeout(async () => {
      await this.releaseEnded();
      this.sweep = undefined;
      if (this.exited.size > 0) this.sweepLater();
    }, LEFTOVER_POLL_MS).unref();
  }

  /** Lets go of each session that is empty, since its id may then come to mean another. */
  private async releaseEnded(): Promise<void> {
    const leaders = [...this.exited];
    const table = await processTable();
    for (const leader of leaders.filter((leader) => !sessionLives(leader, table))) {
      this.exited.delete(leader);
      this.guarded.delete(leader);
    }
    this.tellWatchdog();
  }

  private tellWatchdog(): void {
    this.watchdog?.stdin?.write(`${[...this.guarded].join(" ")}\n`);
  }

  private startWatchdog(): ChildProcess {
    const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
    const child = spawn("/bin/sh", ["-c", WATCHDOG], {
      cwd: "/",
      env,
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    const forget = (): void => {
      if (this.watchdog === child) this.watchdog = undefined;
    };
    child.on("error", forget).on("exit", forget).unref();
    child.stdin?.on("error", forget);
    return child;
  }
}

function spawnOnWindows(file: string, args: string[], { cwd, ...rest }: StartOptions): ChildProcess {
  const options = { ...rest, cwd: cwd && nativePath(cwd), windowsHide: true };
  const program = windowsProgram(file, options.env);
  // Only cross-spawn can start a .cmd file. What is not on PATH is one of the system's own programs, or missing.
  return program ? crossSpawn(program, args, options) : spawn(join(systemFolder(), file), args, options);
}

function ownedOnWindows(child: ChildProcess, pid: number, group: MsysGroup | undefined): OwnedProcess {
  child.once("exit", () => group?.collect());
  return {
    child,
    alive: async (closely = false) => isRunning(child) || Boolean(await group?.alive(closely)),
    async stop() {
      const members = (await group?.members()) ?? [];
      await endOnWindows(isRunning(child) ? [pid, ...members] : members);
    },
  };
}

function isRunning(child: ChildProcess): boolean {
  return child.exitCode === null && child.signalCode === null;
}
