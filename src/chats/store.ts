import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { mkdir, readdir, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import type { ChatEvent } from "../agent/events";
import { DRAFTS, readDrafts } from "./drafts";
import { lock } from "./lock";
import { LogWriter, readLog } from "./log";
import { wordsOf } from "./markdown";
import type { ChatStorage } from "./setup";

export interface StoredChat {
  id: string;
  title: string;
  updated: number;
}

const LOG = "chat.jsonl";
/** Beside the log, so that listing a thousand chats reads none of them. */
const TITLE = "title.txt";
const TITLE_LENGTH = 80;
/** After a reload, the window's old extension host may still be ending its turn. */
const LOCK_WAIT_MS = 3000;

/** The chats of one workspace: a folder each, and no index that two windows could overwrite. */
export class ChatStore {
  constructor(
    readonly folder: string,
    /** Holds all that the front stores, also for other workspaces. */
    readonly top = folder,
  ) {}

  create(): ChatStorage {
    const id = randomUUID();
    return new ChatFolder(id, this.path(id));
  }

  /** Throws at once if the chat is open elsewhere. `whenFree` waits for that to end. */
  open(id: string): ChatStorage {
    const release = this.claim(id);
    try {
      const hasLog = this.hasLog(id);
      const log = hasLog ? readLog(this.path(id, LOG), true) : { events: [], size: 0 };
      return new ChatFolder(id, this.path(id), { ...log, hasLog, title: this.givenTitle(id), release });
    } catch (error) {
      release();
      throw error;
    }
  }

  has(id: string): boolean {
    return /^[\w-]+$/.test(id) && (this.hasLog(id) || existsSync(this.path(id, DRAFTS)));
  }

  /** Whether it is stored for no more than its mode, or a draft that has been erased. */
  isBlank(id: string): boolean {
    return this.has(id) && !this.hasLog(id) && !this.title(id);
  }

  async whenFree(id: string): Promise<void> {
    const deadline = Date.now() + LOCK_WAIT_MS;
    while (this.has(id) && Date.now() < deadline) {
      const release = lock(this.path(id));
      if (release) return release();
      await sleep(50 + Math.random() * 50);
    }
  }

  /** Newest first, with those that have only a draft. */
  async list(): Promise<StoredChat[]> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const chats = await Promise.all(
      (await readdir(this.folder)).map(async (id) => {
        const file = await stat(this.path(id, this.hasLog(id) ? LOG : DRAFTS)).catch(() => undefined);
        return file && !this.isBlank(id) ? [{ id, title: this.title(id), updated: file.mtimeMs }] : [];
      }),
    );
    return chats.flat().sort((a, b) => b.updated - a.updated);
  }

  /** For looking only, so it works on a chat that another window has open. */
  async read(id: string): Promise<ChatEvent[]> {
    return this.hasLog(id) ? readLog(this.path(id, LOG), false).events : [];
  }

  /** The first line that the user or the model wrote that contains `words`, in any case. */
  async search(id: string, words: string): Promise<string | undefined> {
    const wanted = words.toLowerCase();
    // Reading blocks, so a search of many chats gives way between them.
    await setImmediate();
    for (const event of await this.read(id).catch(() => [])) {
      const text = wordsOf(event).join("\n");
      const at = text.toLowerCase().indexOf(wanted);
      if (at >= 0) return titleFrom(text.slice(Math.max(at - 20, text.lastIndexOf("\n", at) + 1)));
    }
    return undefined;
  }

  async rename(id: string, title: string): Promise<void> {
    await writeFile(this.path(id, TITLE), title, { mode: 0o600 });
  }

  /** Its snapshots and command output go with it. */
  async delete(id: string): Promise<void> {
    await this.whenFree(id);
    const release = this.claim(id);
    await rm(this.path(id), { recursive: true }).finally(release);
  }

  private path(...names: string[]): string {
    return join(this.folder, ...names);
  }

  private hasLog(id: string): boolean {
    return existsSync(this.path(id, LOG));
  }

  /** A chat with only a draft has none, unless it was renamed. */
  private givenTitle(id: string): string | undefined {
    if (existsSync(this.path(id, TITLE))) return readFileSync(this.path(id, TITLE), "utf8");
    return this.hasLog(id) ? "Untitled chat" : undefined;
  }

  private title(id: string): string {
    return this.givenTitle(id) ?? this.draftTitle(id);
  }

  private draftTitle(id: string): string {
    const { fields, sending } = readDrafts(this.path(id));
    const words = [...sending, fields.message]
      .map((draft) => draft?.text.trim() || draft?.mentions[0]?.label)
      .find(Boolean);
    return words ? titleFrom(`Draft: ${words}`) : "";
  }

  private claim(id: string): () => void {
    if (!this.has(id)) throw new Error(`There is no stored chat ${id}.`);
    const release = lock(this.path(id));
    if (!release) throw new Error("This chat is open in another window or program. Close it there first.");
    return release;
  }
}

/** A chat that is not stored. Its folder holds copies of the user's files, so it does not outlive the program. */
export function temporaryStorage(): ChatStorage {
  const id = randomUUID();
  const folder = join(tmpdir(), `ask-agent-${id}`);
  const remove = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  process.setMaxListeners(process.getMaxListeners() + 1).on("exit", remove);
  const close = (): void => {
    process.off("exit", remove).setMaxListeners(process.getMaxListeners() - 1);
    remove();
  };
  return { id, folder, events: [], temporary: true, save: () => {}, close };
}

/** A chat that this window writes. A new one gets its log with its first message. */
class ChatFolder implements ChatStorage {
  readonly events: ChatEvent[];
  title: string | undefined;
  private readonly writer: LogWriter;
  private release: (() => void) | undefined;
  private hasLog: boolean;
  private closed = false;

  constructor(
    readonly id: string,
    readonly folder: string,
    opened?: { events: ChatEvent[]; size: number; hasLog: boolean; title?: string; release: () => void },
  ) {
    this.events = opened?.events ?? [];
    this.title = opened?.title;
    this.release = opened?.release;
    this.hasLog = opened?.hasLog ?? false;
    this.writer = new LogWriter(join(folder, LOG), opened?.size, this.events.length);
  }

  reserve(): void {
    if (this.release || this.closed) return;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    this.release = lock(this.folder);
  }

  save(): void {
    if (this.closed) return;
    if (!this.hasLog) {
      const [first] = this.events.flatMap((event) =>
        event.type === "queue" ? event.messages : event.type === "user" ? [event] : [],
      );
      if (!first) return;
      this.title ??= titleFrom(first.text.trim() || (first.attachments[0]?.label ?? ""));
      this.reserve();
      writeFileSync(join(this.folder, TITLE), this.title, { mode: 0o600 });
      this.hasLog = true;
    }
    this.writer.save(this.events);
  }

  close(): void {
    try {
      // There may be room by now for what found none.
      if (this.hasLog) this.save();
    } catch {
      // The chat has been showing that it cannot be saved.
    }
    this.closed = true;
    this.writer.close();
    this.release?.();
  }
}

function titleFrom(text: string): string {
  const line = text.slice(0, TITLE_LENGTH + 1).split("\n")[0] ?? "";
  return (line.length > TITLE_LENGTH ? `${line.slice(0, TITLE_LENGTH - 1)}…` : line).trim().toWellFormed();
}
