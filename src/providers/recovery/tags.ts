import type { ProviderEvent } from "../../agent/provider";

type Delta = Extract<ProviderEvent, { text: string }>;

const [OPEN, CLOSE, CALL] = ["<think>", "</think>", "<tool_call>"];

/** Takes leading thinking out of a text. Some templates open the tag themselves, so that only its end is written. */
export function splitThinking(whole: string): { thinking: string; text: string } {
  const opened = whole.trimStart().startsWith(OPEN);
  const close = whole.indexOf(CLOSE);
  const before = close < 0 ? whole : whole.slice(0, close);
  const closedOnly = close >= 0 && /^\n|^$/.test(whole.slice(close + CLOSE.length)) && !/<think>|```/.test(before);
  if (!opened && !closedOnly) return { thinking: "", text: whole };
  return { thinking: before.replace(OPEN, "").trim(), text: whole.slice(before.length + CLOSE.length).trimStart() };
}

/** Sorts text as it streams: what is inside leading think tags is thinking, and a tagged call is held back. */
export class TagFilter {
  private state: "start" | "thinking" | "after" | "text" | "call" = "start";
  private held = "";
  /** All the text that has been let through. */
  shown = "";

  *push(delta: string): Generator<Delta> {
    if (this.state === "call") return;
    this.held += delta;
    if (this.state === "start") {
      const start = this.held.trimStart();
      if (OPEN.startsWith(start)) return;
      this.state = start.startsWith(OPEN) ? "thinking" : "text";
      if (this.state === "thinking") this.held = start.slice(OPEN.length);
    }
    if (this.state === "thinking") {
      const text = this.takeUntil(CLOSE, "after");
      if (text) yield { type: "thinking_delta", text };
    }
    if (this.state === "after") {
      this.held = this.held.trimStart();
      if (this.held) this.state = "text";
    }
    const text = this.state === "text" ? this.takeUntil(CALL, "call") : "";
    this.shown += text;
    if (text) yield { type: "text_delta", text };
  }

  /** Takes all that is certainly before `tag`, and moves to the state `next` if the tag is there. */
  private takeUntil(tag: string, next: TagFilter["state"]): string {
    const { held } = this;
    const found = held.indexOf(tag);
    const bracket = held.lastIndexOf("<");
    const end = found >= 0 ? found : bracket >= 0 && tag.startsWith(held.slice(bracket)) ? bracket : held.length;
    this.held = held.slice(found >= 0 ? found + tag.length : end);
    if (found >= 0) this.state = next;
    return held.slice(0, end);
  }
}
