import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { mkdir, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type ChatEvent, textOf } from "../agent/events";
import type { ChatStorage } from "./chat";
import { lock } from "./lock";
import { LogWriter, readLog } from "./log";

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
  constructor(private readonly folder: string) {}

  create(): ChatStorage {
    const id = randomUUID();
    return new ChatFolder(id, join(this.folder, id));
  }

  async open(id: string): Promise<ChatStorage> {
    const folder = join(this.folder, id);
    const release = await this.claim(id);
    try {
      const [log, title] = await Promise.all([readLog(join(folder, LOG), true), this.title(id)]);
      return new ChatFolder(id, folder, { ...log, title, release });
    } catch (error) {
      release();
      throw error;
    }
  }

  /** Newest first. */
  async list(): Promise<StoredChat[]> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const chats = await Promise.all(
      (await readdir(this.folder)).map(async (id) => {
        const file = await stat(join(this.folder, id, LOG)).catch(() => undefined);
        return file ? [{ id, title: await this.title(id), updated: file.mtimeMs }] : [];
      }),
    );
    return chats.flat().sort((a, b) => b.updated - a.updated);
  }

  /** For looking only, so it works on a chat that another window has open. */
  async read(id: string): Promise<ChatEvent[]> {
    return (await readLog(join(this.folder, id, LOG), false)).events;
  }

  /** The first line that the user or the model wrote that contains `words`, in any case. */
  async search(id: string, words: string): Promise<string | undefined> {
    const wanted = words.toLowerCase();
    for (const event of await this.read(id).catch(() => [])) {
      const text = event.type === "user" ? event.text : event.type === "assistant" ? textOf(event.content) : "";
      const at = text.toLowerCase().indexOf(wanted);
      if (at >= 0) return titleFrom(text.slice(Math.max(at - 20, text.lastIndexOf("\n", at) + 1)));
    }
    return undefined;
  }

  async rename(id: string, title: string): Promise<void> {
    await writeFile(join(this.folder, id, TITLE), title, { mode: 0o600 });
  }

  /** Its snapshots and command output go with it. */
  async delete(id: string): Promise<void> {
    const release = await this.claim(id);
    await rm(join(this.folder, id), { recursive: true }).finally(release);
  }

  private title(id: string): Promise<string> {
    return readFile(join(this.folder, id, TITLE), "utf8").catch(() => "Untitled chat");
  }

  private async claim(id: string): Promise<() => void> {
    for (const deadline = Date.now() + LOCK_WAIT_MS; Date.now() < deadline; await sleep(50 + Math.random() * 50)) {
      const release = lock(join(this.folder, id));
      if (release) return release;
    }
    throw new Error("This chat is open in another window. Close it there first.");
  }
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
