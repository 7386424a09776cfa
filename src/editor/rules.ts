import type * as vscode from "vscode";

const KEY = "allowRules";

/** The rules that Always Allow has added. The editor keeps them for this workspace, outside the repository. */
export function registerRules(context: vscode.ExtensionContext): {
  stored(): string[];
  add(rules: string[]): Promise<void>;
} {
  const stored = (): string[] => context.workspaceState.get(KEY, []);
  const add = async (rules: string[]): Promise<void> =>
    context.workspaceState.update(KEY, [...new Set([...stored(), ...rules])]);
  return { stored, add };
}
