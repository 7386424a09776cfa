import { ProviderError } from "../agent/provider";
import { commandTokens, type Tokens } from "./key-command";
import { type Format, PRESETS, PROVIDER_IDS, type ProviderId } from "./presets";
import type { Profile } from "./profiles";

export const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];
export type Env = Record<string, string | undefined>;

/** Dollars per million tokens. The cache's prices default to that of input. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

export interface ProviderOptions {
  /** By default it is detected from the environment. */
  provider?: ProviderId | "auto";
  model?: string;
  baseUrl?: string;
  apiKey?: string;
  /** A shell command that prints a short-lived token. It runs again when the server refuses that. */
  apiKeyCommand?: string;
  /** The id of the workspace that is billed, for an Anthropic key that spans several. */
  anthropicWorkspace?: string;
  /** Merged into every request. `null` removes a field. */
  extraBody?: Record<string, unknown>;
  contextWindow?: number;
  modelProfile?: Profile | "auto";
  thinking?: "auto" | "on" | "off";
  effort?: Effort | "auto";
  /** By model id. */
  prices?: Record<string, Price>;
  /** How many milliseconds the server may be silent, before its first byte or after any other. */
  timeout?: number;
  retries?: number;
  /** Your own `Anthropic` or `OpenAI` client, which brings its address, key and headers. */
  client?: object;
}

export interface ProviderConfig extends ProviderOptions {
  provider: ProviderId;
  /** Empty until one is chosen. */
  model: string;
  baseUrl: string;
  format: Format;
  fallback?: Format;
  headers: Record<string, string>;
  tokens?: Tokens;
  /** Where a server of Anthropic's format is first given the key, if it may want it either way. Otherwise as a bearer. */
  keyHeader?: KeyHeader;
  /** How it came to be chosen, for the user. */
  why: string;
}

export type KeyHeader = "authorization" | "x-api-key";

/** A sign-in with ChatGPT, and the only address at which it is used. */
export type Plan = Tokens & { service: { resource: string } };

type Choice = Pick<ProviderConfig, "provider" | "why"> & { baseUrl?: string };

/**
 * Decides who is asked, where and with which key. `storedKeys` are by origin. A variable counts only for the origin
 * that its own family names, so no key or header reaches another endpoint.
 */
export function resolveProvider(options: ProviderOptions, env: Env, storedKeys: Env = {}, plan?: Plan): ProviderConfig {
  const choice = choose(options, env, storedKeys);
  const { provider, why } = choice;
  const preset = PRESETS[provider];
  const common = { ...options, provider, why, format: preset.format, model: options.model ?? "", headers: {} };
  if (provider === "vscode") return { ...common, baseUrl: "" };
  if (provider === "chatgpt") {
    if (!plan) throw new ProviderError("setup", "A ChatGPT plan can be used only in the extension.");
    return { ...common, baseUrl: plan.service.resource, apiKey: undefined, apiKeyCommand: undefined, tokens: plan };
  }

  const baseUrl = checkedUrl(choice.baseUrl || options.baseUrl || addressOf(provider, env), choice);
  const origin = originOf(baseUrl) ?? "";
  const atHome = origin === originOf(preset.baseUrl);
  const families = [provider, ...PROVIDER_IDS].filter((id) => isAt(id, origin, env));
  const variable = (suffix: string): string | undefined =>
    families.map((id) => PRESETS[id].env && env[`${PRESETS[id].env}_${suffix}`]?.trim()).find(Boolean);

  const chosen = options.provider === provider;
  const keys = [storedKeys[origin], variable("API_KEY") ?? variable("AUTH_TOKEN")];
  const command = !options.apiKey?.trim() && !options.client && options.apiKeyCommand?.trim();
  if (command && atHome && !chosen && !options.baseUrl) {
    throw new ProviderError(
      "setup",
      "It is not clear whom the apiKeyCommand is for. Name the provider or the base URL.",
    );
  }
  const tokens = command ? commandTokens(command) : undefined;
  const apiKey = tokens ? undefined : options.apiKey?.trim() || (chosen ? keys : keys.toReversed()).find(Boolean);
  if (!apiKey && !tokens && preset.keyPage && atHome && !options.client) {
    throw new ProviderError("auth", `${preset.label} needs an API key. Set one, or set ${preset.env}_API_KEY.`);
  }
  if (apiKey && !/^[ -~]+$/.test(apiKey)) {
    throw new ProviderError("auth", "The API key holds characters that no key has. Copy it again.");
  }

  const model = options.model || variable("MODEL") || preset.model || "";
  const undecided = families.includes("anthropic") && preset.format === "chat" && !env.ANTHROPIC_API_FORMAT;
  const fallback = atHome ? undefined : undecided ? "anthropic" : preset.fallback;
  const headers = headersOf(variable, provider === "anthropic" ? options.anthropicWorkspace : undefined);
  const config: ProviderConfig = { ...common, model, baseUrl, apiKey, tokens, fallback, headers };
  if (!atHome) config.keyHeader = tokens || apiKey === variable("AUTH_TOKEN") ? "authorization" : "x-api-key";
  if (families.includes("anthropic") && env.ANTHROPIC_NUM_CTX) {
    config.contextWindow ||= checkedCount("ANTHROPIC_NUM_CTX", Number(env.ANTHROPIC_NUM_CTX));
    if (!atHome) config.extraBody = { options: { num_ctx: config.contextWindow }, ...options.extraBody };
  }
  return config;
}

