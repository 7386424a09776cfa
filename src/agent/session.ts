import type { Changes } from "../changes/changes";
import type { Policy } from "../permissions/policy";
import type { Host } from "../ports";
import type { Place } from "../ports/files";
import type { Answer, Request } from "../ports/user";
import type { Jobs } from "../shell/jobs";
import type { Hooks } from "./hooks";
import type { ModelInfo, Provider } from "./provider";
import type { Tool } from "./tool";
import type { Thread } from "./transcript";

/** The choices that shape a run. An empty text or list, or a cost of 0, means "not set". */
export interface RunSettings {
  systemPrompt: string;
  appendSystemPrompt: string;
  maxTurns: number;
  maxCostUsd: number;
  allowedTools: string[];
  disallowedTools: string[];
}

/** What one agent works with from a user's message to its result. A sub-agent has a copy with its own thread. */
export interface Session {
  chatId: string;
  thread: Thread;
  host: Host;
  changes: Changes;
  jobs: Jobs;
  tools: Tool[];
  hooks: Hooks;
  settings: RunSettings;
  /** Undefined where another program runs the model. */
  provider: Provider | undefined;
  policy(): Policy;
  /** Waits for the user; rejects when `signal` aborts. Where nobody can be asked, the answer is a denial. */
  ask(request: Request, signal: AbortSignal): Promise<Answer>;
  /** Carries out Always Allow. */
  remember(always: string[] | "edits"): Promise<void>;
  /** Appends what has come up since the last step: queued messages, a new mode, a folder's instructions. */
  catchUp(thread: Thread, info: ModelInfo): Promise<void>;
  /** Says that the agent works at this place, so that the instructions of its folders apply. */
  visit(place: Place): void;
}

/** A session at work, with the model's limits and the signal that Stop aborts. */
export interface Run {
  session: Session;
  info: ModelInfo;
  signal: AbortSignal;
}
