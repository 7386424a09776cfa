import { spendsIn, total } from "./cost";
import type { EndReason } from "./events";
import { type Provider, ProviderError } from "./provider";
import type { Run } from "./turn";

/** With "superseded" the turn is not over: the user has chosen another back end, which takes it from here. */
export type Ending = EndReason | "superseded";

/** Ends a run from wherever it was about to send a request. */
export class Halt extends Error {
  constructor(readonly ending: Ending) {
    super(ending);
  }
}

/** For the `catch` of a run. */
export function endingOf(error: unknown): Ending {
  if (error instanceof Halt) return error.ending;
  throw error;
}

export async function isSuperseded({ turn, backend }: Run): Promise<boolean> {
  return (await turn.backend()) !== backend;
}

/** Comes before every request, a summary's and a retry's too. Throws if that request must not be sent. */
export async function checkLimits(run: Run, provider?: Provider): Promise<void> {
  if (await isSuperseded(run)) throw new Halt("superseded");
  const { maxCostUsd } = run.turn.settings();
  if (maxCostUsd === 0) return;
  const { events } = run.turn.thread.transcript;
  if (total(spendsIn(events)).cost.usd >= maxCostUsd) throw new Halt("max_cost");
  if (!provider || provider.priced) return;
  const message = `Nothing was sent: the price of ${provider.model} is not known, so the cost limit cannot count it. Set its price in "prices", or remove the limit. If you go on in this chat, its requests count as nothing.`;
  const told = events.some((event) => event.type === "error" && event.message === message);
  if (!told) throw new ProviderError("request", message);
}
