import { locate } from "../files/paths";
import type { FileStat, Files, Place } from "../ports/files";

const MAX_TYPED = 20;

/** What is at a path that someone has written in a text, if anything. */
export async function lookUp(
  files: Files,
  path: string,
): Promise<{ place: Place; kind: FileStat["kind"] } | undefined> {
  // Most such texts are not paths at all.
  const place = await locate(files, path).catch(() => undefined);
  // Merely looking at a network share signs in to it.
  if (!place || (place.relative === undefined && place.real.startsWith("//"))) return undefined;
  const stat = await files.stat(place.uri).catch(() => undefined);
  return stat && { place, kind: stat.kind };
}

/** The files that a message names as `@path`. A bare word is too easily a folder's name, so that needs a slash. */
export async function typedPlaces(files: Files, text: string): Promise<Place[]> {
  const words = new Set([...text.matchAll(/(?<![^\s(])@(\S{1,300})/g)].map(([, word = ""]) => word));
  const found = [...words].slice(0, MAX_TYPED).map(async (word) => {
    const at = (await lookUp(files, word)) ?? (await lookUp(files, word.replace(/(:\d+|['’]s)?[.,;:!?)]*$/, "")));
    return at?.place.relative && (at.kind === "file" || word.includes("/")) ? [at.place] : [];
  });
  return (await Promise.all(found)).flat();
}
