import type { Attachment, UserMessage } from "../agent/events";
import { type Draft, EMPTY_DRAFT, type Mention } from "../ports/draft";
import type { Answer } from "../ports/user";
import { recordAnswer } from "../tools/answers";
import type { Chat } from "./chat";
import type { PendingRequest } from "./requests";
import { expandSlash, type SlashCommand } from "./slash";

/** What a front adds to the sending of a message. */
export interface Sender {
  /** `moved` is told if a command puts another chat in this one's place. */
  commands(moved: (to: Chat) => void): Promise<SlashCommand[]>;
  attach(draft: Draft): Promise<Attachment[]>;
}

/** What the user can answer, the first in front. */
export function waitingIn(chat: Chat): PendingRequest[] {
  const { unanswered } = chat.drafts;
  return unanswered ? [unanswered] : chat.requests;
}

/**
 * Sends what was written in the box: as a command, as the answer to a waiting question or plan, or as a message.
 * Whatever is not sent goes back into the box.
 */
export function submit(from: Chat, draft: Draft, sender: Sender): Promise<void> {
  const [request] = waitingIn(from);
  const send = async (): Promise<Draft> => {
    let chat = from;
    const text = await expandSlash(draft.text, () => sender.commands((to) => (chat = to)));
    const isCommand = text !== draft.text;
    if (isCommand && !text) {
      const moved = ({ held, ...chip }: Mention): Mention => (held ? chat.drafts.hold(from.drafts.held(held)) : chip);
      chat.drafts.give({ text, mentions: draft.mentions.map(moved) });
      return EMPTY_DRAFT;
    }
    const attachments = await sender.attach(draft);
    if (chat.drafts.closed) return draft;
    if (text && !isCommand && request && request.kind !== "approval" && waitingIn(chat).includes(request)) {
      const named = attachments.filter(({ mention }) => mention?.kind !== "open");
      // A turn that this starts reads nothing before the answer has been added too.
      const answered = answer(chat, request.id, { choice: request.kind === "plan" ? "deny" : "allow", text });
      await Promise.all([answered, named.length > 0 && deliver(chat, { text: "", attachments: named })]);
    } else await deliver(chat, { text, attachments });
    return EMPTY_DRAFT;
  };
  return from.drafts.whileSending(draft, send);
}

/** Sends a message at once, and resolves when the log has it. */
function deliver(chat: Chat, { text, attachments }: UserMessage): Promise<void> {
  return new Promise((resolve) => {
    const listener = chat.transcript.updates.on(({ type }) => {
      if (type !== "user" && type !== "queue" && type !== "result") return;
      listener.dispose();
      resolve();
    });
    void chat.send(text, attachments);
  });
}

/** Answers a request, together with what the user has written in its card and in its plan. */
export async function answer(chat: Chat, id: string, given: Answer): Promise<void> {
  const request = waitingIn(chat).find((other) => other.id === id);
  if (!request) return chat.drafts.give({ text: given.text ?? "", mentions: [] });
  // An approval has no use for a reason for denying, so that goes into the box when its card has gone.
  const unused = request.kind === "approval" && given.choice !== "deny";
  const written = unused ? undefined : chat.drafts.take(`answer:${id}`)?.text.trim();
  const text = [given.text, written].filter(Boolean).join("\n\n") || undefined;
  const whole = { ...given, text, plan: chat.drafts.take(`plan:${id}`)?.text };
  if (request.kind === "approval" || request !== chat.drafts.unanswered) return chat.answer(id, whole);
  const { main } = chat.transcript;
  main.append({
    type: "note",
    text: `Your interrupted ${request.kind} is now answered. ${recordAnswer(main, request, whole, chat.settings.permissionMode)}`,
  });
  void chat.retry();
}

/** Moves a queued message back into the box. */
export function takeBack(chat: Chat, index: number): void {
  const message = chat.queue[index];
  if (!message) return;
  chat.drafts.give(chat.drafts.draftOf(message));
  chat.unqueue(index);
}

/** One of the user's messages, as it would stand in the box. */
export function draftAt(chat: Chat, eventId: number): Draft {
  const message = chat.transcript.events[eventId - 1];
  if (message?.type !== "user") throw new Error("Only a message of yours can be edited.");
  return chat.drafts.draftOf(message);
}

/** Sends the edited form of an earlier message in its place, if `restore` takes the chat back to there. */
export async function resend(
  chat: Chat,
  eventId: number,
  restore: () => Promise<boolean>,
  sender: Sender,
): Promise<void> {
  if (!chat.drafts.fields[`edit:${eventId}`] || !(await restore())) return;
  const draft = chat.drafts.take(`edit:${eventId}`);
  // They were written for the conversation that has just gone.
  for (let index = chat.queue.length - 1; index >= 0; index--) takeBack(chat, index);
  if (draft) await submit(chat, draft, sender);
}
