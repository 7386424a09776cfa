import { createWriteStream, mkdirSync, type WriteStream } from "node:fs";
import { open, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { plural } from "../util";

/** The end of the output is kept in memory, and one that is no longer than this never reaches the disk. */
const MEMORY_BYTES = 256 * 1024;
export const LOG_BYTES = 64 * 1024 * 1024;

/** What one command has printed: the start in a file, up to a cap, and the end in memory. Offsets are in bytes. */
export class Output {
  size = 0;
  private recent: Uint8Array[] = [];
  /** The offset at which `recent` begins. */
  private recentStart = 0;
  private log: WriteStream | undefined;
  /** How much has been handed to the file, and how much of that has arrived. */
  private logged = 0;
  private stored = 0;
  private written: Promise<void> = Promise.resolve();

  constructor(private readonly file: string) {}

  /** Returns a promise if the disk is falling behind. */
  append(bytes: Uint8Array): Promise<void> | undefined {
    this.recent.push(bytes);
    this.size += bytes.length;
    if (this.size - this.recentStart < 2 * MEMORY_BYTES) return undefined;
    const all = Buffer.concat(this.recent);
    const old = all.subarray(0, -MEMORY_BYTES);
    this.recent = [all.subarray(-MEMORY_BYTES)];
    this.recentStart += old.length;
    return this.logged < LOG_BYTES ? this.store(old.subarray(0, LOG_BYTES - this.logged)) : undefined;
  }

  private store(bytes: Uint8Array): Promise<void> {
    this.logged += bytes.length;
    // With a full or read-only disk the command goes on, and `read` says what is missing.
    this.written = new Promise<void>((resolve) => {
      if (!this.log) mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
      this.log ??= createWriteStream(this.file, { mode: 0o600 }).on("error", () => {});
      this.log.write(bytes, (error) => {
        if (!error) this.stored += bytes.length;
        resolve();
      });
    }).catch(() => {});
    return this.written;
  }

  /** As much of the output since `from` as is in memory, up to its last `limit` bytes. */
  latest(from: number, limit: number): Buffer {
    const start = Math.max(from, this.size - limit, this.recentStart);
    const all = Buffer.concat(this.recent);
    this.recent = [all];
    return all.subarray(start - this.recentStart);
  }

  /** Up to `limit` bytes from `from`, or from the next offset that was kept. */
  async read(from: number, limit: number): Promise<{ start: number; bytes: Buffer }> {
    if (from < this.recentStart) await this.written;
    if (from >= this.stored) {
      return { start: Math.max(from, this.recentStart), bytes: this.latest(from, this.size).subarray(0, limit) };
    }
    const handle = await open(this.file);
    try {
      const bytes = Buffer.alloc(Math.min(limit, this.stored - from));
      return { start: from, bytes: bytes.subarray(0, (await handle.read(bytes, 0, bytes.length, from)).bytesRead) };
    } finally {
      await handle.close();
    }
  }

  /** The text since `from`. Where that is over `limit`, its head and tail, with `hint` on how to get the rest. */
  async excerpt(from: number, limit: number, hint: (offset: number) => string): Promise<string> {
    const end = this.size;
    limit = Math.min(limit, MEMORY_BYTES);
    if (end - from <= limit) return plainText(this.latest(from, limit));
    const tail = this.latest(from, Math.floor(limit / 2));
    const { start, bytes } = await this.read(from, Math.floor(limit / 2));
    const head = start === from ? bytes : bytes.subarray(0, 0);
    // Cut at line ends where there are any, so that half a line is not taken for a whole one.
    const headLines = head.subarray(0, head.lastIndexOf("\n") + 1 || head.length);
    const tailLines = tail.subarray(tail.subarray(0, -1).indexOf("\n") + 1);
    const gap = plural(end - from - headLines.length - tailLines.length, "byte");
    return `${plainText(headLines)}[… ${gap} left out; ${hint(from + headLines.length)} …]\n${plainText(tailLines)}`;
  }

  async discard(): Promise<void> {
    if (!this.log) return;
    this.logged = LOG_BYTES;
    await this.written;
    this.stored = 0;
    this.log.destroy();
    await rm(this.file, { force: true }).catch(() => {});
  }
}

/** What a terminal would leave on the screen: no escape sequences, and of a progress line only its last state. */
export function plainText(bytes: Buffer): string {
  const lines = stripVTControlCharacters(bytes.toString()).split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}
