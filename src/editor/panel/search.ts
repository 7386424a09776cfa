import { posix } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import fuzzysort from "fuzzysort";

const SLICE = 5_000;

/** The paths with every folder that holds one, which ends in a slash. */
export function withFolders(paths: string[]): string[] {
  const folders = new Set<string>();
  for (const path of paths) {
    let folder = posix.dirname(path);
    for (; folder !== "." && folder !== "/" && !folders.has(`${folder}/`); folder = posix.dirname(folder))
      folders.add(`${folder}/`);
  }
  return [...paths, ...folders];
}

/** The best fuzzy matches, a match in the name before one in the folders. It never holds the thread for long. */
export async function bestPaths(paths: string[], query: string, limit: number): Promise<string[]> {
  const letters = [...query.toLowerCase()];
  let best: { path: string; score: number }[] = [];
  for (let start = 0; start < paths.length; start += SLICE) {
    const candidates = paths.slice(start, start + SLICE).filter((path) => holdsInOrder(path.toLowerCase(), letters));
    const found = fuzzysort.go(query, candidates, { limit: limit * 5, threshold: 0 }).map(({ target, score }) => ({
      path: target,
      score: score + (fuzzysort.single(query, posix.basename(target))?.score ?? 0),
    }));
    // The library would otherwise keep an index of every path that it has seen, of about 1 KB each.
    fuzzysort.cleanup();
    best = [...best, ...found].sort((a, b) => b.score - a.score).slice(0, limit);
    await breathe();
  }
  return best.map(({ path }) => path);
}

function holdsInOrder(text: string, letters: string[]): boolean {
  let at = 0;
  return letters.every((letter) => {
    at = text.indexOf(letter, at) + 1;
    return at > 0;
  });
}
