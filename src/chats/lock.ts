import { randomUUID } from "node:crypto";
import { readdirSync, rmSync, statSync, utimes, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isAlive } from "../workspace/is-alive";

const RENEW_MS = 10_000;
/** A process id can be used again after a crash, so a lock also has to be renewed. */
const STALE_MS = 60_000;

/**
 * Makes the caller the only writer in `folder`, and gives the function that ends that; or undefined if there is one.
 * Each claimant writes its own file before it looks for others, so two can never both succeed.
 */
export function lock(folder: string): (() => void) | undefined {
  const own = `lock.${process.pid}.${randomUUID()}`;
  const path = join(folder, own);
  writeFileSync(path, "", { mode: 0o600 });
  const renewal = setInterval(() => utimes(path, new Date(), new Date(), () => {}), RENEW_MS).unref();
  const release = (): void => {
    clearInterval(renewal);
    rmSync(path, { force: true });
  };
  for (const name of readdirSync(folder).filter((name) => name.startsWith("lock.") && name !== own)) {
    const renewed = statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - renewed < STALE_MS && isAlive(Number(name.split(".")[1]))) {
      release();
      return undefined;
    }
    rmSync(join(folder, name), { force: true });
  }
  return release;
}
