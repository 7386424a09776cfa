// The structure of source text, as far as indentation shows it. That is far enough in most languages.

/** The lines from `start` up to `end`. */
export interface Span {
  start: number;
  end: number;
}

export const FUNCTION =
  /^\s*(?:(?:export|default|async|pub|public|private|static)\s+)*(?:(?:def|function\*?|fn|func)\s+([\w$]+)|(?!(?:if|for|while|switch|catch)\b)([\w$]+)\s*\([^()]*\)[^();=]*\{$|(?:(?:const|let|var)\s+)?([\w$.]+)\s*[=:].*(?:\bfunction\b|=>))/;
const OTHER_NAME =
  /^\s*(?:(?:export|default|pub)\s+)*(?:(?:class|interface|struct|enum|type|const|let|var)\s+([\w$]+)|["']?([\w$.@/-]+)["']?\s*(?:=(?!=)|:\s*\S))/;
export const COMMENT = /^\s*(#|\/\/|\/?\*)/;

export function indentOf(line = ""): string {
  return line.slice(0, line.length - line.trimStart().length);
}

/** The function, class, variable or key that a line defines. */
export function nameOf(line = ""): string | undefined {
  const start = line.slice(0, 200);
  return (FUNCTION.exec(start) ?? OTHER_NAME.exec(start))?.slice(1).find(Boolean);
}

/** The outermost blocks: each is a line with what is indented below it, and with the lines that close it. */
export function blocksIn(lines: string[], { start, end }: Span = { start: 0, end: lines.length }): Span[] {
  const blocks: Span[] = [];
  for (let at = start; at < end; at++) {
    const line = lines[at] ?? "";
    if (!line.trim()) continue;
    const open = blocks.at(-1);
    const deeper = open && indentOf(line).length - indentOf(lines[open.start]).length;
    if (open && deeper !== undefined && (deeper > 0 || (deeper === 0 && closes(line)))) open.end = at + 1;
    else blocks.push({ start: at, end: at + 1 });
  }
  return blocks;
}

/** What lies between a block's first line and the line that closes it. */
export function inside(lines: string[], { start, end }: Span): Span {
  return { start: start + 1, end: end > start + 1 && /^\s*[)\]}]/.test(lines[end - 1] ?? "") ? end - 1 : end };
}

function closes(line: string): boolean {
  return /^\s*([)\]}]|(else|elif|except|finally|end)\b)/.test(line);
}
