import { join } from "node:path";
import { mayRead } from "../agent/approval";
import type { Attachment, ChatEvent, EndReason, EventOf, Result, UserMessage } from "../agent/events";
import type { Hooks } from "../agent/hooks";
import { toMessages } from "../agent/messages";
import type { RunSettings, Session } from "../agent/session";
import { type Thread, Transcript } from "../agent/transcript";
import { outputLimit } from "../agent/window";
import type { Backend } from "../backends/backend";
import { Changes } from "../changes/changes";
import type { ChangeLog } from "../changes/events";
import type { Mode, Policy, Rules } from "../permissions/policy";
import type { Host } from "../ports";
import type { Place } from "../ports/files";
import type { Answer } from "../ports/user";
import { Jobs } from "../shell/jobs";
import { chooseTools, type ToolSources } from "../tools";
import { abortable, Emitter, messageOf } from "../util";
import { Briefing } from "./briefing";
import { Inbox } from "./inbox";
import { endInterruptedTurn, endTurn, reportError } from "./outcome";
import { type PendingRequest, Requests } from "./requests";

export interface ChatSettings extends RunSettings {
  permissionMode: Mode;
  rules: Rules;
}

/** What the editor or the library supplies. The functions are called again for each message of the user. */
export interface ChatSetup extends ToolSources {
  host: Host;
  settings(): ChatSettings;
  backend(): Promise<Backend>;
  hooks(chatId: string): Hooks;
  /** Stores the rules of an Always Allow. */
  remember(rules: string[]): Promise<void>;
  /** Answers requests in place of `Chat.requests` and `Chat.answer`. */
  ask?: Session["ask"];
  /** Spares commands the comparisons that only undo needs. */
  noUndo?: boolean;
}

/** Where a chat is kept. */
export interface ChatStorage {
  id: string;
  /** The chat's own folder, for snapshots and command output. */
  folder: string;
  events: ChatEvent[];
  title?: string;
  /** Writes the events that are not yet stored, or throws. */
  save?(): void;
  close?(): void | Promise<void>;
}

/** One conversation: its events, what it is doing and what it is waiting for. */
export class Chat {
  readonly id: string;
  readonly transcript: Transcript;
  readonly changes: Changes;
  readonly jobs: Jobs;
  /** Fires when `running`, `requests`, `queue`, `mode`, `title` or `saveError` changes. */
  readonly changed = new Emitter();
  saveError: string | undefined;

  private readonly thread: Thread;
  private readonly inbox: Inbox;
  private readonly waiting = new Requests(() => this.changed.fire());
  private chosenMode: Mode | undefined;
  private backend: Backend | undefined;
  private turn: { controller: AbortController; result: Promise<Result> } | undefined;

  constructor(
    private readonly setup: ChatSetup,
    private readonly storage: ChatStorage,
  ) {
    const { id, folder, events } = storage;
    this.id = id;
    this.transcript = new Transcript(events);
    this.thread = this.transcript.main;
    this.inbox = new Inbox(this.thread, () => this.changed.fire());
    this.chosenMode = events.findLast((event) => event.type === "mode")?.mode;
    this.transcript.updates.on((event) => {
      if (event.id !== undefined) this.stored(event);
    });
    const { host, noUndo } = setup;
    this.changes = new Changes({ host, noUndo, folder: join(folder, "changes"), log: this.changeLog() });
    this.jobs = new Jobs({ shell: host.shell, folder: join(folder, "jobs") });
    endInterruptedTurn(this.transcript);
  }

  get host(): Host {
    return this.setup.host;
  }

  get title(): string {
    return this.storage.title ?? "New chat";
  }

  set title(title: string) {
    this.storage.title = title;
    this.changed.fire();
  }

  get running(): boolean {
    return this.turn !== undefined;
  }

  /** Messages that wait for the agent's next step. After Stop they wait for the next message or Retry. */
  get queue(): UserMessage[] {
    return this.inbox.messages;
  }

  get requests(): PendingRequest[] {
    return this.waiting.list();
  }

  get mode(): Mode {
    return this.chosenMode ?? this.setup.settings().permissionMode;
  }

  /** False while another program keeps the conversation. */
  get canRewind(): boolean {
    return (this.thread.last("resume")?.id ?? 0) <= (this.thread.last("epoch")?.id ?? 0);
  }

  get canCompact(): boolean {
    return this.canRewind;
  }

  /** Starts a turn, or queues the message for the one that is running. A failure is a result, not a rejection. */
  send(text: string, attachments: Attachment[] = []): Promise<Result> {
    if (!text.trim() && attachments.length === 0) throw new Error("The message is empty.");
    this.inbox.add({ text, attachments });
    if (this.turn) this.inbox.save();
    return this.retry();
  }

  /** Goes on after an error, Stop or a limit. */
  retry(): Promise<Result> {
    return this.work(async (backend, session, signal) => {
      if (toMessages(this.thread.events, false).at(-1)?.role !== "user") {
        this.thread.append({ type: "note", text: "The user asks you to go on from where you stopped." });
      }
      return backend.run(session, signal);
    });
  }

  compact(): Promise<Result> {
    return this.work(async (backend, session, signal) => {
      if (!backend.compact) throw new Error("This back end compacts the chat by itself.");
      await backend.compact(session, signal);
      return "done";
    });
  }

