import * as vscode from "vscode";
import type { Chat } from "../../chats/chat";
import { locate } from "../../files/paths";
import type { Place } from "../../ports/files";
import { logged, plural } from "../../util";

const MAX_FILES = 200;

/** The little that we use of the built-in Git extension's API. */
interface GitRepository {
  status(): Promise<void>;
  diffWith(ref: string, path: string): Promise<string>;
  state: Record<"indexChanges" | "workingTreeChanges" | "untrackedChanges", { uri: vscode.Uri }[]>;
}
type GitExtension = { enabled: boolean; getAPI(version: 1): { repositories: GitRepository[] } };

/** The stable API lets a terminal's text out only by way of the clipboard, whose own text is put back. */
export async function terminalText(...sources: ("Selection" | "LastCommandAndLastCommandOutput")[]): Promise<string> {
  const { clipboard } = vscode.env;
  if (!vscode.window.activeTerminal) throw new Error("No terminal is open.");
  const before = await clipboard.readText();
  try {
    await clipboard.writeText("");
    for (const source of sources) {
      await vscode.commands.executeCommand(`workbench.action.terminal.copy${source}`);
      const text = await clipboard.readText();
      if (text) return text;
    }
  } finally {
    await clipboard.writeText(before);
  }
  throw new Error("The terminal knows of no finished command. Select its text, and use Add Terminal Output to Chat.");
}

export function describeProblem(label: string, { range, severity, message }: vscode.Diagnostic): string {
  return `${label}:${range.start.line + 1} ${vscode.DiagnosticSeverity[severity]?.toLowerCase()}: ${message}`;
}

export async function problems(chat: Chat): Promise<string> {
  const serious = (uri: vscode.Uri): vscode.Diagnostic[] =>
    vscode.languages.getDiagnostics(uri).filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
  const uris = vscode.languages.getDiagnostics().flatMap(([uri]) => (serious(uri).length > 0 ? [uri] : []));
  return forReadable(chat, uris, Infinity, (uri, { label }) =>
    serious(uri)
      .map((problem) => describeProblem(label, problem))
      .join("\n"),
  );
}

/** The editor's own Git support does the work, so it stays off in an untrusted workspace. */
export async function gitChanges(chat: Chat, limit: number): Promise<string> {
  const git = await vscode.extensions.getExtension<GitExtension>("vscode.git")?.activate();
  const repositories = git?.enabled ? git.getAPI(1).repositories : [];
  if (repositories.length === 0)
    throw new Error("The editor knows no Git repository here, so there are no changes to attach.");
  const texts = repositories.map(async (repository) => {
    await repository.status();
    const { indexChanges, workingTreeChanges, untrackedChanges } = repository.state;
    const uris = new Map(
      [...indexChanges, ...workingTreeChanges, ...untrackedChanges].map(({ uri }) => [uri.path, uri]),
    );
    return forReadable(chat, [...uris.values()], limit, async (uri, { label }) => {
      // Before the first commit there is no HEAD, and every file is new.
      const diff = await repository
        .diffWith("HEAD", uri.fsPath)
        .catch(logged(chat.workspace.log, `Comparing ${label}`));
      return diff || `New file: ${label}`;
    });
  });
  return (await Promise.all(texts)).join("\n");
}

/** The user named none of these files, so those that Read would ask about or deny are only counted. */
async function forReadable(
  chat: Chat,
  uris: vscode.Uri[],
  limit: number,
  describe: (uri: vscode.Uri, place: Place) => string | Promise<string>,
): Promise<string> {
  const texts: string[] = [];
  let size = 0;
  for (const uri of uris.slice(0, MAX_FILES)) {
    const place = await locate(chat.workspace.files, uri.toString()).catch(() => undefined);
    if (!place || !chat.mayRead(place) || size > limit) continue;
    const text = await describe(uri, place);
    size += text.length;
    texts.push(text);
  }
  if (texts.length < uris.length) texts.push(`[${plural(uris.length - texts.length, "more file")} left out]`);
  return texts.join("\n");
}
