import { stripVTControlCharacters } from "node:util";
import * as vscode from "vscode";
import { locate } from "../../changes/text/paths";
import type { Chat } from "../../chats/chat";
import type { Place } from "../../ports/files";
import { plural } from "../../util";

const MAX_FILES = 200;
const TERMINAL_TAIL = 50_000;

/** The little that we use of the built-in Git extension's API. */
interface GitRepository {
  status(): Promise<void>;
  diffWith(ref: string, path: string): Promise<string>;
  state: Record<"indexChanges" | "workingTreeChanges" | "untrackedChanges", { uri: vscode.Uri }[]>;
}
type GitExtension = { enabled: boolean; getAPI(version: 1): { repositories: GitRepository[] } };

let last: { command: string; output: string; execution: vscode.TerminalShellExecution; code?: number } | undefined;

/** The editor tells a command's output only to those who listen as it starts. */
export function watchTerminals(): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.window.onDidStartTerminalShellExecution(async ({ execution, terminal }) => {
      if ("pty" in terminal.creationOptions) return;
      const run = { command: execution.commandLine.value, output: "", execution };
      last = run;
      for await (const data of execution.read()) run.output = (run.output + data).slice(-TERMINAL_TAIL);
    }),
    vscode.window.onDidEndTerminalShellExecution(({ execution, exitCode }) => {
      if (last?.execution === execution) last.code = exitCode;
    }),
  );
}

export function lastCommand(): string {
  if (!last) throw new Error("No command has run in a terminal with shell integration since Ask Agent started.");
  // Shell integration's own markers hold characters that the general pattern stops at.
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they delimit the markers
  const output = stripVTControlCharacters(last.output.replaceAll(/\x1b\][^\x07\x1b]*(\x07|\x1b\\)/g, ""));
  const ending = last.code === undefined ? "" : `\nExit code ${last.code}`;
  return `$ ${last.command}\n${output.replaceAll("\r\n", "\n").trim()}${ending}`;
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
      return (await repository.diffWith("HEAD", uri.fsPath).catch(() => "")) || `New file: ${label}`;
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
    const place = await locate(chat.host.files, uri.toString()).catch(() => undefined);
    if (!place || !chat.mayRead(place) || size > limit) continue;
    const text = await describe(uri, place);
    size += text.length;
    texts.push(text);
  }
  if (texts.length < uris.length) texts.push(`[${plural(uris.length - texts.length, "more file")} left out]`);
  return texts.join("\n");
}
