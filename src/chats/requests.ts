import { randomUUID } from "node:crypto";
import { visible } from "../permissions/visible";
import type { Answer, Approval, Request } from "../ports/user";
import { abortable } from "../util";

export type PendingRequest = Request & { id: string };

/** An approval in words that hide nothing: the tool, and the files or else exactly what would happen. */
export function whatIsAsked({ calls, proposals, detail }: Approval): { name: string; files: string[]; detail: string } {
  return {
    name: visible(calls[0]?.name ?? ""),
    files: proposals.map(({ place, before }) => visible(`${place.label}${before === undefined ? " (new)" : ""}`)),
    detail: visible(detail || calls.map((call) => call.subject).join("\n")),
  };
}

/** What a chat is waiting for. It belongs to the chat, so a dialog, the panel and a diff all answer the same thing. */
export class Requests {
  private readonly waiting = new Map<string, { request: PendingRequest; resolve(answer: Answer): void }>();

  constructor(private readonly changed: () => void) {}

  list(): PendingRequest[] {
    return [...this.waiting.values()].map(({ request }) => request);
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
