import { createHash } from "node:crypto";
import { basename, dirname, sep } from "node:path";
import { logged, pacer } from "../util";
import { findProgram } from "./find";
import { headOf } from "./git-head";
import type { Difference, Item } from "./items";
import type { Observed } from "./watcher";
import type { Workspace } from "./workspace";

/** So many answers fit in the output that is kept of a program. */
const BATCH = 2000;
const TIMEOUT_MS = 10_000;

/**
 * The paths that were as the old commit has them and are now as the new one has them, so that Git holds both versions.
 * If Git cannot tell, that is assumed of every path in the repository.
 */
export async function fromCommitToCommit(
  workspace: Workspace,
  moves: Observed["movedHeads"],
  differences: Difference[],
): Promise<Set<string>> {
  const paths = new Set<string>();
  const pause = pacer();
  for (const folder of new Set(moves.map((move) => move.folder))) {
    const own = moves.filter((move) => move.folder === folder);
    const inside = differences.filter(({ path }) => path.startsWith(folder + sep) && !/[\r\n]/.test(path));
    const names = inside.map(({ path }) => path.slice(folder.length + 1).replaceAll(sep, "/"));
    const blobs = await Promise.all(
      [own[0]?.from, own.at(-1)?.to].map((commit) => blobsOf(workspace, folder, commit, names)),
    ).catch(logged(workspace.log, `Git could not tell what is committed in ${folder}`));
    for (const [index, { path, before, after }] of inside.entries()) {
      await pause();
      if (!blobs || (isBlob(before, blobs[0]?.[index]) && isBlob(after, blobs[1]?.[index]))) paths.add(path);
    }
  }
  return paths;
}

/** Whether a file with these bytes is as the commit that is checked out has it. */
export async function isCommitted(workspace: Workspace, path: string, bytes: Buffer): Promise<boolean> {
  const head = workspace.trusted() && !/[\r\n]/.test(path) ? headAbove(path) : undefined;
  const [id] = await blobsOf(workspace, dirname(path), head, [`./${basename(path)}`]);
  return id !== undefined && hasId(bytes, id);
}

function headAbove(path: string): string | undefined {
  const folder = dirname(path);
  return folder === path ? undefined : (headOf(folder) ?? headAbove(folder));
}

/** The id that each name has in a commit. This only reads trees: no hook, filter or fetch runs. */
async function blobsOf(
  { processes }: Workspace,
  cwd: string,
  commit: string | undefined,
  names: string[],
): Promise<(string | undefined)[]> {
  if (commit === undefined || names.length === 0) return [];
  const git = findProgram("git");
  if (!git || !/^[0-9a-f]+$/.test(commit)) throw new Error("there is no git on PATH, or its HEAD cannot be read");
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "none" };
  const ids: (string | undefined)[] = [];
  for (let start = 0; start < names.length; start += BATCH) {
    const batch = names.slice(start, start + BATCH);
    const input = batch.map((name) => `${commit}:${name}\n`).join("");
    const options = { cwd, env, input, signal: AbortSignal.timeout(TIMEOUT_MS) };
    const { code, stdout, stderr } = await processes.run(git, ["cat-file", "--batch-check=%(objectname)"], options);
    if (code !== 0) throw new Error(stderr);
    const lines = stdout.split("\n");
    ids.push(...batch.map((_, index) => /^[0-9a-f]+$/.exec(lines[index] ?? "")?.[0]));
  }
  return ids;
}

/** A file that was too large to copy is given the benefit of the doubt, since it cannot be restored either way. */
function isBlob(item: Item | undefined, id: string | undefined): boolean {
  if (!item || !id) return !item && !id;
  const bytes = item.read?.();
  return !bytes || hasId(bytes, id);
}

function hasId(bytes: Buffer, id: string): boolean {
  const idOf = (content: Buffer): string =>
    createHash(id.length > 40 ? "sha256" : "sha1")
      .update(`blob ${content.length}\0`)
      .update(content)
      .digest("hex");
  // Git may store a file with other line ends than it checks out.
  return idOf(bytes) === id || idOf(Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1")) === id;
}
