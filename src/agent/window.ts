import type { Block, ChatEvent, Part } from "./events";
import { inContext, userParts } from "./messages";
import type { ModelInfo } from "./provider";

/** Code and tool output take more tokens than prose, so this errs on the side of too many. */
export const CHARS_PER_TOKEN = 3.3;
const IMAGE_TOKENS = 1600;

/** The most characters that one tool result or instruction file may take. */
export function outputLimit({ contextWindow }: ModelInfo): number {
  return Math.min(50_000, Math.max(2000, Math.floor(contextWindow / 2)));
}

/** The size of the next request in tokens: the provider's last count, plus an estimate for what came after. */
export function contextSize(events: ChatEvent[]): number {
  const last = events.findLastIndex(
    (event) => event.type === "compaction" || (event.type === "spent" && event.context),
  );
  const counted = events[last];
  if (counted?.type === "spent") return (counted.context ?? 0) + estimateTokens(events.slice(last + 1));
  const epoch = events.findLast((event) => event.type === "epoch");
  const prefix = epoch ? epoch.system.length + JSON.stringify(epoch.tools).length : 0;
  return Math.ceil(prefix / CHARS_PER_TOKEN) + estimateTokens(inContext(events));
}

export function estimateTokens(events: ChatEvent[]): number {
  const parts = events.flatMap((event): (Part | Block)[] => ("content" in event ? event.content : userParts(event)));
  return Math.ceil(parts.reduce((sum, part) => sum + tokensOf(part), 0));
}

function tokensOf(part: Part | Block): number {
  if (part.type === "image") return IMAGE_TOKENS;
  return (part.type === "tool_call" ? JSON.stringify(part.input) : part.text).length / CHARS_PER_TOKEN;
}
