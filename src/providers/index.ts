import { type ModelRequest, type Provider, ProviderError, type ProviderEvent } from "../agent/provider";
import { abortable } from "../util";
import type { ProviderConfig } from "./config";
import { explain, nameOf, statusOf } from "./errors";
import { type Format, PRESETS } from "./presets";
import { isPriced, listedWindow } from "./prices";
import { relay } from "./relay";
import { type Facts, type ModelEntry, unlessMissing, type Wire } from "./wire";

export { type ProviderConfig, resolveProvider } from "./config";

export interface ModelProvider extends Provider {
  config: ProviderConfig;
  info(signal: AbortSignal): Promise<Facts>;
  /** What the server offers. It also checks the key. */
  models(signal: AbortSignal): Promise<ModelEntry[]>;
}

type Endpoint = Pick<ModelProvider, "info" | "models" | "stream"> & { format: Format };
export type Connect = (config: ProviderConfig) => Promise<Wire>;

const LOOK_UP_MS = 5000;
const LIST_MS = 20_000;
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
    config,
    model: config.model,
    origin: `${config.format} ${config.baseUrl.split("?")[0]} ${config.model}`,
    priced: isPriced(config),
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
  const preset = PRESETS[config.provider];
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
    if (config.tokens) await abortable(config.tokens.get(), signal);
    const limit = AbortSignal.timeout(LIST_MS);
    const asked = (await wire()).models(AbortSignal.any([signal, limit]));
    const usual = [...new Set([config.model, preset.model])].flatMap((id) => (id ? [{ id }] : []));
    const listing = preset.unlisted ? asked.catch(unlessMissing).then(() => usual) : asked;
    return abortable(listing, limit).catch((error) => fail(error, signal));
  }

  /** A failed look-up is not kept, since the server may just be starting. The request itself will say what is wrong. */
  async function lookUp(): Promise<Facts> {
    // A command may take longer over its token than the look-up may.
    const [{ assumed, describe }] = await Promise.all([wire(), config.tokens?.get()]);
    const said = await describe(AbortSignal.timeout(LOOK_UP_MS)).catch(() => undefined);
    const given = { contextWindow: said?.fixedWindow ?? (config.contextWindow || undefined) };
    const sources = [{ contextWindow: listedWindow(config) }, assumed, said ?? {}, given];
    const entries = sources.flatMap(Object.entries).filter(([, value]) => value !== undefined && value !== null);
    const facts = { ...UNKNOWN_MODEL, ...Object.fromEntries(entries) };
    if (said && !said.unloaded) known = facts;
    return facts;
  }

  async function info(signal: AbortSignal): Promise<Facts> {
    if (known) return known;
    if (!config.model) {
      if (preset.unlisted) throw new ProviderError("model", "No model is chosen. Give the name of your deployment.");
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
      if (!facts.unloaded) known ??= facts;
    } catch (error) {
      fail(error, request.signal);
    }
  }

  return { format: config.format, info, models, stream };
}
