import { createHash } from "node:crypto";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import * as vscode from "vscode";
import { isRecord, messageOf } from "../../util";
import { setting } from "../settings";

const PROJECT_FILES = [".vscode/mcp.json", ".mcp.json"];
const MAX_FILE_BYTES = 1_000_000;

/** A server as it is written, with its variables not yet filled in. */
export interface ServerEntry {
  name: string;
  written: unknown;
  /** The `inputs` of its file. */
  inputs: Record<string, unknown>[];
  folder: vscode.WorkspaceFolder | undefined;
  /** Undefined for the user's own settings, which need no approval. */
  file: vscode.Uri | undefined;
  /** Changes with the name, the place and any part of the definition. */
  fingerprint: string;
}

interface Problem {
  file: vscode.Uri;
  message: string;
}

/** Where two servers have one name, the user's own comes first, so that a project cannot take over its rules. */
export async function readEntries(): Promise<{ entries: ServerEntry[]; problems: Problem[] }> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  const problems: Problem[] = [];
  const fromFile = async (folder: vscode.WorkspaceFolder, name: string): Promise<ServerEntry[]> => {
    const file = vscode.Uri.joinPath(folder.uri, name);
    try {
      const { servers, mcpServers, inputs } = await readJson(file);
      return entriesOf(servers ?? mcpServers, inputs, folder, file);
    } catch (error) {
      problems.push({ file, message: messageOf(error) });
      return [];
    }
  };
  const projects = await Promise.all(folders.flatMap((folder) => PROJECT_FILES.map((name) => fromFile(folder, name))));
  const all = [...entriesOf(setting("mcpServers"), [], folders[0], undefined), ...projects.flat()];
  const entries = new Map<string, ServerEntry>();
  for (const entry of all) {
    const holder = entries.get(entry.name);
    if (!holder) entries.set(entry.name, entry);
    else if (holder.file && holder.folder !== entry.folder) {
      const name = `${entry.folder?.name}-${entry.name}`;
      if (!entries.has(name)) entries.set(name, { ...entry, name });
    }
  }
  return { entries: [...entries.values()], problems };
}

function entriesOf(
  servers: unknown,
  inputs: unknown,
  folder: ServerEntry["folder"],
  file: ServerEntry["file"],
): ServerEntry[] {
  return Object.entries(isRecord(servers) ? servers : {})
    .filter(([, written]) => !(isRecord(written) && written.disabled === true))
    .map(([name, written]) => ({
      name,
      // The editor hands out settings as proxies.
      written: JSON.parse(JSON.stringify(written)),
      inputs: Array.isArray(inputs) ? inputs.filter(isRecord) : [],
      folder,
      file,
      fingerprint: createHash("sha256")
        .update(JSON.stringify([file?.toString(), name, written]))
        .digest("hex"),
    }));
}

async function readJson(file: vscode.Uri): Promise<Record<string, unknown>> {
  const stat = await vscode.workspace.fs.stat(file).then(undefined, () => undefined);
  // A link to a device would never end.
  if (!stat || !(stat.type & vscode.FileType.File)) return {};
  if (stat.size > MAX_FILE_BYTES) throw new Error("It is larger than 1 MB.");
  const text = new TextDecoder().decode(await vscode.workspace.fs.readFile(file));
  const errors: ParseError[] = [];
  const json: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (first) {
    const line = text.slice(0, first.offset).split("\n").length;
    throw new Error(`Line ${line} is not valid JSON (${printParseErrorCode(first.error)}).`);
  }
  return isRecord(json) ? json : {};
}
