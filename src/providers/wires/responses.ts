import type { Responses } from "openai/resources/responses/responses";
import type { Block, Part } from "../../agent/events";
import type { Message, ModelRequest } from "../../agent/provider";
import { isRecord } from "../../util";
import { EFFORTS, type ProviderConfig } from "../config";
import { HttpError } from "../errors";
import type { DraftBlock, Facts, Quirk, Wire, WireEvent } from "../wire";
import { dataUrl, effortOf, poster, resultText, usageOf, without } from "../wire";
import { clientOf, listed, modelsOf } from "./openai-client";

/** A ChatGPT plan takes tools only within a namespace, and gives a smaller window than the API. */
const PLAN = { namespace: "ask_agent", contextWindow: 272_000 };

/** No API says what a model supports, so its refusals do. */
const QUIRKS: Quirk[] = [
  [/reasoning\.summary|reasoning summaries/, () => ({ reasoning: { summary: null } })],
  [/'max' is not supported/, () => ({ reasoning: { effort: "xhigh" } })],
  [/'xhigh' is not supported/, () => ({ reasoning: { effort: "high" } })],
  [/reasoning\.effort/, () => ({ reasoning: { effort: null } })],
  without("include", /Encrypted content is not supported/),
  without("reasoning", /parameter: 'reasoning'/),
  without("prompt_cache_key"),
];

export function connect(config: ProviderConfig): Wire {
  const client = clientOf(config);
  const post = poster(config, QUIRKS);
  const isPlan = config.provider === "chatgpt";
  return {
    assumed: { efforts: [...EFFORTS], contextWindow: isPlan ? PLAN.contextWindow : undefined },
    models: (signal) => modelsOf(config, client, signal),
    async describe(signal) {
      if (!isPlan) return {};
      return { contextWindow: (await listed(client, signal)).find(({ id }) => id === config.model)?.context_window };
    },
    async *stream(request, facts) {
      const { signal } = request;
      const params = paramsOf(request, config, facts);
      yield* read(
        await post(isPlan ? inNamespace(params) : params, (body) => client.responses.create(body, { signal })),
      );
    },
  };
}

function paramsOf(
  request: ModelRequest,
  config: ProviderConfig,
  facts: Facts,
): Responses.ResponseCreateParamsStreaming {
  return {
    model: config.model,
    stream: true,
    store: false,
    include: ["reasoning.encrypted_content"],
    reasoning: { summary: "auto", effort: config.thinking === "off" ? "none" : effortOf(config, facts) },
    prompt_cache_key: request.chatId.slice(0, 64),
    instructions: request.system,
    tools: request.tools.map(({ name, description, schema }) => {
      return { type: "function", name, description, parameters: schema, strict: false };
    }),
    input: request.messages.flatMap(itemsOf),
  };
}

function inNamespace(params: Responses.ResponseCreateParamsStreaming): Responses.ResponseCreateParamsStreaming {
  const { namespace } = PLAN;
  const tools = params.tools as Responses.NamespaceTool["tools"];
  const items = params.input as Responses.ResponseInputItem[];
  return {
    ...params,
    tools: tools.length > 0 ? [{ type: "namespace", name: namespace, description: "Your tools.", tools }] : [],
    input: items.map((item) => (item.type === "function_call" ? { ...item, namespace } : item)),
  };
}

function itemsOf(message: Message): Responses.ResponseInputItem[] {
  if (message.role === "assistant") return message.content.flatMap(itemOf);
  const results = message.content
    .filter((part) => part.type === "tool_result")
    .map((result): Responses.ResponseInputItem => {
      const pictured = result.content.some((part) => part.type === "image");
      const output = pictured ? result.content.map(partOf) : resultText(result);
      return { type: "function_call_output", call_id: result.callId, output };
    });
  const content = message.content.filter((part) => part.type !== "tool_result").map(partOf);
  return content.length > 0 ? [...results, { role: "user", content }] : results;
}

function partOf(part: Part): Responses.ResponseInputText | Responses.ResponseInputImage {
  if (part.type === "text") return { type: "input_text", text: part.text };
  return { type: "input_image", image_url: dataUrl(part), detail: "auto" };
}

/** Reasoning is tied to the items after it by their ids, so all go back as they came, each message with its phase. */
function itemOf(block: Block): Responses.ResponseInputItem[] {
  const item = isRecord(block.opaque) ? (block.opaque.item as Responses.ResponseInputItem | undefined) : undefined;
  if (block.type === "tool_call") {
    const id = item?.type === "function_call" ? item.id : undefined;
    return [{ type: "function_call", id, call_id: block.id, name: block.name, arguments: JSON.stringify(block.input) }];
  }
  if (item) return [item];
  return block.type === "text" ? [{ role: "assistant", content: block.text }] : [];
}

async function* read(events: AsyncIterable<Responses.ResponseStreamEvent>): AsyncGenerator<WireEvent> {
  const content: DraftBlock[] = [];
  let refusal: string | undefined;
  for await (const event of events) {
    switch (event.type) {
      case "response.output_text.delta":
        yield { type: "text_delta", text: event.delta };
        break;
      case "response.reasoning_summary_text.delta":
      case "response.reasoning_text.delta":
        yield { type: "thinking_delta", text: event.delta };
        break;
      case "response.reasoning_summary_part.added":
        if (event.summary_index > 0) yield { type: "thinking_delta", text: "\n\n" };
        break;
      case "response.refusal.done":
        refusal = event.refusal;
        break;
      case "response.output_item.added":
        if (event.item.type === "function_call") yield { type: "call_delta", name: event.item.name };
        break;
      case "response.output_item.done":
        content.push(...draftsOf(event.item));
        break;
      case "error":
        throw new HttpError(event);
      case "response.failed":
      case "response.incomplete":
      case "response.completed": {
        const { usage, error, incomplete_details } = event.response;
        const { cached_tokens, cache_write_tokens } = usage?.input_tokens_details ?? {};
        if (usage) {
          yield {
            type: "usage",
            usage: usageOf(usage.input_tokens, usage.output_tokens, cached_tokens, cache_write_tokens),
          };
        }
        if (event.type === "response.failed") throw new HttpError(error ?? "The response failed.");
        const refused = refusal !== undefined || incomplete_details?.reason === "content_filter";
        const stop = refused ? "refusal" : event.type === "response.incomplete" ? "max_tokens" : "done";
        yield { type: "draft", content, stop, detail: refusal };
      }
    }
  }
}

function draftsOf(item: Responses.ResponseOutputItem): DraftBlock[] {
  if (item.type === "function_call") {
    return [
      {
        type: "tool_call",
        id: item.call_id,
        name: item.name,
        json: item.arguments,
        opaque: { item: { type: item.type, id: item.id } },
      },
    ];
  }
  if (item.type === "reasoning") {
    const text = [...item.summary, ...(item.content ?? [])].map((part) => part.text).join("\n\n");
    // Nothing is stored, so an item without its content would be looked up in vain.
    return [{ type: "thinking", text, opaque: item.encrypted_content ? { item } : undefined }];
  }
  if (item.type !== "message") return [];
  const text = item.content.map((part) => (part.type === "output_text" ? part.text : "")).join("");
  return text.trim() ? [{ type: "text", text, opaque: { item } }] : [];
}
