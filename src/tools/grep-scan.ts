import { posix } from "node:path";
import type { ToolContext } from "../agent/turn";
import { BinaryFile, openDocument } from "../files/document";
import { ignoringIn, listFiles, namesFrom } from "../files/listing";
import { isNotebook } from "../files/notebook";
import { locate, placeBelow, uriBelow } from "../files/paths";
import type { Files, Place, Ripgrep } from "../ports/files";
import { messageOf, pacer, plural } from "../util";
import { type ExistingArea, matching, positionsOf, UNREADABLE, withinTime } from "./search";

export const MAX_WIDTH = 500;
const MAX_HITS = 20_000;
const MAX_SECONDS = 60;
const READ_AT_ONCE = 32;
/** Installed packages and caches. Like node_modules, they are too large to look through after each empty search. */
const BULKY = [
  ".venv",
  "venv",
  "site-packages",
  "__pycache__",
  ".mypy_cache",
  ".tox",
  ".cache",
  ".gradle",
  ".next",
  "target",
];
/** Patterns of characters that JSON does not escape. What they match in a notebook's cells, they match in its file. */
const SAME_IN_JSON = /^(?:[\w |():,;-]|\\[.()[\]]|\.\*)+$/;

export interface Query {
  pattern: string;
  mode: "content" | "files_with_matches" | "count";
  ignoreCase: boolean;
  before: number;
  after: number;
  /** A match may span lines, and a dot matches a line end. */
  multiline: boolean;
  extensions?: string[];
  /** Also search what is ignored, and what turns out to be binary, but nothing bulky. */
  ignoredToo?: boolean;
}

/** A line that matches, or with no `column` one around it. Outside the content mode, `text` is a file's count. */
export interface Hit {
  line: number;
  column?: number;
  text: string;
}

export interface Found {
  /** By label. */
  files: Map<string, Hit[]>;
  incomplete?: string;
}

/** One search of one area. A file that is withheld leaves no trace in it, not even in a count. */
interface Scan {
  context: Pick<ToolContext, "turn" | "signal" | "mayRead">;
  query: Query;
  signal: AbortSignal;
  /** Of these paths below the area, those that the glob names and that may be shown. */
  admit(paths: string[]): Promise<Map<string, Place>>;
  unreadable(): void;
  /** False once there are enough. */
  add(place: Place, hits: Hit[]): boolean;
}

export async function scan(context: Scan["context"], area: ExistingArea, query: Query): Promise<Found> {
  const { workspace } = context.turn;
  const { place, isFile } = area;
  const found: Found = { files: new Map() };
  const timeout = AbortSignal.timeout(MAX_SECONDS * 1000);
  const pause = pacer();
  let count = 0;
  const work: Scan = {
    context,
    query,
    signal: AbortSignal.any([context.signal, timeout]),
    async admit(paths) {
      if (isFile) return new Map(paths.map((path) => [path, place]));
      const admitted = new Map<string, Place>();
      for (const path of await matching(area.glob, paths)) {
        if (query.extensions?.every((extension) => !path.toLowerCase().endsWith(`.${extension}`))) continue;
        if (query.ignoredToo && path.split("/").some((name) => BULKY.includes(name))) continue;
        const file = placeBelow(place, path);
        // A folder outside the workspace has been approved by now, but not the secrets in it.
        if (context.mayRead({ ...file, relative: file.relative ?? path })) admitted.set(path, file);
        await pause();
      }
      return admitted;
    },
    unreadable() {
      found.incomplete ??= UNREADABLE;
    },
    add({ label }, hits) {
      if (hits.length > 0) found.files.set(label, (found.files.get(label) ?? []).concat(hits.slice(0, MAX_HITS)));
      count += hits.length;
      if (count >= MAX_HITS) found.incomplete = `[Stopped after ${plural(MAX_HITS, "result")}. Narrow the search.]`;
      return count < MAX_HITS;
    },
  };

  try {
    const ripgrep = workspace.ripgrep(isFile ? uriBelow(place.uri, "..") : place.uri);
    const name = posix.basename(place.label === "." ? place.real : place.label);
    const listing = { ignoredToo: query.ignoredToo, unreadable: work.unreadable };
    if (ripgrep) await withRipgrep(work, ripgrep, place, isFile ? name : undefined);
    else await withoutRipgrep(work, isFile ? [name] : await listFiles(workspace, place, work.signal, listing));
  } catch (error) {
    if (!timeout.aborted || context.signal.aborted) throw error;
    found.incomplete = `[Stopped after ${MAX_SECONDS} seconds. Narrow the search with path or glob.]`;
  }
  return found;
}

