import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";

/** Its input ends when we die. It then saves the file that it holds beside each of the notes that is still there. */
const SCRIPT = `
umask 077
while IFS= read -r note; do set -- "$@" "$note"; done
for note; do
  [ -e "$note" ] || continue
  if [ -n "$saved" ]; then cat "$saved"; else cat <&3; fi > "$note.partial.$0" &&
    mv "$note.partial.$0" "$note.$0" && saved="$note.$0"
done`;

/** A process that holds a file with no name open, to give it one should we crash while it is needed. */
export class Keeper {
  private readonly id = randomUUID();
  private readonly child: ChildProcess;

  constructor(descriptor: number) {
    this.child = spawn("/bin/sh", ["-c", SCRIPT, this.id], {
      cwd: "/",
      env: { PATH: process.env.PATH },
      detached: true,
      stdio: ["pipe", "ignore", "ignore", descriptor],
    });
    // Without it a crash is only reported, and all else works.
    for (const part of [this.child, this.child.stdin]) part?.on("error", () => {});
    this.child.unref();
    (this.child.stdin as Socket | null)?.unref();
  }

  /** If we die while the file `note` exists, the process `pid` saves the held file as `path`, and ends. */
  saveBeside(note: string): { pid: number | undefined; path: string } {
    this.child.stdin?.write(`${note}\n`);
    return { pid: this.child.pid, path: `${note}.${this.id}` };
  }

  close(): void {
    this.child.kill();
  }
}
