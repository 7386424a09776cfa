import { realpathSync } from "node:fs";
import * as vscode from "vscode";
import { inRawText, narrow, withNewlines } from "../../files/edits";
import { isNotebook, parseNotebook } from "../../files/notebook";

type Edited = vscode.TextDocument | vscode.NotebookDocument;

function buffers(): Edited[] {
  const { notebookDocuments, textDocuments } = vscode.workspace;
  const texts = textDocuments.filter(({ uri }) => uri.scheme !== "vscode-notebook-cell");
  const notebooks = notebookDocuments.filter(({ uri }) => isNotebook(uri.path));
  return [...texts, ...notebooks].filter((buffer) => buffer.isDirty || buffer.isUntitled);
}

/** The user may have the file open through a link, or under another spelling of its name. */
function identity(uri: vscode.Uri): string {
  try {
    return uri.scheme === "file" ? realpathSync.native(uri.fsPath) : uri.toString();
  } catch {
    return uri.toString();
  }
}

function bufferOf(uri: string): Edited | undefined {
  return buffers().find((buffer) => identity(buffer.uri) === identity(vscode.Uri.parse(uri)));
}

/** A notebook's text is the least JSON that holds its cells. Their outputs stay in the editor. */
function textOf(buffer: Edited): string {
  if ("getText" in buffer) return buffer.getText();
  const cells = buffer.getCells().map(({ kind, document }) => ({
    cell_type: kind === vscode.NotebookCellKind.Code ? "code" : "markdown",
    source: withNewlines(document.getText()),
  }));
  return JSON.stringify({ cells });
}

export function unsaved(uri: string): string | undefined {
  const buffer = bufferOf(uri);
  return buffer && textOf(buffer);
}

export function unsavedUris(): string[] {
  const schemes = ["file", ...(vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.scheme)];
  return buffers().flatMap(({ uri }) => (schemes.includes(uri.scheme) ? [uri.toString()] : []));
}

export async function editUnsaved(uri: string, before: string, after: string): Promise<boolean> {
  const buffer = bufferOf(uri);
  if (!buffer || textOf(buffer) !== before) return false;
  // The edit carries the document's version, so the editor rejects it if a keystroke gets there first.
  const edit = new vscode.WorkspaceEdit();
  if ("getText" in buffer) replaceText(edit, buffer, after);
  else {
    const sources = parseNotebook(".ipynb", after)?.cells.map(({ source }) => source) ?? [];
    for (const { document, index } of buffer.getCells())
      replaceText(edit, document, sources[index] ?? document.getText());
  }
  return vscode.workspace.applyEdit(edit);
}

/** Small edits leave the user's cursor, selection and folds where they are. */
function replaceText(edit: vscode.WorkspaceEdit, document: vscode.TextDocument, text: string): void {
  const raw = document.getText();
  const before = withNewlines(raw);
  for (const change of inRawText(raw, narrow(before, [{ start: 0, end: before.length, text: withNewlines(text) }]))) {
    const range = new vscode.Range(document.positionAt(change.start), document.positionAt(change.end));
    edit.replace(document.uri, range, change.text);
  }
}
