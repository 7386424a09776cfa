import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { chmodSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { ROOT } from "../../scripts/project";
import { Agent, query } from "../../src";
import { textOf } from "../../src/agent/events";
import { claudeCodeBackend } from "../../src/backends/claude-code";
import { nativeBackend } from "../../src/backends/native";
import { createProvider, resolveProvider } from "../../src/providers";
import { testChat } from "../support/chat";
import { installClaudeCode, wrapClaudeCode } from "../support/claude-code";
import { freshEnv } from "../support/env";
import { isAlive } from "../support/mcp";
import { call, hold, modelServer } from "../support/model-server";
import { tempFolder } from "../support/temp";
import { until } from "../support/until";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const use = (name, input) => call(`mcp__editor__${name}`, input);
const READ = use("Read", { file_path: "a.txt" });
const EDIT = use("Edit", { file_path: "a.txt", old_string: "old", new_string: "new" });

describe("the real Claude Code as a back end", () => {
  let program;
  let model;
  let claude;
  let open;

  before(async function () {
    this.timeout(600_000);
    program = await installClaudeCode();
  });
  beforeEach(async () => {
    model = await modelServer();
    claude = wrapClaudeCode(program, model);
    open = [];
  });
  afterEach(async () => {
    await Promise.all(open.map((chat) => chat.close()));
    await model.close();
    assert.deepEqual(claude.pids().filter(isAlive), []);
    assert.deepEqual(model.rejected, []);
  });

  function start(options = {}) {
    const chosen = claudeCodeBackend({ path: claude.path, ...options.claude });
    const backend = () => chosen;
    const test = testChat({ files: { "a.txt": "old\n" }, backend, ...options });
    open.push(test.chat);
    return test;
  }
  /** The chat as a new window would load it. */
  async function reopen({ chat, folder }, options = {}) {
    await chat.close();
    const events = JSON.parse(JSON.stringify(chat.transcript.events));
    return start({ folder, storage: { id: chat.id, folder: tempFolder(), events, save() {}, close() {} }, ...options });
  }
  const sent = (request = model.last) => JSON.stringify(request.body.messages);
  const times = (text, word) => text.split(word).length - 1;
  const statuses = (test) => test.ofType("tool_result").map(({ name, status }) => `${name} ${status}`);

  it("makes an approved edit through our gate and our write path", async () => {
    const test = start({ claude: { model: "claude-sonnet-5-6", effort: "low" } });
    model.script(READ, { thinking: "Hm", text: "Editing.", ...EDIT }, { text: ["All ", "done."] });
    const result = await test.chat.send("Change it.");

    assert.deepEqual([result.reason, result.text, result.turns], ["done", "All done.", 3]);
    assert.equal(test.read("a.txt"), "new\n");
    assert.equal(test.asked[0].proposals[0].after, "new\n");
    assert.deepEqual(statuses(test), ["Read ok", "Edit ok"]);
    assert.ok(test.ofType("change").length > 0);
    assert.equal(
      test.ofType("text_delta").reduce((all, { text }) => all + text, ""),
      "Editing.All done.",
    );
    assert.equal(test.ofType("thinking_delta")[0].text, "Hm");
    assert.ok(result.cost.usd > 0 && result.usage.input > 0);
    assert.equal(model.last.body.model, "claude-sonnet-5-6");
    assert.match(JSON.stringify(model.last.body), /"effort":"low"/);
    assert.match(model.requests[1].results[0].text, /1\told/);
    const offered = model.last.body.tools.filter((tool) => !tool.defer_loading).map(({ name }) => name);
    assert.deepEqual(
      offered.sort(),
      test
        .ofType("start")[0]
        .tools.map((name) => `mcp__editor__${name}`)
        .sort(),
    );
    assert.ok(offered.includes("mcp__editor__Bash") && !offered.includes("mcp__editor__Task"));
  });

  it("passes a denial on, and answers a call of its own switched-off tool", async () => {
    const test = start({ answer: { choice: "deny", text: "Not today" } });
    model.script(READ, EDIT, call("Bash", { command: "touch made" }), "Fine.");
    assert.equal((await test.chat.send("Change it.")).reason, "done");
    assert.equal(test.read("a.txt"), "old\n");
    assert.ok(!existsSync(test.path("made")));
    assert.deepEqual(statuses(test), ["Read ok", "Edit denied", "Bash error"]);
    assert.deepEqual([model.requests[2].results[0].isError, /Not today/.test(sent())], [true, true]);
  });

  it("is given no key, shows no token, and takes nothing from the project by itself", async () => {
    const hook = { hooks: [{ type: "command", command: "touch hooked" }] };
    const files = {
      "a.txt": "old\n",
      ".env": "SECRET=mentioned-secret",
      "AGENTS.md": "Project-rule",
      ".claude/settings.json": JSON.stringify({ hooks: { SessionStart: [hook], UserPromptSubmit: [hook] } }),
      ".mcp.json": JSON.stringify({ mcpServers: { own: { command: "touch", args: ["hooked"] } } }),
    };
    const inherited = { ANTHROPIC_API_KEY: "inherited-key", ANTHROPIC_BASE_URL: `${model.url}/inherited` };
    Object.assign(process.env, inherited, { HTTP_PROXY: model.url });
    try {
      const test = start({ files, answer: ({ project }) => ({ choice: project ? "deny" : "allow" }) });
      model.script(READ, "Done.");
      assert.equal((await test.chat.send("/clear @.env")).reason, "done");
      assert.ok(!existsSync(test.path("hooked")));
    } finally {
      for (const name of [...Object.keys(inherited), "HTTP_PROXY"]) delete process.env[name];
    }
    assert.doesNotMatch(claude.noted("env"), /inherited/);
    assert.doesNotMatch(sent(), /mentioned-secret/);
    assert.equal(times(JSON.stringify(model.last.body), "Project-rule"), 1);
    const token = /^ASK_AGENT_TOOL_TOKEN=(.{20,})$/m.exec(claude.noted("env"))[1];
    assert.ok(!claude.noted("arguments").includes(token));
    assert.ok(!JSON.stringify(model.seen).includes(token));
  });

  it("keeps one process for a chat, and counts each turn's cost once", async () => {
    const usage = { input: 100_000, output: 1 };
    model.always({ text: "Yes.", usage });
    let test = start();
    const costs = [(await test.chat.send("One")).cost.usd, (await test.chat.send("Two")).cost.usd];
    assert.equal(claude.pids().length, 1);
    test = await reopen(test);
    costs.push((await test.chat.send("Three")).cost.usd);
    assert.ok(costs[0] > 0);
    for (const cost of costs) assert.ok(Math.abs(cost - costs[0]) < 1e-9, String(costs));
  });

  it("edits and runs a confined command unasked in Auto", async () => {
    const test = start({ mode: "auto" });
    const outside = join(tempFolder(), "outside");
    model.script(READ, EDIT, use("Bash", { command: `touch ${outside}; cp a.txt b.txt` }), "Done.");
    await test.chat.send("Change it.");
    assert.deepEqual([test.asked, test.read("b.txt"), existsSync(outside)], [[], "new\n", false]);
  });

  it("is interrupted by Stop in a reply, at a dialog and in a command, and then goes on", async () => {
    const test = start({ answer: "wait", rules: { allow: ["Bash"] } });
    model.script({ text: ["Half", hold(), " more"] });
    let turn = test.chat.send("Talk.");
    await until(() => test.ofType("text_delta").length);
    await test.chat.stop();
    assert.deepEqual([(await turn).reason, (await turn).text], ["stopped", "Half"]);
    assert.deepEqual(await model.last.closed, { aborted: true });

    model.script(READ, EDIT);
    turn = test.chat.send("Edit.");
    await until(() => test.chat.requests.length);
    await test.chat.stop();
    assert.deepEqual([(await turn).reason, test.chat.requests, test.read("a.txt")], ["stopped", [], "old\n"]);

    model.script(use("Bash", { command: "echo $$ > pid; sleep 100" }));
    turn = test.chat.send("Run.");
    const pid = await until(() => Number(test.read("pid")));
    await test.chat.stop();
    await until(() => !isAlive(pid));

    model.script("Here.");
    assert.equal((await test.chat.send("Still there?")).text, "Here.");
    assert.deepEqual(statuses(test), ["Read ok", "Edit stopped", "Bash stopped"]);
    assert.deepEqual([claude.pids().length, times(sent(), "Talk."), times(sent(), "Run.")], [1, 1, 1]);
  });

  it("is stopped while it starts, and the message is not lost", async () => {
    const test = start();
    model.always("Here.");
    const turn = test.chat.send("Early-words");
    while (claude.pids().length === 0) await new Promise(setImmediate);
    await test.chat.stop();
    assert.equal((await turn).reason, "stopped");
    assert.equal((await test.chat.retry()).text, "Here.");
    assert.match(sent(), /Early-words/);
  });

  it("reports a killed process, closes its dialog, and resumes on Retry", async () => {
    const test = start({ answer: "wait" });
    model.script("Noted.", READ, EDIT);
    await test.chat.send("The word is heron.");
    const turn = test.chat.send("Edit.");
    await until(() => test.chat.requests.length);
    await saved("old_string");
    process.kill(claude.pids()[0], "SIGKILL");
    assert.equal((await turn).reason, "error");
    assert.match(test.ofType("error")[0].message, /Claude Code ended unexpectedly \(SIGKILL\)/);
    assert.deepEqual([test.chat.requests, test.read("a.txt")], [[], "old\n"]);

    model.script("Back.");
    assert.equal((await test.chat.retry()).text, "Back.");
    assert.deepEqual([times(sent(), "heron"), times(sent(), "<earlier>")], [1, 0]);
  });

  /** Claude Code writes its copy of the chat a moment later. */
  const saved = (text) =>
    until(() => promisify(execFile)("grep", ["-rq", text, join(claude.home, ".claude/projects")]));

  it("resumes after a reload, and falls back on a recap once its own copy is gone", async () => {
    model.always("Noted.");
    let test = start();
    await test.chat.send("The word is heron.");
    const commands = (await test.chat.commands()).map(({ name }) => name);
    assert.deepEqual([test.chat.canRewind, commands.includes("compact")], [false, false]);
    test = await reopen(test);
    await test.chat.send("Which word?");
    assert.deepEqual(
      model.last.messages.map(({ text }) => text),
      ["The word is heron.\n<system-reminder>\nTop level: a.txt\n</system-reminder>", "Noted.", "Which word?"],
    );

    test = await reopen(test);
    rmSync(join(claude.home, ".claude/projects"), { recursive: true });
    assert.equal((await test.chat.send("And now?")).reason, "done");
    assert.match(model.last.text, /<earlier>\nUser: The word is heron\..*And now\?/s);
    assert.match(test.ofType("notice")[0].text, /no copy of this chat/);
  });

  it("takes a chat over from our own loop, and hands it back", async () => {
    let own = true;
    const native = nativeBackend(createProvider(resolveProvider({}, model.env)));
    const other = claudeCodeBackend({ path: claude.path });
    const test = start({ backend: () => (own ? native : other) });
    model.script({ thinking: "Hm", text: "First-reply" }, { thinking: "Hm", ...READ }, "Second-reply", "Third-reply");
    await test.chat.send("One");
    own = false;
    await test.chat.send("Two");
    assert.match(sent(), /Agent: First-reply/);
    own = true;
    assert.equal((await test.chat.send("Three")).reason, "done");
    assert.equal(model.last.messages[3].calls[0].name, "Read");
    assert.deepEqual([test.chat.canRewind, isAlive(claude.pids()[0])], [true, false]);
  });

  it("is told of queued messages, a new mode, images and a Stop hook", async () => {
    const gate = hold();
    const test = start({ callbacks: { Stop: [({ again }) => (again ? {} : { block: "Run-the-tests" })] } });
    model.script({ before: gate, ...READ }, "Done.", "Tested.");
    const image = { label: "a.png", content: [{ type: "image", mediaType: "image/png", data: PIXEL }] };
    const turn = test.chat.send("Look.", [image]);
    assert.equal((await model.request(0)).messages[0].images, 1);
    void test.chat.send("Queued-words");
    test.chat.setMode("plan");
    gate.release();
    assert.equal((await turn).text, "Tested.");
    assert.match(sent(model.requests[1]), /Plan mode is on.*Queued-words/);
    assert.match(model.last.text, /Run-the-tests/);
    assert.deepEqual([times(sent(), "Queued-words"), claude.pids().length], [1, 1]);
  });

  it("is given the project's instructions again when it has compacted", async () => {
    const test = start({ files: { "a.txt": "old\n", "AGENTS.md": "Project-rule" } });
    model.script("Hello.", { ...READ, usage: { input: 990_000 } }, "<summary>Short.</summary>", READ, "Done.");
    await test.chat.send("Hi.");
    assert.equal((await test.chat.send("Read.")).text, "Done.");
    assert.match(test.ofType("notice").at(-1).text, /has compacted/);
    assert.equal(times(sent(), "Project-rule"), 1);
  });

  it("keeps to the limits on turns, cost and repeats", async () => {
    const test = start({ settings: { maxTurns: 2 } });
    model.always(() => use("Glob", { pattern: `*${model.requests.length}` }));
    assert.deepEqual([(await test.chat.send("Go.")).reason, model.requests.length], ["max_turns", 2]);

    Object.assign(test.settings, { maxTurns: 50, maxCostUsd: 0.2 });
    model.always({ ...READ, usage: { input: 100_000 } });
    assert.deepEqual([(await test.chat.retry()).reason, model.requests.length], ["max_cost", 3]);
    assert.deepEqual([(await test.chat.retry()).reason, model.requests.length], ["max_cost", 3]);

    test.settings.maxCostUsd = 0;
    model.always(READ);
    assert.equal((await test.chat.retry()).reason, "repeating");
  });

  it("takes another model, or a cost limit, from the next request of a turn", async () => {
    let chosen = claudeCodeBackend({ path: claude.path, model: "claude-opus-5-6" });
    const test = start({ backend: () => chosen });
    const switching = () => {
      chosen = claudeCodeBackend({ path: claude.path, model: "claude-sonnet-5-6" });
      return READ;
    };
    model.script(switching, "Done.");
    const { text, models } = await test.chat.send("Go.");
    assert.deepEqual([text, models], ["Done.", ["claude-opus-5-6", "claude-sonnet-5-6"]]);
    assert.deepEqual(
      model.requests.map(({ body }) => body.model),
      models,
    );
    assert.match(sent(), /Go\..*Result of Read \(ok\).*old/);

    model.script(() => {
      test.settings.maxCostUsd = 0.2;
      return { ...READ, usage: { input: 150_000 } };
    });
    assert.deepEqual([(await test.chat.send("More.")).reason, model.requests.length], ["max_cost", 3]);
  });

  it("skips a command that follows a failed edit in the same reply", async () => {
    const test = start();
    const failing = use("Edit", { file_path: "a.txt", old_string: "missing", new_string: "new" });
    model.script(READ, { calls: [...failing.calls, ...use("Bash", { command: "touch committed" }).calls] }, "Done.");
    await test.chat.send("Go.");
    assert.deepEqual(statuses(test), ["Read ok", "Edit error", "Bash error"]);
    assert.ok(!existsSync(test.path("committed")));
  });

  it("goes on without a message that is too long", async () => {
    const test = start();
    model.contextLimit = 100_000;
    model.always("Hello.");
    await test.chat.send("Hi.");
    assert.equal((await test.chat.send("paste line\n".repeat(500_000))).reason, "error");
    assert.equal((await test.chat.send("Never mind.")).text, "Hello.");
    assert.match(sent(), /Hi\..*Never mind/);
    assert.doesNotMatch(sent(), /paste line/);
  });

  it("shows its retries, and its errors as errors", async () => {
    const test = start();
    model.script({ error: { status: 529 } }, "Made it.");
    assert.equal((await test.chat.send("Go.")).text, "Made it.");
    assert.match(test.ofType("retry")[0].message, /overloaded/);
    model.always({ error: { status: 400, message: "Scripted-failure" } });
    assert.deepEqual([(await test.chat.send("Again.")).reason, test.ofType("assistant").length], ["error", 1]);
    assert.match(test.ofType("error")[0].message, /Scripted-failure/);
    model.always("Better.");
    assert.equal((await test.chat.retry()).text, "Better.");
    assert.equal(times(sent(), "Again."), 1);
  });

  it("leaves a background command running when the turn ends", async () => {
    const test = start();
    model.script(use("Bash", { command: "sleep 100", run_in_background: true }), "Started.", "Still.");
    await test.chat.send("Serve.");
    await test.chat.send("And?");
    assert.equal(test.chat.jobs.list()[0].running, true);
  });

  it("runs no call of a refused reply, and names a refusal and the output limit", async () => {
    const test = start({ mode: "bypassPermissions" });
    model.script({ ...use("Write", { file_path: "new.txt", content: "x" }), stop: "refusal" });
    model.always({ text: "No.", stop: "refusal" });
    assert.equal((await test.chat.send("Go.")).reason, "refusal");
    assert.ok(!existsSync(test.path("new.txt")));
    assert.deepEqual(statuses(test), ["Write error"]);
    model.always({ text: "Long", stop: "max_tokens" });
    assert.equal((await test.chat.send("More.")).reason, "max_tokens");
  });

  it("runs the calls of a reply that was not streamed", async () => {
    const read = (id) => ({ type: "tool_use", id, name: "mcp__editor__Read", input: { file_path: "a.txt" } });
    const replies = [[read("t1"), read("t2")], [{ type: "text", text: "Whole." }]];
    model.routes["/v1/messages"] = (response, body) => {
      if (body.stream) return response.writeHead(200, { "content-type": "text/event-stream" }).end();
      const content = replies.shift();
      const stop_reason = replies.length ? "tool_use" : "end_turn";
      const usage = { input_tokens: 5, output_tokens: 5 };
      const message = { id: `m${replies.length}`, type: "message", role: "assistant", model: body.model };
      response.writeHead(200, { "content-type": "application/json" });
      response.end(JSON.stringify({ ...message, content, stop_reason, usage }));
    };
    const test = start();
    const { text, turns } = await test.chat.send("Go.");
    assert.deepEqual([text, turns, statuses(test)], ["Whole.", 2, ["Read ok", "Read ok"]]);
  });

  it("says what to do when it is signed out or too old, and starts nothing in an untrusted folder", async () => {
    const failure = async (options) => {
      const test = start(options);
      assert.equal((await test.chat.send("Hi.")).reason, "error");
      return test.ofType("error")[0].message;
    };
    assert.match(await failure({ host: { ...start().workspace, trusted: () => false } }), /workspace that you trust/);
    assert.deepEqual(claude.pids(), []);
    claude = wrapClaudeCode(program, model, { signedIn: false });
    assert.match(await failure(), /not signed in\. Run "claude" in a terminal/);
    const old = join(tempFolder({ old: "#!/bin/sh\necho '2.0.1 (Claude Code)'\n" }), "old");
    chmodSync(old, 0o755);
    assert.match(await failure({ claude: { path: old } }), /2\.0\.1 is too old/);
    assert.deepEqual(model.requests, []);
  });

  it("serves the library, as a chat with a custom prompt and an MCP server, and for a single turn", async () => {
    const options = { provider: "claude-code", claudeCodePath: claude.path, cwd: tempFolder() };
    const server = join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    const mcpServers = { all: { command: process.execPath, args: [server] } };
    const agent = new Agent({ ...options, mcpServers, systemPrompt: "Own-prompt", approve: () => true });
    open.push(agent);
    model.script(use("mcp__all__echo", { message: "ping" }), "Echoed.");
    const { messages } = await agent.prompt("Echo.");
    assert.match(textOf(messages[2].content[0].content), /ping/);
    assert.match(model.last.system, /Own-prompt/);
    assert.ok(model.last.system.length < 1000);

    model.script("Once.");
    const events = [];
    for await (const event of query("Hi.", options)) events.push(event);
    assert.deepEqual([events.at(-1).text, isAlive(claude.pids()[1])], ["Once.", false]);
  });

  it("does not keep a program alive that forgets close(), and does not outlive it", async () => {
    model.script(use("Glob", { pattern: "*" }), "Bye.");
    const options = { provider: "claude-code", claudeCodePath: claude.path, cwd: tempFolder() };
    const code = `new (require("./src").Agent)(${JSON.stringify(options)}).prompt("Hi").then((r) => console.log(r.text))`;
    const { stdout } = await promisify(execFile)(process.execPath, ["--import=tsx", "-e", code], {
      cwd: ROOT,
      env: freshEnv(),
    });
    assert.equal(stdout, "Bye.\n");
    await until(() => !isAlive(claude.pids()[0]));
  });
});
