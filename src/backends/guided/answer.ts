// Requests that end in the model's own words: a question, a command to run, a tool to use.
import * as z from "zod";
import { type EndReason, textOf } from "../../agent/events";
import type { Tool } from "../../agent/turn";
import { outputLimit } from "../../agent/window";
import { plainSchema } from "../../mcp/schema";
import { isBuiltIn } from "../../tools";
import { brief, clip, isRecord, parseJson } from "../../util";
import type { Desk } from "./desk";
import { importedBy, likeliest, listing, literal } from "./find";
import { termsOf } from "./relevance";
import { PYTHON, projectTests } from "./test-command";

const MOST_TOOLS = 30;
const CLAIM =
  /```|\b(I|I've|have|been|was|now) (changed|updated|fixed|added|created|renamed|removed|edited|modified)\b/i;

/** Shows the files that a question is about, and the one from which their best lines take a name. */
export async function study(desk: Desk): Promise<void> {
  await desk.showRelevant();
  if (desk.files.size === 0) desk.steps.push(listing(desk.paths));
  await showUses(desk);
  const lines = desk.views().flatMap((view) => view.lines);
  const fitting = lines.filter((line) => [...desk.terms.keys()].some((term) => line.toLowerCase().includes(term)));
  const constants = termsOf(
    fitting
      .join("\n")
      .match(/\b[A-Z][A-Z\d]*_[A-Z\d_]+\b/g)
      ?.join(" ") ?? "",
  );
  const imported = [...desk.files.values()].flatMap((text) => importedBy(text, desk.paths));
  if (constants.size === 0 || imported.length === 0) return;
  desk.attendTo(constants);
  await desk.show((await likeliest(desk.run, imported, constants)).slice(0, 1));
}

/** Where a name from the question occurs, which no single file tells. */
async function showUses(desk: Desk): Promise<void> {
  const names = [...termsOf(desk.message.text)].flatMap(([term, weight]) => (weight > 1 ? literal(term) : []));
  if (names.length === 0 || !desk.has("Grep")) return;
  const [result] = await desk.call([{ name: "Grep", input: { pattern: names.join("|"), "-i": true, head_limit: 12 } }]);
  desk.steps.push(`A search of the project found:\n${clip(textOf(result?.content ?? []), 1200)}`);
}

export async function runCommand(desk: Desk): Promise<void> {
  if (!desk.has("Bash")) return study(desk);
  const tests = await projectTests(desk.run.turn, desk.message.text, desk.paths);
  const hints = `Use ${PYTHON} for Python and node for JavaScript.${tests ? ` The tests are run by \`${tests}\`.` : ""}`;
  const question = `${listing(desk.paths)}\nWhat must be run? Give the plain shell command that starts it, with no pipe. ${hints}`;
  await desk.execute((await desk.choose(question, { command: z.string().min(1) })).command);
}

/** The caller's own tools, and those of MCP servers or the search that leads to them. */
export function addedTools(tools: Tool[]): Tool[] {
  return tools.filter(({ name }) => !isBuiltIn(name) || name === "McpSearch");
}

export async function useTool(desk: Desk): Promise<void> {
  const direct = desk.run.turn.tools.filter(({ name }) => !isBuiltIn(name));
  const found = desk.has("McpSearch") ? await searchTools(desk, desk.message.text) : [];
  const tools = [...direct, ...found.filter(({ name }) => !desk.has(name))];
  if (tools.length === 0) return study(desk);
  const list = tools.map(({ name, description }) => `- ${name}: ${brief(description, 100)}`).join("\n");
  const { tool } = await desk.choose(`Which tool is needed?\n${list}`, { tool: z.enum(tools.map(({ name }) => name)) });
  const schema = tools.find(({ name }) => name === tool)?.schema ??
    (await searchTools(desk, tool))[0]?.schema ?? { type: "object" };
  const given = await desk.fill(
    `Give the arguments for ${tool}, in JSON of this schema: ${JSON.stringify(schema)}`,
    schema,
  );
  const input = isRecord(given) ? given : {};
  const call = desk.has(tool) ? { name: tool, input } : { name: "McpCall", input: { name: tool, arguments: input } };
  const [result] = await desk.call([call]);
  desk.steps.push(`${tool} gave:\n${clip(textOf(result?.content ?? []), outputLimit(desk.run.info))}`);
}

/** McpSearch gives the best matches as a name, a description and a line of schema, and others by name alone. */
async function searchTools(
  desk: Desk,
  query: string,
): Promise<{ name: string; description: string; schema?: Record<string, unknown> }[]> {
  const [result] = await desk.call([{ name: "McpSearch", input: { query } }]);
  const entries = textOf(result?.content ?? []).split(/^(?=mcp__\S+$)/m);
  return entries
    .filter((entry) => entry.startsWith("mcp__"))
    .slice(0, MOST_TOOLS)
    .map((entry) => {
      const [name = "", ...lines] = entry.split("\n");
      const schema = lines.map(parseJson).findLast(isRecord);
      return { name, description: lines[0] ?? "", schema: schema && plainSchema(schema) };
    });
}

export async function answer(desk: Desk): Promise<EndReason> {
  const onlyRead = desk.results().every(({ name }) => name === "Read" || name === "Grep");
  const correct = (said: string): string => (onlyRead && CLAIM.test(said) ? "\n\n**No file was changed.**" : "");
  const reply = await desk.ask("Answer the request briefly, from what is shown above.", { maxTokens: 1000 }, correct);
  return reply.stop === "done" ? "done" : "max_tokens";
}
