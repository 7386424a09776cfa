import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { Socket } from "node:net";
import { createHooks } from "../agent/hooks";
import type { Backend } from "../backends/backend";
import { claudeCodeBackend } from "../backends/claude-code";
import { nativeBackend } from "../backends/native";
import type { ChatSetup } from "../chats/chat";
import { McpServers } from "../mcp/servers";
import type { Answer, Request } from "../ports/user";
import { createProvider, resolveProvider } from "../providers";
import { originOf } from "../providers/config";
import { localShell } from "../shell/program";
import { customTool } from "../tools/custom";
import { isRecord } from "../util";
import { nodeHost } from "./host";
import { type AgentOptions, checkOptions } from "./options";

/** A program wants its servers' tools in its first request, so it waits longer than the editor does. */
const SERVER_START_MS = 30_000;
/** A shorter "key" is a placeholder for a local server, and may equal any variable by chance. */
const SHORTEST_KEY = 8;

export interface NodeSetup extends ChatSetup {
  close(): Promise<void>;
}

/** What the chats of one `Agent` run on. `notify` takes words for the user. */
export function nodeSetup(options: AgentOptions, notify: (text: string) => void): NodeSetup {
  const { cwd, settings } = checkOptions(options);
  const { backend, keys } = chooseBackend(options);
  const tools = (options.tools ?? []).map(customTool);
  const twice = tools.find((tool, index) => tools.findIndex(({ name }) => name === tool.name) < index);
  if (twice) throw new TypeError(`Two tools are named ${twice.name}.`);

  const plain = nodeHost([cwd]);
  const shell = localShell(() => withoutKeys(plain.shell.env(), keys));
  const servers = new McpServers({ shell, cwd, waitMs: SERVER_START_MS });
  const definitions = options.mcpServers ?? {};
  const told = new Set<string>();
  let unwatch: (() => void) | undefined;

  return {
    host: { ...plain, shell },
    noUndo: true,
    settings: () => settings,
    backend: async () => backend(),
    tools: () => tools,
    async mcpTools() {
      unwatch ??= unrefStreams(Object.values(definitions).map((server) => ("url" in server ? server.url : undefined)));
      servers.configure(definitions);
      const offered = await servers.tools();
      for (const { name, status, detail } of servers.states()) {
        const text = `The MCP server ${name} is not available (${status}). ${detail}`.trim();
        if (status === "running" || told.has(text)) continue;
        told.add(text);
        notify(text);
      }
      return offered;
    },
    hooks: (chatId) => createHooks({ callbacks: options.hooks, shell, cwd, chatId, trusted: plain.trusted }),
    remember: async (rules) => void settings.rules.allow.push(...rules),
    ask: (request, signal) => ask(options, request, signal),
    close: () => servers.close().finally(unwatch),
  };
}

function chooseBackend(options: AgentOptions): { backend(): Backend; keys: unknown[] } {
  const { provider, model, effort, claudeCodePath: path, apiKey, client } = options;
  if (provider === "claude-code") return { backend: () => claudeCodeBackend({ path, model, effort }), keys: [apiKey] };
  const config = resolveProvider({ ...options, provider }, options.env ?? process.env);
  const native = nativeBackend(createProvider(config));
  return {
    backend: () => native,
    keys: [config.apiKey, ...(isRecord(client) ? [client.apiKey, client.authToken] : [])],
  };
}

/** A key that is given as an option often comes from a variable whose name we cannot know. */
function withoutKeys(env: NodeJS.ProcessEnv, keys: unknown[]): NodeJS.ProcessEnv {
  const real = keys.filter((key) => typeof key === "string").filter((key) => key.length >= SHORTEST_KEY);
  return Object.fromEntries(Object.entries(env).filter(([, value]) => !real.some((key) => value?.includes(key))));
}

async function ask(options: AgentOptions, request: Request, signal: AbortSignal): Promise<Answer> {
  if (!(request.kind === "approval" ? options.approve : options.ask)) {
    return { choice: "deny", text: "Nobody can be asked here, so only what the rules and the mode allow can run." };
  }
  // A copy, so that what runs is what was shown.
  const shown = structuredClone(request);
  const answer = await (shown.kind === "approval" ? options.approve?.(shown, signal) : options.ask?.(shown, signal));
  if (answer === true) return { choice: "allow" };
  if (typeof answer === "string") return { choice: request.kind === "question" ? "allow" : "deny", text: answer };
  // Only a clear yes counts, since plain JavaScript can return anything.
  return answer && ["allow", "always", "deny"].includes(answer.choice) ? answer : { choice: "deny" };
}

/**
 * A remote server holds a stream open, which would keep alive a program that has forgotten `close()`. `fetch` shows
 * its sockets only on this channel. Gives the function that stops watching.
 */
function unrefStreams(urls: (string | undefined)[]): () => void {
  const origins = urls.flatMap((url) => originOf(url) ?? []);
  const listener = (message: unknown): void => {
    const { request, headers, socket } = message as { request: { origin: unknown }; headers: string; socket: Socket };
    if (origins.includes(String(request.origin)) && headers.includes("text/event-stream")) socket.unref();
  };
  if (origins.length > 0) subscribe("undici:client:sendHeaders", listener);
  return () => unsubscribe("undici:client:sendHeaders", listener);
}
