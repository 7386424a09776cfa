import { type ParsedPath, posix } from "node:path";
import { diffChars } from "diff";
import type { Files, Place } from "../ports/files";
import { pacer } from "../util";
import { locate, uriBelow } from "./paths";

// What a model may have meant by a path that does not exist.

const MAX_TYPOS = 3;
const MAX_LEVELS = 12;

/** One spelling for names that look alike: kinds of space, curly quotes, and accents as one or two characters. */
export function plainName(name: string): string {
  return /^[ -~]*$/.test(name) ? name : name.normalize("NFKC").replace(/[‘’]/g, "'").replace(/[“”]/g, '"');
}

/** The existing path that differs from this one only in case or in characters that look alike. */
export async function lookalike(files: Files, place: Place): Promise<Place | undefined> {
  const fold = (name: string): string => plainName(name).toLowerCase();
  const find = async (uri: string, [name, ...above]: string[]): Promise<string | undefined> => {
    if (await files.stat(uri)) return uri;
    const folder = name ? await find(uriBelow(uri, ".."), above) : undefined;
    const entry = folder && (await files.list(folder)).find((other) => fold(other.name) === fold(name ?? ""));
    return entry ? uriBelow(folder, entry.name) : undefined;
  };
  const uri = await find(place.uri, place.label.split("/").reverse().slice(0, MAX_LEVELS));
  return uri === undefined ? undefined : locate(files, uri);
}

/** Those of `paths` whose name is like that of `wanted`, the likeliest first. */
export async function likest(wanted: string, paths: string[]): Promise<string[]> {
  const own = posix.parse(wanted.toLowerCase());
  const folders = own.dir.split("/");
  const pause = pacer();
  const scored: { path: string; distance: number; shared: number }[] = [];
  for (const path of paths) {
    await pause();
    const other = posix.parse(path.toLowerCase());
    const distance = distanceOf(own, other);
    if (distance === undefined) continue;
    scored.push({ path, distance, shared: other.dir.split("/").filter((name) => folders.includes(name)).length });
  }
  scored.sort((a, b) => a.distance - b.distance || b.shared - a.shared || a.path.length - b.path.length);
  return scored.map(({ path }) => path);
}

function distanceOf(own: ParsedPath, other: ParsedPath): number | undefined {
  if (own.name === other.name) return own.ext === other.ext ? 0 : 1;
  const maxEditLength = Math.min(MAX_TYPOS, Math.floor(own.name.length / 2));
  if (own.ext !== other.ext || Math.abs(own.name.length - other.name.length) > maxEditLength) return undefined;
  const changes = diffChars(own.name, other.name, { maxEditLength });
  return changes?.reduce((sum, { added, removed, count }) => sum + (added || removed ? count : 0), 1);
}
