import { subscribe } from "node:diagnostics_channel";
import { ProviderError } from "../agent/provider";
import { abortable, isRecord } from "../util";
import type { KeyHeader, ProviderConfig } from "./config";
import { HttpError } from "./errors";

/** A local model on a slow machine can take ten minutes to its first byte. */
const DEFAULT_TIMEOUT_MS = 900_000;
const TIMEOUT_HEADER = "x-ask-agent-timeout";
/** The SDKs add headers from the environment whatever the address is, so only these are taken from them. */
const SDK_HEADERS = ["accept", "content-type", "anthropic-version"];
/** A list of models may be open to anyone, so that only a later refusal shows that the key was not found. */
const NO_KEY_SEEN = /bearer|authorization\W+header|missing|required|no (api.key|auth|token)/i;

// Node's fetch gives up after 300 silent seconds. Only a dispatcher can change that, and VS Code swaps any dispatcher
// for its own, which has the proxy and the certificates. So the limits are set on our requests as they are created.
subscribe("undici:request:create", (message) => {
  const request = isRecord(message) ? message.request : undefined;
  if (!isRecord(request) || !Array.isArray(request.headers)) return;
  const at = request.headers.indexOf(TIMEOUT_HEADER);
  if (at < 0) return;
  const timeout = Number(request.headers.splice(at, 2)[1]);
  Object.assign(request, { headersTimeout: timeout, bodyTimeout: timeout });
});

export function timeoutOf(config: ProviderConfig): number {
  return config.timeout || DEFAULT_TIMEOUT_MS;
}

/** The base URL without its query, and without the end of a path that `suffix` matches. */
export function rootOf(config: ProviderConfig, suffix: RegExp): string {
  const { origin, pathname } = new URL(config.baseUrl);
  return origin + pathname.replace(/\/$/, "").replace(suffix, "");
}

/** A fetch that carries this endpoint's key, headers and query, and takes them nowhere else. */
export function fetchFor(config: ProviderConfig): typeof fetch {
  const { origin, searchParams } = new URL(config.baseUrl);
  const { tokens } = config;
  const twoWays = config.format === "anthropic" && config.keyHeader;
  let keyHeader = twoWays || "authorization";
  let accepted = false;

  return async (input, init) => {
    const url = new URL(String(input));
    if (url.origin !== origin) throw new ProviderError("setup", `A request for ${origin} was aimed at ${url.origin}.`);
    for (const [name, value] of searchParams) url.searchParams.set(name, value);
    const keyOf = async (refused?: string): Promise<string | undefined> =>
      tokens ? abortable(tokens.get(refused), init?.signal ?? new AbortController().signal) : config.apiKey;
    const send = (header: KeyHeader, key: string | undefined): Promise<Response> => {
      const headers = {
        ...Object.fromEntries([...new Headers(init?.headers)].filter(([name]) => SDK_HEADERS.includes(name))),
        "user-agent": "ask-agent",
        ...(key && { [header]: header === "authorization" ? `Bearer ${key}` : key }),
        ...config.headers,
        [TIMEOUT_HEADER]: String(timeoutOf(config)),
      };
      return fetch(url, { ...init, headers, redirect: "manual" });
    };

    const header = keyHeader;
    let key = await keyOf();
    let response = await send(header, key);
    if (tokens && (response.status === 401 || (response.status === 403 && (await says(response, /expired/i))))) {
      key = await keyOf(key);
      response = await send(header, key);
    }
    // Some servers read only one of the two headers, and Bedrock refuses a request that has both.
    if (twoWays && key && [401, 403].includes(response.status) && (!accepted || (await says(response, NO_KEY_SEEN)))) {
      const other = header === "authorization" ? "x-api-key" : "authorization";
      const second = await send(other, key);
      if (![401, 403].includes(second.status)) [response, keyHeader] = [second, other];
    }
    accepted ||= response.ok;
    return response;
  };
}

async function says(response: Response, words: RegExp): Promise<boolean> {
  return words.test(await response.clone().text());
}

/** A GET, or a POST of `body`. A failure throws. */
export async function call(config: ProviderConfig, url: string, signal: AbortSignal, body?: object): Promise<Response> {
  const post = body && { method: "POST", body: JSON.stringify(body), headers: { "content-type": "application/json" } };
  const response = await fetchFor(config)(url, { signal, ...post });
  if (response.ok) return response;
  throw new HttpError(await response.text(), response.status, response.headers);
}

/** Asks for something that only some servers have. A caller's own client keeps its key to itself, so it is not asked. */
export async function lookUp<T>(config: ProviderConfig, path: string, signal: AbortSignal): Promise<T | undefined> {
  if (config.client) return undefined;
  const answer = call(config, new URL(path, config.baseUrl).href, signal);
  return answer.then((response) => response.json()).catch(() => undefined);
}

export async function* linesOf(response: Response): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const bytes of response.body ?? []) {
    const lines = decoder.decode(bytes, { stream: true }).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield* lines;
  }
  if (rest) yield rest;
}
