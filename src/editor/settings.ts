import * as vscode from "vscode";
import type { ChatSettings } from "../chats/chat";
import { MODES } from "../permissions/policy";

/** A setting's value. The manifest gives each a default, and keeps a workspace from setting those of machine scope. */
export function setting<T>(name: string): T {
  return vscode.workspace.getConfiguration("askAgent").get<T>(name) as T;
}

/** In a remote window, the usual page leaves out the settings of machine scope. */
export function openSettings(name = ""): Thenable<unknown> {
  const page = vscode.env.remoteName ? "openRemoteSettings" : "openSettings";
  return vscode.commands.executeCommand(`workbench.action.${page}`, { query: `askAgent.${name}` });
}

/** The gate asks for the rules many times a step, and `inspect` copies all of the configuration each time. */
let cached: ChatSettings | undefined;
vscode.workspace.onDidChangeConfiguration(() => {
  cached = undefined;
});

export function chatSettings(storedRules: string[]): ChatSettings {
  cached ??= readSettings();
  return { ...cached, rules: { ...cached.rules, allow: [...cached.rules.allow, ...storedRules] } };
}

function readSettings(): ChatSettings {
  const mode = setting<string>("permissionMode");
  return {
    systemPrompt: setting("systemPrompt"),
    appendSystemPrompt: setting("appendSystemPrompt"),
    maxTurns: setting("maxTurns"),
    maxCostUsd: setting("maxCostUsd"),
    allowedTools: list(setting("allowedTools")),
    disallowedTools: joined("disallowedTools"),
    permissionMode: MODES.find((known) => known === mode) ?? "default",
    rules: {
      allow: list(setting("permissions.allow")),
      ask: joined("permissions.ask"),
      deny: joined("permissions.deny"),
    },
  };
}

/** A workspace's array would replace the user's, and so could take a restriction away. Every level adds instead. */
function joined(name: string): string[] {
  const levels: Record<string, unknown> = vscode.workspace.getConfiguration("askAgent").inspect(name) ?? {};
  const values = ["globalLocalValue", "globalRemoteValue", "globalValue", "workspaceValue"].map(
    (level) => levels[level],
  );
  return [...new Set(values.flatMap((value) => list(value)))];
}

/** Settings are typed by hand, and a lone rule without its brackets must still count. */
function list(value: unknown): string[] {
  return [value ?? []].flat().map(String);
}
