import { randomUUID } from "node:crypto";
import { messageOf, plural } from "../util";
import { answerOpenCalls, runCalls } from "./calls";
import { compact } from "./compaction";
import { callsOf, type EndReason, type StopReason, type ToolCall } from "./events";
import { newErrors } from "./findings";
import { Halt } from "./limits";
import { inContext, toMessages } from "./messages";
import { type Failure, type Provider, ProviderError, type Reply } from "./provider";
import { REPEATS_NOTED, REPEATS_STOPPED, Repeats } from "./repeats";
import { requestReply } from "./request";
import type { Thread } from "./transcript";
import type { Run } from "./turn";
import { contextSize, exceeds, hasTooManyImages, largestUnanswered } from "./window";

const COMPACT_AT = 0.8;
/** From this share of the window, a refusal may be an overflow whatever it says, since the reply needs room too. */
const NEAR_THE_WINDOW = 0.65;
const SMALLEST_WINDOW = 4096;
const MOST_UNUSABLE_REPLIES = 3;

/** What the model is told of calls that must not run, by the way their reply ended. */
const NOT_RUN: Partial<Record<StopReason, string>> = {
  max_tokens: "Not run: your reply was cut off at the output limit. Send the call again, in smaller pieces.",
  context_full: "Not run: your reply was cut off because the context window was full.",
  refusal: "Not run: the reply was refused.",
};

/** Streams, runs tools and feeds their results back, until the model is done or a limit is reached. It may throw `Halt`. */
export async function runLoop(run: Run, provider: Provider): Promise<EndReason> {
  const { turn, signal, info } = run;
  const { thread } = turn;
  const repeats = new Repeats();
  let mayCompact = true;
  let unusable = 0;
  let sentBack = false;

  for (let requests = 0; requests < turn.settings().maxTurns; requests++) {
    signal.throwIfAborted();
    await catchUp(run);
    if (mayCompact && exceeds(thread.events, info.contextWindow * COMPACT_AT) && !pastTheWindow(run)) {
      mayCompact = await tryToCompact(run, provider);
    }

    const reply = await nextReply(run, provider);
    const calls = callsOf(reply.content);
    const notRun = NOT_RUN[reply.stop];
    if (notRun) answerOpenCalls(thread, notRun);
    if (reply.stop === "done" || reply.stop === "paused") unusable = 0;
    else unusable++;

    switch (reply.stop) {
      case "refusal":
        if (reply.detail) thread.append({ type: "notice", text: reply.detail });
        return "refusal";
      case "max_tokens":
        if (calls.length === 0 || unusable >= MOST_UNUSABLE_REPLIES) return "max_tokens";
        continue;
      case "context_full":
        if (unusable >= MOST_UNUSABLE_REPLIES) return "max_tokens";
        thread.append({ type: "note", text: "Your reply was cut off because the context window was full. Go on." });
        await compact(run, provider);
        continue;
      case "discarded":
        if (unusable >= MOST_UNUSABLE_REPLIES) throw new Error("The service discarded three replies in a row.");
        if (reply.detail) thread.append({ type: "note", text: reply.detail });
        continue;
    }

    if (calls.length > 0) {
      const { stuck } = await runStep(run, calls, repeats);
      if (stuck) return "repeating";
    } else if (reply.stop === "done") {
      if (reply.detail) thread.append({ type: "notice", text: reply.detail });
      if (reply.content.length === 0) thread.append({ type: "notice", text: "The model sent an empty reply." });
      if (!(await hasMoreToDo(run, sentBack))) return "done";
      sentBack = true;
    }
  }
  return "max_turns";
}

/** Appends all that has come up since the last step. */
export async function catchUp(run: Run): Promise<void> {
  await run.turn.brief(run);
  await run.turn.takeMessages();
}

/** Before a turn may end: errors that its edits caused, and the Stop hooks. True if the model has been told to go on. */
export async function hasMoreToDo({ turn, signal }: Run, again: boolean): Promise<boolean> {
  if (turn.thread.agent) return false;
  const errors = await newErrors({ turn, signal }, true);
  const text = errors ?? (await turn.hooks({ name: "Stop", again }, signal)).block;
  if (text) turn.thread.append({ type: "note", text });
  return Boolean(text);
}

/** Runs a reply's calls. It is `stuck` if they have been repeated so often that the turn must end. */
export async function runStep(run: Run, calls: ToolCall[], repeats: Repeats): Promise<{ stuck: boolean }> {
  const { turn, signal } = run;
  const count = repeats.add(calls, await runCalls(run, calls));
  signal.throwIfAborted();
  const errors = await newErrors(run, false);
  if (errors) turn.thread.append({ type: "note", text: errors });
  if (count === REPEATS_NOTED) {
    const text = `You have made the same call ${count} times with the same result. Try another way, or tell the user what blocks you.`;
    turn.thread.append({ type: "note", text });
  }
  return { stuck: count >= REPEATS_STOPPED };
}

