import assert from "node:assert/strict";
import { nativeBackend } from "../../../src/backends/native";
import { testChat } from "../../support/chat";
import { call, modelServer } from "../../support/model-server";
import { ask, FORMATS, optionsFor, providerFor } from "../../support/provider";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
function png(width) {
  const bytes = Buffer.from(PIXEL, "base64");
  bytes.writeUInt32BE(width, 16);
  return bytes;
}
const files = { "a.txt": "one\n", "dot.png": png(1), "wide.png": png(2001), "long.txt": "some words\n".repeat(800) };
const read = (file_path, id = undefined) => call("Read", { file_path }, id);
const delta = (fields, finish_reason = null) => ({ choices: [{ delta: fields, finish_reason }] });
const refuse = (message, status = 400) => ({ error: { status, message } });
const json = (body) => (response) =>
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
const signal = new AbortController().signal;

describe("servers that depart from the usual", () => {
  let model;
  beforeEach(async () => {
    model = await modelServer({ model: "odd" });
  });
  afterEach(async () => {
    await model.close();
    assert.deepEqual(model.rejected, []);
  });
  const chatOn = (provider = {}, format = "chat") =>
    testChat({ model, files, provider: optionsFor(model, format, provider) });
  const isSummary = ({ tools }) => tools.length === 0;

  it("reads content that comes as a list of thinking and text, among keep-alive frames", async () => {
    const thinking = { type: "thinking", thinking: [{ type: "text", text: "Hm." }] };
    const text = (text) => ({ type: "text", text });
    const raw = [
      delta({ content: [thinking, text("He")] }),
      "data: : keepalive\n\n",
      delta({ content: [text("llo")] }),
    ];
    model.script({ raw: [...raw, delta({ content: "." }, "stop")] });
    const reply = await ask(providerFor(model, "chat"));
    assert.deepEqual([reply.text, reply.streamed], ["Hello.", { text: "Hello.", thinking: "Hm." }]);
  });

  it("adapts, once, to a server that takes no user message after a tool's", async () => {
    const replies = [read("dot.png"), "A dot.", "Still a dot."];
    const roles = ({ body }) => body.messages.map(({ role }) => role).join();
    model.always((sent) =>
      roles(sent).includes("tool,user") ? refuse("Unexpected role 'user' after role 'tool'") : replies.shift(),
    );
    const { chat } = chatOn();
    assert.equal((await chat.send("Look")).text, "A dot.");
    assert.equal((await chat.send("Again")).text, "Still a dot.");
    assert.deepEqual(
      [roles(model.last), model.requests.length],
      ["system,user,assistant,tool,assistant,user,assistant,user", 4],
    );
  });

  it("goes on without an image that Groq refuses, and drops its output limit only if that is too much", async () => {
    const replies = [read("dot.png"), "No picture."];
    model.always(({ messages }) =>
      messages.some(({ images }) => images) ? refuse("messages[4].content must be a string") : replies.shift(),
    );
    const { chat } = chatOn({ provider: "groq" });
    assert.equal((await chat.send("Look")).text, "No picture.");
    assert.equal(model.last.body.max_tokens, 16_384);
    model.script(refuse("Request too large on tokens per minute (TPM): Limit 8000", 413), "Fits.");
    assert.equal((await chat.send("Again")).text, "Fits.");
    assert.equal(model.last.body.max_tokens, undefined);
  });

  for (const [words, contextWindow] of [
    ["This model's maximum prompt length is 9000 but the request contains more", 0],
    ["Bad request", 13_000],
  ]) {
    it(`compacts after "${words}"`, async () => {
      const { chat, ofType } = chatOn({ contextWindow, modelProfile: "full" });
      model.always((sent) => (sent.bytes > 36_000 ? refuse(words) : isSummary(sent) ? "Notes." : "Fine."));
      for (let turn = 0; ofType("compaction").length === 0; turn++) {
        assert.equal((await chat.send(`${turn} ${"word ".repeat(600)}`)).text, "Fine.");
      }
      assert.equal(model.requests.filter(({ bytes }) => bytes > 36_000).length, 1);
    });
  }

  it("does not compact for a refusal far from the window", async () => {
    const { chat } = chatOn();
    model.script("Hi", refuse("Bad request"));
    await chat.send("Hello");
    assert.deepEqual([(await chat.send("Again")).reason, model.requests.length], ["error", 2]);
  });

  for (const reason of ["network_error", "function_call_filter: MALFORMED_FUNCTION_CALL"]) {
    it(`tries again after ${reason}`, async () => {
      model.script({ raw: [delta({ content: "Half a" }, reason)] }, "Whole.");
      assert.equal((await chatOn().chat.send("Go")).text, "Whole.");
    });
  }

  it("tells the user of an ending that it does not know", async () => {
    const { chat, ofType } = chatOn();
    model.script({ raw: [delta({ content: "Half a" }, "tired")] });
    await chat.send("Go");
    assert.match(ofType("notice")[0].text, /"tired".*may be incomplete/);
  });

  it("sends a numbered call id back unchanged, numbers a repeated one on, and makes both fit for another model", async () => {
    let backend = nativeBackend(providerFor(model, "chat"));
    const { chat } = testChat({ files, backend: () => backend });
    const ids = () => model.last.messages.flatMap(({ results }) => results.map(({ id }) => id));
    model.script(read("a.txt", "functions.Read:0"), read("a.txt", "functions.Read:0"), "Done.", "Yes.", "Yes.");
    await chat.send("Read");
    assert.deepEqual(ids(), ["functions.Read:0", "functions.Read:1"]);
    for (const format of ["chat", "anthropic"]) {
      backend = nativeBackend(providerFor(model, format, { model: "claude" }));
      await chat.send("Sure?");
      assert.deepEqual(ids(), ["functions_Read_0", "functions_Read_1"]);
    }
  });

  it("asks again when a call is left in the reasoning, and does not run it", async () => {
    const written = '{"name":"Read","arguments":{"file_path":"a.txt"}}';
    for (const thinking of [`I will look. <tool_call>${written}</tool_call>`, `I will look.\n${written}`]) {
      const { chat, ofType } = chatOn();
      model.script({ thinking }, "Done.");
      assert.equal((await chat.send("Read")).text, "Done.");
      assert.match(model.last.text, /inside your thinking/);
      assert.deepEqual(ofType("tool_result"), []);
    }
  });

  it("makes one summary for a server whose counts are absurd, in this turn and the next", async () => {
    let steps = 0;
    const usage = { input: 3_000_000 };
    const step = () => (++steps % 4 ? call("Glob", { pattern: `*${steps}` }) : { text: "Done." });
    model.always((sent) => ({ ...(isSummary(sent) ? { text: "Notes." } : step()), usage }));
    const { chat } = chatOn();
    for (const text of ["Go", "Go on"]) assert.equal((await chat.send(text)).text, "Done.");
    assert.equal(model.requests.filter(isSummary).length, 1);
  });

  for (const format of Object.keys(FORMATS)) {
    it(`sends only well-formed text to ${format}`, async () => {
      const half = "half \ud83d";
      const content = [{ type: "text", text: half }];
      const made = { type: "tool_call", id: "c", name: "T", input: { [half]: half } };
      const messages = [
        { role: "user", content },
        { role: "assistant", content: [...content, made] },
        { role: "user", content: [{ type: "tool_result", callId: "c", name: "T", content, isError: false }] },
      ];
      const tools = [{ name: "T", description: half, schema: { type: "object", description: half } }];
      model.script("Hi");
      await ask(providerFor(model, format), { system: `${half} 😀`, tools, messages });
      assert.doesNotMatch(JSON.stringify(model.last.body), /ud83d/);
      assert.equal(model.last.system, "half \ufffd 😀");
    });
  }

  it("keeps the newest image and lets the others go, when there are over 20 and one is over 2,000 pixels", async () => {
    const { chat } = chatOn({}, "anthropic");
    const dots = { thinking: "Many.", calls: Array(21).fill(read("dot.png").calls[0]) };
    model.script(dots, { thinking: "One more.", ...read("wide.png") }, "Seen.");
    assert.equal((await chat.send("Look")).text, "Seen.");
    const images = model.requests.map(({ messages }) => messages.map(({ images }) => images));
    assert.deepEqual(images.slice(1), [
      [0, 0, 21],
      [0, 0, 0, 0, 1],
    ]);
  });

  it("lists every page of models, and stops where the cursor is ignored", async () => {
    const page = (id, has_more) => json({ data: [{ id }], has_more, first_id: id, last_id: id });
    for (const format of ["anthropic", "chat"]) {
      const ids = async () => (await providerFor(model, format).models(signal)).map(({ id }) => id);
      model.routes["/v1/models"] = (response) =>
        (/after(_id)?=a/.test(model.seen.at(-1).query) ? page("b", false) : page("a", true))(response);
      assert.deepEqual(await ids(), ["a", "b"]);
      model.routes["/v1/models"] = page("a", true);
      assert.deepEqual(await ids(), ["a"]);
    }
  });

  it("turns Claude's thinking off with between_tools where that is the only way", async () => {
    const [yes, no] = [{ supported: true }, { supported: false }];
    const thinking = { types: { adaptive: yes, between_tools: yes, disabled: no } };
    model.routes["/v1/models/odd"] = json({
      max_input_tokens: 9e5,
      capabilities: { image_input: yes, effort: no, thinking },
    });
    model.routes["/v1/models/anthropic.claude-sonnet-5-5"] = (response) => response.writeHead(404).end();
    model.always("Hi");
    for (const name of ["odd", "anthropic.claude-sonnet-5-5"]) {
      await ask(providerFor(model, "anthropic", { model: name, thinking: "off" }));
      assert.deepEqual(model.last.body.thinking, { type: "between_tools" });
    }
  });

  it("knows windows and prices under the names that clouds use, and a new model's window by its family", async () => {
    const expected = {
      "gemini-3.1-pro-preview": [1_048_576, true],
      "gpt-6.3-astra": [1_050_000, true],
      "openai/gpt-6.1-terra": [1_050_000, true],
      "gpt-7": [1_050_000, false],
      "anthropic.claude-opus-5-6": [1_000_000, true],
      "anthropic/claude-sonnet-4.6": [1_000_000, true],
      "us.anthropic.claude-haiku-4-5-20251001-v1:0": [200_000, true],
      "claude-haiku-4-5@20251001": [200_000, true],
    };
    for (const [name, facts] of Object.entries(expected)) {
      const provider = providerFor(model, "chat", { model: name });
      assert.deepEqual([(await provider.info(signal)).contextWindow, provider.priced], facts, name);
    }
  });
});
