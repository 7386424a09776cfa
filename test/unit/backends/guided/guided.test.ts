import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { Agent, defineTool } from "../../../../src";
import { nodeHost } from "../../../../src/node/host";
import { testChat } from "../../../support/chat";
import { oddServer } from "../../../support/mcp";
import { closeServers, mcpChat } from "../../../support/mcp/chat";
import { modelServer } from "../../../support/model-server";
import { tempFolder, writeFiles } from "../../../support/temp";

const FILES = {
  "src/limits.js": "exports.MAX_USERS = 5;\r\nexports.MAX_USERS_SOON = 9;\r\n",
  "src/sum.js": 'const { MAX_USERS } = require("./limits");\nexports.sum = (a, b) => Math.min(MAX_USERS, a - b);\n',
  "test/sum.test.js": 'require("assert").equal(require("../src/sum").sum(1, 2), 3);\n',
  "package.json": '{\n  "name": "x"\n}\n',
  ".env": "MAX_USERS=made-up-secret\n",
};
const json = JSON.stringify;
const code = (text) => `\`\`\`js\n${text}\n\`\`\``;
const RAISE = [json({ kind: "edit" }), json({ file: "src/limits.js" }), code("exports.MAX_USERS = 6;")];

describe("the guided profile", () => {
  let model;
  let agent;
  let cwd;
  before(async () => {
    model = await modelServer({ model: "tiny", key: false });
  });
  afterEach(async () => {
    await agent.close();
    assert.deepEqual(model.rejected, []);
    model.reset();
  });
  after(() => model.close());

  const read = (path) => readFileSync(join(cwd, path), "utf8");
  function start(options, ...script) {
    cwd = tempFolder(FILES);
    model.script(...script);
    const provider = { provider: "openai-compatible", baseUrl: `${model.url}/v1`, model: "tiny", env: {} };
    agent = new Agent({ ...provider, modelProfile: "guided", cwd, approve: () => true, ...options });
    return agent;
  }

  for (const [provider, path, describe] of [
    ["openai-compatible", "/v1/models", (n_params) => ({ data: [{ id: "tiny", meta: { n_params } }] })],
    ["ollama", "/api/show", (count) => ({ model_info: { "general.parameter_count": count } })],
  ]) {
    for (const [size, modelProfile, guided] of [
      [3e9, "auto", true],
      [3e10, "auto", false],
      [3e9, "full", false],
    ]) {
      it(`is ${guided ? "" : "not "}used for ${size / 1e9}B parameters on ${provider} under "${modelProfile}"`, async () => {
        model.routes[path] = (response) =>
          response.setHeader("content-type", "application/json").end(json(describe(size)));
        await start({ provider, modelProfile }, json({ kind: "question" }), "Hello.").prompt("hello");
        const { body } = model.requests[0];
        const schema = body.format ?? body.response_format?.json_schema.schema;
        assert.equal(Boolean(schema?.properties.kind.enum.includes("edit")), guided);
        assert.equal(body.tools?.length > 0, !guided);
      });
    }
  }

  it("finds the file, proposes an edit, keeps its line ends, and shows no JSON and no secret", async () => {
    const approvals = [];
    const shown = [];
    start({ approve: (approval) => approvals.push(approval) > 0 }, ...RAISE);
    for await (const event of agent.query("Raise MAX_USERS to 6; see .env"))
      if (event.type === "text_delta") shown.push(event.text);
    assert.equal(read("src/limits.js"), FILES["src/limits.js"].replace("5", "6"));
    assert.equal(approvals.length, 1);
    assert.deepEqual(shown, ["I edited `src/limits.js`. I ran no test."]);
    assert.doesNotMatch(json(model.requests.map(({ body }) => body)), /made-up-secret/);
  });

  it("stops at a denial", async () => {
    const { text } = await start({ approve: () => false }, ...RAISE).prompt("Raise MAX_USERS to 6");
    assert.match(text, /^I changed no file\. Edit of `src\/limits.js` was not allowed/);
    assert.equal(read("src/limits.js"), FILES["src/limits.js"]);
  });

  it("tries again when a denial says why, but not for the same words twice", async () => {
    const approve = () => ({ choice: "deny", text: "Make it 7." });
    const { text } = await start({ approve }, ...RAISE, code("exports.MAX_USERS = 8;")).prompt("Raise MAX_USERS");
    assert.match(model.last.text, /Make it 7/);
    assert.match(text, /^I changed no file.*not allowed/);
  });

  it("hides a secret that has been copied into a file, and edits around it", async () => {
    const secret = "made-up-secret-0123456789";
    start({}, ...RAISE);
    writeFiles(cwd, {
      ".env": `API_KEY=${secret}\n`,
      "src/limits.js": `exports.MAX_USERS = 5;\nexports.key = "${secret}";\n`,
    });
    await agent.prompt("Raise MAX_USERS to 6");
    assert.ok(!json(model.requests.map(({ body }) => body)).includes(secret));
    assert.equal(read("src/limits.js"), `exports.MAX_USERS = 6;\nexports.key = "${secret}";\n`);
  });

  it("does not count a change that it has taken back", async () => {
    start({}, RAISE[0], code("exports.sum = (a, b) => Math.min(MAX_USERS, a - b + 0);"), "No idea.", "No idea.");
    const { text } = await agent.prompt("`node --test test/sum.test.js` fails");
    assert.match(text, /^I changed no file.*fails/);
    assert.equal(read("src/sum.js"), FILES["src/sum.js"]);
  }).timeout(20_000);

  it("keeps what the user types while the model writes", async () => {
    const typed = () => writeFiles(cwd, { "src/limits.js": `${FILES["src/limits.js"]}// mine\r\n` }) && RAISE[2];
    await start({}, ...RAISE.with(2, typed)).prompt("Raise MAX_USERS to 6");
    assert.equal(read("src/limits.js"), `${FILES["src/limits.js"].replace("5", "6")}// mine\r\n`);
  });

  it("claims no change that the model only describes, or that is cut off", async () => {
    start(
      {},
      ...RAISE.slice(0, 2),
      "I have changed it.",
      { text: "```js\nexports.MAX_USERS = 6", stop: "max_tokens" },
      "Done.",
    );
    assert.match((await agent.prompt("Raise MAX_USERS to 6")).text, /^I changed no file\./);
    assert.equal(read("src/limits.js"), FILES["src/limits.js"]);
  });

  it("proposes no code that does not parse, and tells the model why", async () => {
    await start({}, ...RAISE.with(2, code("exports.MAX_USERS = (6;")), RAISE[2]).prompt("Raise MAX_USERS to 6");
    assert.match(model.last.text, /syntax error/);
    assert.equal(
      agent.messages
        .flatMap(({ content }) => content)
        .filter(({ type, name }) => type === "tool_call" && name === "Edit").length,
      1,
    );
    assert.equal(read("src/limits.js"), FILES["src/limits.js"].replace("5", "6"));
  });

  it("changes two named files, each with only itself in view", async () => {
    const files = json({ files: ["src/limits.js", "package.json"] });
    start({}, RAISE[0], files, RAISE[2], code('{\n  "name": "y"\n}'));
    assert.match(
      (await agent.prompt("Change src/limits.js and package.json")).text,
      /`src\/limits.js`, `package.json`/,
    );
    assert.doesNotMatch(model.requests[2].text, /"name"/);
    assert.equal(read("package.json"), '{\n  "name": "y"\n}\n');
  });

  it("answers a question with the constant's definition in view, and corrects a false claim", async () => {
    const { text } = await start({}, json({ kind: "question" }), "It is 5. I fixed it.").prompt(
      "What is the largest sum?",
    );
    assert.match(model.last.text, /MAX_USERS = 5/);
    assert.equal(text, "It is 5. I fixed it.\n\n**No file was changed.**");
  });

  it("only describes a change in plan mode", async () => {
    const { text } = await start({ permissionMode: "plan" }, json({ kind: "edit" }), "Change the 5.").prompt(
      "Raise MAX_USERS",
    );
    assert.equal(text, "Change the 5.");
    assert.equal(read("src/limits.js"), FILES["src/limits.js"]);
  });

  it("renames whole words in every file that it may read", async () => {
    start({}, json({ kind: "rename" }), json({ old_name: "MAX_USERS", new_name: "CAP" }));
    await agent.prompt("Rename MAX_USERS to CAP");
    assert.equal(read("src/limits.js"), "exports.CAP = 5;\r\nexports.MAX_USERS_SOON = 9;\r\n");
    assert.equal(read("src/sum.js"), FILES["src/sum.js"].replaceAll("MAX_USERS", "CAP"));
    assert.equal(read(".env"), FILES[".env"]);
  });

  it("takes a rename in one file to all of them", async () => {
    start({}, RAISE[0], json({ file: "one.js" }), code("function second() {\n  return 1;\n}"));
    writeFiles(cwd, { "one.js": "function first() {\n  return 1;\n}\n", "use.js": "first();\n" });
    await agent.prompt("first should be called second");
    assert.deepEqual([read("one.js"), read("use.js")], ["function second() {\n  return 1;\n}\n", "second();\n"]);
  });

  it("runs the named test, takes back a change that did nothing for it, and goes on until it passes", async () => {
    const sum = (body) => code(`exports.sum = (a, b) => Math.min(MAX_USERS, ${body});`);
    start({}, json({ kind: "edit" }), sum("a - b + 0"), sum("a + b"));
    const { text } = await agent.prompt("`node --test test/sum.test.js` fails");
    assert.equal(text, "I edited `src/sum.js`. `node --test test/sum.test.js` passes.");
    assert.match(model.last.text, /^exports.*a - b\);$/m);
    assert.equal(read("src/sum.js"), FILES["src/sum.js"].replace("a - b", "a + b"));
  }).timeout(20_000);

  it("creates a file, but none at a path that the model made up", async () => {
    start({}, json({ kind: "create" }), json({ path: "/path/to/a.js" }));
    assert.match((await agent.prompt("Make a module")).text, /^I changed no file\. Say where/);
    model.script(json({ kind: "create" }), json({ path: "src/a.js" }), code("exports.a = 1;"));
    await agent.prompt("In src");
    assert.equal(read("src/a.js"), "exports.a = 1;\n");
    assert.deepEqual(
      model.last.messages.map(({ role }) => role),
      ["user", "assistant", "user"],
    );
  });

  it("goes back to work when a Stop hook objects", async () => {
    const Stop = [({ again }) => (again ? {} : { block: "It must be 7." })];
    await start({ hooks: { Stop } }, ...RAISE, code("exports.MAX_USERS = 7;")).prompt(
      "Raise the limit in src/limits.js",
    );
    assert.match(model.last.text, /It must be 7/);
    assert.match(read("src/limits.js"), /MAX_USERS = 7/);
  });

  it("uses the caller's own tool", async () => {
    const weather = defineTool({
      name: "weather",
      description: "Weather.",
      input: z.object({ city: z.string() }),
      run: ({ city }) => `Rain in ${city}`,
    });
    start({ tools: [weather] }, json({ kind: "tool" }), json({ tool: "weather" }), json({ city: "Oslo" }), "It rains.");
    assert.equal((await agent.prompt("Weather in Oslo?")).text, "It rains.");
    assert.match(model.last.text, /Rain in Oslo/);
  });

  it("answers with no folder open", async () => {
    start({}, json({ kind: "question" }), "Hello.");
    const provider = { provider: "openai-compatible", baseUrl: model.url, model: "tiny", modelProfile: "guided" };
    const { chat } = testChat({ host: nodeHost([]), model: { env: {} }, provider });
    assert.equal((await chat.send("hello there")).text, "Hello.");
    await chat.close();
  });

  it("ends at the limit of requests, and names a server that ignores the schema", async () => {
    assert.equal((await start({ maxTurns: 2 }, ...RAISE.slice(0, 2)).prompt("Raise MAX_USERS")).reason, "max_turns");
    model.script("Sure!");
    await assert.rejects(agent.prompt("Again"), /did not keep the reply to its schema/);
  });

  describe("in a longer chat", () => {
    let t;
    const provider = () => ({
      provider: "openai-compatible",
      baseUrl: model.url,
      model: "tiny",
      modelProfile: "guided",
    });
    const options = (more = {}) => ({ files: FILES, model: { env: {} }, provider: provider(), ...more });
    const raiseTo = (limit) => RAISE.with(2, code(`exports.MAX_USERS = ${limit};`));
    const limit = () => /\d+/.exec(t.read("src/limits.js"))[0];
    function open(chat) {
      t = chat;
      agent = t.chat;
    }
    async function send(text, script, attachments = []) {
      model.script(...script);
      return (await t.chat.send(text, attachments)).text;
    }
    after(closeServers);

    it("edits a file a second time, and again after undo and after a denial", async () => {
      let choice = "allow";
      open(testChat(options({ answer: () => ({ choice }) })));
      await send("Raise MAX_USERS to 6", raiseTo(6));
      assert.equal(await send("Make it 7", raiseTo(7)), "I edited `src/limits.js`. I ran no test.");
      await t.chat.changes.undoing.undo("last turn", async () => "merge");
      assert.equal(limit(), "6");
      choice = "deny";
      assert.match(await send("Make it 8", raiseTo(8)), /^I changed no file/);
      assert.match(model.last.text, /MAX_USERS = 6/);
      choice = "allow";
      assert.equal(await send("Make it 9", raiseTo(9)), "I edited `src/limits.js`. I ran no test.");
      assert.equal(limit(), "9");
    });

    it("writes nothing after Stop, and takes the next message by itself", async () => {
      open(testChat(options()));
      const stop = () => void t.chat.stop() || RAISE[2];
      await send("Raise MAX_USERS to 6", RAISE.with(2, stop));
      assert.equal(limit(), "5");
      await send("Raise MAX_USERS to 7", raiseTo(7));
      assert.match(model.last.text, /Request: Raise MAX_USERS to 7\n\n/);
      assert.equal(limit(), "7");
    });

    it("carries out a plan once the mode allows it", async () => {
      open(testChat(options({ mode: "plan" })));
      await send("Raise the limit in src/limits.js", [RAISE[0], "Change the 5."]);
      t.chat.setMode("default");
      await send("Do it", RAISE);
      assert.equal(limit(), "6");
    });

    it("runs no command that writes in plan mode", async () => {
      open(testChat(options({ mode: "plan", answer: { choice: "deny" } })));
      assert.match(
        await send("Clean up", [json({ kind: "run" }), json({ command: "rm src/limits.js" })]),
        /not allowed/,
      );
      assert.equal(limit(), "5");
    });

    it("sees an attachment, and edits the file that it is from", async () => {
      open(testChat(options()));
      const content = [{ type: "text", text: "src/limits.js, line 1:\nexports.MAX_USERS = 5;" }];
      await send("One more", RAISE, [{ label: "limits.js:1", content }]);
      assert.match(model.last.text, /line 1:\nexports/);
      assert.equal(limit(), "6");
    });

    for (const count of [2, 40]) {
      it(`uses one of ${count} tools of an MCP server`, async () => {
        const inputSchema = { type: "object", properties: { city: { type: "string" } } };
        const tools = Array.from({ length: count }, (_, index) => ({
          name: `tool_${index}`,
          description: index === 1 ? "Gives the weather.\n\nFor any city." : "Something else.",
          inputSchema,
        }));
        const toolsFile = join(tempFolder({ "tools.json": json(tools) }), "tools.json");
        open(mcpChat({ big: oddServer({ toolsFile }) }, options()));
        const script = [
          json({ kind: "tool" }),
          json({ tool: "mcp__big__tool_1" }),
          json({ city: "Oslo" }),
          "It rains.",
        ];
        assert.equal(await send("Weather in Oslo?", script), "It rains.");
        assert.match(model.requests[0].text, /needs a tool: .*big/);
        assert.match(model.last.text, /gave:\ntool_1 {"city":"Oslo"}/);
      });
    }
  });
});
