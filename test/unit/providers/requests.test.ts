import assert from "node:assert/strict";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { createProvider, resolveProvider } from "../../../src/providers";
import { call, hold, modelServer } from "../../support/model-server";
import { answered, ask, FORMATS, providerFor, user } from "../../support/provider";

const { signal } = new AbortController();
const json =
  (body, status = 200) =>
  (response) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
const missing = json({ error: { message: "Not found" } }, 404);

describe("requests to a provider", () => {
  let server;
  beforeEach(async () => {
    server = await modelServer();
    server.always("Hi");
  });
  afterEach(async () => {
    await server.close();
    assert.deepEqual(server.rejected, []);
  });
  const sent = async (format, options = {}) => {
    await ask(providerFor(server, format, options));
    return server.last.body;
  };
  const detected = (env, options = {}) => createProvider(resolveProvider(options, env));

  it("asks Claude for visible thinking, the chosen effort and caching", async () => {
    const body = await sent("anthropic", { effort: "xhigh", thinking: "off" });
    assert.deepEqual(body.thinking, { type: "adaptive", display: "summarized" });
    assert.deepEqual([body.output_config, body.max_tokens], [{ effort: "xhigh" }, 64_000]);
    for (const marked of [body, body.system[0], body.tools.at(-1)])
      assert.deepEqual(marked.cache_control, { type: "ephemeral" });
  });

  it("builds a request from what the Models API says, not from the name", async () => {
    const [yes, no] = [{ supported: true }, { supported: false }];
    const types = { adaptive: no, enabled: yes, disabled: yes };
    const capabilities = {
      image_input: no,
      effort: { ...yes, low: yes, medium: yes, xhigh: null },
      thinking: { ...yes, types },
    };
    server.routes[`/v1/models/${server.model}`] = json({ max_input_tokens: 200_000, max_tokens: 8000, capabilities });
    const body = await sent("anthropic", { effort: "max", thinking: "on" });
    assert.deepEqual(
      [body.thinking, body.output_config],
      [{ type: "enabled", budget_tokens: 4000 }, { effort: "medium" }],
    );
    assert.deepEqual((await sent("anthropic", { thinking: "off" })).thinking, { type: "disabled" });
    const { vision, contextWindow } = await providerFor(server, "anthropic").info(signal);
    assert.deepEqual([vision, contextWindow], [false, 200_000]);
  });

  it("works through a gateway that lacks the Models API and the newest fields", async () => {
    server.routes[`/v1/models/${server.model}`] = missing;
    const refuse = (message) => ({ error: { status: 400, message: `${message}: Extra inputs are not permitted` } });
    server.always(({ body }) => {
      if (body.cache_control) return refuse("cache_control");
      return body.tools[0].eager_input_streaming ? refuse("tools.0.custom.eager_input_streaming") : "Hi";
    });
    assert.equal((await sent("anthropic")).thinking.display, "summarized");
    assert.equal(server.last.headers["x-api-key"], server.key);
  });

  it("tells each of Claude's stop reasons apart", async () => {
    for (const stop of ["max_tokens", "paused", "refusal", "context_full", "discarded"]) {
      server.script({ text: "So", stop });
      const reply = await ask(providerFor(server, "anthropic"));
      assert.deepEqual([reply.stop, /cyber/.test(reply.detail)], [stop, stop === "refusal"]);
    }
  });

  it("returns redacted thinking as it came", async () => {
    const content_block = { type: "redacted_thinking", data: "sealed" };
    const tool = { type: "tool_use", id: "t", name: "Glob", input: { pattern: "*" } };
    const starts = [content_block, tool].map((block, index) => ({
      type: "content_block_start",
      index,
      content_block: block,
    }));
    server.script({ raw: [...starts, { type: "message_stop" }] });
    const provider = providerFor(server, "anthropic");
    await ask(provider, { messages: answered(await ask(provider)) });
    assert.deepEqual(server.last.body.messages[1].content, [content_block, tool]);
  });

  it("has OpenAI store nothing, and replays reasoning and phases", async () => {
    server.script({ thinking: "Hm", text: "Looking", ...call("Glob") });
    const provider = providerFor(server, "responses", { effort: "high" });
    await ask(provider, { messages: answered(await ask(provider)) });
    const { store, reasoning, input } = server.last.body;
    assert.deepEqual([store, reasoning], [false, { summary: "auto", effort: "high" }]);
    assert.deepEqual([input[1].type, input[2].phase], ["reasoning", "commentary"]);
    assert.deepEqual(
      input.slice(1, 4).map(({ id }) => id.split("_")[0]),
      ["rs", "msg", "fc"],
    );
  });

  it("asks OpenAI again without summaries or with less effort where those are refused", async () => {
    server.always(({ body: { reasoning } }) => {
      const unverified = "Your organization must be verified to generate reasoning summaries.";
      const message = reasoning.summary
        ? unverified
        : `Unsupported value: '${reasoning.effort}' is not supported with this model.`;
      return reasoning.summary || reasoning.effort !== "high" ? { error: { status: 400, message } } : "Hi";
    });
    assert.deepEqual((await sent("responses", { effort: "max" })).reasoning, { effort: "high" });
  });

  it("gives Ollama one explicit window, the same that the meter uses, and forbids truncation", async () => {
    for (const [contextWindow, expected] of [
      [0, 32_768],
      [12_000, 12_000],
      [2_000_000, 1_000_000],
    ]) {
      const provider = providerFor(server, "ollama", { contextWindow });
      await ask(provider);
      await ask(provider, { messages: [user("word ".repeat(8000))] });
      for (const { body } of server.requests.slice(-2)) {
        assert.deepEqual([body.options.num_ctx, body.truncate, body.shift], [expected, false, false]);
      }
      assert.equal((await provider.info(signal)).contextWindow, expected);
    }
  });

  it("describes tools in the prompt for a model that takes none, and reads its calls from the text", async () => {
    server.routes["/api/show"] = json({ capabilities: ["completion"] });
    server.script('<tool_call>{"name":"Read","arguments":{"file_path":"a"}}</tool_call>');
    const provider = providerFor(server, "ollama");
    await ask(provider, { messages: answered(await ask(provider), "one line") });
    const { tools, system, body, text, messages } = server.last;
    assert.deepEqual([tools, body.think, text], [[], undefined, "<tool_response>\none line\n</tool_response>"]);
    assert.match(system, /- Read\(file_path, limit\?\): Reads a file/);
    assert.match(messages[1].text, /^<tool_call>.*"file_path":"a"/);
  });

  it("learns the window from llama.cpp, LM Studio and Ollama behind another format", async () => {
    const windowOf = async (format, options) =>
      (await providerFor(server, format, { model: "m", ...options }).info(signal)).contextWindow;
    const loaded_instances = [{ config: { context_length: 9000 } }];
    server.routes = {
      "/v1/models/m": json({ id: "m" }),
      "/api/v1/models": json({ models: [{ key: "m", loaded_instances }] }),
    };
    assert.deepEqual([await windowOf("chat"), await windowOf("chat", { provider: "lmstudio" })], [128_000, 9000]);
    server.routes["/props"] = json({ default_generation_settings: { n_ctx: 2048 } });
    assert.deepEqual([await windowOf("chat"), await windowOf("chat", { contextWindow: 1000 })], [2048, 1000]);
    server.routes["/api/ps"] = json({ models: [{ name: "m:latest", context_length: 6000 }] });
    assert.deepEqual([await windowOf("chat"), await windowOf("anthropic")], [6000, 6000]);
  });

  it("notices when Ollama behind another format has dropped the chat, or filled its window", async () => {
    server.routes["/api/ps"] = json({ models: [] });
    const provider = providerFor(server, "chat", { model: "m" });
    server.script(
      { text: "Eh?", usage: { input: 17 } },
      { text: "So", stop: "max_tokens", usage: { input: 4000, output: 96 } },
    );
    await assert.rejects(ask(provider, { messages: [user("word ".repeat(8000))] }), {
      kind: "overflow",
      message: /only 17 of/,
    });
    assert.equal((await ask(provider)).stop, "context_full");
  });

  it("asks again for the window of a model that was not loaded yet", async () => {
    server.routes["/api/ps"] = json({ models: [] });
    const provider = providerFor(server, "chat", { model: "m" });
    await ask(provider);
    assert.equal((await provider.info(signal)).contextWindow, 4096);
    server.routes["/api/ps"] = json({ models: [{ name: "m", context_length: 65_536 }] });
    assert.equal((await provider.info(signal)).contextWindow, 65_536);
  });

  it("asks again about a model whose server was not ready", async () => {
    const provider = providerFor(server, "ollama");
    server.routes["/api/show"] = json({ error: "starting" }, 503);
    assert.deepEqual((await provider.info(signal)).efforts, []);
    server.routes = {};
    assert.deepEqual((await provider.info(signal)).efforts, ["low", "medium", "high"]);
  });

  it("changes from Chat Completions to Messages on a 404, once", async () => {
    const { ANTHROPIC_API_FORMAT: _, ...env } = server.env;
    await ask(detected({ ...env, ANTHROPIC_NUM_CTX: "9000" }));
    assert.deepEqual([server.last.format, server.last.body.options], ["chat", { num_ctx: 9000 }]);
    server.routes["/v1/chat/completions"] = missing;
    const provider = detected(env);
    await ask(provider);
    server.seen.length = 0;
    await ask(provider);
    assert.deepEqual(
      server.seen.map(({ path }) => path),
      ["/v1/messages"],
    );
    assert.equal(server.last.headers["x-api-key"], server.key);
  });

  it("sends an auth token as a bearer only, with the headers of its own family", async () => {
    const { ANTHROPIC_API_KEY: token, ...env } = server.env;
    await ask(detected({ ...env, ANTHROPIC_AUTH_TOKEN: token, ANTHROPIC_CUSTOM_HEADERS: "X-Team: 7" }));
    const { authorization, "x-api-key": key, "x-team": team } = server.last.headers;
    assert.deepEqual([authorization, key, team], [`Bearer ${token}`, undefined, "7"]);
  });

  it("keeps the SDKs from sending what the environment holds for other endpoints", async () => {
    const names = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"];
    const stray = Object.fromEntries(names.map((name) => [name, "stray"]));
    for (const family of ["ANTHROPIC", "OPENAI"]) stray[`${family}_CUSTOM_HEADERS`] = "X-Own: stray\nUser-Agent: stray";
    const open = await modelServer({ key: false });
    open.always("Hi");
    Object.assign(process.env, stray);
    try {
      for (const provider of Object.values(FORMATS))
        await ask(detected(process.env, { provider, baseUrl: open.url, model: "m" }));
    } finally {
      for (const name of Object.keys(stray)) delete process.env[name];
      await open.close();
    }
    assert.equal(open.requests.length, 4);
    assert.doesNotMatch(JSON.stringify(open.seen), /stray|authorization|unused|timeout/i);
  });

  it("takes a base URL with or without its path, and keeps its query out of the chat's record", async () => {
    for (const format of Object.keys(FORMATS)) {
      for (const end of ["/", "/v1", "/v1/?code=secret"]) {
        const provider = providerFor(server, format, { baseUrl: server.url + end });
        await ask(provider);
        assert.deepEqual([server.last.format, provider.origin.includes("secret")], [format, false]);
        assert.equal(server.seen.at(-1).query, end.split("?")[1]);
      }
    }
  });

  it("uses the caller's own client, with its headers and without its retries", async () => {
    const options = { apiKey: server.key, defaultHeaders: { "x-mine": "yes" } };
    const openai = new OpenAI({ ...options, baseURL: `${server.url}/v1` });
    const clients = {
      anthropic: { client: new Anthropic({ ...options, baseURL: server.url }) },
      chat: { client: openai },
      responses: { client: openai, provider: "openai" },
    };
    for (const [format, given] of Object.entries(clients)) {
      const provider = detected({}, { ...given, model: "m" });
      server.script({ error: { status: 500 } });
      await assert.rejects(ask(provider), { kind: "busy" });
      assert.equal((await ask(provider)).text, "Hi");
      assert.deepEqual([server.last.format, server.last.headers["x-mine"]], [format, "yes"]);
    }
    assert.equal(server.requests.length, 6);
  });

  it("lets the timeout govern the wait for headers and for each later byte", async () => {
    server.always(({ text }) => (text === "head" ? { before: hold() } : { text: ["One", hold()] }));
    const waits = Object.keys(FORMATS).flatMap((format) =>
      ["head", "body"].map((text) => ask(providerFor(server, format, { timeout: 300 }), { messages: [user(text)] })),
    );
    await Promise.all(waits.map((wait) => assert.rejects(wait, { kind: "unreachable", message: /raise the timeout/ })));
  });
});
