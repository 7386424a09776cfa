import * as z from "zod";
import { type Block, type LiveBody, type Part, type StopReason, textPart, type Usage } from "../../agent/events";

/** Claude Code puts this before the name of each tool of our server. */
export const TOOL_PREFIX = "mcp__editor__";

export interface ClaudeCodeResult {
  type: "result";
  subtype: string;
  isError: boolean;
  /** What went wrong in a request to the model, such as `authentication_failed`. */
  failure?: string;
  errors: string[];
  text: string;
  turns: number;
  usage: Usage;
  /** Since the previous result. */
  costUsd: number;
  /** The session's running total. */
  totalCostUsd: number;
  contextWindow?: number;
  ms: number;
}

export type ClaudeCodeEvent =
  | Extract<LiveBody, { type: "text_delta" | "thinking_delta" | "call_delta" | "compacting" }>
  | { type: "start"; chatId: string; model: string; tools: string[] }
  | { type: "assistant"; content: Block[]; stop: StopReason | "stopped"; usage: Usage }
  | { type: "tool_use"; callId: string; name: string; input: Record<string, unknown> }
  | { type: "tool_result"; callId: string; name: string; content: Part[]; isError: boolean }
  | { type: "retry"; message: string; attempt: number; delayMs: number }
  | { type: "notice"; text: string }
  | { type: "compacted" }
  /** It has read the message that was sent with this id, or has taken it into a turn. */
  | { type: "queued" | "started"; id: string }
  | ClaudeCodeResult;

/** What one message leaves for the next. Begin with `{}`. */
export interface ClaudeCodeState {
  /** The reply whose blocks are still arriving, each in a message of its own. */
  reply?: { id: string; streamed: boolean; content: Block[]; stop?: string | null; usage: Usage };
  /** The tools of the calls that have no result yet, by call id. */
  calls?: Record<string, string>;
  failure?: string;
  totalCostUsd?: number;
}

export interface Mapped {
  state: ClaudeCodeState;
  events: ClaudeCodeEvent[];
}

const STOPS: Record<string, StopReason> = {
  max_tokens: "max_tokens",
  refusal: "refusal",
  pause_turn: "paused",
  model_context_window_exceeded: "context_full",
};

const is = z.literal;
const count = z.number().catch(0);
const optionalText = z.string().optional().catch(undefined);

/** A list in which an item of a kind that we do not know costs only itself. */
function listOf<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z
    .array(z.unknown())
    .catch([])
    .transform((items) => items.flatMap((value) => item.safeParse(value).data ?? []));
}

const usage = z
  .object({
    input_tokens: count,
    output_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
  })
  .transform(
    (tokens): Usage => ({
      input: tokens.input_tokens,
      output: tokens.output_tokens,
      cacheRead: tokens.cache_read_input_tokens,
      cacheWrite: tokens.cache_creation_input_tokens,
    }),
  )
  .catch({ input: 0, output: 0, cacheRead: 0, cacheWrite: 0 });
const text = z.object({ type: is("text"), text: z.string() });
const toolName = z.string().transform(ownName);
const block: z.ZodType<Block> = z.union([
  text,
  z
    .object({ type: is("thinking"), thinking: z.string() })
    .transform(({ type, thinking }) => ({ type, text: thinking })),
  z
    .object({ type: is("tool_use"), id: z.string(), name: toolName, input: z.looseObject({}).catch({}) })
    .transform((call) => ({ ...call, type: "tool_call" as const })),
]);
const image = z
  .object({ type: is("image"), source: z.object({ media_type: z.string(), data: z.string() }) })
  .transform(({ type, source }) => ({ type, mediaType: source.media_type, data: source.data }));
const toolResult = z.object({
  tool_use_id: z.string(),
  is_error: z.boolean().catch(false),
  content: z.union([z.string().transform((whole) => [textPart(whole)]), listOf<Part>(z.union([text, image]))]),
});
const byModel = z.record(z.string(), z.object({ costUSD: count, contextWindow: count })).transform(Object.values);

