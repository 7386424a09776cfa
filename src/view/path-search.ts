import { posix } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import fuzzysort from "fuzzysort";

const SLICE = 10_000;
/** Scoring a path costs far more than testing it, so only this many of each slice are scored. */
const SHORTLIST = 300;

/** The paths with every folder that holds one, which ends in a slash. */
export function withFolders(paths: string[]): string[] {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1)) {
      const folder = path.slice(0, end + 1);
      if (folders.has(folder)) break;
      folders.add(folder);
    }
  }
  return paths.concat([...folders]);
}

/** The best fuzzy matches, a match in the name before one in the folders. It never holds the thread for long. */
export async function bestPaths(paths: string[], query: string, limit: number): Promise<string[]> {
  const wanted = query.toLowerCase();
  const shortlist: string[] = [];
  for (let start = 0; start < paths.length; start += SLICE) {
    const ranked = paths
      .slice(start, start + SLICE)
      .map((path) => ({ path, rank: roughRank(path.toLowerCase(), wanted) }));
    const best = ranked.filter(({ rank }) => rank > 0).sort((a, b) => b.rank - a.rank || a.path.length - b.path.length);
    shortlist.push(...best.slice(0, SHORTLIST).map(({ path }) => path));
    await breathe();
  }
  const scored = fuzzysort
    .go(query, shortlist, { limit: 0, threshold: 0 })
    .map(({ target, score }) => ({ target, score }));
  for (const match of scored) match.score += fuzzysort.single(query, posix.basename(match.target))?.score ?? 0;
  // The library would otherwise keep an index of every path that it has seen.
  fuzzysort.cleanup();
  return scored
    .sort((a, b) => b.score - a.score)
    .slice(0, limit)
    .map(({ target }) => target);
}

/** 0 for no match. More for one in the name, and for one without gaps. */
function roughRank(path: string, query: string): number {
  if (!holdsInOrder(path, query, 0)) return 0;
  const name = path.lastIndexOf("/", path.length - 2) + 1;
  return (
    1 + Number(path.includes(query)) + Number(holdsInOrder(path, query, name)) + Number(path.includes(query, name))
  );
}

function holdsInOrder(text: string, letters: string, from: number): boolean {
  let at = from;
  for (const letter of letters) {
    at = text.indexOf(letter, at) + 1;
    if (at === 0) return false;
  }
  return true;
}
