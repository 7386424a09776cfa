import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Keeper } from "./keeper";

/** How many changes to the index are written at once, at most. */
const INDEX_PAGE = 1000;

/** Some bytes of the file. */
export interface Span {
  start: number;
  length: number;
}

/** The copy of a file, and what the file was like then. */
export interface Entry extends Span {
  mode: number;
  ctimeMs: number;
}

/** The index is a chain of these. A path without an entry has no copy any more. */
interface IndexPage {
  previous: Span | undefined;
  entries: { path: string; entry: Entry | undefined }[];
}

/** Where the copies will be after a crash, who puts them there, and their index as it was before a command. */
export interface Rescue {
  path: string;
  pid: number | undefined;
  index: Span | undefined;
}

/** Bytes kept in a temporary file that has no name, so nothing is left behind unless `rescue` asks for it. */
export class Copies {
  /** How many bytes it holds. */
  size = 0;
  private descriptor: number | undefined;
  private keeper: Keeper | undefined;
  private index: Span | undefined;
  private readonly unindexed = new Map<string, Entry | undefined>();

  /** Gives where they start. Throws if there is no room. */
  add(bytes: Buffer): number {
    const { length } = bytes;
    const start = this.size;
    if (fs.writeSync(this.open(), bytes, 0, length, start) < length) throw new Error("no space left on the device");
    this.size += length;
    return start;
  }

  reader(span: Span): () => Buffer {
    return () => readSpan(this.descriptor, span);
  }

  /** Notes which copy a path now has, if any. */
  list(path: string, entry: Entry | undefined): void {
    this.unindexed.set(path, entry);
    if (entry && this.unindexed.size % INDEX_PAGE === 0) this.writeIndex();
  }

  /** Has the copies, as they are listed now, survive a crash for as long as the file `note` exists. */
  rescue(note: string): Rescue | undefined {
    if (process.platform === "win32" || this.descriptor === undefined || !this.writeIndex()) return undefined;
    this.keeper ??= new Keeper(this.descriptor);
    return { ...this.keeper.saveBeside(note), index: this.index };
  }

  /** For good: what it held can no longer be read. */
  close(): void {
    this.keeper?.close();
    if (this.descriptor !== undefined) fs.closeSync(this.descriptor);
    this.descriptor = undefined;
  }

  /** False if there is no room. */
  private writeIndex(): boolean {
    if (this.unindexed.size === 0) return true;
    const entries = [...this.unindexed].map(([path, entry]) => ({ path, entry }));
    const bytes = Buffer.from(JSON.stringify({ previous: this.index, entries } satisfies IndexPage));
    try {
      this.index = { start: this.add(bytes), length: bytes.length };
    } catch {
      return false;
    }
    this.unindexed.clear();
    return true;
  }

  private open(): number {
    if (this.descriptor !== undefined) return this.descriptor;
    const path = join(tmpdir(), `ask-agent-${randomUUID()}`);
    this.descriptor = fs.openSync(path, "wx+", 0o600);
    fs.unlinkSync(path);
    return this.descriptor;
  }
}

export function readSpan(descriptor: number | undefined, { start, length }: Span): Buffer {
  const bytes = Buffer.alloc(length);
  const read = descriptor === undefined ? -1 : fs.readSync(descriptor, bytes, 0, length, start);
  if (read < length) throw new Error("the copy from before is gone");
  return bytes;
}

/** The copy of each path in a file that was rescued. */
export function readIndex(descriptor: number, last: Span | undefined): Map<string, Entry | undefined> {
  const found = new Map<string, Entry | undefined>();
  for (let span = last; span; ) {
    const page: IndexPage = JSON.parse(readSpan(descriptor, span).toString());
    for (const { path, entry } of page.entries) if (!found.has(path)) found.set(path, entry);
    span = page.previous;
  }
  return found;
}
