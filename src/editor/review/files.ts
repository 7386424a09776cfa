import * as vscode from "vscode";
import type { ChangedFile, FileReview } from "../../changes/review";
import { recordedUri } from "../../changes/state";
import type { Chat } from "../../chats/chat";
import { realPath } from "../../files/disk";
import { fileUri, locate } from "../../files/paths";
import type { OpenChats } from "../open-chats";

/** A file's name in the record of changes. */
export async function recordedName(uri: vscode.Uri): Promise<string> {
  return uri.scheme === "file" ? fileUri(await realPath(uri.fsPath).catch(() => uri.fsPath)) : uri.toString();
}

/** Its name in the workspace, which differs if the folder was opened through a link. */
export async function editorUri(chat: Chat, { uri, label }: Pick<ChangedFile, "uri" | "label">): Promise<vscode.Uri> {
  const place = await locate(chat.workspace.files, label).catch(() => undefined);
  return vscode.Uri.parse(place && recordedUri(place) === uri ? place.uri : uri);
}

/** What waits for review in a file. The current chat comes before any other that is open. */
export async function reviewOf(
  chats: OpenChats,
  uri: vscode.Uri,
): Promise<{ chat: Chat; review: FileReview } | undefined> {
  const candidates = [...new Set([chats.current, ...chats.all()])].filter((chat) => chat.changes.has());
  if (candidates.length === 0) return undefined;
  const name = await recordedName(uri);
  for (const chat of candidates) {
    const review = chat.changes.has(name) ? await chat.changes.review(name).catch(() => undefined) : undefined;
    if (review) return { chat, review };
  }
  return undefined;
}

/** Tells the records of changes what the user does to files. */
export function followFiles(chats: OpenChats): vscode.Disposable {
  const { workspace } = vscode;
  const touched = async (uri: vscode.Uri, below = false): Promise<void> => {
    if (!chats.all().some((chat) => chat.changes.has())) return;
    const name = await recordedName(uri);
    for (const chat of chats.all()) chat.changes.touched(name, below);
  };
  const written = (...uris: readonly vscode.Uri[]): Promise<unknown> =>
    Promise.all(uris.map(async (uri) => chats.workspace.watcher.notByCommand(await recordedName(uri))));
  // The save waits for this, or it could be taken for what a command had done before it.
  const saving = async (uri: vscode.Uri): Promise<void> => chats.workspace.watcher.beforeWrite(await recordedName(uri));
  const saved = async (uri: vscode.Uri): Promise<void> => chats.workspace.watcher.afterWrite(await recordedName(uri));
  const renamed = ({ files }: Pick<vscode.FileRenameEvent, "files">): Promise<unknown> =>
    written(...files.flatMap(({ oldUri, newUri }) => [oldUri, newUri]));

  const watcher = workspace.createFileSystemWatcher("**");
  return vscode.Disposable.from(
    watcher,
    watcher.onDidChange(touched),
    // A folder that comes or goes is one event, without its files.
    watcher.onDidCreate((uri) => touched(uri, true)),
    watcher.onDidDelete((uri) => touched(uri, true)),
    workspace.onDidChangeTextDocument(({ document }) => document.uri.scheme !== "output" && touched(document.uri)),
    workspace.onDidCloseTextDocument(({ uri }) => touched(uri)),
    // Both ends of a write count, because a command may begin or end between them.
    workspace.onWillSaveTextDocument((event) => event.waitUntil(saving(event.document.uri))),
    workspace.onDidSaveTextDocument(({ uri }) => saved(uri)),
    workspace.onWillSaveNotebookDocument((event) => event.waitUntil(saving(event.notebook.uri))),
    workspace.onDidSaveNotebookDocument(({ uri }) => saved(uri)),
    ...[
      workspace.onWillCreateFiles,
      workspace.onDidCreateFiles,
      workspace.onWillDeleteFiles,
      workspace.onDidDeleteFiles,
    ].map((event) => event(({ files }) => written(...files))),
    workspace.onWillRenameFiles(renamed),
    workspace.onDidRenameFiles(renamed),
  );
}
