import { lstat } from "node:fs/promises";
import * as z from "zod";
import { tool } from "../agent/tool";
import type { ToolContext } from "../agent/turn";
import { type Document, Missing } from "../files/document";
import { type Hunk, parsePatch, patchEdits, type Section } from "../files/model-patch";
import { diskPath, locate } from "../files/paths";
import type { Place } from "../ports/files";
import { plural } from "../util";
import { type Knowledge, notKnown } from "./knowledge";
import { refusePlaceholder } from "./placeholder";
import { type EditPlan, type Intent, propose } from "./propose";
import { planWrite } from "./write";

export const applyPatchTool = tool({
  name: "apply_patch",
  description:
    "Changes files, all or none. Between *** Begin Patch and *** End Patch, each has *** Add File:, *** Delete File: " +
    "or *** Update File: (then maybe *** Move to:) with its path, and @@ hunks of space, - and + lines.",
  kind: "edit",
  order: "serial",
  input: z.object({ input: z.string() }),
  async prepare({ input }, context) {
    const sections = withoutReplaced(parsePatch(input));
    const intents = (await Promise.all(sections.map((section) => intentsOf(context, section)))).flat();
    const places = intents.map(({ place }) => place);
    const twice = places.find(({ real }, index) => places.findIndex((other) => other.real === real) !== index);
    if (twice) throw new Error(`The patch names ${twice.label} twice. Put all of its hunks in one section.`);
    const subject = places.length > 3 ? plural(places.length, "file") : places.map(({ label }) => label).join(", ");
    const prepared = await propose(context, subject, intents);
    const standsFor = (prepared.proposals ?? []).map(({ place, before, after }) =>
      before === undefined
        ? { tool: "Write", input: { file_path: place.real, content: after } }
        : { tool: "Edit", input: { file_path: place.real, old_string: before, new_string: after } },
    );
    return { ...prepared, standsFor };
  },
});

/** To delete a file and add it again is to write it anew. */
function withoutReplaced(sections: Section[]): Section[] {
  const isAdded = (path: string, from: number): boolean =>
    sections.slice(from).some((later) => later.action === "Add" && later.path === path);
  return sections.filter(({ action, path }, index) => action !== "Delete" || !isAdded(path, index));
}

async function intentsOf(context: ToolContext, section: Section): Promise<Intent[]> {
  const { files } = context.turn.workspace;
  const place = await locate(files, section.path);
  if (section.action === "Add") {
    return [{ place, creates: true, plan: (document, knowledge) => planWrite(document, knowledge, section.text) }];
  }
  if (section.action === "Delete") return [await removal(place, `Deleted ${place.label}.`)];
  const plan = (document: Document, knowledge: Knowledge): EditPlan => planUpdate(document, knowledge, section.hunks);
  const target = section.moveTo === undefined ? place : await locate(files, section.moveTo);
  if (target.uri === place.uri) return [{ place, plan }];
  return [await removal(place, `Moved ${place.label} to ${target.label}.`), { place: target, source: place, plan }];
}

async function removal(place: Place, report: string): Promise<Intent> {
  // Merely looking at a network share signs in to it.
  const path = place.real.startsWith("//") ? undefined : diskPath(place.uri);
  const entry = path === undefined ? undefined : await lstat(path).catch(() => undefined);
  return {
    place,
    removes: true,
    plan({ state }, { version }) {
      if (state === "missing") throw new Missing(place);
      // Every write goes through links, so this would remove the file that it leads to.
      if (entry?.isSymbolicLink()) throw new Error(`${place.label} is a link. Use a command to remove or move it.`);
      if (state === "unsaved") throw new Error(`${place.label} has unsaved changes. Ask the user to save it first.`);
      if (version === "stale") throw notKnown(place, version);
      return { edits: [], report };
    },
  };
}

/** A hunk's own lines show that the model knows the place, so a file that it has not read must only fit exactly. */
function planUpdate({ place, state, text }: Document, { version }: Knowledge, hunks: Hunk[]): EditPlan {
  if (state === "missing") throw new Missing(place);
  for (const hunk of hunks) refusePlaceholder(hunk.old, hunk.text);
  const edits = patchEdits(place.label, text, hunks, version !== "current");
  return { edits, report: edits.length > 0 ? `Edited ${place.label} in ${plural(edits.length, "place")}.` : "" };
}