/** Where a provider is, unless the caller says otherwise. */
export function addressOf(provider: ProviderId, env: Env): string | undefined {
  const preset = PRESETS[provider];
  return (preset.env && env[`${preset.env}_BASE_URL`]?.trim()) || preset.baseUrl;
}

/** Whether this origin is the provider's, so that its variables count there. */
function isAt(provider: ProviderId, origin: string, env: Env): boolean {
  const address = addressOf(provider, env);
  if (address) return originOf(address) === origin;
  const [start, end] = PRESETS[provider].template?.match(/^(.*)\{\w+\}([^/]*)/)?.slice(1) ?? [];
  return Boolean(start && end && origin.startsWith(start) && origin.endsWith(end));
}

export function originOf(url: string | undefined): string | undefined {
  return url && /^https?:\/\//i.test(url.trim()) && URL.canParse(url) ? new URL(url).origin : undefined;
}

function choose(options: ProviderOptions, env: Env, storedKeys: Env): Choice {
  const { provider = "auto", client, baseUrl, apiKey } = options;
  if (client) return ofClient(client, provider);
  if (provider !== "auto") return { provider, why: "your choice" };
  const detected = detect(env);
  if (baseUrl) {
    const same = detected && originOf(detected.baseUrl ?? addressOf(detected.provider, env)) === originOf(baseUrl);
    return { provider: same ? detected.provider : ownerOf(baseUrl), why: "the base URL that you set" };
  }
  if (apiKey) {
    const issuer = PROVIDER_IDS.find((id) => apiKey.startsWith(PRESETS[id].keyPrefix ?? "\0"));
    if (issuer) return { provider: issuer, why: "the API key that you gave" };
    throw new ProviderError("setup", "It is not clear whose API key this is. Name the provider or the base URL too.");
  }
  if (detected) return detected;
  const stored = PROVIDER_IDS.find((id) => storedKeys[originOf(PRESETS[id].baseUrl) ?? ""]);
  if (stored) return { provider: stored, baseUrl: PRESETS[stored].baseUrl, why: "a stored key" };
  throw new ProviderError(
    "setup",
    "No model is set up yet. Choose one, or set ANTHROPIC_API_KEY, OPENAI_API_KEY or OLLAMA_BASE_URL.",
  );
}

