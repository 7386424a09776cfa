import Anthropic from "@anthropic-ai/sdk";
import type { Block, Part, StopReason, Usage } from "../../agent/events";
import type { Message, ModelRequest } from "../../agent/provider";
import { isRecord } from "../../util";
import { EFFORTS, type ProviderConfig } from "../config";
import { fetchFor, rootOf, timeoutOf } from "../http";
import type { DraftBlock, Facts, ModelEntry, PartialReply, Quirk, Wire, WireEvent } from "../wire";
import { effortOf, poster, unknownEnd, unlessMissing, without } from "../wire";
import { describeIfOllama } from "./ollama";

type Params = Anthropic.MessageCreateParamsStreaming;

const CACHE = { type: "ephemeral" } as const;
const MOST_OUTPUT = 64_000;
const STOPS: Record<string, StopReason> = {
  end_turn: "done",
  stop_sequence: "done",
  tool_use: "done",
  max_tokens: "max_tokens",
  pause_turn: "paused",
  compaction: "paused",
  refusal: "refusal",
  model_context_window_exceeded: "context_full",
  schema_enforcement_failed: "discarded",
  server_timeout: "discarded",
};

/** How thinking is turned off in the models that think adaptively and allow it. */
const THINKING_OFF: [RegExp, string][] = [
  [/sonnet-5[-.]5/, "between_tools"],
  [/haiku-5[-.]5|-4[-.][6-8]|opus-5$/, "disabled"],
];

/** Gateways lag behind the API. */
const QUIRKS: Quirk[] = [
  without("cache_control"),
  without("output_config", /output_config|\beffort\b/),
  without("thinking", /thinking\.(type|display|adaptive)|adaptive thinking|does not support thinking/),
  [
    /eager_input_streaming/,
    ({ tools }) => ({
      tools: (tools as Anthropic.Tool[] | undefined)?.map(({ eager_input_streaming, ...tool }) => tool),
    }),
  ],
];

export function connect(config: ProviderConfig): Wire {
  const client =
    (config.client as Anthropic | undefined) ??
    new Anthropic({
      baseURL: rootOf(config, /\/v1(\/messages)?$/),
      // Our fetch adds the real key. With none at all, the SDK would look for a profile on disk.
      apiKey: "unused",
      authToken: null,
      fetch: fetchFor(config),
      timeout: timeoutOf(config),
      streamIdleTimeout: null,
      openTelemetry: false,
      logLevel: "off",
    });
  const options = { maxRetries: 0, ...(config.timeout ? { timeout: config.timeout } : {}) };
  const post = poster(config, QUIRKS);

  return {
    assumed: assume(config.model),

    async models(signal) {
      const models: ModelEntry[] = [];
      for await (const { id, display_name, lifecycle } of client.models.list({ limit: 1000 }, { ...options, signal })) {
        // A gateway that ignores the cursor starts again.
        if (id === models[0]?.id) break;
        models.push({ id, detail: lifecycle === "deprecated" ? `${display_name}, deprecated` : display_name });
      }
      return models;
    },

    async describe(signal) {
      const model = await client.models.retrieve(config.model, null, { ...options, signal }).catch(unlessMissing);
      const limits = { contextWindow: model?.max_input_tokens ?? undefined, maxOutput: model?.max_tokens ?? undefined };
      if (!limits.contextWindow && !config.model.includes("claude")) return describeIfOllama(config, signal);
      if (!model?.capabilities?.thinking) return limits;
      const { effort, thinking, image_input } = model.capabilities;
      return {
        ...limits,
        vision: image_input.supported,
        efforts: EFFORTS.filter((level) => effort.supported && effort[level]?.supported),
        thinking: Object.entries(thinking.types).flatMap(([type, { supported }]) => (supported ? [type] : [])),
      };
    },

    async *stream(request, facts) {
      const { signal } = request;
      const params = paramsOf(request, config, facts);
      yield* read(await post(params, (body) => client.messages.create(body, { ...options, signal })));
    },
  };
}

/** For a server without the Models API. */
function assume(model: string): Partial<Facts> {
  if (!model.includes("claude")) return { thinking: ["enabled", "disabled"] };
  if (/claude-[a-z]+-([5-9]|4[-.][6-8])/.test(model)) {
    const off = THINKING_OFF.flatMap(([models, type]) => (models.test(model) ? [type] : []));
    return { maxOutput: MOST_OUTPUT, thinking: ["adaptive", ...off], efforts: ["low", "medium", "high", "max"] };
  }
  return { maxOutput: 32_000, thinking: ["enabled", "disabled"] };
}

function paramsOf({ system, tools, messages }: ModelRequest, config: ProviderConfig, facts: Facts): Params {
  const max_tokens = Math.min(facts.maxOutput ?? 16_000, MOST_OUTPUT, Math.ceil(facts.contextWindow / 4));
  const effort = effortOf(config, facts);
  return {
    model: config.model,
    max_tokens,
    stream: true,
    thinking: thinkingOf(config, facts, max_tokens),
    output_config: effort && { effort },
    // This mark follows the growing history, so no message has to change.
    cache_control: CACHE,
    system: system.trim() ? [{ type: "text", text: system, cache_control: CACHE }] : undefined,
    tools:
      tools.length === 0
        ? undefined
        : tools.map(({ name, description, schema }, index) => ({
            name,
            description,
            input_schema: { ...schema, type: "object" },
            eager_input_streaming: true,
            cache_control: index === tools.length - 1 ? CACHE : undefined,
          })),
    messages: messages.map(messageOf),
  };
}

