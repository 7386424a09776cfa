import * as vscode from "vscode";
import type { Workspace } from "../../workspace/workspace";
import { showError } from "../log";
import { Mcp } from "./mcp";
import { showMenu } from "./menu";

export type { Mcp };

export function registerMcp(context: vscode.ExtensionContext, workspace: Workspace): Mcp {
  const mcp = new Mcp(context, workspace);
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
