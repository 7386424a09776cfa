import { type ChildProcess, execFile, type SpawnOptions, spawn } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import crossSpawn from "cross-spawn";

const WINDOWS = process.platform === "win32";
/** How long processes get to clean up between being asked to end and being killed. */
const GRACE_MS = 500;
const LEFTOVER_POLL_MS = 1000;

export interface OwnedProcess {
  child: ChildProcess;
  /** Whether it, or a process left in its group, is still there. `closely` takes longer, and sees its whole session. */
  alive(closely?: boolean): Promise<boolean>;
  /** Ends it with everything that it started. Never rejects. */
  stop(): Promise<void>;
}

/**
 * Starts a program that neither outlives this process nor keeps it from ending. It leads a session of its own, so it
 * has no terminal to prompt on. As with `spawn`, a failure to start arrives as the child's "error" event.
 */
export function spawnOwned(file: string, args: string[], options: SpawnOptions): OwnedProcess {
  const child = crossSpawn(file, args, { ...options, detached: !WINDOWS, windowsHide: true });
  const { pid } = child;
  if (pid === undefined) return { child, alive: async () => false, stop: async () => {} };

  guard(pid, true);
  for (const handle of [child, ...child.stdio]) if (handle === child || handle instanceof Socket) handle.unref();
  child.once("exit", () => watchLeftovers(pid));
  const alive = async (closely = false): Promise<boolean> => {
    if (child.exitCode === null && child.signalCode === null) return true;
    // The signal is the quick test. It also counts the dead whom nobody has collected, as happens in containers.
    return guarded.has(pid) && (closely || signalGroup(pid, 0)) && sessionLives(pid, await processes());
  };
  return { child, alive, stop: async () => ((await alive(true)) ? endTree(pid) : undefined) };
}

/** Ends the session that `leader` leads and all that descends from it: politely first, then by force. */
export async function endTree(leader: number): Promise<void> {
  if (WINDOWS) {
    const taskkill = join(process.env.SystemRoot ?? "C:\\Windows", "System32", "taskkill.exe");
    await promisify(execFile)(taskkill, ["/pid", String(leader), "/t", "/f"], { windowsHide: true }).catch(() => {});
    return;
  }
  const groups = new Set([leader]);
  for (const name of ["SIGTERM", "SIGKILL"] as const) {
    const deadline = Date.now() + GRACE_MS;
    let remain = addDescendants(groups, await processes());
    for (const group of groups) signalGroup(group, name);
    while (remain && Date.now() < deadline) {
      await delay(10);
      remain = addDescendants(groups, await processes());
    }
    if (!remain) return;
  }
}

/** Adds the groups that members of `groups` have started, as `timeout` and `setsid` do. False if none has a member. */
function addDescendants(groups: Set<number>, table: Process[]): boolean {
  const members = new Set<number>();
  for (let size = -1; size !== members.size; ) {
    size = members.size;
    for (const { pid, parent, group, session } of table) {
      if (!groups.has(group) && !groups.has(session) && !members.has(parent)) continue;
      members.add(pid);
      groups.add(group);
    }
  }
  return members.size > 0;
}

function signalGroup(group: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, name);
  } catch {
    return false;
  }
}

function sessionLives(leader: number, table: Process[]): boolean {
  return table.some(({ group, session }) => group === leader || session === leader);
}

interface Process {
  pid: number;
  parent: number;
  group: number;
  session: number;
}

/** The living processes. Linux is read from /proc because containers often have no `ps`. */
async function processes(): Promise<Process[]> {
  const rows = await (process.platform === "linux" ? procRows() : psRows()).catch(() => []);
  return rows.flatMap((row) => {
    const [pid, state, parent, group, session = group] = row.trim().split(/\s+/);
    if (!state || state.startsWith("Z")) return [];
    return [{ pid: Number(pid), parent: Number(parent), group: Number(group), session: Number(session) }];
  });
}

async function procRows(): Promise<string[]> {
  const ids = (await readdir("/proc")).filter((name) => /^\d+$/.test(name));
  const stats = await Promise.all(ids.map((id) => readFile(`/proc/${id}/stat`, "latin1").catch(() => "")));
  return stats.map((stat) => stat.replace(/\(.*\)/s, ""));
}

async function psRows(): Promise<string[]> {
  return (await promisify(execFile)("/bin/ps", ["-A", "-o", "pid=,state=,ppid=,pgid="])).stdout.split("\n");
}

/** Remembers the last line of its input. That input ends when we do, however we die. */
const WATCHDOG = `
while read -r line; do leaders=$line; done
end() { for leader in $leaders; do kill -$1 -$leader; pkill -$1 -s $leader; done; }
[ -z "$leaders" ] || { end TERM; sleep 1; end KILL; }`;

const guarded = new Set<number>();
const exited = new Set<number>();
let sweeping = false;
let watchdog: ChildProcess | undefined;

/** Tells the watchdog whether to end the session of `leader` when this process is gone. */
function guard(leader: number, on: boolean): void {
  if (WINDOWS) return;
  if (on) guarded.add(leader);
  else guarded.delete(leader);
  watchdog ??= startWatchdog();
  watchdog.stdin?.write(`${[...guarded].join(" ")}\n`);
}

/** Lets go of a session once it is empty, since its id may then come to mean another. One look serves them all. */
function watchLeftovers(leader: number): void {
  if (WINDOWS) return;
  exited.add(leader);
  if (sweeping) return;
  sweeping = true;
  setTimeout(async () => {
    const leaders = [...exited];
    const table = await processes();
    sweeping = false;
    for (const id of leaders) if (!sessionLives(id, table) && exited.delete(id)) guard(id, false);
    for (const id of exited) watchLeftovers(id);
  }, LEFTOVER_POLL_MS).unref();
}

function startWatchdog(): ChildProcess {
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
  const child = spawn("/bin/sh", ["-c", WATCHDOG], {
    cwd: "/",
    env,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const forget = (): void => {
    if (watchdog === child) watchdog = undefined;
  };
  child.on("error", forget).on("exit", forget).unref();
  child.stdin?.on("error", forget);
  return child;
}
