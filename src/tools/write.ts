import * as z from "zod";
import { tool } from "../agent/tool";
import type { Document } from "../files/document";
import { withNewlines } from "../files/edits";
import { cellHelp } from "../files/notebook";
import { locate } from "../files/paths";
import { refusePlaceholder } from "./placeholder";
import { type EditPlan, type Knowledge, propose } from "./propose";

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
      { place, plan: (document, knowledge) => plan(document, knowledge, content) },
    ]);
  },
});

function plan({ place, state, text, notebook }: Document, knowledge: Knowledge, content: string): EditPlan {
  const { label } = place;
  if (state === "missing") return { edits: [{ start: 0, end: 0, text: content }], report: `Created ${label}.` };
  if (knowledge === "none") throw new Error(`${label} exists. Read it before you replace it.`);
  if (knowledge === "stale") throw new Error(`${label} has changed since you read it. Read it again, or use Edit.`);
  if (notebook && content.trimStart().startsWith("{")) throw new Error(cellHelp(notebook));
  refusePlaceholder(text, content);
  const edits = [{ start: 0, end: text.length, text: content }];
  return {
    edits,
    report:
      withNewlines(content) === text ? `${label} already has this text, and keeps its line ends.` : `Wrote ${label}.`,
  };
}
