import * as vscode from "vscode";
import { name as extensionName, publisher } from "../../package.json";
import { checkSettings, type Settings, settingsSchema } from "../runtime/settings";
import { Emitter } from "../util";

/** A setting's value. The manifest gives each a default, and keeps a workspace from setting those of machine scope. */
export function setting<T>(name: string): T {
  return vscode.workspace.getConfiguration("askAgent").get<T>(name) as T;
}

export async function saveSetting(name: string, value: unknown): Promise<void> {
  await vscode.workspace.getConfiguration("askAgent").update(name, value, vscode.ConfigurationTarget.Global);
}

/** In a remote window, the usual page leaves out the settings of machine scope. */
export function openSettings(name = ""): Thenable<unknown> {
  const page = vscode.env.remoteName ? "openRemoteSettings" : "openSettings";
  return vscode.commands.executeCommand(`workbench.action.${page}`, {
    query: `@ext:${publisher}.${extensionName} ${name}`,
  });
}

/** The window's settings, checked. They are kept, since the gate asks for the rules many times a step. */
export class EditorSettings {
  readonly changed = new Emitter<vscode.ConfigurationChangeEvent>();
  private checked = readSettings();

  constructor(context: vscode.ExtensionContext) {
    context.subscriptions.push(
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (!event.affectsConfiguration("askAgent")) return;
        this.checked = readSettings();
        this.changed.fire(event);
      }),
    );
  }

  get values(): Settings {
    return this.checked.settings;
  }

  get mistake(): string | undefined {
    return this.checked.mistake;
  }
}

function readSettings(): ReturnType<typeof checkSettings> {
  // The editor hands out settings as proxies.
  const written = JSON.parse(JSON.stringify(vscode.workspace.getConfiguration("askAgent")));
  return checkSettings({
    ...Object.fromEntries(Object.keys(settingsSchema.shape).map((name) => [name, written[name] ?? undefined])),
    allowedTools: list(written.allowedTools),
    disallowedTools: joined("disallowedTools"),
    permissions: {
      allow: list(written.permissions?.allow),
      ask: joined("permissions.ask"),
      deny: joined("permissions.deny"),
    },
  });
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
