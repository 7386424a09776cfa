import { promptTokens } from "../agent/cost";
import { textOf, type Usage } from "../agent/events";
import { type ModelRequest, ProviderError, type ProviderEvent } from "../agent/provider";
import { CHARS_PER_TOKEN, estimateRequest } from "../agent/window";
import { isRecord, pacer } from "../util";
import type { ProviderConfig } from "./config";
import { costOf } from "./prices";
import { recover } from "./recovery";
import { TagFilter } from "./recovery/tags";
import { toolsAsText } from "./recovery/text-calls";
import type { Facts, PartialReply, Wire } from "./wire";

/** Passes a wire's events on, with their cost, and with the reply made fit for the loop. */
export async function* relay(
  wire: Wire,
  request: ModelRequest,
  config: ProviderConfig,
  facts: Facts,
): AsyncGenerator<ProviderEvent> {
  // These models never put calls or thinking in their text, which has to go back unchanged.
  const exact = config.format === "responses" || (config.format === "anthropic" && config.model.includes("claude"));
  const tags = exact ? undefined : new TagFilter();
  const { system, tools, messages } = facts.tools ? request : toolsAsText(request);
  const sent = { ...request, ...wellFormed({ system, tools, messages }) };
  let counted: Usage | undefined;
  let written = 0;
  let draft: PartialReply | undefined;
  let failure: unknown;
  const pause = pacer();
  try {
    for await (const event of wire.stream(sent, facts)) {
      // A burst that has arrived whole would otherwise be read without a break.
      await pause();
      if (event.type === "draft") draft = event;
      else if (event.type === "usage") {
        counted = event.usage;
        yield { type: "usage", usage: counted, cost: costOf(config, counted, event.usd) };
      } else {
        written += event.type === "call_delta" ? event.name.length : event.text.length;
        if (tags && event.type === "text_delta") yield* tags.push(event.text);
        else yield event;
      }
    }
  } catch (error) {
    failure = error;
  }

  // What a broken or stopped stream used is billed too, and some servers never count.
  const output = Math.ceil(written / CHARS_PER_TOKEN);
  if (output > (counted?.output ?? 0) && !(counted && draft)) {
    const usage = { ...(counted ?? { input: estimateRequest(sent), cacheRead: 0, cacheWrite: 0 }), output };
    yield { type: "usage", usage, cost: costOf(config, usage) };
  }
  request.signal.throwIfAborted();
  if (!draft) throw failure ?? new ProviderError("dropped", "The reply ended before it was complete.");

  const reply = recover(counted ? judged(draft, counted, sent, facts) : draft, request.tools, !exact);
  const text = textOf(reply.content);
  const heldBack = tags && text.startsWith(tags.shown) ? text.slice(tags.shown.length) : "";
  if (heldBack) yield { type: "text_delta", text: heldBack };
  yield { type: "reply", ...reply };
}

/** Half of a surrogate pair, left anywhere by a cut, a file or a model, makes some services refuse the whole request. */
function wellFormed<T>(value: T): T {
  if (isWellFormed(value)) return value;
  if (typeof value === "string") return value.toWellFormed() as T;
  if (Array.isArray(value)) return value.map(wellFormed) as T;
  return isRecord(value) ? (Object.fromEntries(wellFormed(Object.entries(value))) as T) : value;
}

function isWellFormed(value: unknown): boolean {
  if (typeof value === "string") return value.isWellFormed();
  if (Array.isArray(value)) return value.every(isWellFormed);
  return !isRecord(value) || Object.keys(value).every((key) => key.isWellFormed() && isWellFormed(value[key]));
}

/** Local servers do not say when the window was full, but their counts show it. */
function judged(draft: PartialReply, usage: Usage, sent: ModelRequest, facts: Facts): PartialReply {
  const prompt = promptTokens(usage);
  const expected = facts.truncates ? estimateRequest(sent) : 0;
  if (expected > 2000 && prompt < expected / 3) {
    const fix = 'Use the provider "ollama", which sets the size of the window.';
    throw new ProviderError("overflow", `Ollama read only ${prompt} of about ${expected} tokens of the chat. ${fix}`);
  }
  const full = draft.stop === "max_tokens" && prompt + usage.output >= facts.contextWindow && prompt > usage.output;
  return full ? { ...draft, stop: "context_full" } : draft;
}
