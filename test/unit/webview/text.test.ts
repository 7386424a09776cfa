import assert from "node:assert/strict";
import fc from "fast-check";
import { bestPaths, withFolders } from "../../../src/view/path-search";
import { dollars } from "../../../src/webview/format";
import { BlockStream, lex } from "../../../src/webview/markdown/blocks";
import { IN_PROSE, parseAddress, parseReference } from "../../../src/webview/markdown/references";

const BLOCKS = [
  "# Title",
  "Some **bold** text\nover two lines",
  "1. one\n\n2. two\n   - inner",
  "- a\n- b",
  "```js\nlet a;\n\n\nlet b;\n```",
  "| a | b |\n|---|---|\n| 1 | 2 |",
  "> quote",
  "Setext\n---",
  "    indented",
  "<div>\nhtml\n</div>",
];
const outline = (tokens) => tokens.map(({ type, raw }) => [type, raw.trim()]);

describe("Markdown that is still being written", () => {
  it("ends as the same blocks as the whole text, wherever the deltas are cut", () => {
    const texts = fc.tuple(fc.array(fc.constantFrom(...BLOCKS), { maxLength: 10 }), fc.constantFrom("\n", "\r\n"));
    const property = fc.property(texts, fc.integer({ min: 1, max: 9 }), ([blocks, newline], step) => {
      const text = `${blocks.join("\n\n")}\n\nThe end`.replaceAll("\n", newline);
      const stream = new BlockStream();
      for (let end = 0; end < text.length; end += step) stream.read(text.slice(0, end));
      assert.deepEqual(outline(stream.read(text)), outline(lex(text)));
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  for (const [name, piece] of [
    ["paragraph", "word "],
    ["list", "- item\n"],
    ["line without spaces", "xxxxx"],
  ]) {
    it(`keeps the open part of one endless ${name} small, and loses none of it`, () => {
      const stream = new BlockStream();
      let [text, blocks] = ["", []];
      while (text.length < 30_000) {
        text += piece.repeat(200);
        blocks = stream.read(text);
        assert.ok(blocks.at(-1).raw.length < 8000);
      }
      assert.equal(
        blocks
          .map(({ raw }) => raw)
          .join("")
          .replace(/\s/g, ""),
        text.replace(/\s/g, ""),
      );
    });
  }
});

describe("references to files", () => {
  it("reads a path with or without a line", () => {
    const found = ["src/a.ts:12:5", "a.vue:3-9", "docs/a.md#L7", "C:\\w\\a.ts:2", "package.json"].map(parseReference);
    assert.deepEqual(
      found.map(({ path, line }) => [path, line]),
      [
        ["src/a.ts", 12],
        ["a.vue", 3],
        ["docs/a.md", 7],
        ["C:\\w\\a.ts", 2],
        ["package.json", undefined],
      ],
    );
  });

  it("leaves numbers, addresses and commands alone", () => {
    const texts = ["1.5", "127.0.0.1:80", "http://a.com/b.js", "command:a.ts", "src/**/*.ts"];
    assert.deepEqual(texts.filter(parseReference), []);
  });

  it("finds them in prose, and in encoded addresses", () => {
    const parts = "See app/(auth)/login.tsx:4 (and Makefile:3), or p/[id].tsx:2.".split(IN_PROSE);
    assert.deepEqual([parts[1], parts[3], parts[5]], ["app/(auth)/login.tsx:4", "Makefile:3", "p/[id].tsx:2"]);
    assert.deepEqual(
      ["my%20notes/caf%C3%A9.md#L2", "100%.md", "file:///w/a.ts"].map((href) => parseAddress(href).path),
      ["my notes/café.md", "100%.md", "/w/a.ts"],
    );
  });
});

describe("the search behind @", () => {
  it("finds one file among 100,000, its name counting for more than its folders", async () => {
    const paths = Array.from({ length: 100_000 }, (_, index) => `packages/p${index % 300}/src/module${index}.ts`);
    const all = withFolders([...paths, "user/store/index.ts", "deep/in/the/tree/userStore.ts"]);
    assert.equal((await bestPaths(all, "usrstore", 5))[0], "deep/in/the/tree/userStore.ts");
    assert.equal((await bestPaths(all, "module77777", 5))[0], "packages/p77/src/module77777.ts");
    assert.equal((await bestPaths(all, "in/the/", 5))[0], "deep/in/the/");
  });
});

describe("a cost in the panel", () => {
  it("says how it is known, and never shows an unknown or tiny one as nothing", () => {
    const costs = [
      [0.0096, "estimated"],
      [1.5, "reported"],
      [0, "free"],
      [0, "unknown"],
      [0.25, "unknown"],
      [0.00001, "reported"],
    ];
    assert.deepEqual(
      costs.map(([usd, basis]) => dollars({ usd, basis })),
      ["~$0.0096", "$1.50", "free", "cost unknown", "over $0.25", "$0.000010"],
    );
  });
});
