import { randomUUID } from "node:crypto";
import { closeSync, constants, ftruncateSync, openSync, writeFileSync } from "node:fs";
import * as fs from "node:fs/promises";
import { dirname, join } from "node:path";
import { unlessMissing } from "../files/disk";

/** Writing this much takes so few microseconds that a kill hardly ever falls inside. */
const IN_PLACE_BYTES = 2 ** 16;

/**
 * Writes a file so that a kill leaves its old or its new bytes: a chat without storage has no way back from half a
 * write. A small file stays the same file, with its attributes and mounts, and is never empty on the way.
 */
export async function replaceFile(path: string, bytes: Uint8Array): Promise<void> {
  if (bytes.length > IN_PLACE_BYTES && (await swapIn(path, bytes))) return;
  const descriptor = openSync(path, constants.O_WRONLY | constants.O_CREAT);
  try {
    writeFileSync(descriptor, bytes);
    ftruncateSync(descriptor, bytes.length);
  } finally {
    closeSync(descriptor);
  }
}

/** False if a new file cannot take the place of the old: that has other names or owners, or its folder takes none. */
async function swapIn(path: string, bytes: Uint8Array): Promise<boolean> {
  const old = await unlessMissing(fs.lstat(path));
  if (!old?.isFile() || old.nlink > 1) return false;
  await fs.access(path, constants.W_OK);
  const partial = join(dirname(path), `.${randomUUID()}.partial`);
  try {
    await fs.writeFile(partial, bytes, { mode: 0o600, flag: "wx" });
    await fs.chown(partial, old.uid, old.gid);
    await fs.chmod(partial, old.mode);
    await fs.rename(partial, path);
    return true;
  } catch {
    await fs.rm(partial, { force: true });
    return false;
  }
}
