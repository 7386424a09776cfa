import { basename } from "node:path";
import * as vscode from "vscode";
import { quoted } from "../../changes/commands";
import type { Choice, Preview, Selection, Versions } from "../../changes/undo";
import type { Confirm } from "../../changes/undoing";
import type { Chat } from "../../chats/chat";
import type { WhatToRestore } from "../../chats/restore";
import { visible } from "../../permissions/visible";
import { plural } from "../../util";
import { undoList } from "../../view/undo-list";
import { plainText } from "../log";
import { showModal } from "../modal";
import { editorUri } from "./files";

const DISCARD = "Discard My Edits";
const ALL = "Undo Uncertain Too";
const PREVIEW = "Preview";
const LIST = "List Files";
const LISTED_FILES = 12;

/** What is on screen needs no question. A whole file does if a command may not be what changed it. */
export async function undoSelection(chat: Chat, selection: Selection): Promise<void> {
  await chat.restore.selection(selection, async (preview, versions) => {
    // The second click of a double click finds its hunk gone.
    if (selection.hunk && preview.files.length + preview.uncovered.length === 0) return undefined;
    if (countOf(preview) === 0) return tellNothing(preview);
    const plain =
      !preview.uncertain && preview.files.every(({ conflict, command }) => !conflict && (selection.hunk || !command));
    if (selection.uri && plain) return "merge";
    return ask(
      "Undo",
      selection.hunk ? "Undo this change?" : `Undo the changes to ${plural(countOf(preview), "file")}?`,
      preview,
      versions,
    );
  });
}

export async function undoLastTurn(chat: Chat): Promise<void> {
  await chat.restore.lastTurn(confirmTurns(chat, "files"));
}

/** False if the user cancels. */
export async function restore(chat: Chat, eventId: number, what: WhatToRestore): Promise<boolean> {
  return (await chat.restore.before(eventId, what, confirmTurns(chat, what))) !== false;
}

export async function redo(chat: Chat): Promise<void> {
  const redoable = chat.changes.undoing.redoable();
  if (!redoable) return void vscode.window.showInformationMessage("There is no undo to take back.");
  await chat.restore.redo(async (preview, versions) => {
    if (redoable.outdated)
      return ask("Redo", "Bring back changes that you undid before your last message?", preview, versions);
    const plain = preview.uncovered.length === 0 && preview.files.every(({ conflict }) => !conflict);
    return plain ? "merge" : ask("Redo", "Redo the changes?", preview, versions);
  });
}

function confirmTurns(chat: Chat, what: WhatToRestore): Confirm {
  return async (preview, versions) => {
    if (countOf(preview) === 0 && what === "files") return tellNothing(preview);
    if (preview.files.length + preview.uncovered.length === 0) return "merge";
    const message = chat.transcript.events[(preview.since ?? 0) - 1];
    const since = message?.type === "user" && message.text.trim() ? visible(quoted(message.text)) : "that message";
    const notes = [
      ...(what === "both" ? ["The conversation goes back too."] : []),
      ...(chat.running ? ["This stops the agent."] : []),
    ];
    return ask("Undo", `Undo the changes made since ${since}?`, preview, versions, notes);
  };
}

async function ask(
  verb: "Undo" | "Redo",
  question: string,
  { files, uncovered, uncertain = [] }: Preview,
  versions: Versions[],
  notes: string[] = [],
): Promise<Choice | undefined> {
  const conflict = files.some((file) => file.conflict);
  const parts = [
    undoList(files, LISTED_FILES),
    conflict && `“${verb}” keeps your edits, “${DISCARD}” replaces them. The other version is kept as a copy.`,
    uncovered.slice(0, 5).map(visible).join("\n"),
    notes.join(" "),
  ];
  const actions = [verb, ...(conflict ? [DISCARD] : []), ...(uncertain.length > 0 ? [ALL] : [])];
  const answer = await showModal(question, parts.filter(Boolean).join("\n\n"), { first: PREVIEW, actions, last: LIST });
  if (answer === PREVIEW && versions.length > 0)
    await vscode.commands.executeCommand("askAgent.previewUndo", { verb, versions });
  else if (answer === LIST || answer === PREVIEW) {
    const content = [undoList(files), ...uncertain.map((label) => `Uncertain: ${visible(label)}`)].join("\n").trim();
    await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ content }));
  }
  if (answer === ALL) return "all";
  return answer === verb ? "merge" : answer === DISCARD ? "overwrite" : undefined;
}

function countOf({ files, uncertain = [] }: Preview): number {
  return new Set([...files.map(({ label }) => label), ...uncertain]).size;
}

function tellNothing({ uncovered }: Preview): undefined {
  void vscode.window.showInformationMessage(
    plainText(["There is nothing to undo.", ...uncovered.slice(0, 3)].join(" ")),
  );
  return undefined;
}

/** Opens the versions that a notice names beside the files as they are. */
export async function compare(chat: Chat, noticeId: number): Promise<void> {
  const notice = chat.transcript.events[noticeId - 1];
  for (const copy of (notice?.type === "notice" && notice.copies) || []) {
    const title = `${basename(copy.label)} (Not Chosen ↔ Now)`;
    await vscode.commands.executeCommand(
      "vscode.diff",
      vscode.Uri.file(copy.path),
      await editorUri(chat, copy),
      title,
      { preview: false },
    );
  }
}
