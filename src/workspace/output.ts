import { appendFileSync, mkdirSync } from "node:fs";
import { open, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { plural } from "../util";

/** At least this much of the end is in memory, and output that is no longer than twice this never reaches the disk. */
export const MEMORY_BYTES = 128 * 1024;
export const LOG_BYTES = 64 * 1024 * 1024;
/** How much of each end is looked at for an excerpt. Progress bars shrink to nothing, so it is far more than is shown. */
const COLLAPSED_BYTES = 4 * 1024 * 1024;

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

  /** The text since `from`. Where that is over `wanted` characters, its head and tail, with `hint` on getting the rest. */
  async excerpt(from: number, wanted: number, hint: (offset: number) => string): Promise<string> {
    const end = this.size;
    const limit = Math.min(wanted, MEMORY_BYTES);
    if (end - from <= limit) return plainText(this.latest(from, limit));
    const [first = Buffer.of()] = await this.stretches(from, Math.min(end, from + COLLAPSED_BYTES));
    const head = fittingLines(first, Math.floor(limit / 2), "head");
    const last = await this.stretches(Math.max(from + head.used, end - COLLAPSED_BYTES), end);
    const tail = fittingLines(last.at(-1) ?? Buffer.of(), limit - head.text.length, "tail");
    const gap = end - from - head.used - tail.used;
    if (gap === 0) return head.text + tail.text;
    return `${head.text}[… ${plural(gap, "byte")} left out; ${hint(from + head.used)} …]\n${tail.text}`;
  }

  /** The bytes from `from` to `to`: one stretch, and another after each part that was not kept. */
  private async stretches(from: number, to: number): Promise<Buffer[]> {
    const stretches: Buffer[][] = [[]];
    for (let at = from; at < to; ) {
      const { start, bytes } = await this.read(at, to - at);
      if (bytes.length === 0) break;
      if (start > at) stretches.push([]);
      stretches.at(-1)?.push(bytes.subarray(0, Math.max(0, to - start)));
      at = start + bytes.length;
    }
    return stretches.map((parts) => Buffer.concat(parts));
  }

  async discard(): Promise<void> {
    const { stored } = this;
    this.storing = false;
    this.stored = 0;
    if (stored > 0) await rm(this.file, { force: true }).catch(() => {});
  }
}

/** The plain text of the lines at one end that fit in `room` characters, and how many bytes they were. */
function fittingLines(bytes: Buffer, room: number, side: "head" | "tail"): { text: string; used: number } {
  let [text, used] = ["", 0];
  while (used < bytes.length) {
    const rest = side === "head" ? bytes.subarray(used) : bytes.subarray(0, bytes.length - used);
    const take = (size: number): Buffer => (side === "head" ? rest.subarray(0, size) : rest.subarray(-size));
    const length = side === "head" ? rest.indexOf(10) + 1 : rest.length - rest.subarray(0, -1).lastIndexOf(10) - 1;
    let line = take(length || rest.length);
    const cut = text.length + plainText(line).length > room;
    // Half a line could be taken for a whole one, so only a very long one is cut.
    if (cut && text.length >= room / 2) break;
    if (cut) line = take(room - text.length);
    text = side === "head" ? text + plainText(line) : plainText(line) + text;
    used += line.length;
    if (cut) break;
  }
  return { text, used };
}

/** What a terminal would leave on the screen: no escape sequences, and of a progress line only its last state. */
export function plainText(bytes: Buffer): string {
  const returns = ["\x1B[G", "\x1B[0G", "\x1B[1G"].reduce(
    (text, move) => text.replaceAll(move, "\r"),
    bytes.toString(),
  );
  const lines = stripVTControlCharacters(returns).split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}