function thinkingOf(config: ProviderConfig, facts: Facts, maxTokens: number): Params["thinking"] {
  const has = (type: string): boolean => facts.thinking.includes(type);
  // Thinking cannot be disabled above high effort.
  const mayStop = !["xhigh", "max"].includes(effortOf(config, facts) ?? "");
  const off = (["disabled", "between_tools"] as const).find(has);
  if (config.thinking === "off" && mayStop && off) return { type: off };
  // The words between tool calls arrive as thinking, and are empty without `display`.
  if (has("adaptive")) return { type: "adaptive", display: "summarized" };
  if (config.thinking !== "on" || !has("enabled") || maxTokens < 2048) return undefined;
  return { type: "enabled", budget_tokens: Math.min(16_000, Math.floor(maxTokens / 2)) };
}

function messageOf(message: Message): Anthropic.MessageParam {
  if (message.role === "assistant") return { role: "assistant", content: message.content.flatMap(blockOf) };
  const content = message.content.map((part) =>
    part.type === "tool_result"
      ? {
          type: part.type,
          tool_use_id: part.callId,
          content: part.content.map(partOf),
          is_error: part.isError,
        }
      : partOf(part),
  );
  return { role: "user", content };
}

function partOf(part: Part): Anthropic.TextBlockParam | Anthropic.ImageBlockParam {
  if (part.type === "text") return { type: "text", text: part.text };
  const media_type = part.mediaType as Anthropic.Base64ImageSource["media_type"];
  return { type: "image", source: { type: "base64", media_type, data: part.data } };
}

type AssistantBlock = Exclude<Anthropic.AssistantMessageParam["content"], string>[number];

function blockOf(block: Block): AssistantBlock[] {
  if (block.type === "tool_call") return [{ type: "tool_use", id: block.id, name: block.name, input: block.input }];
  if (block.type === "text") return block.text.trim() ? [{ type: "text", text: block.text }] : [];
  if (!isRecord(block.opaque)) return [];
  const { signature, whole } = block.opaque;
  if (typeof signature === "string") return [{ type: "thinking", thinking: block.text, signature }];
  return whole ? [whole as AssistantBlock] : [];
}

async function* read(events: AsyncIterable<Anthropic.RawMessageStreamEvent>): AsyncGenerator<WireEvent> {
  const blocks = new Map<number, DraftBlock>();
  let usage: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  let end: Omit<PartialReply, "content"> = { stop: "done" };
  let complete = false;
  for await (const event of events) {
    if (event.type === "content_block_start") {
      const block = draftOf(event.content_block);
      blocks.set(event.index, block);
      if (block.type === "tool_call") yield { type: "call_delta", name: block.name };
    } else if (event.type === "content_block_delta") {
      const { delta } = event;
      const block = blocks.get(event.index);
      if (!block) continue;
      if (block.type === "tool_call") {
        if (delta.type === "input_json_delta") block.json += delta.partial_json;
      } else if (delta.type === "signature_delta") {
        block.opaque = { signature: delta.signature };
      } else if (delta.type === "text_delta" || delta.type === "thinking_delta") {
        const text = delta.type === "text_delta" ? delta.text : delta.thinking;
        block.text += text;
        yield { type: delta.type, text };
      }
    } else if (event.type === "message_start" || event.type === "message_delta") {
      const counts = event.type === "message_start" ? event.message.usage : event.usage;
      if (event.type === "message_delta") end = endOf(event.delta);
      if (!counts) continue;
      usage = {
        input: counts.input_tokens || usage.input,
        output: counts.output_tokens ?? usage.output,
        cacheRead: counts.cache_read_input_tokens ?? usage.cacheRead,
        cacheWrite: counts.cache_creation_input_tokens ?? usage.cacheWrite,
      };
      yield { type: "usage", usage };
    } else if (event.type === "message_stop") {
      complete = true;
    }
  }
  if (complete) yield { type: "draft", content: [...blocks.values()], ...end };
}

function draftOf(block: Anthropic.ContentBlock): DraftBlock {
  if (block.type === "text") return { type: "text", text: block.text };
  if (block.type === "thinking") {
    return { type: "thinking", text: block.thinking, opaque: { signature: block.signature ?? "" } };
  }
  if (block.type !== "tool_use") return { type: "thinking", text: "", opaque: { whole: block } };
  // Some gateways send the whole input here, and no deltas.
  const json = Object.keys(block.input ?? {}).length > 0 ? JSON.stringify(block.input) : "";
  return { type: "tool_call", id: block.id, name: block.name, json };
}

function endOf({ stop_reason, stop_details }: Anthropic.RawMessageDeltaEvent.Delta): Omit<PartialReply, "content"> {
  const category = stop_details?.category && `The service's filter named the category "${stop_details.category}".`;
  const stop = STOPS[stop_reason ?? "end_turn"];
  if (!stop) return { stop: "done", detail: unknownEnd(String(stop_reason)) };
  return { stop, detail: stop_details?.explanation ?? category ?? undefined };
}
