import * as vscode from "vscode";
import type { ChangedFile } from "../../changes/review";
import type { Chat } from "../../chats/chat";
import { withNewlines } from "../../files/edits";
import { logged, within } from "../../util";
import type { Workspace } from "../../workspace/workspace";
import { loadedDocument } from "../files/open";
import type { OpenChats } from "../open-chats";
import { beforeUri } from "./diffs";
import { editorUri, recordedName, reviewOf } from "./files";

type Direction = 1 | -1;

/** The editor hears of a write at once, unless the folder is one that it does not watch. */
const RELOAD_MS = 3000;

interface Position {
  chat: Chat;
  uri: string | undefined;
  line: number;
}

/** Opens a file at its first or last hunk. Of a deleted one it shows what was there. */
export async function showFile(chat: Chat, file: ChangedFile, direction: Direction): Promise<void> {
  const hunks = (await chat.changes.review(file.uri))?.hunks ?? [];
  if (file.status === "deleted") {
    await vscode.window.showTextDocument(beforeUri(chat, file.uri));
  } else await showLine(chat, file, hunks.at(direction === 1 ? 0 : -1)?.line);
}

/** Goes to the next or previous hunk, into other files and round again. */
export async function step(chats: OpenChats, direction: Direction, from?: Position): Promise<void> {
  const { chat, uri, line } = from ?? (await cursor(chats));
  const review = uri === undefined ? undefined : await chat.changes.review(uri);
  const active = vscode.window.activeTextEditor?.document;
  if (active) await reloaded(chat.workspace, active.uri);
  const last = (active?.lineCount ?? 0) - 1;
  const hunks = review?.hunks ?? [];
  const hunk =
    direction === 1
      ? hunks.find((other) => other.line > line && line < last)
      : hunks.findLast((other) => other.line < line);
  if (review && hunk) return showLine(chat, review, hunk.line);

  // The file that was just finished is no longer listed, so the order has to come from the names.
  const files = (await chat.changes.count()).files
    .filter((file) => !file.whole && file.status !== "deleted")
    .sort((a, b) => (a.uri < b.uri ? -direction : direction));
  const next =
    files.find((file) => uri !== undefined && (direction === 1 ? file.uri > uri : file.uri < uri)) ?? files[0];
  const other = chats.inReview().find((candidate) => candidate !== chat);
  if (next) await showFile(chat, next, direction);
  else if (other && (!from || from.uri !== undefined))
    await step(chats, direction, { chat: other, uri: undefined, line: 0 });
}

async function cursor(chats: OpenChats): Promise<Position> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return { chat: chats.current, uri: undefined, line: 0 };
  const chat = (await reviewOf(chats, editor.document.uri))?.chat ?? chats.current;
  return { chat, uri: await recordedName(editor.document.uri), line: editor.selection.active.line };
}

async function showLine(chat: Chat, file: ChangedFile, line: number | undefined): Promise<void> {
  const selection = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
  const uri = await editorUri(chat, file);
  await reloaded(chat.workspace, uri);
  await vscode.commands.executeCommand("vscode.open", uri, { selection });
}

/** Waits until an open document shows what is on disk. Until then its lines, and the cursor, are about to move. */
export async function reloaded({ files, log }: Workspace, uri: vscode.Uri): Promise<void> {
  const name = uri.toString();
  const document = loadedDocument(name);
  if (!document || document.isDirty || uri.scheme !== "file" || !(await files.stat(name))) return;
  const bytes = await files.read(name).catch(logged(log, "A file in review could not be read"));
  const saved = bytes && (await files.decode(name, bytes));
  const isShown = (): boolean =>
    saved === undefined || document.isDirty || withNewlines(document.getText()) === withNewlines(saved);
  if (isShown()) return;
  let listener: vscode.Disposable | undefined;
  const shown = new Promise<void>((resolve) => {
    listener = vscode.workspace.onDidChangeTextDocument(() => isShown() && resolve());
  });
  await within(RELOAD_MS, shown);
  listener?.dispose();
}
