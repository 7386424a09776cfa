import * as vscode from "vscode";
import type { ChangedFile } from "../../changes/review";
import { currentState } from "../../changes/state";
import type { Chat } from "../../chats/chat";
import { plural } from "../../util";
import type { OpenChats } from "../open-chats";
import { editorUri } from "./files";
import { closeTabs, followActiveTab, isChangesTab } from "./tabs";

const BEFORE = "ask-agent-before";
const TITLE = "Ask Agent Changes";
/** The editor opens a document for each side of each file. */
const MAX_FILES = 300;

/** The file without what waits for review, as a read-only document. */
export function beforeUri(chat: Chat, uri: string): vscode.Uri {
  const query = new URLSearchParams({ chat: chat.id, uri }).toString();
  return vscode.Uri.from({ scheme: BEFORE, path: vscode.Uri.parse(uri).path, query });
}

/** The chat and the file that a document from `beforeUri` stands for. */
export function fileOfBefore({ scheme, query }: vscode.Uri): { chatId?: string; uri: string } | undefined {
  const parameters = new URLSearchParams(query);
  return scheme === BEFORE
    ? { chatId: parameters.get("chat") ?? undefined, uri: parameters.get("uri") ?? "" }
    : undefined;
}

/** The diffs of files against their state before the agent's changes. They follow Keep, Undo and the user's typing. */
export class Diffs implements vscode.TextDocumentContentProvider {
  /** The chat whose changes the multi-file diff shows. */
  chatId: string | undefined;
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;

  constructor(
    context: vscode.ExtensionContext,
    private readonly chats: OpenChats,
  ) {
    context.subscriptions.push(
      vscode.workspace.registerTextDocumentContentProvider(BEFORE, this),
      followActiveTab("askAgent.changesActive", (tab) => isChangesTab(tab, TITLE)),
    );
  }

  async provideTextDocumentContent(document: vscode.Uri): Promise<string> {
    const { chatId, uri = "" } = fileOfBefore(document) ?? {};
    const { changes, workspace } = this.chats.get(chatId);
    if (!changes.has(uri)) return "";
    const review = await changes.review(uri);
    const bytes = review ? await review.baseline() : (await currentState(workspace.files, uri))?.bytes;
    return bytes
      ? ((await workspace.files.decode(uri, bytes)) ?? `A binary file of ${plural(bytes.length, "byte")}.`)
      : "";
  }

  refresh(): void {
    for (const { uri } of vscode.workspace.textDocuments) if (uri.scheme === BEFORE) this.changes.fire(uri);
  }

  async showAll(chat: Chat, files: ChangedFile[]): Promise<void> {
    const rows = files.slice(0, MAX_FILES).map(async (file) => {
      const uri = await editorUri(chat, file);
      const left = file.status === "created" ? undefined : beforeUri(chat, file.uri);
      return [uri, left, file.status === "deleted" ? undefined : uri];
    });
    await this.close();
    this.chatId = chat.id;
    const title = files.length > MAX_FILES ? `${TITLE}, the first of ${plural(files.length, "file")}` : TITLE;
    await vscode.commands.executeCommand("vscode.changes", title, await Promise.all(rows));
  }

  /** One with unsaved text stays, since closing it would ask what to do with that. */
  close(): Promise<void> {
    return closeTabs((tab) => isChangesTab(tab, TITLE) && !tab.isDirty);
  }
}
