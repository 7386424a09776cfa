import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { memo } from "preact/compat";
import { CopyButton, Scroller } from "../controls";
import { inBatches } from "./blocks";

const MAX_HIGHLIGHTED = 20_000;
const CHUNK_LINES = 40;
const highlighter = signal<typeof import("./highlight") | undefined>(undefined);

export function CodeBlock(props: { code: string; language: string; streaming: boolean }): VNode {
  const { code, language, streaming } = props;
  // In chunks only the last is highlighted again, at the price of wrong colours where a comment spans two.
  const chunks = streaming || code.length > MAX_HIGHLIGHTED ? inChunks(code) : [code];
  return (
    <div class="code-block">
      <CopyButton text={code} label="Copy code" />
      <Scroller class="code" label={`${language} code`}>
        {chunks.map((chunk, index) => (
          <Chunk key={index} code={chunk} language={language} />
        ))}
      </Scroller>
    </div>
  );
}

const Chunk = memo(({ code, language }: { code: string; language: string }): VNode => {
  const wanted = language !== "" && code.length <= MAX_HIGHLIGHTED;
  if (wanted && !highlighter.value) void import("./highlight.js").then((module) => (highlighter.value = module));
  const html = wanted ? highlighter.value?.highlight(code, language) : undefined;
  return html === undefined ? <pre>{code}</pre> : <pre dangerouslySetInnerHTML={{ __html: html }} />;
});

function inChunks(code: string): string[] {
  return inBatches(code.split("\n"), CHUNK_LINES).map((lines) => `${lines.join("\n")}\n`);
}
