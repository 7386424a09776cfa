import * as vscode from "vscode";
import type { Host } from "../ports";
import { editorFiles } from "./files";
import { editorLanguage } from "./language";
import { log } from "./log";
import { editorShell } from "./shell";

/** The ports in VS Code, for the folders that this window has open. */
export function editorHost(context: vscode.ExtensionContext): Host {
  const files = editorFiles();
  return {
    files,
    language: editorLanguage(files),
    shell: editorShell(context, files),
    log,
    trusted: () => vscode.workspace.isTrusted,
  };
}
