import { appendFileSync, mkdirSync } from "node:fs";
import { open, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { plural } from "../util";

/** At least this much of the end is in memory, and output that is no longer than twice this never reaches the disk. */
export const MEMORY_BYTES = 128 * 1024;
export const LOG_BYTES = 64 * 1024 * 1024;

/** What one command has printed: the start in a file, up to a cap, and the end in memory. Offsets are in bytes. */
export class Output {
  size = 0;
  /** One buffer that is used over and over, so that a flood leaves no garbage. It begins at `recentStart`. */
  private readonly recent = Buffer.allocUnsafeSlow(2 * MEMORY_BYTES);
  private recentStart = 0;
  private stored = 0;
  private storing = true;

  constructor(private readonly file: string) {}

  append(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; ) {
      if (this.size - this.recentStart === this.recent.length) this.makeRoom();
      const used = this.size - this.recentStart;
      const piece = bytes.subarray(at, at + this.recent.length - used);
      this.recent.set(piece, used);
      this.size += piece.length;
      at += piece.length;
    }
  }

  /** Writing at once takes a fraction of a millisecond, and holds back a command that prints faster than the disk. */
  private makeRoom(): void {
    if (this.storing && this.stored < LOG_BYTES) {
      try {
        if (this.stored === 0) mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
        appendFileSync(this.file, this.recent.subarray(0, MEMORY_BYTES), { mode: 0o600 });
        this.stored += MEMORY_BYTES;
      } catch {
        // With a full or read-only disk the command goes on, and `read` shows what is missing.
        this.storing = false;
      }
    }
    this.recent.copyWithin(0, MEMORY_BYTES);
    this.recentStart += MEMORY_BYTES;
  }

  /** As much of the output since `from` as is in memory, up to its last `limit` bytes. */
  latest(from: number, limit: number): Buffer {
    const start = Math.max(from, this.size - limit, this.recentStart);
    return Buffer.from(this.recent.subarray(start - this.recentStart, this.size - this.recentStart));
  }

  /** Up to `limit` bytes from `from`, or from the next offset that was kept. */
  async read(from: number, limit: number): Promise<{ start: number; bytes: Buffer }> {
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

  /** The text since `from`. Where that is over `wanted` bytes, its head and tail, with `hint` on getting the rest. */
  async excerpt(from: number, wanted: number, hint: (offset: number) => string): Promise<string> {
    const end = this.size;
    const limit = Math.min(wanted, MEMORY_BYTES);
    if (end - from <= limit) return plainText(this.latest(from, limit));
    const tail = this.latest(from, Math.floor(limit / 2));
    const { start, bytes } = await this.read(from, Math.floor(limit / 2));
    const head = start === from ? bytes : bytes.subarray(0, 0);
    // Cut at line ends where they are near, so that half a line is not taken for a whole one.
    const [headEnd, tailStart] = [head.lastIndexOf("\n") + 1, tail.indexOf("\n") + 1];
    const headLines = headEnd > head.length / 2 ? head.subarray(0, headEnd) : head;
    const tailLines = tailStart < tail.length / 2 ? tail.subarray(tailStart) : tail;
    const gap = plural(end - from - headLines.length - tailLines.length, "byte");
    return `${plainText(headLines)}[… ${gap} left out; ${hint(from + headLines.length)} …]\n${plainText(tailLines)}`;
  }

  async discard(): Promise<void> {
    const { stored } = this;
    this.storing = false;
    this.stored = 0;
    if (stored > 0) await rm(this.file, { force: true }).catch(() => {});
  }
}

/** What a terminal would leave on the screen: no escape sequences, and of a progress line only its last state. */
export function plainText(bytes: Buffer): string {
  const lines = stripVTControlCharacters(bytes.toString()).split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}
