import { readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";

/** Empty if there is no such file. */
export function readText(path: string): string {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8") : "";
  } catch {
    return "";
  }
}

/**
 * The commit that the repository in `folder` has checked out, or undefined before its first. It is read from the
 * files, because starting git twice would take longer than most commands do.
 */
export function headOf(folder: string): string | undefined {
  // In a submodule or a linked worktree, .git is a file that names the real folder.
  const own = resolve(folder, /^gitdir: (.+)/.exec(readText(join(folder, ".git")))?.[1] ?? ".git");
  const common = resolve(own, readText(join(own, "commondir")).trim());
  const head = readText(join(own, "HEAD")).trim();
  const ref = /^ref: (.+)/.exec(head)?.[1];
  if (ref === undefined) return head || undefined;
  const packed = (): string | undefined => {
    const refs = readText(join(common, "packed-refs"));
    const end = refs.indexOf(` ${ref}\n`);
    return end < 0 ? undefined : refs.slice(refs.lastIndexOf("\n", end) + 1, end);
  };
  // A reftable is binary, so any change to one counts as a move.
  return readText(join(common, ref)).trim() || packed() || readText(join(own, "reftable", "tables.list")) || undefined;
}
