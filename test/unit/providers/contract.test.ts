import assert from "node:assert/strict";
import { call, hold, modelServer } from "../../support/model-server";
import { answered, ask, FORMATS, providerFor, user } from "../../support/provider";

const IMAGE = { type: "image", mediaType: "image/png", data: "iVBORw0KGgo=" };

for (const format of Object.keys(FORMATS)) {
  describe(`the ${format} wire format`, () => {
    let server;
    let provider;
    beforeEach(async () => {
      server = await modelServer({ contextWindow: 20_000 });
      provider = providerFor(server, format);
    });
    afterEach(async () => {
      await server.close();
      assert.deepEqual(server.rejected, []);
    });

    it("streams thinking and text as they come", async () => {
      const gate = hold();
      server.script({ thinking: ["Hm", "m."], text: ["Grü", gate, "ße 🌍"] });
      const reply = await ask(provider, { onEvent: (event) => event.text === "Grü" && gate.release() });
      assert.deepEqual(reply.streamed, { thinking: "Hmm.", text: "Grüße 🌍" });
      assert.deepEqual([reply.thinking, reply.text, reply.stop], ["Hmm.", "Grüße 🌍", "done"]);
      const { system, tools, text } = server.last;
      assert.deepEqual(
        [server.last.format, system, tools, text],
        [format, "Be brief.", ["Read", "Glob", "Write"], "Hello"],
      );
    });

    it("gives calls, and sends them back with their thinking and results", async () => {
      const calls = [
        { id: "a", name: "Read", input: { file_path: 'x "1".ts' } },
        { id: "b", name: "Glob", input: {} },
      ];
      server.script({ thinking: "Look first.", text: "Looking.", calls }, "Done.");
      const reply = await ask(provider);
      assert.deepEqual(
        reply.calls.map(({ id, name, input }) => ({ id, name, input })),
        calls,
      );
      assert.ok(reply.events.some(({ type, name }) => type === "call_delta" && name === "Glob"));

      const messages = answered(reply);
      messages[2].content[0].content.push(IMAGE);
      messages[2].content[1].isError = true;
      messages[2].content.push({ type: "text", text: "And this." }, IMAGE);
      await ask(provider, { messages });
      const [, assistant, next] = server.last.messages;
      assert.deepEqual([assistant.thinking, assistant.text, assistant.calls], ["Look first.", "Looking.", calls]);
      assert.deepEqual(
        next.results.map(({ id, isError }) => [id, isError]),
        [
          ["a", false],
          ["b", true],
        ],
      );
      assert.deepEqual([next.text, next.images], ["And this.", 2]);
    });

    it("works without tools or a system prompt", async () => {
      server.script("Yes.");
      assert.equal((await ask(provider, { tools: [], system: "" })).text, "Yes.");
    });

    it("counts tokens, and the cache's apart", async () => {
      server.script({ text: "Hi", usage: { input: 100, output: 7, cacheRead: 800, cacheWrite: 50 } });
      const counts = format === "ollama" ? [950, 0, 0] : [100, 800, 50];
      const { usage } = await ask(provider);
      assert.deepEqual([usage.input, usage.cacheRead, usage.cacheWrite, usage.output], [...counts, 7]);
    });

    it("never completes the arguments of a cut-off call", async () => {
      server.script({ ...call("Write", '{"file_path":"a","content":"half'), stop: "max_tokens" });
      const reply = await ask(provider);
      assert.equal(reply.stop, "max_tokens");
      assert.deepEqual(
        reply.calls.filter((one) => !one.invalid),
        [],
      );
    });

    for (const end of ["drop", "eof"]) {
      it(`fails on a stream that ends early (${end}), and counts what it used`, async () => {
        server.script({ text: "Half of a reply", ...call("Glob"), end });
        const error = await ask(provider).catch((thrown) => thrown);
        assert.equal(error.kind, "dropped");
        const { usage } = error.events.findLast((event) => event.type === "usage");
        assert.ok(usage.input > 0 && usage.output > 1);
      });
    }

    it("fails on an error inside a stream", async () => {
      server.script({ text: "Half", end: { error: "Overloaded" } });
      await assert.rejects(ask(provider), { kind: "busy", message: /: Overloaded$/ });
    });

    it("names the cause of each refusal, and tries only once", async () => {
      const cases = [
        [401, `Incorrect key ${server.key}`, "auth"],
        [402, "Pay up", "billing"],
        [429, "You exceeded your quota: insufficient_quota", "billing"],
        [404, "model 'x' not found", "model"],
        [400, "Unknown field foo", "request"],
        [400, "Could not process image", "image"],
        [413, "Too large", "overflow"],
        [500, "Oops", "busy"],
        [529, "Overloaded", "busy"],
      ];
      for (const [status, message, kind] of cases) {
        server.script({ error: { status, message } });
        const error = await ask(provider).catch((thrown) => thrown);
        assert.equal(error.kind, kind, error.message);
        assert.ok(error.message.endsWith(`(${status}): ${message.replace(server.key, "[key]")}`), error.message);
      }
      assert.equal(server.requests.length, cases.length);
    });

    it("passes on how long to wait", async () => {
      server.script({ error: { status: 429, message: "Too many input images", headers: { "retry-after": "7" } } });
      await assert.rejects(ask(provider), { kind: "busy", retryAfterMs: 7000 });
    });

    it("reports a chat that is too long", async () => {
      await assert.rejects(ask(provider, { messages: [user("word ".repeat(20_000))] }), { kind: "overflow" });
      assert.equal(server.overflows, 1);
    });

    it("says which server it cannot reach", async () => {
      await server.close();
      await assert.rejects(ask(provider), { kind: "unreachable", message: /127\.0\.0\.1:\d+ \(ECONNREFUSED/ });
    });

    it("stops before the first byte and in the middle of a stream, closing the connection", async () => {
      for (const [index, step] of [{ before: hold() }, { text: ["One", hold()] }].entries()) {
        const stop = new AbortController();
        server.script(step);
        const asking = ask(provider, { signal: stop.signal, onEvent: ({ text }) => text && stop.abort() });
        if (step.before) void server.request(index).then(() => stop.abort());
        await assert.rejects(asking, { name: "AbortError" });
        assert.deepEqual(await server.last.closed, { aborted: true });
      }
    });

    it("merges the extra body, where null removes a field", async () => {
      server.script("Hi");
      await ask(providerFor(server, format, { extraBody: { options: { seed: 1 }, tools: null } }));
      assert.deepEqual(server.last.body.options, format === "ollama" ? { num_ctx: 20_000, seed: 1 } : { seed: 1 });
      assert.equal("tools" in server.last.body, false);
      assert.equal("temperature" in server.last.body, false);
    });

    it("offers the server's models when none is named", async () => {
      const signal = new AbortController().signal;
      assert.deepEqual(
        (await provider.models(signal)).map(({ id }) => id),
        [server.model],
      );
      if (format === "anthropic" || format === "responses") return;
      const unnamed = providerFor(server, format, { model: "" });
      await assert.rejects(unnamed.info(signal), { kind: "model", message: /offers claude-opus-5-6/ });
    });

    it("asks about the model once, and then sends only what the chat needs", async () => {
      server.always("Hi");
      await provider.info(new AbortController().signal);
      server.seen.length = 0;
      await ask(provider);
      await ask(provider);
      assert.equal(server.seen.length, 2);
    });

    it("takes its key to no other server on a redirect", async () => {
      const other = await modelServer();
      server.script({ error: { status: 307, headers: { location: `${other.url}/v1/messages` } } });
      await assert.rejects(ask(provider), { kind: "setup", message: /redirects to/ });
      await other.close();
      assert.deepEqual(other.seen, []);
    });
  });
}
