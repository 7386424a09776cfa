import { abortable, clip, messageOf } from "../util";
import { commandHooks, TIMEOUT_SECONDS } from "./commands";
import type { Hook, HookEvent, HookOptions, HookOutcome, Hooks } from "./events";

const MAX_TEXT = 10_000;

export function createHooks(options: HookOptions): Hooks {
  return async (event, signal, fits) => {
    if (!options.workspace.trusted()) return {};
    const callbacks = (options.callbacks?.[event.name] ?? []).map(
      (callback): Hook => ({
        label: callback.name || "callback",
        // The table's type ties each callback to its own kind of event.
        run: async (signal) => (await callback(event as never, signal)) ?? {},
      }),
    );
    const hooks = [...commandHooks(event, options, fits), ...callbacks];
    const run = (): Promise<HookOutcome[]> => Promise.all(hooks.map((hook) => runHook(hook, event, signal)));
    // A formatter that runs as a hook is part of the agent's change. Taken for the user's, it would block undo.
    const watched = hooks.length > 0 && (event.name === "PostToolUse" || event.name === "Stop");
    const label = hooks.map((hook) => hook.label).join("; ");
    const outcomes = await (watched ? options.watch("callId" in event ? event.callId : "", label, run) : run());
    const joined = (key: keyof HookOutcome): string | undefined =>
      clip(outcomes.flatMap((outcome) => outcome[key] || []).join("\n"), MAX_TEXT) || undefined;
    const warning = joined("warning");
    if (warning) options.warn(warning);
    return { block: joined("block"), ask: joined("ask"), context: joined("context") };
  };
}

async function runHook(
  { label, seconds = TIMEOUT_SECONDS, optional, run }: Hook,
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
    const guards = !optional && (name === "PreToolUse" || name === "UserPromptSubmit");
    return guards ? { block: text } : { warning: text };
  } finally {
    clearTimeout(timer);
  }
}
