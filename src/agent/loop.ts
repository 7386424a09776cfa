import { randomUUID } from "node:crypto";
import { messageOf } from "../util";
import { answerOpenCalls, runCalls } from "./calls";
import { compact } from "./compaction";
import { spendsIn, total } from "./cost";
import { callsOf, type EndReason, type StopReason, type ToolCall } from "./events";
import { newErrors } from "./findings";
import { toMessages } from "./messages";
import { type Failure, type Provider, ProviderError, type Reply } from "./provider";
import { REPEATS_NOTED, REPEATS_STOPPED, Repeats } from "./repeats";
import { requestReply } from "./request";
import type { Run, Session } from "./session";
import type { Thread } from "./transcript";
import { contextSize } from "./window";

const COMPACT_AT = 0.8;
const MOST_UNUSABLE_REPLIES = 3;

/** What the model is told of calls that must not run, by the way their reply ended. */
const NOT_RUN: Partial<Record<StopReason, string>> = {
  max_tokens: "Not run: your reply was cut off at the output limit. Send the call again, in smaller pieces.",
  context_full: "Not run: your reply was cut off because the context window was full.",
  refusal: "Not run: the reply was refused.",
};

/** Streams, runs tools and feeds their results back, until the model is done or a limit is reached. */
export async function runLoop(run: Run, provider: Provider): Promise<EndReason> {
  const { session, signal, info } = run;
  const { thread } = session;
  const repeats = new Repeats();
  let mayCompact = true;
  let unusable = 0;
  let sentBack = false;

  for (let turn = 0; turn < session.settings.maxTurns; turn++) {
    signal.throwIfAborted();
    await session.catchUp(thread, info);
    if (mayCompact && !overBudget(session) && contextSize(thread.events) > info.contextWindow * COMPACT_AT) {
      mayCompact = await tryToCompact(run, provider);
    }
    if (overBudget(session)) return "max_cost";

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
        continue;
    }

    if (calls.length > 0) {
      if (await isStuck(run, calls, repeats)) return "repeating";
    } else if (reply.stop === "done") {
      if (reply.content.length === 0) thread.append({ type: "notice", text: "The model sent an empty reply." });
      if (!(await hasMoreToDo(run, sentBack))) return "done";
      sentBack = true;
    }
  }
  return "max_turns";
}

/** Before a turn may end: errors that its edits caused, and the Stop hooks. True if the model has been told to go on. */
export async function hasMoreToDo({ session, signal }: Run, again: boolean): Promise<boolean> {
  if (session.thread.agent) return false;
  const errors = await newErrors({ session, signal }, true);
  const text = errors ?? (await session.hooks({ name: "Stop", again }, signal)).block;
  if (text) session.thread.append({ type: "note", text });
  return Boolean(text);
}

export function overBudget({ settings, thread }: Session): boolean {
  if (settings.maxCostUsd <= 0) return false;
  return total(spendsIn(thread.transcript.events)).cost.usd >= settings.maxCostUsd;
}

/** Runs a reply's calls. True if they have been repeated so often that the turn must end. */
export async function isStuck(run: Run, calls: ToolCall[], repeats: Repeats): Promise<boolean> {
  const { session, signal } = run;
  const count = repeats.add(calls, await runCalls(run, calls));
  signal.throwIfAborted();
  const errors = await newErrors(run, false);
  if (errors) session.thread.append({ type: "note", text: errors });
  if (count === REPEATS_NOTED) {
    const text = `You have made the same call ${count} times with the same result. Try another way, or tell the user what blocks you.`;
    session.thread.append({ type: "note", text });
  }
  return count >= REPEATS_STOPPED;
}

/** Asks the model. A history that the service rejects is repaired, once for each kind of fault. */
async function nextReply(run: Run, provider: Provider): Promise<Reply> {
  const { session, signal, info } = run;
  const { thread, chatId } = session;
  const repaired = new Set<Failure>();
  for (;;) {
    const epoch = thread.last("epoch");
    if (!epoch) throw new Error("The chat has no system prompt yet.");
    const { origin, system, tools } = epoch;
    try {
      const request = { chatId, system, tools, messages: toMessages(thread.events, info.vision), signal };
      session.changes.warm();
      return await requestReply(thread, provider, request, (reply) => store(thread, reply));
    } catch (error) {
      if (!(error instanceof ProviderError) || repaired.has(error.kind)) throw error;
      repaired.add(error.kind);
      if (error.kind === "thinking" || error.kind === "image") {
        thread.append({ type: "epoch", origin, system, tools, dropImages: error.kind === "image" });
      } else if (error.kind !== "overflow" || !(await compact(run, provider))) {
        throw error;
      }
    }
  }
}

function store(thread: Thread, reply: Reply): Reply {
  const content = reply.stop === "discarded" ? [] : reply.content;
  const calls = callsOf(content);
  if (calls.length > 0) {
    // Some servers number calls from zero in every reply.
    const taken = new Set<string>();
    for (const event of thread.transcript.events) {
      if (event.type === "assistant") for (const call of callsOf(event.content)) taken.add(call.id);
    }
    for (const call of calls) {
      if (taken.has(call.id)) call.id = `call_${randomUUID().slice(-12)}`;
      taken.add(call.id);
    }
  }
  thread.append({ type: "assistant", content, stop: reply.stop });
  return { ...reply, content };
}

/** The window is not full yet, so a failure costs only the summary. False if it is not worth trying again. */
async function tryToCompact(run: Run, provider: Provider): Promise<boolean> {
  try {
    await compact(run, provider);
    return true;
  } catch (error) {
    run.signal.throwIfAborted();
    run.session.thread.append({ type: "notice", text: `The chat could not be compacted. ${messageOf(error)}` });
    return false;
  }
}
