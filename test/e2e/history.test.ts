import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { startEditor } from "../support/editor";
import { call, hold, modelServer } from "../support/model-server";
import { until } from "../support/until";

describe("stored chats in the editor", () => {
  let editor, model;
  const reply = (text) => editor.chat.getByRole("article").filter({ hasText: text });
  const row = (title) => editor.quickInput.locator(".monaco-list-row").filter({ hasText: title });
  const toast = (text) => editor.page.locator(".notification-toast").filter({ hasText: text });

  async function newChat(text) {
    await editor.execute("askAgent.newChat");
    await editor.chat.getByRole("article").first().waitFor({ state: "detached" });
    await editor.send(text);
  }

  /** A chat that has just been opened takes the focus a moment later, which closes the list. */
  async function press(title, button) {
    const attempt = async () => {
      await editor.execute("askAgent.showHistory");
      await row(title).hover({ timeout: 3000 });
      await row(title).getByRole("button", { name: button }).click({ timeout: 3000 });
      return true;
    };
    await until(attempt);
  }

  before(async () => {
    model = await modelServer();
    editor = await startEditor({ env: model.env, settings: { "askAgent.permissions.allow": ["Bash"] } });
  });
  afterEach(() => assert.deepEqual(model.rejected, []));
  after(() => Promise.all([editor?.close(), model?.close()]));

  it("reopens the current chat after a crash in the middle of a command, and does not run it again", async () => {
    model.script(
      { text: "Sardines first.", ...call("Bash", { command: "echo x >> ran.txt; sleep 300" }) },
      "Going on.",
    );
    await editor.send("Feed the cat");
    await until(() => existsSync(editor.path("ran.txt")));
    await editor.killHost();
    await editor.reload();
    await editor.chat.getByText("This turn was interrupted").waitFor();
    await editor.chat.getByRole("button", { name: "Retry" }).click();
    await reply("Going on.").waitFor();
    assert.match(model.last.results[0].text, /effect is unknown/);
    assert.equal(editor.read("ran.txt"), "x\n");
  });

  it("runs two chats at once, counts them, and tells of the hidden one", async () => {
    const [first, second] = [hold(), hold()];
    model.reset();
    model.script(
      { before: first, ...call("AskUser", { question: "Which lead?", choices: ["Red"] }) },
      { before: second, text: "Brushed." },
      "Walked.",
    );
    await newChat("Walk the dog");
    await model.request(0);
    await newChat("Brush the horse");
    await editor.page.getByText("Ask Agent: 2 running").waitFor();
    await editor.page.locator(".activitybar .badge-content").getByText("2").waitFor();

    first.release();
    await editor.page.getByText("Ask Agent: 1 running, 1 waiting").waitFor();
    await toast('"Walk the dog" needs an answer').getByRole("button", { name: "Show" }).click();
    await editor.chat.getByRole("button", { name: "Red" }).click();
    await reply("Walked.").waitFor();
    second.release();
    await toast('"Brush the horse" has finished').waitFor();
  });

  it("finds a chat by what was said in it", async () => {
    await editor.runCommand("Ask Agent: Show History");
    await row("Brush the horse").waitFor();
    await editor.page.keyboard.type("sardines");
    await row("Sardines first.").waitFor();
    await editor.screenshot("history");
    await editor.pick("Feed the cat");
    await reply("Going on.").waitFor();
  });

  it("renames, exports and deletes", async () => {
    await press("Walk the dog", "Rename");
    await editor.quickInput.getByText("Rename Chat").waitFor();
    await editor.input("Dog");
    await until(async () => {
      await editor.execute("askAgent.showHistory");
      return (await row("Brush").isVisible()) && !(await row("Walk the dog").isVisible());
    });

    await press("Dog", "Export");
    const text = await until(() => editor.evaluate((vscode) => vscode.window.activeTextEditor?.document.getText()));
    assert.match(text, /^# Dog\n\n## You\n\nWalk the dog.*Walked\./s);

    await press("Brush", "Rename");
    await editor.quickInput.getByText("Rename Chat").waitFor();
    await editor.input("Brush \u2764\uFE0F $(bug)");
    await until(async () => {
      await editor.execute("askAgent.showHistory");
      return row("Brush \u2764\uFE0F $(bug)").isVisible();
    });

    await press("Feed the cat", "Delete");
    await editor.answer("Delete");
    await reply("Going on.").waitFor({ state: "detached" });
    await until(async () => {
      await editor.execute("askAgent.showHistory");
      return (await row("Dog").isVisible()) && !(await row("Feed the cat").isVisible());
    });
  });
});
