import { execFile } from "node:child_process";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { systemFolder } from "./find";

/** How long processes get to clean up between being asked to end and being killed. */
const GRACE_MS = 500;

/** Ends the session that `leader` leads and all that descends from it: politely first, then by force. */
export async function endTree(leader: number): Promise<void> {
  if (process.platform === "win32") return endOnWindows([leader]);
  const groups = new Set([leader]);
  for (const name of ["SIGTERM", "SIGKILL"] as const) {
    const deadline = Date.now() + GRACE_MS;
    let remain = descendants(groups, await processTable()).length > 0;
    for (const group of groups) signalGroup(group, name);
    while (remain && Date.now() < deadline) {
      await delay(10);
      remain = descendants(groups, await processTable()).length > 0;
    }
    if (!remain) return;
  }
}

/** Ends these processes, with those that Windows knows as their descendants. */
export async function endOnWindows(pids: number[]): Promise<void> {
  if (pids.length === 0) return;
  const args = [...pids.flatMap((pid) => ["/pid", String(pid)]), "/t", "/f"];
  try {
    await promisify(execFile)(join(systemFolder(), "taskkill.exe"), args, { windowsHide: true });
  } catch {
    // It fails if one of them has gone, and where a policy forbids it.
    for (const pid of pids) send(pid, "SIGKILL");
  }
}

/** The members of `groups` and their descendants. Adds the groups that they have started, as `timeout` does. */
export function descendants<Row extends Process>(groups: Set<number>, table: Row[]): Row[] {
  const members = new Set<number>();
  for (let size = -1; size !== members.size; ) {
    size = members.size;
    for (const { pid, parent, group, session } of table) {
      if (!groups.has(group) && !groups.has(session) && !members.has(parent)) continue;
      members.add(pid);
      groups.add(group);
    }
  }
  return table.filter(({ pid }) => members.has(pid));
}

export function signalGroup(group: number, name: NodeJS.Signals | 0): boolean {
  return send(-group, name);
}

function send(target: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, name);
  } catch {
    return false;
  }
}

export function sessionLives(leader: number, table: Process[]): boolean {
  return table.some(({ group, session }) => group === leader || session === leader);
}

interface Process {
  pid: number;
  parent: number;
  group: number;
  session: number;
}

/** The living processes. Linux is read from /proc because containers often have no `ps`. */
export async function processTable(): Promise<Process[]> {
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
