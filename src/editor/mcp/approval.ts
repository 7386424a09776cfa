import * as vscode from "vscode";
import { visible } from "../../permissions/visible";
import { describeEntry, type ServerEntry } from "../../runtime/mcp-entries";
import { jsonByLine } from "../../util";
import { forDialog } from "../../view/approvals";
import { DIALOG_LIMITS, showModal } from "../modal";

const SCHEME = "ask-agent-mcp";

/** Gives the function that shows a project's definition and asks whether it may start. */
export function registerApproval(context: vscode.ExtensionContext): (entry: ServerEntry) => Promise<boolean> {
  const texts = new Map<string, string>();
  context.subscriptions.push(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: ({ query }) => texts.get(query),
    }),
  );
  return async (entry) => {
    const question = `Start the MCP server "${visible(entry.name).slice(0, 60)}" that this project defines?`;
    const file = vscode.workspace.asRelativePath(vscode.Uri.parse(entry.file ?? ""));
    const text = describeEntry(entry, `${JSON.stringify(entry.name)}: ${jsonByLine(entry.written)}`, file);
    const detail = forDialog(text, DIALOG_LIMITS);
    if (detail) {
      const choice = await showModal(question, detail, { first: "Review", actions: ["Approve"] });
      if (choice !== "Review") return choice === "Approve";
    }
    // The file itself may have changed since it was read, so this is a copy of what would be approved.
    const json = JSON.stringify({ [entry.name]: entry.written }, null, 2);
    texts.set(entry.fingerprint, describeEntry(entry, `~~~json\n${json}\n~~~`, file));
    // Markdown wraps its lines, so nothing lies out of sight to the right.
    const uri = vscode.Uri.from({ scheme: SCHEME, path: "/MCP server.md", query: entry.fingerprint });
    await vscode.window.showTextDocument(uri);
    const options = { title: question, placeHolder: "Its definition is open in the editor.", ignoreFocusOut: true };
    return (await vscode.window.showQuickPick(["Not Now", "Approve"], options)) === "Approve";
  };
}
