import { homedir } from "node:os";
import * as z from "zod";
import { shellArgs } from "../workspace/program";
import { HOOK_EVENTS, type Hook, type HookEvent, type HookOptions, type HookOutcome } from "./events";

const groupsSchema = z.array(z.strictObject({ matcher: z.string().default(""), hooks: z.array(z.unknown()) }));

/** Strict, because to ignore a field such as `if` or `async` would run the hook in a way that was not meant. */
const handlerSchema = z.strictObject({
  type: z.literal("command").optional(),
  command: z.string().min(1),
  timeout: z.number().positive().max(86_400).optional(),
  statusMessage: z.string().optional(),
});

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

/** The commands that match an event. A mistake in the setting becomes a hook that fails, and so cannot disarm a guard. */
export function commandHooks(event: HookEvent, options: HookOptions): Hook[] {
  const label = "askAgent.hooks";
  try {
    const commands = parse(z.record(z.string(), z.unknown()), options.commands ?? {});
    const hooks = parse(groupsSchema, commands[event.name] ?? [])
      .filter(({ matcher }) => !("tool" in event) || matches(matcher, event.tool))
      .flatMap((group) => group.hooks.map((handler) => parse(handlerSchema, handler)))
      .map(
        ({ command, timeout }): Hook => ({
          label: command,
          seconds: timeout,
          run: (signal) => runCommand(command, event, options, signal),
        }),
      );
    const unknown = Object.keys(commands).filter((name) => !HOOK_EVENTS.some((known) => known === name));
    if (unknown.length === 0 || event.name !== "UserPromptSubmit") return hooks;
    const warning = `In ${label}, hooks for ${unknown.join(", ")} never run. The events are ${HOOK_EVENTS.join(", ")}.`;
    return [...hooks, { label, run: async () => ({ warning }) }];
  } catch (error) {
    return [{ label, run: () => Promise.reject(error) }];
  }
}

function matches(matcher: string, tool: string): boolean {
  if (matcher === "" || matcher === "*") return true;
  if (/^[\w|, -]+$/.test(matcher)) return matcher.split(/[|, ]+/).includes(tool);
  return new RegExp(matcher).test(tool);
}

function inputOf(event: HookEvent): Record<string, unknown> {
  if (event.name === "UserPromptSubmit") return { prompt: event.prompt };
  if (event.name === "Stop") return { stop_hook_active: event.again };
  const call = { tool_name: event.tool, tool_input: event.input, tool_use_id: event.callId };
  return event.name === "PostToolUse" ? { ...call, tool_response: event.output } : call;
}

async function runCommand(
  command: string,
  event: HookEvent,
  { workspace, chatId }: HookOptions,
  signal: AbortSignal,
): Promise<HookOutcome> {
  const { shell, processes, folder: cwd = homedir() } = workspace;
  const input = JSON.stringify({ session_id: chatId, cwd, hook_event_name: event.name, ...inputOf(event) });
  const program = shell.program();
  // Node's pipes are sockets, which a guard that reads /dev/stdin could not open.
  const script = program.dialect === "powershell" ? command : `cat | (\n${command}\n)`;
  const env = { ...shell.env(), CLAUDE_PROJECT_DIR: cwd };
  const { code, ...output } = await processes.run(program.path, shellArgs(program, script), {
    cwd,
    env,
    input,
    signal,
  });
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
