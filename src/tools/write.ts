import * as z from "zod";
import { tool } from "../agent/tool";
import type { Document } from "../files/document";
import { withNewlines } from "../files/edits";
import { cellHelp } from "../files/notebook";
import { locate } from "../files/paths";
import { type Knowledge, requireWhole } from "./knowledge";
import { refusePlaceholder } from "./placeholder";
import { type EditPlan, propose } from "./propose";

export const writeTool = tool({
  name: "Write",
  description:
    "Creates a file, or replaces all of one that you have Read. Give the complete content, never a placeholder. " +
    "For part of a file, use Edit.",
  kind: "edit",
  order: "edit",
  input: z.object({ file_path: z.string().min(1), content: z.string() }),
  async prepare({ file_path, content }, context) {
    if (file_path.endsWith("/")) throw new Error(`${file_path} names a folder. Give the name of a file.`);
    const place = await locate(context.turn.workspace.files, file_path);
    return propose(context, place.label, [
      { place, creates: true, plan: (document, knowledge) => planWrite(document, knowledge, content) },
    ]);
  },
});

export function planWrite(document: Document, knowledge: Knowledge, content: string): EditPlan {
  const {
    place: { label },
    state,
    text,
    notebook,
  } = document;
  if (state === "missing") return { edits: [{ start: 0, end: 0, text: content }], report: `Created ${label}.` };
  requireWhole(document, knowledge);
  if (notebook && content.trimStart().startsWith("{")) throw new Error(cellHelp(notebook));
  refusePlaceholder(text, content);
  const edits = [{ start: 0, end: text.length, text: content }];
  return {
    edits,
    report:
      withNewlines(content) === text ? `${label} already has this text, and keeps its line ends.` : `Wrote ${label}.`,
  };
}
