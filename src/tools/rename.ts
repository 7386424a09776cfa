import * as z from "zod";
import { tool } from "../agent/tool";
import type { ToolContext } from "../agent/turn";
import { linesOf, type TextEdit, withNewlines } from "../files/edits";
import { locate } from "../files/paths";
import type { Position, RenamedFile } from "../ports/language";
import { plural } from "../util";
import { bareName, languageOf, lineNumbers, loadUsers, positionsOf, textOf } from "./code";
import { type Intent, propose } from "./propose";

const MAX_NAMED = 10;

export const renameTool = tool({
  name: "Rename",
  description: "Renames a symbol in all files through the language service. Name the file that declares it.",
  kind: "edit",
  order: "serial",
  input: z.object({
    file_path: z.string().min(1),
    symbol: z.string().min(1),
    new_name: z.string().min(1),
    line: z.int().min(1).optional(),
  }),
  async prepare({ file_path, symbol, new_name, line }, context) {
    const place = await locate(context.turn.workspace.files, file_path);
    // What follows looks into the file, and its errors tell what is there.
    if (!context.mayRead(place))
      await context.authorize([{ kind: "read", place }], `Look for ${symbol} in ${place.label}`);
    const positions = await positionsOf(context, place, await textOf(context, place), symbol, line);
    const [position] = positions;
    if (!position || positions.some((other) => other.line !== position.line)) {
      throw new Error(`${symbol} is on lines ${lineNumbers(positions)} of ${place.label}. Say which with line.`);
    }
    const users = await loadUsers(context, place, symbol);
    const renamed = await languageOf(context).rename(place.uri, position, new_name);
    if (renamed.length === 0) throw new Error(`No language service can rename ${symbol} there. Use Grep and Edit.`);
    const intents = await Promise.all(renamed.map((file) => intentFor(context, file, bareName(symbol))));
    const others = users.filter((uri) => !renamed.some((file) => file.uri === uri)).slice(0, MAX_NAMED);
    const places = await Promise.all(others.map((uri) => locate(context.turn.workspace.files, uri)));
    const left = places.filter(context.mayRead).map(({ label }) => label);
    const note = `The old name also occurs in files that were not changed, such as ${left.join(", ")}. Check those.`;
    return propose(context, `${symbol} to ${new_name}`, intents, left.length > 0 ? note : undefined);
  },
});

async function intentFor({ turn }: ToolContext, file: RenamedFile, symbol: string): Promise<Intent> {
  const place = await locate(turn.workspace.files, file.uri);
  const starts = [0];
  for (const line of linesOf(file.text)) starts.push((starts.at(-1) ?? 0) + line.length);
  const offset = ({ line, character }: Position): number =>
    Math.min((starts[line] ?? Number.POSITIVE_INFINITY) + character, file.text.length);
  const edits: TextEdit[] = file.edits
    .map(({ start, end, text }) => ({ start: offset(start), end: offset(end), text: withNewlines(text) }))
    .sort((a, b) => a.start - b.start);
  // A service that has not yet noticed a change on disk gives places that no longer hold the name.
  const astray = edits.some(
    ({ start, end }) => end - start === symbol.length && file.text.slice(start, end) !== symbol,
  );
  return {
    place,
    byService: true,
    plan({ text }) {
      if (astray || text !== file.text)
        throw new Error(`${place.label} has just changed. Nothing was renamed; try again.`);
      return { edits, report: `Renamed in ${place.label}: ${plural(edits.length, "place")}.` };
    },
  };
}
