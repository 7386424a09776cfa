import type { Cost } from "../agent/events";
import type { Spend } from "../view/protocol";

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export function tokens(count: number): string {
  return compact.format(count).replace("K", "k");
}

export function money(usd: number): string {
  return `$${usd.toFixed(usd >= 0.1 || usd === 0 ? 2 : usd >= 0.0001 ? 4 : 6)}`;
}

export function dollars({ usd, basis }: Cost): string {
  const amount = money(usd);
  if (basis === "unknown") return usd > 0 ? `over ${amount}` : "cost unknown";
  return { free: "free", estimated: `~${amount}`, reported: amount }[basis];
}

export function spendLine({ usage, cost }: Spend): string {
  const input = usage.input + usage.cacheRead + usage.cacheWrite;
  const cached = usage.cacheRead > 0 ? ` (${Math.floor((100 * usage.cacheRead) / input)}% cached)` : "";
  return `${tokens(input)} in${cached} · ${tokens(usage.output)} out · ${dollars(cost)}`;
}

const BASIS: Record<Cost["basis"], string> = {
  free: "The model runs locally, at no cost.",
  reported: "The cost is the provider's own figure.",
  estimated: "The cost is estimated from list prices.",
  unknown: "This model's price is not known. Add it to askAgent.prices.",
};

export function spendDetail({ usage, cost }: Spend): string {
  const counts = {
    Input: usage.input,
    "Read from cache": usage.cacheRead,
    "Written to cache": usage.cacheWrite,
    Output: usage.output,
  };
  const lines = Object.entries(counts).map(([name, count]) => `${name}: ${count.toLocaleString("en-US")} tokens`);
  return [...lines, BASIS[cost.basis]].join("\n");
}
