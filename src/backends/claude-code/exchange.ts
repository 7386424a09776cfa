import { EventEmitter, once } from "node:events";
import { answerOpenCalls } from "../../agent/calls";
import { contextTokens, total } from "../../agent/cost";
import { type Cost, callsOf, type ToolCall, type ToolResult } from "../../agent/events";
import { catchUp, runStep } from "../../agent/loop";
import type { Repeats } from "../../agent/repeats";
import { spentInTurn } from "../../agent/request";
import type { Run } from "../../agent/turn";
import { abortable, within } from "../../util";
import { type Bookmark, readBookmark, standingNotes, untold, writeBookmark } from "./conversation";
import type { ClaudeCodeEvent, ClaudeCodeResult } from "./events";
import type { ClaudeProcess } from "./process";

/** How long it has to answer Stop before it is killed. */
const INTERRUPT_MS = 3000;
/** How long it has to say that it has read a message. Without that, the message may cost another turn. */
const RECEIPT_MS = 2000;
const NO_TOOLS = "Claude Code has not taken our tools, so it can only talk. A managed policy may forbid MCP servers.";
const NO_TOKENS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

type Of<Type> = Extract<ClaudeCodeEvent, { type: Type }>;

interface OpenCall {
  call: ToolCall;
  running?: AbortController;
}

/** One of Claude Code's turns, from our message to its result, written to the thread as our own loop would. */
export class Exchange {
  /** The model has repeated itself so often that the turn was ended. */
  stuck = false;
  /** The last reply was a refusal. */
  refused = false;
  /** A message was sent too late for this turn. */
  unheard = false;
  /** It was ended between two steps, because the model or a limit has changed. */
  cutShort = false;
  replies = 0;

  private model: string | undefined;
  private bookmark: Partial<Bookmark>;
  /** Our messages, each with the last event that it covers. */
  private readonly sent: { id: string; told: number }[] = [];
  private readonly started = new Set<string>();
  private readonly called = new Set<string>();
  /** The stored calls that have no result yet. */
  private readonly open = new Map<string, OpenCall>();
  /** Results that Claude Code gave by itself, before the end of the reply that called for them. */
  private readonly early: Of<"tool_result">[] = [];
  private readonly work: Promise<unknown>[] = [];
  private readonly progress = new EventEmitter().setMaxListeners(0);
  private readonly over = new AbortController();
  private begun = false;

  constructor(
    private readonly run: Run,
    private readonly claude: ClaudeProcess,
    private readonly repeats: Repeats,
    private readonly outdated: () => Promise<boolean>,
  ) {
    this.bookmark = readBookmark(run.turn.thread) ?? {};
  }

  async result(): Promise<ClaudeCodeResult> {
    const { turn, signal } = this.run;
    // An interrupt that comes before the turn has begun is lost.
    const interrupt = (): void => (this.begun ? this.claude.interrupt() : void this.claude.close());
    signal.throwIfAborted();
    signal.addEventListener("abort", interrupt);
    try {
      const ended = this.claude.listen({
        event: (event) => this.record(event),
        call: (id) => {
          const result = this.call(id);
          this.work.push(result);
          return result;
        },
      });
      // After an error there is nothing new, and it starts only on a message.
      if (!untold(turn.thread, this.bookmark.told).length) turn.thread.append({ type: "note", text: "Go on." });
      this.tell();
      const result = await abortable(ended, signal, INTERRUPT_MS);
      await this.settle(result);
      return result;
    } catch (error) {
      await this.claude.close();
      throw error;
    } finally {
      signal.removeEventListener("abort", interrupt);
      this.over.abort();
      await Promise.allSettled(this.work);
    }
  }

  /** Sends what is new, if anything is, and gives the id of that message. */
  private tell(): string | undefined {
    const { thread, changes } = this.run.turn;
    const parts = untold(thread, this.sent.at(-1)?.told ?? this.bookmark.told);
    changes.warm();
    if (parts.length === 0) return undefined;
    const id = this.claude.send(parts);
    this.sent.push({ id, told: thread.head });
    return id;
  }

  private record(event: ClaudeCodeEvent): void {
    const { turn, info } = this.run;
    const { thread, chatId } = turn;
    this.progress.emit("event");
    switch (event.type) {
      case "start":
        this.begun = true;
        this.model = event.model;
        this.bookmark.sessionId = event.chatId;
        thread.show({ ...event, chatId, contextWindow: info.contextWindow });
        if (event.tools.length === 0 && turn.tools.length > 0) thread.append({ type: "notice", text: NO_TOOLS });
        break;
      case "text_delta":
      case "thinking_delta":
      case "call_delta":
      case "compacting":
        thread.show(event);
        break;
      case "retry":
        thread.show({ type: "retry", message: event.message, attempt: event.attempt, at: Date.now() + event.delayMs });
        break;
      case "assistant":
        this.store(event);
        break;
      case "tool_result":
        this.takeOwnResult(event);
        break;
      case "queued":
        this.progress.emit(event.id);
        break;
      case "started":
        this.started.add(event.id);
        break;
      case "notice":
        thread.append(event);
        break;
      case "compacted":
        thread.append({ type: "notice", text: "Claude Code has compacted its copy of the chat." });
        for (const { key, text } of standingNotes(thread.events)) thread.append({ type: "note", key, text });
        break;
    }
  }

