import type OpenAI from "openai";
import { type Block, callsOf, textOf } from "../../agent/events";
import type { Message, ModelRequest, Shape } from "../../agent/provider";
import { isRecord } from "../../util";
import type { ProviderConfig } from "../config";
import { lookUp } from "../http";
import { PRESETS } from "../presets";
import type { Body, Facts, Quirk, Wire } from "../wire";
import { dataUrl, effortOf, poster, resultText, unlessMissing, without } from "../wire";
import { readChat } from "./chat-stream";
import { describeIfOllama } from "./ollama";
import { clientOf, listed, modelsOf } from "./openai-client";

/** What is assumed until LM Studio has loaded the model. */
const LM_STUDIO_WINDOW = 4096;

const QUIRKS: Quirk[] = [
  [/\buser\b.{0,80}\btool\b|\btool\b.{0,80}\buser\b|roles must alternate|message.order/i, withBridges],
  [/max_completion_tokens/, ({ max_tokens }) => ({ max_tokens: null, max_completion_tokens: max_tokens })],
  [
    /reasoning_content.{0,80}(passed back|missing|required)|missing.{0,20}reasoning_content/i,
    (body) => mapAssistant(body, (message) => ({ reasoning_content: "", ...message })),
  ],
  [/reasoning_content/, (body) => mapAssistant(body, ({ reasoning_content, ...message }) => message)],
  [/missing a thought_signature/, (body) => mapAssistant(body, signed)],
  [/function tools.{0,200}reasoning_effort/i, () => ({ reasoning_effort: "none" })],
  without("reasoning_effort", /reasoning.effort|does not support thinking/i),
  // Groq counts the whole limit against a plan's tokens per minute.
  without("max_tokens", /max_tokens|tokens per minute/),
  without("max_completion_tokens", /max_completion_tokens|tokens per minute/),
  without("stream_options"),
  without("cache_control"),
  without("chat_template_kwargs"),
];

export function connect(config: ProviderConfig): Wire {
  const client = clientOf(config);
  const post = poster(config, QUIRKS);
  return {
    assumed: { efforts: ["low", "medium", "high"] },
    models: (signal) => modelsOf(config, client, signal),

    async describe(signal) {
      const model = (await listed(client, signal).catch(unlessMissing))?.find(({ id }) => id === config.model);
      const contextWindow = model?.context_length ?? model?.context_window ?? model?.max_model_len;
      if (contextWindow) return { contextWindow, vision: model?.architecture?.input_modalities?.includes("image") };
      if (config.provider === "lmstudio") return describeLmStudio(config, signal);
      if (config.provider !== "openai-compatible") return {};
      const said = await Promise.all([describeLlamaCpp(config, signal), describeIfOllama(config, signal)]);
      return { parameters: model?.meta?.n_params, ...said[0], ...said[1] };
    },

    async *stream(request, facts) {
      const { signal } = request;
      // The SDK's stream hides `[DONE]`, which is all that tells some servers' finished replies from broken ones.
      const send = (body: OpenAI.ChatCompletionCreateParamsStreaming): Promise<Response> =>
        client.chat.completions.create(body, { signal }).asResponse();
      yield* readChat(await post(paramsOf(request, config, facts), send));
    },
  };
}

async function describeLlamaCpp(config: ProviderConfig, signal: AbortSignal): Promise<Partial<Facts>> {
  type Props = {
    default_generation_settings?: { n_ctx?: number };
    modalities?: { vision?: boolean };
    chat_template_caps?: { supports_tools?: boolean };
  };
  const props = await lookUp<Props>(config, "/props", signal);
  const contextWindow = props?.default_generation_settings?.n_ctx || undefined;
  return { contextWindow, vision: props?.modalities?.vision, tools: props?.chat_template_caps?.supports_tools };
}

async function describeLmStudio(config: ProviderConfig, signal: AbortSignal): Promise<Partial<Facts>> {
  type Model = {
    key: string;
    loaded_instances?: { config?: { context_length?: number } }[];
    capabilities?: { vision?: boolean };
  };
  const list = await lookUp<{ models?: Model[] }>(config, "/api/v1/models", signal);
  const model = list?.models?.find(({ key }) => key === config.model);
  const loaded = model?.loaded_instances?.[0]?.config?.context_length;
  return { contextWindow: loaded ?? LM_STUDIO_WINDOW, unloaded: !loaded, vision: model?.capabilities?.vision };
}

