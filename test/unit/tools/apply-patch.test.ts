import assert from "node:assert/strict";
import { chmodSync, existsSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { fileChat, refused, succeeded, utf16le } from "../../support/files";

function open(files, options = {}) {
  const t = fileChat({ files, info: { id: "gpt-5.3-codex" }, ...options });
  const patch = (...lines) =>
    t.call("apply_patch", { input: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });
  return { ...t, patch };
}

describe("apply_patch", () => {
  it("is for GPT and Codex models, unless Edit or Write is switched off", async () => {
    const add = (options) => open({}, options).patch("*** Add File: a", "+1");
    succeeded(await add({ info: { id: "openai/gpt-4.1" } }));
    refused(await add({ info: { id: "claude-opus-5" } }), /no tool apply_patch/);
    refused(await add({ settings: { disallowedTools: ["Write"] } }), /no tool apply_patch/);
  });

  for (const [about, before, lines, after] of [
    ["keeps line ends", "a\r\nb\nc\r\n", ["@@", " a", " b", "-c", "+d", "+e"], "a\r\nb\nd\r\ne\r\n"],
    ["keeps the encoding", utf16le("\uFEFFa\n"), ["-a", "+é"], utf16le("\uFEFFé\n")],
    ["adds no last line end", "a\nb", ["@@", "-b", "+c"], "a\nc"],
    ["appends to a last line without an end", "a", ["@@", "+b"], "a\nb"],
    ["matches whole lines", "ab\nb\n", ["@@", "-b", "+c"], "ab\nc\n"],
    ["follows anchors", "A\n f\n  x\nB\n f\n  x\n", ["@@ B", "@@ f", "-  x", "+  y"], "A\n f\n  x\nB\n f\n  y\n"],
    ["takes an anchor again as context", "f\nx\n", ["@@ f", " f", "-x", "+y"], "f\ny\n"],
    ["inserts after an anchor", "f\nx\n", ["@@ f", "+y"], "f\ny\nx\n"],
    ["heeds End of File", "x\nx\n", ["@@", "-x", "+y", "*** End of File"], "x\ny\n"],
    ["takes like hunks in order", "x\nx\n", ["@@", "-x", "+1", "@@", "-x", "+2"], "1\n2\n"],
    ["takes an empty line for context", "a\n\nb\n", ["@@", " a", "", "-b", "+c"], "a\n\nc\n"],
    ["overlooks trailing space", "a \nb\n", ["@@ -1,2 +1,2 @@", " a", "-b", "+c"], "a \nc\n"],
    ["adds lines that look like its own", "a\n", ["@@", " a", "+*** End Patch"], "a\n*** End Patch\n"],
  ]) {
    it(about, async () => {
      const t = open({ f: before });
      await t.look("f");
      succeeded(await t.patch("*** Update File: f", ...lines));
      t.holds("f", after);
    });
  }

  for (const [lines, reason] of [
    [["*** Update File: f", "@@", "-x", "+y"], /more than one place/],
    [["*** Update File: f", "@@", "-other", "+y"], /Hunk 1 of f does not fit/],
    [["*** Update File: f", "@@ nowhere", "-x", "+y"], /no such line/],
    [["*** Update File: f", "@@", "x"], /does not belong/],
    [["*** Update File: f", "*** Move to: g"], /g exists/],
    [["*** Add File: f", "+y"], /Read it before/],
    [["*** Delete File: f", "*** Add File: f", "+y"], /Read it before/],
    [["*** Delete File: link"], /is a link/],
    [["*** Delete File: d/f"], /does not exist. The nearest files: f/],
    [["*** Delete File: f", "*** Delete File: ./f"], /twice/],
    [["*** Update File: .env", "*** Move to: open"], /^Read .env before you edit it.$/],
  ]) {
    it(`changes nothing for ${lines.join(" / ")}`, async () => {
      const t = open({ f: "x\nx\n", g: "", ".env": "hush" });
      symlinkSync("f", t.path("link"));
      refused(await t.patch("*** Add File: new", "+1", ...lines), reason);
      t.holds("f", "x\nx\n");
      assert.deepEqual([existsSync(t.path("new")), t.asked], [false, []]);
    });
  }

  it("adds, deletes and moves after one approval, and all of it can be undone", async () => {
    const t = open({ old: "1\n", "run.sh": "a\r\nb\r\n" });
    chmodSync(t.path("run.sh"), 0o755);
    const move = ["*** Update File: run.sh", "*** Move to: bin/run.sh", "@@", "-b", "+c"];
    succeeded(await t.patch("*** Add File: new", "+2", "*** Delete File: old", ...move));
    const proposed = t.asked.map(({ proposals }) =>
      proposals.map(({ place, removes }) => (removes ? "-" : "+") + place.label),
    );
    assert.deepEqual(proposed, [["+new", "-old", "-run.sh", "+bin/run.sh"]]);
    t.holds("bin/run.sh", "a\r\nc\r\n");
    assert.equal(statSync(t.path("bin/run.sh")).mode & 0o777, 0o755);
    const present = () => ["new", "old", "run.sh", "bin"].filter((name) => existsSync(t.path(name)));
    assert.deepEqual(present(), ["new", "bin"]);

    await t.chat.changes.undoing.undo("last turn", async () => "keep");
    assert.deepEqual(present(), ["old", "run.sh"]);
    t.holds("run.sh", "a\r\nb\r\n");
  });

  it("does not move a file that changes while the user is asked", async () => {
    const t = open({ f: "1\n" }, { answer: () => writeFileSync(t.path("f"), "mine\n") });
    refused(await t.patch("*** Update File: f", "*** Move to: g"), /has changed/);
    t.holds("f", "mine\n");
    assert.equal(existsSync(t.path("g")), false);
  });

  it("obeys the rules for Edit at both ends of a move", async () => {
    const t = open({ f: "1\n", "no/g": "" }, { rules: { deny: ["Edit(no/**)"] } });
    assert.equal((await t.patch("*** Update File: f", "*** Move to: no/f")).status, "denied");
    assert.equal((await t.patch("*** Update File: no/g", "*** Move to: g")).status, "denied");
  });

  it("shows each file to the hooks for Edit and Write", async () => {
    const formatted = [];
    const PreToolUse = [
      ({ tool, input }) => (tool === "Edit" && input.file_path.endsWith("lock") ? { block: "No." } : {}),
    ];
    const PostToolUse = [({ tool, input }) => void formatted.push([tool, input.file_path])];
    const t = open({ lock: "1\n" }, { callbacks: { PreToolUse, PostToolUse } });
    assert.equal((await t.patch("*** Add File: a", "+1", "*** Delete File: lock")).status, "denied");
    succeeded(await t.patch("*** Add File: a", "+1"));
    assert.deepEqual(formatted, [
      ["apply_patch", undefined],
      ["Write", t.path("a")],
    ]);
  });
});
