import { promptTokens } from "../agent/cost";
import type { Cost, Usage } from "../agent/events";
import type { Price, ProviderConfig } from "./config";
import generated from "./prices.json";

/** The window (0 if unknown), then input, output, cache read and cache write; then a prompt size and the four above it. */
type Row = number[];

/** Models newer than the generated table, from resellers' lists of 2027-01-02. Cache writes are 1.25 times input. */
const OVERRIDES: Record<string, Row> = {
  "claude-opus-5-6": [1_000_000, 4, 20, 0.2, 5],
  "claude-sonnet-5-6": [1_000_000, 2, 10, 0.1, 2.5],
  // Their cache prices and the step for long prompts are assumed to follow gpt-6.1-sol.
  "gpt-6.2-sol": [1_050_000, 2, 10, 0.1, 2.5, 272_000, 4, 15, 0.2, 5],
  "gpt-6.2-astra": [1_050_000, 8, 40, 0.4, 10, 272_000, 16, 60, 0.8, 20],
};

const LISTED: Record<string, Record<string, Row>> = generated.providers;

/** Claude, GPT and Gemini cost the same through a gateway. An open model's price depends on who runs it. */
function rowOf({ provider, model }: ProviderConfig): Row | undefined {
  if (provider === "vscode") return undefined;
  const id = model.replace(/-(\d{8}|\d{4}-\d\d-\d\d|latest)$/, "");
  const tables = [OVERRIDES, LISTED[provider], ...(isClosed(id) ? Object.values(LISTED) : [])];
  return tables.map((table) => table?.[model] ?? table?.[id]).find(Array.isArray);
}

function isClosed(model: string): boolean {
  return /claude|gemini|^gpt-\d|^o\d|[-:]cloud$/.test(model);
}

function isLocal({ provider, baseUrl, model }: ProviderConfig): boolean {
  if (!baseUrl || isClosed(model)) return false;
  const { hostname } = new URL(baseUrl);
  if (provider === "ollama" || provider === "lmstudio") return hostname !== "ollama.com";
  return /^(localhost|127\.[\d.]+|\[::1\]|0\.0\.0\.0)$/.test(hostname);
}

export function listedWindow(config: ProviderConfig): number | undefined {
  return rowOf(config)?.[0] || undefined;
}

/** The provider's own figure wins, then the user's price, then the table's. */
export function costOf(config: ProviderConfig, usage: Usage, reported?: number): Cost {
  if (reported !== undefined) return { usd: reported, basis: "reported" };
  const own = Object.hasOwn(config.prices ?? {}, config.model) ? config.prices?.[config.model] : undefined;
  const price = own ?? priceIn(rowOf(config), promptTokens(usage));
  if (!price) return { usd: 0, basis: isLocal(config) ? "free" : "unknown" };
  const { input, output, cacheRead = input, cacheWrite = input } = price;
  const sum = usage.input * input + usage.output * output + usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite;
  return { usd: sum / 1e6, basis: input + output === 0 ? "free" : "estimated" };
}

function priceIn(row: Row | undefined, prompt: number): Price | undefined {
  if (!row) return undefined;
  const [input = 0, output = 0, cacheRead, cacheWrite] = row.slice(prompt > (row[5] ?? prompt) ? 6 : 1);
  return { input, output, cacheRead, cacheWrite };
}
