import { type Failure, ProviderError } from "../agent/provider";
import { clip, duration, isRecord, messageOf, parseJson } from "../util";
import type { ProviderConfig } from "./config";
import { CHATGPT_USAGE_PAGE, PRESETS } from "./presets";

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

/** Each cause of a refusal: what the loop does about it, and what the user reads after the server's name. */
const CAUSES = {
  wrongKey: ["auth", "did not accept the API key"],
  noKey: ["auth", "needs an API key, and none is set"],
  wrongToken: ["request", "did not accept the token from the apiKeyCommand"],
  signedOut: ["setup", "did not accept your sign-in. Sign out and in again under Select Model"],
  workspace: ["request", "needs to know which workspace to bill. Set anthropicWorkspace, or ANTHROPIC_WORKSPACE_ID"],
  planLimit: ["billing", `has reached a usage limit. Manage usage at ${CHATGPT_USAGE_PAGE}`],
  forbidden: ["model", "does not give your account access to this model or request"],
  credit: ["billing", "needs credit on your account"],
  spendLimit: ["billing", "says that your account has reached its spending limit"],
  model: ["model", "does not have this model"],
  address: ["setup", "has nothing at this address. Check the base URL"],
  proxy: ["setup", "is behind a proxy that wants you to sign in"],
  rate: ["busy", "is limiting your rate"],
  busy: ["busy", "is busy or failing"],
  overflow: ["overflow", "says that the chat is too long for the model"],
  badCall: ["dropped", "could not finish the reply"],
  thinking: ["thinking", "refused the model's earlier thinking"],
  image: ["image", "refused an image"],
  request: ["request", "refused the request"],
} satisfies Record<string, [Failure, string]>;
type Cause = keyof typeof CAUSES;
type Patterns = [Cause, RegExp][];

/** A code says more than the status: a 429 may be an empty account, and a 403 a missing model. */
const BY_CODE: Patterns = [
  ["spendLimit", /spend_limit_reached/],
  ["planLimit", /subscription_sharing_\w*limit_exceeded/],
  ["forbidden", /subscription_sharing_(user_not_eligible|route_not_supported)|chatpass_v2/],
  ["request", /subscription_sharing_unsupported_capability/],
  ["credit", /insufficient_quota|billing_(error|required)/],
  ["wrongKey", /authentication_error|invalid_api_key|api_key_invalid/],
  ["overflow", /context_length_exceeded|exceed_context_size_error/],
  ["badCall", /tool_use_failed/],
  ["model", /deploymentnotfound/],
];

const BY_STATUS: Record<number, Cause> = {
  401: "wrongKey",
  402: "credit",
  403: "forbidden",
  404: "address",
  405: "address",
  407: "proxy",
  408: "busy",
  409: "busy",
  413: "overflow",
  429: "rate",
};

const NO_CREDIT: Patterns[number] = ["credit", /insufficient.(quota|balance|credits)|credit balance/i];
const BAD_KEY: Patterns[number] = ["wrongKey", /key (is )?(not |in)valid|valid api key|auth\w+ failed/i];
const ANY_WORDS: Patterns = [
  ["badCall", /(error parsing|failed to parse) tool call/i],
  ["workspace", /anthropic-workspace-id/],
  NO_CREDIT,
  BAD_KEY,
  ["overflow", /(prompt|input) (is )?too (long|large)|context.(length|size|window|limit)|maximum number of tokens/i],
  ["overflow", /maximum (prompt|input|model) length|exceeds? (the |model |max\w* )*token limit/i],
  [
    "thinking",
    /signature|`(redacted_)?thinking` block|encrypted.content|'reasoning' (was|item)|different conversation/i,
  ],
  ["model", /model_not_found|model.{0,120}(not found|does not exist|not loaded)|(unknown|invalid|no) models?\b/i],
  ["image", /image|multimodal|\bvision\b|content\W* must be a string/i],
];

/** Words count only where the status leaves the cause open, since a rate limit may speak of tokens or images. */
const BY_WORDS: Record<number, Patterns> = {
  400: ANY_WORDS,
  403: [NO_CREDIT, BAD_KEY],
  404: [...ANY_WORDS, ["model", /\bmodel\b/]],
  422: ANY_WORDS,
  429: [NO_CREDIT],
  // Ollama and llama.cpp answer some faults of the request with this.
  500: ANY_WORDS,
};

