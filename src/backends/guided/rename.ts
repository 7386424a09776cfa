// A model forgets some of the places where a name is used. A search does not.
import * as z from "zod";
import { plural } from "../../util";
import { FUNCTION, nameOf } from "./blocks";
import { edit } from "./change";
import { type Call, type Desk, Interruption } from "./desk";
import { literal, search } from "./find";
import { replacement } from "./rewrite";

const MOST_FILES = 30;

export async function rename(desk: Desk): Promise<void> {
  const words = [...new Set(desk.message.text.match(/[\p{L}_$][\p{L}\d_$]*/gu))].slice(0, 100);
  if (words.length < 2) return edit(desk);
  const fields = { old_name: z.enum(words), new_name: z.enum(words) };
  const { old_name: old, new_name: fresh } = await desk.choose("Which name is to be replaced by which?", fields);
  const word = new RegExp(`(?<![\\p{L}\\d_$])${literal(old)}(?![\\p{L}\\d_$])`, "gu");
  const found = [...(await search(desk.run, literal(old), false))].filter(([, lines]) => lines.join("\n").match(word));
  // An everyday word may mean many things in one project, unless it names a function or a class.
  const defines = (line: string): boolean => nameOf(line) === old && (FUNCTION.test(line) || /\bclass /.test(line));
  const distinct = /_|.\p{Lu}/u.test(old) || found.some(([, lines]) => lines.some(defines));
  if (!distinct || found.length === 0 || old === fresh) return edit(desk);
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
  await desk.test();
}
