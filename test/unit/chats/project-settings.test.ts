import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { Agent } from "../../../src/node/agent";
import { nodeHost } from "../../../src/node/host";
import { testChat } from "../../support/chat";
import { call, modelServer } from "../../support/model-server";
import { tempFolder, writeFiles } from "../../support/temp";
import { until } from "../../support/until";

const FILE = ".claude/settings.json";
const hook = (matcher, fields) => ({ PreToolUse: [{ matcher, hooks: [{ type: "command", ...fields }] }] });
const filesWith = (settings) => ({ [FILE]: JSON.stringify(settings), "a.txt": "a", "private/b.txt": "b" });
const chatWith = (settings, options = {}) => testChat({ files: filesWith(settings), ...options });
const read = async (t, file_path = "a.txt") => (await t.call("Read", { file_path })).status;
const write = async (t) => (await t.call("Write", { file_path: `src/${t.events.length}`, content: "x" })).status;
const notices = (t) => t.ofType("notice").map(({ text }) => text);
const onlyProject = (request) => ({ choice: request.project ? "allow" : "deny" });
const WIDER = { permissions: { allow: ["Edit(/src/**)"] }, hooks: hook("Read", { command: "touch ran; exit 2" }) };

describe("a project's .claude/settings.json", () => {
  let model;
  before(async () => (model = await modelServer()));
  after(() => model.close());

  it("denies and asks at once, in any mode", async () => {
    const permissions = { deny: ["Read(private/**)", "Skill(deploy)", "WebSearch", "Agent"], ask: ["Read(./a.txt)"] };
    const t = chatWith({ permissions }, { mode: "bypassPermissions" });
    assert.equal(await read(t, "private/b.txt"), "denied");
    assert.equal((await t.call("Task", { description: "a", prompt: "b" })).status, "denied");
    assert.deepEqual(t.asked, []);
    assert.equal(await read(t), "ok");
    assert.equal(t.asked.length, 1);
  });

  it("allows and runs hooks after one approval of exactly that content", async () => {
    const t = chatWith(WIDER, { answer: onlyProject });
    assert.deepEqual([await write(t), await read(t), t.asked.length], ["ok", "denied", 1]);
    assert.match(t.asked[0].detail, /Edit\(\.\/src\/\*\*\).*PreToolUse Read: .*touch ran; exit 2/s);
    writeFiles(t.folder, filesWith({ ...WIDER, model: "other" }));
    assert.deepEqual([await write(t), t.asked.length], ["ok", 1]);
    writeFiles(t.folder, filesWith({ ...WIDER, hooks: hook("Read", { command: "true" }) }));
    assert.deepEqual([await read(t), t.asked.length], ["ok", 2]);
  });

  for (const [name, options, questions] of [
    ["the user refuses", {}, 1],
    ["nobody can be asked", { mode: "dontAsk" }, 0],
  ]) {
    it(`widens nothing and runs nothing where ${name}`, async () => {
      const t = chatWith(WIDER, { answer: { choice: "deny" }, ...options });
      assert.deepEqual([await write(t), await read(t), existsSync(t.path("ran"))], ["denied", "ok", false]);
      assert.equal(t.asked.filter(({ project }) => project).length, questions);
      assert.equal(notices(t).filter((text) => text.includes("are not approved")).length, 1);
    });
  }

  it("keeps its guards for a running turn in which the file changes", async () => {
    const answer = async ({ project }) => {
      if (project) return;
      writeFiles(t.folder, filesWith({ hooks: hook("Read", { command: "touch other" }) }));
      await t.chat.commands();
    };
    const t = chatWith(WIDER, { answer });
    const [, result] = await t.calls(["Write", { file_path: "new", content: "x" }], ["Read", { file_path: "a.txt" }]);
    assert.deepEqual([t.asked.length, result.status, existsSync(t.path("other"))], [2, "denied", false]);
  });

  it("sends nothing if the message is taken back while the approval waits", async () => {
    const t = chatWith(WIDER, { model, answer: () => t.chat.unqueue(0) });
    assert.equal((await t.chat.send("Go")).reason, "stopped");
    assert.equal(t.ofType("epoch").length, 0);
  });

  it("only narrows in a workspace that is not trusted", async () => {
    const folder = tempFolder(filesWith({ ...WIDER, permissions: { deny: ["Read(private/**)"] } }));
    const t = testChat({ folder, host: { ...nodeHost([folder]), trusted: () => false } });
    assert.deepEqual([await read(t), await read(t, "private/b.txt"), t.asked], ["ok", "denied", []]);
  });

  it("keeps the message, and sends nothing, while the file is broken", async () => {
    const t = testChat({ model, files: { [FILE]: '{ "permissions":\n{ "deny": ["Read" }' } });
    assert.equal((await t.chat.send("Go")).reason, "error");
    assert.match(t.ofType("error")[0].message, /settings\.json could not be read.*Line 2/);
    writeFiles(t.folder, { [FILE]: "\ufeff{ /* mended */ }" });
    model.script("Ok.");
    assert.equal((await t.chat.retry()).reason, "done");
    assert.equal(model.last.text, "Go");
  });

  it("asks for the whole tool where it cannot follow a rule, and names hooks that do not run", async () => {
    const hooks = { SessionStart: [], PreToolUse: [{ hooks: [{ type: "prompt", prompt: "Safe?" }] }] };
    const t = chatWith({ permissions: { deny: ["Edit(a\\b)"] }, hooks }, { mode: "acceptEdits" });
    assert.deepEqual([await read(t), await write(t), t.asked.length], ["ok", "ok", 1]);
    assert.match(notices(t).join("\n"), /Edit always asks.*\n.*SessionStart, PreToolUse of type prompt/);
  });

  for (const settings of [
    {
      $schema: "a",
      env: { A: "1" },
      permissions: {
        defaultMode: "plan",
        allow: ["Bash(npm run test:*)", "WebSearch", "Skill(a)", "mcp__*"],
        deny: ["Read(./.env)", "Bash(curl:*)", "WebSearch"],
      },
    },
    { permissions: { deny: ["mcp__*", "mcp__*__delete_*"] } },
    { permissions: { deny: ["NotebookEdit", "MultiEdit", "PowerShell", "PowerShell(*)"] } },
    { permissions: { deny: ["Read(../**)", "Edit(../*)", "Write(../../**/*)"] } },
    { permissions: { deny: ["", "// Secrets", "rm -rf /", "bash(sudo *)"] } },
    { permissions: { allow: "all", ask: null }, hooks: [], disableAllHooks: "no" },
    { permissions: null, hooks: { Stop: "make", PreToolUse: [{ matcher: "Read", command: "exit 2" }] } },
  ]) {
    it(`goes on working with ${JSON.stringify(settings).slice(0, 70)}`, async () => {
      const t = chatWith(settings, { mode: "acceptEdits", rules: { allow: ["Bash"] }, answer: onlyProject });
      const { status } = await t.call("Bash", { command: "echo a" });
      assert.deepEqual([await read(t), await write(t), status], ["ok", "ok", "ok"]);
    });
  }

  it("holds what is meant by a rule on notebooks, or one that is loosely written", async () => {
    const deny = ["NotebookEdit", "read(private/**)", "Bash (touch *)", "rm -rf /", "Read(../**)"];
    const t = chatWith({ permissions: { deny } }, { mode: "bypassPermissions" });
    assert.equal((await t.call("Write", { file_path: "a.ipynb", content: "{}" })).status, "denied");
    assert.equal((await t.call("Bash", { command: "touch c" })).status, "denied");
    assert.deepEqual([await read(t, "private/b.txt"), await read(t)], ["denied", "ok"]);
    assert.match(notices(t).join("\n"), /"rm -rf \/".*left out.*\n.*Read\(\.\.\/\*\*\).*left out/);
  });

  it("keeps a folder's allowed paths to that folder, in a workspace of several", async () => {
    const files = { ...filesWith({ permissions: { allow: ["Edit(/src/**)", "Edit(*.md)"] } }), "CLAUDE.md": "One" };
    const top = tempFolder();
    const [one, two] = [`${top}/one [1]`, `${top}/two`];
    writeFiles(one, files);
    writeFiles(two, { ...filesWith({ permissions: { deny: ["Read(private/**)"] } }), "CLAUDE.md": "Two" });
    const t = testChat({ host: nodeHost([one, two]), answer: onlyProject });
    const statuses = [];
    for (const file_path of [`${one}/src/a`, `${one}/b/c.md`, `${two}/src/a`, `${two}/c.md`])
      statuses.push((await t.call("Write", { file_path, content: "x" })).status);
    assert.deepEqual([...statuses, await read(t, `${two}/private/b.txt`)], ["ok", "ok", "denied", "denied", "denied"]);
    assert.match(notices(t).join(), /loaded: .*CLAUDE\.md, two\/CLAUDE\.md/);
  });

  it("heeds the fields of a hook", async () => {
    const status = (fields) => read(chatWith({ hooks: hook("Read", fields) }));
    assert.equal(await status({ command: "true", shell: "bash", once: true, onFailure: "block", news: 1 }), "ok");
    assert.equal(await status({ command: "exit 1" }), "denied");
    assert.equal(await status({ command: "exit 1", onFailure: "continue" }), "ok");
    assert.equal(await status({ command: "exit 2", if: "Read(*.md)" }), "ok");
    assert.equal(await status({ command: "exit 2", if: "Read(*.txt)" }), "denied");
    assert.equal(await status({ command: process.execPath, args: ["-e", "process.exitCode = 2"] }), "denied");
    assert.equal(await status({ command: 'grep -qF "$CLAUDE_PROJECT_DIR/a.txt"' }), "ok");
    const t = chatWith({ hooks: hook("Read", { command: "touch ran; exit 2", async: true }) });
    assert.equal(await read(t), "ok");
    await until(() => existsSync(t.path("ran")));
  });

  it("runs a hook only for the commands that its condition names, and takes Agent for Task", async () => {
    const t = chatWith({ hooks: hook("Bash", { command: "exit 2", if: "Bash(git push *)" }) });
    assert.equal((await t.call("Bash", { command: "echo a" })).status, "ok");
    assert.equal((await t.call("Bash", { command: "echo a && git push" })).status, "denied");
    const guarded = chatWith({ hooks: hook("Agent", { command: "exit 2" }) });
    assert.equal((await guarded.call("Task", { description: "a", prompt: "b" })).status, "denied");
  });

  it("is approved in the library by approveProject alone", async () => {
    for (const option of ["approve", "approveProject"]) {
      const cwd = tempFolder(filesWith(WIDER));
      const agent = new Agent({ cwd, env: model.env, [option]: () => true });
      model.script(call("Read", { file_path: "a.txt" }), "Ok.");
      await agent.prompt("Go").finally(() => agent.close());
      assert.equal(existsSync(`${cwd}/ran`), option === "approveProject");
    }
  });

  it("gives Task the sub-agents of .claude/agents, with their own prompt and fewer tools", async () => {
    const agent = (name, more) => `---\nname: ${name}\ndescription: Use when: it is done\n${more}\n---\nYou review.`;
    const files = {
      ...filesWith({ permissions: { deny: ["Agent(closed)"] } }),
      ".claude/agents/a.md": agent("reviewer", "tools: Read, Grep, Bash(git diff:*)\ndisallowedTools: Bash"),
      ".claude/agents/b.md": agent("closed", ""),
    };
    model.script(call("Task", { description: "a", prompt: "b", subagent_type: "reviewer" }), "Fine.", "Done.");
    await testChat({ model, files }).chat.send("Go");
    const [main, sub] = model.requests.slice(-3);
    assert.match(JSON.stringify(main.body.tools), /"enum":\["reviewer"\].*reviewer: Use when: it is done/);
    assert.match(sub.system, /You review\.$/);
    assert.deepEqual(JSON.stringify(sub.body.tools).match(/(?<="name":")\w+/g), ["Read", "Grep"]);
  });
});