const streamEvent = z.discriminatedUnion("type", [
  z.object({ type: is("message_start"), message: z.object({ id: z.string(), usage }) }),
  z.object({ type: is("content_block_start"), content_block: z.object({ type: is("tool_use"), name: toolName }) }),
  z.object({ type: is("content_block_delta"), delta: z.object({ text: optionalText, thinking: optionalText }) }),
  z.object({ type: is("message_delta"), delta: z.object({ stop_reason: optionalText }), usage }),
  z.object({ type: is("message_stop") }),
]);
const system = z.discriminatedUnion("subtype", [
  z.object({ subtype: is("init"), session_id: z.string(), model: z.string(), tools: listOf(toolName) }),
  z.object({ subtype: is("api_retry"), attempt: count, retry_delay_ms: count, error: z.string() }),
  z.object({ subtype: is("status"), status: is("compacting") }),
  z.object({ subtype: is("compact_boundary") }),
  z.object({ subtype: is("informational"), content: z.string() }),
  z.object({ subtype: is("model_refusal_fallback"), fallback_model: z.string() }),
]);
const assistant = z.object({
  type: is("assistant"),
  message: z.object({ id: z.string(), content: listOf(block), stop_reason: optionalText, usage }),
  error: optionalText,
});
const result = z.object({
  type: is("result"),
  subtype: z.string(),
  is_error: z.boolean().catch(false),
  result: z.string().catch(""),
  errors: listOf(z.string()),
  num_turns: count,
  duration_ms: count,
  total_cost_usd: count,
  usage,
  modelUsage: byModel.catch([]),
  model_usage_since_last_result: byModel.optional().catch(undefined),
  startup_failure_reason: optionalText,
});
const known = z.discriminatedUnion("type", [
  z.object({ type: is("stream_event"), event: streamEvent }),
  z.looseObject({ type: is("system") }),
  z.object({ type: is("user"), message: z.object({ content: listOf(toolResult) }) }),
  z.object({ type: is("command_lifecycle"), command_uuid: z.string(), state: z.enum(["queued", "started"]) }),
  assistant,
  result,
]);
/** The messages of its own sub-agents name the call that started them. */
const fromSubAgent = z.object({ parent_tool_use_id: z.string() });

/** Turns one line of Claude Code's output, parsed as JSON, into events. A message that we do not know gives none. */
export function claudeCodeEvents(state: ClaudeCodeState, message: unknown): Mapped {
  const parsed = fromSubAgent.safeParse(message).success ? undefined : known.safeParse(message).data;
  switch (parsed?.type) {
    case "stream_event":
      return onStream(state, parsed.event);
    case "system":
      return onSystem(state, system.safeParse(parsed).data);
    case "assistant":
      return onAssistant(state, parsed);
    case "user":
      // A tool may finish while the reply that called it is still being written.
      return then(state.reply?.streamed ? { state, events: [] } : endReply(state), (next) =>
        onToolResults(next, parsed.message.content),
      );
    case "command_lifecycle":
      return { state, events: [{ type: parsed.state, id: parsed.command_uuid }] };
    case "result":
      return then(endReply(state), (next) => onResult(next, parsed));
    default:
      return { state, events: [] };
  }
}

/** Gives the reply whose blocks have been gathered. One that was not streamed has no message that marks its end. */
export function endReply({ reply, ...state }: ClaudeCodeState): Mapped {
  if (!reply) return { state, events: [] };
  const stop = reply.streamed && !reply.stop ? "stopped" : (STOPS[reply.stop ?? ""] ?? "done");
  return { state, events: [{ type: "assistant", content: reply.content, stop, usage: reply.usage }] };
}

function ownName(name: string): string {
  return name.startsWith(TOOL_PREFIX) ? name.slice(TOOL_PREFIX.length) : name;
}

function then(first: Mapped, next: (state: ClaudeCodeState) => Mapped): Mapped {
  const { state, events } = next(first.state);
  return { state, events: [...first.events, ...events] };
}

function deltas(type: "text_delta" | "thinking_delta", text: string | undefined): ClaudeCodeEvent[] {
  return text ? [{ type, text }] : [];
}

