import { posix } from "node:path";
import picomatch from "picomatch";
import { fileUri, locate, placeBelow, uriBelow } from "../files/paths";
import type { RunEffect } from "../permissions/policy";
import { mentionsIn, readScript } from "../permissions/script";
import type { Files, Place } from "../ports/files";

const MAX_PATHS = 1000;
const MAX_PATH_LENGTH = 4096;

type Survey = Pick<RunEffect, "places" | "matches" | "strayRepository">;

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
  const strays = await Promise.all(gitFolders.map((path) => strayRepositoryAt(files, places.get(path))));
  return { places, matches, strayRepository: strays.find(Boolean) };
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
async function strayRepositoryAt(files: Files, folder: Place | undefined): Promise<string | undefined> {
  if (folder?.relative === undefined) return undefined;
  const root = fileUri(folder.real.slice(0, folder.real.length - folder.relative.length));
  let path = "";
  for (const name of ["", ...folder.relative.split("/").filter(Boolean)]) {
    path = posix.join(path, name);
    const entries = await files.list(uriBelow(root, path)).catch(() => []);
    if (entries.length === 0) break;
    const has = (wanted: string): boolean => entries.some((entry) => entry.name.toLowerCase() === wanted);
    if (has("head") && (has("objects") || has("commondir"))) return path === "." ? "The workspace" : path;
  }
  return undefined;
}
