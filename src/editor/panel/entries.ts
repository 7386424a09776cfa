import * as vscode from "vscode";
import { submit } from "../../chats/compose";
import { locate } from "../../files/paths";
import type { Mention } from "../../view/protocol";
import { mentionOf } from "./active";
import { holdPaste, pin } from "./attachments";
import { mentionUri } from "./mentions";
import { senderFor } from "./send";
import type { Panel, Services } from "./services";
import { describeProblem, terminalText } from "./sources";

const FIX = "Fix with Ask Agent";
const LINES_AROUND_PROBLEM = 5;

/** The ways into the chat from the rest of the editor. */
export function registerEntries(services: Services, panel: Panel): void {
  const { context, chats, active } = services;

  async function sendNow(text: string, automatic: Mention | null, focus = false): Promise<void> {
    const chat = chats.current;
    await Promise.all([
      submit(chat, { text, mentions: [] }, senderFor(services, chat, automatic)),
      panel.reveal(chat, { focus }),
    ]);
  }

  async function add(mentions: Mention[]): Promise<void> {
    const chat = chats.current;
    const pinned = mentions.map((mention) => pin(services, chat, mention));
    chat.drafts.give({ text: "", mentions: await Promise.all(pinned) });
    await panel.reveal(chat, { focus: true });
  }

  async function ask(): Promise<void> {
    await active.refresh();
    const mention = active.mentionFor(chats.current);
    const text = await vscode.window.showInputBox({
      title: "Ask Agent",
      placeHolder: "Ask, or describe a change",
      prompt: mention ? `About ${mention.label}` : undefined,
      ignoreFocusOut: true,
    });
    if (text?.trim()) await sendNow(text, mention, true);
  }

  async function fix(uri: vscode.Uri, problems: vscode.Diagnostic[]): Promise<void> {
    const place = await locate(chats.current.workspace.files, uri.toString());
    const line = problems[0]?.range.start.line ?? 0;
    const around = new vscode.Range(Math.max(0, line - LINES_AROUND_PROBLEM), 0, line + LINES_AROUND_PROBLEM + 1, 0);
    const { validateRange } = await vscode.workspace.openTextDocument(uri);
    const lines = problems.map((problem) => describeProblem(place.label, problem));
    await sendNow(`Fix this:\n${lines.join("\n")}`, mentionOf(place, validateRange(around)));
  }

  /** The explorer passes the files that are selected in it; the editor's menu passes one, and the palette none. */
  async function addFiles(clicked?: vscode.Uri, selected?: unknown): Promise<void> {
    const editor = Array.isArray(selected) ? undefined : vscode.window.activeTextEditor;
    const uris: vscode.Uri[] =
      Array.isArray(selected) && selected.length > 0 ? selected : [clicked ?? editor?.document.uri ?? []].flat();
    if (uris.length === 0) throw new Error("Open or select a file to add to the chat.");
    const rangeIn = (uri: vscode.Uri): vscode.Range | undefined =>
      uri.path === editor?.document.uri.path ? editor.selection : undefined;
    await add(await Promise.all(uris.map((uri) => mentionUri(chats.current.workspace, uri, rangeIn(uri)))));
  }

  async function addTerminal(): Promise<void> {
    const text = await terminalText("Selection", "LastCommandAndLastCommandOutput");
    await add([await holdPaste(chats.current, "Terminal output", Buffer.from(text))]);
  }

  function provideCodeActions(
    document: vscode.TextDocument,
    _: vscode.Range,
    { diagnostics }: vscode.CodeActionContext,
  ): vscode.CodeAction[] {
    const problems = diagnostics.filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
    if (problems.length === 0) return [];
    const command = { title: FIX, command: "askAgent.fix", arguments: [document.uri, problems] };
    return [{ title: FIX, kind: vscode.CodeActionKind.QuickFix, diagnostics: problems, command }];
  }

  context.subscriptions.push(
    vscode.commands.registerCommand("askAgent.ask", ask),
    vscode.commands.registerCommand("askAgent.fix", fix),
    vscode.commands.registerCommand("askAgent.addToChat", addFiles),
    vscode.commands.registerCommand("askAgent.addTerminalToChat", addTerminal),
    vscode.languages.registerCodeActionsProvider(
      "*",
      { provideCodeActions },
      { providedCodeActionKinds: [vscode.CodeActionKind.QuickFix] },
    ),
  );
}
