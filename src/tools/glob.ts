import { posix } from "node:path";
import * as z from "zod";
import { tool } from "../agent/tool";
import { listFiles, MAX_LISTED } from "../files/listing";
import { plural } from "../util";
import { areasOf, existing, fitting, matching, secondLook, UNREADABLE } from "./search";

const MAX_SHOWN = 300;

export const globTool = tool({
  name: "Glob",
  description:
    "Lists the files that match a glob such as src/**/*.ts. A pattern with no slash matches at any depth. Ignored " +
    "files and node_modules are left out unless you name their folder.",
  kind: "search",
  order: "parallel",
  input: z.object({
    pattern: z.string().min(1),
    path: z.string().optional().describe("Default: the workspace"),
  }),
  async prepare({ pattern, path }, context) {
    const {
      turn: { workspace },
      signal,
      outputLimit,
    } = context;
    const areas = await areasOf(workspace.files, path, pattern);
    return {
      subject: path ? `${pattern} in ${path}` : pattern,
      effects: areas.map(({ place }) => ({ kind: "read", place })),
      async run() {
        let labels: string[] = [];
        let total = 0;
        const notes = new Set<string>();
        const searched = await existing(context, areas, path);
        for (const { place, glob, isFile } of searched) {
          if (isFile) throw new Error(`${place.label} is a file. Give a folder to search.`);
          const all = await listFiles(workspace, place, signal, { unreadable: () => notes.add(UNREADABLE) });
          if (all.length >= MAX_LISTED) notes.add(`[Only the first ${plural(MAX_LISTED, "file")} were looked at.]`);
          const found = await matching(glob, all);
          total += found.length;
          labels = labels.concat(firstInOrder(found).map((name) => posix.join(place.label, name)));
        }
        const shown = fitting(labels.slice(0, MAX_SHOWN), outputLimit);
        if (shown.length < total) notes.add(`[${shown.length} of ${plural(total, "file")}. Narrow the pattern.]`);
        if (total > 0) return [...shown, ...notes].join("\n");
        const hidden = await secondLook(context, areas, searched, async ({ place, glob }, soon) => {
          const found = await matching(glob, await listFiles(workspace, place, soon, { ignoredToo: true }));
          return found.map((name) => posix.join(place.label, name));
        });
        return ["No files match.", ...notes, ...hidden].join("\n");
      },
    };
  },
});

/** Where not all can be shown, those nearest the top say most about a project. */
function firstInOrder(paths: string[]): string[] {
  const levels: string[][] = [];
  for (const path of paths) {
    const depth = path.split("/").length;
    levels[depth] ??= [];
    levels[depth].push(path);
  }
  const chosen: string[] = [];
  for (const level of levels) {
    if (level && chosen.length < MAX_SHOWN) chosen.push(...level.sort().slice(0, MAX_SHOWN - chosen.length));
  }
  return chosen.sort();
}
