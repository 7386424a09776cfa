import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import { openDocument } from "../../files/document";
import { withNewlines } from "../../files/edits";
import { locate } from "../../files/paths";
import type { Files } from "../../ports/files";
import { tabsOf } from "../files/open";

// Getting a language service to the point where its answer is about the file as it is now.

const RELOAD_MS = 5000;
const LOAD_MS = 20_000;
const POLL_MS = 50;

/** Resolves to true at the first event that passes `test`, or to false after `ms`. */
export function nextEvent<T>(event: vscode.Event<T>, test: (value: T) => boolean, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const finish = (result: boolean): void => {
      clearTimeout(timer);
      listener.dispose();
      resolve(result);
    };
    const timer = setTimeout(finish, ms, false);
    const listener = event((value) => test(value) && finish(true));
  });
}

/** The editor's document, once it has caught up with what was written to disk. */
export async function currentDocument(files: Files, uri: string): Promise<vscode.TextDocument> {
  const [document, { file, place }] = await Promise.all([
    vscode.workspace.openTextDocument(vscode.Uri.parse(uri)),
    locate(files, uri).then((place) => openDocument(files, place)),
  ]);
  const current = (): boolean => document.isDirty || withNewlines(document.getText()) === file.text;
  if (current() || (await nextEvent(vscode.workspace.onDidChangeTextDocument, current, RELOAD_MS))) return document;
  throw new Error(`The editor has not yet loaded the latest ${place.label}. Try again.`);
}

/** Starts the extensions that serve the document's language. False if there are none. */
export async function startServices({ languageId }: vscode.TextDocument): Promise<boolean> {
  const serving = vscode.extensions.all.filter(({ packageJSON }) =>
    packageJSON.activationEvents?.includes(`onLanguage:${languageId}`),
  );
  await Promise.allSettled(serving.map((extension) => extension.activate()));
  return serving.length > 0;
}

/** Most services look only at files that have a tab. Focus and the active editor stay where they are. */
export async function withTab<T>({ uri }: vscode.TextDocument, work: () => Promise<T>): Promise<T> {
  if (tabsOf(uri.toString()).length > 0) return work();
  await vscode.commands.executeCommand("vscode.open", uri, { background: true, preserveFocus: true, preview: false });
  // In an empty group it is active from the start. Otherwise that means the user has taken it over.
  const wasActive = tabsOf(uri.toString()).some((tab) => tab.isActive);
  try {
    return await work();
  } finally {
    const unused = tabsOf(uri.toString()).filter((tab) => !tab.isDirty && (wasActive || !tab.isActive));
    await vscode.window.tabGroups.close(unused, true);
  }
}

function isTypeScript({ languageId }: vscode.TextDocument): boolean {
  const served = /^(type|java)script(react)?$/.test(languageId);
  return served && vscode.extensions.getExtension("vscode.typescript-language-features") !== undefined;
}

export interface Problem {
  line: number;
  /** The text that is underlined, as far as it is on the first line. */
  marked: string;
  source: string;
  message: string;
}

export function problemAt(document: vscode.TextDocument, range: vscode.Range, message: string): Problem {
  const { start, end } = document.validateRange(range);
  const source = document.lineAt(start.line).text;
  const marked = source.slice(start.character, end.line === start.line ? end.character : undefined);
  return { line: start.line, marked, source, message };
}

type TsLocation = { line: number; offset: number };
type TsDiagnostic = { start: TsLocation; end: TsLocation; text: string; category: string };

function askTypeScript<T>(request: string, args: object): Thenable<{ body?: T; _serverType?: string } | undefined> {
  return vscode.commands.executeCommand("typescript.tsserverRequest", request, args);
}

/**
 * TypeScript publishes nothing for a file without errors, so silence could not be told from slowness. Asked directly it
 * always answers, and needs no tab. Undefined where it is not in charge.
 */
export async function typeScriptErrors(document: vscode.TextDocument): Promise<Problem[] | undefined> {
  const settings = vscode.workspace.getConfiguration(undefined, document);
  const switches = ["js/ts.validate.enabled", `${document.languageId.replace("react", "")}.validate.enable`];
  if (!isTypeScript(document) || switches.some((name) => settings.get(name) === false)) return undefined;
  const requests = ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"];
  const replies = await Promise.all(
    requests.map((request) => askTypeScript<TsDiagnostic[]>(request, { file: document.uri })),
  ).catch(() => []);
  if (!replies.some((reply) => reply?.body)) return undefined;
  return replies
    .flatMap((reply) => reply?.body ?? [])
    .filter(({ category }) => category === "error")
    .map(({ start, end, text }) => {
      const range = new vscode.Range(start.line - 1, start.offset - 1, end.line - 1, end.offset - 1);
      return problemAt(document, range, text);
    });
}

/**
 * While a project loads, TypeScript answers from a server that knows only the open files, so a rename would quietly
 * miss the rest. Without a tsconfig it stays so until some file has a tab.
 */
export async function projectLoaded(
  document: vscode.TextDocument,
  { line, character }: vscode.Position,
): Promise<void> {
  if (!isTypeScript(document)) return;
  const loading = async (): Promise<boolean> => {
    const reply = await askTypeScript("quickinfo", { file: document.uri, line: line + 1, offset: character + 1 });
    return reply?._serverType === "syntax";
  };
  await typeScriptErrors(document);
  if (!(await loading())) return;
  await withTab(document, async () => {
    for (const end = Date.now() + LOAD_MS; await loading(); await delay(POLL_MS)) {
      if (Date.now() > end) throw new Error("TypeScript is still loading the project. Try again, or use Grep.");
    }
  });
}
