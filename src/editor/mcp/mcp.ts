import { homedir } from "node:os";
import * as vscode from "vscode";
import { McpServers, type ServerState } from "../../mcp/servers";
import { definitionOf, inputVariables, readEntries, type ServerEntry } from "../../runtime/mcp-entries";
import { Emitter, messageOf, within } from "../../util";
import type { Workspace } from "../../workspace/workspace";
import { editorBrowser } from "../browser";
import { plainText, showError } from "../log";
import { saveSetting, setting } from "../settings";
import { registerApproval } from "./approval";
import { askInputs } from "./inputs";

export interface McpState extends Omit<ServerState, "status"> {
  status: ServerState["status"] | "needs approval" | "needs input" | "disabled";
  /** Set where the state is that of a whole file, which could not be read. */
  file?: vscode.Uri;
}

/** What the user must do for a server in each of these states. */
const NEXT_STEP: Partial<Record<McpState["status"], string>> = {
  "needs approval": "Review",
  "needs input": "Enter Inputs",
  "needs sign-in": "Sign In",
};

/** Hands the core those servers that are approved and have their inputs, and keeps the state of the rest. */
export class Mcp {
  readonly changed = new Emitter();
  readonly servers: McpServers;
  entries: ServerEntry[] = [];
  private held: McpState[] = [];
  private refreshed: Promise<void> = Promise.resolve();
  private closed = false;
  private announced = new Set<string>();
  private readonly channels = new Map<string, vscode.OutputChannel>();
  private readonly askApproval: (entry: ServerEntry) => Promise<boolean>;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly workspace: Workspace,
  ) {
    this.askApproval = registerApproval(context);
    this.servers = new McpServers({
      workspace,
      cwd: homedir(),
      secrets: context.secrets,
      browser: editorBrowser,
      log: (name, line) => this.closed || this.channel(name).appendLine(line),
    });
    this.servers.changed.on(() => this.announce());
  }

  async tools(): ReturnType<McpServers["tools"]> {
    // A locked keyring, which holds the inputs, must not hold up a message.
    await within(3000, this.refreshed);
    return this.servers.tools();
  }

  resources(): ReturnType<McpServers["resources"]> {
    return this.servers.resources();
  }

  prompts(): ReturnType<McpServers["prompts"]> {
    return this.servers.prompts();
  }

  states(): McpState[] {
    return [...this.servers.states(), ...this.held];
  }

  close(): Promise<void> {
    this.closed = true;
    return this.servers.close();
  }

  /** Reads every definition again. */
  refresh(): Promise<void> {
    this.refreshed = this.refreshed.then(() => this.load()).catch(showError);
    return this.refreshed;
  }

  /** Takes a server past what it waits for: approval, inputs or a sign-in. */
  async proceed(name: string): Promise<void> {
    // Looked up now, since a notification can outlive the definition that it was about.
    const entry = this.entries.find((entry) => entry.name === name);
    const status = this.states().find((state) => state.name === name)?.status;
    if (!entry) return;
    if (status === "needs sign-in") await this.servers.restart(name, "sign in");
    if (status === "needs input") await this.enterInputs(entry);
    if (status === "needs approval" && (await this.askApproval(entry))) {
      await this.context.workspaceState.update(decisionKey(entry), "approved");
      await this.enterInputs(entry);
    }
  }

  /** Takes back any approval, and asks no more about this definition. */
  async ignore(entry: ServerEntry): Promise<void> {
    await this.context.workspaceState.update(decisionKey(entry), "ignored");
    await this.context.secrets.delete(inputsKey(entry));
    await this.refresh();
  }

  /** Your own server is off in every workspace, and a project's in this one. Its definition stays as it is. */
  async setDisabled(entry: ServerEntry, disabled: boolean): Promise<void> {
    await this.stateOf(entry).update(disabledKey(entry), disabled || undefined);
    await this.refresh();
  }

  /** Puts a server in the user's settings. Undefined takes it out. */
  async define(name: string, written: object | undefined): Promise<void> {
    // The editor hands out settings as proxies.
    await saveSetting("mcpServers", JSON.parse(JSON.stringify({ ...setting<object>("mcpServers"), [name]: written })));
    await this.refresh();
  }

  async remove(entry: ServerEntry): Promise<void> {
    await this.define(entry.name, undefined);
    await this.context.secrets.delete(inputsKey(entry));
    await this.setDisabled(entry, false);
  }

  async enterInputs(entry: ServerEntry): Promise<void> {
    const answers = inputVariables(entry).length > 0 && (await askInputs(entry));
    if (answers) await this.context.secrets.store(inputsKey(entry), JSON.stringify(answers));
    await this.refresh();
  }

  channel(name: string): vscode.OutputChannel {
    const known = this.channels.get(name);
    if (known) return known;
    const channel = vscode.window.createOutputChannel(`Ask Agent MCP: ${name}`);
    this.channels.set(name, channel);
    this.context.subscriptions.push(channel);
    return channel;
  }

  private async load(): Promise<void> {
    if (!vscode.workspace.isTrusted) return;
    const { entries, problems } = await readEntries(this.workspace.files, [{ servers: setting("mcpServers") }]);
    const ready: [string, unknown][] = [];
    const held: McpState[] = [];
    for (const entry of entries) {
      const hold = (status: McpState["status"], detail = ""): number =>
        held.push({ name: entry.name, status, detail, tools: 0 });
      if (this.stateOf(entry).get(disabledKey(entry))) {
        hold("disabled");
        continue;
      }
      try {
        // Before approval too, so that nobody is asked about a definition that cannot start.
        definitionOf(entry, {});
        const answers = inputVariables(entry).length > 0 ? await this.context.secrets.get(inputsKey(entry)) : "{}";
        if (entry.file && this.decision(entry) !== "approved") hold("needs approval");
        else if (answers === undefined) hold("needs input");
        else ready.push([entry.name, definitionOf(entry, JSON.parse(answers))]);
      } catch (error) {
        hold("failed", messageOf(error));
      }
    }
    if (this.closed) return;
    for (const { file: uri, message } of problems) {
      const file = vscode.Uri.parse(uri);
      held.push({ name: vscode.workspace.asRelativePath(file), status: "failed", detail: message, tools: 0, file });
    }
    this.entries = entries;
    this.held = held;
    this.servers.configure(Object.fromEntries(ready));
    this.announce();
  }

  private stateOf({ file }: ServerEntry): vscode.Memento {
    return file ? this.context.workspaceState : this.context.globalState;
  }

  private decision(entry: ServerEntry): unknown {
    return this.context.workspaceState.get(decisionKey(entry));
  }

  /** Says once that a server has come to wait for the user. A notification, unlike a dialog, takes no keystroke. */
  private announce(): void {
    if (this.closed) return;
    const before = this.announced;
    this.announced = new Set();
    for (const { name, status } of this.states()) {
      const entry = this.entries.find((entry) => entry.name === name);
      const step = NEXT_STEP[status];
      if (!entry || !step || this.decision(entry) === "ignored") continue;
      this.announced.add(entry.fingerprint + status);
      if (before.has(entry.fingerprint + status)) continue;
      const message = plainText(`The MCP server "${name.slice(0, 60)}" ${status}.`);
      const buttons = status === "needs approval" ? [step, "Ignore"] : [step];
      Promise.resolve(vscode.window.showInformationMessage(message, ...buttons))
        .then((choice) => (choice === "Ignore" ? this.ignore(entry) : choice ? this.proceed(name) : undefined))
        .catch(showError);
    }
    this.changed.fire();
  }
}

function decisionKey(entry: ServerEntry): string {
  return `mcp.decision.${entry.fingerprint}`;
}

function disabledKey({ file = "settings", name }: ServerEntry): string {
  return `mcp.disabled.${file} ${name}`;
}

/** Answers belong to the exact definition, so that a changed one cannot send them somewhere else. */
function inputsKey(entry: ServerEntry): string {
  return `mcp.inputs.${entry.fingerprint}`;
}
