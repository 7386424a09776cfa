import { answerOpenCalls } from "../agent/calls";
import { total } from "../agent/cost";
import { type EndReason, type Fix, type Result, textOf } from "../agent/events";
import { type Failure, ProviderError } from "../agent/provider";
import { spentInTurn } from "../agent/request";
import { Thread, type Transcript } from "../agent/transcript";
import { messageOf } from "../util";

const FIXES: Partial<Record<Failure, Fix>> = {
  setup: "select_model",
  auth: "set_key",
  model: "select_model",
  billing: "select_model",
  request: "open_settings",
  unreachable: "open_settings",
  overflow: "new_chat",
};

export function reportError(thread: Thread, error: unknown): void {
  const fix = (error instanceof ProviderError && FIXES[error.kind]) || "retry";
  thread.append({ type: "error", message: messageOf(error), fix });
}

/** Ends a turn that began after the event `start`, leaving no call of any agent without a result. */
export function endTurn(transcript: Transcript, start: number, reason: EndReason, ms: number): Result {
  const events = transcript.events.slice(start);
  for (const agent of new Set(events.flatMap((event) => event.agent ?? []))) {
    answerOpenCalls(new Thread(transcript, agent));
  }
  answerOpenCalls(transcript.main);
  const replies = events.filter((event) => event.type === "assistant").filter((event) => !event.agent);
  const text = textOf(replies.at(-1)?.content ?? []);
  const models = [...new Set(replies.flatMap(({ model }) => model || []))];
  const result = { reason, text, turns: replies.length, models, ...total(spentInTurn(transcript)), ms };
  transcript.main.append({ type: "result", ...result });
  return result;
}

/** Ends the turn that was running when the program was killed, if there was one. Nothing is run again. */
export function endInterruptedTurn(transcript: Transcript): void {
  const start = transcript.events.findLastIndex((event) => event.type === "result") + 1;
  const work = transcript.events.slice(start).filter(({ type }) => ["user", "assistant", "tool_use"].includes(type));
  const [first, last] = [work[0], work.at(-1)];
  if (!first || !last) return;
  transcript.main.append({
    type: "notice",
    text: "This turn was interrupted when the window or the program closed.",
  });
  endTurn(transcript, start, "stopped", last.time - first.time);
}
