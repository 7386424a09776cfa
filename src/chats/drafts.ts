import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Attachment, UserMessage } from "../agent/events";
import type { Transcript } from "../agent/transcript";
import type { Mode } from "../permissions/policy";
import { type Draft, EMPTY_DRAFT, type Field, type Fields, isBlank, joinDrafts, type Mention } from "../ports/draft";
import type { PlanReview, Question } from "../ports/user";
import { Emitter, isRecord, messageOf, oneAtATime, parseJson } from "../util";
import type { PendingRequest } from "./requests";
import type { ChatStorage } from "./setup";

export const DRAFTS = "drafts.json";
const HELD = "held";
/** The other chips stand for what was there at one moment. */
const READ_AGAIN: Mention["kind"][] = ["file", "folder", "problems", "git", "resource"];

type Asked = (Question | PlanReview) & { id: string };

interface Saved {
  fields: Fields;
  /** Messages that have left the box, and are not yet in the log. */
  sending: Draft[];
  /** The additions to the message box from outside that its writer may not have shown, and how many came before. */
  given: Draft[];
  shown: number;
  /** When the last words were typed, by the clock of their view. */
  typedAt: number;
  asked?: Asked;
  /** Only while the chat has no log to hold it. */
  mode?: Mode;
}

interface Owner {
  transcript: Transcript;
  requests: PendingRequest[];
  running: boolean;
  changed: Emitter;
  closed: Emitter;
  setMode(mode: Mode): void;
}

export function readDrafts(folder: string): Saved {
  const path = join(folder, DRAFTS);
  const saved = existsSync(path) ? parseJson(readFileSync(path, "utf8")) : undefined;
  return { fields: {}, sending: [], given: [], shown: 0, typedAt: 0, ...(isRecord(saved) ? saved : {}) };
}

/** All that the user has written in a chat and not sent. Each change is on the disk before its method returns. */
export class Drafts {
  readonly changed = new Emitter();
  saveError: string | undefined;
  closed = false;
  private readonly saved: Saved;
  private readonly inOrder = oneAtATime();
  private interrupted: boolean;
  /** The folder may have another writer once the chat has finished closing. */
  private released = false;

  constructor(
    private readonly chat: Owner,
    private readonly storage: ChatStorage,
  ) {
    const saved = readDrafts(storage.folder);
    this.saved = { ...saved, sending: [] };
    this.interrupted = saved.asked !== undefined;
    if (saved.mode && storage.events.length === 0) chat.setMode(saved.mode);
    for (const draft of saved.sending.toReversed()) this.give(draft);
    this.tidy();
    chat.changed.on(() => this.tidy());
    chat.closed.on(() => {
      this.released = true;
    });
    chat.transcript.updates.on(({ type }) => {
      if (type === "rewind") this.interrupted = false;
    });
  }

  get fields(): Fields {
    return this.saved.fields;
  }

  get sending(): boolean {
    return this.saved.sending.length > 0;
  }

  /** The question or plan that was waiting when the chat was last closed, and can still be answered. */
  get unanswered(): Asked | undefined {
    return this.interrupted ? this.saved.asked : undefined;
  }

  get typedAt(): number {
    return this.saved.typedAt;
  }

  /** How often something has been added to the message box from outside. */
  get givenCount(): number {
    return this.saved.shown + this.saved.given.length;
  }

  givenAfter(count: number): Draft[] {
    return this.saved.given.slice(Math.max(0, count - this.saved.shown));
  }

  /** Words from a view, which had shown `given` additions. The others have crossed the words on their way. */
  typed(field: Field, draft: Draft | undefined, { given, at }: { given: number; at: number }): void {
    this.saved.typedAt = at;
    if (field === "message") {
      const crossed = this.givenAfter(given);
      Object.assign(this.saved, { given: crossed, shown: this.givenCount - crossed.length });
      this.write(field, crossed.reduce(joinDrafts, draft ?? EMPTY_DRAFT));
    } else this.write(field, draft);
  }

