import { isAbsolute, posix } from "node:path";
import picomatch from "picomatch";
import { fileUri, locate, placeBelow, uriBelow } from "../files/paths";
import type { RunEffect } from "../permissions/policy";
import { mentionsIn, readScript } from "../permissions/script";
import type { Files, Place } from "../ports/files";

const MAX_PATHS = 1000;
const MAX_PATH_LENGTH = 4096;
/** Settings of git that name a program which a query may run, or another file that could. Git LFS is taken on trust. */
const PROGRAM_SETTING =
  /\b(fsmonitor|textconv|external|command|clean|smudge|process|program)\s*=(?!\s*(true|false|git-lfs [\w %-]+)\s*$)|\[\s*include|\b(worktreeconfig|partialclone|promisor)\b/im;

type Survey = Pick<RunEffect, "places" | "matches" | "strayRepository" | "gitRunsPrograms">;

/** Finds out on disk what the gate must know about a command that starts in `folder`. */
export async function surveyCommand(files: Files, run: Omit<RunEffect, "kind">, folder: Place): Promise<Survey> {
  const script = readScript(run);
  const gitFolders = [...new Set(script.gitFolders)];
  const paths = new Set([...mentionsIn(script).map(({ path }) => path), ...gitFolders]);
  if (paths.size > MAX_PATHS) throw new Error(`The command names over ${MAX_PATHS} paths. Split it up.`);
  const places = new Map([[".", folder]]);
  const matches = new Map<string, Place[]>();
  // A path that cannot be found is left out, and so counts as unknown to the gate.
  await Promise.allSettled(
    [...paths]
      .filter((path) => path !== "." && path.length <= MAX_PATH_LENGTH)
      .map(async (path) => {
        const place = await locate(files, path, folder);
        if (/[*?[]/.test(posix.basename(path))) matches.set(path, await filesMatching(files, path, folder));
        places.set(path, place);
      }),
  );
  const repositories = await Promise.all(gitFolders.map((path) => repositoryAt(files, places.get(path))));
  const strayRepository = repositories.find((found) => found.strayRepository)?.strayRepository;
  return { places, matches, strayRepository, gitRunsPrograms: repositories.some((found) => found.gitRunsPrograms) };
}

async function filesMatching(files: Files, pattern: string, base: Place): Promise<Place[]> {
  const folder = await locate(files, posix.dirname(pattern), base);
  if (folder.relative === undefined) return [];
  const fits = picomatch(posix.basename(pattern), { windows: false });
  const entries = (await files.list(folder.uri)).filter(({ name }) => fits(name));
  return Promise.all(
    entries.map(({ name, link }) => (link ? locate(files, `./${name}`, folder) : placeBelow(folder, name))),
  );
}

/** Git takes any folder with a HEAD in it for a repository, and a clone can bring one along with its configuration. */
async function repositoryAt(files: Files, folder: Place | undefined): Promise<Survey> {
  if (folder?.relative === undefined) return {};
  const root = fileUri(folder.real.slice(0, folder.real.length - folder.relative.length));
  let path = "";
  let gitRunsPrograms = false;
  for (const name of ["", ...folder.relative.split("/").filter(Boolean)]) {
    path = posix.join(path, name);
    const entries = await files.list(uriBelow(root, path)).catch(() => []);
    if (entries.length === 0) break;
    const has = (wanted: string): boolean => entries.some((entry) => entry.name.toLowerCase() === wanted);
    if (has("head") && (has("objects") || has("commondir"))) {
      return { strayRepository: path === "." ? "The workspace" : path };
    }
    if (has(".git")) gitRunsPrograms ||= await namesPrograms(files, uriBelow(root, path));
  }
  return { gitRunsPrograms };
}

/** A folder that came as an archive has its sender's `.git`. */
async function namesPrograms(files: Files, checkout: string): Promise<boolean> {
  const textOf = async (uri: string): Promise<string> =>
    new TextDecoder().decode(await files.scan(uri).catch(() => undefined)).trim();
  const from = (base: string, path: string): string => (isAbsolute(path) ? fileUri(path) : uriBelow(base, path));
  // In a worktree or submodule, `.git` is a file that says where the repository is.
  const own = from(checkout, /^gitdir: (.+)/.exec(await textOf(uriBelow(checkout, ".git")))?.[1] ?? ".git");
  const shared = from(own, await textOf(uriBelow(own, "commondir")));
  const config = await textOf(uriBelow(shared, "config"));
  const hooksPath = [...config.matchAll(/hookspath\s*=\s*"?([^"\r\n]+)/gi)].at(-1)?.[1];
  const hooks = hooksPath ? from(checkout, hooksPath) : uriBelow(shared, "hooks");
  return PROGRAM_SETTING.test(config) || (await files.stat(uriBelow(hooks, "post-index-change"))) !== undefined;
}
