// A model forgets some of the places where a name is used. A search does not.
import * as z from "zod";
import { plural } from "../../util";
import { blocksIn, FUNCTION, nameOf } from "./blocks";
import { type Call, type Desk, Interruption } from "./desk";
import { literal, search } from "./find";
import { replacement } from "./rewrite";

const MOST_FILES = 30;

/** False if the request turns out to be no rename across files. */
export async function rename(desk: Desk): Promise<boolean> {
  const words = wordsOf(desk.message.text);
  if (words.length < 2) return false;
  const fields = { old_name: z.enum(words), new_name: z.enum(words) };
  const { old_name, new_name } = await desk.choose("Which name is to be replaced by which?", fields);
  return renameEverywhere(desk, old_name, new_name);
}

/** Two words of the request, if the new code has a definition of the first, unchanged, under the second alone. */
export function renamedIn(old: string[], code: string[], request: string): [string, string] | undefined {
  const words = wordsOf(request);
  const written = code.join("\n");
  for (const [start, line] of old.entries()) {
    const name = nameOf(line);
    if (!name || !isCallable(line) || !words.includes(name) || wholeWord(name).test(written)) continue;
    const block = old.slice(start, blocksIn(old, { start, end: old.length })[0]?.end).join("\n");
    const fresh = words.find((word) => written.includes(block.replace(wholeWord(name), () => word)));
    if (fresh) return [name, fresh];
  }
  return undefined;
}

export async function renameEverywhere(desk: Desk, old: string, fresh: string): Promise<boolean> {
  const word = wholeWord(old);
  const found = [...(await search(desk.run, literal(old), false))].filter(([, lines]) => lines.join("\n").match(word));
  // An everyday word may mean many things in one project, unless it names a function or a class.
  const defines = (line: string): boolean => nameOf(line) === old && isCallable(line);
  const distinct = /_|.\p{Lu}/u.test(old) || found.some(([, lines]) => lines.some(defines));
  if (!distinct || found.length === 0 || old === fresh) return false;
  if (found.length > MOST_FILES) {
    throw new Interruption(
      "done",
      `\`${old}\` is in ${plural(found.length, "file")}. Use the editor's Rename Symbol for so many.`,
    );
  }
  await desk.call(found.map(([file_path]) => ({ name: "Read", input: { file_path, limit: 1 } })));
  const edits: Call[] = [];
  for (const [file_path] of found) {
    const before = (await desk.textOf(file_path)) ?? "";
    edits.push({
      name: "Edit",
      input: {
        file_path,
        ...replacement(
          before,
          before.replace(word, () => fresh),
        ),
      },
    });
  }
  await desk.call(edits);
  return true;
}

function isCallable(line: string): boolean {
  return FUNCTION.test(line) || /\bclass /.test(line);
}

function wordsOf(text: string): string[] {
  return [...new Set(text.match(/[\p{L}_$][\p{L}\d_$]*/gu))].slice(0, 100);
}

function wholeWord(word: string): RegExp {
  return new RegExp(`(?<![\\p{L}\\d_$])${literal(word)}(?![\\p{L}\\d_$])`, "gu");
}
