// Finds the files that a request is about, so that a small model need not search. Nothing here is shown to the model.
import { posix } from "node:path";
import { mayRead } from "../../agent/approval";
import type { Run } from "../../agent/turn";
import { listFiles } from "../../files/listing";
import { placeBelow } from "../../files/paths";
import { scan } from "../../tools/grep-scan";
import { areasOf } from "../../tools/search";
import { pacer } from "../../util";
import { best, scores, type Terms } from "./relevance";

const TEST = /(^|\/)(tests?|__tests__|spec)\/|(^|\/)test_|[._](test|spec)\./;
const NOT_SOURCE = /\.(md|txt|rst|lock|map|svg)$|-lock\.|\.min\./i;
const MOST_LISTED = 40;

export function listing(paths: string[]): string {
  return `The project's files: ${paths.slice(0, MOST_LISTED).join(", ")}${paths.length > MOST_LISTED ? ", …" : ""}`;
}

/** What looks like the path of a file, and is none of the project's. */
export function newPathsIn(text: string, paths: string[]): string[] {
  const words = text.match(/(?<![\w./:-])[\w-][\w./-]*\.[a-z]{1,4}\b(?![(/])/g) ?? [];
  const extensions = new Set(paths.map((path) => posix.extname(path)));
  return words.filter(
    (word) => (word.includes("/") || extensions.has(posix.extname(word))) && namedIn(word, paths).length === 0,
  );
}

export function isTest(path: string): boolean {
  return TEST.test(path);
}

/** The files that Read would show without asking, those nearest the top first. */
export async function projectFiles({ turn, signal }: Run): Promise<string[]> {
  const { workspace } = turn;
  if (workspace.files.roots().length === 0) return [];
  const pause = pacer();
  const found: { label: string; depth: number }[] = [];
  for (const { place } of await areasOf(workspace.files, undefined, undefined)) {
    for (const path of await listFiles(workspace, place, signal)) {
      const file = placeBelow(place, path);
      if (mayRead(turn, file)) found.push({ label: file.label, depth: path.split("/").length });
      await pause();
    }
  }
  return found.sort((a, b) => a.depth - b.depth || (a.label < b.label ? -1 : 1)).map(({ label }) => label);
}

/** The files that a text names, by their path or by the end of it. */
export function namedIn(text: string, paths: string[]): string[] {
  const words = new Set(text.replaceAll("\\", "/").match(/[\p{L}\d_.@/-]*[\p{L}\d]/gu));
  const named = [...words]
    .filter((word) => /[./]|file$/.test(word))
    .slice(0, 100)
    .flatMap(
      (word) =>
        paths.find((path) => path === word || (/^\.?\//.test(word) && word.endsWith(`/${path}`))) ??
        paths.find((path) => path.endsWith(`/${word}`)) ??
        [],
    );
  return [...new Set(named)];
}

/** The files that a file imports, going by the last part of each module's name. */
export function importedBy(text: string, paths: string[]): string[] {
  const modules = text.matchAll(/^(?:from|import) +([\w.]+)|(?:require\(|from )["'](\.[^"']*)["']/gm);
  const names = [...modules].map(
    ([, dotted, relative = ""]) => dotted?.split(".").at(-1) ?? posix.parse(relative).name,
  );
  return paths.filter((path) => names.includes(posix.parse(path).name) && !isTest(path) && !NOT_SOURCE.test(path));
}

/** The lines that match, by file. Files that Read would ask about are left out, as Grep leaves them out. */
export async function search(
  { turn, signal }: Run,
  pattern: string,
  ignoreCase: boolean,
): Promise<Map<string, string[]>> {
  const context = { turn, signal, mayRead: mayRead.bind(undefined, turn) };
  const query = { pattern, mode: "content" as const, ignoreCase, multiline: false, before: 0, after: 0 };
  const areas = await areasOf(turn.workspace.files, undefined, undefined);
  const found = await Promise.all(areas.map((area) => scan(context, { ...area, isFile: false }, query)));
  return new Map(found.flatMap(({ files }) => [...files].map(([path, hits]) => [path, hits.map(({ text }) => text)])));
}

/** Of these files, the few that fit the terms best. Source comes before tests and documents. */
export async function likeliest(run: Run, paths: string[], terms: Terms): Promise<string[]> {
  if (paths.length === 0) return [];
  const found = await Promise.all([...terms.keys()].map((term) => search(run, literal(term), true)));
  const texts = paths.map((path) => [path, ...found.flatMap((hits) => hits.get(path)?.slice(0, 20) ?? [])].join("\n"));
  const weight = (path = ""): number => (isTest(path) || NOT_SOURCE.test(path) ? 0.5 : 1);
  return best(
    paths,
    scores(texts, terms).map((score, index) => score * weight(paths[index])),
    2,
  );
}

export function literal(word: string): string {
  return word.replaceAll("$", "\\$");
}
