import { homedir } from "node:os";
import * as z from "zod";
import { diskPath, locate } from "../files/paths";
import { fromClaudeRule, partsOf } from "../permissions/claude-rules";
import { namesTool } from "../permissions/rules";
import type { ShellProgram } from "../ports/shell";
import { isRecord, logged } from "../util";
import { findProgram, nativePath } from "../workspace/find";
import { scriptLaunch } from "../workspace/script";
import {
  type Fits,
  HOOK_EVENTS,
  type Hook,
  type HookEvent,
  type HookOptions,
  type HookOutcome,
  type ProjectHooks,
} from "./events";

export const TIMEOUT_SECONDS = 60;

const groupSchema = z.object({ matcher: z.string().default(""), hooks: z.array(z.unknown()) });

const handlerSchema = z.object({
  type: z.literal("command").optional(),
  command: z.string().min(1),
  /** With these, `command` is a program, and no shell is used. */
  args: z.array(z.string()).optional(),
  shell: z.enum(["bash", "powershell"]).optional(),
  if: z.string().optional(),
  timeout: z.number().positive().max(86_400).optional(),
  onFailure: z.enum(["block", "continue"]).optional(),
  async: z.boolean().optional(),
  asyncRewake: z.boolean().optional(),
  statusMessage: z.string().optional(),
  /** Claude Code heeds it only in a skill's own hooks. */
  once: z.boolean().optional(),
});

type Handler = z.output<typeof handlerSchema>;

const replySchema = z
  .object({
    continue: z.boolean(),
    stopReason: z.string(),
    systemMessage: z.string(),
    decision: z.enum(["approve", "block"]),
    reason: z.string(),
    hookSpecificOutput: z
      .object({
        permissionDecision: z.enum(["allow", "ask", "deny"]),
        permissionDecisionReason: z.string(),
        additionalContext: z.string(),
        updatedInput: z.never("A hook cannot change a call's input"),
      })
      .partial(),
  })
  .partial();

/** Parts the hooks of a project's file into those that can run here and the names of the others. */
export function runnableHooks(written: unknown): Pick<ProjectHooks, "commands"> & { leftOut: string[] } {
  const commands: ProjectHooks["commands"] = {};
  const leftOut = new Set<string>();
  const events = z.record(z.string(), z.unknown()).safeParse(written).data;
  if (!events) leftOut.add("all that are not listed by event");
  for (const [event, groups] of Object.entries(events ?? {})) {
    if (!isEvent(event)) {
      leftOut.add(event);
      continue;
    }
    for (const group of [groups].flat()) {
      const { data } = groupSchema.safeParse(group);
      if (!data) leftOut.add(`${event} without a list of "hooks" and a text as "matcher"`);
      const { matcher = "", hooks: all = [] } = data ?? {};
      const others = all.filter(isRecord).filter(({ type = "command" }) => type !== "command");
      for (const { type } of others) leftOut.add(`${event} of type ${type}`);
      const hooks = all.filter((hook) => !others.some((other) => other === hook));
      if (hooks.length > 0) commands[event] = [...(commands[event] ?? []), { matcher, hooks }];
    }
  }
  return { commands, leftOut: [...leftOut] };
}

/** The commands that match an event: the user's own, and the project's. */
export function commandHooks(event: HookEvent, options: HookOptions, fits: Fits | undefined): Hook[] {
  return [undefined, ...(options.project?.() ?? [])].flatMap((project) => hooksOf(project, event, options, fits));
}

/** A mistake becomes a hook that fails, and so cannot disarm a guard. */
function hooksOf(project: ProjectHooks | undefined, event: HookEvent, options: HookOptions, fits?: Fits): Hook[] {
  const label = project?.label ?? "askAgent.hooks";
  const hookOf = (handler: Handler): Hook => {
    const { command, timeout: seconds = TIMEOUT_SECONDS } = handler;
    const run = (signal: AbortSignal): Promise<HookOutcome> => runCommand(handler, project, event, options, signal);
    const start = async (): Promise<HookOutcome> => {
      run(AbortSignal.timeout(seconds * 1000)).catch(logged(options.workspace.log, `A hook of ${label}`));
      return {};
    };
    const optional = handler.onFailure === "continue";
    return { label: command, seconds, optional, run: handler.async || handler.asyncRewake ? start : run };
  };
  try {
    const commands = parse(z.record(z.string(), z.unknown()), project?.commands ?? options.commands ?? {});
    // An unknown field is a slip in our own setting. In a project's file it may be news of Claude Code's.
    const hooks = parse(z.array(groupSchema.strict()), commands[event.name] ?? [])
      .filter(({ matcher }) => !("tool" in event) || matches(matcher, event.tool))
      .flatMap((group) => group.hooks.map((hook) => parse(project ? handlerSchema : handlerSchema.strict(), hook)))
      .filter((handler) => handler.if === undefined || meets(handler.if, event, project, fits))
      .map(hookOf);
    const unknown = Object.keys(commands).filter((name) => !isEvent(name));
    if (unknown.length === 0 || event.name !== "UserPromptSubmit") return hooks;
    const warning = `In ${label}, hooks for ${unknown.join(", ")} never run. The events are ${HOOK_EVENTS.join(", ")}.`;
    return [...hooks, { label, run: async () => ({ warning }) }];
  } catch (error) {
    return [{ label, run: () => Promise.reject(error) }];
  }
}

