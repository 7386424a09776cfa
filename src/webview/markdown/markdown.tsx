import type { MarkedToken, Token, Tokens } from "marked";
import type { ComponentChildren, VNode } from "preact";
import { memo } from "preact/compat";
import { useMemo } from "preact/hooks";
import remend from "remend";
import { Icon, Scroller } from "../controls";
import { BlockStream, inBatches, lex } from "./blocks";
import { CodeBlock } from "./code";
import { FileLink } from "./file-link";
import { IN_PROSE, parseAddress, parseReference, type Reference } from "./references";

/** A delta is compared with, and laid out among, only this many blocks. */
const BATCH = 32;
const MENDING = { linkMode: "text-only", katex: false, htmlTags: false, images: false } as const;

/** Tokens become elements and never HTML, so whatever a model writes stays text. */
export function Markdown({ text, streaming = false }: { text: string; streaming?: boolean }): VNode {
  const stream = useMemo(() => new BlockStream(), []);
  const blocks = useMemo(() => (streaming ? mend(stream.read(text)) : lex(text)), [text, streaming]);
  return (
    <div class="markdown">
      {inBatches(blocks, BATCH).map((batch, index) => (
        <Batch key={index} blocks={batch} streaming={streaming} />
      ))}
    </div>
  );
}

/** Closes the marks that the last block has left open, so that half a **word shows as it will when whole. */
function mend(blocks: MarkedToken[]): MarkedToken[] {
  const last = blocks.at(-1);
  const mended = last && last.type !== "code" ? remend(last.raw, MENDING) : undefined;
  return mended === undefined || mended === last?.raw ? blocks : [...blocks.slice(0, -1), ...lex(mended)];
}

const Batch = memo(
  ({ blocks, streaming }: { blocks: MarkedToken[]; streaming: boolean }): VNode => (
    <div class="blocks">{memoised(blocks, streaming)}</div>
  ),
  (before, after) =>
    before.blocks.length === after.blocks.length &&
    before.blocks.every((block, index) => block === after.blocks[index]),
);

function memoised(tokens: MarkedToken[], streaming: boolean): VNode[] {
  return tokens.map((token, index) => <Block key={index} token={token} streaming={streaming} />);
}

const Block = memo(
  ({ token, streaming }: { token: MarkedToken; streaming: boolean }): VNode => <>{draw(token, streaming)}</>,
  (before, after) => before.token.raw === after.token.raw && before.streaming === after.streaming,
);

function draw(token: MarkedToken, streaming: boolean): ComponentChildren {
  const inner = (tokens: Token[]): ComponentChildren => tokens.map((child) => draw(child as MarkedToken, streaming));
  switch (token.type) {
    case "paragraph":
      return <p>{inner(token.tokens)}</p>;
    case "heading":
      // Models skip levels freely, so the size shows the depth and a screen reader gets one flat level.
      return <h2 class={`depth-${token.depth}`}>{inner(token.tokens)}</h2>;
    case "blockquote":
      return <blockquote>{inner(token.tokens)}</blockquote>;
    case "list": {
      const items = memoised(token.items, streaming);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "list_item":
      return <li class={token.task ? "task" : undefined}>{inner(token.tokens)}</li>;
    case "checkbox":
      return <Icon name={token.checked ? "pass" : "circle-large"} label={token.checked ? "Done" : "Not done"} />;
    case "table":
      return table(token, inner);
    case "code":
      return <CodeBlock code={token.text} language={token.lang?.split(/[\s:]/)[0] ?? ""} streaming={streaming} />;
    case "codespan":
      return fileLink(parseReference(token.text), <code>{token.text}</code>, streaming);
    case "strong":
      return <strong>{inner(token.tokens)}</strong>;
    case "em":
      return <em>{inner(token.tokens)}</em>;
    case "del":
      return <del>{inner(token.tokens)}</del>;
    case "link":
      return link(token.href, plain(token.tokens), streaming);
    case "image":
      return link(token.href, `Image: ${token.text || token.href}`, streaming);
    case "text":
      return token.tokens ? inner(token.tokens) : prose(decode(token.text), streaming);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="raw">{token.raw.trimEnd()}</p> : token.raw;
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    default:
      return null;
  }
}

function table(token: Tokens.Table, inner: (tokens: Token[]) => ComponentChildren): VNode {
  const row = (cells: Tokens.TableCell[], key: number): VNode => (
    <tr key={key}>
      {cells.map(({ header, align, tokens }, index) => {
        const Cell = header && tokens.length > 0 ? "th" : "td";
        return (
          <Cell key={index} class={align ?? undefined}>
            {inner(tokens)}
          </Cell>
        );
      })}
    </tr>
  );
  return (
    <Scroller class="table" label="Table">
      <table>
        <thead>{row(token.header, 0)}</thead>
        <tbody>{token.rows.map(row)}</tbody>
      </table>
    </Scroller>
  );
}

/** Only the web and files can be linked to: any other scheme, `command:` above all, is left as text. */
function link(href: string, label: string, streaming: boolean): ComponentChildren {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return fileLink(parseAddress(href), label, streaming);
  return (
    <a href={href} title={href}>
      {label}
    </a>
  );
}

function fileLink(to: Reference | undefined, label: ComponentChildren, streaming: boolean): ComponentChildren {
  if (!to) return label;
  return (
    <FileLink to={to} streaming={streaming}>
      {label}
    </FileLink>
  );
}

/** Links the `path:line` references in running text. */
function prose(text: string, streaming: boolean): ComponentChildren {
  if (!/\w:\d/.test(text)) return text;
  return text
    .split(IN_PROSE)
    .map((part, index) => (index % 2 ? fileLink(parseReference(part), part, streaming) : part));
}

function plain(tokens: Token[]): string {
  return (tokens as MarkedToken[])
    .map((token) =>
      "tokens" in token && token.tokens ? plain(token.tokens) : "text" in token ? decode(token.text) : " ",
    )
    .join("");
}

function decode(text: string): string {
  return text.replaceAll(
    /&#?\w{1,32};/g,
    (entity) => new DOMParser().parseFromString(entity, "text/html").body.textContent || " ",
  );
}
