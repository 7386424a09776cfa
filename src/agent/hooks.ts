export type HookEvent =
  | { name: "PreToolUse"; tool: string; callId: string; input: Record<string, unknown> }
  | { name: "PostToolUse"; tool: string; callId: string; input: Record<string, unknown>; output: string }
  | { name: "UserPromptSubmit"; prompt: string }
  /** `again` is true when a Stop hook has already sent the model back to work in this turn. */
  | { name: "Stop"; again: boolean };

export interface HookOutcome {
  /** Why the call, prompt or stop may not go ahead. After a tool it is feedback for the model. */
  block?: string;
  /** Text to add for the model. */
  context?: string;
  /** For the user: a hook that guards nothing has failed. */
  warning?: string;
}

/** Runs every hook that matches an event. It throws only when `signal` aborts. */
export type Hooks = (event: HookEvent, signal: AbortSignal) => Promise<HookOutcome>;