function isEvent(name: string): boolean {
  return HOOK_EVENTS.some((known) => known === name);
}

function matches(matcher: string, tool: string): boolean {
  if (matcher === "" || matcher === "*") return true;
  const names = tool === "Task" ? [tool, "Agent"] : [tool];
  if (/^[\w|, -]+$/.test(matcher)) return matcher.split(/[|, ]+/).some((name) => names.includes(name));
  return names.some((name) => new RegExp(matcher).test(name));
}

/** Whether the call fits a hook's `if`. Where that cannot be told, the hook runs. */
function meets(condition: string, event: HookEvent, project: ProjectHooks | undefined, fits?: Fits): boolean {
  if (!("tool" in event)) return false;
  const { tool } = partsOf(condition);
  if (!namesTool(tool, event.tool) && !(tool === "Edit" && event.tool === "Write")) return false;
  const rule = fromClaudeRule(condition, project?.folder ?? "");
  return rule === undefined || (fits?.(rule) ?? true);
}

/** Guards that were written for Claude Code count on an absolute path. */
async function withAbsolutePath(event: HookEvent, { workspace }: HookOptions): Promise<HookEvent> {
  if (!("tool" in event) || typeof event.input.file_path !== "string" || event.tool.startsWith("mcp__")) return event;
  const { uri } = await locate(workspace.files, event.input.file_path);
  return { ...event, input: { ...event.input, file_path: diskPath(uri) ?? uri } };
}

function shellFor(wanted: Handler["shell"], own: ShellProgram): ShellProgram {
  if (!wanted || (wanted === "powershell") === (own.dialect === "powershell")) return own;
  // On Windows, a bash that was not found as the agent's shell is WSL's, which sees other files.
  const path = wanted === "powershell" && (findProgram("pwsh") ?? findProgram("powershell"));
  if (!path) throw new Error(`It needs ${wanted}, which was not found.`);
  return { path, dialect: "powershell" };
}

function inputOf(event: HookEvent): Record<string, unknown> {
  if (event.name === "UserPromptSubmit") return { prompt: event.prompt };
  if (event.name === "Stop") return { stop_hook_active: event.again };
  const call = { tool_name: event.tool, tool_input: event.input, tool_use_id: event.callId };
  return event.name === "PostToolUse" ? { ...call, tool_response: event.output } : call;
}

async function runCommand(
  { command, args, shell: wanted }: Handler,
  project: ProjectHooks | undefined,
  event: HookEvent,
  options: HookOptions,
  signal: AbortSignal,
): Promise<HookOutcome> {
  const { shell, processes, folder } = options.workspace;
  const cwd = project?.folder ?? folder ?? homedir();
  const fields = inputOf(project ? await withAbsolutePath(event, options) : event);
  const input = JSON.stringify({ session_id: options.chatId, cwd, hook_event_name: event.name, ...fields });
  const program = shellFor(args ? undefined : wanted, shell.program());
  // Node's pipes are sockets, which a guard that reads /dev/stdin could not open.
  const script = program.dialect === "powershell" ? command : `cat | (\n${command}\n)`;
  const env = { ...shell.env(), CLAUDE_PROJECT_DIR: nativePath(cwd) };
  const expand = (word: string): string => word.replace(/\$\{CLAUDE_PROJECT_DIR\}/g, () => env.CLAUDE_PROJECT_DIR);
  const launch = args ? { file: expand(command), args: args.map(expand), env } : scriptLaunch(program, script, env);
  const { file, args: words, ...start } = launch;
  const { code, ...output } = await processes.run(file, words, { ...start, cwd, input, signal });
  const stdout = output.stdout.trim();
  const stderr = output.stderr.trim();
  if (code === 2) return { block: stderr || `It gave no reason: ${command}` };
  if (code !== 0) throw new Error(`It ended with code ${code}.\n${stderr}`.trim());
  if (!stdout.startsWith("{")) return event.name === "UserPromptSubmit" ? { context: stdout } : {};

  const reply = parse(replySchema, JSON.parse(stdout));
  const { permissionDecision, permissionDecisionReason, additionalContext } = reply.hookSpecificOutput ?? {};
  const reason = permissionDecisionReason || reply.reason || reply.stopReason || `It gave no reason: ${command}`;
  const refuses = reply.decision === "block" || permissionDecision === "deny";
  // To block a stop is to go on, which is the opposite of what `continue: false` asks for.
  const blocks = reply.continue === false ? event.name !== "Stop" : refuses;
  return {
    block: blocks ? reason : undefined,
    ask: permissionDecision === "ask" ? reason : undefined,
    context: additionalContext,
    warning: reply.systemMessage,
  };
}

function parse<T>(schema: z.ZodType<T>, value: unknown): T {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
  return parsed.data;
}
