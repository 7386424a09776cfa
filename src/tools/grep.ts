import * as z from "zod";
import { tool } from "../agent/tool";
import type { ToolContext } from "../agent/turn";
import { plural } from "../util";
import { type Found, type Hit, MAX_WIDTH, type Query, scan } from "./grep-scan";
import { areasOf, existing, fitting, secondLook } from "./search";

const DEFAULT_LIMIT = 200;
const lines = z.int().min(0).optional();

/** The types that are not just one extension. */
const TYPES = [
  ["py python", "py pyi"],
  ["js javascript", "js jsx mjs cjs vue"],
  ["ts typescript", "ts tsx mts cts"],
  ["rust", "rs"],
  ["golang", "go"],
  ["ruby", "rb gemspec rake"],
  ["c", "c h"],
  ["cpp c++", "cpp cc cxx h hpp hh hxx"],
  ["csharp c#", "cs"],
  ["kotlin", "kt kts"],
  ["sh shell bash", "sh bash zsh"],
  ["md markdown", "md mdx markdown"],
  ["yaml yml", "yaml yml"],
  ["html", "html htm"],
  ["css", "css scss"],
] as const;

function extensionsOf(type: string): string[] {
  const name = type.toLowerCase().replace(/^\./, "");
  return (TYPES.find(([names]) => names.split(" ").includes(name))?.[1] ?? name).split(" ");
}

const input = z.object({
  pattern: z.string().min(1),
  path: z.string().optional().describe("File or folder"),
  glob: z.string().optional().describe("e.g. *.{ts,tsx}"),
  type: z.string().optional().describe("e.g. py"),
  multiline: z.boolean().optional(),
  output_mode: z.enum(["content", "files_with_matches", "count"]).optional(),
  "-i": z.boolean().optional().describe("Ignore case"),
  "-C": lines.describe("Lines around each match"),
  "-A": lines,
  "-B": lines,
  head_limit: lines,
  offset: lines,
});

export const grepTool = tool({
  name: "Grep",
  description:
    "Searches files for a regular expression and gives path:line:text. Ignored, binary and secret " +
    "files are left out. Escape ( [ { . to match them literally.",
  kind: "search",
  order: "parallel",
  input,
  async prepare(args, context, given) {
    const { pattern, path, glob, output_mode: mode = "content" } = args;
    const { files } = context.turn.workspace;
    const areas = await areasOf(files, path, glob);
    const around = (own: number | undefined): number =>
      mode === "content" ? Math.min(own ?? args["-C"] ?? 0, 200) : 0;
    const query: Query = {
      pattern,
      mode,
      multiline: !!args.multiline,
      extensions: args.type ? extensionsOf(args.type) : undefined,
      ignoreCase: !!args["-i"],
      before: around(args["-B"]),
      after: around(args["-A"]),
    };
    return {
      subject: [pattern, [path, glob].filter(Boolean).join(" ")].filter(Boolean).join(" in "),
      effects: areas.map(({ place }) => ({ kind: "read", place })),
      async run() {
        const searched = await existing(context, areas, path);
        const found = await Promise.all(searched.map((area) => scan(context, area, query)));
        const lines = [report(found, query, args, context)];
        if (found.every(({ files }) => files.size === 0)) {
          const everywhere: Query = { ...query, mode: "count", ignoredToo: true };
          const hidden = await secondLook(context, areas, searched, async (area, signal) =>
            area.isFile ? [] : [...(await scan({ ...context, signal }, area, everywhere)).files.keys()],
          );
          lines.push(...hidden);
          if (query.extensions) lines.push(`[Only files that end in .${query.extensions.join(", .")} were searched.]`);
        }
        // Other agents' Grep has more options. Dropped without a word, one would make this answer pass for another.
        const unknown = Object.keys(given).filter((name) => !(name in input.shape) && name !== "-n");
        if (unknown.length > 0) lines.push(`[Grep has no ${unknown.join(", ")}, so that was ignored.]`);
        return lines.join("\n");
      },
    };
  },
});

function report(found: Found[], query: Query, args: z.output<typeof input>, { outputLimit }: ToolContext): string {
  const files = found.flatMap((part) => [...part.files]).sort(([a], [b]) => (a < b ? -1 : 1));
  const all = files.flatMap(([label, hits]) => {
    if (query.mode === "content") return hits.flatMap((hit, index) => contentLines(label, hit, hits[index - 1], query));
    return query.mode === "count" ? `${label}:${hits[0]?.text}` : label;
  });
  const offset = args.offset ?? 0;
  const shown = fitting(all.slice(offset, offset + (args.head_limit || DEFAULT_LIMIT)), outputLimit);
  const next = offset + shown.length;
  const notes = [...new Set(found.flatMap(({ incomplete }) => incomplete ?? []))];
  if (all.length === 0) notes.unshift("No matches.");
  else if (shown.length === 0) notes.unshift(`There are only ${plural(all.length, "result line")}.`);
  else if (next < all.length) notes.unshift(`[${next} of ${plural(all.length, "line")}. Go on with offset=${next}.]`);
  return [...shown, ...notes].join("\n");
}

function contentLines(label: string, hit: Hit, previous: Hit | undefined, query: Query): string[] {
  const { line, column, text } = hit;
  const sign = column === undefined ? "-" : ":";
  const more = column === undefined ? "" : ` […line cut: Read offset=${line} column=${Math.max(1, column - 100)}]`;
  const shown = text.length > MAX_WIDTH ? text.slice(0, MAX_WIDTH).toWellFormed() + (more || "…") : text;
  const gap = query.before + query.after > 0 && previous && previous.line < line - 1;
  return [...(gap ? ["--"] : []), `${label}${sign}${line}${sign}${shown}`];
}
