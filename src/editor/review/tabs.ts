import * as vscode from "vscode";
import { isRecord } from "../../util";
import { allTabs } from "../files/open";

export async function closeTabs(matches: (tab: vscode.Tab) => boolean): Promise<void> {
  const tabs = allTabs().filter(matches);
  if (tabs.length > 0) await vscode.window.tabGroups.close(tabs, true);
}

/** The stable API has no type for a multi-file diff. Its label is the title that it was given, and a count. */
export function isChangesTab({ label, input }: vscode.Tab, title: string): boolean {
  return (
    label.startsWith(title) && !(isRecord(input) && ("uri" in input || "modified" in input || "viewType" in input))
  );
}

/** Gives a function that sets a key for `when` clauses, and spares the trip if the value is the same. */
export function contextKey(name: string): (value: boolean | string[]) => void {
  let last = "false";
  return (value) => {
    if (JSON.stringify(value) === last) return;
    last = JSON.stringify(value);
    void vscode.commands.executeCommand("setContext", name, value);
  };
}

/** Keeps a key true while the active tab matches. */
export function followActiveTab(name: string, matches: (tab: vscode.Tab) => boolean): vscode.Disposable {
  const { tabGroups } = vscode.window;
  const set = contextKey(name);
  const update = (): void => set(!!tabGroups.activeTabGroup.activeTab && matches(tabGroups.activeTabGroup.activeTab));
  update();
  return vscode.Disposable.from(tabGroups.onDidChangeTabs(update), tabGroups.onDidChangeTabGroups(update));
}
