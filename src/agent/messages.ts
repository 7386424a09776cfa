import { type Block, type ChatEvent, callsOf, type Part, textOf, textPart, type UserMessage } from "./events";
import type { Message, ResultPart } from "./provider";
import type { Thread } from "./transcript";

export function withoutWithdrawn(events: ChatEvent[]): ChatEvent[] {
  const withdrawn = events.filter((event) => event.type === "withdrawal").map(({ event }) => event);
  return withdrawn.length > 0 ? events.filter(({ id }) => !withdrawn.includes(id)) : events;
}

/** The events that the model still sees: the last compaction, and what it did not replace. */
export function inContext(all: ChatEvent[]): ChatEvent[] {
  const events = withoutWithdrawn(all);
  const compaction = events.findLast((event) => event.type === "compaction");
  if (!compaction) return events;
  const from = compaction.keepFrom ?? compaction.id;
  return [compaction, ...events.filter((event) => event.id >= from && event.type !== "compaction")];
}

/** The model's view of a thread. Appending events only appends to it, until an epoch or a compaction. */
export function toMessages(events: ChatEvent[], vision: boolean): Message[] {
  const epoch = events.findLast((event) => event.type === "epoch" || event.type === "compaction")?.id ?? 0;
  const epochs = events.filter((event) => event.type === "epoch");
  const drops = epochs.filter(({ dropImages }) => dropImages);
  const imagesFrom = Math.max(0, ...drops.map(({ id, keepFrom = id }) => keepFrom));
  const lastOfAnother = epochs.findLastIndex(({ origin }) => origin !== epochs.at(-1)?.origin);
  const modelFrom = epochs[lastOfAnother + 1]?.id ?? 0;
  const messages: Message[] = [];
  let callIds: string[] = [];
  let results = new Map<string, ResultPart>();
  let parts: Part[] = [];

  const endUserMessage = (): void => {
    const content = [...callIds.flatMap((id) => results.get(id) ?? []), ...parts];
    if (content.length > 0) messages.push({ role: "user", content });
    results = new Map();
    parts = [];
  };

  for (const event of inContext(events)) {
    const images = vision && event.id > imagesFrom;
    const idOf = (id: string): string => (event.id > modelFrom ? id : plainId(id));
    if (event.type === "assistant") {
      const content = replayable(event.content, event.id > epoch).map((block) =>
        block.type === "tool_call" ? { ...block, id: idOf(block.id) } : block,
      );
      if (content.length === 0) continue;
      endUserMessage();
      callIds = callsOf(content).map((call) => call.id);
      const previous = messages.at(-1);
      if (previous?.role === "assistant") previous.content.push(...content);
      else messages.push({ role: "assistant", content });
    } else if (event.type === "tool_result") {
      const isError = event.status !== "ok";
      const content = sendable(event.content, images && !isError);
      if (content.length === 0) content.push(textPart("(no output)"));
      const callId = idOf(event.callId);
      results.set(callId, { type: "tool_result", callId, name: event.name, content, isError });
    } else {
      parts.push(...sendable(userParts(event), images));
    }
  }
  endUserMessage();
  return messages;
}

/** What an event adds to the user's side of the conversation, tool results aside. */
export function userParts(event: ChatEvent): Part[] {
  if (event.type === "user") return messageParts(event);
  if (event.type === "note") return [textPart(`<system-reminder>\n${event.text}\n</system-reminder>`)];
  return event.type === "compaction" ? [textPart(event.summary)] : [];
}

/** Appends a note, unless the last one with this key that the model can still see says the same. */
export function noteOnce(thread: Thread, key: string, text: string): void {
  if (lastNote(thread, key) !== text) thread.append({ type: "note", key, text });
}

export function lastNote(thread: Thread, key: string): string | undefined {
  const note = inContext(thread.events).findLast((event) => event.type === "note" && event.key === key);
  return note?.type === "note" ? note.text : undefined;
}

function messageParts({ text, attachments }: UserMessage): Part[] {
  const attached = attachments.flatMap(({ label, content }) => [
    textPart(`<attachment name=${JSON.stringify(label)}>\n${textOf(content)}\n</attachment>`),
    ...content.filter((part) => part.type === "image"),
  ]);
  return [...attached, textPart(text)];
}

function sendable(parts: Part[], images: boolean): Part[] {
  return parts.flatMap((part): Part[] => {
    if (part.type === "image") return [images ? part : textPart("[An image is left out: the model cannot take it.]")];
    return /\S/.test(part.text) ? [textPart(part.text)] : [];
  });
}

function replayable(content: Block[], sameEpoch: boolean): Block[] {
  const own = sameEpoch ? content : content.filter((block) => block.type !== "thinking").map(withoutOpaque);
  const blocks = own.filter((block) => block.type === "tool_call" || block.opaque || /\S/.test(block.text));
  // Services reject a message that ends in thinking.
  while (blocks.at(-1)?.type === "thinking") blocks.pop();
  return blocks;
}

/** A model gets its own calls' ids back unchanged, and another model's in the form that every service takes. */
function plainId(id: string): string {
  return id.replace(/[^\w-]/g, "_").slice(-40);
}

function withoutOpaque({ opaque, ...block }: Block): Block {
  return block;
}
