import * as vscode from "vscode";
import type { DialogLimits } from "../view/approvals";

/** The extension cannot tell on which system the window of a remote workspace runs. */
export const DIALOG_LIMITS: DialogLimits = {
  elidesWords:
    vscode.env.uiKind === vscode.UIKind.Desktop && (process.platform === "win32" || Boolean(vscode.env.remoteName)),
};

export interface Buttons {
  /** Enter presses the first button, and on macOS Space can press the last, so these two must decide nothing. */
  first: string;
  last?: string;
  actions: string[];
  /** What Escape presses, in place of Cancel. */
  close?: string;
}

/** Shows a modal dialog, and gives the title of the button that was pressed. */
export async function showModal(message: string, detail: string, buttons: Buttons): Promise<string | undefined> {
  const { first, actions, last = "Not Now", close } = buttons;
  const items: vscode.MessageItem[] = [first, ...actions, last].map((title) => ({ title }));
  if (close) items.push({ title: close, isCloseAffordance: true });
  return (await vscode.window.showWarningMessage(message, { modal: true, detail }, ...items))?.title;
}
