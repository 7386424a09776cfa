import assert from "node:assert/strict";
import { truncateSync } from "node:fs";
import { refused, succeeded, utf16le } from "../../support/files";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

export const NOTEBOOK = {
  cells: [
    {
      cell_type: "code",
      execution_count: 1,
      id: "one",
      metadata: { scale: 1 },
      outputs: [
        { output_type: "display_data", metadata: {}, data: { "image/png": PIXEL, "text/plain": ["<Figure>"] } },
      ],
      source: ["a=1\n", "b=2\n", "# é"],
    },
    { cell_type: "markdown", id: "two", metadata: {}, source: "Title\n%%% cell 1: code" },
  ],
  metadata: {},
  nbformat: 4,
  nbformat_minor: 5,
};

const STYLES = {
  Jupyter: (value) => `${JSON.stringify(value, null, 1)}\n`,
  "one line": (value) => JSON.stringify(value),
  "tabs, CRLF and a byte order mark": (value) => `\uFEFF${JSON.stringify(value, null, "\t").replaceAll("\n", "\r\n")}`,
  "escapes and floats": (value) => JSON.stringify(value, null, 2).replace("é", "\\u00e9").replace('e": 1', 'e": 1.0'),
};

export function readSuite(open) {
  describe("Read", () => {
    it("numbers lines like cat -n, whatever ends them", async () => {
      const t = await open({ f: "a\r\nb\rc\n", wide: utf16le("\uFEFFk=1"), ascii: 's = "~{ab~}"\n', empty: "" });
      assert.equal((await t.look("f")).text, "     1\ta\n     2\tb\n     3\tc");
      assert.equal((await t.look("wide")).text, "     1\tk=1");
      assert.equal((await t.look("ascii")).text, '     1\ts = "~{ab~}"');
      succeeded(await t.look("empty"), /is empty/);
    });

    it("takes a replacement character that the file really holds for ordinary text", async () => {
      const t = await open({ a: "x \uFFFD", b: "\uFEFFx \uFFFD", c: Buffer.from("\uFEFFx \uFFFD", "utf16le") });
      for (const name of ["a", "b", "c"]) assert.equal((await t.look(name)).text, "     1\tx \uFFFD");
    });

    it("points out undecodable bytes and tabs", async () => {
      const t = await open({ f: Buffer.from("\tcaf\xe9", "latin1") });
      succeeded(await t.look("f"), /^ {5}1\t\tcaf�\n[\s\S]*first tab[\s\S]*files\.encoding/);
    });

    it("pages by lines and by characters", async () => {
      const t = await open({ short: "x\n".repeat(2500), wide: `${"y".repeat(999)}\n`.repeat(500) });
      succeeded(await t.look("short"), /Lines 1 to 2000 of 2500\. Go on with offset=2001/);
      assert.equal((await t.look("short", { offset: 2500, limit: 9 })).text, "  2500\tx");
      refused(await t.look("short", { offset: 2501 }), /only 2,500 lines/);
      succeeded(await t.look("wide"), /y\n\n\[Lines 1 to 48 of 500/);
    });

    it("pages within a huge line, and Grep says where to look", async () => {
      const t = await open({ f: `${"x".repeat(3_000_000)}needle\nlast\n` });
      const { text } = await t.look("f");
      assert.ok(text.length < 50_000);
      assert.match(text, /line cut at 36900 of 3,000,006 characters: Read offset=1 column=36901\]\n {5}2\tlast$/);
      const found = await t.grep("needle");
      assert.match(found, /^f:1:x{500} \[…line cut: Read offset=1 column=2999901\]$/);
      succeeded(await t.look("f", { column: 2_999_901 }), /\tx{100}needle\n/);
      const edit = await t.edit("f", "needle", "pin");
      assert.ok(edit.diff.length < 5000);
      assert.ok(t.read("f").endsWith("xpin\nlast\n"));
    });

    it("refuses a file past the limit without reading it", async () => {
      const t = await open({ f: "" });
      truncateSync(t.path("f"), 2 ** 32);
      refused(await t.look("f"), /limit of 100 MB/);
    });

    it("gives only sound images, and only to a model that sees", async () => {
      const pixel = Buffer.from(PIXEL, "base64");
      const wide = Buffer.from(pixel);
      wide.writeUInt32BE(9000, 16);
      const files = { "a.jpg": pixel, "wide.png": wide, "bad.png": "oops" };
      const t = await open(files);
      assert.deepEqual((await t.look("a.jpg")).content, [{ type: "image", mediaType: "image/png", data: PIXEL }]);
      refused(await t.look("wide.png"), /9000×1 pixels/);
      refused(await t.look("bad.png"), /not a valid/);
      succeeded(await (await open(files, { info: { vision: false } })).look("a.jpg"), /cannot see images/);
    });
  });

  describe("a notebook", () => {
    const withCells = (...cells) => ({ ...NOTEBOOK, cells });
    const [code, markdown] = NOTEBOOK.cells;

    it("reads as cells, with outputs but no base64", async () => {
      const { text } = await (await open({ "n.ipynb": STYLES.Jupyter(NOTEBOOK) })).look("n.ipynb");
      assert.match(text, /1\t%%%% cell 1: code\n +2\ta=1\n[\s\S]*Output of cell 1:\n<Figure> \[image\/png\]/);
      assert.doesNotMatch(text, /iVBOR/);
    });

    for (const [style, format] of Object.entries(STYLES)) {
      it(`in the style of ${style} changes only in the edited cells`, async () => {
        const t = await open({ "n.ipynb": format(NOTEBOOK) });
        succeeded(await t.lookAndEdit("n.ipynb", "a=1\nb=2", 'a="3"'));
        succeeded(await t.edit("n.ipynb", "Title", "Head\n"));
        const cells = [
          { ...code, source: ['a="3"\n', "# é"] },
          { ...markdown, source: "Head\n\n%%% cell 1: code" },
        ];
        t.holds("n.ipynb", format(withCells(...cells)));
      });

      it(`in the style of ${style} gains and loses cells`, async () => {
        const t = await open({ "n.ipynb": format(NOTEBOOK) });
        succeeded(await t.lookAndEdit("n.ipynb", "cell 2: markdown\nTitle\n%%% cell 1: code", "new: code\nc=3"));
        const { id } = JSON.parse(t.read("n.ipynb").trim()).cells[1];
        const added = { cell_type: "code", execution_count: null, id, metadata: {}, outputs: [], source: ["c=3"] };
        t.holds("n.ipynb", format(withCells(code, added)));
      });
    }

    it("is not overwritten with JSON that lacks the outputs", async () => {
      const t = await open({ "n.ipynb": STYLES.Jupyter(NOTEBOOK) });
      await t.look("n.ipynb");
      refused(await t.write("n.ipynb", JSON.stringify(withCells())), /edited as cells/);
      refused(await t.write("n.ipynb", "a=1"), /must follow a cell's heading/);
      t.holds("n.ipynb", STYLES.Jupyter(NOTEBOOK));
    });

    it("can be created from cells or from JSON", async () => {
      const t = await open({});
      succeeded(await t.write("a.ipynb", "%%% new: markdown\nHi\n%%% new: code\nx\ny\n"));
      const sources = JSON.parse(t.read("a.ipynb")).cells.map(({ source }) => source);
      assert.deepEqual(sources, [["Hi"], ["x\n", "y"]]);
      succeeded(await t.write("b.ipynb", STYLES.Jupyter(NOTEBOOK)));
      t.holds("b.ipynb", STYLES.Jupyter(NOTEBOOK));
    });

    it("that is broken is plain text, so that it can be mended", async () => {
      const t = await open({ "n.ipynb": '{"cells": [,]}' });
      succeeded(await t.lookAndEdit("n.ipynb", ",", ""));
      t.holds("n.ipynb", '{"cells": []}');
    });
  });
}
