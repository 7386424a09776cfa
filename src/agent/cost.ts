import type { ChatEvent, Cost, Usage } from "./events";

/** From the most certain to the least: a sum is as certain as its least certain part. */
const BASES: Cost["basis"][] = ["free", "reported", "estimated", "unknown"];

export interface Spend {
  usage: Usage;
  cost: Cost;
}

/** All that the model was sent, cached or not. */
export function promptTokens({ input, cacheRead, cacheWrite }: Usage): number {
  return input + cacheRead + cacheWrite;
}

/** The size of the conversation after a request. */
export function contextTokens(usage: Usage): number {
  return promptTokens(usage) + usage.output;
}

export function spendsIn(events: readonly ChatEvent[]): Spend[] {
  return events.filter((event) => event.type === "spent");
}

export function total(spent: readonly Spend[]): Spend {
  const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const cost: Cost = { usd: 0, basis: "free" };
  for (const part of spent) {
    usage.input += part.usage.input;
    usage.output += part.usage.output;
    usage.cacheRead += part.usage.cacheRead;
    usage.cacheWrite += part.usage.cacheWrite;
    cost.usd += part.cost.usd;
    if (BASES.indexOf(part.cost.basis) > BASES.indexOf(cost.basis)) cost.basis = part.cost.basis;
  }
  return { usage, cost };
}

/** The next multiple of a limit that leaves a chat at least half as much again. */
export function raisedLimit(limit: number, spent: number): number {
  return Number((limit * (Math.round(spent / limit) + 1)).toPrecision(10));
}
