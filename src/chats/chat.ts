import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { mayRead } from "../agent/approval";
import type { Attachment, ChatEvent, EndReason, EventOf, Result, UserMessage } from "../agent/events";
import { toMessages } from "../agent/messages";
import { type Thread, Transcript } from "../agent/transcript";
import type { Turn } from "../agent/turn";
import type { Backend } from "../backends/backend";
import { Changes } from "../changes/changes";
import type { ChangeLog } from "../changes/events";
import { noticeOnce } from "../context/briefing";
import { ProjectFiles } from "../context/project-files";
import { listPromptFiles } from "../context/skills";
import type { Mode, Policy } from "../permissions/policy";
import type { RuleCache } from "../permissions/rules";
import type { Place } from "../ports/files";
import type { Answer, Approval } from "../ports/user";
import { lostJobsNote } from "../tools/jobs";
import { Emitter, logged, messageOf } from "../util";
import { Jobs } from "../workspace/jobs";
import type { Workspace } from "../workspace/workspace";
import { Drafts } from "./drafts";
import { Inbox } from "./inbox";
import { endInterruptedTurn, endTurn, reportError } from "./outcome";
import { ProjectSettings } from "./project-settings";
import { type PendingRequest, Requests } from "./requests";
import { Restore } from "./restore";
import { Runner, type Work } from "./runner";
import type { ChatSettings, ChatSetup, ChatStorage } from "./setup";
import { chatCommands, type SlashCommand } from "./slash";

/** One conversation: its events, what it is doing and what it is waiting for. */
export class Chat {
  readonly id: string;
  readonly transcript: Transcript;
  readonly changes: Changes;
  readonly jobs: Jobs;
  readonly workspace: Workspace;
  readonly restore: Restore;
  readonly drafts: Drafts;
  /** Whoever is about to rely on `mayRead` has it `read` first. */
  readonly projectSettings: ProjectSettings;
  /** Fires when `running`, `requests`, `queue`, `mode`, `title` or `saveError` changes. */
  readonly changed = new Emitter();
  readonly closed = new Emitter();
  saveError: string | undefined;

