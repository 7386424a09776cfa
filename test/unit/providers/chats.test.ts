import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { nativeBackend } from "../../../src/backends/native";
import { testChat } from "../../support/chat";
import { call, hold, modelServer } from "../../support/model-server";
import { FORMATS, optionsFor, providerFor } from "../../support/provider";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const files = { "a.txt": "one\n", "dot.png": Buffer.from(PIXEL, "base64") };
const read = { thinking: "Look first.", ...call("Read", { file_path: "a.txt" }) };

describe("a chat on each provider", () => {
  let model;
  beforeEach(async () => {
    model = await modelServer();
  });
  afterEach(async () => {
    await model.close();
    assert.deepEqual(model.rejected, []);
  });
  const chatOn = (format, provider = {}, more = {}) =>
    testChat({ model, files, provider: optionsFor(model, format, provider), ...more });
  const thoughts = () => model.last.messages.filter((message) => message.thinking).length;

  it("goes on through every change of provider and model, and returns thinking only to where it came from", async () => {
    let backend;
    const { chat } = testChat({ files, backend: () => backend });
    const stops = [
      ...Object.keys(FORMATS).map((format) => [format, "first"]),
      ["anthropic", "first"],
      ["anthropic", "second"],
    ];
    for (const [turn, [format, name]] of stops.entries()) {
      backend = nativeBackend(providerFor(model, format, { model: name }));
      model.script(read, "Read it.");
      assert.equal((await chat.send("Read a.txt")).text, "Read it.");
      assert.deepEqual([model.last.format, thoughts()], [format, 1]);
      assert.equal(model.last.messages.flatMap((message) => message.results).length, turn + 1);
    }
  });

  it("keeps signed thinking valid when the instructions change", async () => {
    const { chat, path } = chatOn("anthropic", {}, { files: { ...files, "AGENTS.md": "Old rule." } });
    model.script(read, "Done.", "Noted.");
    await chat.send("Read a.txt");
    writeFileSync(path("AGENTS.md"), "New rule.");
    await chat.send("Go on");
    assert.deepEqual([thoughts(), /New rule/.test(model.last.text)], [1, true]);
  });

  it("drops thinking that the service rejects, and tries once more", async () => {
    const { chat } = chatOn("anthropic");
    const rejected = {
      error: { status: 400, message: "messages.1.content.0: Invalid `signature` in `thinking` block" },
    };
    model.script(read, rejected, "Done.", rejected, rejected);
    assert.equal((await chat.send("Read a.txt")).text, "Done.");
    assert.equal(thoughts(), 0);
    assert.equal((await chat.send("Again")).reason, "error");
  });

  for (const format of Object.keys(FORMATS)) {
    it(`sends ${format} no blank text or empty message`, async () => {
      const { chat } = chatOn(format);
      model.script({ thinking: "Hm", text: "\n", ...call("Bash", { command: "true" }) }, { before: hold() });
      const turn = chat.send("Run it");
      await model.request(1);
      await chat.stop();
      assert.equal((await turn).reason, "stopped");
      model.script({ thinking: "Only thinking" }, "", "Fine.");
      await chat.send("Go on");
      await chat.send("Go on");
      assert.equal((await chat.send("Well?")).text, "Fine.");
      assert.deepEqual(
        model.last.messages.map(({ role }) => role),
        ["user", "assistant", "user"],
      );
    });

    it(`replaces an image that ${format} rejects with a note`, async () => {
      const { chat } = chatOn(format);
      model.script(call("Read", { file_path: "dot.png" }));
      const pictured = ({ messages }) => messages.some(({ images }) => images > 0);
      model.always((sent) =>
        pictured(sent) ? { error: { status: 400, message: "Could not process image" } } : "Fine.",
      );
      assert.equal((await chat.send("Look")).text, "Fine.");
      assert.equal((await chat.send("Hello")).text, "Fine.");
      assert.deepEqual(model.requests.map(pictured), [false, true, false, false]);
    });

    it(`runs no call that ${format} cut off or lost`, async () => {
      const { chat, path, ofType } = chatOn(format);
      const half = call("Write", '{"file_path":"new.txt","content":"half');
      const whole = call("Write", { file_path: "new.txt", content: "all" });
      chat.transcript.updates.on((event) => event.type === "retry" && chat.stop());
      model.script({ ...whole, end: "drop" }, { ...half, stop: "max_tokens" }, "Sorry.");
      await chat.send("Write it");
      await chat.send("Try again");
      assert.deepEqual([existsSync(path("new.txt")), ofType("tool_use")], [false, []]);
      // Ollama gives no call at all, and the turn ends with an offer to continue.
      if (format !== "ollama") assert.match(model.last.results[0].text, /cut off/);
    });

    it(`keeps the start of each ${format} request the same, byte for byte`, async () => {
      const { chat } = chatOn(format);
      model.script(read, "One.", read, "Two.");
      await chat.send("First");
      await chat.setMode("acceptEdits");
      await chat.send("Second");
      const parts = model.requests.map(({ body: { messages, input, ...rest } }) => [
        JSON.stringify(rest),
        JSON.stringify(messages ?? input),
      ]);
      for (const [index, [rest, history]] of parts.slice(1).entries()) {
        assert.equal(rest, parts[index][0]);
        assert.ok(history.startsWith(parts[index][1].slice(0, -1)));
      }
    });

    it(`fits a small model's first ${format} request in 4 KB`, async () => {
      model.script("Hi.");
      await chatOn(format, { contextWindow: 8192 }).chat.send("Hello");
      assert.ok(model.last.bytes <= 4000, `${model.last.bytes} bytes`);
    });
  }

  it("gives calls with no id, or always the same one, ids of their own", async () => {
    const { chat, ofType } = chatOn("chat");
    const glob = (id, pattern) => {
      const tool_calls = [{ id, function: { name: "Glob", arguments: JSON.stringify({ pattern }) } }];
      return { raw: [{ choices: [{ delta: { tool_calls }, finish_reason: "stop" }] }] };
    };
    model.script(glob(undefined, "a*"), glob(undefined, "b*"), glob("0", "c*"), glob("0", "d*"), "Done.");
    await chat.send("Look");
    assert.equal(new Set(ofType("tool_result").map(({ callId }) => callId)).size, 4);
  });

  it("asks before it runs a call that was written as text, and never runs an example", async () => {
    const { chat, asked, read, path } = chatOn("ollama");
    const write = (name) => JSON.stringify({ name: "write_file", arguments: { path: name, content: "x" } });
    model.script(write("new.txt"), `A call looks like ${write("example.txt")}.`);
    await chat.send("Write it");
    assert.deepEqual([asked.length, read("new.txt"), existsSync(path("example.txt"))], [1, "x", false]);
  });

  it("counts a failed attempt and a summary, each at the provider's own figure", async () => {
    const { chat, ofType } = chatOn("chat");
    const usage = (cost) => ({ usage: { prompt_tokens: 10, completion_tokens: 5, cost }, choices: [] });
    const says = (content) => ({ choices: [{ delta: { content }, finish_reason: "stop" }] });
    model.script(
      { raw: [{ ...usage(0.25), error: { message: "Upstream failed" } }] },
      { raw: [says("Hi."), usage(0.5)] },
    );
    assert.deepEqual((await chat.send("Hello")).cost, { usd: 0.75, basis: "reported" });
    model.always({
      raw: [says("The user said hello, and was greeted. Nothing else is left to do in this chat."), usage(1)],
    });
    await chat.compact();
    assert.deepEqual(
      ofType("spent").map(({ cost }) => cost.usd),
      [0.25, 0.5, 1],
    );
  });

  it("retries as often as the caller says", async () => {
    model.always({ error: { status: 503, headers: { "retry-after": "0" } } });
    for (const retries of [0, 2]) await chatOn("chat", { retries }).chat.send("Hello");
    assert.equal(model.requests.length, 4);
  });
});
