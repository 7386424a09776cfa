import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { substitute, variablesOf } from "../../mcp/definitions";
import { visible } from "../../permissions/visible";
import { KEY_VARIABLES } from "../../providers/presets";
import { isRecord } from "../../util";
import { plainText } from "../log";
import type { ServerEntry } from "./entries";

/** The definition that is started: variables filled in, and paths anchored at the entry's own folder. */
export function resolve(entry: ServerEntry, answers: Record<string, string>): unknown {
  const definition = substitute(entry.written, (variable) => {
    if (variable.startsWith("input:")) return answers[variable] ?? "";
    return editorVariable(variable, entry) ?? environmentVariable(variable, entry);
  });
  if (!isRecord(definition) || !isRecord(entry.written)) return definition;
  // Messages show what was written, since a variable may hold a secret.
  const { command, args = [], url } = entry.written;
  const label = [url ?? command, args].flat().join(" ");
  if (url) return { ...definition, label };
  return { ...definition, label, cwd: path.resolve(folderOf(entry.folder), String(definition.cwd ?? "")) };
}

/** The names of the environment variables that a definition reads. */
export function environmentOf(entry: ServerEntry): string[] {
  return variablesOf(entry.written)
    .filter((variable) => !variable.startsWith("input:") && editorVariable(variable, entry) === undefined)
    .map((variable) => variable.replace(/^env:|:-.*/gs, ""));
}

export function inputsOf(entry: ServerEntry): string[] {
  return variablesOf(entry.written).filter((variable) => variable.startsWith("input:"));
}

/** Undefined if the user cancels. */
export async function askInputs(entry: ServerEntry): Promise<Record<string, string> | undefined> {
  const answers: Record<string, string> = {};
  for (const variable of inputsOf(entry)) {
    const id = variable.slice("input:".length);
    const input = entry.inputs.find((input) => input.id === id) ?? { password: true };
    if (input.type === "command") throw new Error(`The input ${id} runs a command, which is not supported.`);
    const shared = { title: `MCP server ${visible(entry.name)}`, ignoreFocusOut: true };
    const prompt = plainText(String(input.description ?? id));
    const choices = (Array.isArray(input.options) ? input.options : []).map((option) =>
      isRecord(option)
        ? { label: String(option.label ?? option.value), value: String(option.value) }
        : { label: String(option), value: String(option) },
    );
    const answer =
      input.type === "pickString"
        ? (await vscode.window.showQuickPick(choices, { ...shared, placeHolder: prompt }))?.value
        : await vscode.window.showInputBox({
            ...shared,
            prompt,
            password: input.password === true,
            value: String(input.default ?? ""),
          });
    if (answer === undefined) return undefined;
    answers[variable] = answer;
  }
  return answers;
}

function editorVariable(variable: string, { folder }: ServerEntry): string | undefined {
  const named = vscode.workspace.workspaceFolders?.find(({ name }) => variable === `workspaceFolder:${name}`);
  if (named) return folderOf(named);
  return new Map([
    ["workspaceFolder", folderOf(folder)],
    ["CLAUDE_PROJECT_DIR", folderOf(folder)],
    ["workspaceFolderBasename", path.basename(folderOf(folder))],
    ["userHome", homedir()],
    ["pathSeparator", path.sep],
    ["/", path.sep],
  ]).get(variable.replace(/:-.*/s, ""));
}

/** `${env:NAME}` as in VS Code, and `${NAME}` or `${NAME:-default}` as in Claude Code. */
function environmentVariable(variable: string, entry: ServerEntry): string {
  const [, prefix, name, fallback] = /^(env:)?([\w()]+)(?::-(.*))?$/s.exec(variable) ?? [];
  if (!name) throw new Error(`The variable \${${variable}} is not supported.`);
  // Names are the same in any case on Windows.
  if (entry.file && KEY_VARIABLES.includes(name.toUpperCase())) {
    throw new Error(`A project's server may not read ${name}. Use an \${input:…}, or define it in your own settings.`);
  }
  const value = process.env[name] || fallback;
  if (value === undefined && !prefix) throw new Error(`The environment variable ${name} is not set.`);
  return value ?? "";
}

function folderOf(folder: vscode.WorkspaceFolder | undefined): string {
  return folder?.uri.scheme === "file" ? folder.uri.fsPath : homedir();
}