  private readonly thread: Thread;
  private readonly inbox: Inbox;
  private readonly runner: Runner;
  private readonly projectFiles: ProjectFiles;
  private readonly waiting = new Requests(() => this.changed.fire());
  private readonly compiled: RuleCache = new Map();
  private chosenMode: Mode | undefined;
  private closing: Promise<void> | undefined;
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
    const { workspace } = setup;
    this.workspace = workspace;
    this.projectSettings = new ProjectSettings(workspace, setup.decisions);
    void this.projectSettings.read();
    this.projectFiles = new ProjectFiles(workspace, (place) => this.mayFollow(place));
    const log = this.changeLog();
    this.changes = new Changes({
      workspace,
      noUndo: storage.temporary,
      folder: join(folder, "changes"),
      log,
    });
    this.jobs = new Jobs(workspace, join(folder, "jobs"));
    this.jobs.news.on(({ note, notice }) => {
      if (notice) log.warn?.(notice);
      log.tell(note);
    });
    const lostJobs = lostJobsNote(events);
    if (lostJobs) this.inbox.addNote(lostJobs);
    this.runner = new Runner(setup, {
      chatId: id,
      thread: this.thread,
      changes: this.changes,
      jobs: this.jobs,
      inbox: this.inbox,
      projectFiles: this.projectFiles,
      projectSettings: this.projectSettings,
      policy: () => this.policy(),
      mayFollow: (place) => this.mayFollow(place),
      remember: (always) => this.remember(always),
      ask: setup.ask ?? ((request, signal) => this.waiting.ask(request, signal)),
    });
    this.restore = new Restore(this);
    endInterruptedTurn(this.transcript);
    this.drafts = new Drafts(this, storage);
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
    return this.chosenMode ?? this.settings.permissionMode;
  }

  /** False while another program keeps the conversation. */
  get canRewind(): boolean {
    return (this.thread.last("resume")?.id ?? 0) <= (this.thread.last("epoch")?.id ?? 0);
  }

  get settings(): ChatSettings {
    return this.setup.settings();
  }

  /** Who would answer the next request. */
  backend(): Promise<Backend> {
    return this.setup.backend();
  }

  /** The slash commands that every front has: the chat's own, the project's prompt files and MCP prompts. */
  async commands(): Promise<SlashCommand[]> {
    await this.projectSettings.read();
    const prompts = await Promise.all([listPromptFiles(this.projectFiles), this.setup.prompts()]);
    return [...chatCommands(this), ...prompts.flat()];
  }

  /** Starts a turn, or queues the message for the one that is running. A failure is a result, not a rejection. */
  send(text: string, attachments: Attachment[] = []): Promise<Result> {
    if (!text.trim() && attachments.length === 0) throw new Error("The message is empty.");
    this.inbox.add({ text, attachments });
    if (this.turn) this.inbox.save();
    return this.retry();
  }

  /** For the first keys of a chat. */
  async warm(): Promise<void> {
    if (!this.running && !this.thread.last("epoch")) await this.runner.warm(() => this.running);
  }

  /** Goes on after an error, Stop or a limit. */
  retry(): Promise<Result> {
    return this.startTurn(async (signal) => {
      const turn = this.runner.newTurn(signal);
      if (this.queue.length === 0) this.inbox.takeBackRefused();
      // The user can take the message back while an approval waits.
      const hasMessage = this.queue.length > 0;
      await this.adoptProjectSettings(turn, signal);
      if (hasMessage && !(await this.inbox.deliver(turn.hooks, signal))) return "stopped";
      if (toMessages(this.thread.events, false).at(-1)?.role !== "user") {
        this.thread.append({ type: "note", text: "The user asks you to go on from where you stopped." });
      }
      return this.runner.drive(turn, signal, (driver, run, model) => driver.run(run, model));
    });
  }

  /** A message that is sent meanwhile is answered afterwards, even if there is no summary. */
  compact(): Promise<Result> {
    if (this.running) throw new Error("Stop the chat, or let it finish, before you compact it.");
    const work: Work = async (driver, run, model) => {
      if (!driver.compact) throw new Error("This back end compacts the chat by itself.");
      await driver.compact(run, model);
      return "done";
    };
    return this.startTurn((signal) => this.runner.drive(this.runner.newTurn(signal), signal, work), ["done", "error"]);
  }

  /** Resolves when the turn has ended. */
  async stop(): Promise<void> {
    this.turn?.controller.abort();
    await this.turn?.result;
  }

  /** An approval takes in what the user has altered in its proposals. */
  async answer(requestId: string, answer: Answer): Promise<void> {
    const request = this.requests.find(({ id }) => id === requestId);
    const accepts = request?.kind === "approval" && request.proposals.length > 0 && answer.choice !== "deny";
    const edited = accepts && this.setup.altered ? await this.setup.altered(requestId) : answer.edited;
    this.waiting.answer(requestId, { ...answer, edited });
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
  close(): Promise<void> {
    const close = async (): Promise<void> => {
      this.drafts.close();
      this.runner.stopWarming();
      await Promise.all([this.stop(), this.jobs.stopAll()]);
      await this.changes.close();
      await this.runner.close();
      this.storage.close();
      this.closed.fire();
    };
    this.closing ??= close();
    return this.closing;
  }

  /** Messages that come too late for the turn get one of their own, if it ends for a reason in `goOnAfter`. */
  private startTurn(
    work: (signal: AbortSignal) => Promise<EndReason>,
    goOnAfter: EndReason[] = ["done"],
  ): Promise<Result> {
    if (this.turn) return this.turn.result;
    const controller = new AbortController();
    // Each call of a reply listens, and a reply can have any number.
    setMaxListeners(0, controller.signal);
    const waitedBefore = this.queue;
    this.jobs.tieTo(controller.signal);
    const result = Promise.resolve().then(async () => {
      const started = performance.now();
      const start = this.transcript.events.length;
      const reason = await work(controller.signal).catch((error): EndReason => {
        if (controller.signal.aborted) return "stopped";
        reportError(this.thread, error);
        return "error";
      });
      await this.changes.turnEnded();
      const ended = endTurn(this.transcript, start, reason, Math.round(performance.now() - started));
      this.turn = undefined;
      this.inbox.deliverNotes();
      const cameMeanwhile = this.queue.some((message) => !waitedBefore.includes(message));
      if (goOnAfter.includes(reason) && cameMeanwhile && !controller.signal.aborted) return this.retry();
      this.inbox.save();
      return ended;
    });
    this.turn = { controller, result };
    this.changed.fire();
    return result;
  }

  private async adoptProjectSettings(turn: Pick<Turn, "ask">, signal: AbortSignal): Promise<void> {
    const { projectSettings } = this;
    await projectSettings.read();
    projectSettings.check();
    const ask = (approval: Approval): Promise<Answer> => {
      // The message now has to wait, perhaps across a reload.
      this.inbox.save();
      return turn.ask(approval, signal);
    };
    for (const text of await projectSettings.settle(this.mode === "dontAsk" ? undefined : ask)) {
      noticeOnce(this.thread, text);
    }
  }

  private async remember(always: string[] | "edits"): Promise<void> {
    if (always === "edits") return this.setMode("acceptEdits");
    await this.setup.remember(always);
    this.settleRequests();
  }

  private settleRequests(): void {
    for (const { id } of this.waiting.settled()) {
      this.answer(id, { choice: "allow" }).catch(logged(this.workspace.log, "Settling a request"));
    }
  }

  /** Whether instructions in this file may take effect. No mode widens that. */
  private mayFollow(place: Place): boolean {
    return this.workspace.trusted() && mayRead({ policy: () => ({ ...this.policy(), mode: "default" }) }, place);
  }

  private policy(): Policy {
    const { mode, settings, compiled, workspace } = this;
    return { mode, rules: this.projectSettings.addTo(settings.permissions), compiled, trusted: workspace.trusted() };
  }

  private changeLog(): ChangeLog {
    return {
      read: () =>
        this.transcript.events.filter(
          (event): event is EventOf<"change" | "user"> =>
            event.type === "change" || (event.type === "user" && !event.agent),
        ),
      append: (event) => this.thread.append(event),
      warn: (text) => this.thread.append({ type: "notice", text }),
      tell: (text) => {
        this.inbox.addNote(text);
        if (!this.running) this.inbox.deliverNotes();
      },
    };
  }

  private stored(event: ChatEvent): void {
    const failed = this.saveError;
    try {
      this.storage.save();
      this.saveError = undefined;
    } catch (error) {
      this.saveError = `This chat could not be saved: ${messageOf(error)}`;
    }
    if (event.type === "mode") {
      this.chosenMode = event.mode;
      this.settleRequests();
    }
    if (event.type === "mode" || failed !== this.saveError) this.changed.fire();
  }
}
