import * as vscode from "vscode";
import { parseRules } from "../permissions/rules";
import { visible } from "../permissions/visible";
import type { StoredRules } from "../runtime/runtime";
import { plainLabel, showError } from "./log";
import { type EditorSettings, openSettings } from "./settings";

const KEY = "allowRules";

/** The rules that Always Allow has added. The editor keeps them for this workspace, outside the repository. */
export function registerRules(context: vscode.ExtensionContext, settings: EditorSettings): StoredRules {
  const stored = (): string[] => context.workspaceState.get(KEY, []);
  const store = async (rules: string[]): Promise<void> => context.workspaceState.update(KEY, [...new Set(rules)]);
  const remove = (rule: string): Promise<void> => store(stored().filter((other) => other !== rule));

  reportMistakes(settings);
  context.subscriptions.push(
    vscode.commands.registerCommand("askAgent.manageRules", () => manage(settings, stored, remove)),
    settings.changed.on((event) => event.affectsConfiguration("askAgent.permissions") && reportMistakes(settings)),
  );
  return { list: stored, add: (rules) => store([...stored(), ...rules]) };
}

function reportMistakes(settings: EditorSettings): void {
  const { allow, ask, deny } = settings.values.permissions;
  const [first] = parseRules([...deny, ...ask, ...allow]).errors;
  if (first) showError(first);
}

/** Lists every rule in force. Picking a stored one removes it, and picking another opens its setting. */
async function manage(
  settings: EditorSettings,
  stored: () => string[],
  remove: (rule: string) => Promise<void>,
): Promise<void> {
  for (;;) {
    const rules = settings.values.permissions;
    const item = (rule: string, description: string): vscode.QuickPickItem => ({
      label: plainLabel(visible(rule)),
      description,
    });
    const items: (vscode.QuickPickItem & { rule?: string })[] = [
      { label: "Always allowed in this workspace", kind: vscode.QuickPickItemKind.Separator },
      ...stored().map((rule) => ({ ...item(rule, "Remove"), iconPath: new vscode.ThemeIcon("trash"), rule })),
      { label: "From settings", kind: vscode.QuickPickItemKind.Separator },
      ...(["deny", "ask", "allow"] as const).flatMap((list) => rules[list].map((rule) => item(rule, list))),
      { label: "$(gear) Edit rules in Settings" },
    ];
    const placeHolder = stored().length > 0 ? "Pick a rule to remove it" : "Always Allow has added no rules here";
    const picked = await vscode.window.showQuickPick(items, { title: "Permission Rules", placeHolder });
    if (!picked) return;
    if (picked.rule === undefined) break;
    await remove(picked.rule);
  }
  await openSettings("permissions");
}
