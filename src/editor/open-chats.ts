import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";
import type { Chat } from "../chats/chat";
import { ChatStore } from "../chats/store";
import type { OpenOptions, Runtime } from "../runtime/runtime";
import { Emitter, isRecord, logged, parseJson } from "../util";
import type { Workspace } from "../workspace/workspace";
import { log, showError } from "./log";

/** Beside the chats. The editor's own workspace state reaches the disk seconds later, and may live in a browser. */
const WINDOW = "window.json";
/** The changes of older chats are shown again when those are opened from the history. */
const MAX_IN_REVIEW = 10;

export function windowStore({ globalStorageUri }: vscode.ExtensionContext): ChatStore {
  const workspace = vscode.workspace.workspaceFile ?? vscode.workspace.workspaceFolders?.[0]?.uri ?? "no folder";
  const key = createHash("sha256").update(workspace.toString()).digest("hex").slice(0, 16);
  const top = join(globalStorageUri.fsPath, "chats");
  return new ChatStore(join(top, key), top);
}

/**
 * The chats that this window has open. One that is not current, busy, held or waiting for review is closed, so that
 * others can open it.
 */
export class OpenChats {
  /** Fires when `current` or `all()` changes, and whenever an open chat or its jobs change. */
  readonly changed = new Emitter();
  /** Fires for each chat that is opened after the first. */
  readonly opened = new Emitter<Chat>();
  /** Fires when what waits for review in any open chat may have changed. */
  readonly reviewChanged = new Emitter();
  /** The chat in the sidebar. */
  current: Chat;
  /** The ids of the chats that have editor tabs, or had them when the window closed. */
  tabbed: string[] = [];
  /** A chat that was not yet stored comes back from a reload with a new id, and its page may hold words for the old. */
  readonly formerIds = new WeakMap<Chat, string>();