  /** Resolves when the turn has ended. */
  async stop(): Promise<void> {
    this.turn?.controller.abort();
    await this.turn?.result;
  }

  answer(requestId: string, answer: Answer): void {
    this.waiting.answer(requestId, answer);
  }

  unqueue(index: number): void {
    this.inbox.remove(this.queue[index]);
  }

  setMode(mode: Mode): void {
    this.thread.append({ type: "mode", mode });
  }

  /** Makes the event `to` the end of the conversation, and gives the head to return to for a redo. */
  rewind(to: number): number {
    if (this.running) throw new Error("Stop the chat before you rewind it.");
    if (!this.canRewind) throw new Error("This back end keeps the conversation itself, so it cannot be rewound.");
    const from = this.thread.head;
    this.thread.rewind(to);
    return from;
  }

  mayRead(place: Place): boolean {
    return mayRead({ policy: () => this.policy() }, place);
  }

  /** Ends the turn, the jobs and the back end. */
  async close(): Promise<void> {
    await Promise.all([this.stop(), this.jobs.stopAll()]);
    this.changes.close();
    await this.backend?.close?.();
    await this.storage.close?.();
  }

  private work(job: (backend: Backend, session: Session, signal: AbortSignal) => Promise<EndReason>): Promise<Result> {
    if (this.turn) return this.turn.result;
    const controller = new AbortController();
    this.jobs.tieTo(controller.signal);
    const result = Promise.resolve().then(async () => {
      const started = performance.now();
      const start = this.transcript.events.length;
      const reason = await this.attempt(job, controller.signal).catch((error): EndReason => {
        if (controller.signal.aborted) return "stopped";
        reportError(this.thread, error);
        return "error";
      });
      await this.changes.settled();
      const ended = endTurn(this.transcript, start, reason, Math.round(performance.now() - started));
      this.turn = undefined;
      this.inbox.deliverNotes();
      if (reason === "done" && this.queue.length > 0) return this.retry();
      this.inbox.save();
      return ended;
    });
    this.turn = { controller, result };
    this.changed.fire();
    return result;
  }

  private async attempt(job: Parameters<Chat["work"]>[0], signal: AbortSignal): Promise<EndReason> {
    const { host } = this.setup;
    const hooks = this.hooks();
    const briefing = new Briefing(host.files, (place) => this.mayRead(place));
    if (this.queue.length > 0 && !(await this.inbox.deliver(hooks, signal))) return "stopped";
    const settings = this.setup.settings();
    const offered = chooseTools(host, settings, this.setup);
    const [backend, tools] = await abortable(Promise.all([this.chooseBackend(), offered]), signal);
    const session: Session = {
      chatId: this.id,
      thread: this.thread,
      host,
      changes: this.changes,
      jobs: this.jobs,
      tools,
      hooks,
      settings,
      provider: backend.provider,
      policy: () => this.policy(),
      ask: (request, signal) =>
        abortable(this.setup.ask?.(request, signal) ?? this.waiting.ask(request, signal), signal),
      remember: async (always) => (always === "edits" ? this.setMode("acceptEdits") : this.setup.remember(always)),
      visit: (place) => briefing.visit(place),
      catchUp: async (thread, info) => {
        await abortable(briefing.tell(thread, this.mode, outputLimit(info)), signal);
        if (thread === this.thread) await this.inbox.deliver(hooks, signal);
      },
    };
    return job(backend, session, signal);
  }

  private async chooseBackend(): Promise<Backend> {
    const [old, next] = [this.backend, await this.setup.backend()];
    if (old?.key !== undefined && old.key === next.key) return old;
    this.backend = next;
    await old?.close?.();
    return next;
  }

  private hooks(): Hooks {
    const hooks = this.setup.hooks(this.id);
    return async (event, signal) => {
      // A formatter that runs as a hook is part of the agent's change. Taken for the user's, it would block undo.
      const watched = event.name === "PostToolUse" || event.name === "Stop";
      const callId = "callId" in event ? event.callId : "";
      const outcome = await hooks(event, signal, (label, run) =>
        watched ? this.changes.aroundCommand(callId, label, run) : run(),
      );
      if (outcome.warning) this.thread.append({ type: "notice", text: outcome.warning });
      return outcome;
    };
  }

  private policy(): Policy {
    return { mode: this.mode, rules: this.setup.settings().rules, trusted: this.setup.host.trusted() };
  }

  private changeLog(): ChangeLog {
    return {
      read: () =>
        this.transcript.events.filter(
          (event): event is EventOf<"change" | "user"> =>
            event.type === "change" || (event.type === "user" && !event.agent),
        ),
      append: (event) => this.thread.append(event),
      tell: (text) => {
        this.inbox.addNote(text);
        if (!this.running) this.inbox.deliverNotes();
      },
    };
  }

  private stored(event: ChatEvent): void {
    const failed = this.saveError;
    try {
      this.storage.save?.();
      this.saveError = undefined;
    } catch (error) {
      this.saveError = `This chat could not be saved: ${messageOf(error)}`;
    }
    if (event.type === "mode") this.chosenMode = event.mode;
    if (event.type === "mode" || failed !== this.saveError) this.changed.fire();
  }
}
