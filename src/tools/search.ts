import { setImmediate } from "node:timers/promises";
import { createContext, Script } from "node:vm";
import picomatch from "picomatch";
import { locate, rootNamedIn } from "../files/paths";
import type { Files, Place } from "../ports/files";
import { isRecord } from "../util";

// What Glob and Grep share: where to look, and a model's patterns run so that they cannot hang the editor.

export interface Area {
  place: Place;
  /** What is left of the glob below `place`. Undefined for everything. */
  glob: RegExp | undefined;
}

/** Where to search: `path` or else every root, and within it the folder that the glob begins with. */
export async function areasOf(files: Files, path: string | undefined, pattern: string | undefined): Promise<Area[]> {
  const roots = files.roots();
  const { base, glob } = splitGlob(pattern ?? "");
  const anchored = /^([/~]|[a-z]:\/)/i.test(base) || (!path && rootNamedIn(roots, base));
  if (anchored) return [{ place: await locate(files, base), glob }];
  const starts = path && path !== "." ? [path] : roots.map(({ uri }) => uri);
  if (starts.length === 0) throw new Error("No folder is open. Give an absolute path to search in.");
  const places = await Promise.all(starts.map(async (start) => locate(files, base, await locate(files, start))));
  return places.map((place) => ({ place, glob }));
}

function splitGlob(input: string): { base: string; glob: RegExp | undefined } {
  const pattern = process.platform === "win32" ? input.replaceAll("\\", "/") : input;
  if (pattern === "") return { base: "", glob: undefined };
  if (pattern.length > 1000) throw new Error("The limit for a glob is 1,000 characters.");
  const negated = /^!(?!\()/.test(pattern) ? "!" : "";
  const parts = pattern.slice(negated.length).replace(/\/$/, "/**").split("/");
  const literal = negated ? 0 : parts.findIndex((part, index) => /[*?[{\\|]/.test(part) || index === parts.length - 1);
  const list = /^\*[^{}]*,/.test(pattern) ? `{${pattern.replaceAll(", ", ",")}}` : parts[0];
  const rest = parts.length === 1 ? `**/${list}` : parts.slice(literal).join("/");
  // Round brackets are common in folder names, and mean something in a glob only after one of these signs.
  const escaped = rest.replace(/(?<![*?+@!\\])\(([^()|]*)\)/g, "\\($1\\)");
  const base = parts.slice(0, literal).join("/") || (pattern.startsWith("/") ? "/" : "");
  return { base, glob: picomatch.makeRe(negated + escaped, { dot: true, flags: "s" }) };
}

const BATCH = 2000;
const BATCH_MS = 250;
let sandbox: { context: Record<string, unknown>; script: Script } | undefined;

/** Where `pattern` first matches in each text, or -1. Only a script's timeout can interrupt a backtracking match. */
export async function positionsOf(pattern: RegExp, texts: string[]): Promise<number[]> {
  sandbox ??= { context: createContext(), script: new Script("work()") };
  const positions: number[] = [];
  for (let start = 0; start < texts.length; start += BATCH) {
    if (start > 0) await setImmediate();
    sandbox.context.work = (): number[] => texts.slice(start, start + BATCH).map((text) => text.search(pattern));
    try {
      positions.push(...sandbox.script.runInContext(sandbox.context, { timeout: BATCH_MS }));
    } catch (error) {
      if (!isRecord(error) || error.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      throw new Error("The pattern takes too long to match. Use fewer wildcards and no nested repetition.");
    } finally {
      sandbox.context.work = undefined;
    }
  }
  return positions;
}

export async function matching(glob: RegExp | undefined, paths: string[]): Promise<string[]> {
  const positions = glob && (await positionsOf(glob, paths));
  return positions ? paths.filter((_, index) => positions[index] === 0) : paths;
}

/** The first lines that fit, and at least one. */
export function fitting(lines: string[], limit: number): string[] {
  let size = 0;
  const over = lines.findIndex((line) => {
    size += line.length + 1;
    return size > limit - 300;
  });
  return over < 0 ? lines : lines.slice(0, Math.max(over, 1));
}

/** Those areas that exist. Throws if the caller named a path that does not. */
export async function existing(
  files: Files,
  areas: Area[],
  path: string | undefined,
): Promise<(Area & { isFile: boolean })[]> {
  const stats = await Promise.all(areas.map(({ place }) => files.stat(place.uri)));
  if (path && stats.every((stat) => !stat)) throw new Error(`${areas[0]?.place.label} does not exist.`);
  return areas.flatMap((area, index) => {
    const kind = stats[index]?.kind;
    if (kind === "other") throw new Error(`${area.place.label} is a pipe, socket or device, which cannot be searched.`);
    return kind ? [{ ...area, isFile: kind === "file" }] : [];
  });
}
