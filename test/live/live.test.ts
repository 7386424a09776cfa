import assert from "node:assert/strict";
import { testChat } from "../support/chat";
import { startEditor } from "../support/editor";
import { ask, optionsFor, providerFor, user } from "../support/provider";
import { MODEL, startLlamaCpp, startOllama, TOOL_MODEL, WINDOW } from "./servers";

const QUESTION = "What is the capital of France?";
const report = (what, text) => console.log(`        ${what}: ${JSON.stringify(text).slice(0, 300)}`);

describe("real model servers", function () {
  this.timeout(600_000);
  const servers = {};
  before(async () => {
    servers.ollama = await startOllama();
  });
  after(() => {
    for (const server of Object.values(servers)) server.close();
  });

  const routes = [
    ["Ollama's /api/chat", "ollama", "ollama"],
    ["Ollama's /v1/chat/completions", "ollama", "chat"],
    ["Ollama's /v1/messages", "ollama", "anthropic"],
    ["llama.cpp", "llama", "chat"],
  ];
  for (const [title, name, format] of routes) {
    describe(title, () => {
      let server;
      let provider;
      // Only the native format can set the window. For the others it has to be found out.
      const options = { model: MODEL, thinking: "off", contextWindow: format === "ollama" ? WINDOW : 0 };
      const limited = { ...options, extraBody: { max_tokens: 24, temperature: 0, options: { num_predict: 24 } } };
      const plain = (...messages) => ({ tools: [], system: "", messages });
      before(async () => {
        servers[name] ??= await startLlamaCpp(servers.ollama.gguf);
        server = servers[name];
        provider = providerFor(server, format, limited);
      });

      it("lists the model, and knows its window", async () => {
        const { signal } = new AbortController();
        assert.ok((await provider.models(signal)).some(({ id }) => id.split(":")[0] === MODEL));
        assert.equal((await provider.info(signal)).contextWindow, WINDOW);
      });

      it("streams an answer, counts its tokens and charges nothing", async () => {
        const { text, streamed, events, usage, cost } = await ask(provider, plain(user(QUESTION)));
        report("answer", { text, usage });
        assert.match(text, /Paris/);
        assert.equal(streamed.text, text);
        // Small deltas are single tokens, so an estimate from the text's length would not agree with their number.
        const deltas = events.filter(({ type }) => type === "text_delta").length;
        assert.ok(deltas > 1 && Math.abs(usage.output - deltas) <= 4 && usage.input + usage.cacheRead > 5);
        assert.deepEqual(cost, { usd: 0, basis: "free" });
      });

      it("stops in the middle of a reply, and answers the next question", async () => {
        const stop = new AbortController();
        const onEvent = ({ type }) => type === "text_delta" && stop.abort();
        const story = plain(user("Write a long story about a lighthouse."));
        await assert.rejects(ask(provider, { ...story, signal: stop.signal, onEvent }), { name: "AbortError" });
        assert.match((await ask(provider, plain(user(QUESTION)))).text, /Paris/);
      });

      it("reports a chat that does not fit, rather than answering a part of it", async () => {
        const long = user("The quick brown fox jumps over the lazy dog. ".repeat(700));
        const reply = { role: "assistant", content: [{ type: "text", text: "I see." }] };
        const error = await ask(provider, plain(long, reply, user(QUESTION))).catch((thrown) => thrown);
        report("error", error.message ?? error.text);
        assert.equal(error.kind, "overflow");
      });

      // Even a model that was never taught tools copies a call that it has seen a few times.
      it("makes a tool call after a history of calls and results", async function () {
        // llama.cpp takes its template at launch, and this one has no tools.
        if (name === "llama") this.skip();
        const examples = ["a.txt", "b.txt", "c.txt", "d.txt"].flatMap((file_path, index) => {
          const result = {
            type: "tool_result",
            callId: `c${index}`,
            name: "Read",
            content: user("ok").content,
            isError: false,
          };
          return [
            user(`Read ${file_path}`),
            {
              role: "assistant",
              content: [{ type: "tool_call", id: `c${index}`, name: "Read", input: { file_path } }],
            },
            { role: "user", content: [result] },
            { role: "assistant", content: user("Done.").content },
          ];
        });
        const extraBody = { max_tokens: 60, temperature: 0 };
        const caller = providerFor(server, format, { ...options, model: TOOL_MODEL, extraBody });
        const { calls, events, text } = await ask(caller, { system: "", messages: [...examples, user("Read e.txt")] });
        report("call", { calls, text });
        assert.deepEqual(
          calls.map((call) => [call.name, call.input]),
          [["Read", { file_path: "e.txt" }]],
        );
        assert.ok(
          events.some(({ type }) => type === "call_delta"),
          "The server, not our recovery, should find the call",
        );
      });

      it("holds a chat of two turns with the agent's prompt and tools", async () => {
        const { chat, ofType } = testChat({
          model: { env: {} },
          provider: optionsFor(server, format, limited),
          mode: "dontAsk",
          settings: { maxTurns: 3, modelProfile: "compact" },
        });
        for (const text of [QUESTION, "And of Italy?"]) report("turn", (await chat.send(text)).text);
        assert.deepEqual(ofType("error"), []);
        const sizes = ofType("spent").map(({ context }) => context);
        assert.ok(ofType("assistant").length >= 2 && sizes[0] > 200 && sizes[1] > sizes[0], `${sizes}`);
      });
    });
  }

  describe("the packaged extension on Ollama", () => {
    let editor;
    before(async () => {
      editor = await startEditor({
        files: { "add.js": "exports.add = (a, b) => a - b;\n" },
        env: { OLLAMA_BASE_URL: servers.ollama.url, OLLAMA_MODEL: MODEL },
        settings: {
          "askAgent.modelProfile": "compact",
          "askAgent.thinking": "off",
          "askAgent.contextWindow": 8192,
        },
      });
    });
    after(() => editor?.close());

    it("holds a chat", async () => {
      await editor.chat.getByTitle(/OLLAMA_BASE_URL is set/).waitFor();
      await editor.send(QUESTION);
      await editor.chat.getByText(/Paris/).first().waitFor({ timeout: 180_000 });
      await editor.chat.getByText(/free/i).first().waitFor({ timeout: 180_000 });
      await editor.screenshot("live-ollama");
    });
  });
});
