import * as z from "zod";
import type { Tool } from "../../agent/turn";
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
  ["The banner in page.html must be blue.", "edit"],
  ["What does `git reset` do?", "question"],
  ["Rename load_all to load_users", "rename"],
  ["What is the output of `go version`?", "run"],
  ["Add a function area to shapes.py", "edit"],
  ["The class Box should have the name Crate, in all its uses", "rename"],
  ["The build fails, sort it out", "edit"],
  ["Get rid of the old parser", "remove"],
  ["How do I start the server?", "question"],
  ["A test in cart_test.go is broken. Make it work.", "edit"],
];

export async function kindOf(desk: Desk): Promise<Kind> {
  const { tools } = desk.run.turn;
  return (await desk.choose((request) => sortingPrompt(tools, request), { kind: z.enum(kindsWith(tools)) })).kind;
}

export function sortingPrompt(tools: Tool[], request: string): string {
  // The description of McpSearch names the servers, which says more than its own name.
  const names = addedTools(tools).map(({ name, description }) => (name === "McpSearch" ? description : name));
  const meaningOf = (kind: Kind): string => KINDS[kind] + (kind === "tool" ? `: ${brief(names.join(", "), 600)}` : "");
  const kinds = kindsWith(tools).map((kind) => `${kind} (${meaningOf(kind)})`);
  const examples = EXAMPLES.map(([text, kind]) => `Request: ${text}\n{"kind": "${kind}"}`);
  return `Sort each request into one kind: ${kinds.join(", ")}.\n\n${examples.join("\n")}\n\nRequest: ${request}`;
}

function kindsWith(tools: Tool[]): Kind[] {
  return (Object.keys(KINDS) as Kind[]).filter((kind) => kind !== "tool" || addedTools(tools).length > 0);
}