function detect(env: Env): Choice | undefined {
  const by = (...names: string[]): string | undefined => {
    const name = names.find((candidate) => env[candidate]?.trim());
    return name && `${name} is set`;
  };
  let why = by("OLLAMA_BASE_URL");
  if (why) return { provider: "ollama", why };
  why = by("ANTHROPIC_BASE_URL");
  if (why) {
    const url = addressOf("anthropic", env) ?? "";
    const messages = env.ANTHROPIC_API_FORMAT?.toLowerCase() === "anthropic" || ownerOf(url) === "anthropic";
    if (messages) return { provider: "anthropic", why };
    // This variable conventionally stops short of the API's version.
    const baseUrl = /\/v\d|\?/.test(url.replace("//", "")) ? url : url.replace(/\/?$/, "/v1");
    return { provider: "openai-compatible", baseUrl, why };
  }
  why = by("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN");
  if (why) return { provider: "anthropic", why };
  why = by("OPENAI_BASE_URL", "OPENAI_API_KEY");
  if (why) return { provider: ownerOf(addressOf("openai", env), "chat"), baseUrl: addressOf("openai", env), why };
  why = by("NVIDIA_API_KEY");
  return why ? { provider: "nvidia", why } : undefined;
}

/** The provider whose own address this is. With `format`, only OpenAI and those that speak that format count. */
function ownerOf(url: string | undefined, format?: Format): ProviderId {
  const owners = PROVIDER_IDS.filter((id) => !format || id === "openai" || PRESETS[id].format === format);
  return owners.find((id) => originOf(PRESETS[id].baseUrl) === (originOf(url) ?? "")) ?? "openai-compatible";
}

function ofClient(client: object, named: ProviderId | "auto"): Choice {
  const baseUrl = "baseURL" in client ? String(client.baseURL) : undefined;
  const why = "your own client";
  if ("messages" in client) return { provider: "anthropic", baseUrl, why };
  if (!("chat" in client)) throw new ProviderError("setup", "The client must be an Anthropic or an OpenAI client.");
  const fits = named === "openai" || (named !== "auto" && PRESETS[named].format === "chat");
  return { provider: fits ? named : ownerOf(baseUrl, "chat"), baseUrl, why };
}

function headersOf(variable: (suffix: string) => string | undefined, workspace?: string): Record<string, string> {
  const custom = (variable("CUSTOM_HEADERS") ?? "").split("\n").map((line) => /^\s*([\w-]+)\s*:(.*)/.exec(line));
  const pairs = [
    ["anthropic-workspace-id", workspace?.trim() || variable("WORKSPACE_ID")],
    ["openai-organization", variable("ORG_ID")],
    ["openai-project", variable("PROJECT_ID")],
    ...custom.map((match) => [match?.[1]?.toLowerCase(), match?.[2]?.trim()]),
  ];
  return Object.fromEntries(pairs.filter(([name, value]) => name && value));
}

function checkedUrl(url: string | undefined, { provider, why }: Choice): string {
  const { template } = PRESETS[provider];
  const example = template ?? "http://localhost:8080/v1";
  if (!url) throw new ProviderError("setup", `The provider ${provider} needs a base URL, such as ${example}.`);
  if (!originOf(url)) throw new ProviderError("setup", `The base URL must start with http:// or https:// (${why}).`);
  const { username, password, origin, pathname, search } = new URL(url);
  if (username || password) throw new ProviderError("setup", "The base URL cannot hold a password. Set a key instead.");
  // A cloud's portal shows the address without its path.
  return template && pathname === "/" ? origin + template.replace(/^https:\/\/[^/]+/, "") + search : url.trim();
}

function checkedCount(name: string, value: number): number {
  if (Number.isInteger(value) && value >= 0 && value < 2 ** 31) return value;
  throw new ProviderError("setup", `${name} must be a whole number from 0 to 2,147,483,647.`);
}
