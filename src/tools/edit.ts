import * as z from "zod";
import { tool } from "../agent/tool";
import type { ToolContext } from "../agent/turn";
import type { Document } from "../files/document";
import { Missing } from "../files/document";
import { lineAt, type TextEdit, withNewlines } from "../files/edits";
import { hasUndecodable, maybeTrailByte } from "../files/encoding";
import { exactMatches, looseMatch, MAX_MATCHES, nearestLines } from "../files/match";
import { locate } from "../files/paths";
import { plural } from "../util";
import { type Knowledge, notKnown, shownByGrep } from "./knowledge";
import { refusePlaceholder } from "./placeholder";
import { type EditPlan, propose } from "./propose";

interface Replacement {
  old: string;
  text: string;
  all: boolean;
}

export const editTool = tool({
  name: "Edit",
  description:
    "Replaces old_string, which must occur exactly once, with new_string in a file that you have Read. Copy it " +
    "exactly, without line numbers, with just enough lines to be unique. Send related edits in one reply.",
  kind: "edit",
  order: "edit",
  input: z.object({
    file_path: z.string().min(1),
    old_string: z.string(),
    new_string: z.string(),
    replace_all: z.boolean().optional(),
  }),
  async prepare(input, context) {
    const place = await locate(context.turn.workspace.files, input.file_path);
    const [old, text] = [withNewlines(input.old_string), withNewlines(input.new_string)];
    if (old === text) throw new Error("old_string and new_string are the same, apart from any line ends.");
    const replacement = { old, text, all: input.replace_all ?? false };
    return propose(context, place.label, [
      { place, plan: (document, knowledge) => plan(context, document, knowledge, replacement) },
    ]);
  },
});

function plan(
  context: ToolContext,
  document: Document,
  { version }: Knowledge,
  { old, text, all }: Replacement,
): EditPlan {
  const { label } = document.place;
  if (old === "" && document.text === "") return { edits: [{ start: 0, end: 0, text }], report: `Wrote ${label}.` };
  if (document.state === "missing") throw new Missing(document.place);
  if (old === "") throw new Error("old_string is empty. To insert text, replace a neighbouring line with both.");
  refusePlaceholder(old, text);

  const exact = exactMatches(document.text, old, all ? old.length : 1);
  const loose = exact.length === 0 ? looseMatch(document.text, old, text) : undefined;
  const edits = loose?.edits ?? exact.map((start) => ({ start, end: start + old.length, text }));
  const [first] = edits;
  if (version === "none" && !(first && shownByGrep(context, document, edits))) throw notKnown(document.place, version);
  const changed = notKnown(document.place, "stale");
  if (!first) throw new Error(`${miss(document, old)}${version === "stale" ? `\n${changed.message}` : ""}`);
  // What someone else has typed since could be among several matches, or be the very thing that a loose one ignores.
  if (version === "stale" && (loose || edits.length > 1 || splitsWord(document.text, first))) throw changed;
  if (edits.length > 1 && (loose || !all)) {
    const lines = edits.slice(0, 5).map(({ start }) => lineAt(document.text, start));
    throw new Error(
      `old_string fits more than one place in ${label} (lines ${lines.join(", ")}${edits.length > 5 ? ", …" : ""}). ` +
        (loose ? "None is exact: copy it from Read, with its whitespace." : "Add lines around it, or set replace_all."),
    );
  }
  if (edits.length > MAX_MATCHES) throw new Error(`The limit is ${plural(MAX_MATCHES, "replacement")}. Use a command.`);
  // The model has seen where a single match lies, but not where each of many does.
  const blind = all && (old.length === 1 || old[0] !== text[0]) && hasUndecodable(document.file);
  if (blind && edits.some(({ start }) => maybeTrailByte(document.text, start))) {
    throw new Error(
      "A match may begin in the middle of a character that was not decoded. Nothing was changed. Add the text " +
        'before it to old_string, or ask the user to set "files.encoding" or convert the file.',
    );
  }
  const where =
    edits.length > 1 ? `in ${plural(edits.length, "place")}` : `at line ${lineAt(document.text, first.start)}`;
  return { edits, report: `Edited ${label} ${where}${loose ? `, where it matched apart from ${loose.ignored}` : ""}.` };
}

function miss({ place, text }: Document, old: string): string {
  const nearest = nearestLines(text, old);
  const hint = nearest ? `The nearest lines, with · for a space and → for a tab:\n${nearest}` : "Nothing is like it.";
  return `old_string is not in ${place.label}. ${hint}`;
}

function splitsWord(text: string, { start, end }: TextEdit): boolean {
  return [start, end].some((at) => at > 0 && /^\w\w$/.test(text.slice(at - 1, at + 1)));
}
