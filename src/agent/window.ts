import { longestSide } from "../files/image";
import { type Block, type ChatEvent, type Part, type ToolSpec, textPart } from "./events";
import { toMessages, userParts, withoutWithdrawn } from "./messages";
import type { Message, ModelInfo, ResultPart } from "./provider";

/** Code and tool output take more tokens than prose, so this errs on the side of too many. */
export const CHARS_PER_TOKEN = 3.3;
const IMAGE_TOKENS = 1600;
/** Claude takes more images than this only if none has a longer side. */
const MANY_IMAGES = { count: 20, side: 2000 };

type Piece = Part | Block | ResultPart;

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
  if (counted?.type === "spent") {
    return (counted.context ?? 0) + estimateTokens(withoutWithdrawn(events.slice(last + 1)));
  }
  return estimateContext(events);
}

/** Whether the next request is over `limit` tokens. A server whose count was so even after a summary is not believed. */
export function exceeds(events: ChatEvent[], limit: number): boolean {
  if (contextSize(events) <= limit) return false;
  const compaction = events.findLastIndex(({ type }) => type === "compaction");
  const first = events.find((event, index) => index > compaction && event.type === "spent" && event.context);
  const doubted = compaction >= 0 && first?.type === "spent" && (first.context ?? 0) > limit;
  return !doubted || estimateContext(events) > limit;
}

export function hasTooManyImages(messages: Message[]): boolean {
  const images = messages
    .flatMap(({ content }): Piece[] => content)
    .flatMap((piece): Piece[] => (piece.type === "tool_result" ? piece.content : [piece]))
    .filter((piece) => piece.type === "image");
  return images.length > MANY_IMAGES.count && images.some(({ data }) => longestSide(data) > MANY_IMAGES.side);
}

function estimateContext(events: ChatEvent[]): number {
  const { system = "", tools = [] } = events.findLast((event) => event.type === "epoch") ?? {};
  return estimateRequest({ system, tools, messages: toMessages(events, true) });
}

export function estimateRequest(request: { system: string; tools: ToolSpec[]; messages: Message[] }): number {
  const prefix = textPart(request.system + JSON.stringify(request.tools));
  return tokensIn([prefix, ...request.messages.flatMap(({ content }): Piece[] => content)]);
}

export function estimateTokens(events: ChatEvent[]): number {
  return tokensIn(events.flatMap((event): Piece[] => ("content" in event ? event.content : userParts(event))));
}

/** The largest of the user's messages that no reply has followed yet. */
export function largestUnanswered(events: ChatEvent[]): { id: number; tokens: number } | undefined {
  const fresh = withoutWithdrawn(events.slice(events.findLastIndex(({ type }) => type === "assistant") + 1));
  const sizes = fresh
    .filter(({ type }) => type === "user")
    .map((one) => ({ id: one.id, tokens: estimateTokens([one]) }));
  return sizes.sort((a, b) => b.tokens - a.tokens)[0];
}

function tokensIn(pieces: Piece[]): number {
  return Math.ceil(pieces.reduce((sum, piece) => sum + tokensOf(piece), 0));
}

function tokensOf(piece: Piece): number {
  if (piece.type === "image") return IMAGE_TOKENS;
  if (piece.type === "tool_result") return tokensIn(piece.content);
  return (piece.type === "tool_call" ? JSON.stringify(piece.input) : piece.text).length / CHARS_PER_TOKEN;
}
