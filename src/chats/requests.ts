import { randomUUID } from "node:crypto";
import type { Answer, Request } from "../ports/user";
import { abortable } from "../util";

export type PendingRequest = Request & { id: string };

/** What a chat is waiting for. It belongs to the chat, so a dialog, the panel and a diff all answer the same thing. */
export class Requests {
  private readonly waiting = new Map<string, { request: PendingRequest; resolve(answer: Answer): void }>();

  constructor(private readonly changed: () => void) {}

  list(): PendingRequest[] {
    return [...this.waiting.values()].map(({ request }) => request);
  }

  /** The approvals that the mode and the rules now give by themselves. */
  settled(): PendingRequest[] {
    return this.list().filter((request) => request.kind === "approval" && request.isSettled?.());
  }

  async ask(request: Request, signal: AbortSignal): Promise<Answer> {
    signal.throwIfAborted();
    const id = randomUUID();
    const answered = new Promise<Answer>((resolve) => this.waiting.set(id, { request: { ...request, id }, resolve }));
    this.changed();
    try {
      return await abortable(answered, signal);
    } finally {
      this.waiting.delete(id);
      this.changed();
    }
  }

  /** The first answer wins, and one to a request that was cancelled is ignored. */
  answer(id: string, answer: Answer): void {
    this.waiting.get(id)?.resolve(answer);
  }
}
