import * as z from "zod";
import type { ToolSpec } from "../agent/events";
import { fitArguments } from "../agent/near-misses";
import { tool } from "../agent/tool";
import type { Prepared, Tool, ToolContext, ToolOutput } from "../agent/turn";
import { toolExists } from "../permissions/rules";
import { clip, jsonByLine, parseJson, plural } from "../util";
import { hasPlainNames, plainSchema } from "./schema";

/** Past either of these, tools are searched for instead of being sent with every request. */
const MAX_DIRECT_TOOLS = 30;
const MAX_DIRECT_SIZE = 20_000;
const MAX_DESCRIPTION = 2000;
const MAX_MATCHES = 5;

/** A server's tool under its alias, with the schema as the server wrote it. */
export interface ServerTool extends ToolSpec {
  call(input: Record<string, unknown>, context: ToolContext): Promise<ToolOutput>;
}

/** `current` is asked again at each use of the pair, which thus finds a late server's tools without changing. */
export function offerTools(current: () => ServerTool[], servers: string[]): Tool[] {
  const all = current();
  const tooLarge = (specs: ToolSpec[]): boolean => JSON.stringify(specs).length > MAX_DIRECT_SIZE;
  if (all.length > MAX_DIRECT_TOOLS || tooLarge(all)) return searchAndCall(current, servers);
  const direct = all.map(directTool).filter(({ schema }) => hasPlainNames(schema));
  // Unfolded references can make a schema much larger than it was written.
  if (tooLarge(direct)) return searchAndCall(current, servers);
  return direct.length === all.length ? direct : [...direct, ...searchAndCall(current, servers)];
}

function directTool(target: ServerTool): Tool {
  return {
    name: target.name,
    description: clip(target.description || target.name, MAX_DESCRIPTION),
    schema: plainSchema(target.schema),
    kind: "other",
    order: "serial",
    prepare: async (input, context) => prepareCall(target, input, context),
  };
}

function prepareCall(target: ServerTool, input: Record<string, unknown>, context: ToolContext): Prepared {
  return {
    subject: JSON.stringify(input).slice(0, 200),
    detail: `${target.name} ${jsonByLine(input)}`,
    // A server's read-only hint is the server's own claim, so it neither skips the question nor runs calls side by side.
    effects: [{ kind: "call", readOnly: false }],
    run: () => target.call(input, context),
  };
}

function searchAndCall(current: () => ServerTool[], servers: string[]): Tool[] {
  const existing = ({ turn: { settings } }: ToolContext): ServerTool[] =>
    current().filter(({ name }) => toolExists(name, settings().allowedTools, settings().disallowedTools));
  const search = tool({
    name: "McpSearch",
    description: `Finds tools for McpCall by keywords or by name, and gives their schemas. An empty query lists all names. The MCP servers are: ${clip(servers.join(", "), 1000)}`,
    kind: "other",
    order: "parallel",
    input: z.object({ query: z.string() }),
    prepare: ({ query }, context) => ({
      subject: query,
      effects: [],
      run: async () => clip(describeMatches(existing(context), query), context.outputLimit),
    }),
  });
  const call = tool({
    name: "McpCall",
    description: "Calls a tool that McpSearch has found.",
    kind: "other",
    order: "serial",
    input: z.object({ name: z.string(), arguments: z.preprocess(fromJson, z.looseObject({})).optional() }),
    prepare({ name, arguments: given = {} }, context) {
      const target = existing(context).find((candidate) => candidate.name === name);
      if (!target) throw new Error(`There is no tool ${name}. Find its name with McpSearch.`);
      const input = fitArguments(given, plainSchema(target.schema));
      const prepared = prepareCall(target, input, context);
      return { ...prepared, subject: `${name} ${prepared.subject}`, ruleName: name, ruleInput: input };
    },
  });
  return [search, call];
}

/** Models often write an object that has no declared properties as a string of JSON. */
function fromJson(value: unknown): unknown {
  return typeof value === "string" ? (parseJson(value) ?? value) : value;
}

function describeMatches(tools: ServerTool[], query: string): string {
  const words =
    query
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.slice(0, 20) ?? [];
  const score = ({ name, description }: ServerTool): number => {
    const [title, text] = [name.toLowerCase(), description.slice(0, MAX_DESCRIPTION).toLowerCase()];
    return words.reduce((sum, word) => sum + (title.includes(word) ? 3 : 0) + (text.includes(word) ? 1 : 0), 0);
  };
  const ranked = tools
    .map((found) => ({ found, score: score(found) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ found }) => found);
  const named = tools.filter(({ name }) => name === query.trim());
  const matches = named.length > 0 ? named : ranked;
  const names = (list: ServerTool[]): string => list.map(({ name }) => name).join("\n");
  if (matches.length === 0)
    return `${words.length > 0 ? "No match. " : ""}${plural(tools.length, "tool")}:\n${names(tools)}`;
  const shown = matches
    .slice(0, MAX_MATCHES)
    .map(
      ({ name, description, schema }) => `${name}\n${clip(description, MAX_DESCRIPTION)}\n${JSON.stringify(schema)}`,
    );
  const others = matches.slice(MAX_MATCHES, MAX_MATCHES + 30);
  return [...shown, ...(others.length > 0 ? [`Weaker matches:\n${names(others)}`] : [])].join("\n\n");
}
