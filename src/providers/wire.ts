import type { Block, ImagePart, StopReason, ToolCall, Usage } from "../agent/events";
import { textOf } from "../agent/events";
import type { ModelInfo, ModelRequest, ProviderEvent, ResultPart } from "../agent/provider";
import { brief, isRecord } from "../util";
import { EFFORTS, type Effort, type ProviderConfig } from "./config";
import { statusOf, wordsOf } from "./errors";

export interface Facts extends ModelInfo {
  /** False for a model whose server takes no tools. It is told of them in the prompt instead. */
  tools: boolean;
  efforts: Effort[];
  /** The ways of thinking that may be asked for, in the wire format's own words. */
  thinking: string[];
  maxOutput?: number;
  /** The model's size, where a server that can hold a reply to a schema gives it. */
  parameters?: number;
  /** A window that outranks the setting, since the server would give no other. */
  fixedWindow?: number;
  /** The server drops what does not fit, and does not say so. */
  truncates?: boolean;
  /** The window is a guess until the server has loaded the model, so it is asked for again. */
  unloaded?: boolean;
}

export interface ModelEntry {
  id: string;
  label?: string;
  detail?: string;
}

/** A call as it came: its id may be missing, its name wrong and its arguments broken. */
export type DraftCall = { type: "tool_call"; id?: string; name: string; json: string; opaque?: unknown };
export type DraftBlock = Exclude<Block, ToolCall> | DraftCall;
export type PartialReply = { content: DraftBlock[]; stop: StopReason; detail?: string };

export type WireEvent =
  | Exclude<ProviderEvent, { type: "usage" | "reply" }>
  | { type: "usage"; usage: Usage; usd?: number }
  | ({ type: "draft" } & PartialReply);

/** One wire format at one endpoint, for one model. It throws whatever its SDK throws. */
export interface Wire {
  models(signal: AbortSignal): Promise<ModelEntry[]>;
  /** What is assumed of the model, and what its server says. */
  assumed: Partial<Facts>;
  describe(signal: AbortSignal): Promise<Partial<Facts>>;
  /** Ends in a draft, unless the stream was cut off. */
  stream(request: ModelRequest, facts: Facts): AsyncGenerator<WireEvent>;
}

export type Body = Record<string, unknown>;
/** The words of a refusal, and the fields that avoid it. */
export type Quirk = [words: RegExp, fix: (body: Body) => Body];

type Poster = <Sent extends object, T>(wanted: Sent, post: (body: Sent) => PromiseLike<T>) => Promise<T>;

/** Adds the user's own fields to each request, and mends it from then on when a server refuses an optional field. */
export function poster(config: ProviderConfig, quirks: Quirk[]): Poster {
  const known = new Set<Quirk>();
  return async (wanted, post) => {
    for (;;) {
      const body = [...known].reduce((sum, [, fix]) => merge(sum, fix(sum)), merge(wanted as Body, config.extraBody));
      const applied = new Set(known);
      try {
        return await post(body as typeof wanted);
      } catch (error) {
        if (![400, 413, 422].includes(statusOf(error) ?? 0)) throw error;
        const helps = (fix: Quirk[1]): boolean => JSON.stringify(merge(body, fix(body))) !== JSON.stringify(body);
        const quirk = quirks.find((next) => !applied.has(next) && next[0].test(wordsOf(error)) && helps(next[1]));
        if (!quirk) throw error;
        known.add(quirk);
      }
    }
  };
}

/** The quirk of a server that does not take this field. */
export function without(field: string, words = new RegExp(field)): Quirk {
  return [words, () => ({ [field]: null })];
}

function merge(base: Body, extra: Body = {}): Body {
  const merged = { ...base };
  for (const [key, value] of Object.entries(extra)) {
    const old = merged[key];
    if (value === null) delete merged[key];
    else merged[key] = isRecord(value) && isRecord(old) ? merge(old, value) : value;
  }
  return merged;
}

/** The chosen effort, or the nearest below it that the model has. */
export function effortOf({ effort }: ProviderConfig, { efforts }: Facts): Effort | undefined {
  if (!effort || effort === "auto") return undefined;
  return efforts.findLast((offered) => EFFORTS.indexOf(offered) <= EFFORTS.indexOf(effort)) ?? efforts[0];
}

/** A result for formats that have no flag for a failure. */
export function resultText({ content, isError }: ResultPart): string {
  return (isError ? "Error: " : "") + (textOf(content) || "(an image)");
}

/** An ending that we do not know may be a failure, so the user is told of it. */
export function unknownEnd(reason: string): string {
  return `The reply ended for a reason that is not known ("${brief(reason, 100)}"), and may be incomplete.`;
}

export function dataUrl(image: ImagePart): string {
  return `data:${image.mediaType};base64,${image.data}`;
}

/** OpenAI's formats count the cache's tokens as part of the prompt. */
export function usageOf(prompt = 0, output = 0, cacheRead = 0, cacheWrite = 0): Usage {
  return { input: Math.max(0, prompt - cacheRead - cacheWrite), output, cacheRead, cacheWrite };
}

/** For a look-up that not every server has. */
export function unlessMissing(error: unknown): undefined {
  if (statusOf(error) === 404 || statusOf(error) === 405) return undefined;
  throw error;
}
