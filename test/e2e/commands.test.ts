// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the editor's variables
import assert from "node:assert/strict";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startEditor } from "../support/editor";
import { call, modelServer } from "../support/model-server";
import { isAlive, pidsIn, TREE } from "../support/processes";
import { until } from "../support/until";

const SANDBOXED = process.platform !== "win32";
const SLOW = "echo live; until [ -e go ]; do sleep 0.05; done";

describe("commands and permissions in the editor", () => {
  let editor, model;
  const exists = (name) => existsSync(editor.path(name));
  const idle = () => editor.chat.locator("main[data-running=false]").waitFor();
  const screen = () => editor.page.locator(".terminal-wrapper.active .xterm-rows");
  const shows = (text) => until(async () => (await screen().innerText()).replaceAll("\u00a0", " ").includes(text));

  /** Has the model make one call. `result` is what the model is then told. */
  async function begin(input, tool = "Bash") {
    model.reset();
    model.script(call(tool, typeof input === "string" ? { command: input } : input), "Done.");
    await editor.send("Go");
    await model.request(0);
    return async () => {
      const { results } = await model.request(1);
      await idle();
      return results[0].text;
    };
  }
  const run = async (input, tool) => (await begin(input, tool))();
  async function answering(button, input) {
    const result = await begin(input);
    const dialog = await editor.answer(button);
    return { dialog, text: await result() };
  }
  async function inMode(mode) {
    await editor.setSettings({ "askAgent.permissionMode": mode });
    await editor.execute("askAgent.newChat");
    await editor.chat.getByText("Done.").first().waitFor({ state: "detached" });
  }
  async function startTree(options) {
    rmSync(editor.path("pids"), { force: true });
    const result = await begin({ command: TREE, ...options });
    const pids = await pidsIn(editor.path("pids"), 3);
    return { result, ended: () => until(() => !pids.some(isAlive)) };
  }

  before(async () => {
    model = await modelServer();
    const workspaceSettings = {
      "askAgent.permissions.allow": ["Bash"],
      "askAgent.permissionMode": "bypassPermissions",
      "askAgent.permissions.ask": ["Bash(true asked *)"],
      "askAgent.permissions.deny": ["Bash(true theirs *)"],
    };
    editor = await startEditor({
      files: { ".vscode/settings.json": JSON.stringify(workspaceSettings), "f.txt": "v=1\n", "pkg/a": "" },
      env: { ...model.env, DROPPED: "set" },
      settings: {
        "askAgent.permissions.allow": ["Bash(echo *)", "Bash(true *)", `Bash(${SLOW})`],
        "askAgent.permissions.deny": ["Bash(true mine *)"],
        "terminal.integrated.gpuAcceleration": "off",
        "files.autoSave": "off",
      },
    });
    writeFileSync(join(editor.home, ".bashrc"), "greet() { echo hello from rc; }\n");
  });
  after(() => Promise.all([editor?.close(), model?.close()]));

  it("shows commands in a terminal once one is slow, and leaves the focus in the composer", async () => {
    assert.equal(await run("echo one$(echo two)"), "onetwo\n");
    const slow = await begin(SLOW);
    await shows("onetwo");
    await shows("[exited with code 0]");
    writeFileSync(editor.path("go"), "");
    assert.equal(await slow(), "live\n");
    await editor.page.keyboard.type("next");
    assert.equal(await editor.composer.inputValue(), "next");
    assert.match(model.last.system, /bash \d+\.\d+/);
    await editor.screenshot("commands-terminal");
  });

  it("lets a workspace add to ask and deny, but neither allow nor choose the mode", async () => {
    assert.match(await run("true mine"), /The rule Bash\(true mine \*\) denies/);
    assert.match(await run("true theirs"), /The rule Bash\(true theirs \*\) denies/);
    assert.match((await answering("Deny", "true asked")).dialog, /Bash\(true asked \*\) asks/);
    assert.match((await answering("Deny", "touch m")).text, /The user denied/);
    assert.equal(exists("m"), false);
  });

  it("stores the rule that Always Allow shows, outside the repository, until the user removes it", async () => {
    const before = editor.read(".vscode/settings.json");
    const { dialog } = await answering("Always Allow", "touch kept");
    assert.match(dialog, SANDBOXED ? /all commands run in the sandbox/ : /Bash\(touch kept\)/);
    assert.equal(await run("touch kept"), "(no output)");
    assert.equal(editor.read(".vscode/settings.json"), before);

    await editor.runCommand("Ask Agent: Manage Permission Rules");
    await editor.quickInput.getByText("Bash(true theirs *)").waitFor();
    await editor.screenshot("commands-rules");
    await editor.pick(SANDBOXED ? "Sandbox" : "Bash(touch kept)");
    await editor.quickInput.getByPlaceholder("Always Allow has added no rules here").press("Escape");
    assert.match((await answering("Deny", "touch kept")).text, /The user denied/);
  });

  it("names a malformed rule as soon as it is saved", async () => {
    await editor.setSettings({ "askAgent.permissions.ask": ["Bash(rm"] });
    await editor.page.locator(".notifications-toasts").getByText('rule "Bash(rm" is not valid').waitFor();
    await editor.setSettings({ "askAgent.permissions.ask": undefined });
    await editor.execute("notifications.clearAll");
  });

  it("runs what rules allow in dontAsk, and denies the rest without a dialog", async () => {
    await inMode("dontAsk");
    assert.equal(await run("echo fine && ls pkg"), "fine\na\n");
    assert.match(await run("touch m"), /In dontAsk mode/);
    assert.equal(exists("m"), false);
  });

  it("applies terminal.integrated.env, passes on no key, and distrusts ls under a workspace's variables", async () => {
    const name = `terminal.integrated.env.${process.platform === "darwin" ? "osx" : "linux"}`;
    await editor.setSettings({ [name]: { A: "${workspaceFolder}/bin", B: "${env:ANTHROPIC_API_KEY}", DROPPED: null } });
    const command = 'echo "$A [$B$DROPPED$ANTHROPIC_API_KEY$ELECTRON_RUN_AS_NODE]"; ls pkg';
    assert.equal(await run(command), `${editor.folder}/bin []\na\n`);

    const inWorkspace = (value) =>
      editor.evaluate(
        (vscode, [name, value]) => vscode.workspace.getConfiguration().update(name, value ?? undefined, false),
        [name, value],
      );
    await inWorkspace({ C: "c" });
    assert.equal(await run("echo $C"), "c\n");
    assert.match(await run("ls"), /In dontAsk mode/);
    await inWorkspace(null);
  });

  it("runs where the workspace is, and tells the model of unsaved text before and after", async () => {
    await inMode("bypassPermissions");
    await editor.evaluate(async (vscode, file) => {
      const edit = new vscode.WorkspaceEdit();
      edit.insert(vscode.Uri.file(file), new vscode.Position(0, 3), " // mine");
      await vscode.workspace.applyEdit(edit);
    }, editor.path("f.txt"));
    const system = process.platform === "darwin" ? "Darwin" : "Linux";
    assert.match(await run("uname; cat f.txt"), new RegExp(`^${system}\nv=1\n\\[Unsaved in the editor.*f\\.txt`));
    assert.match(model.requests[0].text, /Unsaved in the editor.*f\.txt/);
    await editor.evaluate(
      async (vscode, file) => (await vscode.workspace.openTextDocument(file)).save(),
      editor.path("f.txt"),
    );
    const kind = (vscode) => vscode.extensions.getExtension("ask-agent.ask-agent").packageJSON.extensionKind;
    assert.deepEqual(await editor.evaluate(kind), ["workspace"]);
  });

  it("hands an interactive command the user's shell and keyboard", async () => {
    const command = `greet; cat <<'Z'\n\ttab\nZ\necho "go!now [$ANTHROPIC_API_KEY] $(basename $PWD)"; read -sp 'Password: ' p; echo "\${#p}"; exit 3`;
    const result = await begin({ command, cwd: "pkg", interactive: true });
    await shows("Password:");
    await screen().click({ force: true });
    await editor.page.keyboard.type("secret\n");
    assert.match(await result(), /^hello from rc\n\ttab\ngo!now \[\] pkg\nPassword: 6\n\[Exit code 3 in pkg\]$/);
    await editor.screenshot("commands-interactive");

    await editor.evaluate(async (vscode) => {
      const ended = new Promise((resolve) => vscode.window.onDidEndTerminalShellExecution(resolve));
      vscode.window.activeTerminal.sendText("export ACTIVATED=yes");
      await ended;
    });
    assert.equal(await run({ command: "echo $ACTIVATED", interactive: true }), "yes\n");

    const tree = await startTree({ interactive: true });
    await editor.execute("askAgent.stop");
    await tree.ended();
    await idle();
  });

  it("needs no shell integration, except for interactive, which then does not run", async () => {
    await editor.setSettings({ "terminal.integrated.shellIntegration.enabled": false });
    assert.match(await run({ command: "echo x >> n.txt", interactive: true }), /did not run.*no shell integration/);
    assert.equal(await run("echo x >> n.txt; cat n.txt"), "x\n");
  });

  it("ends the whole tree on Stop, and on Ctrl+C in the terminal", async () => {
    const first = await startTree();
    await editor.execute("askAgent.stop");
    await first.ended();
    await idle();

    const second = await startTree();
    const show = (vscode) => vscode.window.terminals.find(({ name }) => name.startsWith("sh -c")).show() ?? true;
    await until(() => editor.evaluate(show));
    await editor.page.locator(".terminal-wrapper.active .xterm.focus").waitFor();
    await editor.page.keyboard.press("Control+C");
    await second.ended();
    assert.match(await second.result(), /The user stopped the command/);
  });

  it("lets the user stop a background job", async () => {
    const { result, ended } = await startTree({ run_in_background: true });
    assert.match(await result(), /Running as job-/);
    await editor.runCommand("Ask Agent: Stop a Background Job");
    await editor.quickInput.getByText(/^job-\w+, since/).waitFor();
    await editor.screenshot("commands-jobs");
    await editor.page.keyboard.press("Enter");
    await ended();
  });

  it("leaves no job behind when the window goes, or the extension host is killed", async () => {
    for (const end of [editor.reload, editor.killHost]) {
      const { result, ended } = await startTree({ run_in_background: true });
      await result();
      await end();
      await ended();
    }
  });
});

