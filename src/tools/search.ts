import { setImmediate } from "node:timers/promises";
import { runInNewContext } from "node:vm";
import picomatch from "picomatch";
import type { ToolContext } from "../agent/turn";
import { Missing } from "../files/document";
import { plainName } from "../files/nearest";
import { locate, rootNamedIn } from "../files/paths";
import type { Files, Place } from "../ports/files";
import { isRecord, logged, plural } from "../util";
import { explainMissing, nearestPaths } from "./missing";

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
  // So are square and curly ones, as in app/[...slug], which a glob reads as a choice. Either reading counts.
  const asNames = (text: string): string => text.replace(/(?<!\\)([[\]]|\{(?![^{}]*,)|(?<!,[^{}]*)\})/g, "\\$1");
  const readings = new Set([escaped, asNames(escaped), escaped.replace(/^.*\//s, asNames)]);
  const source = [...readings].map((reading) => picomatch.makeRe(plainName(reading), { dot: true }).source).join("|");
  const base = parts.slice(0, literal).join("/") || (pattern.startsWith("/") ? "/" : "");
  return { base, glob: new RegExp(negated ? `^(?!${source})` : source, "s") };
}

const BATCH = 2000;
const BATCH_MS = 250;

/** Runs work with a model's pattern. Only a script's timeout can interrupt a backtracking match. */
export function withinTime<T>(work: () => T): T {
  try {
    return runInNewContext("work()", { work }, { timeout: BATCH_MS });
  } catch (error) {
    if (!isRecord(error) || error.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new Error("The pattern takes too long to match. Use fewer wildcards and no nested repetition.");
  }
}

/** Where `pattern` first matches in each text, or -1. */
export async function positionsOf(pattern: RegExp, texts: string[]): Promise<number[]> {
  const positions: number[] = [];
  for (let start = 0; start < texts.length; start += BATCH) {
    if (start > 0) await setImmediate();
    positions.push(...withinTime(() => texts.slice(start, start + BATCH).map((text) => text.search(pattern))));
  }
  return positions;
}

export async function matching(glob: RegExp | undefined, paths: string[]): Promise<string[]> {
  const positions = glob && (await positionsOf(glob, paths.map(plainName)));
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

export type ExistingArea = Area & { isFile: boolean };

/** Those areas that exist. Throws if the caller named a path that does not. */
export async function existing(context: ToolContext, areas: Area[], path: string | undefined): Promise<ExistingArea[]> {
  const stats = await Promise.all(areas.map(({ place }) => context.turn.workspace.files.stat(place.uri)));
  if (path && areas[0] && stats.every((stat) => !stat)) await explainMissing(context, new Missing(areas[0].place));
  return areas.flatMap((area, index) => {
    const kind = stats[index]?.kind;
    if (kind === "other") throw new Error(`${area.place.label} is a pipe, socket or device, which cannot be searched.`);
    return kind ? [{ ...area, isFile: kind === "file" }] : [];
  });
}

export const UNREADABLE = "[Some files or folders could not be read, so there may be more.]";
const SECOND_LOOK_MS = 1000;
const NAMED_FILES = 10;

/**
 * Lines for a search that has found nothing, where that would mislead: its folder does not exist, or `look` finds
 * files among those that are left out. It only names them, since they are mostly generated.
 */
export async function secondLook(
  context: ToolContext,
  [first]: Area[],
  searched: ExistingArea[],
  look: (area: ExistingArea, signal: AbortSignal) => Promise<string[]>,
): Promise<string[]> {
  if (first && searched.length === 0) {
    const hint = await nearestPaths(context, first.place);
    return hint ? [`[${first.place.label} does not exist. ${hint}]`] : [];
  }
  const signal = AbortSignal.any([context.signal, AbortSignal.timeout(SECOND_LOOK_MS)]);
  const failed = logged(context.turn.workspace.log, "Searching ignored files");
  const found = await Promise.all(searched.map((area) => look(area, signal).catch(failed)));
  const labels = found.flatMap((part) => part ?? []).sort();
  if (labels.length === 0) return found.includes(undefined) ? ["[Ignored files were not searched.]"] : [];
  const more = labels.length > NAMED_FILES ? ` and ${plural(labels.length - NAMED_FILES, "other")}` : "";
  return [`[Ignored or binary files do match: ${labels.slice(0, NAMED_FILES).join(", ")}${more}. Name one to use it.]`];
}
