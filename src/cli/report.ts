import { type AgentEvent, type EndReason, textOf } from "../agent/events";
import { brief } from "../util";
import type { Screen } from "./screen";

const WIDTH = 200;
/** Beyond this, an unfinished block is parsed again only when a line ends, and an unfinished line is written out. */
const LONG_TEXT = 4000;

const ENDINGS: Partial<Record<EndReason, string>> = {
  refusal: "The model refused.",
  max_tokens: "The reply was cut off at the output limit.",
  max_turns: "The turn limit was reached (--max-turns).",
  max_cost: "The cost limit was reached (--max-cost).",
  repeating: "The model kept repeating itself, so it was stopped.",
  stopped: "Stopped.",
};

/** Shows a chat's events. "print" shows only the last reply, and "json" shows each event as it is. */
export class Report {
  private reply = "";
  private output = "";

  constructor(
    private readonly screen: Screen,
    private readonly form: "chat" | "print" | "json",
  ) {}

  show(event: AgentEvent): void {
    const { screen, form } = this;
    if (event.type === "error" && !event.agent) {
      this.answer("", true);
      screen.say(`Error: ${event.message}`, "red");
    }
    if (form === "json") screen.json(event);
    else this.tell(event);
  }

  private tell(event: AgentEvent): void {
    const { screen, form } = this;
    // What a command prints may be secret, and the standard error of -p often ends up in a job's log.
    const watched = form === "chat" || process.stderr.isTTY;
    if (event.type === "tool_progress" && event.output && watched) this.commandOutput(event.output, false);
    if (event.type === "tool_result") this.commandOutput("", true);
    if (!event.agent) {
      if (event.type === "text_delta" && form === "chat") this.answer(event.text, false);
      if (event.type === "assistant" || event.type === "retry") this.answer("", true);
      if (event.type === "result") this.answer(form === "print" && event.reason !== "error" ? event.text : "", true);
    }
    const text = describe(event);
    if (text) screen.say(event.agent ? `  ${text}` : text, event.type === "tool_result" ? "red" : "yellow");
  }

  private answer(text: string, end: boolean): void {
    const { screen } = this;
    if (!screen.footer && !(process.stdout.isTTY && process.stdout.hasColors())) {
      screen.plain(text);
      if (end) screen.endLine();
      return;
    }
    this.reply += text;
    if (end || this.reply.length < LONG_TEXT || text.includes("\n")) {
      // Loaded with the first words, so that the first request does not wait for it.
      const { renderMarkdown }: typeof import("./markdown") = require("./markdown");
      const { shown, rest } = renderMarkdown(this.reply, end);
      this.reply = rest;
      if (shown) screen.lines(process.stdout, end ? shown : `${shown}\n`);
    }
    screen.unfinished(this.reply);
  }

  /** Each line is marked, so that it cannot pass for one of our questions. */
  private commandOutput(text: string, end: boolean): void {
    if (!text && !this.output) return;
    const lines = (this.output + text).split("\n");
    this.output = lines.pop() ?? "";
    if (this.output && (end || this.output.length > LONG_TEXT)) {
      lines.push(this.output);
      this.output = "";
    }
    // A progress line writes over itself.
    const marked = (line: string): string => `  │ ${line.split("\r").findLast(Boolean) ?? ""}`;
    if (lines.length > 0) this.screen.say(lines.map(marked).join("\n"), "dim");
    this.screen.unfinished(this.output && marked(this.output));
  }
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
    case "mode":
      return `The mode is now ${event.mode}.`;
    case "notice":
      return event.text;
    case "result":
      return ENDINGS[event.reason];
    default:
      return undefined;
  }
}
