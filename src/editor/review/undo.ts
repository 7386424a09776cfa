import { basename } from "node:path";
import * as vscode from "vscode";
import type { Confirm, Done } from "../../changes/changes";
import { quoted } from "../../changes/commands/watch";
import type { Choice, Preview, Selection } from "../../changes/undo";
import type { Chat } from "../../chats/chat";
import { visible } from "../../permissions/visible";
import { plural } from "../../util";
import { plainText } from "../log";
import { editorUri } from "./files";

export type Restore = "files" | "conversation" | "both";

const DISCARD = "Discard My Edits";
const BOTH_KEPT = "Either way the other version is kept as a copy.";
const LIST = "List All Files";
const LISTED_FILES = 12;
const EFFECTS = { created: "Restore", changed: "Revert", deleted: "Delete" };

/** What is on screen needs no question. A whole file does if a command may not be what changed it. */
export async function undoSelection(chat: Chat, selection: Selection): Promise<void> {
  const done = await chat.changes.undo(selection, async (preview) => {
    if (preview.files.length === 0) return tellNothing(preview);
    const plain = preview.files.every(({ conflict, command }) => !conflict && (selection.hunk || !command));
    if (selection.uri && plain) return "merge";
    return ask(
      "Undo",
      selection.hunk ? "Undo this change?" : `Undo the changes to ${plural(preview.files.length, "file")}?`,
      preview,
    );
  });
  if (done) report(chat, done, selection.uri ? undefined : "Undid");
}

export async function undoLastTurn(chat: Chat): Promise<void> {
  const confirm = confirmTurns(chat, false);
  const done = await chat.changes.undo("last turn", async (preview) =>
    preview.files.length > 0 ? confirm(preview) : tellNothing(preview),
  );
  if (done) report(chat, done, "Undid");
}

/** Goes back to just before a message. False if the user cancels. */
export async function restore(chat: Chat, eventId: number, what: Restore): Promise<boolean> {
  const message = chat.transcript.events[eventId - 1];
  if (message?.type !== "user") throw new Error("Only a message of yours can be restored to.");
  if (what !== "files" && !chat.canRewind)
    throw new Error("This back end keeps the conversation itself, so only the files can be restored.");
  const rewind = (): number => chat.rewind(message.parent);
  if (what === "conversation") {
    await chat.stop();
    chat.changes.rewound(eventId, rewind());
    return true;
  }
  const confirm = confirmTurns(chat, what === "both");
  const done = await chat.changes.undo(
    { since: eventId },
    async (preview) => (preview.files.length === 0 && what === "files" ? tellNothing(preview) : confirm(preview)),
    what === "both" ? rewind : undefined,
  );
  if (done) report(chat, done, "Undid");
  return done !== undefined;
}

export async function redo(chat: Chat): Promise<void> {
  const next = chat.changes.redoable();
  if (!next) return void vscode.window.showInformationMessage("There is no undo to take back.");
  const done = await chat.changes.redo(
    async (preview) => {
      const plain = preview.uncovered.length === 0 && preview.files.every(({ conflict }) => !conflict);
      const choice = plain ? "merge" : await ask("Redo", "Redo the changes?", preview);
      if (choice && next.conversation) await chat.stop();
      return choice;
    },
    (head) => chat.rewind(head),
  );
  if (done) report(chat, done, "Redid");
}

/** The agent must not build on a turn that is being taken back, so agreeing stops it. */
function confirmTurns(chat: Chat, conversation: boolean): Confirm {
  return async (preview) => {
    const message = chat.transcript.events[(preview.since ?? 0) - 1];
    const since = message?.type === "user" && message.text.trim() ? visible(quoted(message.text)) : "that message";
    const notes = [
      ...(conversation ? ["The conversation goes back too."] : []),
      ...(chat.running ? ["This stops the agent."] : []),
    ];
    const harmless = preview.files.length + preview.uncovered.length === 0;
    const choice = harmless ? "merge" : await ask("Undo", `Undo the changes made since ${since}?`, preview, notes);
    if (choice) await chat.stop();
    return choice;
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

function report(chat: Chat, { preview, choice, copies }: Done, verb: string | undefined): void {
  const rest =
    choice === "merge" && preview.files.some(({ conflict }) => conflict)
      ? ", except where they conflict with yours"
      : "";
  const sentences = [
    ...(verb && preview.files.length > 0
      ? [`${verb} the changes to ${plural(preview.files.length, "file")}${rest}.`]
      : []),
    ...copies.map(({ label, path }) => `The version of ${label} that you did not choose is in ${path}`),
  ];
  if (sentences.length > 0) chat.transcript.main.append({ type: "notice", text: sentences.join("\n") });
  if (copies.length > 0) void offerComparison(chat, copies);
}

async function offerComparison(chat: Chat, copies: Done["copies"]): Promise<void> {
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
