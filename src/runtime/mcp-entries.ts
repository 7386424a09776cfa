import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { basename, resolve } from "node:path";
import { parseSettingsFile } from "../files/jsonc";
import { uriBelow } from "../files/paths";
import { visible } from "../permissions/visible";
import type { Files, Root } from "../ports/files";
import { KEY_VARIABLES } from "../providers/presets";
import { isRecord, messageOf } from "../util";
import { type Folder, pathVariable, substitute, variablesOf } from "./variables";

const PROJECT_FILES = [".vscode/mcp.json", ".mcp.json"];
const MAX_FILE_BYTES = 1_000_000;

/** A server as it is written, with its variables not yet filled in. */
export interface ServerEntry {
  name: string;
  written: unknown;
  /** The `inputs` of its file. */
  inputs: Record<string, unknown>[];
  /** The folder that it belongs to, followed by all that are open. */
  folders: [Folder, ...Folder[]];
  /** The URI of the project's file. Undefined for the user's own servers, which need no approval. */
  file: string | undefined;
  /** Changes with the name, the place and any part of the definition. Approvals are stored under it. */
  fingerprint: string;
}

/** What a file of servers holds. */
export interface ServerList {
  servers: unknown;
  inputs?: unknown;
}

/** Where two servers have one name, the user's own comes first, so that a project cannot take over its rules. */
export async function readEntries(
  files: Files,
  own: ServerList[],
): Promise<{ entries: ServerEntry[]; problems: { file: string; message: string }[] }> {
  const roots = files.roots();
  const problems: { file: string; message: string }[] = [];
  const fromFile = async (root: Root, name: string): Promise<ServerEntry[]> => {
    const file = uriBelow(root.uri, name);
    try {
      const stat = await files.stat(file);
      // A link to a device would never end.
      if (stat?.kind !== "file") return [];
      if (stat.size > MAX_FILE_BYTES) throw new Error("It is larger than 1 MB.");
      return entriesOf(parseServerList(await files.read(file)), [root, ...roots], file);
    } catch (error) {
      problems.push({ file, message: messageOf(error) });
      return [];
    }
  };
  const projects = await Promise.all(roots.flatMap((root) => PROJECT_FILES.map((name) => fromFile(root, name))));
  const first = roots[0] ?? { name: basename(homedir()), path: homedir() };
  const entries = new Map<string, ServerEntry>();
  for (const entry of [...own.flatMap((list) => entriesOf(list, [first, ...roots], undefined)), ...projects.flat()]) {
    const holder = entries.get(entry.name);
    if (!holder) entries.set(entry.name, entry);
    else if (holder.file && holder.folders[0] !== entry.folders[0]) {
      const name = `${entry.folders[0].name}-${entry.name}`;
      if (!entries.has(name)) entries.set(name, { ...entry, name });
    }
  }
  return { entries: [...entries.values()], problems };
}

/** Reads VS Code's format and Claude Code's. */
export function parseServerList(bytes: Uint8Array | undefined): ServerList {
  const { servers, mcpServers, inputs } = parseSettingsFile(bytes);
  return { servers: servers ?? mcpServers, inputs };
}

/** The definition that is started: variables filled in, and paths anchored at the entry's own folder. */
export function definitionOf(entry: ServerEntry, answers: Record<string, string>): unknown {
  const definition = substitute(entry.written, (variable) => {
    if (variable.startsWith("input:")) return answers[variable] ?? "";
    return pathVariable(variable, entry.folders) ?? environmentVariable(variable, entry);
  });
  if (!isRecord(definition) || !isRecord(entry.written)) return definition;
  // Messages show what was written, since a variable may hold a secret.
  const { command, args = [], url } = entry.written;
  const label = [url ?? command, args].flat().join(" ");
  if (url) return { ...definition, label };
  return { ...definition, label, cwd: resolve(entry.folders[0].path ?? homedir(), String(definition.cwd ?? "")) };
}

interface ServerInput {
  description: string;
  password: boolean;
  default: string;
  /** Set if the answer must be one of these. */
  choices?: { label: string; value: string }[];
}

export function inputVariables(entry: ServerEntry): string[] {
  return variablesOf(entry.written).filter((variable) => variable.startsWith("input:"));
}

/** What to ask the user for one of `inputVariables`. */
export function inputOf(entry: ServerEntry, variable: string): ServerInput {
  const id = variable.slice("input:".length);
  const input = entry.inputs.find((input) => input.id === id) ?? { password: true };
  if (input.type === "command") throw new Error(`The input ${id} runs a command, which is not supported.`);
  const choices = (Array.isArray(input.options) ? input.options : []).map((option) =>
    isRecord(option)
      ? { label: String(option.label ?? option.value), value: String(option.value) }
      : { label: String(option), value: String(option) },
  );
  return {
    description: String(input.description ?? id),
    password: input.password === true,
    default: String(input.default ?? ""),
    choices: input.type === "pickString" ? choices : undefined,
  };
}

/** What the user is shown before approving: the `definition`, what it reads, and the `file` that it is from. */
export function describeEntry(entry: ServerEntry, definition: string, file: string): string {
  const environment = variablesOf(entry.written)
    .filter((variable) => !variable.startsWith("input:") && pathVariable(variable, entry.folders) === undefined)
    .map((variable) => variable.replace(/^env:|:-.*/gs, ""));
  const paragraphs = [
    definition,
    environment.length > 0 && `It is given these variables from your environment: ${environment.join(", ")}.`,
    `From ${file}. A program runs with your rights, and can read your files.`,
  ];
  return visible(paragraphs.filter(Boolean).join("\n\n"));
}

function entriesOf({ servers, inputs }: ServerList, folders: ServerEntry["folders"], file?: string): ServerEntry[] {
  return Object.entries(isRecord(servers) ? servers : {})
    .filter(([, written]) => !(isRecord(written) && written.disabled === true))
    .map(([name, written]) => ({
      name,
      // The editor hands out settings as proxies.
      written: JSON.parse(JSON.stringify(written)),
      inputs: Array.isArray(inputs) ? inputs.filter(isRecord) : [],
      folders,
      file,
      fingerprint: createHash("sha256")
        .update(JSON.stringify([file, name, written]))
        .digest("hex"),
    }));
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