  write(field: Field, draft: Draft | undefined): void {
    if (field === "message") this.fields.message = draft ?? EMPTY_DRAFT;
    else if (draft) this.fields[field] = draft;
    else delete this.fields[field];
    this.save();
  }

  take(field: Field): Draft | undefined {
    const draft = this.fields[field];
    if (draft) this.write(field, undefined);
    return draft;
  }

  /** Adds to the message box. */
  give(draft: Draft): void {
    if (isBlank(draft)) return;
    this.saved.given.push(draft);
    this.write("message", joinDrafts(this.fields.message ?? EMPTY_DRAFT, draft));
  }

  /**
   * Keeps a message safe, and in its order, while `send` works. What that leaves unsent, or all if it throws, goes back
   * into the box.
   */
  async whileSending(draft: Draft, send: () => Promise<Draft>): Promise<void> {
    this.saved.sending.push(draft);
    this.save();
    let unsent = draft;
    try {
      unsent = await this.inOrder(send);
    } finally {
      this.saved.sending.splice(this.saved.sending.indexOf(draft), 1);
      this.give(unsent);
      this.save();
    }
  }

  /** Gives a chip that will send exactly this, whatever becomes of its source. */
  hold(attachment: Attachment): Mention {
    const held = `${randomUUID()}.json`;
    this.storage.reserve?.();
    mkdirSync(this.path(HELD), { recursive: true, mode: 0o700 });
    writeFileSync(this.path(HELD, held), JSON.stringify(attachment), { mode: 0o600 });
    return { kind: "pasted", label: attachment.label, ...attachment.mention, held };
  }

  held(name: string): Attachment {
    return JSON.parse(readFileSync(this.path(HELD, basename(name)), "utf8"));
  }

  /** A message as it would stand in the box. */
  draftOf({ text, attachments }: UserMessage): Draft {
    const chipOf = (attachment: Attachment): Mention => {
      const { mention } = attachment;
      return mention && READ_AGAIN.includes(mention.kind) ? mention : this.hold(attachment);
    };
    return { text, mentions: attachments.map(chipOf) };
  }

  /** Puts words whose card or row has gone into the box, and notes the mode and what is asked. */
  tidy(): void {
    const { chat, saved } = this;
    if (this.closed) return;
    if (chat.running) this.interrupted = false;
    const asked = this.unanswered ?? chat.requests.find((request) => request.kind !== "approval");
    const { main } = chat.transcript;
    const mode = main.last("user") ? undefined : main.last("mode")?.mode;
    if (asked !== saved.asked || mode !== saved.mode) {
      Object.assign(saved, { asked, mode });
      this.save();
    }
    for (const field of Object.keys(this.fields) as Field[]) {
      const [place, id] = field.split(":");
      const shown = place === "edit" ? main.events : [...chat.requests, ...(asked ? [asked] : [])];
      if (id && !shown.some((other) => String(other.id) === id)) this.give(this.take(field) ?? EMPTY_DRAFT);
    }
  }

  /** Comes before the turn is stopped, so that what is waiting then stays on the disk. */
  close(): void {
    this.closed = true;
    const drafts = [...Object.values(this.fields), ...this.saved.sending];
    const used = drafts.flatMap((draft) => draft?.mentions ?? []).map(({ held }) => held);
    for (const name of existsSync(this.path(HELD)) ? readdirSync(this.path(HELD)) : []) {
      if (!used.includes(name)) rmSync(this.path(HELD, name), { force: true });
    }
  }

  private save(): void {
    if (this.released || this.storage.temporary) return;
    try {
      this.storage.reserve?.();
      writeFileSync(this.path(`${DRAFTS}.new`), JSON.stringify(this.saved), { mode: 0o600 });
      renameSync(this.path(`${DRAFTS}.new`), this.path(DRAFTS));
      this.saveError = undefined;
    } catch (error) {
      this.saveError = `The draft could not be saved: ${messageOf(error)}`;
    }
    this.changed.fire();
  }

  private path(...names: string[]): string {
    return join(this.storage.folder, ...names);
  }
}
