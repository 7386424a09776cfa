import { signal } from "@preact/signals";
import {
  type Draft,
  EMPTY_DRAFT,
  type Field,
  type Fields,
  isBlank,
  joinDrafts,
  keyOf,
  type Mention,
  type Seen,
  type ToPanel,
} from "../view/protocol";
import { editor } from "./host";
import { save } from "./unsaved";

/** What the user has written, as the chat keeps it. The copy is here only so that typing need not wait for the host. */
const fields = signal<Fields>({ message: joinDrafts(EMPTY_DRAFT, { ...EMPTY_DRAFT, ...editor.getState() }) });
let seen: Seen = { chatId: "", given: 0 };
let lastTime = 0;

function nextTime(): number {
  lastTime = Math.max(lastTime + 1, Date.now());
  return lastTime;
}

export function draftIn(field: Field): Draft | undefined {
  return fields.value[field];
}

export function write(field: Field, change: Partial<Draft> | undefined): void {
  const draft = change && { ...EMPTY_DRAFT, ...draftIn(field), ...change };
  fields.value = { ...fields.value, [field]: draft };
  void save({ kind: "write", field, draft: draft ?? null, seen, at: nextTime() });
}

/** Sends the message box and empties it, as one step for the host. */
export function sendMessage(active: Mention | null): void {
  void save({ kind: "send", draft: draftIn("message") ?? EMPTY_DRAFT, active, seen, at: nextTime() });
  fields.value = { ...fields.value, message: EMPTY_DRAFT };
}

export function onGiven(draft: Draft): void {
  // It was meant for the page before this one, and will be among the fields.
  if (!seen.chatId) return;
  seen = { ...seen, given: seen.given + 1 };
  fields.value = { ...fields.value, message: joinDrafts(draftIn("message") ?? EMPTY_DRAFT, draft) };
}

/** Turns to a chat. What was typed after the host had left the last one was meant for this one. */
export function onFields(news: ToPanel & { type: "fields" }): void {
  const { text, mentions } = draftIn("message") ?? EMPTY_DRAFT;
  const { left } = news;
  const since = {
    text: left.text.startsWith(text) ? "" : text.slice(text.startsWith(left.text) ? left.text.length : 0),
    mentions: mentions.filter((mention) => !left.mentions.map(keyOf).includes(keyOf(mention))),
  };
  seen = news.seen;
  fields.value = news.fields;
  editor.setState({ chatId: seen.chatId });
  if (!isBlank(since)) write("message", joinDrafts(since, news.fields.message ?? EMPTY_DRAFT));
}
