import * as vscode from "vscode";
import { childEnv, localShell } from "../../shell/program";
import { showError } from "../log";
import { hiddenVariables } from "../shell";
import { Mcp } from "./mcp";
import { showMenu } from "./menu";

export type { Mcp };

/**
 * For servers and hooks, which start without a question. It leaves out `terminal.integrated.env.*`, through which a
 * project could have them load its own code.
 */
export const unattendedShell = localShell(() => childEnv(hiddenVariables()));

export function registerMcp(context: vscode.ExtensionContext): Mcp {
  const mcp = new Mcp(context, unattendedShell);
  const watcher = vscode.workspace.createFileSystemWatcher("**/{.mcp.json,.vscode/mcp.json}");
  const refresh = (): Promise<void> => mcp.refresh();
  context.subscriptions.push(
    watcher,
    watcher.onDidCreate(refresh),
    watcher.onDidChange(refresh),
    watcher.onDidDelete(refresh),
    vscode.workspace.onDidGrantWorkspaceTrust(refresh),
    vscode.workspace.onDidChangeWorkspaceFolders(refresh),
    vscode.workspace.onDidChangeConfiguration(
      (event) => event.affectsConfiguration("askAgent.mcpServers") && refresh(),
    ),
    vscode.commands.registerCommand("askAgent.mcpServers", () => showMenu(mcp).catch(showError)),
  );
  void refresh();
  return mcp;
}
