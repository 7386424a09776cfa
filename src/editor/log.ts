import * as vscode from "vscode";
import { messageOf } from "../util";

/**
 * The Ask Agent output channel. It gets what happened, never keys or the contents of files and messages. It is never
 * disposed: the editor would do that while the chats are still closing, and writing to it would then throw.
 */
export const log = vscode.window.createOutputChannel("Ask Agent", { log: true });

export function showError(error: unknown): void {
  log.error(messageOf(error));
  void vscode.window.showErrorMessage(plainText(messageOf(error)));
}

/** Quick picks and code lenses draw `$(name)` as an icon. */
export function plainLabel(text: string): string {
  return text.replaceAll("$(", "\\$(");
}

/** Notifications turn `[text](command:…)` into a link that runs the command. */
export function plainText(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}
