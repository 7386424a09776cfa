import type { UserMessage } from "../agent/events";
import { withoutWithdrawn } from "../agent/messages";
import type { Thread } from "../agent/transcript";
import type { Hooks } from "../hooks/events";

/**
 * What waits for the agent's next step: the user's messages, and notes. Appended at once, they would land in front of
 * a reply that was written without them.
 */
export class Inbox {
  messages: UserMessage[];
  private stored: UserMessage[];
  private readonly notes: string[] = [];

  constructor(
    private readonly thread: Thread,
    private readonly changed: () => void,
  ) {
    this.stored = thread.transcript.events.findLast((event) => event.type === "queue")?.messages ?? [];
    this.messages = this.stored;
  }

  /** A message that starts a turn is delivered straight away, so only one that has to wait is worth a `save`. */
  add(message: UserMessage): void {
    this.messages = [...this.messages, message];
  }

  remove(message: UserMessage | undefined): void {
    this.messages = this.messages.filter((other) => other !== message);
    this.save();
  }

  save(): void {
    const { messages, stored } = this;
    this.stored = messages;
    if (stored !== messages && stored.length + messages.length > 0) this.thread.append({ type: "queue", messages });
    this.changed();
  }

  /** If a hook or the service refused all that the last turn was to answer, puts that back for another try. */
  takeBackRefused(): void {
    const { events } = this.thread;
    const results = events.filter((event) => event.type === "result");
    const turn = events.filter(({ id }) => id > (results.at(-2)?.id ?? 0));
    if (withoutWithdrawn(turn).some(({ type }) => type === "user" || type === "assistant")) return;
    for (const event of turn) {
      if (event.type === "user") this.add({ text: event.text, attachments: event.attachments });
      if (event.type === "notice" && event.blocked) this.add(event.blocked);
    }
  }

  addNote(text: string): void {
    this.notes.push(text);
  }

  deliverNotes(): void {
    for (const text of this.notes.splice(0)) this.thread.append({ type: "note", text });
  }

  /** Moves everything into the conversation. False if hooks let no message through. */
  async deliver(hooks: Hooks, signal: AbortSignal): Promise<boolean> {
    this.deliverNotes();
    let delivered = false;
    for (let message = this.messages[0]; message; message = this.messages[0]) {
      const { block, context } = await hooks({ name: "UserPromptSubmit", prompt: message.text }, signal);
      if (!this.messages.includes(message)) continue;
      if (block) {
        const text = `A hook blocked your message: ${block}\n\n${message.text}`;
        this.thread.append({ type: "notice", text, blocked: message });
      } else {
        this.thread.append({ type: "user", ...message });
        if (context) this.thread.append({ type: "note", text: context });
        delivered = true;
      }
      this.remove(message);
    }
    return delivered;
  }
}
