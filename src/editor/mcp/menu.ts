import * as vscode from "vscode";
import { inputVariables, type ServerEntry } from "../../runtime/mcp-entries";
import { serverFromLine, suggestName } from "../../runtime/mcp-line";
import { isRecord, messageOf, plural } from "../../util";
import { plainLabel } from "../log";
import { openSettings } from "../settings";
import type { Mcp, McpState } from "./mcp";

interface Item extends vscode.QuickPickItem {
  run(): unknown;
}

const ICONS: Record<McpState["status"], string> = {
  starting: "loading~spin",
  running: "pass",
  stopped: "circle-slash",
  disabled: "circle-slash",
  failed: "error",
  "needs approval": "shield",
  "needs input": "edit",
  "needs sign-in": "account",
};

/** Lists the servers with their states, which it keeps current, and then what can be done with the chosen one. */
export async function showMenu(mcp: Mcp): Promise<void> {
  if (!vscode.workspace.isTrusted) throw new Error("MCP servers start only in a trusted workspace.");
  await mcp.refresh();
  const list = vscode.window.createQuickPick<Item>();
  list.title = "MCP Servers";
  const fill = (): void => {
    const active = list.activeItems[0]?.label.replace(/^\S+/, "");
    list.items = [
      ...mcp.states().map((state) => serverItem(mcp, state)),
      { label: "$(add) Add a Server", run: () => addServer(mcp) },
    ];
    const kept = list.items.find(({ label }) => label.replace(/^\S+/, "") === active);
    if (kept) list.activeItems = [kept];
  };
  fill();
  const watching = mcp.changed.on(fill);
  const chosen = await new Promise<Item | undefined>((resolve) => {
    list.onDidAccept(() => resolve(list.selectedItems[0]));
    list.onDidHide(() => resolve(undefined));
    list.show();
  });
  watching.dispose();
  list.dispose();
  await chosen?.run();
}

function serverItem(mcp: Mcp, state: McpState): Item {
  const entry = mcp.entries.find(({ name }) => name === state.name);
  const origin = entry && (entry.file ? vscode.workspace.asRelativePath(vscode.Uri.parse(entry.file)) : "settings");
  return {
    label: `$(${ICONS[state.status]}) ${state.name}`,
    description: [state.status, state.status === "running" && plural(state.tools, "tool"), origin]
      .filter(Boolean)
      .join(" · "),
    detail: plainLabel(state.detail.replace(/\s+/g, " ")),
    async run() {
      if (!entry) return state.file && vscode.window.showTextDocument(state.file);
      const action = await vscode.window.showQuickPick(actions(mcp, entry, state), {
        title: `${state.name}: ${state.status}`,
        placeHolder: state.detail.split("\n")[0],
      });
      return action?.run();
    },
  };
}

function actions(mcp: Mcp, entry: ServerEntry, { status }: McpState): Item[] {
  const { name, file } = entry;
  const { servers } = mcp;
  const known = servers.states().some((state) => state.name === name);
  const remote = known && isRecord(entry.written) && "url" in entry.written;
  const table: [offered: boolean, label: string, run: () => unknown][] = [
    [status === "disabled", "Enable", () => mcp.setDisabled(entry, false)],
    [known && status === "failed", "Show Log", () => mcp.channel(name).show()],
    [status === "needs approval", "Review and Approve", () => mcp.proceed(name)],
    [remote && status !== "running", "Sign In", () => servers.restart(name, "sign in")],
    [known, status === "stopped" ? "Start" : "Restart", () => servers.restart(name)],
    [known && status !== "stopped" && status !== "failed", "Stop", () => servers.stop(name)],
    [known && status !== "failed", "Show Log", () => mcp.channel(name).show()],
    [
      (known || status === "needs input") && inputVariables(entry).length > 0,
      "Enter Inputs",
      () => mcp.enterInputs(entry),
    ],
    [remote, "Sign Out", () => servers.restart(name, "sign out")],
    [file !== undefined && status !== "needs approval", "Withdraw Approval", () => mcp.ignore(entry)],
    [
      true,
      "Open Definition",
      () => (file ? vscode.window.showTextDocument(vscode.Uri.parse(file)) : openSettings("mcpServers")),
    ],
    [status !== "disabled", "Disable", () => mcp.setDisabled(entry, true)],
    [file === undefined, "Remove", () => removeServer(mcp, entry)],
  ];
  return table.filter(([offered]) => offered).map(([, label, run]) => ({ label, run }));
}

async function addServer(mcp: Mcp): Promise<void> {
  const shared = { title: "Add an MCP Server", ignoreFocusOut: true };
  const line = await vscode.window.showInputBox({
    ...shared,
    prompt: `Its command line or URL. For a secret, start with TOKEN=\${input:token} and you will be asked for it.`,
    placeHolder: "npx -y some-mcp-server, or https://example.com/mcp",
    validateInput: mistakeIn,
  });
  if (!line) return;
  const server = serverFromLine(line);
  const taken = mcp.entries.map(({ name }) => name);
  const name = await vscode.window.showInputBox({
    ...shared,
    prompt: "Its name, which the model sees in front of its tools.",
    value: suggestName(server, taken),
    validateInput(text) {
      if (taken.includes(text)) return "Another server has this name.";
      return /^[a-z\d][\w-]*$/i.test(text) ? undefined : "Use letters, digits, - and _.";
    },
  });
  if (!name) return;
  await mcp.define(name, server);
  await mcp.proceed(name);
  await showMenu(mcp);
}

function mistakeIn(line: string): string | undefined {
  try {
    if (line) serverFromLine(line);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

async function removeServer(mcp: Mcp, entry: ServerEntry): Promise<void> {
  const question = `Remove the MCP server "${entry.name}" from your settings?`;
  if (await vscode.window.showWarningMessage(question, { modal: true }, "Remove")) await mcp.remove(entry);
}
