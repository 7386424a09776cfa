import { callsOf, textOf } from "../../agent/events";
import type { Message, ModelRequest, Shape } from "../../agent/provider";
import { isRecord } from "../../util";
import type { ProviderConfig } from "../config";
import { explain, HttpError } from "../errors";
import { call, linesOf, lookUp, rootOf } from "../http";
import type { DraftCall, Facts, Quirk, Wire, WireEvent } from "../wire";
import { effortOf, poster, resultText, usageOf, without } from "../wire";

interface Line {
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments?: object } }[];
  };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

interface Shown {
  capabilities?: string[];
  parameters?: string;
  model_info?: Record<string, unknown>;
}

interface Tag extends Pick<Shown, "capabilities"> {
  name: string;
  details?: { parameter_size?: string };
}

export interface PullProgress {
  status: string;
  digest?: string;
  total?: number;
  completed?: number;
}

/** A model's whole trained window often does not fit in memory. */
const DEFAULT_WINDOW = 32_768;
/** What Ollama takes by itself, with less than 24 GiB of video memory. */
const SERVER_DEFAULT_WINDOW = 4096;

const QUIRKS: Quirk[] = [[/think value/, () => ({ think: true })], without("think", /does not support thinking/)];

export function connect(config: ProviderConfig): Wire {
  const post = poster(config, QUIRKS);
  return {
    assumed: { contextWindow: DEFAULT_WINDOW },

    async models(signal) {
      const { models }: { models?: Tag[] } = await (await ask(config, "tags", signal)).json();
      const entries = (models ?? []).map(async (tag) =>
        (await canChat(config, tag, signal)) ? [{ id: tag.name, detail: tag.details?.parameter_size }] : [],
      );
      return (await Promise.all(entries)).flat();
    },

    async describe(signal) {
      const { facts, trained, own } = await show(config, signal);
      const { options } = config.extraBody ?? {};
      const wanted = Number(isRecord(options) && options.num_ctx) || config.contextWindow || own || DEFAULT_WINDOW;
      // Ollama would lower a window beyond the trained one without a word.
      return { ...facts, fixedWindow: Math.min(trained, wanted) };
    },

    async *stream(request, facts) {
      yield* read(await post(bodyOf(request, config, facts), (body) => ask(config, "chat", request.signal, body)));
    },
  };
}

/** Only newer servers list what each model can do. A model of which nothing can be learnt is offered. */
async function canChat(config: ProviderConfig, tag: Tag, signal: AbortSignal): Promise<boolean> {
  const asked = async (): Promise<Shown> => (await ask(config, "show", signal, { model: tag.name })).json();
  const shown = tag.capabilities ? tag : await asked().catch(() => undefined);
  return shown?.capabilities?.includes("completion") ?? true;
}

async function show(
  config: ProviderConfig,
  signal: AbortSignal,
): Promise<{ facts: Partial<Facts>; trained: number; own: number }> {
  const shown: Shown = await (await ask(config, "show", signal, { model: config.model })).json();
  const { capabilities = ["tools"], parameters = "", model_info: info = {} } = shown;
  const thinks = capabilities.includes("thinking");
  return {
    facts: {
      vision: capabilities.includes("vision"),
      tools: capabilities.includes("tools"),
      parameters: Number(info["general.parameter_count"]) || undefined,
      thinking: thinks ? ["enabled", "disabled"] : [],
      efforts: thinks ? ["low", "medium", "high"] : [],
    },
    trained: Number(info[`${info["general.architecture"]}.context_length`]) || Number.POSITIVE_INFINITY,
    own: Number(/^num_ctx +(\d+)/m.exec(parameters)?.[1]),
  };
}

/** What is known of a server that speaks another format, if it turns out to be Ollama. There the window is not ours to set. */
export async function describeIfOllama(config: ProviderConfig, signal: AbortSignal): Promise<Partial<Facts>> {
  type Running = { models?: { name: string; context_length?: number }[] };
  const running = await lookUp<Running>(config, "/api/ps", signal);
  if (!Array.isArray(running?.models)) return {};
  const { facts, own } = await show(config, signal);
  const loaded = running.models.find(({ name }) => [config.model, `${config.model}:latest`].includes(name));
  return {
    ...facts,
    contextWindow: own || loaded?.context_length || SERVER_DEFAULT_WINDOW,
    unloaded: !loaded,
    truncates: true,
  };
}

