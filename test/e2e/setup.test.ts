import assert from "node:assert/strict";
import { join } from "node:path";
import { startEditor } from "../support/editor";
import { isAlive, oddServer, pidsIn } from "../support/mcp";
import { modelServer } from "../support/model-server";
import { tempFolder } from "../support/temp";
import { until } from "../support/until";

describe("set-up without JSON", () => {
  let editor, first, second, dead;
  before(async () => {
    [first, second, dead] = await Promise.all([
      modelServer({ model: "first-model", contextWindow: 100_000 }),
      modelServer({ model: "second-model", contextWindow: 200_000, key: "second-made-up-key" }),
      modelServer(),
    ]);
    await dead.close();
    editor = await startEditor({ files: { "a.txt": "one\n" } });
    await editor.setSidebarWidth(300);
  });
  after(async () => {
    await editor?.close();
    await Promise.all([first?.close(), second?.close()]);
  });

  const sees = (text) => editor.chat.getByText(text).first().waitFor();
  const asks = (text) => editor.quickInput.getByText(text).first().waitFor();
  const button = (name) => editor.chat.getByRole("button", { name });
  const usesModel = (name) => editor.chat.getByTitle("Select Model").filter({ hasText: name }).waitFor();
  const setting = (name) =>
    editor.evaluate((vscode, name) => vscode.workspace.getConfiguration("askAgent").get(name), name);
  async function cancel() {
    await editor.page.keyboard.press("Escape");
    await editor.quickInput.waitFor({ state: "hidden" });
  }
  async function setKey({ url, key }) {
    await editor.runCommand("Ask Agent: Set API Key");
    await asks("Whose API key");
    await editor.quickInput.locator(".quick-input-box input").fill("OpenAI-compatible");
    await editor.pick("OpenAI-compatible server");
    await asks("Address of");
    await editor.input(url);
    await asks("API key for");
    await editor.input(key);
  }
  async function says(server, reply) {
    server.script(reply);
    await editor.send("Hello");
    await sees(reply);
  }

  const step = () => editor.page.locator('.getting-started-step[data-step-id$="#model"]');

  it("leads to the walkthrough, and ticks no step that was cancelled", async () => {
    await button("Get Started").click();
    await step().getByText("Select Model").click();
    await asks("Providers");
    await cancel();
    assert.equal(await step().locator(".codicon.complete").count(), 0);
  });

  it("ticks the step once there is a model", async () => {
    await setKey(first);
    await editor.pick("first-model");
    await step().locator(".codicon.complete").waitFor();
    await editor.screenshot("setup-walkthrough");
    await editor.execute("workbench.action.closeAllEditors");
  });

  it("changes nothing for an address that is dead, or a list of models that is cancelled", async () => {
    await setKey(dead);
    await asks("Cannot reach");
    await editor.screenshot("setup-dead-address");
    await cancel();
    await setKey(second);
    await asks("second-model");
    await cancel();
    await says(first, "Still the first.");
    assert.equal(await setting("baseUrl"), first.url);
  });

  it("remembers the servers that were used, and measures against the window of the model in use", async () => {
    await button(/of 100k tokens/).waitFor();
    await setKey(second);
    await editor.pick("second-model");
    await button(/of 200k tokens/).waitFor();
    await editor.runCommand("Ask Agent: Select Model");
    await editor.pick("Another provider…");
    await asks("last used with first-model");
    await editor.screenshot("setup-used-servers");
    await editor.pick(new URL(first.url).host);
    await editor.pick("first-model");
    await usesModel("first-model");
    await says(first, "Back at the first.");
  });

  it("names a mistake in the prices, and keeps showing the provider", async () => {
    await editor.setSettings({ "askAgent.prices": { "first-model": { input: "1", output: 1 } } });
    await sees(/not valid.*prices/s);
    await usesModel("first-model");
    await editor.screenshot("setup-mistake", "sidebar");
  });

  it("gives the amounts at the cost limit, and raises it", async () => {
    await editor.setSettings({ "askAgent.prices": { "first-model": { input: 0, output: 1000 } } });
    await editor.execute("askAgent.newChat");
    await editor.setSettings({ "askAgent.maxCostUsd": 1 });
    first.script({ calls: [{ name: "Read", input: { file_path: "a.txt" } }], usage: { output: 1200 } }, "Went on.");
    await editor.send("Spend");
    await sees("This chat has cost $1.20, and your limit is $1.00.");
    await editor.screenshot("setup-limit", "sidebar");
    await button("Raise to $2.00").click();
    await sees("Went on.");
    assert.equal(await setting("maxCostUsd"), 2);
  });

  it("opens the settings from the panel's menu, those of the machine included", async () => {
    await editor.page.locator(".part.sidebar").getByRole("button", { name: "More Actions..." }).click();
    const item = editor.page.getByRole("menuitem", { name: "Open Settings" });
    await item.hover();
    await editor.page.keyboard.press("Enter");
    await editor.page.locator(".settings-editor .setting-item-label").first().waitFor();
    await editor.page.keyboard.press("End");
    await editor.page.keyboard.type(" cost");
    await editor.page.locator(".settings-editor").getByText("Max Cost Usd").waitFor();
    await editor.screenshot("setup-settings");
    await editor.execute("workbench.action.closeAllEditors");
  });

  it("says that a server is not there, rather than asking for its model", async () => {
    await editor.execute("askAgent.newChat");
    await editor.setSettings({ "askAgent.baseUrl": dead.url, "askAgent.model": undefined });
    await sees(/^Cannot reach 127/);
    await editor.screenshot("setup-no-server", "sidebar");
  });

  describe("an MCP server", () => {
    const pids = join(tempFolder(), "pids");
    const row = (name) =>
      editor.quickInput.locator(".monaco-list-row", { has: editor.page.getByText(name, { exact: true }) });
    async function add(line, name) {
      await editor.pick("Add a Server");
      await asks("Its command line or URL");
      await editor.input(line);
      await asks("Its name");
      await editor.input(name);
    }
    async function act(name, state, action) {
      await editor.runCommand("Ask Agent: MCP Servers");
      await row(name).filter({ hasText: state }).click();
      await editor.pick(action);
    }

    it("is added by its command line, and a failure's reason comes first", async () => {
      const { command, args } = oddServer({ pids });
      await editor.runCommand("Ask Agent: MCP Servers");
      await add([command, ...args].map((word) => `'${word}'`).join(" "), "odd");
      await row("odd").filter({ hasText: "running" }).waitFor();
      await add(`'${command}' no-such-file.js`, "broken");
      await row("broken")
        .getByText(/^It ended with code 1: Error: Cannot find module/)
        .waitFor();
      await editor.screenshot("setup-mcp");
      await cancel();
      assert.deepEqual((await setting("mcpServers")).odd, { command, args });
    });

    it("stays disabled over a reload, until it is enabled", async () => {
      await act("odd", "running", "Disable");
      await until(() => !pidsIn(pids).some(isAlive));
      await editor.reload();
      await act("odd", "disabled", "Enable");
      await until(() => pidsIn(pids).some(isAlive));
      assert.equal(pidsIn(pids).length, 2);
    });

    it("is removed from the settings, and ends", async () => {
      await act("odd", "running", "Remove");
      await editor.answer("Remove");
      await until(() => !pidsIn(pids).some(isAlive));
      assert.deepEqual(Object.keys(await setting("mcpServers")), ["broken"]);
    });
  });
});
