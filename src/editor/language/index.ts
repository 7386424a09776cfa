import * as vscode from "vscode";
import { withNewlines } from "../../files/edits";
import type { Files } from "../../ports/files";
import type { Finding, Language, Lookup, Position } from "../../ports/language";
import { tabsOf } from "../files/open";
import { ErrorWatch, errorsIn, type Silent, type Touched } from "./errors";
import { currentDocument, projectLoaded, startServices, typeScriptErrors } from "./services";

const { executeCommand } = vscode.commands;
const SEVERITIES = ["error", "warning"];

export function editorLanguage(files: Files): Language {
  const watches = new Map<string, ErrorWatch>();
  const touched = new Map<string, Touched>();
  const silent: Silent = new Set();
  return {
    look: (lookup) => look(files, lookup, silent),
    async declarations(uri, name) {
      const symbols = await symbolsOf(await served(files, uri));
      return symbols.filter((symbol) => symbol.name === name).map(({ position }) => position);
    },
    async load(uris) {
      await Promise.allSettled(uris.map((uri) => vscode.workspace.openTextDocument(vscode.Uri.parse(uri))));
    },
    async rename(uri, position, newName) {
      const edit = await askAt<vscode.WorkspaceEdit>(files, "DocumentRename", uri, position, newName);
      return Promise.all(
        (edit?.entries() ?? []).map(async ([target, edits]) => ({
          uri: target.toString(),
          text: withNewlines((await currentDocument(files, target.toString())).getText()),
          edits: edits.map(({ range, newText }) => ({ start: range.start, end: range.end, text: newText })),
        })),
      );
    },
    edited(chatId, uri, before, usersOf) {
      const watch = watches.get(chatId) ?? new ErrorWatch(files, silent, touched.get(chatId));
      watches.set(chatId, watch);
      watch.edited(uri, before, usersOf);
    },
    async newErrors(chatId, { settle, signal }) {
      const watch = watches.get(chatId);
      const findings = (await watch?.newErrors(settle, signal)) ?? [];
      if (watch && settle && findings.length === 0) {
        touched.set(chatId, watch.touched());
        watches.delete(chatId);
      }
      return findings;
    },
  };
}

async function served(files: Files, uri: string): Promise<vscode.TextDocument> {
  const document = await currentDocument(files, uri);
  await startServices(document);
  // TypeScript offers its features only once its server is up, which an answer proves.
  await typeScriptErrors(document);
  return document;
}

async function askAt<T>(
  files: Files,
  provider: string,
  uri: string,
  { line, character }: Position,
  ...rest: unknown[]
): Promise<T | undefined> {
  const document = await served(files, uri);
  const position = new vscode.Position(line, character);
  await projectLoaded(document, position);
  return executeCommand(`vscode.execute${provider}Provider`, document.uri, position, ...rest);
}

async function look(files: Files, lookup: Lookup, silent: Silent): Promise<Finding[]> {
  switch (lookup.operation) {
    case "definition":
    case "references": {
      const provider = lookup.operation === "definition" ? "Definition" : "Reference";
      const found = await askAt<(vscode.Location | vscode.LocationLink)[]>(
        files,
        provider,
        lookup.uri,
        lookup.position,
      );
      return (found ?? []).map((item) =>
        "uri" in item
          ? { uri: item.uri.toString(), line: item.range.start.line }
          : { uri: item.targetUri.toString(), line: (item.targetSelectionRange ?? item.targetRange).start.line },
      );
    }
    case "hover": {
      const hovers = (await askAt<vscode.Hover[]>(files, "Hover", lookup.uri, lookup.position)) ?? [];
      const parts = hovers.flatMap(({ contents }) =>
        contents.map((part) => (typeof part === "string" ? part : part.value)),
      );
      return parts.length > 0 ? [{ uri: lookup.uri, line: lookup.position.line, text: parts.join("\n").trim() }] : [];
    }
    case "outline": {
      const symbols = await symbolsOf(await served(files, lookup.uri));
      return symbols.map(({ position, text }) => ({ uri: lookup.uri, line: position.line, text }));
    }
    case "symbols": {
      if (lookup.uri) await served(files, lookup.uri);
      const symbols = await executeCommand<vscode.SymbolInformation[]>(
        "vscode.executeWorkspaceSymbolProvider",
        lookup.query,
      );
      return (symbols ?? []).map(({ location, kind, name }) => ({
        uri: location.uri.toString(),
        line: location.range.start.line,
        text: `${kindName(kind)} ${name}`,
      }));
    }
    case "problems":
      return problems(files, lookup.uri, silent);
  }
}

async function problems(files: Files, only: string | undefined, silent: Silent): Promise<Finding[]> {
  const listed = (uri: vscode.Uri, diagnostics: vscode.Diagnostic[]): Finding[] =>
    diagnostics
      .filter(({ severity }) => SEVERITIES[severity] && (!only || severity !== vscode.DiagnosticSeverity.Error))
      .map(({ range, severity, message }) => ({
        uri: uri.toString(),
        line: range.start.line,
        text: `${SEVERITIES[severity]}: ${message}`,
      }));
  if (!only) return vscode.languages.getDiagnostics().flatMap(([uri, diagnostics]) => listed(uri, diagnostics));
  const document = await currentDocument(files, only);
  const errors = await errorsIn(document, tabsOf(only).length === 0, silent);
  if (!errors) throw new Error("No language service checks this file. Run the project's own checks instead.");
  const warnings = listed(document.uri, vscode.languages.getDiagnostics(document.uri));
  return [...errors.map(({ line, message }) => ({ uri: only, line, text: `error: ${message}` })), ...warnings];
}

function kindName(kind: vscode.SymbolKind): string {
  return vscode.SymbolKind[kind].toLowerCase();
}

/** In the order of the text, each indented by its depth. */
async function symbolsOf(document: vscode.TextDocument): Promise<{ name: string; position: Position; text: string }[]> {
  const flatten = (symbols: vscode.DocumentSymbol[], indent: string): Awaited<ReturnType<typeof symbolsOf>> =>
    symbols
      .toSorted((a, b) => a.range.start.compareTo(b.range.start))
      .flatMap(({ name, kind, range, selectionRange, children }) => [
        { name, position: selectionRange.start, text: `${indent}${kindName(kind)} ${name} (to ${range.end.line + 1})` },
        ...flatten(children, `${indent}  `),
      ]);
  return flatten((await executeCommand("vscode.executeDocumentSymbolProvider", document.uri)) ?? [], "");
}
