// What a small model is sent: the last few exchanges as prose, then one message with the material and one question.
import { posix } from "node:path";
import { type ChatEvent, type EventOf, textOf, textPart } from "../../agent/events";
import { inContext } from "../../agent/messages";
import type { Message } from "../../agent/provider";
import type { Run } from "../../agent/turn";
import { outputLimit } from "../../agent/window";
import { clip } from "../../util";
import type { Span } from "./blocks";

const SYSTEM = "You are a careful programmer. You work on the user's project.";
const EARLIER_EXCHANGES = 3;

/** A file, or a part of one, as the model is shown it. */
export interface View extends Span {
  title: string;
  path: string;
  lines: string[];
}

/** A function writes the whole message around the user's request, and no material goes with it. */
export type Question = string | ((request: string) => string);

export interface Material {
  message: EventOf<"user">;
  views: View[];
  steps: string[];
}

export function systemOf({ turn }: Run): string {
  const { systemPrompt, appendSystemPrompt } = turn.settings();
  return [systemPrompt || SYSTEM, appendSystemPrompt].filter(Boolean).join("\n\n");
}

/** The question comes last, so that the server's cache holds from one to the next. */
export function messagesOf({ turn, info }: Run, { message, views, steps }: Material, question: Question): Message[] {
  const limit = outputLimit(info);
  const events = inContext(turn.thread.events);
  const { earlier, request } = exchangesIn(events, message, limit / 8);
  if (typeof question !== "string")
    return [...earlier, { role: "user", content: [textPart(question(request).toWellFormed())] }];
  const notes = events.filter((event) => event.type === "note");
  const instructions = new Map(
    notes.flatMap(({ key, text }) => (key?.startsWith("instructions:") ? [[key, text]] : [])),
  );
  const news = notes.filter(({ key, id }) => !key && id > message.id).map(({ text }) => text);
  const { attachments } = message;
  const sections = [
    clip([...instructions.values()].join("\n\n"), limit / 2),
    clip(attachments.map(({ content }) => textOf(content)).join("\n\n"), limit),
    ...views.map((view) => `${view.title}:\n${fenced(view)}`),
    `Request: ${request}`,
    ...steps.slice(-3),
    clip(news.slice(-2).join("\n\n"), limit / 2),
    question,
  ];
  const images = attachments.flatMap(({ content }) => content.filter(({ type }) => info.vision && type === "image"));
  const content = [...images, textPart(sections.filter(Boolean).join("\n\n").toWellFormed())];
  return [...earlier, { role: "user", content }];
}

/** Messages that the user sent during one turn make one request. */
function exchangesIn(
  events: ChatEvent[],
  message: EventOf<"user">,
  limit: number,
): { earlier: Message[]; request: string } {
  const earlier: Message[] = [];
  let asked: string[] = [];
  for (const event of events) {
    if (event.type === "user") asked.push(event.text);
    if (event.type !== "result" || event.id > message.id || asked.length === 0) continue;
    earlier.push({ role: "user", content: [textPart(clip(asked.join("\n"), limit) || "(attachments)")] });
    earlier.push({ role: "assistant", content: [textPart(clip(event.text, limit) || "(stopped)")] });
    asked = [];
  }
  return { earlier: earlier.slice(-2 * EARLIER_EXCHANGES), request: asked.join("\n") || message.text };
}

export function fenced({ path, lines }: Pick<View, "path" | "lines">): string {
  return `\`\`\`${posix.extname(path).slice(1)}\n${lines.join("\n")}\n\`\`\``;
}
