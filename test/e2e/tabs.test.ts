import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { startEditor } from "../support/editor";
import { call, hold, modelServer } from "../support/model-server";
import { until } from "../support/until";

describe("a chat in a tab beside one in the sidebar", () => {
  let editor, model, sidebar, tab;
  const composer = (view) => view.getByLabel("Message", { exact: true });
  const says = (view, text) => view.getByRole("article").filter({ hasText: text });
  const made = () => ["tab.txt", "side.txt"].filter((name) => existsSync(editor.path(name)));
  const write = (file_path) => call("Write", { file_path, content: "x\n" });

  async function send(view, text) {
    await composer(view).fill(text);
    await composer(view).press("Enter");
  }
  async function fromPalette(view, title) {
    await composer(view).click();
    await editor.runCommand(`Ask Agent: ${title}`);
  }
  async function titleOffered() {
    await editor.quickInput.getByText("Rename Chat", { exact: true }).first().waitFor();
    const box = editor.quickInput.locator(".quick-input-box input");
    const title = await until(async () => /^In the.*/.exec(await box.inputValue())?.[0]);
    await box.press("Escape");
    return title;
  }

  before(async () => {
    model = await modelServer();
    editor = await startEditor({ env: model.env, settings: { "askAgent.permissionMode": "acceptEdits" } });
    const frames = editor.page.locator("iframe.webview");
    const viewOf = (name) => editor.page.frameLocator(`iframe[name="${name}"]`).frameLocator("#active-frame");
    const first = await frames.getAttribute("name");
    sidebar = viewOf(first);
    model.script(write("tab.txt"), "Made the tab's.", write("side.txt"), "Made the sidebar's.");
    await send(sidebar, "In the tab");
    await says(sidebar, "Made the tab's.").waitFor();
    await editor.execute("askAgent.openInTab");
    tab = viewOf(await editor.page.locator(`iframe.webview:not([name="${first}"])`).getAttribute("name"));
    await says(tab, "Made the tab's.").waitFor();
    await send(sidebar, "In the sidebar");
    await says(sidebar, "Made the sidebar's.").waitFor();
  });
  afterEach(() => assert.deepEqual(model.rejected, []));
  after(() => Promise.all([editor?.close(), model?.close()]));

  it("renames the chat that the palette was opened from", async () => {
    await fromPalette(tab, "Rename Chat");
    assert.equal(await titleOffered(), "In the tab");
    await fromPalette(sidebar, "Rename Chat");
    assert.equal(await titleOffered(), "In the sidebar");
    await editor.page.getByRole("tab", { name: "In the tab" }).click();
    await until(() => composer(tab).evaluate(() => document.hasFocus()));
    await editor.runCommand("Ask Agent: Rename Chat");
    assert.equal(await titleOffered(), "In the tab");
  });

  it("gives the sidebar's menu the sidebar's chat, wherever the focus is", async () => {
    await composer(tab).click();
    await editor.page.locator(".part.sidebar").getByRole("button", { name: "More Actions" }).click();
    await editor.page.getByRole("menuitem", { name: "Rename Chat" }).hover();
    await editor.screenshot("sidebar-menu");
    await editor.page.keyboard.press("Enter");
    assert.equal(await titleOffered(), "In the sidebar");
  });

  it("undoes and redoes in the chat that the user is in", async () => {
    for (const [view, left] of [
      [tab, "side.txt"],
      [sidebar, "tab.txt"],
    ]) {
      await fromPalette(view, "Undo Last Turn");
      await editor.answer("Undo");
      await until(() => made().length === 1);
      assert.deepEqual(made(), [left]);
      await fromPalette(view, "Redo");
      await until(() => made().length === 2);
    }
  });

  it("stops that chat alone, also when it is idle", async () => {
    const rest = hold();
    model.reset();
    model.script({ text: ["Side at work", rest, ", and done."] }, { text: ["Tab at work", hold()] });
    await send(sidebar, "Work");
    await says(sidebar, "Side at work").waitFor();
    await send(tab, "Work");
    await says(tab, "Tab at work").waitFor();
    await fromPalette(tab, "Stop");
    assert.deepEqual(await model.requests[1].closed, { aborted: true });
    await tab.locator('main[data-running="false"]').waitFor();
    await editor.execute("askAgent.stop");
    rest.release();
    await says(sidebar, "and done.").waitFor();
  });

  it("starts a new chat in the tab, by /new or the palette, and deletes there", async () => {
    model.always("Anew.");
    for (const start of [() => send(tab, "/new "), () => fromPalette(tab, "New Chat")]) {
      await start();
      await tab.getByRole("article").first().waitFor({ state: "detached" });
      await send(tab, "In the new tab");
      await says(tab, "Anew.").waitFor();
    }
    await fromPalette(tab, "Delete Chat");
    assert.match(await editor.answer("Delete"), /In the new tab/);
    await editor.page.getByRole("tab", { name: "In the new tab" }).waitFor({ state: "detached" });
    await says(sidebar, "and done.").waitFor();
  });
});