  private store({ content, stop, usage }: Of<"assistant">): void {
    const { thread } = this.run.turn;
    // A stream that broke before its first block was whole leaves nothing, and is asked for again.
    if (content.length > 0 || stop !== "stopped") {
      if (![...this.open.values()].some(({ running }) => running)) {
        // It drops some calls without a word.
        answerOpenCalls(thread, "Not run.");
        this.open.clear();
      }
      this.replies++;
      this.refused = stop === "refusal";
      thread.append({ type: "assistant", content, stop, model: this.model });
    }
    this.spend(usage, 0, contextTokens(usage));
    this.mark(this.heard().at(-1)?.told);
    const invalid = stop === "refusal" ? "the reply was refused." : undefined;
    for (const call of callsOf(content)) this.open.set(call.id, { call: { ...call, invalid } });
    for (const result of this.early.splice(0)) this.takeOwnResult(result);
  }

  /** It answers by itself a call to a tool that does not exist, and one that it has given up on. */
  private takeOwnResult(result: Of<"tool_result">): void {
    const { turn, signal } = this.run;
    const { callId, name, content } = result;
    const entry = this.open.get(callId);
    if (!entry) this.early.push(result);
    else if (entry.running) entry.running.abort();
    else if (!signal.aborted) {
      this.open.delete(callId);
      turn.thread.append({
        type: "tool_result",
        callId,
        name,
        kind: "other",
        subject: "",
        status: "error",
        content,
        ms: 0,
      });
    }
  }

  private async call(id: string): Promise<ToolResult> {
    const { turn } = this.run;
    const running = new AbortController();
    const signal = AbortSignal.any([this.run.signal, this.over.signal, running.signal]);
    if (this.called.has(id)) throw new Error("Not run: this call's id has been used already. Make the call again.");
    this.called.add(id);
    const entry = await this.stored(id, signal);
    entry.running = running;
    try {
      const { stuck } = await runStep({ ...this.run, signal }, [entry.call], this.repeats);
      this.stuck ||= stuck;
    } finally {
      this.open.delete(id);
    }
    this.cutShort ||= this.open.size === 0 && (await this.outdated());
    if (this.stuck || this.cutShort) this.claude.interrupt();
    else if (this.open.size === 0) {
      // Claude Code adds the messages that it holds to its next request, which this result sets off. So they go first.
      await catchUp(this.run);
      const message = this.tell();
      if (message) await within(RECEIPT_MS, once(this.progress, message, { signal }));
    }
    const results = turn.thread.events.filter((event) => event.type === "tool_result");
    return results.findLast(({ callId }) => callId === id) as ToolResult;
  }

  /** It calls a tool as soon as the arguments are whole, but the log must have the reply first. */
  private async stored(id: string, signal: AbortSignal): Promise<OpenCall> {
    for (;;) {
      this.claude.endReplyWith(id);
      const entry = this.open.get(id);
      if (entry) return entry;
      await once(this.progress, "event", { signal });
      // Lets the lines that came together be read together.
      await new Promise(setImmediate);
    }
  }

  private async settle(result: ClaudeCodeResult): Promise<void> {
    const { totalCostUsd, contextWindow = this.bookmark.contextWindow } = result;
    const answered = this.heard();
    if (result.costUsd > 0) this.spend(NO_TOKENS, result.costUsd);
    if (this.begun) this.mark(answered.at(-1)?.told, { totalCostUsd, contextWindow });
    // It would answer the rest in a turn of its own, which nobody is watching. They are told again instead.
    this.unheard = answered.length < this.sent.length;
    // After a failure such as a missing sign-in, a new process sees what the user has done about it.
    if (this.unheard || result.failure || !this.begun) await this.claude.close();
  }

  /** The messages that this turn has taken in. The first is the one that began it. */
  private heard(): Exchange["sent"] {
    return this.sent.filter(({ id }, index) => index === 0 || this.started.has(id));
  }

  private mark(told: number | undefined, more?: Partial<Bookmark>): void {
    const { sessionId } = this.bookmark;
    if (!sessionId || told === undefined || (told === this.bookmark.told && !more)) return;
    const next = { ...this.bookmark, ...more, sessionId, told };
    this.bookmark = next;
    writeBookmark(this.run.turn.thread, next);
  }

  /** Tokens are known with each reply, and dollars only with the result. */
  private spend(usage: Of<"assistant">["usage"], usd: number, context?: number): void {
    const { thread } = this.run.turn;
    const cost: Cost = { usd, basis: "estimated" };
    thread.append({ type: "spent", usage, cost, context });
    thread.show({ type: "usage", ...total(spentInTurn(thread.transcript)) });
  }
}
