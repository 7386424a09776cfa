// Writes src/providers/prices.json from the installed @pydantic/genai-prices (MIT).
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { calcPrice, findProvider } from "@pydantic/genai-prices";
import { ROOT } from "./project";

const SOURCES = {
  anthropic: ["anthropic", /^claude-[a-z]+-\d/],
  openai: ["openai", /^(gpt-(4o|4\.1|[5-9])|o\d)/],
  gemini: ["google", /^gemini-(2\.5|[3-9])/],
  deepseek: ["deepseek", /^deepseek/],
  groq: ["groq", /^(llama-3\.[13]|openai|qwen|moonshot|meta-llama\/llama-4)/],
} as const;
const NOT_FOR_CHAT = /audio|image|live|realtime|search|transcribe|tts|\.ft-|:/;

/** Noon is off-peak for DeepSeek, the only one of them whose prices change by the hour. */
const date = new Date().toISOString().slice(0, 10);
const timestamp = new Date(`${date}T12:00:00Z`);

function rowOf(providerId: string, id: string, window = 0): number[] | undefined {
  const prices = calcPrice({ input_tokens: 1 }, id, { providerId, timestamp })?.model_price;
  if (!prices?.input_mtok || !prices.output_mtok) return undefined;
  const { input_mtok: input, output_mtok: output, cache_read_mtok = input, cache_write_mtok = input } = prices;
  const rates = [input, output, cache_read_mtok, cache_write_mtok];
  const base = rates.map((rate) => (typeof rate === "number" ? rate : rate.base));
  const above = rates.map((rate) => (typeof rate === "number" ? rate : (rate.tiers[0]?.price ?? rate.base)));
  const step = typeof input === "number" ? undefined : input.tiers[0]?.start;
  return step ? [window, ...base, step, ...above] : [window, ...base];
}

const providers = Object.entries(SOURCES).map(([name, [providerId, wanted]]) => {
  const models = findProvider({ providerId })?.models.filter(({ id }) => wanted.test(id) && !NOT_FOR_CHAT.test(id));
  return [
    name,
    Object.fromEntries((models ?? []).map(({ id, context_window }) => [id, rowOf(providerId, id, context_window)])),
  ];
});
const { name, version } = JSON.parse(
  readFileSync(join(ROOT, "node_modules/@pydantic/genai-prices/package.json"), "utf8"),
);
const file = join(ROOT, "src/providers/prices.json");
const table = { source: `${name} ${version} (MIT)`, generated: date, providers: Object.fromEntries(providers) };
writeFileSync(file, JSON.stringify(table));
execFileSync(process.execPath, [join(ROOT, "node_modules/@biomejs/biome/bin/biome"), "format", "--write", file]);
