import type { Client, Prompt, RequestOptions, Resource, Tool } from "@modelcontextprotocol/client";
import { abortable, clip, isRecord, messageOf, within } from "../util";
import type { Workspace } from "../workspace/workspace";
import type { Connection, ListName } from "./connection";
import { type Browser, type Challenge, credentialsKey, type Secrets, SignInNeeded } from "./credentials";
import { type Definition, parseDefinition } from "./definitions";

const PROMPTS_MS = 3000;
const START_MS = 60_000;
const CALL_MS = 5 * 60_000;

export type ServerStatus = "starting" | "running" | "needs sign-in" | "failed" | "stopped";

export interface ServerHost {
  workspace: Workspace;
  cwd: string;
  secrets: Secrets;
  browser?: Browser;
  log(server: string, line: string): void;
  changed(): void;
}

interface Lists {
  tools: Tool[];
  prompts: Prompt[];
  resources: Resource[];
}

/** One server's life. It has at most one connection at a time: each start waits for the end of the one before. */
export class Server {
  status: ServerStatus = "stopped";
  detail = "";
  /** Kept over a restart or a crash, so that the model's tools do not change for it. */
  lists: Lists = { tools: [], prompts: [], resources: [] };
  /** The prompts are listed after the start, so that they do not hold up the tools. */
  promptsListed: Promise<unknown> | undefined;
  written: unknown;
  startedAt = 0;
  /** Settles when the latest start or stop is over, and never rejects. */
  settled: Promise<void> = Promise.resolve();
  private life = new AbortController();
  private connection: Connection | undefined;
  private challenge: Challenge = {};

  constructor(
    readonly name: string,
    private readonly host: ServerHost,
  ) {}

  define(written: unknown): void {
    this.written = written;
    this.challenge = {};
    this.lists = { tools: [], prompts: [], resources: [] };
    void this.start();
  }

  start(account?: "sign in" | "sign out"): Promise<void> {
    const ended = this.end("starting", account === "sign in" ? "Waiting for you to sign in." : "");
    this.life = new AbortController();
    const { signal } = this.life;
    this.startedAt = Date.now();
    this.settled = ended.then(() => this.open(signal, account)).catch((error) => this.fail(error, signal));
    return this.settled;
  }

  stop(): Promise<void> {
    this.lists = { tools: [], prompts: [], resources: [] };
    return this.end("stopped", "");
  }

  /** Makes a request, first starting a server again that has died. */
  async use<T>(
    request: (client: Client, options: RequestOptions) => Promise<T>,
    signal: AbortSignal,
    retry = true,
  ): Promise<T> {
    if (this.status === "failed") void this.start();
    while (this.status === "starting") await abortable(this.settled, signal);
    const { connection, life } = this;
    if (!connection || this.status !== "running") throw this.unavailable();
    const { timeout = 0 } = parseDefinition(this.written);
    try {
      // Other clients count this field in seconds, so a tiny value is not taken at its word.
      const options = { signal, timeout: timeout >= 1000 ? timeout : CALL_MS, resetTimeoutOnProgress: true };
      return await abortable(request(connection.client, options), life.signal);
    } catch (error) {
      signal.throwIfAborted();
      // A server that has forgotten our session answers 404, or by a common mistake 400, and has run nothing.
      if (retry && isRecord(error) && (error.status === 404 || error.status === 400)) {
        if (!life.signal.aborted) void this.start();
        return this.use(request, signal, false);
      }
      if (error instanceof SignInNeeded && !life.signal.aborted) void this.end("needs sign-in", "");
      throw life.signal.aborted
        ? this.unavailable()
        : new Error(`The MCP server ${this.name} failed: ${reasonOf(error)}`);
    }
  }

  private async open(life: AbortSignal, account: "sign in" | "sign out" | undefined): Promise<void> {
    life.throwIfAborted();
    const definition = parseDefinition(this.written);
    const { browser, secrets } = this.host;
    if (account === "sign out" && "url" in definition) await secrets.delete(credentialsKey(definition));
    if (account === "sign in" && "url" in definition && browser) {
      const { signIn } = await import("./oauth");
      const open = (url: string): Promise<void> => {
        this.log(`If no page opens, sign in at ${url}`);
        return browser.open(url);
      };
      await signIn(definition, { secrets, browser: { ...browser, open }, challenge: this.challenge }, life);
    }
    const { connect } = await import("./connection");
    const timeout = AbortSignal.timeout(START_MS);
    const signal = AbortSignal.any([life, timeout]);
    try {
      this.connection = await connect(definition, {
        ...this.host,
        signal,
        challenge: this.challenge,
        log: (line) => this.log(line),
        listChanged: (list) => void this.refresh(list, life),
        lost: (reason) => void (life.aborted || this.end("failed", reason)),
      });
      await this.load("tools", signal);
    } catch (error) {
      if (error instanceof SignInNeeded) throw error;
      const reason = timeout.aborted ? `No answer within ${START_MS / 1000} s.` : reasonOf(error);
      throw new Error(`${reason}\nServer: ${labelOf(definition)}`);
    }
    life.throwIfAborted();
    this.set("running", "");
    this.promptsListed = within(PROMPTS_MS, this.refresh("prompts", life));
    void this.refresh("resources", life);
  }

  private async load(list: ListName, signal: AbortSignal): Promise<void> {
    const client = this.connection?.client;
    if (!client?.getServerCapabilities()?.[list]) return;
    const method = ({ tools: "listTools", prompts: "listPrompts", resources: "listResources" } as const)[list];
    const answer = await client[method](undefined, { signal, cacheMode: "refresh" });
    if (!signal.aborted) this.lists = { ...this.lists, [list]: answer[list] };
  }

  private refresh(list: ListName, life: AbortSignal): Promise<unknown> {
    return this.load(list, life).then(
      () => this.host.changed(),
      (error) => life.aborted || this.log(`Could not list the ${list}: ${reasonOf(error)}`),
    );
  }

  private fail(error: unknown, life: AbortSignal): void {
    if (life.aborted) return;
    if (error instanceof SignInNeeded) return void this.end("needs sign-in", "");
    this.lists = { tools: [], prompts: [], resources: [] };
    void this.end("failed", reasonOf(error));
  }

  private end(status: ServerStatus, detail: string): Promise<void> {
    this.life.abort();
    this.settled = this.settled.then(async () => {
      const { connection } = this;
      this.connection = undefined;
      await connection?.close();
    });
    const ended = this.settled;
    this.set(status, detail);
    return ended;
  }

  private set(status: ServerStatus, detail: string): void {
    this.status = status;
    this.detail = clip(detail, 3000);
    this.log(`[${status}] ${this.detail}`.trim());
    this.host.changed();
  }

  private log(line: string): void {
    this.host.log(this.name, clip(line, 10_000));
  }

  private unavailable(): Error {
    return new Error(`The MCP server ${this.name} is not available (${this.status}). ${this.detail}`.trim());
  }
}

function labelOf(definition: Definition): string {
  return (
    definition.label ??
    ("url" in definition ? new URL(definition.url).origin : [definition.command, ...definition.args].join(" "))
  );
}

/** The SDK leaves the status out of its message. */
function reasonOf(error: unknown): string {
  return isRecord(error) && typeof error.status === "number"
    ? `HTTP ${error.status}. ${messageOf(error)}`
    : messageOf(error);
}
