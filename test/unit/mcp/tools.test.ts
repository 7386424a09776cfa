import assert from "node:assert/strict";
import { join } from "node:path";
import fc from "fast-check";
import { aliasOf } from "../../../src/mcp/names";
import { plainSchema } from "../../../src/mcp/schema";
import { oddServer } from "../../support/mcp";
import { closeServers, mcpChat } from "../../support/mcp/chat";
import { call, modelServer } from "../../support/model-server";
import { tempFolder } from "../../support/temp";
import { until } from "../../support/until";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const text = { type: "string" };
const object = (properties, more = {}) => ({ type: "object", properties, ...more });

describe("MCP tool names", () => {
  afterEach(closeServers);

  it("are legal, unique and stable, and lead back to the tool", async () => {
    const originals = ["a.b", "a_b", "x".repeat(70), `${"x".repeat(70)}y`, "天気"];
    const t = mcpChat({ "my server": oddServer({ tools: [...originals, "a_b"].map((name) => ({ name })) }) });
    assert.deepEqual(
      await t.names(),
      originals.map((name) => aliasOf("my server", name)),
    );
    for (const name of originals) assert.equal((await t.call(aliasOf("my server", name), {})).text, `${name} {}`);
    assert.equal(aliasOf("s", "a.b"), "mcp__s__a_b-2e7336dc");
  });

  it("never let one server's rule reach another's tools", () => {
    const name = fc.oneof(
      fc.string({ unit: "binary", maxLength: 80 }),
      fc.string({ unit: fc.constantFrom("a", "_", ".") }),
    );
    const property = fc.property(name, name, name, (server, other, tool) => {
      assert.match(aliasOf(server, tool), /^[\w-]{1,64}$/);
      assert.equal(aliasOf(other, tool).startsWith(aliasOf(server, "t").slice(0, -1)), server === other);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe("MCP schemas", () => {
  afterEach(closeServers);

  it("mend a number sent as text wherever no text is allowed, also through McpCall", async () => {
    const either = (...types) => ({ anyOf: types.map((type) => ({ type })) });
    const fields = { a: { type: ["integer", "null"] }, b: either("integer", "null"), c: either("integer", "string") };
    const tools = [{ name: "direct", inputSchema: object(fields) }];
    tools.push({ name: "searched", inputSchema: object({ ...fields, $filter: text }) });
    const model = await modelServer();
    const input = { a: "7", b: "7", c: "7" };
    model.script(
      call("mcp__s__direct", input),
      call("McpCall", { name: "mcp__s__searched", arguments: input }),
      "Done.",
    );
    await mcpChat({ s: oddServer({ tools }) }, { model })
      .chat.send("Go")
      .finally(model.close);
    assert.deepEqual(
      model.requests.slice(1).map(({ results }) => results[0].text),
      ['direct {"a":7,"b":7,"c":"7"}', 'searched {"a":7,"b":7,"c":"7"}'],
    );
  });

  it("turn a choice at the root into one object", () => {
    const branches = [
      object({ kind: { const: "a" }, id: text }, { required: ["id"] }),
      object({ kind: { const: "b" } }),
    ];
    const expected = object({ kind: { anyOf: [{ enum: ["a"] }, { enum: ["b"] }] }, id: text });
    assert.deepEqual(plainSchema({ anyOf: branches }), expected);
    assert.deepEqual(plainSchema({ oneOf: branches }), expected);
  });

  it("unfold references, and stop at those that circle or lead elsewhere", () => {
    const $defs = { node: object({ name: text, next: { $ref: "#/$defs/node" } }, { required: ["name"] }) };
    const more = object({ far: { $ref: "other.json#/x", description: "Far" } });
    assert.deepEqual(
      plainSchema({ $defs, allOf: [{ $ref: "#/$defs/node" }, more] }),
      object({ name: text, next: {}, far: { description: "Far" } }, { required: ["name"] }),
    );
  });

  it("stay small where references multiply", () => {
    const level = (n) =>
      object(Object.fromEntries([..."abcdefghij"].map((key) => [key, { $ref: `#/$defs/${n + 1}` }])));
    assert.ok(
      JSON.stringify(plainSchema({ ...level(0), $defs: Array.from({ length: 30 }, (_, n) => level(n)) })).length <
        100_000,
    );
  });

  it("lose what is malformed or that providers dispute", () => {
    const properties = {
      list: { type: "array" },
      pair: { type: "array", items: [text, text] },
      old: { type: "int", required: true, minimum: "1" },
      link: { type: "string", format: "uri", description: "Where" },
      any: true,
    };
    const list = { type: "array", items: {} };
    assert.deepEqual(
      plainSchema({ properties, required: ["list", "absent"], not: {} }),
      object(
        { list, pair: list, old: {}, link: { ...text, description: 'Where (format: "uri")' }, any: {} },
        { required: ["list"] },
      ),
    );
  });

  it("cost no tool when they are odd, and reach the model byte for byte alike in any order", async () => {
    const tools = [
      { name: "untyped", inputSchema: { properties: { a: text } }, outputSchema: { $ref: "nowhere" } },
      { name: "choice", description: 5, inputSchema: { anyOf: [object({ a: text }), object({ b: text })] } },
      { name: "odata", inputSchema: object({ $filter: text }) },
      { name: "none", inputSchema: null },
      { description: "No name" },
    ];
    const model = await modelServer();
    try {
      const t = mcpChat({ b: oddServer({ tools }), a: oddServer() }, { model });
      model.script(
        call("mcp__b__untyped", { a: "1" }),
        call("McpCall", { name: "mcp__b__odata", arguments: { $filter: "x" } }),
        "Done",
        "Again",
      );
      await t.chat.send("One");
      assert.deepEqual(
        t.ofType("tool_result").map(({ content }) => content[0].text),
        ['untyped {"a":"1"}', 'odata {"$filter":"x"}'],
      );
      assert.deepEqual(await t.names(), [
        "mcp__a__act",
        "mcp__b__choice",
        "mcp__b__none",
        "mcp__b__untyped",
        "McpSearch",
        "McpCall",
      ]);

      t.servers.configure({ a: oddServer({ again: true }), b: oddServer({ tools: tools.toReversed() }) });
      await t.chat.send("Two");
      const prefixes = model.requests.map(({ body }) => JSON.stringify([body.tools, body.system]));
      assert.deepEqual([prefixes.length, new Set(prefixes).size, t.ofType("epoch").length], [4, 1, 1]);
      assert.deepEqual(model.rejected, []);
    } finally {
      await model.close();
    }
  });
});

describe("MCP results", () => {
  let t;
  before(() => {
    t = mcpChat({ s: oddServer() });
  });
  after(closeServers);
  const act = (input) => t.call("mcp__s__act", input);

  it("are cut to the limit, in however many blocks they come", async () => {
    const { text } = await act({ repeat: 10_000, blocks: 300 });
    assert.ok(text.length < 110_000);
    assert.match(text, /characters left out/);
  });

  it("carry only real images, under their true type, and only a few", async () => {
    const images = ["bm90IGFuIGltYWdl", ...Array(7).fill(PNG)].map((data) => ({
      type: "image",
      mimeType: "image/jpeg",
      data,
    }));
    const { text, content } = await act({ result: { content: images } });
    assert.match(text, /not a valid PNG.*\n\[2 more images left out\]/);
    assert.deepEqual(
      content.slice(1).map(({ mediaType }) => mediaType),
      Array(5).fill("image/png"),
    );
  });

  it("hold structured content beside a summary, and once where the text repeats it", async () => {
    const shown = async (text, structuredContent) =>
      (await act({ result: { content: [{ type: "text", text }], structuredContent } })).text;
    assert.equal(await shown("2 rows", { rows: [1, 2] }), '2 rows\n{"rows":[1,2]}');
    assert.equal(await shown('{ "b": 2, "a": 1 }', { a: 1, b: 2 }), '{ "b": 2, "a": 1 }');
    assert.equal(await shown("Hello", { result: "Hello" }), "Hello");
  });

  it("are never empty", async () => {
    assert.equal((await act({ result: { content: [], structuredContent: { n: 1 } } })).text, '{"n":1}');
    assert.equal((await act({ result: { content: [{ type: "text", text: "" }] } })).text, "The tool returned nothing.");
  });

  it("are refused past the size of a message, at the cost of that call alone", async () => {
    assert.match((await act({ repeat: 21_000_000 })).text, /more than 20 MB/);
    assert.equal((await act({})).text, "act {}");
  });

  it("may change the list of tools", async () => {
    await act({ tools: [{ name: "fresh" }] });
    await until(async () => (await t.names()).join() === "mcp__s__fresh");
  });
});

describe("200 MCP tools", () => {
  let t;
  const hooked = [];
  before(() => {
    const tools = Array.from({ length: 200 }, (_, n) => ({
      name: `tool_${n}`,
      description: n === 77 ? "Forecasts the weather." : "Does one of many things. ".repeat(10),
      inputSchema: object({ [`argument_${n}`]: text }),
    }));
    const folder = tempFolder({ "tools.json": JSON.stringify(tools) });
    const callbacks = { PreToolUse: [(event) => void hooked.push([event.tool, event.input])] };
    const rules = { allow: ["mcp__big"], deny: ["mcp__big__tool_2"], ask: ["mcp__big__tool_3"] };
    const settings = { allowedTools: ["mcp__big"], disallowedTools: ["mcp__big__tool_4"] };
    t = mcpChat({ big: oddServer({ toolsFile: join(folder, "tools.json") }) }, { rules, settings, callbacks });
  });
  after(closeServers);

  it("add at most 3 KB to a request", async () => {
    assert.deepEqual(await t.names(), ["McpSearch", "McpCall"]);
    assert.ok(JSON.stringify(await t.servers.tools()).length < 3000);
  });

  it("are found by keyword or name, with their schemas, without asking", async () => {
    assert.match(
      (await t.call("McpSearch", { query: "weather forecast" })).text,
      /^mcp__big__tool_77\n.*\n.*argument_77/,
    );
    assert.match(
      (await t.call("McpSearch", { query: "mcp__big__tool_1" })).text,
      /^mcp__big__tool_1\n.*\n.*argument_1".*$/,
    );
    assert.match((await t.call("McpSearch", { query: "" })).text, /^199 tools:\nmcp__big__tool_0\n/);
    assert.deepEqual(t.asked, []);
  });

  it("meet rules and hooks under their own name and with their own arguments", async () => {
    const use = (n, input = {}) => t.call("McpCall", { name: `mcp__big__tool_${n}`, arguments: input });
    assert.equal((await use(1, '{"a":1}')).text, 'tool_1 {"a":1}');
    assert.deepEqual(hooked.at(-1), ["mcp__big__tool_1", { a: 1 }]);
    assert.equal((await use(2)).status, "denied");
    assert.equal((await use(3)).status, "ok");
    assert.deepEqual(
      t.asked.map(({ calls }) => calls[0].name),
      ["mcp__big__tool_3"],
    );
    assert.match((await use(4)).text, /There is no tool mcp__big__tool_4/);
  });
});
