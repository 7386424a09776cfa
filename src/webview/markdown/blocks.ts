import { Lexer, type MarkedToken } from "marked";

/** A block that is still growing is parsed on every delta, so past this size it is cut in two until the reply ends. */
const MAX_OPEN_BLOCK = 6_000;

export function lex(text: string): MarkedToken[] {
  return (Lexer.lex(text) as MarkedToken[]).filter((token) => token.type !== "space");
}

/** Parses a growing text at a cost that depends on its last blocks, not on its length. */
export class BlockStream {
  private settled: MarkedToken[] = [];
  private offset = 0;

  read(source: string): MarkedToken[] {
    const text = source.replaceAll("\r\n", "\n");
    const open = lex(text.slice(this.offset));
    // The last but one stays open too: a lone "2" after a list may yet become its next item.
    while (open.length > 2 && this.settle(text, open[0])) open.shift();
    const last = open.at(-1);
    const cut =
      last && last.type !== "code" && last.type !== "table" && last.raw.length > MAX_OPEN_BLOCK ? lastBreak(text) : 0;
    if (cut <= this.offset) return [...this.settled, ...open];
    this.settled.push(...lex(text.slice(this.offset, cut)));
    this.offset = cut;
    return this.read(text);
  }

  private settle(text: string, token: MarkedToken | undefined): boolean {
    const raw = token?.raw.trimEnd() ?? "";
    const start = text.indexOf(raw, this.offset);
    if (!token || start < 0) return false;
    this.settled.push(token);
    this.offset = start + raw.length;
    return true;
  }
}

/** After the last line end near the end of the text, or else the last space. */
function lastBreak(text: string): number {
  const from = Math.max(0, text.length - MAX_OPEN_BLOCK / 2);
  const breaks = ["\n", " "].map((mark) => text.lastIndexOf(mark, text.length - 2) + 1);
  return breaks.find((at) => at > from) ?? from;
}

export function inBatches<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
