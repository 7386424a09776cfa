import { resolve } from "node:path";
import type { Tool } from "../agent/turn";
import type { Backend } from "../backends/backend";
import type { Chat } from "../chats/chat";
import { ChatStore } from "../chats/store";
import { McpServers } from "../mcp/servers";
import type { Answer, Request } from "../ports/user";
import { chooseBackend } from "../runtime/backends";
import { type OpenOptions, Runtime, type RuntimeOptions } from "../runtime/runtime";
import type { Settings } from "../runtime/settings";
import { customTool } from "../tools/custom";
import { isRecord } from "../util";
import { Workspace } from "../workspace/workspace";
import { nodeHost } from "./host";
import { type AgentOptions, checkOptions } from "./options";

/** A program wants its servers' tools in its first request, so it waits longer than the editor does. */
const SERVER_START_MS = 30_000;

/** The runtime on plain Node, with one chat at a time. The library and the terminal are built on it. */
export class NodeFront {
  chat: Chat;
  readonly store: ChatStore | undefined;
  readonly settings: Settings;
  private readonly runtime: Runtime;
  private readonly servers: McpServers;
  private readonly parts: OpenOptions;
  private readonly told = new Set<string>();
  private backend: Backend;

  constructor(
    private readonly options: AgentOptions,
    stored: Pick<RuntimeOptions, "store" | "rules" | "approvals"> = {},
  ) {
    const { cwd, settings, callbacks } = checkOptions(options);
    const tools = (options.tools ?? []).map(customTool);
    const twice = tools.find((tool, index) => tools.findIndex(({ name }) => name === tool.name) < index);
    if (twice) throw new TypeError(`Two tools are named ${twice.name}.`);
    this.settings = settings;
    this.backend = this.chooseBackend();

    const client = isRecord(options.client) ? options.client : {};
    const keys = [options.apiKey, this.backend.provider?.config.apiKey, client.apiKey, client.authToken];
    const workspace = new Workspace(nodeHost([cwd], keys));
    this.servers = new McpServers({ workspace, cwd, waitMs: SERVER_START_MS });
    this.store = options.storage === undefined ? stored.store : new ChatStore(resolve(options.storage));
    const mcp = {
      tools: () => this.serverTools(),
      prompts: () => this.serverTools().then(() => this.servers.prompts()),
    };
    this.runtime = new Runtime({ ...stored, store: this.store, tools: () => tools, mcp });
    this.parts = {
      workspace,
      backend: async () => this.backend,
      settings: () => settings,
      callbacks,
      ask: (request, signal) => ask(options, request, signal),
    };
    this.chat = this.openChat(options.resume);
  }

  /** Turns to a new chat, or a stored one, at once. Resolves when the old one is closed. */
  open(resume?: string): Promise<void> {
    const old = this.chat;
    this.chat = this.openChat(resume);
    return old.close();
  }

  setModel(model: string): void {
    this.settings.model = model;
    this.backend = this.chooseBackend();
  }

  async close(): Promise<void> {
    await this.runtime.close();
    await this.servers.close();
    await this.parts.workspace.close();
  }

  /** A stored chat keeps the mode that was chosen in it. But the caller's wins, and no check stays switched off. */
  private openChat(resume: string | undefined): Chat {
    const chat = this.runtime.open({ ...this.parts, resume });
    const overruled = this.options.permissionMode !== undefined || chat.mode === "bypassPermissions";
    if (overruled && chat.mode !== this.settings.permissionMode) chat.setMode(this.settings.permissionMode);
    return chat;
  }

  private chooseBackend(): Backend {
    const { env = process.env, apiKey, client, retries, timeout } = this.options;
    return chooseBackend(this.settings, { env, apiKey, client, retries, timeout });
  }

  /** The servers start with the first message. */
  private async serverTools(): Promise<Tool[]> {
    this.servers.configure(this.settings.mcpServers);
    const offered = await this.servers.tools();
    for (const { name, status, detail } of this.servers.states()) {
      const text = `The MCP server ${name} is not available (${status}). ${detail}`.trim();
      if (status === "running" || this.told.has(text)) continue;
      this.told.add(text);
      this.chat.transcript.main.append({ type: "notice", text });
    }
    return offered;
  }
}

async function ask(options: AgentOptions, request: Request, signal: AbortSignal): Promise<Answer> {
  // A function that was written to judge calls must not agree, unawares, to whatever a repository asks for.
  const approve = request.kind === "approval" && request.project ? options.approveProject : options.approve;
  if (!(request.kind === "approval" ? approve : options.ask)) {
    return { choice: "deny", text: "Nobody can be asked here, so only what the rules and the mode allow can run." };
  }
  // A copy of the data alone, so that what runs is what was shown.
  const shown: Request = JSON.parse(JSON.stringify(request));
  const answer = await (shown.kind === "approval"
    ? approve?.call(options, shown, signal)
    : options.ask?.(shown, signal));
  if (answer === true) return { choice: "allow" };
  if (typeof answer === "string") return { choice: request.kind === "question" ? "allow" : "deny", text: answer };
  // Only a clear yes counts, since plain JavaScript can return anything.
  return answer && ["allow", "always", "deny"].includes(answer.choice) ? answer : { choice: "deny" };
}
