import * as vscode from "vscode";
import { parseRules } from "../permissions/rules";
import { visible } from "../permissions/visible";
import type { StoredRules } from "../runtime/runtime";
import { plainLabel, showError } from "./log";
import { type EditorSettings, openSettings } from "./settings";

const KEY = "allowRules";
const APPROVALS = "approvedProjectSettings";

/** What the user has allowed for good. The editor keeps it for this workspace, outside the repository. */
export function registerRules(
  context: vscode.ExtensionContext,
  settings: EditorSettings,
): { rules: StoredRules; approvals: StoredRules } {
  const stored = (): string[] => context.workspaceState.get(KEY, []);
  const store = async (rules: string[]): Promise<void> => context.workspaceState.update(KEY, [...new Set(rules)]);
  const remove = (rule: string): Promise<void> => store(stored().filter((other) => other !== rule));
  const approved = (): string[] => context.workspaceState.get(APPROVALS, []);
  const storeApproved = async (items: string[]): Promise<void> => context.workspaceState.update(APPROVALS, items);
  const withdraw = (): Promise<void> => storeApproved([]);

  reportMistakes(settings);
  context.subscriptions.push(
    vscode.commands.registerCommand("askAgent.manageRules", () =>
      manage(settings, stored, remove, approved().length > 0 ? withdraw : undefined),
    ),
    settings.changed.on((event) => event.affectsConfiguration("askAgent.permissions") && reportMistakes(settings)),
  );
  return {
    rules: { list: stored, add: (rules) => store([...stored(), ...rules]) },
    approvals: { list: approved, add: (items) => storeApproved([...approved(), ...items]) },
  };
}

function reportMistakes(settings: EditorSettings): void {
  const { allow, ask, deny } = settings.values.permissions;
  const [first] = parseRules([...deny, ...ask, ...allow]).errors;
  if (first) showError(first);
}

/** Lists the user's own rules. Picking a stored one removes it, and picking another opens its setting. */
async function manage(
  settings: EditorSettings,
  stored: () => string[],
  remove: (rule: string) => Promise<void>,
  withdraw: (() => Promise<void>) | undefined,
): Promise<void> {
  for (;;) {
    const rules = settings.values.permissions;
    const item = (rule: string, description: string): vscode.QuickPickItem => ({
      label: plainLabel(visible(rule)),
      description,
    });
    const project = item("Allow rules and hooks of .claude/settings.json", "Withdraw approval");
    const items: (vscode.QuickPickItem & { rule?: string })[] = [
      { label: "Always allowed in this workspace", kind: vscode.QuickPickItemKind.Separator },
      ...stored().map((rule) => ({ ...item(rule, "Remove"), iconPath: new vscode.ThemeIcon("trash"), rule })),
      ...(withdraw ? [project] : []),
      { label: "From settings", kind: vscode.QuickPickItemKind.Separator },
      ...(["deny", "ask", "allow"] as const).flatMap((list) => rules[list].map((rule) => item(rule, list))),
      { label: "$(gear) Edit rules in Settings" },
    ];
    const placeHolder = stored().length > 0 ? "Pick a rule to remove it" : "Always Allow has added no rules here";
    const picked = await vscode.window.showQuickPick(items, { title: "Permission Rules", placeHolder });
    if (!picked) return;
    if (picked === project) return withdraw?.();
    if (picked.rule === undefined) break;
    await remove(picked.rule);
  }
  await openSettings("permissions");
}
