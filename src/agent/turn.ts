import type { Changes } from "../changes/changes";
import type { Hooks } from "../hooks/events";
import type { Confinement, Effect, Mode, Policy } from "../permissions/policy";
import type { Place } from "../ports/files";
import type { Answer, CallKind, Proposal, Request } from "../ports/user";
import type { Jobs } from "../workspace/jobs";
import type { SandboxSettings } from "../workspace/sandbox/policy";
import type { Workspace } from "../workspace/workspace";
import type { CallSite, Part, Seen, Sight, ToolSpec } from "./events";
import type { KnownFiles } from "./known-files";
import type { ModelInfo, Provider } from "./provider";
import type { Secrets } from "./secrets";
import type { Thread } from "./transcript";

/** The choices that shape a run. An empty text or list, or a cost of 0, means "not set". */
export interface RunSettings {
  systemPrompt: string;
  appendSystemPrompt: string;
  maxTurns: number;
  maxCostUsd: number;
  allowedTools: string[];
  disallowedTools: string[];
  permissionMode: Mode;
  sandbox: SandboxSettings;
}

/** What one agent works with from a user's message to its result. A sub-agent has a copy with its own thread. */
export interface Turn {
  chatId: string;
  thread: Thread;
  workspace: Workspace;
  changes: Changes;
  jobs: Jobs;
  secrets: Secrets;
  known: KnownFiles;
  tools: Tool[];
  hooks: Hooks;
  /** These three give what holds now, so that a change takes effect within the turn. */
  settings(): RunSettings;
  backend(): Promise<Answerer>;
  policy(): Policy;
  /** Waits for the user; rejects when `signal` aborts. Where nobody can be asked, the answer is a denial. */
  ask(request: Request, signal: AbortSignal): Promise<Answer>;
  /** Carries out Always Allow. */
  remember(always: string[] | "edits"): Promise<void>;
  /** Appends what has changed since the last step, such as the mode or a folder's instructions. */
  brief(run: Run): Promise<void>;
  /** Appends the messages and notes that wait for this agent's next step. */
  takeMessages(): Promise<void>;
  /** The part of the system prompt that names the skills, or "". */
  skills(): Promise<string>;
  /** Says that the agent works at this place, so that the instructions of its folders apply. */
  visit(place: Place): void;
}

/** A back end, as the loop sees it. */
export interface Answerer {
  /** Undefined where another program runs the model. */
  provider?: Provider;
}

/** The part of a turn that one back end answers, with its model's limits and the signal that Stop aborts. */
export interface Run {
  turn: Turn;
  backend: Answerer;
  info: ModelInfo;
  signal: AbortSignal;
}

export interface ToolContext {
  turn: Turn;
  callId: string;
  signal: AbortSignal;
  vision: boolean;
  /** The most characters that one result should have. It follows the model's window. */
  outputLimit: number;
  /** The latest proposal for each file, by URI, from earlier edits that will be approved together with this one. */
  overlay: ReadonlyMap<string, Proposal>;
  /** The file's text as this agent last saw it. */
  seen(uri: string): Sight | undefined;
  /** Whether Read would show this file without asking. */
  mayRead(place: Place): boolean;
  /** Passes the gate again for effects that come to light while running. Throws if they are denied. */
  authorize(effects: Effect[], detail: string): Promise<void>;
  progress(output: string): void;
}

export interface ToolOutput {
  content: string | Part[];
  isError?: boolean;
  /** It has waited for something that is still going on, so the same result again is no sign of being stuck. */
  waiting?: true;
  diff?: string;
  seen?: Seen;
}

/** A call that is valid and has changed nothing yet. */
export interface Prepared {
  /** What it works on, in one line: a path, a pattern, a command. */
  subject: string;
  effects: Effect[];
  /** The file that it works on, for the user to open. */
  at?: CallSite;
  /** The whole of what the user is asked to approve, where `subject` does not say it all. */
  detail?: string;
  proposals?: Proposal[];
  /** The name and input that rules and hooks see, where the tool stands in for another. */
  ruleName?: string;
  ruleInput?: Record<string, unknown>;
  /** Calls of other tools that would do the same. Hooks for those tools see them too. */
  standsFor?: { tool: string; input: Record<string, unknown> }[];
  /** `edited` is the text, by URI, that the user accepted in place of this call's proposal. */
  run(edited: Record<string, string>, confinement: Confinement): Promise<ToolOutput | string>;
}

export interface Tool extends ToolSpec {
  kind: CallKind;
  /** Consecutive `parallel` calls run side by side; consecutive `edit` calls are approved together. */
  order: "parallel" | "edit" | "serial";
  /** Throws an error, worded for the model, if the call cannot be made. */
  prepare(input: Record<string, unknown>, context: ToolContext): Promise<Prepared>;
}
