import { EventEmitter, once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { anthropic } from "./model-server/anthropic";
import type { Conversation, Deltas, Format, Json, Reply, Script, SentMessage } from "./model-server/format";
import { need, whole } from "./model-server/format";
import { ollama } from "./model-server/ollama";
import { chat, responses } from "./model-server/openai";

export type { Reply };

const FORMATS = { anthropic, chat, responses, ollama };
export type FormatName = keyof typeof FORMATS;
const PATHS: Record<string, FormatName> = {
  "/v1/messages": "anthropic",
  "/v1/chat/completions": "chat",
  "/v1/responses": "responses",
  "/api/chat": "ollama",
};

export interface Sent extends Conversation {
  format: FormatName;
  headers: IncomingHttpHeaders;
  body: Json;
  bytes: number;
  /** The tool results and the text of the last message. */
  results: SentMessage["results"];
  text: string;
  /** Milliseconds since 1970: when the last byte arrived, and when the reply's first delta and its end were written. */
  time: number;
  firstDeltaAt?: number;
  endedAt?: number;
  /** Settles when the response is over, with whether the client went away first. */
  closed: Promise<{ aborted: boolean }>;
}

export type Step = string | Reply | ((request: Sent) => string | Reply | Promise<string | Reply>);

export interface Options {
  model?: string;
  /** The key that is demanded. With `false`, any or none will do. */
  key?: string | false;
  /** What the server says of its model. */
  contextWindow?: number;
  /** What it enforces, if that is less. */
  contextLimit?: number;
  /** Another loopback address, which the editor does not exempt from its proxy. */
  host?: string;
  tls?: { key: string; cert: string };
}

export type ModelServer = Awaited<ReturnType<typeof modelServer>>;

export function call(name: string, input: object | string = {}, id?: string): Reply {
  return { calls: [{ name, input, id }] };
}

/** A promise for `before` or for a place among deltas, which the test settles with `release()`. */
export function hold(): Promise<void> & { release(): void } {
  let release = () => {};
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  return Object.assign(held, { release });
}

const now = () => performance.timeOrigin + performance.now();
const deltasOf = (deltas: Deltas = []) => (typeof deltas === "string" ? [deltas] : deltas);

function json(response: ServerResponse, status: number, body: unknown, headers = {}): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

/** A token is four bytes, except that an image counts for 1,000 however long its base64 is. */
function tokensOf(raw: string, { messages }: Conversation): number {
  const pictured = messages.some((message) => message.images > 0);
  return Math.ceil((pictured ? raw.replace(/[A-Za-z0-9+/]{4000}[A-Za-z0-9+/]*/g, " ".repeat(4000)) : raw).length / 4);
}

function describeModel(id: string, contextWindow: number): object {
  const yes = { supported: true };
  const no = { supported: false };
  const capabilities = {
    image_input: yes,
    effort: { ...yes, low: yes, medium: yes, high: yes, xhigh: yes, max: yes },
    thinking: { ...yes, types: { adaptive: yes, between_tools: no, disabled: no, enabled: no } },
  };
  const limits = { max_input_tokens: contextWindow, context_length: contextWindow, max_tokens: 128_000 };
  return { id, type: "model", object: "model", display_name: id, lifecycle: "active", ...limits, capabilities };
}

async function play(response: ServerResponse, format: Format, sent: Sent, reply: Reply, script: Script) {
  const { content, end } = reply.raw ? { content: reply.raw, end: [] } : format.write(script, sent.body);
  const failure = typeof reply.end === "object" ? [format.error(529, reply.end.error)] : [];
  response.writeHead(200, { "content-type": format === ollama ? "application/x-ndjson" : "text/event-stream" });
  let pending = "";
  const flush = () => {
    sent.firstDeltaAt ??= now();
    const written = new Promise((resolve) => response.write(pending, resolve));
    pending = "";
    return written;
  };
  for (const chunk of [...content, ...(reply.end ? failure : end)] as Json[]) {
    if (response.destroyed) return;
    if (!chunk.then) pending += typeof chunk === "string" ? chunk : format.frame(chunk);
    if (chunk.then || (reply.pace && /delta|"done":false/.test(pending))) {
      await Promise.all([flush(), chunk.then ? chunk : sleep(reply.pace)]);
    }
  }
  if (reply.end === "hang" || reply.end === "drop") await flush();
  sent.endedAt = now();
  sent.firstDeltaAt ??= sent.endedAt;
  if (reply.end === "drop") response.destroy();
  else if (reply.end !== "hang") response.end(pending);
}

/** A scripted model on loopback that speaks every wire format, and refuses what the real services refuse. */
export async function modelServer(options: Options = {}) {
  const {
    model = "claude-opus-5-6",
    key = "made-up-test-key",
    contextWindow = 1_000_000,
    host = "127.0.0.1",
  } = options;
  const arrivals = new EventEmitter();
  let steps: Step[] = [];
  let standing: Step | undefined;
  let callCount = 0;
  let paused = false;

  async function answer(name: FormatName, request: IncomingMessage, raw: string, response: ServerResponse) {
    const time = now();
    const format = FORMATS[name];
    const body = JSON.parse(raw);
    need(body.model, "model: Field required");
    need(body.stream, "This server only streams");
    const conversation = format.read(body);
    const last = conversation.messages[conversation.messages.length - 1];
    need(last.role === "user" || paused, "This model does not support assistant message prefill");
    const input = tokensOf(raw, conversation);
    const window = name === "ollama" ? (body.options?.num_ctx ?? 4096) : contextWindow;
    const limit = Math.min(window, api.contextLimit);
    if (input > limit) {
      need(name !== "ollama" || body.truncate === false, "Ollama would drop the oldest messages without a word");
      api.overflows++;
      return json(response, 400, format.error(400, format.tooLong(input, limit)));
    }
    const closed = once(response, "close").then(() => ({ aborted: !response.writableEnded }));
    const { results, text } = last;
    const wire = { format: name, headers: request.headers, body, bytes: Buffer.byteLength(raw) };
    const sent: Sent = { ...conversation, ...wire, results, text, time, closed };
    api.requests.push(sent);
    arrivals.emit("request");
    const step = steps.shift() ?? standing;
    need(step !== undefined, "The test's script has no reply left");
    const given = typeof step === "function" ? await step(sent) : step;
    const reply = typeof given === "string" ? { text: given } : (given as Reply);
    if (reply.before) await reply.before;
    if (reply.error) {
      const { status, message = "Scripted failure", headers, body } = reply.error;
      return json(response, status, body ?? format.error(status, message), headers);
    }
    paused = reply.stop === "paused";
    const calls = (reply.calls ?? []).map(({ id = `call_${++callCount}`, name, input }) => {
      return { id, name, json: typeof input === "string" ? input : JSON.stringify(input) };
    });
    const said = { thinking: deltasOf(reply.thinking), text: deltasOf(reply.text), calls };
    const output = 1 + ((whole(said.thinking) + whole(said.text) + calls.map((call) => call.json)).length >> 2);
    const usage = { input, output, cacheRead: 0, cacheWrite: 0, ...reply.usage };
    await play(response, format, sent, reply, { ...said, usage, stop: reply.stop });
  }

  function lookUp(path: string, raw: string): object | undefined {
    if (path === "/v1/models") return { object: "list", data: [describeModel(model, contextWindow)], has_more: false };
    if (path.startsWith("/v1/models/")) return describeModel(decodeURIComponent(path.slice(11)), contextWindow);
    if (path === "/v1/messages/count_tokens") return { input_tokens: Math.ceil(raw.length / 4) };
    if (path === "/api/tags") return { models: [{ name: model, details: { parameter_size: "7B" } }] };
    if (path !== "/api/show") return undefined;
    const model_info = { "general.architecture": "llama", "llama.context_length": contextWindow };
    return { capabilities: ["completion", "tools", "thinking", "vision"], model_info };
  }

  async function serve(request: IncomingMessage, response: ServerResponse) {
    const chunks: Buffer[] = [];
    for await (const chunk of request) chunks.push(chunk);
    const raw = Buffer.concat(chunks).toString();
    const [path, query] = (request.url ?? "").split("?");
    const { headers } = request;
    api.seen.push({ path, query, headers });
    if (api.routes[path]) return api.routes[path](response, raw ? JSON.parse(raw) : undefined);
    const name = PATHS[path];
    const format = FORMATS[name ?? (path.startsWith("/api/") ? "ollama" : "anthropic")];
    const keyed = headers.authorization === `Bearer ${key}` || headers["x-api-key"] === key;
    if (key && !keyed && path.startsWith("/v1/")) return json(response, 401, format.error(401, "invalid API key"));
    const found = name ? undefined : lookUp(path, raw);
    if (!name) return json(response, found ? 200 : 404, found ?? format.error(404, "Not found"));
    await answer(name, request, raw, response).catch((error) => {
      api.rejected.push(error.message);
      if (response.headersSent) response.destroy();
      else json(response, 400, format.error(400, error.message));
    });
  }

  const listener = (request, response) => serve(request, response).catch(() => response.destroy());
  const server = options.tls ? createTlsServer(options.tls, listener) : createServer(listener);
  server.keepAliveTimeout = 0;
  await once(server.listen(0, host), "listening");
  const url = `${options.tls ? "https" : "http"}://${host}:${(server.address() as AddressInfo).port}`;

  const api = {
    url,
    model,
    key: key || "",
    /** What points an editor or the library here. */
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_FORMAT: "anthropic",
      ANTHROPIC_API_KEY: key || "",
      ANTHROPIC_MODEL: model,
    },
    /** The requests for a reply that were in order. */
    requests: [] as Sent[],
    /** Why others were refused, or what a step threw. */
    rejected: [] as string[],
    overflows: 0,
    contextLimit: options.contextLimit ?? Number.POSITIVE_INFINITY,
    /** Every HTTP request of any kind. */
    seen: [] as { path: string; query?: string; headers: IncomingHttpHeaders }[],
    /** Handlers by path, which replace the server's own. */
    routes: {} as Record<string, (response: ServerResponse, body: Json) => unknown>,
    get last(): Sent {
      return api.requests[api.requests.length - 1];
    },
    /** Adds replies, one for each request. */
    script(...more: Step[]): void {
      steps.push(...more);
    },
    /** The reply once the script has run out. */
    always(step: Step): void {
      standing = step;
    },
    /** Waits for the request with this index, counted from 0. */
    async request(index: number): Promise<Sent> {
      while (!api.requests[index]) await once(arrivals, "request");
      return api.requests[index];
    },
    reset(): void {
      steps = [];
      standing = undefined;
      Object.assign(api, { requests: [], rejected: [], seen: [], routes: {}, overflows: 0 });
    },
    async close(): Promise<void> {
      if (!server.listening) return;
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
  return api;
}
