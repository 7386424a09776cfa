import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { startEditor } from "../support/editor";
import { call, hold, modelServer } from "../support/model-server";
import { until } from "../support/until";

describe("permission dialogs", () => {
  let editor, model, card;
  const exists = (name) => existsSync(editor.path(name));
  const idle = () => editor.chat.locator("main[data-running=false]").waitFor();
  const write = (name) => call("Write", { file_path: name, content: "new\n" });

  before(async () => {
    model = await modelServer();
    editor = await startEditor({ files: { "notes.txt": "" }, env: model.env });
    card = editor.chat.getByRole("region", { name: "Permission request" });
  });
  afterEach(async () => {
    await editor.execute("askAgent.stop");
    await idle();
    const rejected = [...model.rejected];
    model.reset();
    assert.deepEqual(rejected, []);
  });
  after(() => Promise.all([editor?.close(), model?.close()]));

  it("takes stray keys as Review, and leaves the request in the chat and on the diff", async () => {
    model.script(write("stray.txt"), "Written.");
    await editor.send("Write it");
    await editor.dialog.waitFor();
    for (const key of ["Space", "Enter", "Space", "Enter", "x"]) await editor.page.keyboard.press(key);
    await editor.dialog.waitFor({ state: "hidden" });
    await card.waitFor();
    await editor.screenshot("dialog-review");
    assert.deepEqual([exists("stray.txt"), model.requests.length], [false, 1]);

    await editor.page.locator(".editor-actions").getByRole("button", { name: "Allow" }).click();
    await model.request(1);
    assert.equal(editor.read("stray.txt"), "new\n");
    await editor.page.locator(".monaco-diff-editor").waitFor({ state: "hidden" });
  });

  it("does not put the focus in a proposal that covers the editor", async () => {
    const away = hold();
    model.script({ before: away, ...write("covered.txt") }, "Written.");
    await editor.send("Write it");
    await editor.openFile("notes.txt");
    away.release();
    await editor.dialog.waitFor();
    await editor.page.keyboard.press("Space");
    await until(() => editor.composer.evaluate((box) => document.hasFocus() && document.activeElement === box));
    await editor.page.keyboard.type("stray");
    await card.getByRole("button", { name: "Allow", exact: true }).click();
    await model.request(1);
    assert.equal(editor.read("covered.txt"), "new\n");
  });

  for (const where of ["a document", "the composer"]) {
    it(`waits while the user types in ${where}`, async () => {
      const typing = hold();
      model.script({ before: typing, ...call("Bash", { command: "touch typed" }) }, "Ok.");
      await editor.send("Run it");
      await model.request(0);
      if (where === "a document") await editor.openFile("notes.txt");
      let typed = "";
      const type = async (keys = "a ") => {
        typed += keys;
        await editor.page.keyboard.type(keys);
      };
      const text = () =>
        where === "a document"
          ? editor.evaluate((vscode) => vscode.window.activeTextEditor.document.getText())
          : editor.composer.inputValue();
      // The host must have heard of a key. For the composer, its answer to "@" shows that.
      await type("@");
      if (where === "the composer") await editor.chat.getByRole("listbox", { name: "Suggestions" }).waitFor();
      await until(async () => (await text()) === typed);
      typing.release();
      await until(() => type().then(() => card.isVisible()));
      for (let count = 0; count < 20; count++) await type();
      await until(async () => (await text()) === typed);

      await editor.answer("Deny");
      assert.match((await model.request(1)).results[0].text, /denied/);
      if (where === "a document") await editor.execute("workbench.action.revertAndCloseActiveEditor");
    });
  }

  it("denies on Escape, and takes a reason from the chat", async () => {
    model.script(call("Bash", { command: "touch one" }), call("Bash", { command: "touch two" }), "Ok.");
    await editor.send("Run them");
    await editor.dialog.getByText("touch one").first().waitFor();
    await editor.page.keyboard.press("Escape");
    await editor.dialog.getByText("touch two").first().waitFor();
    await editor.answer("Review");
    await card.getByRole("textbox").fill("Use make");
    await card.getByRole("button", { name: "Deny" }).click();
    assert.match((await model.request(2)).results[0].text, /denied.*Use make/);
    assert.deepEqual([exists("one"), exists("two")], [false, false]);
  });

  it("shows one dialog at a time", async () => {
    const read = (name) => ({ name: "Read", input: { file_path: `${editor.home}/${name}` } });
    model.script({ calls: [read("first"), read("second")] }, "Ok.");
    await editor.send("Read them");
    await card.getByText("1 more").waitFor();
    await editor.dialog.waitFor();
    assert.equal(await editor.dialog.count(), 1);
    const texts = [await editor.answer("Deny"), await editor.answer("Deny")];
    assert.deepEqual(texts.map((text) => /first|second/.exec(text)[0]).sort(), ["first", "second"]);
    await model.request(1);
  });

  it("ignores the answer to a request that Stop has cancelled", async () => {
    model.script(write("late.txt"), "Still here.");
    await editor.send("Write it");
    await editor.dialog.waitFor();
    await editor.execute("askAgent.stop");
    await editor.answer("Allow");
    await editor.send("Hello?");
    assert.match((await model.request(1)).results[0].text, /Not run/);
    assert.equal(exists("late.txt"), false);
  });

  it("makes hidden characters visible, and offers no Allow for a command that it cannot show whole", async () => {
    const long = `touch long\n${"echo padding\n".repeat(40)}echo THE-END`;
    model.script(call("Bash", { command: "touch 'a\u202eb\x1b[2K'" }), call("Bash", { command: long }), "Ok.");
    await editor.send("Run them");
    const text = await editor.answer("Deny");
    assert.ok(!text.includes("\u202e") && !text.includes("\x1b"));
    assert.match(text, /202e/i);

    await editor.dialog.getByText("too long").waitFor();
    assert.equal(await editor.dialog.getByRole("button", { name: /Allow/ }).count(), 0);
    await editor.answer("Review");
    assert.ok((await card.innerText()).includes("THE-END"));
    await card.getByRole("button", { name: "Allow", exact: true }).click();
    await until(() => exists("long"));
    await model.request(2);
  });

  it("stops from the palette while the model streams", async () => {
    model.script({ text: ["Thinking aloud", hold()] });
    await editor.send("Talk");
    await editor.chat.getByText("Thinking aloud").waitFor();
    await editor.runCommand("Ask Agent: Stop");
    assert.equal((await model.last.closed).aborted, true);
  });
});
