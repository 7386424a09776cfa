import { posix } from "node:path";
import * as vscode from "vscode";
import type { Chat } from "../../chats/chat";
import { locate } from "../../files/paths";
import type { Place } from "../../ports/files";
import { Emitter } from "../../util";
import type { Mention } from "../../view/protocol";
import type { OpenChats } from "../open-chats";

/** The text editor that the user was last in. It outlasts a move to a chat's own tab, while it stays in view. */
export class ActiveEditor {
  readonly changed = new Emitter();
  private editor: vscode.TextEditor | undefined;
  private place: Place | undefined;

  constructor(
    context: vscode.ExtensionContext,
    private readonly chats: OpenChats,
  ) {
    context.subscriptions.push(
      vscode.window.onDidChangeActiveTextEditor(() => this.refresh()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.refresh()),
      vscode.window.onDidChangeTextEditorSelection(() => this.changed.fire()),
    );
    void this.refresh();
  }

  async refresh(): Promise<void> {
    const { activeTextEditor, visibleTextEditors } = vscode.window;
    const isLog = activeTextEditor?.document.uri.scheme === "output";
    const editor = (!isLog && activeTextEditor) || visibleTextEditors.find((visible) => visible === this.editor);
    const uri = editor?.document.uri;
    // What is not a file, such as a proposal, has no place, or is taken for a relative path.
    const place = uri && (await locate(this.chats.current.workspace.files, uri.toString()).catch(() => undefined));
    if (activeTextEditor !== vscode.window.activeTextEditor) return;
    this.editor = editor;
    this.place = place?.uri.startsWith(`${uri?.scheme}:`) ? place : undefined;
    this.changed.fire();
  }

  /** Nobody chose to send it, so it is offered only where Read would show the file without asking. */
  mentionFor(chat: Chat): Mention | null {
    return this.editor && this.place && chat.mayRead(this.place) ? mentionOf(this.place, this.editor.selection) : null;
  }
}

export function mentionOf({ uri, label }: Pick<Place, "uri" | "label">, range?: vscode.Range): Mention {
  const name = posix.basename(label);
  if (!range || range.isEmpty) return { kind: "file", label: name, detail: label, uri };
  const { start, end } = range;
  const last = end.character === 0 ? end.line : end.line + 1;
  const lines = last > start.line + 1 ? `${start.line + 1}-${last}` : last;
  return {
    kind: "selection",
    label: `${name}:${lines}`,
    detail: `${label}:${lines}`,
    uri,
    range: [start.line, start.character, end.line, end.character],
  };
}
