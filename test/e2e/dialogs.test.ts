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

  const places = {
    "a document": {
      enter: () => editor.openFile("notes.txt"),
      text: () => editor.evaluate((vscode) => vscode.window.activeTextEditor.document.getText()),
      leave: () => editor.execute("workbench.action.revertAndCloseActiveEditor"),
    },
    "the terminal": {
      async enter() {
        await editor.evaluate((vscode) => vscode.window.createTerminal("keys", "/bin/sh", ["-c", "cat > keys"]).show());
        await editor.page.locator(".xterm.focus").waitFor();
        await until(() => exists("keys"));
      },
      text: () => editor.read("keys"),
      leave: () => editor.execute("workbench.action.terminal.killAll"),
    },
    "a draft": {
      enter: () => editor.composer.focus(),
      enterKey: "Shift+Enter",
      text: () => editor.composer.inputValue(),
      leave: () => editor.composer.fill(""),
    },
  };
  for (const [where, { enter, enterKey = "Enter", text, leave }] of Object.entries(places)) {
    it(`takes no key from ${where}, even after a pause, and notifies instead`, async () => {
      const away = hold();
      model.script({ before: away, ...write("away.txt") }, "Ok.");
      await editor.send("Write it");
      await model.request(0);
      await enter();
      await editor.page.keyboard.type("a");
      away.release();
      await editor.notice.waitFor();
      await editor.page.keyboard.type(" b");
      await editor.page.keyboard.press(enterKey);
      await until(async () => (await text()) === "a b\n");
      await editor.screenshot(`dialog-${where}`);
      assert.deepEqual([await editor.dialog.count(), exists("away.txt")], [0, false]);
      await leave();

      await editor.answer("Deny");
      assert.match((await model.request(1)).results[0].text, /denied/);
    });
  }

  it("has a harmless button at each end, and asks again after an approval that came at once", async () => {
    await editor.page.evaluate(() => {
      new MutationObserver((_, observer) => {
        const buttons = [...document.querySelectorAll(".monaco-dialog-box .monaco-button")];
        if (buttons.length === 0) return;
        observer.disconnect();
        window.pressedAmong = buttons.map((button) => button.textContent);
        buttons.find((button) => button.textContent === "Always Allow").click();
      }).observe(document.body, { childList: true, subtree: true });
    });
    model.script(call("Bash", { command: "touch hasty" }), "Ok.");
    await editor.send("Run it");
    const titles = await until(() => editor.page.evaluate(() => window.pressedAmong));
    assert.deepEqual([titles[0], titles.at(-1)].sort(), ["Answer in Chat", "Review"]);
    await editor.answer("Deny");
    assert.match((await model.request(1)).results[0].text, /denied/);
    assert.equal(exists("hasty"), false);
  });

  it("keeps the indentation of a command, and has the lines of a short edit", async () => {
    const command = "python3 - <<'P'\nif 0:\n    print('a  b')\nP";
    model.script(
      call("Bash", { command }),
      call("Write", { file_path: "short.py", content: "if a:\n  b\n" }),
      call("Bash", { command: "touch after" }),
      "Ok.",
    );
    await editor.send("Do them");
    await editor.dialog.waitFor();
    await editor.screenshot("dialog-command");
    assert.ok((await editor.answer("Deny")).includes(command));
    await editor.dialog.waitFor();
    await editor.screenshot("dialog-edit");
    assert.ok((await editor.answer("Allow")).includes("short.py (new)\n+ if a:\n+   b"));
    await editor.dialog.getByText("touch after").first().waitFor();
    await editor.answer("Deny");
  });

  it("sends the reason in the card with Deny in the diff's title bar", async () => {
    model.script(write("reason.txt"), "Ok.");
    await editor.send("Write it");
    await editor.answer("Review");
    await card.getByLabel("Reason for denying").pressSequentially("Wrong name");
    await editor.page.locator(".editor-actions").getByRole("button", { name: "Deny" }).click();
    assert.match((await model.request(1)).results[0].text, /Wrong name/);
  });

  it("uses only the card when told to, with keys and a prefix that can be edited", async () => {
    await editor.setSettings({ "askAgent.approvals": "chat" });
    const commands = ["touch no", "touch yes", "mkfifo -m 600 one", "mkfifo -m 600 two"];
    model.script(...commands.map((command) => call("Bash", { command })), "Ok.");
    await editor.send("Run them");
    for (const [command, key] of [
      ["touch no", "n"],
      ["touch yes", "y"],
    ]) {
      const asked = card.getByText(command, { exact: true });
      await asked.waitFor();
      await until(() => editor.page.keyboard.press(`Control+Alt+${key}`).then(() => asked.isHidden()));
    }
    await card.getByText("mkfifo -m 600 one", { exact: true }).waitFor();
    await card.getByLabel("Commands to allow from now on").fill("mkfifo -m *");
    await editor.screenshot("dialog-prefix");
    await card.getByRole("button", { name: "Allow Prefix" }).click();
    await model.request(4);
    assert.deepEqual(["no", "yes", "one", "two"].map(exists), [false, true, true, true]);
    assert.equal(await editor.dialog.count(), 0);
    await editor.setSettings({ "askAgent.approvals": undefined });
  });

  it("denies on Escape, and takes a reason from the chat", async () => {
    model.script(call("Bash", { command: "touch uno" }), call("Bash", { command: "touch dos" }), "Ok.");
    await editor.send("Run them");
    await editor.dialog.getByText("touch uno").first().waitFor();
    await editor.page.keyboard.press("Escape");
    await editor.dialog.getByText("touch dos").first().waitFor();
    await editor.answer("Review");
    await card.getByLabel("Reason for denying").fill("Use make");
    await card.getByRole("button", { name: "Deny" }).click();
    assert.match((await model.request(2)).results[0].text, /denied.*Use make/);
    assert.deepEqual([exists("uno"), exists("dos")], [false, false]);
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
    await editor.screenshot("dialog-long");
    assert.ok((await card.getByLabel("What is asked").boundingBox()).height > 200);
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
