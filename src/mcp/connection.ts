import {
  Client,
  type FetchLike,
  isJSONRPCRequest,
  type JSONRPCMessage,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { version } from "../../package.json";
import { abortable, isRecord, messageOf, within } from "../util";
import type { Workspace } from "../workspace/workspace";
import type { Challenge, Secrets } from "./credentials";
import type { Definition, RemoteServer } from "./definitions";
import { isListening, listen } from "./listen";
import { storedSignIn } from "./oauth";
import { MAX_MESSAGE_BYTES, stdioTransport, TOO_LARGE } from "./stdio";

export type ListName = "tools" | "prompts" | "resources";
type Lost = (reason: string) => void;
/** "legacy" shakes hands as revisions up to 2025 do. "auto" first asks whether the server is newer. */
type Greeting = "legacy" | "auto";

export interface ConnectOptions {
  workspace: Workspace;
  cwd: string;
  secrets: Secrets;
  challenge: Challenge;
  signal: AbortSignal;
  log(line: string): void;
  listChanged(list: ListName): void;
  /** The connection has ended by itself. */
  lost: Lost;
}

export interface Connection {
  client: Client;
  close(): Promise<void>;
}

/** Tries the ways of talking to a server from the likeliest on, for as long as a refusal points to another. */
export async function connect(definition: Definition, options: ConnectOptions): Promise<Connection> {
  if ("command" in definition) {
    const stdio = (lost: Lost): Transport => stdioTransport(definition, { ...options, lost });
    // Some older programs exit when asked for their version first, so only one that refuses the handshake is asked.
    return open(stdio, "legacy", options).catch((error) => {
      if (!(error instanceof ProtocolError)) throw error;
      return open(stdio, "auto", options);
    });
  }
  const url = new URL(definition.url);
  const http = (lost: Lost): Transport =>
    new StreamableHTTPClientTransport(url, httpOptions(definition, options, lost));
  const sse = (lost: Lost): Transport => new SSEClientTransport(url, httpOptions(definition, options, lost));
  if (definition.type === "sse") return open(sse, "legacy", options);
  return open(http, "auto", options)
    .catch((error) => {
      if (!(error instanceof SdkError && error.code === SdkErrorCode.EraNegotiationFailed)) throw error;
      return open(http, "legacy", options);
    })
    .catch((error) => {
      if (!(error instanceof SdkHttpError && [400, 404, 405].includes(error.status))) throw error;
      return open(sse, "legacy", options).catch((second) =>
        Promise.reject(second instanceof SseError ? error : second),
      );
    });
}

async function open(
  makeTransport: (lost: Lost) => Transport,
  mode: Greeting,
  { signal, log, listChanged, lost }: ConnectOptions,
): Promise<Connection> {
  signal.throwIfAborted();
  const failed = new AbortController();
  const transport = makeTransport((reason) => failed.abort(new Error(reason)));
  const watch = (list: ListName) => ({ autoRefresh: false, onChanged: () => listChanged(list) });
  const client = new Client(
    { name: "ask-agent", version },
    {
      versionNegotiation: { mode },
      listChanged: { tools: watch("tools"), prompts: watch("prompts"), resources: watch("resources") },
      logger: { warn: (text) => log(String(text)) },
    },
  );
  client.setNotificationHandler("notifications/message", ({ params: { level, data } }) =>
    log(`${level}: ${typeof data === "string" ? data : JSON.stringify(data)}`),
  );
  const close = async (): Promise<void> => {
    client.onerror = undefined;
    if (transport instanceof StreamableHTTPClientTransport) {
      await within(500, transport.terminateSession()).catch(() => undefined);
    }
    await Promise.allSettled([client.close(), transport.close()]);
  };
  try {
    await abortable(client.connect(transport), AbortSignal.any([signal, failed.signal]));
    failed.signal.throwIfAborted();
  } catch (error) {
    await close();
    throw error;
  }
  failed.signal.addEventListener("abort", () => lost(messageOf(failed.signal.reason)));
  // The old transport would reconnect by itself, into a new session that knows nothing of our calls.
  client.onerror = (error) =>
    error instanceof SseError ? lost("The server closed the connection.") : log(error.message);
  intercept(transport);
  return { client, close };
}

/** Mends what a server sends, and fails a request whose stream ends unanswered, which the SDK would wait out. */
function intercept(transport: Transport): void {
  const unanswered = new Set<unknown>();
  const deliver = transport.onmessage;
  const send = transport.send.bind(transport);
  transport.onmessage = (message, extra) => {
    if (!("method" in message)) unanswered.delete(message.id);
    deliver?.(mendTools(message), extra);
  };
  transport.send = (message, options) => {
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) return send(message, options);
    const { id } = message;
    const error = { code: ProtocolErrorCode.InternalError, message: "The connection ended without an answer." };
    unanswered.add(id);
    return send(message, {
      ...options,
      onRequestStreamEnd: () => unanswered.delete(id) && deliver?.({ jsonrpc: "2.0", id, error }),
    });
  };
}

/**
 * The SDK refuses a whole list over one tool that bends the rules, as a schema without a type does. Output schemas
 * are left out as well: the result goes to a model, and checking it would run the server's patterns in our process.
 */
function mendTools<Message extends JSONRPCMessage>(message: Message): Message {
  if (!("result" in message) || !Array.isArray(message.result.tools)) return message;
  const tools = message.result.tools.filter(isRecord).flatMap(({ name, description, inputSchema, execution }) => {
    // We cannot call a tool that runs only as a task.
    if (typeof name !== "string" || (isRecord(execution) && execution.taskSupport === "required")) return [];
    const { properties, required, ...schema } = isRecord(inputSchema) ? inputSchema : {};
    return {
      name,
      description: typeof description === "string" ? description : "",
      inputSchema: {
        ...schema,
        type: "object",
        ...(isRecord(properties) && { properties }),
        ...(Array.isArray(required) && { required: required.map(String) }),
      },
    };
  });
  return { ...message, result: { ...message.result, tools } };
}

function httpOptions(
  server: RemoteServer,
  { secrets, challenge, workspace: { neighbours } }: ConnectOptions,
  lost: Lost,
): ConstructorParameters<typeof SSEClientTransport>[1] {
  const hasOwnKey = Object.keys(server.headers).some((name) => name.toLowerCase() === "authorization");
  const watched: FetchLike = async (url, init) => {
    const response = await (isListening(init) ? listen : fetch)(url, init).catch((error) => {
      if (!init?.signal?.aborted) lost(`Could not connect (${messageOf(error.cause ?? error) || error.cause?.code}).`);
      throw error;
    });
    return response.ok ? limitMessages(response, lost) : response;
  };
  const access = hasOwnKey ? { fetch: watched } : storedSignIn(server, watched, { secrets, challenge, neighbours });
  return { requestInit: { headers: server.headers }, ...access };
}

function limitMessages(response: Response, lost: Lost): Response {
  const isStream = response.headers.get("content-type")?.startsWith("text/event-stream");
  let size = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      // In an event stream each message has a line of its own.
      size = isStream && chunk.includes(10) ? 0 : size + chunk.length;
      if (size <= MAX_MESSAGE_BYTES) return controller.enqueue(chunk);
      lost(TOO_LARGE);
      controller.terminate();
    },
  });
  return new Response(response.body?.pipeThrough(counter), response);
}
