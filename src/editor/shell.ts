import { isAbsolute, resolve } from "node:path";
import * as vscode from "vscode";
import type { Files } from "../ports/files";
import type { Shell } from "../ports/shell";
import { KEY_VARIABLES } from "../providers/presets";
import { pathVariable, substitute } from "../runtime/variables";
import { isRecord } from "../util";
import { childEnv, localShell } from "../workspace/program";
import { createDisplays } from "./shell-display";
import { createInteract } from "./shell-interactive";

const PLATFORM = process.platform === "win32" ? "windows" : process.platform === "darwin" ? "osx" : "linux";
const ENV_SETTING = `terminal.integrated.env.${PLATFORM}`;
/** Set for the extension host alone. The first would make any Electron program start as plain Node. */
const HOST_VARIABLES = /^(ELECTRON_RUN_AS_NODE|VSCODE_(?!GIT_|PROXY_URI).*)$/;

export function editorShell(context: vscode.ExtensionContext, files: Files): Shell {
  const hidden = [...KEY_VARIABLES, ...Object.keys(process.env).filter((name) => HOST_VARIABLES.test(name))];
  // Servers and hooks start without a question, so they get no variable through which a project could load its code.
  const shell = localShell(() => childEnv(hidden));
  const commandEnv = (): NodeJS.ProcessEnv => childEnv(hidden, terminalEnv(files));
  return {
    ...shell,
    commandEnv,
    workspaceSetsEnv,
    interpreter: (folder) => selectedInterpreter(files, folder),
    show: createDisplays(context),
    interact: createInteract(context, shell),
  };
}

/** The editor has no API that would expand the variables in this setting. */
function terminalEnv(files: Files): Record<string, string | null> {
  const lookUp = (variable: string): string => {
    const name = /^env:(.+)/.exec(variable)?.[1];
    if (name) return KEY_VARIABLES.includes(name.toUpperCase()) ? "" : (process.env[name] ?? "");
    return pathVariable(variable, files.roots()) ?? `\${${variable}}`;
  };
  const variables = vscode.workspace.getConfiguration().get(ENV_SETTING);
  const entries = Object.entries(isRecord(variables) ? variables : {});
  return Object.fromEntries(
    entries.map(([name, value]) => [name, value === null ? null : String(substitute(value, lookUp))]),
  );
}

interface PythonExtension {
  environments?: { getActiveEnvironmentPath(resource: vscode.Uri): { path: string } };
}

/** Until the Python extension has started, only its setting can say. */
function selectedInterpreter(files: Files, folder: string): string | undefined {
  const uri = vscode.Uri.file(folder);
  const python = vscode.extensions.getExtension<PythonExtension>("ms-python.python");
  const active = python?.isActive ? python.exports?.environments?.getActiveEnvironmentPath(uri).path : undefined;
  if (active && isAbsolute(active)) return active;
  const setting = vscode.workspace.getConfiguration("python", uri).get("defaultInterpreterPath");
  if (typeof setting !== "string" || !/[/\\]/.test(setting)) return undefined;
  const path = String(substitute(setting, (variable) => pathVariable(variable, files.roots()) ?? ""));
  return resolve(vscode.workspace.getWorkspaceFolder(uri)?.uri.fsPath ?? folder, path);
}

function workspaceSetsEnv(): boolean {
  const value = vscode.workspace.getConfiguration().inspect(ENV_SETTING)?.workspaceValue;
  return isRecord(value) && Object.keys(value).length > 0;
}