/** What the SDKs put around a body that is not JSON. */
const SDK_ADDITIONS = /^\d{3} |status code \(no body\)|\((request_id|path): [^)]*\)$/g;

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
  if (!baseUrl || provider === "chatgpt" || (preset.keyPage && baseUrl === preset.baseUrl)) return preset.label;
  const { host } = new URL(baseUrl);
  return provider === "openai-compatible" ? host : `${preset.label} at ${host}`;
}

/** Any failure of a request, as its cause and what can be done about it. */
export function explain(error: unknown, config: ProviderConfig): ProviderError {
  if (error instanceof ProviderError) return error;
  // The SDKs wrap what our fetch throws.
  if (error instanceof Error && error.cause instanceof ProviderError) return error.cause;
  const answered = isRecord(error) && (statusOf(error) !== undefined || error.error !== undefined);
  const [kind, message] = answered ? ofAnswer(error, config) : ofConnection(error, nameOf(config));
  // Some servers quote the key that they refuse.
  const key = config.tokens?.last ?? config.apiKey;
  const safe = key && key.length >= 8 ? message.replaceAll(key, "[key]") : message;
  return new ProviderError(kind, clip(safe, 800), answered ? retryAfter(error) : undefined);
}

function ofAnswer(error: Record<string, unknown>, config: ProviderConfig): [Failure, string] {
  const name = nameOf(config);
  const status = statusOf(error);
  if (status && status >= 300 && status < 400) {
    const target = headerOf(error, "location")?.split("?")[0] ?? "another address";
    return ["setup", `${name} redirects to ${target}. A key is not sent on: set that as the base URL if you trust it.`];
  }
  const said = sentenceOf(error.error) ?? messageOf(error).replace(SDK_ADDITIONS, "").trim();
  const isPage = /^\s*</.test(said) && /<(!doctype|html|head|body|h1)/i.test(said);
  const cause = causeOf(status, codesOf(error.error).join(" "), isPage ? "" : wordsOf(error));
  const [kind, lead] = CAUSES[byCredential(cause, config)];
  const wait = kind === "busy" ? retryAfter(error) : undefined;
  const asked = wait && wait >= 1000 ? `, and asks you to wait ${duration(wait)}` : "";
  const detail = isPage ? /<(?:title|h1)[^>]*>([^<]*)/i.exec(said)?.[1]?.trim() : said;
  return [kind, `${name} ${lead}${asked}${status ? ` (${status})` : ""}${detail ? `: ${detail}` : "."}`];
}

/** What to do about a refused key depends on where it came from. */
function byCredential(cause: Cause, { provider, apiKey, tokens, client, headers }: ProviderConfig): Cause {
  if (tokens) return cause !== "wrongKey" ? cause : provider === "chatgpt" ? "signedOut" : "wrongToken";
  const keyless = !apiKey && !client && !headers.authorization && !headers["x-api-key"];
  return keyless && (cause === "wrongKey" || cause === "forbidden") ? "noKey" : cause;
}

function causeOf(status: number | undefined, codes: string, words: string): Cause {
  const match = (patterns: Patterns, text: string): Cause | undefined =>
    patterns.find(([, pattern]) => pattern.test(text))?.[0];
  const coded = match(BY_CODE, codes);
  if (coded) return coded;
  if (status) return match(BY_WORDS[status] ?? [], words) ?? BY_STATUS[status] ?? (status < 500 ? "request" : "busy");
  if (/rate_limit/.test(codes)) return "rate";
  return match(ANY_WORDS, words) ?? (/invalid_request/.test(codes) ? "request" : "busy");
}

/** The names that services give an error, however deeply they wrap them. */
function codesOf(body: unknown): string[] {
  if (typeof body === "string") return codesOf(parseJson(body));
  if (Array.isArray(body)) return body.flatMap(codesOf);
  if (!isRecord(body)) return [];
  const own = [body.code, body.type, body.error_code, body.reason].filter((code) => typeof code === "string");
  return [...own.map((code) => code.toLowerCase()), ...codesOf(body.error), ...codesOf(body.details)];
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
  // The message of a system error repeats its code and the address.
  const reason = /^E[A-Z_]+\b/.exec(cause ?? "")?.[0] ?? cause;
  return ["unreachable", `Cannot reach ${name} (${reason}). Check that it is running, its address and your proxy.`];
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
