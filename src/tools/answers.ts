import type { Thread } from "../agent/transcript";
import type { Mode } from "../permissions/policy";
import type { Answer, PlanReview, Question } from "../ports/user";

/**
 * Keeps what the user has said to a question or a plan, carries out an approval, and words it for the model.
 * `usual` is the mode of a chat in which none was chosen.
 */
export function recordAnswer(
  thread: Thread,
  request: Question | PlanReview,
  answer: Answer,
  usual: Mode,
  callId?: string,
): string {
  const { choice, text } = answer;
  const accepted = choice !== "deny";
  const asked = request.kind === "plan" ? (answer.plan ?? request.plan) : request.question;
  const edited = request.kind === "plan" && asked !== request.plan;
  thread.append({ type: "answer", to: request.kind, callId, asked, edited, accepted, text });
  if (request.kind === "question") {
    if (accepted && text) return `The user answered: ${text}`;
    return `There is no answer. Use your judgement, and say what you assumed. ${text ?? ""}`.trim();
  }
  const version = edited ? `\n\nThe user has edited the plan. This version replaces yours:\n\n${asked}` : "";
  if (!accepted) return `The plan is not approved. ${text ?? "Ask the user what should change."}${version}`;
  const modes = thread.events.flatMap((event) => (event.type === "mode" ? [event.mode] : []));
  const earlier = modes.findLast((mode) => mode !== "plan") ?? usual;
  const chosen = choice === "always" ? "acceptEdits" : "default";
  thread.append({ type: "mode", mode: earlier === "auto" ? earlier : chosen });
  return `The user approved the plan. Carry it out.${text ? `\n\nThe user adds: ${text}` : ""}${version}`;
}
