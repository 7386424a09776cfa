/// <reference types="node" preserve="true" />
import type { CustomTool } from "./tools/custom";

export type { AgentEvent, Block, Cost, EndReason, Part, Result, Usage } from "./agent/events";
export type { Message } from "./agent/provider";
export { type ClaudeCodeArguments, claudeCodeArguments } from "./backends/claude-code/arguments";
export { type ClaudeCodeEvent, type ClaudeCodeState, claudeCodeEvents } from "./backends/claude-code/events";
export { findClaudeCode } from "./backends/claude-code/find";
export type { HookCallbacks, HookEvent, HookOutcome } from "./hooks/events";
export type { McpServerDefinition } from "./mcp/definitions";
export { Agent, AgentError, type PromptOptions, type PromptResult, query, type Restored } from "./node/agent";
export type { AgentOptions } from "./node/options";
export type { Mode } from "./permissions/policy";
export type { Answer, Approval, PlanReview, Question } from "./ports/user";
export { type CustomTool, type CustomToolContext, defineTool } from "./tools/custom";

/** What the extension exports to other extensions. */
export type ExtensionApi = typeof import("./index") & {
  /** Gives the chats of this window one more tool, from their next message on. */
  registerTool<Input>(tool: CustomTool<Input>): { dispose(): void };
};
