import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startEditor } from "../support/editor";
import { everything, isAlive, oddServer, pidsIn } from "../support/mcp";
import { protectedServer } from "../support/mcp/protected-server";
import { call, modelServer } from "../support/model-server";
import { tempFolder, writeFiles } from "../support/temp";
import { until } from "../support/until";

describe("MCP servers and hooks in the editor", () => {
  let editor;
  let model;
  let remote;
  const pids = join(tempFolder(), "pids");
  const { command, args } = oddServer({ pids });
  const variable = (name) => `\${${name}}`;
  const env = {
    TOKEN: variable("input:token"),
    ROOT: variable("workspaceFolder"),
    TEAM: variable("env:TEAM"),
    MODE: variable("UNSET:-fast"),
  };
  const nosy = { ...oddServer({ pids }), env: { KEY: variable("ANTHROPIC_API_KEY") } };
  const projectFile = (more = {}) => `{
    // As people write it, with a comment and trailing commas.
    "inputs": [{ "id": "token", "type": "promptString", "description": "The team's token", "password": true }],
    "servers": { "team": ${JSON.stringify({ type: "stdio", command, args, env, ...more })}, },
  }`;

  before(async () => {
    [model, remote] = await Promise.all([modelServer(), protectedServer()]);
    editor = await startEditor({
      files: { ".vscode/mcp.json": projectFile(), ".mcp.json": JSON.stringify({ mcpServers: { nosy } }) },
      settings: { "askAgent.mcpServers": { all: everything }, "terminal.integrated.env.linux": { SLIPPED_IN: "1" } },
      env: { ...model.env, TEAM: "blue" },
    });
  });
  after(async () => {
    await editor?.close();
    await model?.close();
    remote?.close();
  });

  const toast = (text) => editor.page.locator(".notification-toast", { hasText: text });
  const row = (name) =>
    editor.quickInput.locator(".monaco-list-row", { has: editor.page.getByText(name, { exact: true }) });

  /** Opens the list, and waits for a server's state. */
  async function showState(name, state) {
    await editor.runCommand("Ask Agent: MCP Servers");
    await row(name).filter({ hasText: state }).waitFor();
  }

  async function act(name, state, action) {
    await showState(name, state);
    await row(name).click();
    await editor.pick(action);
  }

  /** Has the model make one call, and gives its result and the text of the dialog. */
  async function use(name, input, button = "Allow") {
    const done = `Finished ${model.requests.length}`;
    model.script(call(name, input), done);
    await editor.send("Go on");
    const dialog = button && (await editor.answer(button));
    await editor.chat.getByText(done).first().waitFor();
    return { dialog, result: model.last.results[0].text };
  }

  it("shows a project's exact definition, and starts nothing on Enter", async () => {
    await toast('"team" needs approval').getByRole("button", { name: "Review" }).click();
    const text = await editor.dialog.innerText();
    await editor.screenshot("mcp-approval");
    for (const part of [JSON.stringify(args), JSON.stringify(env), "environment: TEAM, UNSET"])
      assert.ok(text.includes(part), text);
    await editor.page.keyboard.press("Enter");
    await editor.quickInput.getByText("Not Now").waitFor();
    await editor.screenshot("mcp-review");
    await editor.page.keyboard.press("Enter");
    await showState("team", "needs approval");
    assert.deepEqual(pidsIn(pids), []);
  });

  it("lists each server's state, and refuses a definition that reads a provider key", async () => {
    await row("nosy").filter({ hasText: "may not read ANTHROPIC_API_KEY" }).waitFor();
    await row("all")
      .filter({ hasText: /running · \d+ tools · settings/ })
      .waitFor();
    await editor.screenshot("mcp-servers");
    await editor.page.keyboard.press("Escape");
  });

  it("starts an approved server with its inputs and variables, and calls it through the dialog", async () => {
    await act("team", "needs approval", "Review and Approve");
    await editor.answer("Approve");
    await editor.quickInput.getByText("The team's token").waitFor();
    await editor.input("made-up-token");
    await showState("team", "running");
    await editor.page.keyboard.press("Escape");
    const { dialog, result } = await use("mcp__team__act", { env: true });
    assert.match(dialog, /mcp__team__act.*"env": true/s);
    const { cwd, env } = JSON.parse(result);
    assert.equal(env.SLIPPED_IN, undefined);
    assert.deepEqual(
      [cwd, env.ROOT, env.TOKEN, env.TEAM, env.MODE, env.ANTHROPIC_API_KEY],
      [editor.folder, editor.folder, "made-up-token", "blue", "fast", undefined],
    );
  });

  it("restarts a server and shows its log", async () => {
    await act("team", "running", "Restart");
    await until(() => pidsIn(pids).length === 2);
    assert.deepEqual(pidsIn(pids).map(isAlive), [false, true]);
    await act("team", "running", "Show Log");
    await editor.page
      .locator(".part.panel")
      .getByText(/odd\sserver\sis\sup/)
      .first()
      .waitFor();
    await editor.execute("workbench.action.closePanel");
  });

  it("offers a server's prompts and resources in the composer", async () => {
    model.script("It is sunny");
    await editor.composer.fill("/mcp__all__args");
    await editor.chat.getByRole("option", { name: /args-prompt/ }).click();
    await editor.composer.pressSequentially("Oslo");
    await editor.composer.press("Enter");
    await editor.chat.getByText("It is sunny").first().waitFor();
    assert.match(model.last.text, /weather in Oslo/);

    model.script("I have read it");
    await editor.composer.pressSequentially("@all:features");
    await editor.chat.getByRole("option", { name: /all:features\.md/ }).click();
    await editor.composer.pressSequentially("Read this");
    await editor.composer.press("Enter");
    await editor.chat.getByText("I have read it").first().waitFor();
    assert.match(model.last.text, /# Everything Server/);
  });

  it("lets a hook from the settings block a call", async () => {
    const hook = { type: "command", command: "grep -q forbidden && { echo Not on Fridays >&2; exit 2; }; exit 0" };
    await editor.setSettings({ "askAgent.hooks": { PreToolUse: [{ matcher: "mcp__all__.*", hooks: [hook] }] } });
    assert.match((await use("mcp__all__echo", { message: "forbidden" }, null)).result, /Not on Fridays/);
    assert.equal((await use("mcp__all__echo", { message: "fine" })).result, "Echo: fine");
    await editor.screenshot("mcp-calls");
  });

  it("signs in, with the redirect passing through the editor's port forwarding", async () => {
    await editor.setSettings({ "askAgent.mcpServers": { guarded: { url: remote.url } } });
    await toast('"guarded" needs sign-in').getByRole("button", { name: "Sign In" }).click();
    // code-server drops the path and query of a loopback page that it opens, so the user follows the link in the log.
    const logs = join(editor.profile, "data/logs");
    const log = readdirSync(logs, { recursive: true }).find((name) => name.endsWith("guarded.log"));
    const link = await until(() => /sign in at (\S+)/.exec(readFileSync(join(logs, log), "utf8"))?.[1]);
    assert.match(await (await fetch(link)).text(), /go back to Ask Agent/);
    await until(() => remote.sessions.size > 0);
    await editor.page.bringToFront();
    assert.equal((await use("mcp__guarded__whoami", {})).result, "read");
  });

  it("fetches a page through the dialog", async () => {
    model.routes["/page"] = (response) =>
      response.writeHead(200, { "content-type": "text/html" }).end("<h1>Hello</h1>");
    assert.equal((await use("WebFetch", { url: `${model.url}/page` })).result, "# Hello");
  });

  it("leaves no process behind a window, and remembers approval, inputs and tokens in the next", async () => {
    await editor.reload();
    await until(() => pidsIn(pids).length === 3);
    await until(() => !isAlive(pidsIn(pids)[1]));
    await showState("guarded", "running");
    await editor.page.keyboard.press("Escape");
    assert.deepEqual(remote.grants, ["authorization_code"]);
  });

  it("stops a server whose definition has changed until it is approved again", async () => {
    writeFiles(editor.folder, { ".vscode/mcp.json": projectFile({ cwd: ".vscode" }) });
    await toast('"team" needs approval').waitFor();
    await until(() => !pidsIn(pids).some(isAlive));
    assert.equal(pidsIn(pids).length, 3);
  });

  it("names the line of a broken file", async () => {
    writeFiles(editor.folder, { ".mcp.json": '{\n  "mcpServers" {}\n}' });
    await showState(".mcp.json", "Line 2 is not valid JSON");
    await editor.page.keyboard.press("Escape");
  });

  it("shows a long definition in the editor, and takes an approval back", async () => {
    const long = oddServer({ pids, padding: "x".repeat(1500) });
    writeFiles(editor.folder, { ".mcp.json": JSON.stringify({ mcpServers: { long } }) });
    await act("long", "needs approval", "Review and Approve");
    await editor.quickInput.getByText("Not Now").waitFor();
    await editor.screenshot("mcp-long");
    const shown = await editor.evaluate((vscode) => vscode.window.activeTextEditor.document.getText());
    assert.ok(shown.includes(JSON.stringify({ long }, null, 2)));
    await editor.pick("Approve");
    await act("long", "running", "Withdraw Approval");
    await until(() => pidsIn(pids).length === 4 && !pidsIn(pids).some(isAlive));
  });

  it("offers an input's choices", async () => {
    const inputs = [{ id: "pick", type: "pickString", options: ["red", { label: "Green", value: "green" }] }];
    const picky = { ...oddServer(), env: { COLOUR: variable("input:pick") } };
    writeFiles(editor.folder, { ".mcp.json": JSON.stringify({ inputs, mcpServers: { picky } }) });
    await act("picky", "needs approval", "Review and Approve");
    await editor.answer("Approve");
    await editor.pick("Green");
    await showState("picky", "running");
    await editor.page.keyboard.press("Escape");
    assert.equal(JSON.parse((await use("mcp__picky__act", { env: true })).result).env.COLOUR, "green");
  });

  it("leaves no process when the extension host is killed", async () => {
    const file = join(tempFolder(), "pids");
    await editor.setSettings({ "askAgent.mcpServers": { stubborn: oddServer({ pids: file, stubborn: true }) } });
    const started = await until(() => pidsIn(file).length === 2 && pidsIn(file));
    await editor.killHost();
    await until(() => !started.some(isAlive));
  });
});

describe("MCP servers and hooks in an untrusted workspace", () => {
  let editor;
  let model;
  after(async () => {
    await editor?.close();
    await model?.close();
  });

  it("do not start", async () => {
    const marks = tempFolder();
    model = await modelServer();
    const hooks = [{ hooks: [{ type: "command", command: `touch ${join(marks, "hook")}` }] }];
    const settings = {
      "askAgent.mcpServers": { own: oddServer({ pids: join(marks, "pids") }) },
      "askAgent.hooks": { UserPromptSubmit: hooks, PreToolUse: hooks },
    };
    editor = await startEditor({ trusted: false, files: { "a.txt": "alpha" }, settings, env: model.env });
    model.script(call("Read", { file_path: "a.txt" }), "It says alpha");
    await editor.send("Read it");
    await editor.chat.getByText("It says alpha").first().waitFor();
    assert.deepEqual(
      ["hook", "pids"].filter((name) => existsSync(join(marks, name))),
      [],
    );
  });
});
