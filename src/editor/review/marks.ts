import * as vscode from "vscode";
import { quoted } from "../../changes/commands";
import type { Hunk } from "../../changes/hunks";
import type { FileReview } from "../../changes/review";
import type { Chat } from "../../chats/chat";
import { fenced } from "../../chats/markdown";
import { visible } from "../../permissions/visible";
import { brief, logged, plural } from "../../util";
import { log, plainLabel } from "../log";
import type { OpenChats } from "../open-chats";
import { beforeUri, fileOfBefore } from "./diffs";
import { reviewOf } from "./files";
import { contextKey } from "./tabs";

/** Further hunks get their buttons as the earlier ones are dealt with. */
const MAX_LENSES = 500;
const MAX_GHOSTS = 1000;
const GHOST_LENGTH = 120;
/** Beyond this column the end of a line may be out of sight. */
const VISIBLE_COLUMNS = 72;
const EXCERPT_LENGTH = 60;
const HOVER_LINES = 200;
const KEEP = "$(check)\u00a0Keep";
const UNDO = "$(discard)\u00a0Undo";
const WHOLE = { created: "New File", changed: "File", deleted: "Deletion" };

const color = (id: string): vscode.ThemeColor => new vscode.ThemeColor(id);

/** Shows hunks in the normal editor, with decorations, lenses and hovers. Nothing is put into the document. */
export class Marks implements vscode.CodeLensProvider, vscode.HoverProvider {
  private readonly lenses = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.lenses.event;

  private readonly added = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: color("diffEditor.insertedLineBackground"),
    overviewRulerColor: color("editorOverviewRuler.addedForeground"),
    overviewRulerLane: vscode.OverviewRulerLane.Left,
    rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
  });
  private readonly removedAbove = removalType("2px 0 0");
  private readonly removedBelow = removalType("0 0 2px");
  private readonly ghost = vscode.window.createTextEditorDecorationType({
    after: {
      margin: "0 0 0 2em",
      color: color("descriptionForeground"),
      backgroundColor: color("diffEditor.removedLineBackground"),
      textDecoration: "line-through",
    },
  });
  private readonly marked = new WeakSet<vscode.TextEditor>();
  private readonly setPaths = contextKey("askAgent.pathsInReview");

  constructor(
    context: vscode.ExtensionContext,
    private readonly chats: OpenChats,
  ) {
    context.subscriptions.push(
      this.added,
      this.removedAbove,
      this.removedBelow,
      this.ghost,
      vscode.languages.registerCodeLensProvider("*", this),
      vscode.languages.registerHoverProvider("*", this),
    );
  }

  async refresh(): Promise<void> {
    const paths: string[] = [];
    let changed = false;
    for (const editor of vscode.window.visibleTextEditors) {
      const { uri } = editor.document;
      const found = await reviewOf(this.chats, uri);
      changed ||= fileOfBefore(uri) !== undefined;
      if (!found && !this.marked.delete(editor)) continue;
      changed = true;
      if (found) {
        this.marked.add(editor);
        paths.push(uri.path, uri.fsPath);
      }
      // A side of a diff has no column, and shows the hunks by itself.
      await this.decorate(editor, editor.viewColumn === undefined ? undefined : found?.review);
    }
    this.setPaths(paths);
    if (changed) this.lenses.fire();
  }

  async provideCodeLenses(document: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const before = fileOfBefore(document.uri);
    if (before) {
      // A deleted file has no document of its own to carry its buttons.
      const chat = this.chats.get(before.chatId);
      const review = await chat.changes.review(before.uri);
      const carries = before.gone || !isInDiff(document);
      return carries && review?.status === "deleted" ? lensesOf(document, chat, review, []) : [];
    }
    const found = await reviewOf(this.chats, document.uri);
    if (!found) return [];
    const removed = await found.review.removedLines().catch(logged(log, "Removed lines cannot be shown"));
    return lensesOf(document, found.chat, found.review, removed ?? []);
  }

  async provideHover(document: vscode.TextDocument, { line }: vscode.Position): Promise<vscode.Hover | undefined> {
    const { review } = (await reviewOf(this.chats, document.uri)) ?? {};
    const hunk = review && hunkAt(review, line, document);
    if (!review || !hunk || hunk.removed.length === 0) return undefined;
    const lines = (await review.removedLines())[review.hunks.indexOf(hunk)] ?? [];
    const text = new vscode.MarkdownString().appendText(`Ask Agent removed ${plural(lines.length, "line")}:`);
    return new vscode.Hover(
      text.appendMarkdown(`\n${fenced(lines.slice(0, HOVER_LINES).join("\n"), document.languageId)}`),
    );
  }

  private async decorate(editor: vscode.TextEditor, review: FileReview | undefined): Promise<void> {
    const { document } = editor;
    const removed = (await review?.removedLines().catch(() => undefined)) ?? [];
    const [added, above, below]: [vscode.Range[], vscode.Range[], vscode.Range[]] = [[], [], []];
    const ghosts: vscode.DecorationOptions[] = [];
    for (const [index, hunk] of review?.hunks.entries() ?? []) {
      const { line } = hunk;
      if (hunk.added.length > 0) added.push(new vscode.Range(line, 0, line + hunk.added.length - 1, 1));
      if (hunk.removed.length > hunk.added.length)
        (line < document.lineCount ? above : below).push(new vscode.Range(line, 0, line, 0));
      // Each removed line stands at the end of the one that took its place.
      for (const [offset, text] of (removed[index] ?? []).slice(0, hunk.added.length).entries()) {
        if (ghosts.length >= MAX_GHOSTS || line + offset >= document.lineCount || !text.trim()) continue;
        const { end } = document.lineAt(line + offset).range;
        ghosts.push({
          range: new vscode.Range(end, end),
          renderOptions: { after: { contentText: visible(brief(text, GHOST_LENGTH)) } },
        });
      }
    }
    editor.setDecorations(this.added, added);
    editor.setDecorations(this.removedAbove, above);
    editor.setDecorations(this.removedBelow, below);
    editor.setDecorations(this.ghost, ghosts);
  }
}

