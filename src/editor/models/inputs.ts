import * as vscode from "vscode";

export type Item = vscode.QuickPickItem & { run?(): Promise<unknown> };

export async function pick(title: string, items: Item[] | Promise<Item[]>): Promise<void> {
  await (await vscode.window.showQuickPick(items, { title, matchOnDescription: true }))?.run?.();
}

/** It stays open while the user fetches a key or a name from another window. */
export async function input(
  options: vscode.InputBoxOptions,
  token?: vscode.CancellationToken,
): Promise<string | undefined> {
  return (await vscode.window.showInputBox({ ...options, ignoreFocusOut: true }, token))?.trim();
}
