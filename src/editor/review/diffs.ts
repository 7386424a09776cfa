import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { ChangedFile } from "../../changes/review";
import { currentState } from "../../changes/state";
import type { Versions } from "../../changes/undo";
import type { Chat } from "../../chats/chat";
import type { Files } from "../../ports/files";
import { plural } from "../../util";
import type { OpenChats } from "../open-chats";
import { editorUri } from "./files";
import { closeTabs, followActiveTab, isChangesTab } from "./tabs";

const BEFORE = "ask-agent-before";
const PREVIEW = "ask-agent-preview";
const TITLE = "Ask Agent Changes";
/** The editor opens a document for each side of each file. */
const MAX_FILES = 300;

/** The file without what waits for review, as a read-only document. */
export function beforeUri(chat: Chat, uri: string): vscode.Uri {
  const query = new URLSearchParams({ chat: chat.id, uri }).toString();
  return vscode.Uri.from({ scheme: BEFORE, path: vscode.Uri.parse(uri).path, query });
}

/** An empty document for the right side of a deleted file. A narrow diff shows the buttons of that side only. */
function goneUri(chat: Chat, uri: string): vscode.Uri {
  const before = beforeUri(chat, uri);
  return before.with({ query: `${before.query}&gone` });
}

/** The chat and the file that a document from `beforeUri` or `goneUri` stands for. */
export function fileOfBefore({
  scheme,
  query,
}: vscode.Uri): { chatId?: string; uri: string; gone: boolean } | undefined {
  const parameters = new URLSearchParams(query);
  return scheme === BEFORE
    ? { chatId: parameters.get("chat") ?? undefined, uri: parameters.get("uri") ?? "", gone: parameters.has("gone") }
    : undefined;
}

/** The diffs of files against their state before the agent's changes. They follow Keep, Undo and the user's typing. */
export class Diffs implements vscode.TextDocumentContentProvider {
  /** The chat whose changes the multi-file diff shows. */
  chatId: string | undefined;
  /** The files that it shows as new or as deleted. */
  private oneSided: ChangedFile[] = [];
  /** The sides of the latest preview, by their document's query. */
  private previewed = new Map<string, { uri: string; bytes: Uint8Array }>();
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;

  constructor(
    context: vscode.ExtensionContext,
    private readonly chats: OpenChats,
  ) {
    context.subscriptions.push(
      vscode.workspace.registerTextDocumentContentProvider(BEFORE, this),
      vscode.workspace.registerTextDocumentContentProvider(PREVIEW, {
        provideTextDocumentContent: ({ query }) => {
          const side = this.previewed.get(query);
          return side ? textOf(chats.workspace.files, side.uri, side.bytes) : "";
        },
      }),
      followActiveTab("askAgent.changesActive", (tab) => isChangesTab(tab, TITLE)),
    );
  }

  async provideTextDocumentContent(document: vscode.Uri): Promise<string> {
    const { chatId, uri = "", gone } = fileOfBefore(document) ?? {};
    const { changes, workspace } = this.chats.get(chatId);
    if (gone || !changes.has(uri)) return "";
    const review = await changes.review(uri);
    const bytes = review ? await review.baseline() : (await currentState(workspace.files, uri))?.bytes;
    return bytes ? textOf(workspace.files, uri, bytes) : "";
  }

  /** The rows of a multi-file diff are fixed, so it is opened anew if a file has come or gone against what they show. */
  async refresh(): Promise<void> {
    for (const { uri } of vscode.workspace.textDocuments) if (uri.scheme === BEFORE) this.changes.fire(uri);
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    const chat = this.chats.all().find(({ id }) => id === this.chatId);
    if (!chat || !tab || tab.isDirty || !isChangesTab(tab, TITLE)) return;
    const { files } = await chat.changes.count();
    const isOutdated = async ({ uri, status }: ChangedFile): Promise<boolean> =>
      !files.some((file) => file.uri === uri && file.status === status) &&
      (status === "created") !== !!(await chat.workspace.files.stat(uri));
    if (!(await Promise.all(this.oneSided.map(isOutdated))).includes(true)) return;
    await (files.length > 0 ? this.showAll(chat, files) : this.close());
  }

  /** Shows what an undo or a redo would make of the files. */
  async preview(verb: string, versions: Versions[]): Promise<void> {
    this.previewed = new Map();
    const side = (uri: string, bytes: Uint8Array | undefined): vscode.Uri | undefined => {
      const query = randomUUID();
      if (bytes) this.previewed.set(query, { uri, bytes });
      return bytes && vscode.Uri.from({ scheme: PREVIEW, path: vscode.Uri.parse(uri).path, query });
    };
    const rows = versions
      .slice(0, MAX_FILES)
      .map(({ uri, now, afterwards }) => [vscode.Uri.parse(uri), side(uri, now), side(uri, afterwards)]);
    await closeTabs((tab) => isChangesTab(tab, "Preview of "));
    await vscode.commands.executeCommand("vscode.changes", titled(`Preview of ${verb}`, versions.length), rows);
  }

  async showAll(chat: Chat, files: ChangedFile[]): Promise<void> {
    const rows = files.slice(0, MAX_FILES).map(async (file) => {
      const uri = await editorUri(chat, file);
      const left = file.status === "created" ? undefined : beforeUri(chat, file.uri);
      return [uri, left, file.status === "deleted" ? goneUri(chat, file.uri) : uri];
    });
    await this.close();
    this.chatId = chat.id;
    this.oneSided = files.slice(0, MAX_FILES).filter(({ status }) => status !== "changed");
    await vscode.commands.executeCommand("vscode.changes", titled(TITLE, files.length), await Promise.all(rows));
  }

  /** One with unsaved text stays, since closing it would ask what to do with that. */
  close(): Promise<void> {
    return closeTabs((tab) => isChangesTab(tab, TITLE) && !tab.isDirty);
  }
}

function titled(title: string, files: number): string {
  return files > MAX_FILES ? `${title}, the first of ${plural(files, "file")}` : title;
}

async function textOf(files: Files, uri: string, bytes: Uint8Array): Promise<string> {
  return (await files.decode(uri, bytes)) ?? `A binary file of ${plural(bytes.length, "byte")}.`;
}
