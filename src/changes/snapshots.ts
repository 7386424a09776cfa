import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { messageOf, pacer } from "../util";

const QUOTA = 2 ** 30;
const PROBE_BYTES = 2 ** 14;
const SLICE = 2 ** 20;

export async function digest(bytes: Uint8Array): Promise<string> {
  const hash = createHash("sha256");
  const pause = pacer();
  for (let start = 0; start < bytes.length; start += SLICE) {
    hash.update(bytes.subarray(start, start + SLICE));
    await pause();
  }
  return hash.digest("hex");
}

/** One chat's copies of file contents, named by their hash. Past the quota, those unused for longest go. */
export class Snapshots {
  /** Sizes by hash, oldest first. */
  private index: Promise<Map<string, number>> | undefined;
  private used = 0;
  /** What found no room on the disk, by hash. */
  private readonly held = new Map<string, Uint8Array>();

  constructor(
    readonly folder: string,
    private readonly quota = QUOTA,
  ) {}

  /** Gives the hash once the bytes are stored. */
  async put(bytes: Uint8Array): Promise<string> {
    const hash = await digest(bytes);
    try {
      this.index ??= this.load();
      const sizes = await this.index;
      // A power cut can leave a file that has the right name and nothing in it.
      if (sizes.get(hash) !== bytes.length) await this.write(hash, bytes);
      this.used += bytes.length - (sizes.get(hash) ?? 0);
      sizes.delete(hash);
      sizes.set(hash, bytes.length);
      if (this.used > this.quota) await this.trim(sizes, hash);
      return hash;
    } catch (error) {
      this.index = undefined;
      throw error;
    }
  }

  /** For bytes that have no other place: if they cannot be stored, they wait in memory until there is room. */
  async hold(bytes: Uint8Array): Promise<string> {
    return this.put(bytes).catch(async () => {
      const hash = await digest(bytes);
      this.held.set(hash, bytes);
      return hash;
    });
  }

  /** Stores what waits in memory, and tries whether there is room for more. Gives the reason if there is none. */
  async check(): Promise<string | undefined> {
    try {
      await this.flush();
      const probe = this.path("probe.partial");
      mkdirSync(this.path(""), { recursive: true, mode: 0o700 });
      try {
        writeFileSync(probe, Buffer.alloc(PROBE_BYTES));
      } finally {
        rmSync(probe, { force: true });
      }
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }

  /** Stores what waits in memory. */
  async flush(): Promise<void> {
    for (const bytes of this.held.values()) this.held.delete(await this.put(bytes));
  }

  /** Undefined if the snapshot is gone or damaged. */
  async get(hash: string): Promise<Uint8Array | undefined> {
    const bytes = this.held.get(hash) ?? (await readFile(this.path(hash)).catch(() => undefined));
    return bytes && (await digest(bytes)) === hash ? bytes : undefined;
  }

  path(hash: string): string {
    return join(this.folder, "snapshots", hash);
  }

  /** Writes a copy that a person can find by its name, and that the quota leaves alone. Gives its path. */
  async setAside(label: string, bytes: Uint8Array): Promise<string> {
    const folder = join(this.folder, "copies", (await digest(bytes)).slice(0, 12));
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const path = join(folder, basename(label));
    await writeFile(path, bytes, { mode: 0o600 });
    return path;
  }

  private async write(hash: string, bytes: Uint8Array): Promise<void> {
    const partial = this.path(`${randomUUID()}.partial`);
    try {
      await writeFile(partial, bytes, { mode: 0o600 });
      await rename(partial, this.path(hash));
    } catch (error) {
      await rm(partial, { force: true });
      throw error;
    }
  }

  private async trim(sizes: Map<string, number>, newest: string): Promise<void> {
    for (const [hash, size] of sizes) {
      if (this.used <= this.quota || hash === newest) return;
      sizes.delete(hash);
      this.used -= size;
      await rm(this.path(hash), { force: true });
    }
  }

  private async load(): Promise<Map<string, number>> {
    await mkdir(this.path(""), { recursive: true, mode: 0o700 });
    const names = (await readdir(this.path(""))).filter((name) => !name.endsWith(".partial"));
    const found = await Promise.all(names.map(async (name) => ({ name, stats: await stat(this.path(name)) })));
    found.sort((a, b) => a.stats.mtimeMs - b.stats.mtimeMs);
    this.used = found.reduce((sum, { stats }) => sum + stats.size, 0);
    return new Map(found.map(({ name, stats }) => [name, stats.size]));
  }
}
