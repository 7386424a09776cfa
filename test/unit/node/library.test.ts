import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import Anthropic from "@anthropic-ai/sdk";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import * as z from "zod";
import { ROOT } from "../../../scripts/project";
import { Agent, AgentError, defineTool } from "../../../src";
import { everythingOver, isAlive } from "../../support/mcp";
import { call, hold, modelServer } from "../../support/model-server";
import { FROM_SOURCE, startProgram } from "../../support/program";
import { tempFolder } from "../../support/temp";
import { until } from "../../support/until";

const WRITE = call("Write", { file_path: "new.txt", content: "made\n" });

describe("the library", () => {
  let model;
  let cwd;
  let agents;
  beforeEach(async () => {
    model = await modelServer();
    cwd = tempFolder({ "README.md": "A heron counter.\n" });
    agents = [];
  });
  afterEach(async () => {
    await Promise.all(agents.map((agent) => agent.close()));
    await model.close();
    assert.deepEqual(model.rejected, []);
  });

  function make(options = {}) {
    agents.push(new Agent({ cwd, env: model.env, ...options }));
    return agents.at(-1);
  }
  const made = () => existsSync(join(cwd, "new.txt"));
  const toolOf = (name, run, more = {}) => defineTool({ name, description: "", input: z.object({}), run, ...more });

  it("gives the text, turns, usage, cost and history, which lasts until reset", async () => {
    const agent = make({ systemPrompt: "Be brief.", effort: "low", extraBody: { metadata: { user_id: "u" } } });
    model.script(
      call("Read", { file_path: "README.md" }),
      { text: "Herons.", usage: { output: 1000 } },
      "Two",
      "Three",
    );
    const { reason, text, turns, usage, cost, messages } = await agent.prompt("What is it?");
    assert.deepEqual([reason, text, turns, messages.length], ["done", "Herons.", 2, 4]);
    assert.ok(usage.output > 1000 && cost.usd > 0);
    const { system, body } = model.last;
    assert.deepEqual([system, body.output_config.effort, body.metadata.user_id], ["Be brief.", "low", "u"]);

    messages[1].content[0].input.file_path = "changed by the caller";
    await agent.prompt("And?");
    assert.equal(model.last.messages[1].calls[0].input.file_path, "README.md");
    await agent.reset();
    assert.deepEqual(agent.messages, []);
    await agent.prompt("Anew");
    assert.equal(model.last.messages.length, 1);
    await agent.close();
    assert.equal(agent.messages.length, 2);
    await assert.rejects(agent.prompt("More"), /is closed/);
  });

  it("names each reason for ending", async () => {
    const reasonOf = async (step, options, signal) => {
      model.always(step);
      return (await make(options).prompt("Go", { signal })).reason;
    };
    const glob = call("Glob", { pattern: "*" });
    assert.equal(await reasonOf({ text: "No", stop: "refusal" }), "refusal");
    assert.equal(await reasonOf({ text: "Cut", stop: "max_tokens" }), "max_tokens");
    assert.equal(await reasonOf(glob, { maxTurns: 2 }), "max_turns");
    assert.equal(await reasonOf(glob, { maxCostUsd: 0.000001 }), "max_cost");
    assert.equal(await reasonOf("Never", {}, AbortSignal.abort()), "stopped");
  });

  it("rejects a failed turn, and goes on afterwards", async () => {
    const agent = make({ retries: 0 });
    model.script({ error: { status: 529 } }, { error: { status: 529 } }, "Back");
    await assert.rejects(agent.prompt("One"), (error) => error instanceof AgentError && error.fix === "retry");
    const types = [];
    await assert.rejects(async () => {
      for await (const { type } of agent.query("Two")) types.push(type);
    }, AgentError);
    assert.deepEqual(types.slice(-2), ["error", "result"]);
    assert.equal((await agent.prompt("Three")).text, "Back");
  });

  it("refuses options that make no sense", () => {
    assert.throws(() => make({ maxturns: 3 }), /maxturns/);
    assert.throws(() => make({ permissionMode: "always" }), /permissionMode/);
    assert.throws(() => make({ permissions: { deny: "Bash" } }), /permissions\.deny/);
    assert.throws(() => make({ permissions: { deny: ["bash(rm *)"] } }), /spelled Bash/);
    assert.throws(() => make({ hooks: { preToolUse: [] } }), /preToolUse/);
    assert.throws(() => make({ cwd: join(cwd, "missing") }), /There is no folder/);
    assert.throws(() => make({ env: {} }), /No model is set up/);
    assert.throws(() => make({ tools: [toolOf("a", () => ""), toolOf("a", () => "")] }), /Two tools are named a/);
  });

  it("denies where nobody can be asked, and otherwise asks the callback", async () => {
    model.always((request) => (request.results.length > 0 ? request.results[0].text : WRITE));
    assert.match((await make().prompt("Write")).text, /Nobody can be asked/);
    assert.match((await make({ approve: () => false }).prompt("Write")).text, /denied/);
    assert.match((await make({ approve: () => undefined }).prompt("Write")).text, /denied/);
    assert.match((await make({ approve: () => ({ choice: "Deny" }) }).prompt("Write")).text, /denied/);
    assert.match((await make({ approve: () => assert.fail("Broken") }).prompt("Write")).text, /Broken/);
    assert.ok(!made());
    await make({ approve: ({ proposals }) => proposals[0].after === "made\n" }).prompt("Write");
    assert.ok(made());
  });

  it("remembers Always Allow, and passes questions on", async () => {
    let asked = 0;
    const approve = () => ({ choice: ++asked && "always" });
    const agent = make({ tools: [toolOf("ping", () => "pong")], approve, ask: ({ choices }) => choices[1] });
    model.script(call("ping"), call("ping"), call("AskUser", { question: "Which?", choices: ["a", "b"] }), "Done");
    await agent.prompt("Go");
    assert.deepEqual([asked, model.last.results[0].text], [1, "The user answered: b"]);
  });

  it("applies rules, tool lists and hooks", async () => {
    const agent = make({
      permissions: { allow: ["Write"] },
      disallowedTools: ["Bash"],
      hooks: { PreToolUse: [({ tool }) => (tool === "Read" ? { block: "Not that" } : undefined)] },
    });
    model.script(WRITE, call("Read", { file_path: "new.txt" }), "Done");
    await agent.prompt("Go");
    assert.ok(made() && !model.last.tools.includes("Bash"));
    assert.match(model.last.results[0].text, /Not that/);
  });

  it("says once that an MCP server has failed, and goes on without it", async () => {
    const agent = make({ mcpServers: { broken: { command: join(cwd, "missing") } } });
    model.always("Done");
    const notices = [];
    for (const text of ["One", "Two"]) {
      for await (const event of agent.query(text)) if (event.type === "notice") notices.push(event.text);
    }
    assert.deepEqual([notices.length, model.requests.length], [1, 2]);
    assert.match(notices[0], /broken is not available.*not found/);
  });

  it("stops the turn when the caller leaves the stream, and takes one turn at a time", async () => {
    const agent = make();
    model.script({ text: ["Half", hold()] }, "Next");
    for await (const event of agent.query("Talk")) {
      if (event.type !== "text_delta") continue;
      await assert.rejects(agent.prompt("Meanwhile"), /still working/);
      break;
    }
    assert.deepEqual(await model.last.closed, { aborted: true });
    assert.equal((await agent.prompt("Again")).text, "Next");
  });

  it("keeps keys from commands, under whatever name, and takes the caller's own client", async () => {
    Object.assign(process.env, { OPENAI_API_KEY: "made-up-other-key", MY_OWN_NAME: model.key, HARMLESS: "kept" });
    const client = new Anthropic({ baseURL: model.url, apiKey: model.key });
    try {
      for (const options of [{ provider: "anthropic", baseUrl: model.url, apiKey: model.key }, { client }]) {
        model.script(call("Bash", { command: "env" }), "Done");
        await make({ env: {}, permissionMode: "bypassPermissions", ...options }).prompt("Go");
        assert.match(model.last.results[0].text, /HARMLESS=kept/);
        assert.doesNotMatch(model.last.results[0].text, /made-up/);
      }
    } finally {
      for (const name of ["OPENAI_API_KEY", "MY_OWN_NAME", "HARMLESS"]) delete process.env[name];
    }
  });

  describe("custom tools", () => {
    it("send a string as it is, anything else as JSON, and an error as an error", async () => {
      const input = z.object({
        n: z
          .number()
          .refine(async (n) => n >= 0, "No negatives")
          .describe("Which"),
      });
      const run = ({ n }) => [() => "plain", () => ({ big: 1n }), () => undefined, () => assert.fail("Broken")][n]();
      const agent = make({ tools: [defineTool({ name: "pick", description: "Picks", input, readOnly: true, run })] });
      model.script({ calls: [0, 1, 2, 3, -1].map((n) => ({ name: "pick", input: { n } })) }, "Done");
      await agent.prompt("Go");
      const { results, body } = model.last;
      assert.deepEqual(
        results.slice(0, 4).map(({ text, isError }) => [text, isError]),
        [
          ["plain", false],
          ['{"big":"1"}', false],
          ["(no output)", false],
          ["Broken", true],
        ],
      );
      assert.match(results[4].text, /No negatives/);
      assert.equal(body.tools.at(-1).input_schema.properties.n.description, "Which");
    });

    it("run side by side when concurrent, show progress, are aborted, and see nothing of the session", async () => {
      const contexts = [];
      const run = (_, context) => {
        contexts.push(context);
        context.progress(`Started ${contexts.length}`);
        return new Promise((resolve) => context.signal.addEventListener("abort", resolve));
      };
      const agent = make({ tools: [toolOf("wait", run, { readOnly: true, concurrent: true })] });
      model.script({
        calls: [
          { name: "wait", input: {} },
          { name: "wait", input: {} },
        ],
      });
      for await (const event of agent.query("Go")) if (event.output === "Started 2") break;
      assert.deepEqual(
        contexts.map(({ signal }) => signal.aborted),
        [true, true],
      );
      assert.deepEqual(Object.keys(contexts[0]), ["signal", "progress"]);
    });

    it("are checked when they are defined", () => {
      assert.throws(() => toolOf("two words", () => ""), /letters, digits/);
      assert.throws(() => toolOf("mcp__a__b", () => ""), /mcp__/);
      assert.throws(() => toolOf("a", undefined), /run function/);
      for (const input of [z.string(), { a: z.string() }])
        assert.throws(() => toolOf("a", () => "", { input }), /z\.object/);
    });
  });

  it("lets a program exit that forgets close(), and leaves no process or file behind", async () => {
    const everything = join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    const stream = hold();
    // A server of the 2025 kind, which holds a stream open for its notifications.
    model.routes["/mcp"] = (response, body) => {
      if (!body)
        return stream.release() ?? response.writeHead(200, { "content-type": "text/event-stream" }).write(":\n\n");
      if (body.id === undefined) return response.writeHead(202).end();
      const result = { protocolVersion: "2025-11-25", capabilities: {}, serverInfo: { name: "s", version: "1" } };
      const answer = body.method === "initialize" ? { result } : { error: { code: -32601, message: "Unknown" } };
      response.writeHead(200, { "content-type": "application/json" });
      response.end(JSON.stringify({ jsonrpc: "2.0", id: body.id, ...answer }));
    };
    const mcpServers = {
      local: { command: "sh", args: ["-c", `echo $$ > server; exec '${process.execPath}' '${everything}'`] },
      remote: { url: `${model.url}/mcp` },
    };
    const pid = (name) => until(() => Number(readFileSync(join(cwd, name), "utf8")));
    const job = call("Bash", { command: "echo $$ > job; sleep 100", run_in_background: true });
    model.script(job, WRITE, () => ({ before: Promise.all([stream, pid("job"), pid("server")]), text: "Bye" }));
    const options = JSON.stringify({ mcpServers, permissionMode: "bypassPermissions" });
    const code = `new (require(${JSON.stringify(join(ROOT, "src"))}).Agent)(${options}).prompt("Go").then((r) => console.log(r.text))`;
    const TMPDIR = tempFolder();
    const env = { ...model.env, TMPDIR };
    const ended = await startProgram(process.execPath, [...FROM_SOURCE, "-e", code], { cwd, env }).ended;
    assert.deepEqual(ended, { code: 0, stdout: "Bye\n", stderr: "" });
    const pids = [await pid("job"), await pid("server")];
    await until(() => !pids.some(isAlive));
    assert.deepEqual(
      readdirSync(TMPDIR).filter((name) => name.startsWith("ask-agent")),
      [],
    );
  });

  for (const transport of ["streamableHttp", "sse"]) {
    it(`keeps a server's session between turns over ${transport}, and still lets the program exit`, async () => {
      const server = await everythingOver(transport);
      try {
        const toggle = call("mcp__s__toggle-simulated-logging");
        const echo = ({ results }) => results[0].text.split(" ")[0];
        model.script(toggle, echo, toggle, echo);
        const s = { url: server.url, type: transport === "sse" ? "sse" : "http" };
        const options = JSON.stringify({ mcpServers: { s }, permissionMode: "bypassPermissions" });
        const code = `const agent = new (require(${JSON.stringify(join(ROOT, "src"))}).Agent)(${options});
          (async () => { for (const text of ["One", "Two"]) console.log((await agent.prompt(text)).text); })()`;
        const ended = await startProgram(process.execPath, [...FROM_SOURCE, "-e", code], { cwd, env: model.env }).ended;
        assert.deepEqual(ended, { code: 0, stdout: "Started\nStopped\n", stderr: "" });
      } finally {
        await server.close();
      }
    });
  }

  it("lets a program exit that listens to a server of the 2026 revision", async () => {
    const methods = [];
    const handler = createMcpHandler(() => {
      const server = new McpServer({ name: "modern", version: "1" });
      server.registerTool("greet", {}, () => ({ content: [] }));
      return server;
    });
    model.routes["/mcp"] = async (response, body) => {
      methods.push(body?.method);
      const { method, headers } = response.req;
      const answer = await handler.fetch(new Request(model.url, { method, headers, body: JSON.stringify(body) }));
      response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
      for await (const chunk of answer.body ?? []) response.write(chunk);
      response.end();
    };
    model.script(({ tools }) => tools.at(-1));
    const options = JSON.stringify({ mcpServers: { s: { url: `${model.url}/mcp` } } });
    const code = `new (require(${JSON.stringify(join(ROOT, "src"))}).Agent)(${options}).prompt("Go").then((r) => console.log(r.text))`;
    const ended = await startProgram(process.execPath, [...FROM_SOURCE, "-e", code], { cwd, env: model.env }).ended;
    await handler.close();
    assert.deepEqual(ended, { code: 0, stdout: "mcp__s__greet\n", stderr: "" });
    assert.ok(methods.includes("subscriptions/listen"));
  });

  describe("with storage", () => {
    const read = (name) => readFileSync(join(cwd, name), "utf8");

    it("resumes a chat by its id, and undoes and redoes its edits and commands", async () => {
      const options = { storage: tempFolder(), permissionMode: "bypassPermissions" };
      const first = make(options);
      model.script(WRITE, call("Bash", { command: "echo Egrets. > README.md" }), "Made.", "Yes.");
      await first.prompt("Make it");
      assert.throws(() => make({ ...options, resume: first.id }), /open/);
      await first.close();

      const second = make({ ...options, resume: first.id });
      assert.deepEqual([second.id, second.messages], [first.id, first.messages]);
      const undone = await second.undo();
      assert.deepEqual([undone.files.sort(), undone.conflicts], [["README.md", "new.txt"], []]);
      assert.deepEqual([made(), read("README.md")], [false, "A heron counter.\n"]);
      assert.deepEqual((await second.undo()).files, []);
      await second.prompt("Is it undone?");
      assert.match(model.last.text, /new\.txt/);
      assert.equal((await second.redo()).files.length, 2);
      assert.deepEqual([read("new.txt"), read("README.md")], ["made\n", "Egrets.\n"]);
      assert.deepEqual((await second.redo()).files, []);
    });

    it("leaves a conflicting place as the user has it", async () => {
      const agent = make({ storage: tempFolder(), permissionMode: "acceptEdits" });
      const edit = call("Edit", { file_path: "README.md", old_string: "heron", new_string: "crane" });
      model.script(call("Read", { file_path: "README.md" }), edit, WRITE, "Done");
      await agent.prompt("Go");
      writeFileSync(join(cwd, "README.md"), "A stork counter.\n");
      assert.deepEqual((await agent.undo()).conflicts, ["README.md"]);
      assert.deepEqual([made(), read("README.md")], [false, "A stork counter.\n"]);
    });

    it("leaves what changed during another agent's command and says so, until it is asked for", async () => {
      const [first, second] = [0, 1].map(() => make({ storage: tempFolder(), permissionMode: "bypassPermissions" }));
      const signals = tempFolder();
      const waitFor = (name) => `until [ -e '${signals}/${name}' ]; do sleep 0.01; done`;
      const commands = {
        Write: `${waitFor("begun")}; echo made > new.txt; touch '${signals}/written'`,
        Wait: `touch '${signals}/begun'; ${waitFor("written")}`,
      };
      model.always(({ messages }) =>
        messages.length > 1 ? "Done" : call("Bash", { command: commands[/Write|Wait/.exec(messages[0].text)[0]] }),
      );
      await Promise.all([first.prompt("Write"), second.prompt("Wait")]);
      for (const agent of [second, first]) {
        const { files, uncertain, uncovered } = await agent.undo();
        assert.deepEqual([files, uncertain, made()], [[], ["new.txt"], true]);
        assert.match(uncovered[0], /new\.txt stays .* two chats/);
      }
      assert.deepEqual([(await first.undo({ uncertain: true })).files, made()], [["new.txt"], false]);
    });

    it("does not take its own storage for a command's work", async () => {
      const agent = make({ storage: join(cwd, ".chats"), permissionMode: "bypassPermissions" });
      model.script(call("Bash", { command: "echo made > new.txt" }), "Done");
      await agent.prompt("Go");
      assert.deepEqual((await agent.undo()).files, ["new.txt"]);
    });

    it("gives a new id on reset, and keeps the old chat", async () => {
      const storage = join(tempFolder(), "not/yet/there");
      const agent = make({ storage });
      model.script("Hello.");
      await agent.prompt("Hi");
      const { id } = agent;
      await agent.reset();
      assert.notEqual(agent.id, id);
      assert.equal(make({ storage, resume: id }).messages.length, 2);
    });

    it("goes on in the mode and the folder that it is resumed with", async () => {
      const storage = tempFolder();
      const first = make({ storage, approve: () => ({ choice: "always" }) });
      model.script(call("Write", { file_path: "first.txt", content: "" }), "Made.", WRITE, "Refused.", "Yes.");
      await first.prompt("Accept edits");
      await first.close();
      const resume = async (options) => {
        const agent = make({ storage, resume: first.id, ...options });
        await agent.prompt("Go on");
        await agent.close();
        return JSON.stringify(model.last.body.system);
      };
      await resume({ permissionMode: "plan" });
      assert.ok(!made());
      const moved = tempFolder();
      assert.ok((await resume({ cwd: moved })).includes(basename(moved)));
    });

    it("finishes undos and redos in order, also when it is closed meanwhile", async () => {
      const options = { storage: tempFolder(), permissionMode: "acceptEdits" };
      const agent = make(options);
      model.script(WRITE, "Made.", call("Write", { file_path: "other.txt", content: "" }), "Made.");
      await agent.prompt("One");
      await agent.prompt("Two");
      const filesOf = async (all) => (await Promise.all(all)).flatMap((done) => done?.files ?? []);
      assert.deepEqual(await filesOf([agent.undo(), agent.undo(), agent.close()]), ["other.txt", "new.txt"]);
      const later = make({ ...options, resume: agent.id });
      assert.deepEqual(await filesOf([later.redo(), later.redo()]), ["new.txt", "other.txt"]);
    });

    it("fails a turn that could not be stored", async () => {
      model.script("Hello.");
      await assert.rejects(make({ storage: join(cwd, "README.md/chats") }).prompt("Hi"), (error) => {
        assert.match(error.message, /could not be saved.*README\.md/);
        return error.result.text === "Hello.";
      });
    });

    it("loses no edit of programs that write one file at the same time", async () => {
      const names = ["A", "B", "C"];
      const lines = names.flatMap((name) => Array.from({ length: 12 }, (_, index) => `${name}${index}`));
      writeFileSync(join(cwd, "shared.txt"), lines.map((line) => `<${line}>\n`).join(""));
      const allStarted = hold();
      const done = { A: 0, B: 0, C: 0 };
      model.always(({ messages, results: [result] }) => {
        const name = messages[0].text[0];
        if (messages.length === 1 && model.requests.length === names.length) allStarted.release();
        if (result?.text.startsWith("Edited")) done[name]++;
        if (done[name] === 12) return "Done";
        const [file_path, line] = ["shared.txt", `${name}${done[name]}`];
        const edit = call("Edit", { file_path, old_string: `<${line}>`, new_string: `[${line}]` });
        return result && !result.isError ? edit : { before: allStarted, ...call("Read", { file_path }) };
      });
      const options = JSON.stringify({ storage: tempFolder(), permissionMode: "acceptEdits", maxTurns: 1000 });
      const program = (name) =>
        `new (require(${JSON.stringify(join(ROOT, "src"))}).Agent)(${options}).prompt("${name}").then((r) => console.log(r.reason))`;
      const ended = await Promise.all(
        names.map(
          (name) =>
            startProgram(process.execPath, [...FROM_SOURCE, "-e", program(name)], { cwd, env: model.env }).ended,
        ),
      );
      assert.deepEqual(
        ended.map(({ stdout }) => stdout),
        ["done\n", "done\n", "done\n"],
      );
      assert.equal(read("shared.txt"), lines.map((line) => `[${line}]\n`).join(""));
    });

    it("says what is missing", async () => {
      await assert.rejects(make().undo(), /needs the option `storage`/);
      assert.throws(() => make({ storage: cwd }), /a folder of its own/);
      assert.throws(() => make({ resume: "some-id" }), /storage|stored/);
      for (const resume of ["some-id", "../outside", ""]) {
        assert.throws(() => make({ storage: tempFolder(), resume }), /no (stored )?chat/i);
      }
    });
  });

  it("runs command hooks beside callbacks, and gives them no key that was found through `env`", async () => {
    process.env.MY_OWN_NAME = model.key;
    try {
      const command = 'env > seen.txt; echo "Not today" >&2; exit 2';
      const hooks = {
        UserPromptSubmit: [() => ({ context: "From a callback" })],
        PreToolUse: [{ matcher: "Write", hooks: [{ type: "command", command }] }],
      };
      model.script(WRITE, "Done");
      await make({ hooks, permissionMode: "acceptEdits" }).prompt("Go");
      assert.match(model.last.messages[0].text, /From a callback/);
      assert.match(model.last.results[0].text, /Not today/);
      assert.ok(!made());
      const seen = readFileSync(join(cwd, "seen.txt"), "utf8");
      assert.ok(seen.includes("PATH=") && !seen.includes(model.key));
    } finally {
      delete process.env.MY_OWN_NAME;
    }
  });

  it("takes every option of the first release, set or undefined", async () => {
    const options = {
      provider: "anthropic",
      model: model.model,
      baseUrl: model.url,
      apiKey: model.key,
      claudeCodePath: "unused",
      client: undefined,
      extraBody: {},
      timeout: 3_600_000,
      retries: 0,
      effort: "low",
      thinking: "auto",
      contextWindow: 100_000,
      prices: { [model.model]: { input: 1, output: 2, cacheRead: 0.1 } },
      systemPrompt: "Be brief.",
      appendSystemPrompt: "And kind.",
      maxTurns: 5,
      maxCostUsd: 1,
      permissionMode: "dontAsk",
      permissions: { allow: ["Read"] },
      approve: () => true,
      ask: () => true,
      tools: [],
      allowedTools: ["Read"],
      disallowedTools: ["Bash"],
      mcpServers: {},
      hooks: { Stop: [() => undefined], PreToolUse: undefined },
    };
    model.always("Hello.");
    const unset = Object.fromEntries(Object.keys(options).map((name) => [name, undefined]));
    for (const given of [options, unset]) assert.equal((await make(given).prompt("Hi")).text, "Hello.");
  });

  describe("examples", () => {
    async function example(name) {
      const paths = { "ask-agent": [join(ROOT, "src/index.ts")] };
      const folder = tempFolder({ "tsconfig.json": JSON.stringify({ compilerOptions: { paths } }) });
      const env = { ...model.env, TSX_TSCONFIG_PATH: join(folder, "tsconfig.json") };
      const file = join(ROOT, "docs/examples", `${name}.mjs`);
      const { code, stdout, stderr } = await startProgram(process.execPath, [...FROM_SOURCE, file], { cwd, env }).ended;
      assert.deepEqual([code, stderr], [0, ""]);
      return stdout;
    }
    const echo = ({ results }) => results.map(({ text }) => text).join(" | ");

    it("simple", async () => {
      model.script(call("Read", { file_path: "README.md" }), echo);
      assert.match(await example("simple"), /A heron counter\.\s+done after 2 requests, \$0\.\d{4}\n$/);
    });

    it("streaming", async () => {
      model.script({ text: ["Look", "ing."], ...call("Glob", { pattern: "*.md" }) }, echo);
      assert.match(await example("streaming"), /^Looking\.\n\[Glob \*\.md.*\]\nREADME\.md\n\[done, \d+ tokens/);
    });

    it("multi-turn", async () => {
      model.always(({ messages }) => (messages[0].text.includes("Heron") ? "Heron" : "No idea"));
      assert.equal(await example("multi-turn"), "Heron\n4 messages\nNo idea\n");
    });

    it("custom tools", async () => {
      const product = { name: "calculator", input: { a: 1234, operator: "*", b: 5678 } };
      model.script({ calls: [product, { name: "current_time", input: { timeZone: "Asia/Tokyo" } }] }, echo);
      assert.match(await example("custom-tools"), /^\{"value":7006652\} \| .* GMT\+9\n$/);
      assert.deepEqual(model.last.tools, ["calculator", "current_time"]);
    });
  });
});