function onStream(state: ClaudeCodeState, event: z.output<typeof streamEvent>): Mapped {
  const { reply } = state;
  switch (event.type) {
    case "message_start":
      return then(endReply(state), (next) => ({
        state: { ...next, reply: { ...event.message, streamed: true, content: [] } },
        events: [],
      }));
    case "content_block_start":
      return { state, events: [{ type: "call_delta", name: event.content_block.name }] };
    case "content_block_delta":
      return {
        state,
        events: [...deltas("thinking_delta", event.delta.thinking), ...deltas("text_delta", event.delta.text)],
      };
    case "message_delta": {
      if (!reply) return { state, events: [] };
      const usage = { ...reply.usage, output: event.usage.output };
      return { state: { ...state, reply: { ...reply, usage, stop: event.delta.stop_reason } }, events: [] };
    }
    case "message_stop":
      return endReply(state);
  }
}

function onSystem(state: ClaudeCodeState, message: z.output<typeof system> | undefined): Mapped {
  const only = (event: ClaudeCodeEvent): Mapped => ({ state, events: [event] });
  switch (message?.subtype) {
    case "init":
      return only({ type: "start", chatId: message.session_id, model: message.model, tools: message.tools });
    case "api_retry": {
      const { attempt, retry_delay_ms: delayMs, error } = message;
      return only({ type: "retry", message: `The request failed (${error}).`, attempt, delayMs });
    }
    case "status":
      return only({ type: "compacting" });
    case "compact_boundary":
      return only({ type: "compacted" });
    case "informational":
      return only({ type: "notice", text: message.content });
    case "model_refusal_fallback":
      return only({
        type: "notice",
        text: `The model refused, so Claude Code goes on with ${message.fallback_model}.`,
      });
    default:
      return { state, events: [] };
  }
}

function onAssistant(before: ClaudeCodeState, { message, error }: z.output<typeof assistant>): Mapped {
  // It words a failure as a reply, and then says the same in the result.
  if (error) return { state: { ...before, failure: error }, events: [] };
  const { id, content, stop_reason: stop, usage } = message;
  return then(before.reply?.id === id ? { state: before, events: [] } : endReply(before), (state) => {
    const reply = state.reply ?? { id, streamed: false, content: [], stop, usage };
    const calls = { ...state.calls };
    const events = content.flatMap((block): ClaudeCodeEvent[] => {
      if (block.type !== "tool_call") return reply.streamed ? [] : deltas(`${block.type}_delta`, block.text);
      calls[block.id] = block.name;
      return [{ type: "tool_use", callId: block.id, name: block.name, input: block.input }];
    });
    return { state: { ...state, calls, reply: { ...reply, content: [...reply.content, ...content] } }, events };
  });
}

function onToolResults(state: ClaudeCodeState, results: z.output<typeof toolResult>[]): Mapped {
  const events = results.map(
    ({ tool_use_id: callId, content, is_error: isError }): ClaudeCodeEvent => ({
      type: "tool_result",
      callId,
      name: state.calls?.[callId] ?? "",
      content,
      isError,
    }),
  );
  return { state, events };
}

function onResult({ failure, totalCostUsd: before = 0 }: ClaudeCodeState, message: z.output<typeof result>): Mapped {
  const { subtype, is_error: isError, total_cost_usd: total, usage } = message;
  // The total starts again after a kill, so the difference is only the second choice.
  const added = message.model_usage_since_last_result?.reduce((sum, model) => sum + model.costUSD, 0);
  const event: ClaudeCodeResult = {
    type: "result",
    subtype,
    isError,
    failure: isError ? (message.startup_failure_reason ?? failure) : undefined,
    errors: isError && message.result ? [message.result, ...message.errors] : message.errors,
    text: isError ? "" : message.result,
    turns: message.num_turns,
    usage,
    costUsd: added ?? (total < before ? total : total - before),
    totalCostUsd: total,
    contextWindow: Math.max(0, ...message.modelUsage.map((model) => model.contextWindow)) || undefined,
    ms: message.duration_ms,
  };
  return { state: { totalCostUsd: total || before }, events: [event] };
}