function paramsOf(
  request: ModelRequest,
  config: ProviderConfig,
  facts: Facts,
): OpenAI.ChatCompletionCreateParamsStreaming {
  const { system, tools, messages, shape } = request;
  const { body, thinking } = PRESETS[config.provider];
  const functions = tools.map(({ name, description, schema }): OpenAI.ChatCompletionTool => {
    return { type: "function", function: { name, description, parameters: schema } };
  });
  return {
    model: config.model,
    stream: true,
    stream_options: { include_usage: true },
    reasoning_effort: effortOf(config, facts),
    ...body,
    ...((config.thinking ?? "auto") !== "auto" && thinking?.(config.thinking === "on")),
    ...(shape && { ...thinking?.(false), ...shaped(shape) }),
    tools: functions.length > 0 ? functions : undefined,
    messages: [...(system ? [{ role: "system" as const, content: system }] : []), ...messages.flatMap(messagesOf)],
  };
}

function shaped({
  maxTokens,
  schema,
  stop,
  temperature = 0,
}: Shape): Partial<OpenAI.ChatCompletionCreateParamsStreaming> {
  const response_format = schema && { type: "json_schema" as const, json_schema: { name: "answer", schema } };
  return { max_tokens: maxTokens, temperature, stop: stop && [stop], response_format };
}

function messagesOf(message: Message): OpenAI.ChatCompletionMessageParam[] {
  if (message.role === "assistant") return [assistantOf(message.content)];
  const results = message.content
    .filter((part) => part.type === "tool_result")
    .map((result) => ({ role: "tool" as const, tool_call_id: result.callId, content: resultText(result) }));
  // A tool's message holds only text, so its images follow as the user's.
  const parts = message.content.flatMap((part) =>
    part.type === "tool_result" ? part.content.filter(({ type }) => type === "image") : [part],
  );
  if (parts.length === 0) return results;
  if (parts.every((part) => part.type === "text")) return [...results, { role: "user", content: textOf(parts) }];
  const content = parts.map((part) =>
    part.type === "text" ? part : { type: "image_url" as const, image_url: { url: dataUrl(part) } },
  );
  return [...results, { role: "user", content }];
}

function assistantOf(blocks: Block[]): OpenAI.ChatCompletionAssistantMessageParam {
  const calls = callsOf(blocks).map((block) => ({
    id: block.id,
    type: "function" as const,
    function: { name: block.name, arguments: JSON.stringify(block.input) },
    ...fieldsOf(block),
  }));
  const thinking = blocks.find((block) => block.type === "thinking" && block.opaque);
  return {
    role: "assistant",
    content: textOf(blocks),
    tool_calls: calls.length > 0 ? calls : undefined,
    ...(thinking && fieldsOf(thinking)),
  };
}

/** What the server sent with a block and wants back. */
function fieldsOf({ opaque }: Block): object {
  return isRecord(opaque) && isRecord(opaque.fields) ? opaque.fields : {};
}

/** Gemini wants a signature on calls that another model made, and documents this one for them. */
function signed(message: Body): Body {
  const extra_content = { google: { thought_signature: "skip_thought_signature_validator" } };
  const [first, ...rest] = (message.tool_calls ?? []) as Body[];
  return first ? { ...message, tool_calls: [{ extra_content, ...first }, ...rest] } : message;
}

/** Mistral's models take only the assistant's message after a tool's. */
function withBridges(body: Body): Body {
  const bridge = { role: "assistant", content: "I have the results." };
  const messages = (body.messages as Body[]).flatMap((one, index, all) =>
    one.role === "user" && all[index - 1]?.role === "tool" ? [bridge, one] : [one],
  );
  return { messages };
}

function mapAssistant(body: Body, change: (message: Body) => Body): Body {
  return { messages: (body.messages as Body[]).map((one) => (one.role === "assistant" ? change(one) : one)) };
}
