import { type AgentEvent, type EndReason, textOf } from "../agent/events";
import { visible } from "../permissions/visible";
import { brief } from "../util";

const WIDTH = 200;

const ENDINGS: Partial<Record<EndReason, string>> = {
  refusal: "The model refused.",
  max_tokens: "The reply was cut off at the output limit.",
  max_turns: "The turn limit was reached (--max-turns).",
  max_cost: "The cost limit was reached (--max-cost).",
  repeating: "The model kept repeating itself, so it was stopped.",
  stopped: "Stopped.",
};

/** Whether the last thing written was text that did not end its line. */
let midLine = false;

/** Everything that reaches the terminal passes here, so no text of a model or a file can send it a command. */
export function write(stream: NodeJS.WriteStream, text: string): void {
  if (!text) return;
  stream.write(text.replaceAll("\r\n", "\n").replace(/\p{Cc}/gu, visible));
  midLine = !text.endsWith("\n");
}

export function endLine(): void {
  if (midLine) write(process.stdout, "\n");
}

/** Says something that is not part of the answer. The user may act on it, so no character of it is hidden. */
export function say(text: string): void {
  endLine();
  write(process.stderr, `${visible(text)}\n`);
}

/** JSON leaves some control characters as they are, and terminals obey those too. */
export function writeJson(event: AgentEvent): void {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  process.stdout.write(`${JSON.stringify(event).replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, escaped)}\n`);
}

/** Tells what the agent is doing. Its words and its errors are left to the caller. */
export function report(event: AgentEvent): void {
  const text = describe(event);
  if (text) say(event.agent ? `  ${text}` : text);
}

function describe(event: AgentEvent): string | undefined {
  switch (event.type) {
    case "tool_use":
      return `• ${event.name} ${brief(event.subject, WIDTH)}`;
    case "tool_result":
      if (event.status === "ok" || event.status === "stopped") return undefined;
      return `✗ ${event.name} ${brief(event.subject, WIDTH)}: ${brief(textOf(event.content), WIDTH)}`;
    case "retry":
      return `${event.message} Trying again in ${Math.max(0, Math.round((event.at - Date.now()) / 1000))} s.`;
    case "compacting":
      return "Compacting the conversation.";
    case "notice":
      return event.text;
    case "result":
      return ENDINGS[event.reason];
    default:
      return undefined;
  }
}
