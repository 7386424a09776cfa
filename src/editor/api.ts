import * as vscode from "vscode";
import type { Tool } from "../agent/turn";
import { isBuiltIn } from "../tools";
import { type CustomTool, customTool } from "../tools/custom";

/** The tools that other extensions have added. They pass the gate like any other. */
export class RegisteredTools {
  private readonly tools = new Map<string, Tool>();

  /** By name, since the order in which extensions start would otherwise change the prompt and void its cache. */
  list(): Tool[] {
    return [...this.tools.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  register(definition: CustomTool): vscode.Disposable {
    const tool = customTool(definition);
    const { name } = tool;
    // It would inherit the rules and the trust that the user has given to the other.
    if (isBuiltIn(name) || this.tools.has(name)) throw new Error(`Ask Agent already has a tool named ${name}.`);
    this.tools.set(name, tool);
    return new vscode.Disposable(() => this.tools.delete(name));
  }
}

const LIBRARY = [
  "Agent",
  "AgentError",
  "query",
  "defineTool",
  "claudeCodeArguments",
  "claudeCodeEvents",
  "findClaudeCode",
] as const;

/** The library and `registerTool`. The library is loaded when one of its names is first read, not at activation. */
export function extensionApi<Library extends Record<(typeof LIBRARY)[number], unknown>>(
  tools: RegisteredTools,
  load: () => Library,
): Library & { registerTool: RegisteredTools["register"] } {
  const lazy = LIBRARY.map((name) => [name, { enumerable: true, get: () => load()[name] }]);
  const own = { registerTool: (tool: CustomTool) => tools.register(tool) };
  return Object.freeze(Object.defineProperties(own, Object.fromEntries(lazy))) as Library & typeof own;
}
