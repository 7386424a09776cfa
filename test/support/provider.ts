import { createProvider, resolveProvider } from "../../src/providers";

/** The provider that speaks each wire format at a base URL of the caller's. */
export const FORMATS = { anthropic: "anthropic", chat: "openai-compatible", responses: "openai", ollama: "ollama" };

const object = (properties, required) => ({ type: "object", properties, required, additionalProperties: false });
export const TOOLS = [
  {
    name: "Read",
    description: "Reads a file.",
    schema: object({ file_path: { type: "string" }, limit: { type: "integer" } }, ["file_path"]),
  },
  { name: "Glob", description: "Finds files.", schema: object({ pattern: { type: "string" } }, []) },
  {
    name: "Write",
    description: "Writes a file.",
    schema: object({ file_path: { type: "string" }, content: { type: "string" } }, ["file_path", "content"]),
  },
];

export function optionsFor(server, format, more = {}) {
  return { provider: FORMATS[format], baseUrl: server.url, apiKey: server.key, model: server.model, ...more };
}

export function providerFor(server, format, more = {}) {
  return createProvider(resolveProvider(optionsFor(server, format, more), {}));
}

export const user = (text) => ({ role: "user", content: [{ type: "text", text }] });

/** One request, with all that came of it. A failure is thrown with the `events` before it. */
export async function ask(provider, { onEvent = (_event) => {}, ...request } = {}) {
  const signal = new AbortController().signal;
  const whole = { chatId: "chat", system: "Be brief.", tools: TOOLS, messages: [user("Hello")], signal, ...request };
  const events = [];
  try {
    for await (const event of provider.stream(whole)) {
      events.push(event);
      onEvent(event);
    }
  } catch (error) {
    throw Object.assign(error, { events });
  }
  const joined = (type) => events.flatMap((event) => (event.type === type ? event.text : [])).join("");
  const { content, stop, detail } = events.at(-1);
  const { usage, cost } = events.findLast((event) => event.type === "usage") ?? {};
  const stored = (type) => content.flatMap((block) => (block.type === type ? block.text : [])).join("");
  const calls = content.filter((block) => block.type === "tool_call");
  const streamed = { text: joined("text_delta"), thinking: joined("thinking_delta") };
  return {
    events,
    content,
    stop,
    detail,
    usage,
    cost,
    calls,
    streamed,
    text: stored("text"),
    thinking: stored("thinking"),
  };
}

/** The history after a reply whose calls each gave `text`, as it is when read back from disk. */
export function answered(reply, text = "ok") {
  const content = [{ type: "text", text }];
  const results = reply.calls.map(({ id, name }) => ({
    type: "tool_result",
    callId: id,
    name,
    content,
    isError: false,
  }));
  const messages = [user("Hello"), { role: "assistant", content: reply.content }, { role: "user", content: results }];
  return JSON.parse(JSON.stringify(messages));
}
