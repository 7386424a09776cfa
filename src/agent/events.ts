import type { ChangeEvent } from "../changes/events";
import type { Copy } from "../changes/undo";
import type { Mode } from "../permissions/policy";
import type { Mention } from "../ports/draft";
import type { CallKind } from "../ports/user";

export type TextPart = { type: "text"; text: string };
export type ImagePart = { type: "image"; mediaType: string; data: string };
export type Part = TextPart | ImagePart;

export interface ToolCall {
  type: "tool_call";
  /** Unique in the chat, and made of letters, digits, `_` and `-`. */
  id: string;
  name: string;
  input: Record<string, unknown>;
  /** Why the arguments could not be read. Such a call never runs. */
  invalid?: string;
}

/** A piece of a reply. `opaque` holds whatever its provider wants back; it is sent only within the same epoch. */
export type Block = (TextPart | { type: "thinking"; text: string } | ToolCall) & { opaque?: unknown };

export type StopReason = "done" | "max_tokens" | "paused" | "refusal" | "context_full" | "discarded";
export type EndReason =
  "done" | "refusal" | "max_tokens" | "max_turns" | "max_cost" | "repeating" | "stopped" | "error";

/** `input` excludes the tokens read from and written to the cache. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface Cost {
  usd: number;
  /** With "unknown", `usd` covers only the requests that had a price. */
  basis: "free" | "reported" | "estimated" | "unknown";
}

export interface ToolSpec {
  name: string;
  description: string;
  schema: Record<string, unknown>;
}

/** From one offset in a text up to another. */
export type Span = [start: number, end: number];

/** A text that the model has been shown, apart from some spans. */
export interface Sight {
  hash: string;
  unseen: Span[];
}

/** The texts that the model has been shown, by URI. A bare hash stands for a whole text. */
export type Seen = Record<string, string | Sight>;

/** Context that goes with a message: a file, the selection, an image. */
export interface Attachment {
  label: string;
  content: Part[];
  seen?: Seen;
  /** The chip that it came from. */
  mention?: Mention;
}

export interface UserMessage {
  text: string;
  attachments: Attachment[];
}

export interface Todo {
  content: string;
  status: "pending" | "in_progress" | "completed";
}

/** What the user can do about an error. */
export type Fix = "retry" | "set_key" | "select_model" | "open_settings" | "new_chat";

/** The file that a call works on. Its line counts from 1. */
export interface CallSite {
  path: string;
  line?: number;
}

/** A call as the user sees it. */
export interface CallLabel {
  callId: string;
  name: string;
  kind: CallKind;
  subject: string;
  at?: CallSite;
}

export interface ToolResult extends CallLabel {
  status: "ok" | "error" | "denied" | "stopped";
  content: Part[];
  ms: number;
  /** A unified diff for the user to see. The model is not sent it. */
  diff?: string;
  waiting?: true;
  /** It was to change something and has failed, so the changes that follow it in its reply are not made. */
  failedChange?: true;
  seen?: Seen;
}

export interface Result {
  reason: EndReason;
  text: string;
  /** Requests to the model. */
  turns: number;
  /** The models that answered, in order. */
  models?: string[];
  usage: Usage;
  cost: Cost;
  ms: number;
}

/** A question or a plan, with what the user said to it. */
export interface Exchange {
  to: "question" | "plan";
  /** In Markdown. A plan is as the user left it. */
  asked: string;
  edited: boolean;
  accepted: boolean;
  text?: string;
}

export type EventBody =
  /**
   * Freezes the start of every later request. Earlier thinking and opaque fields are no longer sent. With
   * `dropImages`, nor are the images before it, or before the event `keepFrom`.
   */
  | { type: "epoch"; origin: string; system: string; tools: ToolSpec[]; dropImages?: boolean; keepFrom?: number }
  | ({ type: "user" } & UserMessage)
  /** For the model alone. One with a `key` is not repeated while its text stays the same. */
  | { type: "note"; text: string; key?: string }
  /** For the user alone. `blocked` is the message that a hook has kept out of the conversation. */
  | { type: "notice"; text: string; blocked?: UserMessage; copies?: Copy[] }
  /** Takes a `user` event out of what the model sees, because the service has refused it as too long. */
  | { type: "withdrawal"; event: number }
  | { type: "assistant"; content: Block[]; stop: StopReason | "stopped"; model?: string }
  /** The call has passed the gate and is about to run. */
  | ({ type: "tool_use" } & CallLabel)
  | ({ type: "tool_result" } & ToolResult)
  /** What one request used, failed ones too. `context` is the size of the conversation after it, in tokens. */
  | { type: "spent"; usage: Usage; cost: Cost; context?: number }
  /** Stands in for everything before the event `keepFrom`, or before itself. It starts an epoch too. */
  | { type: "compaction"; summary: string; keepFrom?: number }
  /** The messages that now wait for the agent's next step. */
  | { type: "queue"; messages: UserMessage[] }
  /** For the user alone: the model learns of it from the call's result. */
  | ({ type: "answer"; callId?: string } & Exchange)
  | { type: "todos"; todos: Todo[] }
  | { type: "mode"; mode: Mode }
  /** Moves the head to its parent. `from` is the head that it left. */
  | { type: "rewind"; from: number }
  /** What a back end needs to go on after a reload. */
  | { type: "resume"; origin: string; state: unknown }
  | { type: "error"; message: string; fix: Fix }
  | ({ type: "result" } & Result)
  | ChangeEvent;

/** A stored event. Ids count from 1, parent 0 is the beginning, and `agent` is the id of a sub-agent's Task call. */
export type ChatEvent = EventBody & { id: number; parent: number; time: number; agent?: string };
export type EventOf<T extends EventBody["type"]> = Extract<ChatEvent, { type: T }>;

export type LiveBody =
  | { type: "start"; chatId: string; model: string; tools: string[]; contextWindow: number }
  | { type: "text_delta"; text: string }
  | { type: "thinking_delta"; text: string }
  /** The model is writing a call's arguments. */
  | { type: "call_delta"; name: string }
  /** New output of a running call. An empty one is a heartbeat. */
  | { type: "tool_progress"; callId: string; output: string }
  /** The running total since the user's message. */
  | { type: "usage"; usage: Usage; cost: Cost }
  /** The deltas since the last reply are void, and the request is sent again at the time `at`. */
  | { type: "retry"; message: string; attempt: number; at: number }
  | { type: "compacting" };

/** An event that is shown and not stored. */
export type LiveEvent = LiveBody & { id?: undefined; agent?: string };
export type AgentEvent = ChatEvent | LiveEvent;

export function textPart(text: string): TextPart {
  return { type: "text", text };
}

export function textOf(content: readonly (Part | Block)[]): string {
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

export function callsOf(content: readonly Block[]): ToolCall[] {
  return content.filter((block) => block.type === "tool_call");
}
