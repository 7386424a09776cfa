// A reload drops the messages that are on their way to the host. The browser's session storage is written at once and
// outlasts the reload, so each of the user's words stays there until the host has answered that it has it.
import type { Unsaved } from "../view/protocol";
import { ask } from "./host";

const PREFIX = "askAgent.unsaved ";

/** A later text of a field replaces the earlier one, but each sent message counts. */
function keyOf(change: Unsaved): string {
  return `${PREFIX}${change.seen.chatId} ${change.kind === "write" ? change.field : change.at}`;
}

function forget(change: Unsaved): void {
  if (sessionStorage.getItem(keyOf(change)) === JSON.stringify(change)) sessionStorage.removeItem(keyOf(change));
}

export async function save(change: Unsaved): Promise<void> {
  const answered = ask("save", change);
  try {
    sessionStorage.setItem(keyOf(change), JSON.stringify(change));
  } catch {
    // A text too long for the browser's storage still goes to the host.
  }
  await answered;
  forget(change);
}

/** Tells the host that the page has loaded, and hands it what an earlier page could not deliver. */
export async function announceReady(): Promise<void> {
  const keys = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
  const left = keys.map((key): Unsaved => JSON.parse(sessionStorage.getItem(key) ?? ""));
  const taken = await ask("ready", left);
  for (const change of taken ?? []) forget(change);
}
