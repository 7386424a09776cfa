import * as vscode from "vscode";
import type { Selection, Versions } from "../../changes/undo";
import type { Chat } from "../../chats/chat";
import type { WhatToRestore } from "../../chats/restore";
import { oneAtATime } from "../../util";
import { showError } from "../log";
import type { OpenChats } from "../open-chats";
import type { Panel } from "../panel/services";
import { Diffs } from "./diffs";
import { followFiles, reviewOf } from "./files";
import { hunkAt, Marks } from "./marks";
import { reloaded, showFile, step } from "./navigation";
import { contextKey } from "./tabs";
import { compare, redo, restore, undoLastTurn, undoSelection } from "./undo";

/** The panel and the lenses say what they mean. A title bar passes its editor's URI, a key or the palette nothing. */
type Target = (Selection & { chatId?: string }) | vscode.Uri | undefined;
type Action = (chat: Chat, selection: Selection) => Promise<void>;

/** Marks are redrawn at most this often while edits or keystrokes come in. */
const REDRAW_MS = 60;

export function registerReview(context: vscode.ExtensionContext, chats: OpenChats, panel: Panel): void {
  const marks = new Marks(context, chats);
  const diffs = new Diffs(context, chats);
  const setPending = contextKey("askAgent.hasChanges");
  const drawing = oneAtATime();
  // A key that comes early must find the cursor where the one before it leaves it.
  const inOrder = oneAtATime();
  let waiting = false;
  let open: Chat[] = [];

  function redraw(): void {
    if (waiting) return;
    waiting = true;
    const draw = async (): Promise<void> => {
      waiting = false;
      setPending(chats.inReview().length > 0);
      chats.rememberReview();
      await Promise.all([diffs.refresh(), marks.refresh()]);
    };
    setTimeout(() => drawing(draw).catch(showError), REDRAW_MS);
  }

  function chatOf(target: Target): Chat {
    if (!(target instanceof vscode.Uri)) return panel.chatOf(target);
    return chats.get(target.scheme === "multi-diff-editor" ? diffs.chatId : undefined);
  }

  /** With nothing to review in the chat that the user is in, they can only mean another. */
  async function chatInReview(target: Target): Promise<Chat> {
    const chat = chatOf(target);
    return (await chat.changes.count()).files.length > 0 ? chat : (chats.inReview()[0] ?? chat);
  }

  const onChanges =
    (action: Action, choose: (target: Target) => Chat | Promise<Chat> = chatOf) =>
    async (target: Target): Promise<void> => {
      const chat = await (target ? chatOf(target) : choose(target));
      await action(chat, target instanceof vscode.Uri ? {} : { uri: target?.uri, hunk: target?.hunk });
      if (chat.id === (diffs.chatId ?? chat.id) && (await chat.changes.count()).files.length === 0) await diffs.close();
    };

  const onFile =
    (action: Action) =>
    async (target: Target): Promise<void> => {
      const uri = target instanceof vscode.Uri ? target : vscode.window.activeTextEditor?.document.uri;
      const found = uri && (await reviewOf(chats, uri));
      if (found) await action(found.chat, { uri: found.review.uri });
    };

  /** From the keyboard it takes the hunk at the cursor, never one out of sight, and goes on to the next. */
  const onHunk =
    (action: Action) =>
    async (target: Target): Promise<void> => {
      if (target && "hunk" in target) return onChanges(action)(target);
      return inOrder(() => atCursor(action));
    };

  async function atCursor(action: Action): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (editor) await reloaded(chats.workspace, editor.document.uri);
    const found = editor && (await reviewOf(chats, editor.document.uri));
    if (!editor || !found) return;
    const { chat, review } = found;
    const hunk = hunkAt(review, editor.selection.active.line, editor.document);
    if (hunk) await action(chat, { uri: review.uri, hunk: review.divisible ? hunk : undefined });
    await step(chats, 1, hunk && { chat, uri: review.uri, line: hunk.line - 1 });
  }

  const keep: Action = (chat, selection) => chat.changes.keep(selection);
  const commands: Record<string, (target: never) => Promise<unknown>> = {
    async reviewChanges(target: Target) {
      const chat = await chatInReview(target);
      const { files } = await chat.changes.count();
      const file = files.find(({ uri }) => !(target instanceof vscode.Uri) && uri === target?.uri);
      if (file) await showFile(chat, file, 1);
      else if (files.length > 0) await diffs.showAll(chat, files);
      else void vscode.window.showInformationMessage("No changes are waiting for review.");
    },
    keepChanges: onChanges(keep, chatInReview),
    undoChanges: onChanges(undoSelection, chatInReview),
    keepFile: onFile(keep),
    undoFile: onFile(undoSelection),
    keepHunk: onHunk(keep),
    undoHunk: onHunk(undoSelection),
    nextHunk: () => inOrder(() => step(chats, 1)),
    previousHunk: () => inOrder(() => step(chats, -1)),
    undoLastTurn: onChanges(undoLastTurn),
    redo: (target: Target) => redo(chatOf(target)),
    previewUndo: (target: { verb: string; versions: Versions[] }) => diffs.preview(target.verb, target.versions),
    compare: (target: { chatId: string; eventId: number }) => compare(chatOf(target), target.eventId),
    restore: (target: { chatId?: string; eventId: number; what: WhatToRestore }) =>
      restore(chatOf(target), target.eventId, target.what),
  };

  context.subscriptions.push(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`askAgent.${name}`, (target: never) => withSpinner(run(target).catch(showError))),
    ),
    followFiles(chats),
    panel.shown.on(() => chats.current.changes.warm({ ifSmall: true })),
    chats.reviewChanged.on(redraw),
    chats.changed.on(() => {
      const now = [chats.current, ...chats.all()];
      if (now.length !== open.length || now.some((chat, index) => chat !== open[index])) redraw();
      open = now;
    }),
    vscode.window.onDidChangeVisibleTextEditors(redraw),
  );
  redraw();
}

/** Thousands of files take seconds. The editor shows nothing for work that ends at once. */
function withSpinner<T>(work: Promise<T>): Thenable<T> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: "Ask Agent" }, () => work);
}
