import type { Model } from "../agent/provider";
import type { RunSettings, Tool } from "../agent/turn";
import type { AgentFile } from "../context/skills";
import { toolExists } from "../permissions/rules";
import { isRecord } from "../util";
import type { Workspace } from "../workspace/workspace";
import { applyPatchTool } from "./apply-patch";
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
import { taskTool, taskToolWith } from "./task";
import { todoTool } from "./todo";
import { webFetchTool } from "./web-fetch";
import { writeTool } from "./write";

/** `essential` tools are the ones that a small model gets; `harmless` ones are offered in an untrusted workspace. */
const BUILT_IN: { tool: Tool; essential?: true; harmless?: true; needsLanguage?: true }[] = [
  { tool: readTool, essential: true, harmless: true },
  { tool: editTool, essential: true },
  { tool: writeTool, essential: true },
  { tool: applyPatchTool },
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

const TRAINED_ON_PATCHES = /\b(gpt|codex)\b/i;

export function isBuiltIn(name: string): boolean {
  return ["McpSearch", "McpCall", ...BUILT_IN.map(({ tool }) => tool.name)].includes(name);
}

/** What the choice of tools depends on, beside the workspace and the settings. */
export interface Audience {
  model: Model;
  subAgents: boolean;
  /** The sub-agents that files define. */
  agents?: AgentFile[];
}

/** `added` are the caller's own tools and those of MCP servers. */
export function chooseTools(workspace: Workspace, settings: RunSettings, audience: Audience, added: Tool[]): Tool[] {
  const trusted = workspace.trusted();
  const own = BUILT_IN.filter(
    ({ tool, harmless, needsLanguage }) =>
      (trusted || harmless) && (workspace.language || !needsLanguage) && (audience.subAgents || tool.kind !== "agent"),
  );
  const builtIn = audience.model.small
    ? own.filter(({ essential }) => essential).map(({ tool }) => shortened(tool))
    : own.map(({ tool }) => (tool === taskTool ? taskToolWith(audience.agents ?? []) : tool));
  // It can do all that these two can, so whoever has switched one of them off does not get it either.
  const patches =
    TRAINED_ON_PATCHES.test(audience.model.id) &&
    ["Edit", "Write"].every((name) => toolExists(name, [], settings.disallowedTools));
  const tools = [...builtIn.filter((tool) => patches || tool !== applyPatchTool), ...added].filter(({ name }) =>
    toolExists(name, settings.allowedTools, settings.disallowedTools),
  );
  // Services reject two tools of one name. The caller's own replaces a built-in one.
  return [...new Map(tools.map((tool) => [tool.name, tool])).values()];
}

/** A tool that is described by its first sentence alone. */
function shortened(tool: Tool): Tool {
  const description = tool.description.split(/(?<=\.)\s/)[0] ?? "";
  return { ...tool, description, schema: withoutDescriptions(tool.schema) };
}

function withoutDescriptions(schema: Record<string, unknown>): Record<string, unknown> {
  const entries = Object.entries(schema).filter(([key, value]) => key !== "description" || isRecord(value));
  return Object.fromEntries(entries.map(([key, value]) => [key, isRecord(value) ? withoutDescriptions(value) : value]));
}
