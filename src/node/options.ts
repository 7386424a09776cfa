import { statSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod";
import type { RunSettings } from "../agent/turn";
import { HOOK_EVENTS, type HookCallbacks, type HookEvent } from "../hooks/events";
import type { McpServerDefinition } from "../mcp/definitions";
import type { Mode, Rules } from "../permissions/policy";
import { parseRules } from "../permissions/rules";
import type { Answer, Approval, PlanReview, Question } from "../ports/user";
import type { ProviderOptions } from "../providers/config";
import { type Settings, settingsSchema } from "../runtime/settings";
import type { CustomTool } from "../tools/custom";

/** Commands to run as hooks, in Claude Code's format. */
interface HookGroup {
  matcher?: string;
  hooks: { type?: "command"; command: string; timeout?: number }[];
}

type Maybe<T> = T | Promise<T>;

export interface AgentOptions extends Omit<ProviderOptions, "provider">, Partial<Omit<RunSettings, "sandbox">> {
  /** By default it is detected from the environment. `claude-code` never is. */
  provider?: Exclude<Settings["provider"], "vscode">;
  /** The variables from which the provider is detected, in place of `process.env`. No child process gets them. */
  env?: Record<string, string | undefined>;
  /** Your `claude` program, for the provider `claude-code`. By default it is searched for. */
  claudeCodePath?: string;
  /** The workspace. By default it is the current folder. */
  cwd?: string;
  permissionMode?: Mode;
  permissions?: Partial<Rules>;
  sandbox?: Partial<RunSettings["sandbox"]>;
  /** Decides on calls that need approval. Without it they are denied. */
  approve?(approval: Approval, signal: AbortSignal): Maybe<boolean | Answer>;
  /** Decides on the allow rules and hooks in the project's `.claude/settings.json`. Without it they do not hold. */
  approveProject?(approval: Approval, signal: AbortSignal): Maybe<boolean | Answer>;
  /** Answers the model's questions and reviews its plans. A string answers a question, or turns a plan down. */
  ask?(request: Question | PlanReview, signal: AbortSignal): Maybe<boolean | string | Answer>;
  tools?: CustomTool[];
  mcpServers?: Record<string, McpServerDefinition>;
  hooks?: { [Name in HookEvent["name"]]?: (NonNullable<HookCallbacks[Name]>[number] | HookGroup)[] };
  /** A folder in which chats are stored. It turns on undo as well. */
  storage?: string;
  /** The id of a chat in `storage` to go on with. */
  resume?: string;
}

const callback = z.custom((value) => typeof value === "function", "Expected a function");
const count = z
  .int()
  .min(0)
  .max(2 ** 31 - 1);

/** Strict, because a misspelt limit or rule would otherwise be dropped without a word. */
const schema = settingsSchema.omit({ claudeCode: true }).extend({
  cwd: z.string().default("."),
  storage: z.string().min(1).optional(),
  resume: z.string().optional(),
  claudeCodePath: z.string().optional(),
  env: z.unknown().optional(),
  apiKey: z.string().optional(),
  client: z.unknown().optional(),
  timeout: count.optional(),
  retries: count.optional(),
  approve: callback.optional(),
  approveProject: callback.optional(),
  ask: callback.optional(),
  tools: z.array(z.looseObject({})).optional(),
  hooks: z.partialRecord(z.enum(HOOK_EVENTS), z.array(z.union([callback, z.looseObject({})])).optional()).default({}),
});

/** Throws unless the options make sense. */
export function checkOptions(options: AgentOptions): { cwd: string; settings: Settings; callbacks: HookCallbacks } {
  const parsed = schema.safeParse(options);
  if (!parsed.success) throw new TypeError(`The options are not valid:\n${z.prettifyError(parsed.error)}`);
  const { data } = parsed;
  const { errors } = parseRules(Object.values(data.permissions).flat());
  if (errors.length > 0) throw new TypeError(errors.join("\n"));
  const cwd = resolve(data.cwd);
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) throw new TypeError(`There is no folder ${cwd}.`);
  if (data.storage && resolve(data.storage) === cwd) throw new TypeError("`storage` must be a folder of its own.");

  const hooksOf = (type: "function" | "object"): Record<string, unknown[]> =>
    Object.fromEntries(
      HOOK_EVENTS.map((name) => [name, data.hooks[name]?.filter((hook) => typeof hook === type) ?? []]),
    );
  const timeout = settingsSchema.shape.timeout.parse(undefined);
  const settings = { ...data, timeout, claudeCode: { path: data.claudeCodePath ?? "" }, hooks: hooksOf("object") };
  return { cwd, settings, callbacks: hooksOf("function") };
}
