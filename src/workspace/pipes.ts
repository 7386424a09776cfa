import { randomUUID } from "node:crypto";
import { closeSync, constants, openSync, unlinkSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Sink } from "../ports/shell";
import type { Processes } from "./processes";

/** Linux's flag for a descriptor that names a file without opening it. */
const O_PATH = 0o10000000;

/**
 * Real pipes for a child's output, on Linux. What Node calls a pipe is a socket, and there a command that writes to
 * /dev/stdout or /dev/stderr fails with "No such device or address".
 */
export class Pipes {
  /** Those that nobody has open. Making one takes a process, so they are used again. */
  private readonly idle: number[] = [];
  /** Every pipe is read into the same memory, so that a flood leaves no garbage. */
  private readonly buffer = Buffer.alloc(64 * 1024);

  constructor(private readonly processes: Processes) {}

  /** The caller closes `writer`. */
  async open(sink: Sink): Promise<{ reader: Socket; writer: number }> {
    const { buffer, idle } = this;
    const pipe = idle.pop() ?? (await this.make());
    const fd = openSync(`/proc/self/fd/${pipe}`, constants.O_RDONLY | constants.O_NONBLOCK);
    const writer = openSync(`/proc/self/fd/${pipe}`, constants.O_WRONLY);
    const callback = (length: number): boolean => {
      sink(buffer.subarray(0, length));
      return true;
    };
    const reader = new Socket({ fd, readable: true, writable: false, onread: { buffer, callback } }).unref();
    return { reader: reader.once("end", () => idle.push(pipe)).resume(), writer };
  }

  close(): void {
    for (const pipe of this.idle.splice(0)) closeSync(pipe);
  }

  /** It is kept by descriptor and not by name, so that nothing is left to clean up. */
  private async make(): Promise<number> {
    const name = join(tmpdir(), `ask-agent-${randomUUID()}`);
    await this.processes.run("/usr/bin/mkfifo", ["-m", "600", name], { env: {} });
    const pipe = openSync(name, O_PATH);
    unlinkSync(name);
    return pipe;
  }
}