/** Downloads a model into the server's store. */
export async function* pull(config: ProviderConfig, model: string, signal: AbortSignal): AsyncGenerator<PullProgress> {
  try {
    for await (const progress of objectsOf<PullProgress>(await ask(config, "pull", signal, { model }))) {
      if (progress.status === "success") return;
      yield progress;
    }
    throw new HttpError("The download ended before it was complete.");
  } catch (error) {
    signal.throwIfAborted();
    throw explain(error, config);
  }
}

function ask(config: ProviderConfig, path: string, signal: AbortSignal, body?: object): Promise<Response> {
  return call(config, `${rootOf(config, /\/(v1|api|api\/chat)$/)}/api/${path}`, signal, body);
}

async function* objectsOf<T>(response: Response): AsyncGenerator<T> {
  for await (const line of linesOf(response)) {
    if (!line.trim()) continue;
    const object = JSON.parse(line);
    if (object.error) throw new HttpError(object.error);
    yield object;
  }
}

function bodyOf({ system, tools, messages, shape }: ModelRequest, config: ProviderConfig, facts: Facts): object {
  const think = shape || config.thinking === "off" ? false : (effortOf(config, facts) ?? true);
  return {
    model: config.model,
    stream: true,
    think: facts.thinking.length > 0 ? think : undefined,
    // By default Ollama drops what does not fit, and a changed window makes it load the model again.
    truncate: false,
    shift: false,
    format: shape?.schema,
    options: { num_ctx: facts.contextWindow, ...(shape && optionsOf(shape)) },
    tools: tools.map(({ name, description, schema }) => {
      return { type: "function", function: { name, description, parameters: schema } };
    }),
    messages: [...(system ? [{ role: "system", content: system }] : []), ...messages.flatMap(messagesOf)],
  };
}

function optionsOf({ maxTokens, stop, temperature = 0 }: Shape): object {
  // Code repeats itself, and Ollama's default penalty for that makes a copy differ from its original.
  return { num_predict: maxTokens, temperature, stop: stop && [stop], repeat_penalty: 1 };
}

function messagesOf(message: Message): object[] {
  if (message.role === "assistant") {
    const thinking = message.content.map((block) => (block.type === "thinking" ? block.text : "")).join("");
    const tool_calls = callsOf(message.content).map(({ id, name, input }) => ({
      id,
      function: { name, arguments: input },
    }));
    return [{ role: "assistant", content: textOf(message.content), thinking, tool_calls }];
  }
  const results = message.content
    .filter((part) => part.type === "tool_result")
    .map((result) => ({
      role: "tool",
      tool_call_id: result.callId,
      tool_name: result.name,
      content: resultText(result),
    }));
  const content = textOf(message.content.filter((part) => part.type === "text"));
  const images = message.content
    .flatMap((part) => (part.type === "tool_result" ? part.content : [part]))
    .flatMap((part) => (part.type === "image" ? [part.data] : []));
  return content || images.length > 0 ? [...results, { role: "user", content, images }] : results;
}

async function* read(response: Response): AsyncGenerator<WireEvent> {
  const thinking = { type: "thinking" as const, text: "" };
  const text = { type: "text" as const, text: "" };
  const calls: DraftCall[] = [];
  for await (const { message = {}, ...line } of objectsOf<Line>(response)) {
    thinking.text += message.thinking ?? "";
    text.text += message.content ?? "";
    if (message.thinking) yield { type: "thinking_delta", text: message.thinking };
    if (message.content) yield { type: "text_delta", text: message.content };
    for (const { id, function: called } of message.tool_calls ?? []) {
      calls.push({ type: "tool_call", id, name: called.name, json: JSON.stringify(called.arguments ?? {}) });
      yield { type: "call_delta", name: called.name };
    }
    if (!line.done) continue;
    yield { type: "usage", usage: usageOf(line.prompt_eval_count, line.eval_count) };
    const stop = line.done_reason === "length" ? "max_tokens" : "done";
    yield { type: "draft", content: [thinking, text, ...calls], stop };
  }
}