  private readonly chats = new Map<string, Chat>();
  private readonly opening = new Map<string, Promise<Chat>>();
  private readonly holds = new Set<{ chat: Chat }>();
  private reviewed: string[] = [];
  private remembered = "";

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly runtime: Runtime,
    readonly store: ChatStore,
    private readonly parts: OpenOptions,
  ) {
    this.current = this.add(runtime.open(parts));
  }

  /** The folders of this window. */
  get workspace(): Workspace {
    return this.parts.workspace;
  }

  /** Reopens the chats that were current or in review when the window closed. */
  async restore(): Promise<void> {
    const saved = parseJson(await readFile(join(this.store.folder, WINDOW), "utf8").catch(() => ""));
    // Release 0.1 kept these in the workspace state.
    const read = (key: string): unknown => (isRecord(saved) ? saved[key] : this.context.workspaceState.get(key));
    const id = String(read("currentChat"));
    const stored = (key: string): string[] =>
      [read(key)]
        .flat()
        .map(String)
        .filter((other) => this.store.has(other));
    this.reviewed = stored("chatsInReview");
    this.tabbed = stored("chatsInTabs");
    if (this.store.has(id)) await this.show(id).catch(showError);
    else {
      this.formerIds.set(this.current, id);
      this.remember();
    }
    for (const other of this.reviewed.toReversed())
      this.open(other).catch(logged(log, "A chat in review stays closed"));
  }

  all(): Chat[] {
    return [...this.chats.values()];
  }

  /** The open chats whose changes wait for review: the current one, and then the latest opened. */
  inReview(): Chat[] {
    const chats = new Set([this.current, ...this.all().toReversed()]);
    return [...chats].filter(({ changes }) => changes.has() && changes.summary().files.length > 0);
  }

  /** The open chat that a command names, or else the current one. */
  get(id?: string): Chat {
    return this.chats.get(id ?? "") ?? this.current;
  }

  /** Calls `listener` for every chat that is open now or opened later. */
  each(listener: (chat: Chat) => void): vscode.Disposable {
    this.all().forEach(listener);
    return this.opened.on(listener);
  }

  /** Starts an empty chat. Hold it to keep it open. */
  start(): Chat {
    return this.add(this.runtime.open(this.parts));
  }

  /** Starts an empty chat and makes it current. */
  create(): Chat {
    return this.makeCurrent(this.start());
  }

  /** Opens a stored chat and makes it current. */
  async show(id: string): Promise<Chat> {
    return this.makeCurrent(await this.open(id));
  }

  /** Opens a stored chat without making it current. Hold it to keep it open. */
  async open(id: string): Promise<Chat> {
    const known = this.chats.get(id) ?? this.opening.get(id);
    if (known) return known;
    const opening = this.store.whenFree(id).then(() => this.add(this.runtime.open({ ...this.parts, resume: id })));
    this.opening.set(id, opening);
    return opening.finally(() => this.opening.delete(id));
  }

  /** Keeps a chat open while something other than the sidebar shows it. */
  hold(chat: Chat): vscode.Disposable {
    const hold = { chat };
    this.holds.add(hold);
    return new vscode.Disposable(() => this.holds.delete(hold));
  }

  async delete(id: string): Promise<void> {
    const chat = this.chats.get(id);
    if (chat) {
      const closing = this.close(chat);
      if (chat === this.current) this.create();
      await closing;
    }
    await this.store.delete(id);
  }

  private add(chat: Chat): Chat {
    this.chats.set(chat.id, chat);
    chat.changed.on(() => {
      if (chat === this.current && chat.running) this.remember();
      this.changed.fire();
    });
    chat.drafts.changed.on(() => chat === this.current && this.remember());
    chat.jobs.changed.on(() => this.changed.fire());
    chat.changes.changed.on(() => this.reviewChanged.fire());
    this.opened.fire(chat);
    this.changed.fire();
    return chat;
  }

  private makeCurrent(chat: Chat): Chat {
    this.current = chat;
    this.remember();
    this.changed.fire();
    this.closeIdle();
    return chat;
  }

  closeIdle(): void {
    for (const chat of this.all()) if (this.isIdle(chat)) this.closeIfReviewed(chat).catch(showError);
  }

  private isIdle(chat: Chat): boolean {
    const busy =
      chat.running ||
      chat.drafts.sending ||
      chat.saveError ||
      chat.drafts.saveError ||
      chat.jobs.list().some((job) => job.running || job.failed);
    return !busy && chat !== this.current && ![...this.holds].some((hold) => hold.chat === chat);
  }

  private async closeIfReviewed(chat: Chat): Promise<void> {
    if (chat.changes.has()) await chat.changes.count();
    if (this.inReview().slice(0, MAX_IN_REVIEW).includes(chat)) return;
    if (this.chats.get(chat.id) !== chat || !this.isIdle(chat)) return;
    await this.close(chat);
    if (this.store.isBlank(chat.id)) await this.store.delete(chat.id);
  }

  /** Notes which chats to open again after a reload. */
  rememberReview(): void {
    this.reviewed = this.inReview().map(({ id }) => id);
    this.remember();
  }

  rememberTabs(ids: string[]): void {
    this.tabbed = ids;
    this.remember();
  }

  private remember(): void {
    const json = JSON.stringify({
      currentChat: this.current.id,
      chatsInReview: this.reviewed,
      chatsInTabs: this.tabbed,
    });
    if (json === this.remembered) return;
    try {
      mkdirSync(this.store.folder, { recursive: true, mode: 0o700 });
      writeFileSync(join(this.store.folder, WINDOW), json, { mode: 0o600 });
      this.remembered = json;
    } catch (error) {
      logged(log, "Noting which chats are open")(error);
    }
  }

  private close(chat: Chat): Promise<void> {
    this.chats.delete(chat.id);
    this.changed.fire();
    this.reviewChanged.fire();
    return chat.close();
  }
}
