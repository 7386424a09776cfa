import type { Shell } from "../ports/shell";
import { abortable, clip, messageOf } from "../util";
import { commandHooks } from "./hook-commands";

export type HookEvent =
  | { name: "PreToolUse"; tool: string; callId: string; input: Record<string, unknown> }
  | { name: "PostToolUse"; tool: string; callId: string; input: Record<string, unknown>; output: string }
  | { name: "UserPromptSubmit"; prompt: string }
  /** `again` is true when a Stop hook has already sent the model back to work in this turn. */
  | { name: "Stop"; again: boolean };

export interface HookOutcome {
  /** Why the call, prompt or stop may not go ahead. After a tool it is feedback for the model. */
  block?: string;
  /** Why the user should be asked about a call, even where the gate would let it through. */
  ask?: string;
  /** Text to add for the model. */
  context?: string;
  /** For the user: a hook that guards nothing has failed. */
  warning?: string;
}

/** Runs every hook that matches an event, inside `around` if there is any. It throws only when `signal` aborts. */
export type Hooks = (
  event: HookEvent,
  signal: AbortSignal,
  around?: <T>(label: string, run: () => Promise<T>) => Promise<T>,
) => Promise<HookOutcome>;

// biome-ignore lint/suspicious/noConfusingVoidType: a callback that only watches returns nothing
type Callback<Event> = (event: Event, signal: AbortSignal) => HookOutcome | void | Promise<HookOutcome | void>;

export type HookCallbacks = { [Event in HookEvent as Event["name"]]?: Callback<Event>[] };

export interface HookOptions {
  /** The value of askAgent.hooks, in Claude Code's format. */
  commands?: unknown;
  callbacks?: HookCallbacks;
  shell: Shell;
  cwd: string | undefined;
  chatId: string;
  trusted(): boolean;
}

/** A command or a callback, ready for one event. */
export interface Hook {
  label: string;
  seconds?: number;
  run(signal: AbortSignal): Promise<HookOutcome>;
}

const TIMEOUT_SECONDS = 60;
const MAX_TEXT = 10_000;

export function createHooks(options: HookOptions): Hooks {
  return async (event, signal, around) => {
    if (!options.trusted()) return {};
    const callbacks = (options.callbacks?.[event.name] ?? []).map(
      (callback): Hook => ({
        label: callback.name || "callback",
        // The table's type ties each callback to its own kind of event.
        run: async (signal) => (await callback(event as never, signal)) ?? {},
      }),
    );
    const hooks = [...commandHooks(event, options), ...callbacks];
    const run = (): Promise<HookOutcome[]> => Promise.all(hooks.map((hook) => runHook(hook, event, signal)));
    const outcomes = await (around && hooks.length > 0
      ? around(hooks.map(({ label }) => label).join("; "), run)
      : run());
    const joined = (key: keyof HookOutcome): string | undefined =>
      clip(outcomes.flatMap((outcome) => outcome[key] || []).join("\n"), MAX_TEXT) || undefined;
    return { block: joined("block"), ask: joined("ask"), context: joined("context"), warning: joined("warning") };
  };
}

async function runHook(
  { label, seconds = TIMEOUT_SECONDS, run }: Hook,
  { name }: HookEvent,
  stop: AbortSignal,
): Promise<HookOutcome> {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(new Error(`It took more than ${seconds} s.`)), seconds * 1000);
  const signal = AbortSignal.any([stop, timeout.signal]);
  try {
    return await abortable(run(signal), signal);
  } catch (error) {
    stop.throwIfAborted();
    const text = `The ${name} hook (${label}) failed. ${messageOf(error)}`;
    // A guard that has broken must not look like one that agrees.
    return name === "PreToolUse" || name === "UserPromptSubmit" ? { block: text } : { warning: text };
  } finally {
    clearTimeout(timer);
  }
}
