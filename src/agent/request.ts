import { setTimeout as sleep } from "node:timers/promises";
import { contextTokens, type Spend, spendsIn, total } from "./cost";
import { textPart } from "./events";
import { checkLimits } from "./limits";
import { type Failure, type ModelRequest, type Provider, ProviderError, type Reply } from "./provider";
import type { Thread, Transcript } from "./transcript";
import type { Run } from "./turn";

/** How often each failure that may pass by itself is tried again. */
const RETRIES: Partial<Record<Failure, number>> = { busy: 5, dropped: 3, unreachable: 2 };
const LONGEST_WAIT_MS = 120_000;

/** Everything spent since the last result, by every agent. */
export function spentInTurn({ events }: Transcript): Spend[] {
  const start = events.findLastIndex((event) => event.type === "result");
  return spendsIn(events.slice(start + 1));
}

/**
 * Gets one reply, with a countdown between attempts, and stores what each attempt cost. `keep` stores the reply;
 * without it the request is an aside, whose text is not shown and whose size is not the conversation's.
 */
export async function requestReply(
  run: Run,
  provider: Provider,
  request: ModelRequest,
  keep?: (reply: Reply) => Reply,
): Promise<Reply> {
  const { thread } = run.turn;
  for (let attempt = 1; ; attempt++) {
    await checkLimits(run, provider);
    try {
      return await streamReply(thread, provider, request, keep);
    } catch (error) {
      request.signal.throwIfAborted();
      if (!(error instanceof ProviderError)) throw error;
      const retries = RETRIES[error.kind];
      const wait = error.retryAfterMs ?? 1000 * 2 ** (attempt - 1);
      if (!retries || attempt > (provider.retries ?? retries) || wait > LONGEST_WAIT_MS) throw error;
      thread.show({ type: "retry", message: error.message, attempt, at: Date.now() + wait });
      await sleep(wait, undefined, { signal: request.signal });
    }
  }
}

async function streamReply(
  thread: Thread,
  provider: Provider,
  request: ModelRequest,
  keep: ((reply: Reply) => Reply) | undefined,
): Promise<Reply> {
  let spent: Spend | undefined;
  let reply: Reply | undefined;
  let text = "";
  try {
    for await (const event of provider.stream(request)) {
      if (event.type === "reply") {
        reply = event;
      } else if (event.type === "usage") {
        spent = { usage: event.usage, cost: event.cost };
        thread.show({ type: "usage", ...total([...spentInTurn(thread.transcript), spent]) });
      } else if (keep) {
        if (event.type === "text_delta") text += event.text;
        thread.show(event);
      }
    }
    if (!reply) throw new ProviderError("dropped", "The reply ended before it was complete.");
    return keep ? keep(reply) : reply;
  } catch (error) {
    // The user has read these words, so they stay in the chat.
    if (request.signal.aborted && text)
      thread.append({ type: "assistant", content: [textPart(text)], stop: "stopped", model: provider.model });
    throw error;
  } finally {
    const context = spent && keep && reply ? contextTokens(spent.usage) : undefined;
    if (spent) thread.append({ type: "spent", ...spent, context });
  }
}
