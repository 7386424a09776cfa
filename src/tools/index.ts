import type { RunSettings } from "../agent/session";
import type { Tool } from "../agent/tool";
import { toolExists } from "../permissions/rules";
import type { Host } from "../ports";
import { isRecord } from "../util";
import { askUserTool } from "./ask-user";
import { bashTool } from "./bash";
import { codeTool } from "./code";
import { editTool } from "./edit";
import { globTool } from "./glob";
import { grepTool } from "./grep";
import { jobTool } from "./jobs";
import { planTool } from "./plan";
import { readTool } from "./read";
import { renameTool } from "./rename";
import { taskTool } from "./task";
import { todoTool } from "./todo";
import { webFetchTool } from "./web-fetch";
import { writeTool } from "./write";

/** `essential` tools are the ones that a small model gets; `harmless` ones are offered in an untrusted workspace. */
const BUILT_IN: { tool: Tool; essential?: true; harmless?: true; needsLanguage?: true }[] = [
  { tool: readTool, essential: true, harmless: true },
  { tool: editTool, essential: true },
  { tool: writeTool, essential: true },
  { tool: globTool, essential: true, harmless: true },
  { tool: grepTool, essential: true, harmless: true },
  { tool: bashTool, essential: true },
  { tool: jobTool, essential: true },
  { tool: codeTool, needsLanguage: true },
  { tool: renameTool, needsLanguage: true },
  { tool: webFetchTool },
  { tool: taskTool, harmless: true },
  { tool: todoTool, harmless: true },
  { tool: askUserTool, harmless: true },
  { tool: planTool, essential: true, harmless: true },
];

export function isBuiltIn(name: string): boolean {
  return ["McpSearch", "McpCall", ...BUILT_IN.map(({ tool }) => tool.name)].includes(name);
}

export interface ToolSources {
  /** The caller's own tools. */
  tools?(): Tool[];
  mcpTools?(): Promise<Tool[]>;
}

export async function chooseTools(host: Host, settings: RunSettings, sources: ToolSources): Promise<Tool[]> {
  const trusted = host.trusted();
  const exists = (name: string): boolean => toolExists(name, settings.allowedTools, settings.disallowedTools);
  const own = BUILT_IN.filter((entry) => (trusted || entry.harmless) && (host.language || !entry.needsLanguage));
  const custom = (trusted && sources.tools?.()) || [];
  const remote = (trusted && (await sources.mcpTools?.())) || [];
  const tools = [...own.map(({ tool }) => tool), ...custom, ...remote].filter(({ name }) => exists(name));
  // Services reject two tools of one name. The caller's own replaces a built-in one.
  return [...new Map(tools.map((tool) => [tool.name, tool])).values()];
}

/** For a small window: only the essential built-in tools, each described by its first sentence. */
export function compactTools(tools: Tool[]): Tool[] {
  return tools.flatMap((tool) => {
    const entry = BUILT_IN.find((entry) => entry.tool === tool);
    if (!entry) return [tool];
    const description = tool.description.split(/(?<=\.)\s/)[0] ?? "";
    return entry.essential ? [{ ...tool, description, schema: withoutDescriptions(tool.schema) }] : [];
  });
}

function withoutDescriptions(schema: Record<string, unknown>): Record<string, unknown> {
  const entries = Object.entries(schema).filter(([key, value]) => key !== "description" || isRecord(value));
  return Object.fromEntries(entries.map(([key, value]) => [key, isRecord(value) ? withoutDescriptions(value) : value]));
}
