import { type ChatEvent, textOf } from "../agent/events";

/** A chat as a document: what was said, and each call with its diff or output. */
export function toMarkdown(title: string, events: ChatEvent[]): string {
  return `${[`# ${title}`, ...events.flatMap(paragraphs)].join("\n\n")}\n`;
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
      return [textOf(event.content)].filter(Boolean);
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
