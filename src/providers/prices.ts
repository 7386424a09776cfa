import { promptTokens } from "../agent/cost";
import type { Cost, Usage } from "../agent/events";
import type { Price, ProviderConfig } from "./config";
import generated from "./prices.json";

interface Listing {
  /** 0 if it is not known. */
  window?: number;
  price: Price;
  /** The price of a prompt with more tokens than `above`. */
  long?: { above: number; price: Price };
}

/** A listing as the tables write it, to fit on one line: the window, four rates, and perhaps a size and four more. */
type Row = number[];

/** Models newer than the generated table, from resellers' lists of 2027-01-02. Cache writes are 1.25 times input. */
const OVERRIDES: Record<string, Row> = {
  "claude-opus-5-6": [1_000_000, 4, 20, 0.2, 5],
  "claude-sonnet-5-6": [1_000_000, 2, 10, 0.1, 2.5],
  "claude-fable-5-2": [1_000_000, 8, 40, 0.2, 10],
  "gpt-6.1-terra": [1_050_000, 1, 5, 0.05, 1.25, 272_000, 2, 7.5, 0.1, 2.5],
  // Their cache prices and the step for long prompts are assumed to follow gpt-6.1-sol.
  "gpt-6.2-sol": [1_050_000, 2, 10, 0.1, 2.5, 272_000, 4, 15, 0.2, 5],
  "gpt-6.2-astra": [1_050_000, 8, 40, 0.4, 10, 272_000, 16, 60, 0.8, 20],
  "gpt-6.3-astra": [1_050_000, 8, 40, 0.4, 10, 272_000, 16, 60, 0.8, 20],
};

/** For a model whose window no table has: that of its family. The first match counts. */
const FAMILY_WINDOWS: [RegExp, number][] = [
  [/^gemini-(?!.*(image|tts))/, 1_048_576],
  [/^gpt-[6-9]/, 1_050_000],
  [/^gpt-5(?!.*chat)/, 400_000],
  [/^claude-[a-z]+-[5-9]/, 1_000_000],
  [/^claude-/, 200_000],
];

const LISTED: Record<string, Record<string, Row>> = generated.providers;

function listingOf(config: ProviderConfig): Listing | undefined {
  const row = rowOf(config);
  if (!row) return undefined;
  const priceOf = ([input = 0, output = 0, cacheRead, cacheWrite]: number[]): Price => ({
    input,
    output,
    cacheRead,
    cacheWrite,
  });
  const [window, ...rates] = row.slice(0, 5);
  const [above, ...longRates] = row.slice(5);
  return { window, price: priceOf(rates), long: above ? { above, price: priceOf(longRates) } : undefined };
}

/** Claude, GPT and Gemini cost the same through a gateway. An open model's price depends on who runs it. */
function rowOf({ provider, model }: ProviderConfig): Row | undefined {
  // These are paid for by a plan.
  if (provider === "vscode" || provider === "chatgpt") return undefined;
  const name = isClosed(model) ? withoutVendor(model) : model;
  const undated = name.replace(/-(\d{8}|\d{4}-\d\d-\d\d|latest)$/, "");
  const tables = [OVERRIDES, LISTED[provider], ...(isClosed(model) ? Object.values(LISTED) : [])];
  return tables.map((table) => table?.[name] ?? table?.[undated]).find(Array.isArray);
}

/** Gateways and clouds write "openai/gpt-4o", "claude-opus-4.6" and "us.anthropic.claude-haiku-4-5-20251001-v1:0". */
function withoutVendor(model: string): string {
  const name = model.slice(model.lastIndexOf("/") + 1);
  const claude = /^(?:[\w-]+\.)*(claude-.+?)(?:-v\d(?::\d)?|@\w+)?$/.exec(name)?.[1];
  return claude?.replace(".", "-") ?? name;
}

function isClosed(model: string): boolean {
  return /claude|gemini|^gpt-\d|^o\d|[-:]cloud$/.test(withoutVendor(model));
}

/** A server on this machine that is given a key may be a gateway to one that bills. */
export function isLocal({ provider, baseUrl, model, apiKey, tokens, client }: ProviderConfig): boolean {
  if (!baseUrl || isClosed(model)) return false;
  const { hostname } = new URL(baseUrl);
  if (provider === "ollama" || provider === "lmstudio") return hostname !== "ollama.com";
  return !apiKey && !tokens && !client && /^(localhost|127\.[\d.]+|\[::1\]|0\.0\.0\.0)$/.test(hostname);
}

export function listedWindow(config: ProviderConfig): number | undefined {
  const name = withoutVendor(config.model);
  return listingOf(config)?.window || FAMILY_WINDOWS.find(([family]) => family.test(name))?.[1];
}

/** OpenRouter reports the cost of each request. */
export function isPriced(config: ProviderConfig): boolean {
  return config.provider === "openrouter" || isLocal(config) || priceFor(config, 0) !== undefined;
}

/** The provider's own figure wins, then the user's price, then the table's. */
export function costOf(config: ProviderConfig, usage: Usage, reported?: number): Cost {
  if (reported !== undefined) return { usd: reported, basis: "reported" };
  const price = priceFor(config, promptTokens(usage));
  if (!price) return { usd: 0, basis: isLocal(config) ? "free" : "unknown" };
  const { input, output, cacheRead = input, cacheWrite = input } = price;
  const sum = usage.input * input + usage.output * output + usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite;
  return { usd: sum / 1e6, basis: input + output === 0 ? "free" : "estimated" };
}

function priceFor(config: ProviderConfig, prompt: number): Price | undefined {
  if (config.prices && Object.hasOwn(config.prices, config.model)) return config.prices[config.model];
  const { price, long } = listingOf(config) ?? {};
  return long && prompt > long.above ? long.price : price;
}
