import * as vscode from "vscode";
import { messageOf } from "../util";

/** The Ask Agent output channel. It gets what happened, never keys or the contents of files and messages. */
export const log = vscode.window.createOutputChannel("Ask Agent", { log: true });

export function showError(error: unknown): void {
  log.error(messageOf(error));
  void vscode.window.showErrorMessage(plainText(messageOf(error)));
}

/** Notifications turn `[text](command:…)` into a link that runs the command. */
export function plainText(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}
