import { type Dirent, lstatSync, readdirSync, readFileSync, realpathSync, type Stats } from "node:fs";

// A command can remove or lock any file at any moment, so these take a failure for absence. They are synchronous
// because they run before every command, where a trip to the thread pool costs more than the call.

export function realPathOf(path: string): string | undefined {
  return attempt(() => realpathSync.native(path));
}

export function statOf(path: string): Stats | undefined {
  return attempt(() => lstatSync(path, { throwIfNoEntry: false }));
}

export function entriesOf(folder: string): Dirent[] {
  return attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** Only of a plain file, since a pipe might never end. */
export function bytesOf(path: string): Buffer | undefined {
  return statOf(path)?.isFile() ? attempt(() => readFileSync(path)) : undefined;
}

export function textOf(path: string): string {
  return bytesOf(path)?.toString() ?? "";
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
