import { type Failure, ProviderError } from "../agent/provider";
import { clip, isRecord, messageOf, parseJson } from "../util";
import type { ProviderConfig } from "./config";
import { PRESETS } from "./presets";

/** What a server said, in the shape of the SDKs' own errors. An error inside a stream has no status. */
export class HttpError extends Error {
  constructor(
    readonly error: unknown,
    readonly status?: number,
    readonly headers?: Headers,
  ) {
    super(typeof error === "string" ? error : JSON.stringify(error));
  }
}

/** Services name most of these faults only in words. The first match counts. */
const BY_WORDS: [Failure, RegExp][] = [
  ["dropped", /tool_use_failed|(error parsing|failed to parse) tool call/i],
  ["billing", /insufficient_quota|credit balance|insufficient (balance|credits)|billing_error/i],
  ["auth", /api key not valid|pass a valid api key|api_key_invalid|authentication_error/i],
  ["overflow", /(prompt|input) (is )?too (long|large)|context.(length|size|window|limit)|maximum number of tokens/i],
  [
    "thinking",
    /signature|`(redacted_)?thinking` block|encrypted.content|'reasoning' (was|item)|different conversation/i,
  ],
  ["model", /model_not_found|model.{0,120}(not found|does not exist|not loaded)|(unknown|invalid|no) models?\b/i],
  ["image", /image|multimodal|\bvision\b/i],
];

const BY_STATUS: Record<number, Failure> = {
  401: "auth",
  402: "billing",
  403: "auth",
  404: "setup",
  405: "setup",
  407: "setup",
  408: "busy",
  409: "busy",
  413: "overflow",
  429: "busy",
};

const LEADS: Partial<Record<Failure, string>> = {
  auth: "did not accept the API key",
  billing: "needs credit on your account",
  model: "does not have this model",
  setup: "has nothing at this address. Check the base URL",
  busy: "is busy or failing",
  overflow: "says that the chat is too long for the model",
  dropped: "could not finish the reply",
};

export function statusOf(error: unknown): number | undefined {
  return isRecord(error) && typeof error.status === "number" ? error.status : undefined;
}

/** All that the server sent with an error, codes included. */
export function wordsOf(error: unknown): string {
  return `${messageOf(error)} ${isRecord(error) ? (JSON.stringify(error.error) ?? "") : ""}`.slice(0, 4000);
}

/** The provider's name, or the host where that says more. */
export function nameOf({ provider, baseUrl }: Pick<ProviderConfig, "provider" | "baseUrl">): string {
  const preset = PRESETS[provider];
  if (!baseUrl || (preset.keyPage && baseUrl === preset.baseUrl)) return preset.label;
  const { host } = new URL(baseUrl);
  return provider === "openai-compatible" ? host : `${preset.label} at ${host}`;
}

/** Any failure of a request, as its cause and what can be done about it. */
export function explain(error: unknown, config: ProviderConfig): ProviderError {
  if (error instanceof ProviderError) return error;
  const answered = isRecord(error) && (statusOf(error) !== undefined || error.error !== undefined);
  const [kind, message] = answered ? ofAnswer(error, nameOf(config)) : ofConnection(error, nameOf(config));
  // Some servers quote the key that they refuse.
  const safe = config.apiKey && config.apiKey.length >= 8 ? message.replaceAll(config.apiKey, "[key]") : message;
  return new ProviderError(kind, clip(safe, 800), answered ? retryAfter(error) : undefined);
}

function ofAnswer(error: Record<string, unknown>, name: string): [Failure, string] {
  const status = statusOf(error);
  if (status && status >= 300 && status < 400) {
    const target = headerOf(error, "location")?.split("?")[0] ?? "another address";
    return ["setup", `${name} redirects to ${target}. A key is not sent on: set that as the base URL if you trust it.`];
  }
  const words = wordsOf(error);
  const worded = BY_WORDS.find(([, pattern]) => pattern.test(words))?.[0];
  // A rate limit may speak of tokens or images, and a refused key of signatures.
  const plain = [401, 403, 429].includes(status ?? 0) && worded !== "billing";
  const rest = (status ? status < 500 : /invalid_request/.test(words)) ? "request" : "busy";
  const missing = status === 404 && /\bmodel\b/.test(words) ? "model" : undefined;
  const kind = (plain ? undefined : worded) ?? missing ?? BY_STATUS[status ?? 0] ?? rest;
  const lead = status === 429 && kind === "busy" ? "is limiting your rate" : (LEADS[kind] ?? "refused the request");
  return [kind, `${name} ${lead}${status ? ` (${status})` : ""}: ${sentenceOf(error.error) ?? messageOf(error)}`];
}

function ofConnection(error: unknown, name: string): [Failure, string] {
  const chain = [error];
  for (let link = error; link instanceof Error && link.cause && chain.length < 8; link = link.cause)
    chain.push(link.cause);
  const words = chain.map((link) => `${isRecord(link) ? (link.code ?? "") : ""} ${messageOf(link)}`.trim());
  const all = words.join(" ");
  const cause = words.at(-1);
  if (error instanceof SyntaxError) return ["dropped", `${name} sent something that is not JSON: ${cause}`];
  if (/CERT|SSL|TLS_/.test(all)) {
    return [
      "setup",
      `The connection to ${name} is not trusted (${cause}). Add its authority to the system's certificates.`,
    ];
  }
  if (/(HEADERS|BODY)_TIMEOUT|timed out|aborted due to timeout/.test(all)) {
    return ["unreachable", `${name} did not answer in time. If the model is just slow, raise the timeout.`];
  }
  if (/terminated|UND_ERR_SOCKET|ECONNRESET|EPIPE/.test(all)) return ["dropped", `The connection to ${name} broke.`];
  if (!/fetch failed|Connection error/.test(all)) return ["request", `The request to ${name} failed: ${cause}`];
  return ["unreachable", `Cannot reach ${name} (${cause}). Check that it is running, its address and your proxy.`];
}

/** The sentence inside an error body, however deeply a server wraps it. */
function sentenceOf(body: unknown): string | undefined {
  if (Array.isArray(body)) return sentenceOf(body[0]);
  if (isRecord(body)) return sentenceOf(body.error) ?? sentenceOf(body.message ?? body.detail);
  return typeof body === "string" ? (sentenceOf(parseJson(body)) ?? body) : undefined;
}

function headerOf(error: Record<string, unknown>, name: string): string | undefined {
  return (error.headers as Headers | undefined)?.get?.(name) ?? undefined;
}

function retryAfter(error: Record<string, unknown>): number | undefined {
  const after = headerOf(error, "retry-after") ?? "";
  const waits = [
    Number.parseFloat(headerOf(error, "retry-after-ms") ?? ""),
    after ? Number(after) * 1000 : Number.NaN,
    Date.parse(after) - Date.now(),
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}
