import * as vscode from "vscode";
import { changedLines, lineAt, linesOf } from "../../files/edits";
import type { Problem } from "./services";

// Which names an edit may have broken for other files, and which errors there are about them.

const { Function: FUNCTION, Method, Constructor } = vscode.SymbolKind;
const MAX_NAMES = 30;
const MAX_HEADER_LINES = 20;
const DECLARED =
  /\b(?:class|interface|type|enum|struct|const|let|var) +([\p{L}_$][\p{L}\d_$]*)|(?<![\p{L}\d_$])([\p{L}_$][\p{L}\d_$]*)\??(?: *[(<:]| =)/gu;

export function wordsOf(text: string): string[] {
  return text.match(/[\p{L}_$][\p{L}\d_$]*/gu) ?? [];
}

/** The names that are gone, and those whose declaration has changed outside the body of a function. */
export async function changedNames(uri: string, before: string, after: string): Promise<string[]> {
  const edits = changedLines(after, before);
  const declaredIn = (text: string): string[] =>
    [...text.matchAll(DECLARED)].map((match) => match[1] ?? match[2] ?? "");
  const kept = new Set(declaredIn(after));
  const declared = edits.flatMap(({ text }) => declaredIn(text));
  const ranges = edits.slice(0, 200).map(({ start, end }) => {
    const first = lineAt(after, start) - 1;
    return { first, last: first + Math.max(linesOf(after.slice(start, end)).length - 1, 0) };
  });
  const lines = after.split("\n");
  const namesIn = ({ name, kind, range, selectionRange, children }: vscode.DocumentSymbol): string[] => {
    const start = selectionRange.start.line;
    const touched = (end: number): boolean => ranges.some(({ first, last }) => first <= end && last >= start);
    if (!touched(range.end.line)) return [];
    const isFunction = [FUNCTION, Method, Constructor].includes(kind);
    const opening = lines.slice(start, start + MAX_HEADER_LINES).findIndex((line) => /(\{|:|=>)\s*$/.test(line));
    const members = isFunction ? [] : children.flatMap(namesIn);
    const header = isFunction || kind === vscode.SymbolKind.Class ? start + Math.max(opening, 0) : range.end.line;
    return members.length > 0 || touched(header) ? [...wordsOf(name).slice(0, 1), ...members] : [];
  };
  const symbols = after
    ? await vscode.commands.executeCommand<vscode.DocumentSymbol[]>(
        "vscode.executeDocumentSymbolProvider",
        vscode.Uri.parse(uri),
      )
    : [];
  const names = [...declared.filter((name) => !kept.has(name)), ...(symbols ?? []).flatMap(namesIn)];
  return [...new Set(names)].slice(0, MAX_NAMES);
}

/** The errors that name one of these, or lie on a line that does, or in a call that begins on such a line. */
export function about(names: Set<string>, problems: Problem[], text: string): Problem[] {
  const lines = text.split("\n");
  const depth = (line: string): number => line.search(/\S/);
  return problems.filter(({ line, source, message }) => {
    const outer = lines.slice(0, line).findLast((above) => depth(above) >= 0 && depth(above) < depth(source)) ?? "";
    const call = /(\(|[(,] *[[{])\s*$/.test(outer) ? outer : "";
    const quoted = message.match(/['"`][^'"`]*['"`]/g) ?? [];
    return [source, call, ...quoted].flatMap(wordsOf).some((word) => names.has(word));
  });
}
