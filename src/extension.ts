import type * as vscode from "vscode";
import { extensionApi, RegisteredTools } from "./editor/api";
import { registerCommands } from "./editor/commands";
import { registerDialogs } from "./editor/dialogs";
import { registerMcp } from "./editor/mcp";
import { registerModels } from "./editor/models";
import { OpenChats } from "./editor/open-chats";
import { registerPanel } from "./editor/panel";
import { registerReview } from "./editor/review";
import { registerProposals } from "./editor/review/proposals";
import { editorSetup } from "./editor/setup";
import { registerJobs } from "./editor/shell-jobs";
import { registerStatus } from "./editor/status";
import type { ExtensionApi } from "./index";

let close: (() => Promise<unknown>) | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<ExtensionApi> {
  const models = registerModels(context);
  const mcp = registerMcp(context);
  const proposals = registerProposals(context);
  const tools = new RegisteredTools();
  const sources = { tools: () => tools.list(), mcpTools: () => mcp.tools() };
  const chats = new OpenChats(context, editorSetup(context, models, sources));
  close = () => Promise.all([chats.closeAll(), mcp.close()]);
  await chats.restore();

  const panel = registerPanel(context, { chats, models, mcp });
  registerDialogs(context, { chats, panel, proposals });
  registerReview(context, chats, panel);
  registerJobs(context, chats);
  registerStatus(context, chats, panel);
  registerCommands(context, chats, panel);
  return extensionApi<typeof import("./index")>(tools, () => require("./index"));
}

export async function deactivate(): Promise<void> {
  await close?.();
}