/** Asks the model. A history that the service rejects is repaired, once for each kind of fault. */
async function nextReply(run: Run, provider: Provider): Promise<Reply> {
  const { turn, signal, info } = run;
  const { thread, chatId } = turn;
  const repaired = new Set<Failure>();
  for (;;) {
    const epoch = thread.last("epoch");
    if (!epoch) throw new Error("The chat has no system prompt yet.");
    const { origin, system, tools } = epoch;
    let messages = toMessages(thread.events, info.vision);
    if (repaired.size === 0 && hasTooManyImages(messages)) {
      thread.append({ type: "epoch", origin, system, tools, dropImages: true, keepFrom: thread.last("assistant")?.id });
      messages = toMessages(thread.events, info.vision);
    }
    try {
      const request = { chatId, system, tools, messages, signal };
      turn.changes.warm();
      return await requestReply(run, provider, request, (reply) => store(thread, reply, provider.model));
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      const { kind } = error;
      const first = !repaired.has(kind);
      repaired.add(kind);
      if (first && (kind === "thinking" || kind === "image")) {
        thread.append({ type: "epoch", origin, system, tools, dropImages: kind === "image" });
        continue;
      }
      // Services have many words for a message that is too long.
      const hopeless = (kind === "overflow" || kind === "request") && pastTheWindow(run);
      const near = kind === "request" && exceeds(thread.events, info.contextWindow * NEAR_THE_WINDOW);
      if (first && (kind === "overflow" || near) && !hopeless && (await compact(narrowed(run), provider))) continue;
      if (!hopeless && kind !== "overflow") throw error;
      withdrawLongMessage(thread, error);
    }
  }
}

/** A request that did not fit shows that the window is smaller than it, whatever was assumed. */
function narrowed(run: Run): Run {
  const refused = Math.max(SMALLEST_WINDOW, contextSize(run.turn.thread.events));
  return { ...run, info: { ...run.info, contextWindow: Math.min(run.info.contextWindow, refused) } };
}

/** Whether a message that waits for its answer is larger than the window by itself, so that no summary can help. */
function pastTheWindow({ turn, info }: Run): boolean {
  return (largestUnanswered(turn.thread.events)?.tokens ?? 0) > info.contextWindow;
}

/** Takes out the message that makes up most of a refused request. Throws unless something is left to answer. */
export function withdrawLongMessage(thread: Thread, refusal: ProviderError): void {
  const message = largestUnanswered(thread.events);
  if (!message || message.tokens < contextSize(thread.events) / 2) throw refusal;
  thread.append({ type: "withdrawal", event: message.id });
  const text = `A message of about ${plural(message.tokens, "token")} is too long, so the chat goes on without it. Shorten it, or put it in a file.`;
  const last = inContext(thread.events).findLast(({ type }) => ["user", "assistant", "tool_result"].includes(type));
  if (!last || last.type === "assistant") throw new ProviderError("overflow", `${text} ${refusal.message}`);
  thread.append({ type: "notice", text });
}

function store(thread: Thread, reply: Reply, model: string): Reply {
  const content = reply.stop === "discarded" ? [] : reply.content;
  const calls = callsOf(content);
  if (calls.length > 0) {
    // Some servers number calls from zero in every reply.
    const taken = new Set<string>();
    for (const event of thread.transcript.events) {
      if (event.type === "assistant") for (const call of callsOf(event.content)) taken.add(call.id);
    }
    for (const call of calls) {
      const stem = /^(.+:)\d+$/.exec(call.id)?.[1];
      for (let next = taken.size; taken.has(call.id); next++) {
        call.id = stem ? stem + next : `call_${randomUUID().slice(-12)}`;
      }
      taken.add(call.id);
    }
  }
  thread.append({ type: "assistant", content, stop: reply.stop, model });
  return { ...reply, content };
}

/** The window is not full yet, so a failure costs only the summary. False if it is not worth trying again. */
async function tryToCompact(run: Run, provider: Provider): Promise<boolean> {
  try {
    await compact(run, provider);
    return true;
  } catch (error) {
    run.signal.throwIfAborted();
    if (error instanceof Halt) throw error;
    run.turn.thread.append({ type: "notice", text: `The chat could not be compacted. ${messageOf(error)}` });
    return false;
  }
}
