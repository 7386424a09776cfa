import { basename } from "node:path";
import * as vscode from "vscode";
import type { Confirm, Done } from "../../changes/changes";
import { quoted } from "../../changes/commands";
import type { Choice, Preview, Selection } from "../../changes/undo";
import type { Chat } from "../../chats/chat";
import type { WhatToRestore } from "../../chats/restore";
import { visible } from "../../permissions/visible";
import { plural } from "../../util";
import { plainText, showError } from "../log";
import { editorUri } from "./files";

const DISCARD = "Discard My Edits";
const BOTH_KEPT = "Either way the other version is kept as a copy.";
const LIST = "List All Files";
const LISTED_FILES = 12;
const EFFECTS = { created: "Restore", changed: "Revert", deleted: "Delete" };

/** What is on screen needs no question. A whole file does if a command may not be what changed it. */
export async function undoSelection(chat: Chat, selection: Selection): Promise<void> {
  const done = await chat.restore.selection(selection, async (preview) => {
    if (preview.files.length === 0) return tellNothing(preview);
    const plain = preview.files.every(({ conflict, command }) => !conflict && (selection.hunk || !command));
    if (selection.uri && plain) return "merge";
    return ask(
      "Undo",
      selection.hunk ? "Undo this change?" : `Undo the changes to ${plural(preview.files.length, "file")}?`,
      preview,
    );
  });
  offerComparison(chat, done);
}

export async function undoLastTurn(chat: Chat): Promise<void> {
  offerComparison(chat, await chat.restore.lastTurn(confirmTurns(chat, "files")));
}

/** False if the user cancels. */
export async function restore(chat: Chat, eventId: number, what: WhatToRestore): Promise<boolean> {
  const done = await chat.restore.before(eventId, what, confirmTurns(chat, what));
  if (typeof done === "object") offerComparison(chat, done);
  return done !== false;
}

export async function redo(chat: Chat): Promise<void> {
  const redoable = chat.changes.redoable();
  if (!redoable) return void vscode.window.showInformationMessage("There is no undo to take back.");
  const done = await chat.restore.redo(async (preview) => {
    if (redoable.outdated) return ask("Redo", "Bring back changes that you undid before your last message?", preview);
    const plain = preview.uncovered.length === 0 && preview.files.every(({ conflict }) => !conflict);
    return plain ? "merge" : ask("Redo", "Redo the changes?", preview);
  });
  offerComparison(chat, done);
}

function confirmTurns(chat: Chat, what: WhatToRestore): Confirm {
  return async (preview) => {
    if (preview.files.length === 0 && what === "files") return tellNothing(preview);
    if (preview.files.length + preview.uncovered.length === 0) return "merge";
    const message = chat.transcript.events[(preview.since ?? 0) - 1];
    const since = message?.type === "user" && message.text.trim() ? visible(quoted(message.text)) : "that message";
    const notes = [
      ...(what === "both" ? ["The conversation goes back too."] : []),
      ...(chat.running ? ["This stops the agent."] : []),
    ];
    return ask("Undo", `Undo the changes made since ${since}?`, preview, notes);
  };
}

async function ask(
  verb: "Undo" | "Redo",
  question: string,
  { files, uncovered }: Preview,
  notes: string[] = [],
): Promise<Choice | undefined> {
  const conflict = files.some((file) => file.conflict);
  // What needs the user's judgement must not be among the files that there is no room for.
  const weight = (file: Preview["files"][number]): number =>
    Number(file.conflict) * 4 + Number(!!file.command) * (file.effect === "deleted" ? 2 : 1);
  const rows = files
    .toSorted((a, b) => weight(b) - weight(a))
    .map(({ label, effect, command, conflict }) => {
      const origin = command === undefined ? "" : ` (changed while ${visible(quoted(command))} ran)`;
      return `${EFFECTS[effect]} ${visible(label)}${origin}${conflict ? ": conflicts with your later edits" : ""}`;
    });
  const more = rows.length - LISTED_FILES;
  const parts = [
    [...rows.slice(0, LISTED_FILES), ...(more > 0 ? [`and ${plural(more, "more file")}`] : [])].join("\n"),
    conflict && `Where there is a conflict, “${verb}” keeps your edits and “${DISCARD}” replaces them. ${BOTH_KEPT}`,
    uncovered.slice(0, 5).map(visible).join("\n"),
    [...notes, ...(verb === "Undo" ? ["Redo brings the changes back."] : [])].join(" "),
  ];
  const detail = parts.filter(Boolean).join("\n\n");
  const buttons = [verb, ...(conflict ? [DISCARD] : []), ...(more > 0 ? [LIST] : [])];
  const answer = await vscode.window.showWarningMessage(question, { modal: true, detail }, ...buttons);
  if (answer === LIST)
    await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ content: rows.join("\n") }));
  return answer === verb ? "merge" : answer === DISCARD ? "overwrite" : undefined;
}

function tellNothing({ uncovered }: Preview): undefined {
  void vscode.window.showInformationMessage(
    plainText(["There is nothing to undo.", ...uncovered.slice(0, 3)].join(" ")),
  );
  return undefined;
}

function offerComparison(chat: Chat, done: Done | undefined): void {
  if (done?.copies.length) compare(chat, done.copies).catch(showError);
}

async function compare(chat: Chat, copies: Done["copies"]): Promise<void> {
  const names = copies.map(({ label }) => basename(label)).join(", ");
  if (
    !(await vscode.window.showInformationMessage(
      plainText(`The other version of ${names} is kept as a copy.`),
      "Compare",
    ))
  )
    return;
  for (const copy of copies) {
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