/** The model sees every line end as "\n", and ripgrep sees the file's own. */
function withAnyLineEnd(pattern: string): string {
  return pattern.replace(/\[(?:\\.|[^\]\\])*\]|\\.|\n/g, (token) => (/^(\\n|\n)$/.test(token) ? "(?:\\r?\\n)" : token));
}

/** A pattern that names a line end could never match within a line. */
function spansLines({ pattern, multiline }: Query): boolean {
  return multiline || withAnyLineEnd(pattern) !== pattern;
}

async function withRipgrep(work: Scan, ripgrep: Ripgrep, area: Place, file: string | undefined): Promise<void> {
  const { files } = work.context.turn.workspace;
  const { pattern, mode, ignoreCase, before, after, multiline, ignoredToo } = work.query;
  const content = ["--line-number", "--column", `--max-columns=${MAX_WIDTH + 1}`, "--max-columns-preview"];
  const { flags } = file ? { flags: [] } : await ignoringIn(files, area, ignoredToo);
  const walking = [...flags, ...(ignoredToo ? BULKY.map((name) => `--glob=!${name}/`) : [])];
  const args = [
    ...(mode === "content" ? [...content, `-B${before}`, `-A${after}`, "--no-context-separator"] : ["--count"]),
    ...["--with-filename", "--crlf", "--engine=auto", ignoreCase ? "--ignore-case" : "--case-sensitive"],
    ...(spansLines(work.query) ? ["--multiline"] : []),
    ...(multiline ? ["--multiline-dotall"] : []),
    // ripgrep gives up on a file at its first NUL, which logs often have.
    ...(file || ignoredToo ? ["--text"] : []),
    ...walking,
    `--regexp=${withAnyLineEnd(pattern)}`,
  ];

  // What Read shows of an unsaved file or a notebook is not what is on disk, so ripgrep is handed that text.
  const handed = new Set<string>();
  for (const uri of files.unsavedUris()) {
    const { real } = await locate(files, uri);
    const path = file ?? posix.relative(area.real, real);
    if (file ? real === area.real : !path.startsWith("../")) handed.add(path);
  }
  // Listing all notebooks takes a second walk of the tree. The headings of cells are not in the file either.
  const listsNotebooks = !SAME_IN_JSON.test(pattern) || /cell/i.test(pattern) || multiline;
  const onDisk = async (): Promise<void> => {
    const parse = parser(mode);
    const target = file ? ["--", `./${file}`] : [...(listsNotebooks ? ["--glob=!*.ipynb"] : []), "--", "./"];
    for await (const piece of ripgrep.run([...args, ...target], work.signal, { unreadable: work.unreadable })) {
      const hits = parse(piece);
      for (const path of hits.keys()) if (isNotebook(path)) handed.add(path);
      const paths = [...hits.keys()].filter((path) => !handed.has(path));
      for (const [path, place] of await work.admit(paths)) if (!work.add(place, hits.get(path) ?? [])) return;
    }
  };
  const allNotebooks = async (): Promise<string[]> => {
    if (file) return [file].filter(isNotebook);
    return listsNotebooks ? namesFrom(ripgrep, [...walking, "--type-add=own:*.ipynb", "--type=own"], work.signal) : [];
  };
  const [notebooks] = await Promise.all([allNotebooks(), onDisk()]);
  for (const place of (await work.admit([...new Set([...handed, ...notebooks])])).values()) {
    const parse = parser(mode);
    const output = ripgrep.run([...args, "--", "-"], work.signal, { input: await textIn(work, files, place) });
    for await (const piece of output) if (!work.add(place, [...parse(piece).values()].flat())) return;
  }
}

async function textIn(work: Scan, files: Files, place: Place): Promise<string> {
  try {
    return (await openDocument(files, place)).text;
  } catch (error) {
    if (!(error instanceof BinaryFile)) work.unreadable();
    return "";
  }
}

