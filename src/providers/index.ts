import { textOf, type Usage } from "../agent/events";
import { type ModelRequest, type Provider, ProviderError, type ProviderEvent } from "../agent/provider";
import { abortable } from "../util";
import type { ProviderConfig } from "./config";
import { cutOff, explain, nameOf, statusOf } from "./errors";
import type { Format } from "./presets";
import { costOf, listedWindow } from "./prices";
import { recover } from "./recovery";
import { TagFilter } from "./recovery/tags";
import { toolsAsText } from "./recovery/text-calls";
import type { Draft, Facts, ModelEntry, Wire } from "./wire";

export { type Effort, type Price, type ProviderConfig, type ProviderOptions, resolveProvider } from "./config";
export { KEY_VARIABLES, type ProviderId } from "./presets";

export interface ModelProvider extends Provider {
  info(signal: AbortSignal): Promise<Facts>;
  /** What the server offers. It also checks the key. */
  models(signal: AbortSignal): Promise<ModelEntry[]>;
}

type Endpoint = Pick<ModelProvider, "info" | "models" | "stream"> & { format: Format };
type Connect = (config: ProviderConfig) => Promise<Wire>;

const LOOK_UP_MS = 5000;
const LIST_MS = 20_000;
const CHARS_PER_TOKEN = 4;
const UNKNOWN_MODEL: Facts = { contextWindow: 128_000, vision: true, tools: true, efforts: [], thinking: [] };

const WIRES: Record<Format, () => Promise<{ connect(config: ProviderConfig): Wire }>> = {
  anthropic: () => import("./wires/anthropic"),
  responses: () => import("./wires/responses"),
  chat: () => import("./wires/chat"),
  ollama: () => import("./wires/ollama"),
  vscode: () => Promise.reject(new ProviderError("setup", "The editor's models can be used only in the extension.")),
};

const load: Connect = async (config) => (await WIRES[config.format]()).connect(config);

/** Loads no SDK and sends nothing until it is used. */
export function createProvider(config: ProviderConfig, connect: Connect = load): ModelProvider {
  const first = endpoint(config, connect);
  const { fallback } = config;
  const second = fallback && endpoint({ ...config, format: fallback }, connect);
  const others = new Map<string, Provider>();
  let current = first;

  return {
    model: config.model,
    origin: `${config.format} ${config.baseUrl.split("?")[0]} ${config.model}`,
    retries: config.retries,
    info: (signal) => current.info(signal),
    models: (signal) => current.models(signal),

    async *stream(request) {
      try {
        yield* current.stream(request);
      } catch (error) {
        const missing = error instanceof ProviderError && error.kind === "setup" && statusOf(error.cause) === 404;
        if (!missing || !second || current === second) throw error;
        yield* second.stream(request);
        current = second;
      }
    },

    withModel(model) {
      const other = others.get(model) ?? createProvider({ ...config, model, format: current.format }, connect);
      others.set(model, other);
      return other;
    },
  };
}

