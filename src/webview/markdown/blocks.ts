import { Lexer, type MarkedToken } from "marked";
import remend from "remend";

/** A block that is still growing is parsed on every delta, so past this size it is cut in two until the reply ends. */
const MAX_OPEN_BLOCK = 6_000;
const MENDING = { linkMode: "text-only", katex: false, htmlTags: false, images: false } as const;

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
    const last = open.pop();
    if (!last) return this.settled;
    if (last.type === "code") return [...this.settled, ...open, last];
    const cut = last.raw.length > MAX_OPEN_BLOCK ? lastBreak(text, this.offset) : 0;
    if (cut > this.offset) {
      this.settled.push(...lex(text.slice(this.offset, cut)));
      this.offset = cut;
      return this.read(text);
    }
    return [...this.settled, ...open, ...lex(remend(last.raw, MENDING))];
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

function lastBreak(text: string, from: number): number {
  const line = text.lastIndexOf("\n") + 1;
  return line > from && text.length - line < MAX_OPEN_BLOCK ? line : text.lastIndexOf(" ") + 1;
}