/** Reads records of the form path, NUL, rest of the line. A name may hold line feeds, so the NUL is found first. */
function parser(mode: Query["mode"]): (output: string) => Map<string, Hit[]> {
  let rest = "";
  return (output) => {
    const files = new Map<string, Hit[]>();
    const records = /([^\0]*)\0(\d*)(?::(\d+):|-)?([^\n]*)\n/y;
    const text = rest + output;
    let end = 0;
    for (let record = records.exec(text); record; record = records.exec(text)) {
      end = records.lastIndex;
      const [, name = "", number = "", column, line = ""] = record;
      // Remarks about binary files are lines without a NUL, and so end up before the next name.
      const path = name.replace(/^(\.\/.*: (WARNING|binary file).*\n)*\.\//, "");
      const hit = { line: Number(number), column: column ? Number(column) : undefined, text: line.replace(/\r$/, "") };
      if (number === "") continue;
      if (!files.has(path)) files.set(path, []);
      files.get(path)?.push(mode === "content" ? hit : { line: 0, text: number });
    }
    rest = text.slice(end);
    return files;
  };
}

async function withoutRipgrep(work: Scan, paths: string[]): Promise<void> {
  const port = work.context.turn.workspace.files;
  const files = { ...port, read: port.scan };
  const pattern = compile(work.query);
  for (let start = 0; start < paths.length; start += READ_AT_ONCE) {
    work.signal.throwIfAborted();
    const places = [...(await work.admit(paths.slice(start, start + READ_AT_ONCE))).values()];
    const read = await Promise.all(places.map(async (place) => ({ place, text: await textIn(work, files, place) })));
    const texts = read.flatMap(({ place, text }) =>
      text ? [{ place, lines: text.replace(/\n$/, "").split("\n") }] : [],
    );
    // All in one call, since each starts a thread for its timeout, which costs more than searching a small file.
    const positions = spansLines(work.query)
      ? withinTime(() => texts.flatMap(({ lines }) => positionsAcross(pattern, lines)))
      : await positionsOf(pattern, ([] as string[]).concat(...texts.map(({ lines }) => lines)));
    for (const { place, lines } of texts) {
      if (!work.add(place, hitsIn(lines, positions.splice(0, lines.length), work.query))) return;
    }
  }
}

/** For each line, where a match that may span lines begins in it or goes on, or -1. */
function positionsAcross(pattern: RegExp, lines: string[]): number[] {
  const positions = lines.map(() => -1);
  let [line, start] = [0, 0];
  for (const { index, 0: match } of `${lines.join("\n")}\n`.matchAll(new RegExp(pattern, `${pattern.flags}gm`))) {
    while (line < lines.length && start + (lines[line]?.length ?? 0) < index) start += (lines[line++]?.length ?? 0) + 1;
    positions.fill(0, line, line + match.replace(/\n$/, "").split("\n").length);
    positions.fill(index - start, line, line + 1);
  }
  return positions;
}

function compile({ pattern, ignoreCase, multiline }: Query): RegExp {
  const source = pattern.replace(/^\(\?i\)/, "");
  // JavaScript would read it as a set of letters, and quietly find other lines.
  if (/\[:[a-z]+:\].*\]/.test(source)) throw new Error("Classes such as [:alpha:] need ripgrep. Write [a-zA-Z].");
  try {
    const flags = [(ignoreCase || source !== pattern) && "i", /\\p\{/i.test(source) && "u", multiline && "s"];
    return new RegExp(source, flags.filter(Boolean).join(""));
  } catch (error) {
    throw new Error(`${messageOf(error)}. Escape the characters that are meant literally.`);
  }
}

function hitsIn(lines: string[], positions: number[], { mode, before, after }: Query): Hit[] {
  const matches = [...positions.keys()].filter((index) => positions[index] !== -1);
  if (mode !== "content") return matches.length > 0 ? [{ line: 0, text: String(matches.length) }] : [];
  const hits: Hit[] = [];
  for (const match of matches.slice(0, MAX_HITS)) {
    const last = Math.min(match + after, lines.length - 1);
    for (let index = Math.max(match - before, hits.at(-1)?.line ?? 0); index <= last; index++) {
      const position = positions[index] ?? -1;
      hits.push({ line: index + 1, column: position < 0 ? undefined : position + 1, text: lines[index] ?? "" });
    }
  }
  return hits;
}
