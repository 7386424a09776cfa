import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { constants, openSync, unlinkSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Sink } from "../ports/shell";

/** Linux's flag for a descriptor that names a file without opening it. */
const O_PATH = 0o10000000;

/** Pipes that nobody has open. Making one takes a process, so they are used again. */
const idle: string[] = [];
/** Every pipe is read into the same memory, so that a flood leaves no garbage. */
const buffer = Buffer.alloc(64 * 1024);

/**
 * A real pipe for a child's output, on Linux. What Node calls a pipe is a socket, and there a command that writes to
 * /dev/stdout or /dev/stderr fails with "No such device or address". The caller closes `writer`.
 */
export async function openPipe(sink: Sink): Promise<{ reader: Socket; writer: number } | undefined> {
  if (process.platform !== "linux") return undefined;
  try {
    const path = idle.pop() ?? (await makePipe());
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const writer = openSync(path, constants.O_WRONLY);
    const callback = (length: number): boolean => {
      sink(buffer.subarray(0, length));
      return true;
    };
    const reader = new Socket({ fd, readable: true, writable: false, onread: { buffer, callback } }).unref();
    return { reader: reader.once("end", () => idle.push(path)).resume(), writer };
  } catch {
    return undefined;
  }
}

/** It is kept by descriptor and not by name, so that nothing is left to clean up. */
async function makePipe(): Promise<string> {
  const name = join(tmpdir(), `ask-agent-${randomUUID()}`);
  await promisify(execFile)("/usr/bin/mkfifo", ["-m", "600", name], { env: {} });
  const fd = openSync(name, O_PATH);
  unlinkSync(name);
  return `/proc/self/fd/${fd}`;
}
