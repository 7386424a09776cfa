import { reasonForDenial } from "../agent/approval";
import { type ChatEvent, callsOf, textOf } from "../agent/events";

/** The tools that speak to the user, with the input that holds their words. */
const ASKING: Record<string, string> = { ExitPlanMode: "plan", AskUser: "question" };

/** A chat as a document: what was said, and each call with its diff or output. */
export function toMarkdown(title: string, events: ChatEvent[]): string {
  return `${[`# ${title}`, ...events.flatMap(paragraphs)].join("\n\n")}\n`;
}

/** What the user or the model has written in an event, plans and questions included. */
export function wordsOf(event: ChatEvent): string[] {
  if (event.type === "user") return [event.text];
  if (event.type === "answer") return [event.edited ? event.asked : "", event.text ?? ""];
  if (event.type === "tool_result") return [reasonForDenial(event) ?? ""];
  if (event.type !== "assistant") return [];
  const asked = callsOf(event.content).map(({ name, input }) => input[ASKING[name] ?? ""]);
  return [textOf(event.content), ...asked.filter((text) => typeof text === "string")];
}

function paragraphs(event: ChatEvent): string[] {
  switch (event.type) {
    case "user":
      return [
        "## You",
        ...event.attachments.map(({ label }) => `Attached: ${code(label)}`),
        event.text,
        "## Ask Agent",
      ];
    case "assistant":
      return wordsOf(event).filter(Boolean);
    case "answer":
      // One that belongs to a call is in that call's result.
      return event.callId ? [] : wordsOf(event).filter(Boolean).map(quoted);
    case "tool_result": {
      const state = event.status === "ok" ? "" : ` (${event.status})`;
      const body = event.diff ? fenced(event.diff.trimEnd(), "diff") : fenced(textOf(event.content).trimEnd(), "text");
      return [`**${event.name}** ${code(event.subject)}${state}`, body];
    }
    case "notice":
      return [quoted(event.text)];
    case "error":
      return [quoted(`Error: ${event.message}`)];
    default:
      return [];
  }
}

function quoted(text: string): string {
  return text.replace(/^/gm, "> ");
}

function code(text: string): string {
  const ticks = ticksAround(text, 1);
  return text && `${ticks} ${text.replace(/\s+/g, " ")} ${ticks}`;
}

export function fenced(text: string, language: string): string {
  const ticks = ticksAround(text, 3);
  return `${ticks}${language}\n${text}\n${ticks}`;
}

/** More backticks than any run in the text, so that the text cannot close its own block. */
function ticksAround(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}
