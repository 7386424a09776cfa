import * as z from "zod";
import { describeFindings } from "../agent/findings";
import { tool } from "../agent/tool";
import type { ToolContext } from "../agent/turn";
import { Missing, openDocument } from "../files/document";
import { lineAt, lineStart } from "../files/edits";
import { exactMatches } from "../files/match";
import { locate } from "../files/paths";
import type { Place } from "../ports/files";
import type { Language, Lookup, Position } from "../ports/language";
import { logged } from "../util";
import { filesMentioning } from "../workspace/mentioning";
import { explainMissing } from "./missing";
import { fitting } from "./search";

const MAX_LOADED = 200;
const MAX_FINDINGS = 300;
/** A name's first occurrences may be in comments, where a service has nothing to say. */
const MAX_TRIES = 5;

const input = z.object({
  operation: z.enum(["definition", "references", "hover", "outline", "symbols", "problems"]),
  file_path: z.string().optional(),
  symbol: z.string().optional(),
  line: z.int().min(1).optional().describe("Which occurrence of symbol"),
});

export const codeTool = tool({
  name: "Code",
  description:
    "Asks the language services. definition, references and hover take a symbol and a file where it occurs; outline " +
    "takes a file; symbols finds declarations by name in any file's project; problems lists errors in a file or all open ones.",
  kind: "search",
  order: "parallel",
  input,
  async prepare(args, context) {
    const { turn } = context;
    const place = args.file_path ? await locate(turn.workspace.files, args.file_path) : undefined;
    return {
      subject: [args.operation, args.symbol, place && `in ${place.label}`].filter(Boolean).join(" "),
      effects: place ? [{ kind: "read", place }] : [],
      async run() {
        for (const lookup of await lookupsFor(context, args, place)) {
          const findings = await languageOf(context).look(lookup);
          const lines = await describeFindings(turn, findings, MAX_FINDINGS, place?.uri);
          const shown = fitting(lines, context.outputLimit);
          if (lines.length > 0)
            return [...shown, ...(shown.length < lines.length ? ["[More were left out]"] : [])].join("\n");
        }
        if (args.operation === "problems") return "The editor reports no problems.";
        return "Nothing found. The language may have no service in this editor; Grep always works.";
      },
    };
  },
});

async function lookupsFor(context: ToolContext, args: z.output<typeof input>, place?: Place): Promise<Lookup[]> {
  const { operation, symbol, line } = args;
  const text = place && (await textOf(context, place));
  if (operation === "problems") return [{ operation, uri: place?.uri }];
  if (operation === "outline" && place) return [{ operation, uri: place.uri }];
  if (operation === "symbols" && symbol) return [{ operation, uri: place?.uri, query: symbol }];
  if (operation === "outline" || operation === "symbols" || !place || !symbol) {
    const needs = { outline: "file_path", symbols: "symbol" }[String(operation)] ?? "file_path and symbol";
    throw new Error(`${operation} needs ${needs}.`);
  }
  const positions = await positionsOf(context, place, text ?? "", symbol, line);
  if (operation === "references") await loadUsers(context, place, symbol);
  return positions.slice(0, MAX_TRIES).map((position) => ({ operation, uri: place.uri, position }));
}

export function languageOf({ turn }: ToolContext): Language {
  if (!turn.workspace.language) throw new Error("There are no language services outside the editor.");
  return turn.workspace.language;
}

/** Shows the service the files that hold a name, and gives their URIs. */
export async function loadUsers(context: ToolContext, place: Place, symbol: string): Promise<string[]> {
  const { workspace } = context.turn;
  const found = await filesMentioning(workspace, place, [bareName(symbol)]).catch(
    logged(workspace.log, `Looking for ${symbol}`),
  );
  await languageOf(context).load(found?.slice(0, MAX_LOADED) ?? []);
  return found ?? [];
}

export async function textOf(context: ToolContext, place: Place): Promise<string> {
  const document = await openDocument(context.turn.workspace.files, place);
  if (document.state === "missing") await explainMissing(context, new Missing(place));
  if (document.notebook) throw new Error("Language services do not cover notebooks here. Use Read, Grep and Edit.");
  return document.text;
}

/** Models like to write `Class.method()`. */
export function bareName(symbol: string): string {
  return symbol.replace(/\(\)$/, "").split(/\.|::/).at(-1) || symbol;
}

/** Where a name stands as a whole word: on `line` if given, else where the file declares it, else anywhere. */
export async function positionsOf(
  context: ToolContext,
  place: Place,
  text: string,
  symbol: string,
  line: number | undefined,
): Promise<Position[]> {
  const name = bareName(symbol);
  const isWord = (at: number): boolean => /[\p{L}\d_$]/u.test(text.charAt(at));
  const all = exactMatches(text, name)
    .filter((at) => !isWord(at - 1) && !isWord(at + name.length))
    .slice(0, 1000)
    .map((at) => ({ line: lineAt(text, at) - 1, character: at - lineStart(text, at) }));
  const chosen = line === undefined ? all : all.filter((position) => position.line === line - 1);
  if (chosen.length === 0) {
    const elsewhere = all.length > 0 ? `on line ${line}, but on ${lineNumbers(all)}` : `in ${place.label}`;
    throw new Error(`${name} does not occur ${elsewhere}.`);
  }
  if (line !== undefined) return chosen;
  const declarations = await languageOf(context).declarations(place.uri, name);
  const declared = declarations.flatMap(
    (start) => all.find((position) => position.line === start.line && position.character >= start.character) ?? [],
  );
  return declared.length > 0 ? declared : all;
}

export function lineNumbers(positions: Position[]): string {
  return [...new Set(positions.map(({ line }) => line + 1))].slice(0, 10).join(", ");
}
