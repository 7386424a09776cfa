import assert from "node:assert/strict";
import fc from "fast-check";
import { modelServer } from "../../support/model-server";
import { answered, ask, providerFor } from "../../support/provider";

const DONE = "data: [DONE]\n\n";
const delta = (fields, finish_reason = null) => ({ choices: [{ delta: fields, finish_reason }] });
const part = (index, id, name, json) => delta({ tool_calls: [{ index, id, function: { name, arguments: json } }] });
const [A, B, _] = ['{"file_path":"a"}', '{"file_path":"b"}', undefined];

describe("Chat Completions as servers send it", () => {
  let server;
  let provider;
  before(async () => {
    server = await modelServer({ model: "local" });
  });
  beforeEach(() => {
    server.reset();
    provider = providerFor(server, "chat");
  });
  after(() => server.close());
  const play = (...raw) => {
    server.script({ raw });
    return ask(provider);
  };

  const arrangements = {
    "whole, with no index": [part(_, "x", "Read", A), part(_, "y", "Read", B)],
    "whole, with no index and no id": [part(_, _, "Read", A), part(_, _, "Read", B)],
    "all at index 0": [part(0, "x", "Read", ""), part(0, _, _, A), part(0, "y", "Read", ""), part(0, _, _, B)],
    "all at index 0, with no id": [part(0, _, "Read", ""), part(0, _, _, A), part(0, _, "Read", ""), part(0, _, _, B)],
    "all with one id": [part(0, "x", "Read", A), part(1, "x", "Read", B)],
    "all with one id and one index": [part(0, "x", "Read", A), part(0, "x", "Read", B)],
    "interleaved by index": [
      part(1, "x", "Read", ""),
      part(2, "y", "Read", "{"),
      part(1, _, _, A),
      part(2, _, _, B.slice(1)),
    ],
    "interleaved by id": [part(_, "x", "Read", ""), part(_, "y", "Read", ""), part(_, "x", _, A), part(_, "y", _, B)],
    "with the name last": [part(0, "x", _, A), part(0, _, "Read", ""), part(1, _, _, B), part(1, "y", "Read", _)],
    "with the id first, alone": [part(_, "x"), part(_, _, "Read", A), part(_, "y"), part(_, _, "Read", B)],
    "with the name in pieces": [part(0, "x", "Re", ""), part(0, _, "ad", A), part(1, "y", "Read", B)],
    "with the name repeated": [
      part(0, "x", "Read", "{"),
      part(0, "x", "Read", A.slice(1)),
      part(0, "x", "Read", ""),
      part(1, "y", "Read", B),
    ],
    "with a new id on each piece": [part(0, "p", "Read", "{"), part(0, "q", _, A.slice(1)), part(1, "r", "Read", B)],
    "with empty and null fields": [
      part(0, "x", "Read", null),
      part(0, "", "", A),
      part(1, "y", "Read", ""),
      part(null, null, null, B),
    ],
    "with empty braces first": [
      part(0, "x", "Read", "{}"),
      part(0, _, _, A),
      part(1, "y", "Read", "{}"),
      part(1, "y", _, B),
    ],
    "sent again at the end": [part(0, "x", "Read", A), part(0, "x", "Read", A), part(1, "y", "Read", B)],
    "with objects as arguments": [
      part(0, "functions.Read:0", "Read", JSON.parse(A)),
      part(1, "y", "Read", JSON.parse(B)),
    ],
  };
  for (const [name, chunks] of Object.entries(arrangements)) {
    it(`reads two calls ${name}`, async () => {
      const { calls, stop } = await play(...chunks, DONE);
      assert.deepEqual(
        calls.map((call) => `${call.name} ${JSON.stringify(call.input)}`),
        [`Read ${A}`, `Read ${B}`],
      );
      for (const { id } of calls) assert.match(id, /^[\w.:-]+$/);
      assert.equal(stop, "done");
    });
  }

  it("reads arguments that are split anywhere, whichever fields each piece has", async () => {
    const content = fc.string({ unit: fc.constantFrom("{", "}", '"', "\\", "'", "a", " ", "\n") });
    const calls = fc.array(fc.tuple(content, fc.integer({ min: 1, max: 9 })), { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(
      calls,
      fc.boolean(),
      fc.boolean(),
      fc.boolean(),
      async (list, index, id, name) => {
        const inputs = list.map(([text], at) => ({ file_path: `f${at}`, content: text }));
        const chunks = inputs.flatMap((input, at) =>
          JSON.stringify(input)
            .match(new RegExp(`.{1,${list[at][1]}}`, "gs"))
            .map((piece, nth) => part(index ? at : _, id ? `c${at}` : _, name || nth === 0 ? "Write" : _, piece)),
        );
        assert.deepEqual(
          (await play(...chunks, DONE)).calls.map((call) => call.input),
          inputs,
        );
      },
    );
    await fc.assert(property, { numRuns: 60 });
  });

  it("runs calls that come beside finish_reason stop", async () => {
    assert.equal((await play(part(0, "x", "Glob", ""), delta({}, "stop"))).calls[0].invalid, undefined);
  });

  it("shows reasoning from each field, and from tags, as thinking", async () => {
    const streams = [
      [delta({ reasoning: "Hm" }), delta({ content: "Hi" })],
      [delta({ reasoning_content: "Hm", reasoning: "Hm", content: null }), delta({ content: "Hi" })],
      [..."\n<think>Hm</think>\n\nHi"].map((content) => delta({ content })),
    ];
    for (const chunks of streams) {
      const { thinking, text, streamed } = await play(...chunks, DONE);
      assert.deepEqual([{ thinking, text }, streamed], Array(2).fill({ thinking: "Hm", text: "Hi" }));
    }
    const opened = await play(delta({ content: "Hm\n</think>\n\nHi" }), DONE);
    assert.deepEqual([opened.thinking, opened.text], ["Hm", "Hi"]);
  });

  it("leaves tags alone in prose about them", async () => {
    for (const content of ["Use <think> and </think>\nfor that.", "The `<tool_call>` tag wraps it. 1 <", "<"]) {
      const { text, streamed } = await play(...[...content].map((char) => delta({ content: char })), DONE);
      assert.deepEqual([text, streamed.text], [content, content]);
    }
  });

  it("drops a call that is echoed in the text, and runs it once", async () => {
    const echo = `Reading.<tool_call>{"name":"Read","arguments":${A}}</tool_call>`;
    const reply = await play(...[...echo].map((content) => delta({ content })), part(0, "x", "Read", A), DONE);
    assert.deepEqual([reply.text, reply.streamed.text, reply.calls.length], ["Reading.", "Reading.", 1]);
  });

  it("takes usage from a last chunk without choices, past comments and CRLF", async () => {
    const usage = { prompt_tokens: 10, completion_tokens: 2, total_tokens: 15, prompt_cache_hit_tokens: 4 };
    const reply = await play(": PROCESSING\r\n\r\n", `data:${JSON.stringify(delta({ content: "Hi" }))}\r\n\r\n`, {
      usage,
    });
    assert.deepEqual([reply.text, reply.usage], ["Hi", { input: 6, output: 5, cacheRead: 4, cacheWrite: 0 }]);
  });

  it("estimates usage for a server that gives none", async () => {
    const { usage } = await play(delta({ content: "12345678" }, "stop"));
    assert.equal(usage.output, 3);
    assert.ok(usage.input > 100 && usage.input < 300, `${usage.input}`);
  });

  it("reads a whole completion from a server that does not stream", async () => {
    const body = {
      choices: [{ message: { content: "Hi", tool_calls: [{ function: { name: "Read", arguments: A } }] } }],
    };
    const reply = await play(JSON.stringify(body, null, 2));
    assert.deepEqual([reply.text, reply.calls[0].input], ["Hi", { file_path: "a" }]);
  });

  it("reports each shape of error inside a 200", async () => {
    const error = { message: "Upstream is down", code: 502 };
    for (const raw of [
      { error },
      { choices: [{ error }] },
      JSON.stringify([{ error }]),
      `error: ${JSON.stringify(error)}\n\n`,
    ]) {
      await assert.rejects(play(raw), { kind: "busy", message: /: Upstream is down$/ });
    }
    await assert.rejects(play({ error: { message: "No funds", code: 402 } }), { kind: "billing" });
    await assert.rejects(play("<html>Sign in</html>"), { kind: "setup", message: /Check the base URL/ });
    await assert.rejects(play('data: {"choi'), { kind: "dropped" });
  });

  it("reads an error that is an array, and retries a call that the server could not parse", async () => {
    server.script(
      { error: { status: 400, body: [{ error: { message: "Please pass a valid API key" } }] } },
      {
        error: {
          status: 400,
          body: { error: { message: "Failed", code: "tool_use_failed", failed_generation: "an image" } },
        },
      },
    );
    await assert.rejects(ask(provider), { kind: "auth", message: /: Please pass a valid API key$/ });
    await assert.rejects(ask(provider), { kind: "dropped" });
  });

  it("returns reasoning_content, even empty, on the message that it came with", async () => {
    for (const reasoning_content of ["hm", ""]) {
      const reply = await play(delta({ reasoning_content }), part(0, "x", "Read", A), DONE);
      server.script("Done");
      await ask(provider, { messages: answered(reply) });
      assert.equal(server.last.body.messages[2].reasoning_content, reasoning_content);
    }
  });

  it("sends no reasoning back to a server that calls it reasoning", async () => {
    const reply = await play(delta({ reasoning: "hm" }), part(0, "x", "Read", A), DONE);
    server.script("Done");
    await ask(provider, { messages: answered(reply) });
    assert.deepEqual(Object.keys(server.last.body.messages[2]), ["role", "content", "tool_calls"]);
  });

  it("returns a thought signature on its call, and reasoning details whole", async () => {
    const extra_content = { google: { thought_signature: "QQ==" } };
    const sealed = { type: "reasoning.encrypted", data: "x", index: 1 };
    const reply = await play(
      delta({ reasoning_details: [{ type: "reasoning.text", text: "h", index: 0 }] }),
      delta({ reasoning_details: [{ type: "reasoning.text", text: "m", signature: "S", index: 0 }, sealed] }),
      delta({ tool_calls: [{ function: { name: "Read", arguments: A }, extra_content }] }, "stop"),
    );
    server.script("Done");
    await ask(provider, { messages: answered(reply) });
    const { tool_calls, reasoning_details } = server.last.body.messages[2];
    assert.deepEqual(tool_calls[0].extra_content, extra_content);
    assert.deepEqual(reasoning_details, [{ type: "reasoning.text", text: "hm", signature: "S", index: 0 }, sealed]);
  });

  const refusals = {
    "renames max_tokens": [
      (body) => "max_tokens" in body || body.max_completion_tokens !== 16_384,
      "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    ],
    "adds reasoning_content to another model's calls": [
      (body) => body.messages[2].reasoning_content === undefined,
      "The `reasoning_content` in the thinking mode must be passed back to the API.",
    ],
    "signs another model's calls for Gemini": [
      (body) => !body.messages[2].tool_calls[0].extra_content?.google.thought_signature,
      "Function call is missing a thought_signature in functionCall parts.",
    ],
    "leaves out stream_options": [(body) => body.stream_options, "Extra inputs are not permitted: stream_options"],
    "leaves out the effort": [(body) => body.reasoning_effort, "`reasoning_effort` is not supported with this model"],
  };
  for (const [name, [refuses, message]] of Object.entries(refusals)) {
    it(`${name} after one refusal, and remembers it`, async () => {
      const messages = answered(await play(part(0, "x", "Read", A), DONE));
      server.reset();
      server.always(({ body }) => (refuses(body) ? { error: { status: 400, message } } : "Fine"));
      const adapting = providerFor(server, "chat", { provider: "nvidia", model: "team1", effort: "high" });
      assert.deepEqual(
        [(await ask(adapting, { messages })).text, (await ask(adapting, { messages })).text],
        ["Fine", "Fine"],
      );
      assert.equal(server.requests.length, 3);
    });
  }

  it("gives up when an adapted request is refused in the same words", async () => {
    server.always({ error: { status: 400, message: "Bad stream_options" } });
    await assert.rejects(ask(provider), { kind: "request" });
    assert.equal(server.requests.length, 2);
  });
});
