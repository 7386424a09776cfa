import * as z from "zod";
import { brief } from "../../util";
import { addedTools } from "./answer";
import type { Desk } from "./desk";

const KINDS = {
  question: "needs only an answer",
  run: "a program must be run",
  edit: "code must change",
  create: "a new file",
  rename: "a name in the code",
  remove: "code must go",
  tool: "needs a tool",
};
type Kind = keyof typeof KINDS;

/** Told only what the kinds mean, a small model takes a question about a deletion for an order to delete. */
const EXAMPLES: [string, Kind][] = [
  ["Where is the config loaded?", "question"],
  ["Start bench.sh and report the time", "run"],
  ["Could you make the limit 20?", "edit"],
  ["Write a Dockerfile", "create"],
  ["What does `git reset` do?", "question"],
  ["Rename load_all to load_users", "rename"],
  ["What is the output of `go version`?", "run"],
  ["Add a function area to shapes.py", "edit"],
  ["The class Box should have the name Crate, in all its uses", "rename"],
  ["The build fails, sort it out", "edit"],
  ["Get rid of the old parser", "remove"],
  ["How do I start the server?", "question"],
];

export async function kindOf(desk: Desk): Promise<Kind> {
  const tools = addedTools(desk).map(({ name }) => name);
  const kinds = (Object.keys(KINDS) as Kind[]).filter((kind) => kind !== "tool" || tools.length > 0);
  const meaningOf = (kind: Kind): string => KINDS[kind] + (kind === "tool" ? `: ${brief(tools.join(", "), 600)}` : "");
  const lead = `Sort each request into one kind: ${kinds.map((kind) => `${kind} (${meaningOf(kind)})`).join(", ")}.`;
  const examples = EXAMPLES.map(([text, kind]) => `Request: ${text}\n{"kind": "${kind}"}`).join("\n");
  const prompt = (request: string): string => `${lead}\n\n${examples}\n\nRequest: ${request}`;
  return (await desk.choose(prompt, { kind: z.enum(kinds) })).kind;
}
