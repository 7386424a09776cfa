import { isDeepStrictEqual } from "node:util";
import { type Attachment, textOf } from "../agent/events";
import type { Tool } from "../agent/turn";
import { Emitter, splitWords, within } from "../util";
import type { Workspace } from "../workspace/workspace";
import { toOutput, toParts } from "./content";
import { type Browser, memorySecrets, type Secrets } from "./credentials";
import { aliasOf } from "./names";
import { Server, type ServerHost, type ServerStatus } from "./server";
import { offerTools, type ServerTool } from "./tools";

const WAIT_MS = 3000;
/** For a resource or a prompt, which the user is waiting to send. */
const FETCH_MS = 30_000;
const MAX_TEXT = 100_000;

export interface McpOptions {
  workspace: Workspace;
  /** Where programs start, unless their definition says otherwise. */
  cwd: string;
  /** Holds OAuth tokens. By default they last as long as this object. */
  secrets?: Secrets;
  /** Without it nobody can sign in. */
  browser?: Browser;
  log?(server: string, line: string): void;
  /** How long after a server's start `tools()` still waits for it. */
  waitMs?: number;
}

export interface ServerState {
  name: string;
  status: ServerStatus;
  detail: string;
  tools: number;
}

export interface McpResource {
  label: string;
  detail: string;
  read(): Promise<Attachment>;
}

export interface McpPrompt {
  name: string;
  description: string;
  expand(args: string): Promise<string>;
}

/** The configured servers, seen as tools, resources and prompts. The SDK is loaded when the first one starts. */
export class McpServers {
  readonly changed = new Emitter();
  private readonly servers = new Map<string, Server>();
  private readonly ending = new Set<Promise<void>>();
  private readonly host: ServerHost;
  private readonly waitMs: number;

  constructor({ workspace, cwd, browser, secrets = memorySecrets(), log = () => {}, waitMs = WAIT_MS }: McpOptions) {
    this.host = { workspace, cwd, browser, secrets, log, changed: () => this.changed.fire() };
    this.waitMs = waitMs;
  }

  /** Starts what is new or changed and ends what is gone. A definition that is not valid fails only its own server. */
  configure(definitions: Record<string, unknown>): void {
    for (const [name, server] of this.servers) {
      if (Object.hasOwn(definitions, name)) continue;
      this.servers.delete(name);
      const ended = server.stop().then(() => void this.ending.delete(ended));
      this.ending.add(ended);
    }
    for (const [name, written] of Object.entries(definitions)) {
      const server = this.servers.get(name) ?? new Server(name, this.host);
      this.servers.set(name, server);
      if (server.startedAt === 0 || !isDeepStrictEqual(server.written, written)) server.define(written);
    }
  }

  /** In an order that depends on the names alone, which keeps the provider's cache warm. */
  async tools(): Promise<Tool[]> {
    const waits = this.sorted().map((server) => {
      const left = server.startedAt + this.waitMs - Date.now();
      return server.status === "starting" && left > 0 && within(left, server.settled);
    });
    await Promise.all(waits);
    const names = this.sorted().map(({ name }) => name);
    return offerTools(() => this.sorted().flatMap(toolsOf), names);
  }

  async resources(): Promise<McpResource[]> {
    return this.sorted().flatMap(resourcesOf);
  }

  async prompts(): Promise<McpPrompt[]> {
    await Promise.all(this.sorted().map(({ promptsListed }) => promptsListed));
    return this.sorted().flatMap(promptsOf);
  }

  states(): ServerState[] {
    return this.sorted().map(({ name, status, detail, lists }) => ({
      name,
      status,
      detail,
      tools: lists.tools.length,
    }));
  }

  /** Resolves when the server runs or has failed. */
  async restart(name: string, account?: "sign in" | "sign out"): Promise<void> {
    await this.servers.get(name)?.start(account);
  }

  async stop(name: string): Promise<void> {
    await this.servers.get(name)?.stop();
  }

  async close(): Promise<void> {
    this.configure({});
    await Promise.all(this.ending);
  }

  private sorted(): Server[] {
    return [...this.servers.values()].sort(byName);
  }
}

function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : Number(a.name > b.name);
}

function toolsOf(server: Server): ServerTool[] {
  const tools = server.lists.tools.toSorted(byName).map(
    ({ name, description = "", inputSchema }): ServerTool => ({
      name: aliasOf(server.name, name),
      description,
      schema: inputSchema,
      async call(input, context) {
        const onprogress = ({
          progress,
          total,
          message,
        }: {
          progress: number;
          total?: number;
          message?: string;
        }): void => context.progress(`${message?.slice(0, 1000) ?? (total ? `${progress} of ${total}` : progress)}\n`);
        const result = await server.use(
          (client, options) => client.callTool({ name, arguments: input }, { ...options, onprogress }),
          context.signal,
        );
        return toOutput(result, context.outputLimit);
      },
    }),
  );
  // Providers refuse two tools of one name.
  return [...new Map(tools.map((tool) => [tool.name, tool])).values()];
}

function resourcesOf(server: Server): McpResource[] {
  return server.lists.resources.map(({ name, uri }) => ({
    label: `${server.name}:${name}`,
    detail: uri,
    async read() {
      const signal = AbortSignal.timeout(FETCH_MS);
      const { contents } = await server.use((client, options) => client.readResource({ uri }, options), signal);
      const blocks = contents.map((resource) => ({ type: "resource" as const, resource }));
      return { label: `${server.name}:${name}`, content: toParts(blocks, MAX_TEXT) };
    },
  }));
}

function promptsOf(server: Server): McpPrompt[] {
  return server.lists.prompts.map(({ name, description = "", arguments: wanted = [] }) => {
    const alias = aliasOf(server.name, name);
    const usage = wanted.map(({ name, required }) => (required ? `<${name}>` : `[${name}]`)).join(" ");
    return {
      name: alias,
      description: `${usage} ${description}`.trim(),
      async expand(text) {
        const words = splitWords(text);
        if (wanted.slice(words.length).some(({ required }) => required)) throw new Error(`Write /${alias} ${usage}`);
        // The last argument takes all that is left, so free text needs no quotes.
        const values = wanted
          .slice(0, words.length)
          .map(({ name }, at) => [name, words.slice(at, at === wanted.length - 1 ? undefined : at + 1).join(" ")]);
        const { messages } = await server.use(
          (client, options) => client.getPrompt({ name, arguments: Object.fromEntries(values) }, options),
          AbortSignal.timeout(FETCH_MS),
        );
        const blocks = messages.map(({ content }) => content);
        const prompt = textOf(toParts(blocks, MAX_TEXT));
        return wanted.length === 0 && text.trim() ? `${prompt}\n\n${text}` : prompt;
      },
    };
  });
}
