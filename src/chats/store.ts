import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { mkdir, readdir, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { type ChatEvent, textOf } from "../agent/events";
import { lock } from "./lock";
import { LogWriter, readLog } from "./log";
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
    private readonly folder: string,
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
      return new ChatFolder(id, this.path(id), {
        ...readLog(this.path(id, LOG), true),
        title: this.title(id),
        release,
      });
    } catch (error) {
      release();
      throw error;
    }
  }

  has(id: string): boolean {
    return /^[\w-]+$/.test(id) && existsSync(this.path(id, LOG));
  }

  async whenFree(id: string): Promise<void> {
    const deadline = Date.now() + LOCK_WAIT_MS;
    while (this.has(id) && Date.now() < deadline) {
      const release = lock(this.path(id));
      if (release) return release();
      await sleep(50 + Math.random() * 50);
    }
  }

  /** Newest first. */
  async list(): Promise<StoredChat[]> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const chats = await Promise.all(
      (await readdir(this.folder)).map(async (id) => {
        const file = await stat(this.path(id, LOG)).catch(() => undefined);
        return file ? [{ id, title: this.title(id), updated: file.mtimeMs }] : [];
      }),
    );
    return chats.flat().sort((a, b) => b.updated - a.updated);
  }

  /** For looking only, so it works on a chat that another window has open. */
  async read(id: string): Promise<ChatEvent[]> {
    return readLog(this.path(id, LOG), false).events;
  }

  /** The first line that the user or the model wrote that contains `words`, in any case. */
  async search(id: string, words: string): Promise<string | undefined> {
    const wanted = words.toLowerCase();
    // Reading blocks, so a search of many chats gives way between them.
    await setImmediate();
    for (const event of await this.read(id).catch(() => [])) {
      const text = event.type === "user" ? event.text : event.type === "assistant" ? textOf(event.content) : "";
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

  private title(id: string): string {
    return existsSync(this.path(id, TITLE)) ? readFileSync(this.path(id, TITLE), "utf8") : "Untitled chat";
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

/** A chat that this window writes. A new one reaches the disk with its first message. */
class ChatFolder implements ChatStorage {
  readonly events: ChatEvent[];
  title: string | undefined;
  private readonly writer: LogWriter;
  private release: (() => void) | undefined;
  private closed = false;

  constructor(
    readonly id: string,
    readonly folder: string,
    opened?: { events: ChatEvent[]; size: number; title: string; release: () => void },
  ) {
    this.events = opened?.events ?? [];
    this.title = opened?.title;
    this.release = opened?.release;
    this.writer = new LogWriter(join(folder, LOG), opened?.size, this.events.length);
  }

  save(): void {
    if (this.closed) return;
    if (!this.release) {
      const first = this.events.find((event) => event.type === "user");
      if (!first) return;
      this.title ??= titleFrom(first.text.trim() || (first.attachments[0]?.label ?? ""));
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      writeFileSync(join(this.folder, TITLE), this.title, { mode: 0o600 });
      this.release = lock(this.folder);
    }
    this.writer.save(this.events);
  }

  close(): void {
    this.closed = true;
    this.writer.close();
    this.release?.();
  }
}

function titleFrom(text: string): string {
  const line = text.slice(0, TITLE_LENGTH + 1).split("\n")[0] ?? "";
  return (line.length > TITLE_LENGTH ? `${line.slice(0, TITLE_LENGTH - 1)}…` : line).trim().toWellFormed();
}
