import type { StopReason } from "../../agent/events";
import { isWhole } from "../../agent/loose-json";
import { ProviderError } from "../../agent/provider";
import { clip, isRecord } from "../../util";
import { HttpError } from "../errors";
import { linesOf } from "../http";
import { type DraftBlock, type DraftCall, unknownEnd, usageOf, type WireEvent } from "../wire";

/** What compatible servers send, which is looser than OpenAI's own types. */
interface Chunk {
  error?: unknown;
  choices?: { delta?: Delta; message?: Delta; finish_reason?: string | null; error?: unknown }[];
  usage?: Counts | null;
  x_groq?: { usage?: Counts };
}

interface Delta {
  content?: string | Piece[] | null;
  refusal?: string | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: Detail[] | null;
  tool_calls?: CallDelta[] | null;
}

/** Mistral's reasoning models send their content in these. */
interface Piece {
  text?: string;
  thinking?: string | Piece[];
}

interface CallDelta {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | object | null };
  extra_content?: unknown;
}

interface Counts {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number | null; cache_write_tokens?: number | null } | null;
  prompt_cache_hit_tokens?: number;
  cost?: number;
  cost_details?: { upstream_inference_cost?: number | null };
  is_byok?: boolean;
}

type Detail = { type?: string; index?: number; text?: string; summary?: string };
type Call = DraftCall & { index?: number };

/** The first that matches a `finish_reason` says what it means. */
const STOPS: [RegExp, StopReason | "failed"][] = [
  [/^(|stop(_sequence)?|eos(_token)?|end(_turn)?|completed?|tool_(calls?|use)|function_call)$/i, "done"],
  [/^(length|max_(output_)?tokens)$/i, "max_tokens"],
  [/model_length|context_window/i, "context_full"],
  [/error|malformed|unexpected|abort|cancel|timeout/i, "failed"],
  [/content_filter|safety|sensitive|recitation|prohibited|refusal/i, "refusal"],
  [/insufficient_system_resource/, "discarded"],
];

export async function* readChat(response: Response): AsyncGenerator<WireEvent> {
  const calls: Call[] = [];
  const fields: { reasoning_content?: string; reasoning_details?: Detail[] } = {};
  let [text, thinking, refusal, finish] = ["", "", "", ""];
  let complete = false;

  for await (const chunk of chunksOf(response)) {
    if (chunk === "done") {
      complete = true;
      continue;
    }
    const choice = chunk.choices?.[0];
    const counts = chunk.usage ?? chunk.x_groq?.usage;
    if (counts) yield usageEvent(counts);
    const error = chunk.error ?? choice?.error;
    // The status was 200, and the real one may be in the error.
    if (error) throw new HttpError(error, isRecord(error) && typeof error.code === "number" ? error.code : undefined);
    finish = choice?.finish_reason || finish;
    complete ||= Boolean(finish || choice?.message || (counts && !choice));

    const delta = choice?.delta ?? choice?.message ?? {};
    if (typeof delta.reasoning_content === "string") {
      fields.reasoning_content = (fields.reasoning_content ?? "") + delta.reasoning_content;
    }
    for (const detail of delta.reasoning_details ?? [])
      fields.reasoning_details = addDetail(fields.reasoning_details, detail);
    const pieces = Array.isArray(delta.content) ? delta.content : [];
    const thought =
      delta.reasoning_content || delta.reasoning || pieces.map(({ thinking }) => textIn(thinking)).join("");
    const said = textIn(delta.content);
    thinking += thought;
    text += said;
    refusal += delta.refusal ?? "";
    if (thought) yield { type: "thinking_delta", text: thought };
    if (said) yield { type: "text_delta", text: said };
    for (const part of delta.tool_calls ?? []) {
      const { name } = addToCall(calls, part);
      if (part.function?.name) yield { type: "call_delta", name };
    }
  }
  if (!complete) return;
  const stop = refusal ? "refusal" : STOPS.find(([pattern]) => pattern.test(finish))?.[1];
  if (stop === "failed") throw new ProviderError("dropped", `The server broke off the reply (${clip(finish, 100)}).`);

  const opaque = Object.keys(fields).length > 0 ? { fields } : undefined;
  const content: DraftBlock[] = [
    { type: "thinking", text: thinking, opaque },
    { type: "text", text },
    ...calls.map(({ index, ...call }) => call),
  ];
  yield { type: "draft", content, stop: stop ?? "done", detail: stop ? refusal || undefined : unknownEnd(finish) };
}

