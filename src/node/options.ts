import { statSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod";
import type { HookCallbacks } from "../agent/hooks";
import type { RunSettings } from "../agent/session";
import type { ChatSettings } from "../chats/chat";
import type { McpServerDefinition } from "../mcp/definitions";
import { MODES, type Mode, type Rules } from "../permissions/policy";
import { parseRules } from "../permissions/rules";
import type { Answer, Approval, PlanReview, Question } from "../ports/user";
import type { ProviderOptions } from "../providers/config";
import type { CustomTool } from "../tools/custom";

type Maybe<T> = T | Promise<T>;

export interface AgentOptions extends Omit<ProviderOptions, "provider">, Partial<RunSettings> {
  /** By default it is detected from the environment. `claude-code` never is. */
  provider?: Exclude<ProviderOptions["provider"], "vscode"> | "claude-code";
  /** The variables from which the provider is detected, in place of `process.env`. No child process gets them. */
  env?: Record<string, string | undefined>;
  /** Your `claude` program, for the provider `claude-code`. By default it is searched for. */
  claudeCodePath?: string;
  /** The workspace. By default it is the current folder. */
  cwd?: string;
  permissionMode?: Mode;
  permissions?: Partial<Rules>;
  /** Decides on calls that need approval. Without it they are denied. */
  approve?(approval: Approval, signal: AbortSignal): Maybe<boolean | Answer>;
  /** Answers the model's questions and reviews its plans. A string answers a question, or turns a plan down. */
  ask?(request: Question | PlanReview, signal: AbortSignal): Maybe<boolean | string | Answer>;
  tools?: CustomTool[];
  mcpServers?: Record<string, McpServerDefinition>;
  hooks?: HookCallbacks;
}

const names = z.array(z.string()).default(() => []);
const callback = z.custom((value) => typeof value === "function", "Expected a function");
const checkedElsewhere = z.unknown().optional();

/** Strict, because a misspelt limit or rule would otherwise be dropped without a word. */
const schema = z.strictObject({
  systemPrompt: z.string().default(""),
  appendSystemPrompt: z.string().default(""),
  maxTurns: z.int().min(1).default(100),
  maxCostUsd: z.number().min(0).default(0),
  allowedTools: names,
  disallowedTools: names,
  permissionMode: z.enum(MODES).default("default"),
  permissions: z.strictObject({ allow: names, ask: names, deny: names }).prefault({}),
  cwd: z.string().default("."),
  claudeCodePath: z.string().optional(),
  approve: callback.optional(),
  ask: callback.optional(),
  tools: z.array(z.looseObject({})).optional(),
  mcpServers: z.record(z.string(), z.looseObject({})).optional(),
  hooks: z
    .partialRecord(z.enum(["PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop"]), z.array(callback).optional())
    .optional(),
  env: checkedElsewhere,
  provider: checkedElsewhere,
  model: checkedElsewhere,
  baseUrl: checkedElsewhere,
  apiKey: checkedElsewhere,
  extraBody: checkedElsewhere,
  contextWindow: checkedElsewhere,
  thinking: checkedElsewhere,
  effort: checkedElsewhere,
  prices: checkedElsewhere,
  timeout: checkedElsewhere,
  retries: checkedElsewhere,
  client: checkedElsewhere,
} satisfies Record<keyof AgentOptions, z.ZodType>);

/** Throws unless the options make sense. The provider's own are checked when it is chosen. */
export function checkOptions(options: AgentOptions): { cwd: string; settings: ChatSettings } {
  const parsed = schema.safeParse(options);
  if (!parsed.success) throw new TypeError(`The options are not valid:\n${z.prettifyError(parsed.error)}`);
  const { errors } = parseRules(Object.values(parsed.data.permissions).flat());
  if (errors.length > 0) throw new TypeError(errors.join("\n"));
  const cwd = resolve(parsed.data.cwd);
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) throw new TypeError(`There is no folder ${cwd}.`);
  return { cwd, settings: { ...parsed.data, rules: parsed.data.permissions } };
}
