import assert from "node:assert/strict";
import { chooseBackend } from "../../../src/runtime/backends";
import { settingsSchema } from "../../../src/runtime/settings";
import { testChat } from "../../support/chat";
import { call, modelServer } from "../../support/model-server";

const GLOB = call("Glob", { pattern: "*" });
const TASK = { description: "Look", prompt: "Look around" };
/** Four dollars. */
const DEAR = { output: 200_000 };

describe("what holds from the next request", () => {
  let model;
  beforeEach(async () => {
    model = await modelServer();
  });
  afterEach(async () => {
    await model.close();
    assert.deepEqual(model.rejected, []);
  });

  const asked = () => model.requests.map(({ body }) => body.model.split("-")[1]);
  function switchable() {
    const backendOf = (id) => chooseBackend(settingsSchema.parse({ model: id }), { env: model.env });
    let chosen = backendOf("claude-opus-5-6");
    const t = testChat({ model, backend: () => chosen });
    const switching = (reply) => () => {
      chosen = backendOf("claude-sonnet-5-6");
      return reply;
    };
    return { t, switching };
  }
  const capping = (t, reply) => () => {
    t.settings.maxCostUsd = 1;
    return { ...reply, usage: DEAR };
  };

  it("another model, and the turn names both", async () => {
    const { t, switching } = switchable();
    model.script(switching({ thinking: "Hm", ...GLOB }), "Done.");
    const { reason, models } = await t.chat.send("Go");
    assert.deepEqual([reason, models], ["done", ["claude-opus-5-6", "claude-sonnet-5-6"]]);
    assert.deepEqual([asked(), model.last.results.length], [["opus", "sonnet"], 1]);
  });

  it("another model, in place of a retry", async () => {
    const { t, switching } = switchable();
    model.script(switching({ error: { status: 529, headers: { "retry-after": "0" } } }), "Done.");
    assert.equal((await t.chat.send("Go")).text, "Done.");
    assert.deepEqual(asked(), ["opus", "sonnet"]);
  });

  it("another model, for a sub-agent too", async () => {
    const { t, switching } = switchable();
    model.script(call("Task", { ...TASK, model: "claude-haiku-4-5" }), switching(GLOB), "Found.", "Done.");
    await t.chat.send("Go");
    assert.deepEqual([asked(), model.last.results[0].text], [["opus", "haiku", "sonnet", "sonnet"], "Found."]);
  });

  it("a cost limit, and its removal", async () => {
    const t = testChat({ model });
    model.script(capping(t, GLOB), "Done.");
    assert.deepEqual([(await t.chat.send("Go")).reason, model.requests.length], ["max_cost", 1]);
    t.settings.maxCostUsd = 0;
    assert.equal((await t.chat.retry()).text, "Done.");
  });

  it("a cost limit, for a sub-agent too", async () => {
    const t = testChat({ model });
    model.script(call("Task", TASK), capping(t, GLOB));
    assert.deepEqual([(await t.chat.send("Go")).reason, model.requests.length], ["max_cost", 2]);
  });

  it("a cost limit, after a dropped stream that was billed", async () => {
    const t = testChat({ model, settings: { maxCostUsd: 1 } });
    model.script({ text: "Half", usage: { input: 500_000 }, end: "drop" });
    assert.deepEqual([(await t.chat.send("Go")).reason, model.requests.length], ["max_cost", 1]);
  });

  it("a cost limit, for a summary and between its parts", async () => {
    const t = testChat({ model, provider: { contextWindow: 32_000 } });
    model.script("Read.", capping(t, { text: "Notes." }));
    await t.chat.send("word ".repeat(14_000));
    for (let times = 0; times < 2; times++) {
      assert.deepEqual([(await t.chat.compact()).reason, model.requests.length], ["max_cost", 2]);
    }
  });

  it("a cost limit that cannot count the model is pointed out once, before anything is spent", async () => {
    const t = testChat({ model, provider: { model: "house-model" }, settings: { maxCostUsd: 1 } });
    model.always("Hello.");
    assert.deepEqual([(await t.chat.send("Hi")).reason, model.requests.length], ["error", 0]);
    assert.match(t.ofType("error")[0].message, /price of house-model is not known/);
    assert.equal((await t.chat.retry()).text, "Hello.");
    assert.equal(model.last.text, "Hi");

    const prices = { "house-model": { input: 1, output: 1 } };
    const priced = testChat({ model, provider: { model: "house-model", prices }, settings: { maxCostUsd: 1 } });
    assert.equal((await priced.chat.send("Hi")).reason, "done");
  });

  it("a hook's block: Retry offers the message to the hook again, and sends nothing without it", async () => {
    let block;
    const t = testChat({ model, callbacks: { UserPromptSubmit: [() => ({ block })] } });
    model.always("Hello.");
    await t.chat.send("First");
    block = "Not now";
    await t.chat.send("Second");
    assert.deepEqual([(await t.chat.retry()).reason, model.requests.length], ["stopped", 1]);
    block = undefined;
    await t.chat.retry();
    assert.deepEqual([model.last.text, model.requests.length], ["Second", 2]);
  });
});
