import OpenAI from "openai";
import type { ProviderConfig } from "../config";
import { fetchFor, rootOf, timeoutOf } from "../http";
import { PRESETS } from "../presets";
import type { ModelEntry } from "../wire";

/** Servers each name the size of the window in their own way. */
export interface Listed {
  id: string;
  display_name?: string;
  context_length?: number;
  context_window?: number;
  max_model_len?: number;
  /** llama.cpp's. */
  meta?: { n_params?: number };
  architecture?: { input_modalities?: string[] };
}

interface Page {
  data?: Listed[];
  has_more?: boolean;
  /** A ChatGPT plan's. */
  models?: (Listed & { slug: string; visibility?: string })[];
}

const NOT_FOR_CHAT =
  /embed|rerank|whisper|tts|transcribe|moderation|dall-e|realtime|gpt-(audio|image)|sora|imagen|veo-/;

export function clientOf(config: ProviderConfig): OpenAI {
  const timeout = config.timeout ? { timeout: config.timeout } : {};
  if (config.client) return (config.client as OpenAI).withOptions({ maxRetries: 0, ...timeout });
  const root = rootOf(config, /\/(chat\/completions|responses)$/);
  return new OpenAI({
    baseURL: new URL(root).pathname === "/" ? `${root}/v1` : root,
    // Our fetch adds the real key, if the server has one.
    apiKey: "unused",
    fetch: fetchFor(config),
    timeout: timeoutOf(config),
    maxRetries: 0,
    logLevel: "off",
  });
}

export async function listed(client: OpenAI, signal: AbortSignal): Promise<Listed[]> {
  const models: Listed[] = [];
  for (let after: string | undefined; ; after = models.at(-1)?.id) {
    const page = await client.get<Page | Listed[]>("/models", { signal, query: { after } });
    if (Array.isArray(page)) return page;
    if (!page.data && page.models) {
      return page.models.filter(({ visibility }) => visibility === "list").map((one) => ({ ...one, id: one.slug }));
    }
    // A server that ignores the cursor starts again.
    const fresh = (page.data ?? []).filter(({ id }) => !models.some((known) => known.id === id));
    models.push(...fresh);
    if (!page.has_more || fresh.length === 0) return models;
  }
}

export async function modelsOf(config: ProviderConfig, client: OpenAI, signal: AbortSignal): Promise<ModelEntry[]> {
  const { keyCheck } = PRESETS[config.provider];
  const [models] = await Promise.all([listed(client, signal), keyCheck && client.get(keyCheck, { signal })]);
  // A plan lists its best model first.
  if (config.provider === "chatgpt") return models.map(({ id, display_name }) => ({ id, label: display_name }));
  const ids = models.map(({ id }) => id.replace(/^models\//, "")).filter((id) => !NOT_FOR_CHAT.test(id));
  return ids.sort().map((id) => ({ id }));
}