/** One wire format, with what is known of the model, and failures put into words. */
function endpoint(config: ProviderConfig, connect: Connect): Endpoint {
  let loading: Promise<Wire> | undefined;
  let asking: Promise<Facts> | undefined;
  let known: Facts | undefined;
  const wire = (): Promise<Wire> => {
    loading ??= connect(config);
    return loading;
  };
  const fail = (error: unknown, signal: AbortSignal): never => {
    signal.throwIfAborted();
    throw Object.assign(
      explain(error, config),
      error instanceof ProviderError ? {} : { cause: { status: statusOf(error) } },
    );
  };

  async function models(signal: AbortSignal): Promise<ModelEntry[]> {
    const limit = AbortSignal.timeout(LIST_MS);
    const listing = (await wire()).models(AbortSignal.any([signal, limit]));
    return abortable(listing, limit).catch((error) => fail(error, signal));
  }

  /** A failed look-up is not kept, since the server may just be starting. The request itself will say what is wrong. */
  async function lookUp(): Promise<Facts> {
    const { assumed, describe } = await wire();
    const said = await describe(AbortSignal.timeout(LOOK_UP_MS)).catch(() => undefined);
    const given = { contextWindow: said?.fixedWindow ?? (config.contextWindow || undefined) };
    const sources = [{ contextWindow: listedWindow(config) }, assumed, said ?? {}, given];
    const entries = sources.flatMap(Object.entries).filter(([, value]) => value !== undefined && value !== null);
    const facts = { ...UNKNOWN_MODEL, ...Object.fromEntries(entries) };
    if (said) known = facts;
    return facts;
  }

  async function info(signal: AbortSignal): Promise<Facts> {
    if (known) return known;
    if (!config.model) {
      const ids = (await models(signal)).map(({ id }) => id);
      const offer =
        ids.length > 0 ? `offers ${ids.slice(0, 20).join(", ")}${ids.length > 20 ? " and more" : ""}` : "has none yet";
      throw new ProviderError("model", `No model is chosen. ${nameOf(config)} ${offer}.`);
    }
    asking ??= lookUp().finally(() => {
      asking = undefined;
    });
    return abortable(asking, signal);
  }

  async function* stream(request: ModelRequest): AsyncGenerator<ProviderEvent> {
    try {
      const facts = await info(request.signal);
      yield* relay(await wire(), request, config, facts);
      known ??= facts;
    } catch (error) {
      fail(error, request.signal);
    }
  }

  return { format: config.format, info, models, stream };
}

/** Passes a wire's events on, with their cost, and with the reply made fit for the loop. */
async function* relay(
  wire: Wire,
  request: ModelRequest,
  config: ProviderConfig,
  facts: Facts,
): AsyncGenerator<ProviderEvent> {
  // These models never put calls or thinking in their text, which has to go back unchanged.
  const exact = config.format === "responses" || (config.format === "anthropic" && config.model.includes("claude"));
  const tags = exact ? undefined : new TagFilter();
  let counted: Usage | undefined;
  let written = 0;
  let draft: Draft | undefined;
  let failure: unknown = cutOff();
  try {
    for await (const event of wire.stream(facts.tools ? request : toolsAsText(request), facts)) {
      if (event.type === "draft") draft = event;
      else if (event.type === "usage") {
        counted = event.usage;
        yield { type: "usage", usage: counted, cost: costOf(config, counted, event.usd) };
      } else {
        written += event.type === "call_delta" ? event.name.length : event.text.length;
        if (tags && event.type === "text_delta") yield* tags.push(event.text);
        else yield event;
      }
    }
  } catch (error) {
    failure = error;
  }

  // What a broken or stopped stream used is billed too, and some servers never count.
  if (written > 0 && (!counted || !draft)) {
    const usage = counted ?? { input: estimate(request), output: 0, cacheRead: 0, cacheWrite: 0 };
    const guess = { ...usage, output: Math.max(usage.output, Math.ceil(written / CHARS_PER_TOKEN)) };
    if (guess.output > (counted?.output ?? 0)) yield { type: "usage", usage: guess, cost: costOf(config, guess) };
  }
  request.signal.throwIfAborted();
  if (!draft) throw failure;

  const reply = recover(draft, request.tools, !exact);
  const text = textOf(reply.content);
  const heldBack = tags && text.startsWith(tags.shown) ? text.slice(tags.shown.length) : "";
  if (heldBack) yield { type: "text_delta", text: heldBack };
  yield { type: "reply", ...reply };
}

function estimate({ system, tools, messages }: ModelRequest): number {
  const json = JSON.stringify([tools, messages], (key, value) =>
    key === "opaque" || value?.type === "image" ? 0 : value,
  );
  return Math.ceil((system.length + json.length) / CHARS_PER_TOKEN);
}