describe("an untrusted workspace", () => {
  let editor, model;
  after(() => Promise.all([editor?.close(), model?.close()]));

  it("is only read, whatever the mode and rules say", async () => {
    model = await modelServer();
    const settings = { "askAgent.permissionMode": "bypassPermissions", "askAgent.permissions.allow": ["Bash", "Edit"] };
    editor = await startEditor({ files: { "a.txt": "needle\n" }, env: model.env, trusted: false, settings });
    const calls = [
      { name: "Bash", input: { command: "touch m" } },
      { name: "Write", input: { file_path: "m", content: "" } },
      { name: "Grep", input: { pattern: "needle" } },
    ];
    model.script({ calls }, "Done.");
    await editor.send("Go");
    const { results, tools } = await model.request(1);
    assert.deepEqual(
      tools.filter((name) => /Bash|Job|Edit$|^Write|Rename|WebFetch/.test(name)),
      [],
    );
    assert.deepEqual(
      results.map(({ isError }) => isError),
      [true, true, false],
    );
    assert.match(results[2].text, /a\.txt.*needle/s);
    assert.equal(existsSync(editor.path("m")), false);
  });

  it("says so in the panel, with the way to trust it", async () => {
    await editor.chat.getByText("This folder is not trusted, so the agent can only read.").waitFor();
    await editor.screenshot("untrusted", "sidebar");
    await editor.chat.getByRole("button", { name: "Manage Trust" }).click();
    await editor.page.getByRole("button", { name: "Trust", exact: true }).click();
    await editor.chat.getByText("This folder is not trusted").waitFor({ state: "detached" });
  });
});
