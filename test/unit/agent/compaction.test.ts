import assert from "node:assert/strict";
import { expandSlash } from "../../../src/chats/slash";
import { testChat } from "../../support/chat";
import { call, hold, modelServer } from "../../support/model-server";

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

  it("shortens a long task, and keeps the reasons for denials and the answers to questions", async () => {
    model = await modelServer({ contextWindow: 32_000 });
    const answer = ({ kind }) =>
      kind === "question" ? { choice: "allow", text: "Port 8123" } : { choice: "deny", text: "Never touch prod" };
    const t = testChat({ model, answer });
    model.script(call("Write", { file_path: "prod.txt", content: "x" }), call("AskUser", { question: "Port?" }));
    model.always("Fine.");
    await t.chat.send(`The start of the task\n${lines("spec", 1200)}\nThe end of the task`);
    await t.chat.send("A short one");
    for (let times = 0; times < 2; times++) {
      await t.chat.compact();
      await t.chat.send("Go on");
      const { text } = model.last.messages[0];
      assert.match(
        text,
        /The start of the task.*left out.*The end of the task.*Never touch prod.*Port 8123.*A short one/s,
      );
      assert.ok(text.length < 32_000, `${text.length} characters`);
    }
  });

  it("answers a message that comes while it runs, or follows /compact, even if it fails", async () => {
    model = await modelServer();
    const t = testChat({ model });
    const summary = hold();
    model.script(
      "One.",
      { before: summary, text: "Notes." },
      "Two.",
      "Notes.",
      "Three.",
      { error: { status: 400 } },
      "Four.",
    );
    await t.chat.send("First");
    void t.chat.compact();
    await model.request(1);
    const second = t.chat.send("Second");
    summary.release();
    assert.equal((await second).text, "Two.");
    assert.match(model.last.messages.map(({ text }) => text).join(), /Notes\..*Second$/s);
    for (const [words, reply] of [
      ["Third", "Three."],
      ["Fourth", "Four."],
    ]) {
      const text = await expandSlash(`/compact ${words}`, () => t.chat.commands());
      assert.equal((await t.chat.send(text)).text, reply);
      assert.ok(model.last.text.endsWith(words));
    }
    assert.equal(t.ofType("compaction").length, 2);
  });

  describe("and a message that is too long", () => {
    const HUGE = lines("paste", 4000);
    const sent = () => JSON.stringify(model.requests.map(({ messages }) => messages));

    it("pays for no summary, and goes on without it", async () => {
      model = await modelServer({ contextWindow: 8192 });
      const t = testChat({ model });
      reader(0);
      await t.chat.send("Hello");
      assert.equal((await t.chat.send(HUGE)).reason, "error");
      assert.match(t.ofType("error")[0].message, /too long, so the chat goes on without it/);
      assert.equal((await t.chat.send("Never mind")).reason, "done");
      assert.deepEqual(model.requests.map(isSummary), [false, false]);
      await t.chat.compact();
      await t.chat.send("And?");
      assert.doesNotMatch(sent(), /paste line/);
    });

    it("leaves it out whatever the service calls the fault, and where the window is smaller than it says", async () => {
      model = await modelServer({ contextWindow: 1_000_000, contextLimit: 8192 });
      const t = testChat({ model });
      reader(0);
      await t.chat.send(HUGE);
      assert.equal((await t.chat.send("Never mind")).reason, "done");
      assert.doesNotMatch(sent(), /paste line/);

      model.contextLimit = Number.POSITIVE_INFINITY;
      const other = testChat({ model, provider: { contextWindow: 8192 } });
      model.script({ error: { status: 400, message: "Invalid 'input': string above maximum" } });
      await other.chat.send(HUGE);
      await other.chat.send("Never mind");
      assert.deepEqual(
        model.last.messages.map(({ text }) => text),
        ["Never mind"],
      );
    });

    it("goes on with the work when it comes in the middle of a turn", async () => {
      model = await modelServer({ contextWindow: 8192 });
      const t = testChat({ model });
      model.script(() => t.chat.send(HUGE) && call("Glob", { pattern: "*" }), "Done.");
      assert.equal((await t.chat.send("Look")).text, "Done.");
      assert.match(t.ofType("notice")[0].text, /too long/);
    });

    it("sends it again on Retry, and nothing in its place", async () => {
      model = await modelServer({ contextLimit: 8192 });
      const t = testChat({ model });
      reader(0);
      await t.chat.send(HUGE);
      assert.deepEqual([(await t.chat.retry()).reason, model.requests.length], ["error", 0]);
      model.contextLimit = Number.POSITIVE_INFINITY;
      await t.chat.retry();
      assert.ok(model.last.text === HUGE);
    });
  });
});
