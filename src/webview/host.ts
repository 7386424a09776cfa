import type { Actions, Draft, ToHost } from "../view/protocol";

/** Release 0.1 kept the draft here, so one is still read. */
interface Saved extends Partial<Draft> {
  /** Tells the host which chat to put back in an editor tab after a reload. */
  chatId?: string;
}

declare function acquireVsCodeApi(): {
  postMessage(message: ToHost): void;
  getState(): Saved | undefined;
  setState(state: Saved): void;
};

export const editor = acquireVsCodeApi();
const waiting = new Map<number, (value: never) => void>();
let lastId = 0;

export function tell<Name extends keyof Actions>(name: Name, ...args: Parameters<Actions[Name]>): void {
  editor.postMessage({ name, args });
}

/** Answers undefined if the action failed. The host has then told the user why. */
export function ask<Name extends keyof Actions>(
  name: Name,
  ...args: Parameters<Actions[Name]>
): Promise<Awaited<ReturnType<Actions[Name]>> | undefined> {
  return new Promise((resolve) => {
    waiting.set(++lastId, resolve);
    editor.postMessage({ name, args, id: lastId });
  });
}

export function onReply(id: number, value: unknown): void {
  waiting.get(id)?.(value as never);
  waiting.delete(id);
}
