import type * as vscode from "vscode";
import { extensionApi, RegisteredTools } from "./editor/api";
import { registerCommands } from "./editor/commands";
import { registerDialogs } from "./editor/dialogs";
import { editorHost } from "./editor/host";
import { registerMcp } from "./editor/mcp";
import { registerModels } from "./editor/models";
import { OpenChats, windowStore } from "./editor/open-chats";
import { registerPanel } from "./editor/panel";
import { registerReview } from "./editor/review";
import { registerProposals } from "./editor/review/proposals";
import { registerRules } from "./editor/rules";
import { EditorSettings } from "./editor/settings";
import { registerJobs } from "./editor/shell-jobs";
import { registerStatus } from "./editor/status";
import { registerWalkthrough } from "./editor/walkthrough";
import type { ExtensionApi } from "./index";
import { Runtime } from "./runtime/runtime";
import { Workspace } from "./workspace/workspace";

/** The editor waits for `deactivate`, and for nothing that a context holds. */
let close: (() => Promise<unknown>) | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<ExtensionApi> {
  const settings = new EditorSettings(context);
  const workspace = new Workspace(editorHost(context));
  const models = registerModels(context, settings, workspace);
  const mcp = registerMcp(context, workspace);
  const proposals = registerProposals(context);
  const tools = new RegisteredTools();
  const store = windowStore(context);
  const runtime = new Runtime({ store, ...registerRules(context, settings), tools: () => tools.list(), mcp });
  const chats = new OpenChats(context, runtime, store, {
    workspace,
    backend: models.backend,
    settings: () => settings.values,
    altered: (requestId) => proposals.edited(requestId),
  });
  close = () => Promise.all([runtime.close(), mcp.close()]).finally(() => workspace.close());
  await chats.restore();

  const panel = registerPanel(context, { chats, models, mcp });
  registerDialogs(context, { chats, panel, proposals });
  registerReview(context, chats, panel);
  registerJobs(context, chats);
  registerStatus(context, chats, panel);
  registerWalkthrough(context, chats, models);
  registerCommands(context, chats, panel);
  return extensionApi<typeof import("./index")>(tools, () => require("./index"));
}

export async function deactivate(): Promise<void> {
  await close?.();
}
