import assert from "node:assert/strict";
import { testChat } from "../../support/chat";
import { call, modelServer } from "../../support/model-server";

const isSummary = (request) => request.tools.length === 0;
const lines = (name, count) => Array.from({ length: count }, (_, n) => `${name} line ${n} of a long file`).join("\n");
const files = (count, length) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}.txt`, lines(`f${n}`, length)]));

describe("compaction", () => {
  let model;
  afterEach(async () => {
    await model.close();
    assert.deepEqual(model.rejected, []);
  });

  /** A model that reads `count` files one after another, thinking each time. */
  function reader(count, summary = "Notes so far.") {
    let next = 0;
    model.always((request) => {
      if (isSummary(request)) return summary;
      return next < count ? { thinking: "Next.", ...call("Read", { file_path: `f${next++}.txt` }) } : "All read.";
    });
  }

  for (const [contextWindow, count, length] of [
    [8192, 25, 100],
    [64_000, 25, 600],
  ]) {
    it(`keeps a long turn inside a window of ${contextWindow} tokens`, async () => {
      model = await modelServer({ contextWindow });
      const t = testChat({ model, files: { ...files(count, length), "AGENTS.md": "House rule" } });
      reader(count);
      assert.equal((await t.chat.send("Read them all; leave x.ts alone")).text, "All read.");
      assert.ok(t.ofType("compaction").length > 1);
      assert.equal(model.overflows, 0);
      assert.match(model.last.messages[0].text, /Read them all; leave x\.ts alone/);
      assert.match(JSON.stringify(model.last.messages), /House rule/);
      assert.equal(t.chat.transcript.main.events.filter(({ type }) => type === "tool_result").length, count);
    });
  }

  it("waits until a window of a million tokens is nearly full", async () => {
    model = await modelServer();
    const t = testChat({ model });
    const step = (pattern, input) => ({ ...call("Glob", { pattern }), usage: { input, output: 10 } });
    model.script(step("a", 700_000), step("b", 850_000), "Notes.", "Done.");
    await t.chat.send("Go");
    assert.deepEqual(model.requests.map(isSummary), [false, false, true, false]);
  });

  it("recovers from an overflow error, summarising in parts where the history is too long even for that", async () => {
    model = await modelServer({ contextWindow: 32_000 });
    const t = testChat({ model, files: files(30, 60) });
    reader(30);
    await t.chat.send("Read them all");
    model.contextLimit = 8000;
    assert.equal((await t.chat.send("And now?")).reason, "done");
    const parts = model.requests.filter(isSummary);
    assert.ok(parts.length > 1);
    assert.match(parts.at(-1).text, /<earlier_notes>\nNotes so far/);
    assert.match(model.last.text, /Read them all.*And now\?/s);
  });

  it("keeps requests, to-dos and the calls made, however poor the summary", async () => {
    model = await modelServer();
    const t = testChat({ model });
    const todos = [
      { content: "A", status: "completed" },
      { content: "C, the hard one", status: "pending" },
    ];
    model.script(
      call("Write", { file_path: "a.ts", content: "a" }),
      call("TodoWrite", { todos }),
      "A is done.",
      "ok",
      "Doing C.",
    );
    await t.chat.send("Do A, B, C;\n  leave x.ts alone");
    await t.chat.compact();
    await t.chat.send("Go on");
    const { text } = model.last.messages[0];
    for (const kept of [
      "Do A, B, C;\n  leave x.ts alone",
      "[completed] A",
      "[pending] C, the hard one",
      "Write a.ts (ok)",
    ]) {
      assert.ok(text.includes(kept), kept);
    }
  });

  it("replaces nothing when the summary fails", async () => {
    model = await modelServer();
    const t = testChat({ model });
    model.script("The first answer.", { text: "Half a summ", stop: "max_tokens" }, { error: { status: 400 } }, "Ok.");
    await t.chat.send("First");
    assert.equal((await t.chat.compact()).reason, "error");
    assert.equal((await t.chat.compact()).reason, "error");
    await t.chat.send("Second");
    assert.deepEqual(
      model.last.messages.map(({ text }) => text),
      ["First", "The first answer.", "Second"],
    );
  });

  it("reports a message that no window could hold, and takes the next one", async () => {
    model = await modelServer({ contextWindow: 8192 });
    const t = testChat({ model });
    reader(0);
    assert.equal((await t.chat.send(lines("paste", 2000))).reason, "error");
    assert.equal((await t.chat.send("Never mind")).reason, "done");
  });
});
