import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Bytes kept in a temporary file that has no name, so nothing is left behind however the process ends. */
export class Copies {
  /** How many bytes it holds. */
  size = 0;
  private descriptor: number | undefined;

  /** Gives the function that reads them again. Throws if there is no room. */
  add(bytes: Buffer): () => Buffer {
    const descriptor = this.open();
    const { length } = bytes;
    const start = this.size;
    if (fs.writeSync(descriptor, bytes, 0, length, start) < length) throw new Error("no space left on the device");
    this.size += length;
    return this.reader(start, length);
  }

  /** For good: what it held can no longer be read. */
  close(): void {
    if (this.descriptor !== undefined) fs.closeSync(this.descriptor);
    this.descriptor = undefined;
  }

  /** A method of its own, since a closure made in `add` could keep the bytes in memory. */
  private reader(start: number, length: number): () => Buffer {
    return () => {
      const bytes = Buffer.alloc(length);
      const read = this.descriptor === undefined ? -1 : fs.readSync(this.descriptor, bytes, 0, length, start);
      if (read < length) throw new Error("the copy from before is gone");
      return bytes;
    };
  }

  private open(): number {
    if (this.descriptor !== undefined) return this.descriptor;
    const path = join(tmpdir(), `ask-agent-${randomUUID()}`);
    this.descriptor = fs.openSync(path, "wx+", 0o600);
    fs.unlinkSync(path);
    return this.descriptor;
  }
}
