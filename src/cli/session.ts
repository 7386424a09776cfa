import { dirname, join } from "node:path";
import type { EndReason } from "../agent/events";
import { expandSlash } from "../chats/slash";
import { ChatStore } from "../chats/store";
import { NodeFront } from "../node/front";
import type { Answer, Request } from "../ports/user";
import { abortable, messageOf, oneAtATime, plural } from "../util";
import type { Invocation } from "./arguments";
import { type CommandContext, resume, terminalCommands } from "./commands";
import type { Keyboard } from "./keyboard";
import { askRequest } from "./questions";
import { Report } from "./report";
import type { Screen } from "./screen";
import { chooseServers } from "./servers";
import { StoredList, stateFolder } from "./state";

export const EXIT_CODES: Record<EndReason, number> = {
  done: 0,
  error: 1,
  max_tokens: 3,
  max_turns: 3,
  max_cost: 3,
  repeating: 3,
  refusal: 4,
  stopped: 130,
};

/** One run of the program: its chats, and the messages and commands that it is given. */
export class Session {
  readonly front: NodeFront;
  private readonly report: Report;
  private readonly rules: StoredList;
  private readonly decisions: StoredList;
  private readonly context: CommandContext;
  /** Set while something is under way that Ctrl+C stops. */
  private work: AbortController | undefined;

  constructor(
    private readonly invocation: Invocation,
    private readonly screen: Screen,
    private readonly keyboard: Keyboard | undefined,
  ) {
    const { action, options } = invocation;
    const folder = this.stateFolder(options.cwd ?? ".");
    const at = keyboard?.attended ? keyboard : undefined;
    // Calls that run side by side take turns at the keyboard.
    const inTurn = oneAtATime();
    const request =
      at &&
      ((request: Request, signal: AbortSignal): Promise<Answer> =>
        inTurn(async () => {
          signal.throwIfAborted();
          return askRequest(screen, (label) => at.question(label, signal), request);
        }));
    this.rules = new StoredList(folder && join(folder, "rules.jsonl"));
    this.decisions = new StoredList(folder && join(folder, "mcp.jsonl"));
    this.report = new Report(screen, action === "json" || action === "print" ? action : "chat");
    const store = folder ? new ChatStore(join(folder, "chats"), dirname(folder)) : undefined;
    this.front = new NodeFront(
      { ...options, approve: request, approveProject: request, ask: request },
      { store, rules: this.rules, approvals: this.decisions },
    );
    this.context = {
      front: this.front,
      screen,
      ask: at && ((label, secret) => at.question(label, this.work?.signal ?? AbortSignal.abort(), secret)),
      open: (id) => this.open(id),
    };
    this.watch();
  }

  /** Opens the chat that the flags name, and chooses the MCP servers. False if the user has pressed Ctrl+C. */
  async start(): Promise<boolean> {
    const { front, screen, decisions, context, invocation } = this;
    const reason = await this.stoppable(async () => {
      if (invocation.resume !== undefined) await resume(context, invocation.resume);
      const { files } = front.chat.workspace;
      front.settings.mcpServers = await chooseServers(files, invocation.servers, {
        screen,
        ask: context.ask,
        decisions,
      });
      return "done";
    });
    return reason === "done";
  }

  /** False if there is nothing to stop, or it has been told to stop already. */
  stop(): boolean {
    const stopping = this.work?.signal.aborted === false;
    this.work?.abort();
    void this.front.chat.stop();
    return stopping;
  }

  get busy(): boolean {
    return this.work !== undefined;
  }

  /** Carries out a command or answers a message. */
  async submit(text: string): Promise<EndReason> {
    const { front, screen } = this;
    const reason = await this.stoppable(async (signal) => {
      this.rules.reload();
      const before = front.chat.transcript.main.last("result");
      const own = terminalCommands(this.context);
      // Ours do not wait for MCP servers to start.
      const isOwn = own.some(({ name }) => text.split(/\s/, 1)[0] === `/${name}`);
      const expanding = expandSlash(text, async () => (isOwn ? own : abortable(front.chat.commands(), signal)));
      const message = await (isOwn ? expanding : abortable(expanding, signal));
      const { chat } = front;
      if (message) return (await chat.send(message)).reason;
      // A command may have started a turn of its own.
      if (chat.running) await chat.retry();
      const result = chat.transcript.main.last("result");
      return result && result !== before && !isOwn ? result.reason : "done";
    }).catch((error) => this.failed(error));
    const { saveError, queue } = front.chat;
    if (saveError) screen.say(saveError, "red");
    if (queue.length > 0) screen.say(`${plural(queue.length, "message")} of yours will go with the next one.`);
    return reason;
  }

  /** Carries out one of the terminal's commands beside the turn that is running. */
  async adjust(text: string): Promise<void> {
    await expandSlash(text, async () => terminalCommands(this.context)).catch((error) => this.failed(error));
  }

  /** Tells how to go on with the chat, if it has been stored. */
  tellId(): void {
    const { store, chat } = this.front;
    if (store?.has(chat.id)) this.screen.say(`To go on with this chat: ask-agent --resume ${chat.id}`, "dim");
  }

  private failed(error: unknown): EndReason {
    this.screen.say(`Error: ${messageOf(error)}`, "red");
    return "error";
  }

  private async stoppable(work: (signal: AbortSignal) => Promise<EndReason>): Promise<EndReason> {
    this.work = new AbortController();
    const { signal } = this.work;
    this.keyboard?.prompt(true);
    try {
      return await work(signal);
    } catch (error) {
      if (error !== signal.reason) throw error;
      this.screen.say("Stopped.", "yellow");
      return "stopped";
    } finally {
      this.work = undefined;
    }
  }

  private async open(id: string | undefined): Promise<void> {
    const opened = Date.now();
    await this.front.open(id);
    // Opening is when a chat finds that its last run was killed.
    const { events } = this.front.chat.transcript;
    for (const event of events) if (event.type === "notice" && event.time >= opened) this.report.show(event);
    this.watch();
  }

  private watch(): void {
    this.front.chat.transcript.updates.on((event) => this.report.show(event));
  }

  /** A job with a read-only home folder can still be answered. */
  private stateFolder(project: string): string | undefined {
    try {
      return stateFolder(project);
    } catch (error) {
      this.screen.say(`Nothing is stored, and nothing can be undone. ${messageOf(error)}`);
      return undefined;
    }
  }
}
