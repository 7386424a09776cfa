import type { Block, Cost, Part, StopReason, ToolSpec, Usage } from "./events";

export interface ResultPart {
  type: "tool_result";
  callId: string;
  name: string;
  /** Never empty, and only text when `isError`. */
  content: Part[];
  isError: boolean;
}

/**
 * Roles alternate, from user to user (a paused reply may come last). No message is empty. Each call is answered in
 * the next message, in order and before its other parts. Blank text occurs only in a block that has `opaque`.
 */
export type Message = { role: "user"; content: (ResultPart | Part)[] } | { role: "assistant"; content: Block[] };

export interface ModelRequest {
  chatId: string;
  system: string;
  tools: ToolSpec[];
  messages: Message[];
  signal: AbortSignal;
  shape?: Shape;
}

/** Asks for a short reply with no thinking. Ollama's format and Chat Completions carry it. */
export interface Shape {
  maxTokens: number;
  /** A JSON schema that the server holds the reply to. */
  schema?: Record<string, unknown>;
  stop?: string;
  /** 0 by default. */
  temperature?: number;
}

export interface Reply {
  content: Block[];
  stop: StopReason;
  /** For the user, why it was refused or may be incomplete. For the model, why it was discarded. */
  detail?: string;
}

export type ProviderEvent =
  | { type: "text_delta" | "thinking_delta"; text: string }
  | { type: "call_delta"; name: string }
  /** All that this request has used so far. */
  | { type: "usage"; usage: Usage; cost: Cost }
  /** The last event. A stream that cannot give it throws. */
  | ({ type: "reply" } & Reply);

export interface ModelInfo {
  contextWindow: number;
  vision: boolean;
}

/** A model as the prompt and the tools are chosen for it. */
export interface Model extends ModelInfo {
  id: string;
  /** It gets the short prompt, and the few tools that it needs most. */
  small: boolean;
}

export interface Provider {
  model: string;
  /** Names the wire format, endpoint and model, and holds no secret. A change starts a new epoch. */
  origin: string;
  /** Whether its cost can be counted. */
  priced: boolean;
  /** How often a failure that may pass is tried again. */
  retries?: number;
  /** Asked before every turn, so it is cached. */
  info(signal: AbortSignal): Promise<ModelInfo>;
  /** One attempt: the loop retries, so that the user sees it. */
  stream(request: ModelRequest): AsyncIterable<ProviderEvent>;
  /** Another model at the same endpoint, for a sub-agent. */
  withModel(model: string): Provider;
}

export type Failure =
  | "setup"
  | "auth"
  | "billing"
  | "model"
  | "request"
  | "unreachable"
  /** A rate limit, an overloaded or failing server. */
  | "busy"
  | "dropped"
  | "overflow"
  /** Replayed thinking was rejected. */
  | "thinking"
  | "image";

/** Its message is for the user, and names the cause. */
export class ProviderError extends Error {
  constructor(
    readonly kind: Failure,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}