/** The hunk that is marked on a line. */
export function hunkAt(
  { hunks }: FileReview,
  line: number,
  document: vscode.TextDocument,
): FileReview["hunks"][number] | undefined {
  return hunks.find(
    (hunk) => line >= Math.min(hunk.line, document.lineCount - 1) && line < hunk.line + Math.max(hunk.added.length, 1),
  );
}

function lensesOf(
  document: vscode.TextDocument,
  chat: Chat,
  review: FileReview,
  removedLines: string[][],
): vscode.CodeLens[] {
  const file = { chatId: chat.id, uri: review.uri };
  const lens = (line: number, title: string, command = "", ...parameters: unknown[]): vscode.CodeLens =>
    new vscode.CodeLens(document.validateRange(new vscode.Range(line, 0, line, 0)), {
      title,
      command,
      arguments: parameters,
    });
  const origin = (line: number, command: string | undefined): vscode.CodeLens[] =>
    command === undefined ? [] : [lens(line, `Changed while ${plainLabel(visible(quoted(command)))} ran`)];

  const what = WHOLE[review.status];
  const whole = (line: number): vscode.CodeLens[] => [
    lens(line, `${KEEP} ${what}`, "askAgent.keepChanges", file),
    lens(line, `${UNDO} ${what}`, "askAgent.undoChanges", file),
  ];

  if (!review.divisible) return [...whole(0), ...origin(0, review.command)];
  let shift = 0;
  // A diff shows the removed lines by itself, and its title bar has no buttons for one of its files.
  const inDiff = isInDiff(document);
  return review.hunks.slice(0, MAX_LENSES).flatMap(({ command, ...hunk }, index) => {
    const { line, added, removed } = hunk;
    const old = new vscode.Location(
      beforeUri(chat, review.uri),
      new vscode.Range(line + shift, 0, line + shift + removed.length, 0),
    );
    shift += removed.length - added.length;
    const peek = [document.uri, new vscode.Position(Math.max(line - 1, 0), 0), [old], "peek"];
    const excerpt = excerptOf(document, hunk, removedLines[index] ?? []);
    const show = `Show ${plural(removed.length, "removed line")}${excerpt && `: ${plainLabel(visible(excerpt))}`}`;
    return [
      lens(line, KEEP, "askAgent.keepHunk", { ...file, hunk }),
      lens(line, UNDO, "askAgent.undoHunk", { ...file, hunk }),
      ...(removed.length > 0 && !inDiff ? [lens(line, show, "editor.action.peekLocations", ...peek)] : []),
      ...(index === 0 && inDiff ? whole(line) : []),
      ...origin(line, command),
    ];
  });
}

function isInDiff(document: vscode.TextDocument): boolean {
  return !vscode.window.visibleTextEditors.some((editor) => editor.document === document && editor.viewColumn);
}

/** The first removed text that cannot be seen at the end of a line, from a little before where it differs. */
function excerptOf(document: vscode.TextDocument, { line, added }: Hunk, removed: string[]): string {
  for (const [offset, old] of removed.entries()) {
    const replaced = offset < added.length && line + offset < document.lineCount;
    const now = replaced ? document.lineAt(line + offset).text : "";
    if (!old.trim() || (replaced && now.length <= VISIBLE_COLUMNS)) continue;
    let same = 0;
    while (same < old.length && old[same] === now[same]) same++;
    const start = Math.max(0, same - EXCERPT_LENGTH / 4);
    return (start > 0 ? "…" : "") + brief(old.slice(start), EXCERPT_LENGTH);
  }
  return "";
}

function removalType(borderWidth: string): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    borderWidth,
    borderStyle: "solid",
    borderColor: color("editorGutter.deletedBackground"),
    overviewRulerColor: color("editorOverviewRuler.deletedForeground"),
    overviewRulerLane: vscode.OverviewRulerLane.Left,
  });
}
