import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { isProgram } from "./find";
import { isAlive } from "./is-alive";
import { descendants } from "./process-tree";

const PS_MS = 5000;
/** PID, PPID, PGID and WINPID, after a letter for a process that is suspended or waits for a terminal. */
const ROW = /^[SIO]? *(\d+) +(\d+) +(\d+) +(\d+)/gm;

/**
 * The processes of one command in Git Bash. Windows loses the parent of each program that MSYS starts, so only the `ps`
 * of MSYS can tell them, by a group id that only the shell knows.
 */
export class MsysGroup {
  /** Where the shell writes that id. */
  readonly file = join(tmpdir(), `ask-agent-${randomUUID()}`);
  private id: number | undefined;
  private lastSeen: number[] = [];

  constructor(private readonly ps: () => Promise<string>) {}

  /** Takes the id, if the shell has written it. */
  collect(): void {
    try {
      this.id = Number(readFileSync(this.file, "utf8")) || undefined;
      if (this.id) rmSync(this.file);
    } catch {
      // It has been taken already, or the shell never got that far.
    }
  }

  /** Their ids in Windows. */
  async members(): Promise<number[]> {
    this.collect();
    const { id } = this;
    if (id === undefined) return [];
    const table = [...(await this.ps().catch(() => "")).matchAll(ROW)].map((row) => {
      const [pid = 0, parent = 0, group = 0, windowsId = 0] = row.slice(1).map(Number);
      return { pid, parent, group, session: group, windowsId };
    });
    this.lastSeen = descendants(new Set([id]), table).map(({ windowsId }) => windowsId);
    // The id of an empty group may come to mean another.
    if (this.lastSeen.length === 0) this.id = undefined;
    return this.lastSeen;
  }

  /** Starting `ps` is slow, so it looks for new members only `closely`, or when those that it knew have gone. */
  async alive(closely: boolean): Promise<boolean> {
    if (this.lastSeen.some(isAlive)) return true;
    return (closely || this.lastSeen.length > 0) && (await this.members()).length > 0;
  }
}

/** Git's `bin/bash.exe` only starts the real one, which is in `usr/bin` with the other programs. */
export async function msysPs(bash: string): Promise<string> {
  const ps = [join(bash, "../../usr/bin/ps.exe"), join(bash, "../ps.exe")].find(isProgram);
  return ps ? (await promisify(execFile)(ps, [], { windowsHide: true, timeout: PS_MS })).stdout : "";
}
