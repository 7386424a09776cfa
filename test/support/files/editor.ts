import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import * as vscode from "vscode";
import { editorFiles } from "../../../src/editor/files";
import { editorLanguage } from "../../../src/editor/language";
import { nodeHost } from "../../../src/node/host";
import { workspace } from "../host";
import { writeFiles } from "../temp";
import { fileChat } from ".";

/** A chat on the editor's files whose only root is a new folder in the shared workspace. */
export function editorChat(contents, options = {}) {
  const folder = options.folder ?? writeFiles(mkdtempSync(join(workspace.fsPath, "files-")), contents);
  const node = nodeHost([folder]);
  const files = { ...editorFiles(), roots: node.files.roots, ...options.port };
  const host = { ...node, files, language: options.language ? editorLanguage(files) : undefined };
  const uri = (name) => vscode.Uri.file(join(folder, name));
  const show = (name) => vscode.window.showTextDocument(uri(name), { preview: false });
  return {
    ...fileChat({ folder, host, ...options }),
    uri,
    show,
    /** Types at the end of a file, and leaves it unsaved. */
    async type(name, text) {
      const editor = await show(name);
      await editor.edit((edit) => edit.insert(editor.document.positionAt(editor.document.getText().length), text));
      return editor.document;
    },
  };
}

export async function closeTabs() {
  const tabs = () => vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  while (tabs().some((tab) => tab.isDirty)) {
    await vscode.commands.executeCommand("workbench.action.revertAndCloseActiveEditor");
  }
  if (tabs().length > 0) await vscode.window.tabGroups.close(tabs());
}
