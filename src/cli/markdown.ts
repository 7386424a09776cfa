import { stripVTControlCharacters } from "node:util";
import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { harmless, paint, type Style } from "./screen";

/** Renders the blocks that more text can no longer change, or all of them at the `end`, and gives back the rest. */
export function renderMarkdown(source: string, end: boolean): { shown: string; rest: string } {
  const text = source.replaceAll("\r\n", "\n");
  const tokens = lexer(text);
  const last = tokens.findLastIndex(({ type }) => type !== "space");
  const done = end ? tokens : tokens.slice(0, Math.max(0, last));
  const raw = done.map((token) => token.raw).join("");
  // The lexer drops a few things, such as a link that is defined twice. Then the rest cannot be found by its length.
  if (!end && !text.startsWith(raw)) return { shown: "", rest: source };
  return { shown: blocks(done, "\n\n"), rest: end ? "" : text.slice(raw.length) };
}

function blocks(tokens: Token[], gap: string): string {
  return tokens.map(render).filter(Boolean).join(gap);
}

function inline(tokens: Token[]): string {
  return tokens.map(render).join("");
}

function styled(style: Style, text: string): string {
  return paint(process.stdout, style, text);
}

function render(any: Token): string {
  const token = any as MarkedToken;
  switch (token.type) {
    case "space":
    case "checkbox":
      return "";
    case "heading":
      return styled(["bold", "underline"], inline(token.tokens));
    case "paragraph":
      return inline(token.tokens);
    case "text":
      return token.tokens ? inline(token.tokens) : harmless(token.text);
    case "escape":
      return harmless(token.text);
    case "strong":
      return styled("bold", inline(token.tokens));
    case "em":
      return styled("italic", inline(token.tokens));
    case "code":
    case "codespan":
      return styled("cyan", harmless(token.text));
    case "link":
      return token.text === token.href ? harmless(token.href) : `${inline(token.tokens)} (${harmless(token.href)})`;
    case "blockquote":
      return blocks(token.tokens, "\n\n").replace(/^/gm, "│ ");
    case "list":
      return token.items
        .map((item, index) => listItem(item, token.ordered ? `${+token.start + index}. ` : "• "))
        .join("\n");
    case "table":
      return table(token);
    default:
      return harmless(token.raw).replace(/\n+$/, token.type === "br" ? "\n" : "");
  }
}

function listItem({ tokens, task, checked }: Tokens.ListItem, marker: string): string {
  const box = task ? `[${checked ? "x" : " "}] ` : "";
  return marker + box + blocks(tokens, "\n").replaceAll("\n", `\n${" ".repeat(marker.length)}`);
}

function table({ header, rows }: Tokens.Table): string {
  const width = (cell = ""): number => stripVTControlCharacters(cell).length;
  const cells = [
    header.map(({ tokens }) => styled("bold", inline(tokens))),
    ...rows.map((row) => row.map(({ tokens }) => inline(tokens))),
  ];
  const widths = header.map((_, column) => Math.max(...cells.map((row) => width(row[column]))));
  const padded = (cell: string, column: number): string => cell + " ".repeat((widths[column] ?? 0) - width(cell));
  return cells.map((row) => row.map(padded).join("  ").trimEnd()).join("\n");
}
