import { randomUUID } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** The part of the cleaner's script that runs what `ifKilled` has left in `$folder`. */
export const MEND = 'for script in "$folder"/mend-*; do sh "$script"; done';

/**
 * What a command may not do is undone after it, which a kill of our process would skip. So this leaves shell commands
 * in the sandbox's folder, for the cleaner that outlives us. Gives the function that takes them back.
 */
export function ifKilled(folder: string, commands: string[]): () => void {
  const path = join(folder, `mend-${randomUUID()}`);
  writeFileSync(path, commands.join("\n"));
  return () => rmSync(path, { force: true });
}
