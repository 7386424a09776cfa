import type { Workspace } from "../workspace/workspace";

export const HOOK_EVENTS = ["PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop"] as const;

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

/** Runs every hook that matches an event. It throws only when `signal` aborts. */
export type Hooks = (event: HookEvent, signal: AbortSignal, fits?: Fits) => Promise<HookOutcome>;

/** Whether a deny rule of this text could catch the event's call. */
export type Fits = (rule: string) => boolean;

/** The hooks of one of a project's files. */
export interface ProjectHooks {
  label: string;
  /** Where they run. */
  folder: string | undefined;
  commands: Record<string, { matcher: string; hooks: unknown[] }[]>;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a callback that only watches returns nothing
type Callback<Event> = (event: Event, signal: AbortSignal) => HookOutcome | void | Promise<HookOutcome | void>;

export type HookCallbacks = { [Event in HookEvent as Event["name"]]?: Callback<Event>[] };

export interface HookOptions {
  /** The value of askAgent.hooks, in Claude Code's format. */
  commands?: unknown;
  /** Those that the user has approved. */
  project?(): ProjectHooks[];
  callbacks?: HookCallbacks;
  workspace: Workspace;
  chatId: string;
  /** Takes words for the user. */
  warn(text: string): void;
  /** Records what the hooks after a call, or after a turn, do to files. */
  watch<T>(callId: string, label: string, run: () => Promise<T>): Promise<T>;
}

/** A command or a callback, ready for one event. */
export interface Hook {
  label: string;
  seconds?: number;
  /** Its failure blocks nothing. */
  optional?: boolean;
  run(signal: AbortSignal): Promise<HookOutcome>;
}