function textIn(content: Delta["content"]): string {
  return Array.isArray(content) ? content.map(({ text }) => text ?? "").join("") : (content ?? "");
}

/** The events of a stream, or the whole body of a server that ignores `stream`. */
async function* chunksOf(response: Response): AsyncGenerator<Chunk | "done"> {
  let body = "";
  let streamed = false;
  for await (const line of linesOf(response)) {
    const [, field, data = ""] = /^(data|error):(.*)/s.exec(line) ?? [];
    streamed ||= Boolean(field) || line.startsWith(":");
    if (!streamed) body += line;
    if (field === "error") throw new HttpError(data.trim());
    // Some gateways wrap the comments that keep a connection alive as data.
    if (/^\s*($|:|(ping|keep-?alive|null)\s*$)/i.test(data)) continue;
    yield data.trim() === "[DONE]" ? "done" : JSON.parse(data);
  }
  if (streamed || !body.trim()) return;
  if (/^\s*[[{]/.test(body)) yield* [JSON.parse(body)].flat();
  else throw new ProviderError("setup", `This is no model's reply. Check the base URL. It began: ${clip(body, 120)}`);
}

/** Servers leave out, repeat and reuse the index, the id and the name, so no one of them tells calls apart. */
function addToCall(calls: Call[], delta: CallDelta): Call {
  const [index, id, name] = [delta.index ?? undefined, delta.id || undefined, delta.function?.name ?? ""];
  const given = delta.function?.arguments ?? "";
  const json = typeof given === "string" ? given : JSON.stringify(given);
  const sameIndex = calls.filter((call) => index === undefined || (call.index ?? index) === index);
  const known = sameIndex.findLast((call) => id && call.id === id);
  let call = known ?? sameIndex.at(-1);

  // A call may be sent again whole, or begin with empty braces.
  const same = !name || (known !== undefined && name === known.name);
  if (call && same && json.startsWith("{") && [json, "{}"].includes(call.json) && isWhole(call.json)) call.json = "";
  const restarts = call !== undefined && /^\s*\{/.test(json) && isWhole(call.json);
  if (!call || restarts || beginsAnother(call, id, name)) {
    call = { type: "tool_call", name: name || (call?.name ?? ""), json: "" };
    calls.push(call);
  }
  call.id ??= id;
  call.index ??= index;
  if (name && name !== call.name) call.name = name.startsWith(call.name) ? name : call.name + name;
  call.json += json;
  if (delta.extra_content) call.opaque = { fields: { extra_content: delta.extra_content } };
  return call;
}

function beginsAnother(call: Call, id: string | undefined, name: string): boolean {
  if (!name || !call.name) return false;
  const otherId = Boolean(id && call.id && id !== call.id);
  if (call.json === "") return otherId;
  return name !== call.name || (otherId && isWhole(call.json));
}

/** A detail's text arrives in pieces, and goes back whole. */
function addDetail(details: Detail[] | undefined = [], next: Detail): Detail[] {
  const last = details.at(-1);
  const key = next.type === "reasoning.text" ? "text" : next.type === "reasoning.summary" ? "summary" : undefined;
  if (!key || !last || last.type !== next.type || last.index !== next.index) return [...details, next];
  const given = Object.fromEntries(Object.entries(next).filter(([, value]) => value));
  return details.with(-1, { ...last, ...given, [key]: (last[key] ?? "") + (next[key] ?? "") });
}

function usageEvent(counts: Counts): WireEvent {
  const { prompt_tokens: prompt = 0, prompt_tokens_details: cache, cost } = counts;
  // Gemini bills thinking as output, but counts it only in the total.
  const output = Math.max(counts.completion_tokens ?? 0, (counts.total_tokens ?? 0) - prompt);
  const read = cache?.cached_tokens ?? counts.prompt_cache_hit_tokens;
  const upstream = counts.is_byok ? (counts.cost_details?.upstream_inference_cost ?? 0) : 0;
  const usd = typeof cost === "number" ? cost + upstream : undefined;
  return { type: "usage", usage: usageOf(prompt, output, read, cache?.cache_write_tokens ?? 0), usd };
}
