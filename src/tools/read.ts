import * as z from "zod";
import { tool } from "../agent/tool";
import { readPlace } from "../context/pages";
import { locate } from "../files/paths";
import { explainMissing } from "./missing";

export const readTool = tool({
  name: "Read",
  description:
    "Reads a text file, image or notebook. Lines are numbered like cat -n; the number and the one tab after it are " +
    "not in the file.",
  kind: "read",
  order: "parallel",
  input: z.object({
    file_path: z.string().min(1).describe("Absolute, or relative to the workspace"),
    offset: z.int().min(0).optional().describe("First line, from 1"),
    limit: z.int().min(1).optional().describe("Number of lines"),
    column: z.int().min(1).optional().describe("Where to go on in a line that was cut"),
  }),
  async prepare({ file_path, ...page }, context) {
    const { turn, vision, outputLimit } = context;
    const { files } = turn.workspace;
    const place = await locate(files, file_path);
    return {
      subject: place.label,
      at: { path: place.label, line: page.offset },
      effects: [{ kind: "read", place }],
      run: () =>
        readPlace(files, place, { ...page, vision, outputLimit, known: turn.known }).catch((error) =>
          explainMissing(context, error),
        ),
    };
  },
});
