import * as vscode from "vscode";

export function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}

export function tabsOf(uri: string): vscode.Tab[] {
  return allTabs().filter(({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === uri);
}

export function loadedDocument(uri: string): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri);
}
