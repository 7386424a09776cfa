import assert from "node:assert/strict";
import { installClaudeCode, wrapClaudeCode } from "../support/claude-code";
import { startEditor } from "../support/editor";
import { isAlive } from "../support/mcp";
import { call, modelServer } from "../support/model-server";
import { until } from "../support/until";

describe("the real Claude Code in the editor", () => {
  let model;
  let claude;
  let editor;

  before(async function () {
    this.timeout(600_000);
    model = await modelServer();
    claude = wrapClaudeCode(await installClaudeCode(), model);
    const settings = { "askAgent.provider": "claude-code", "askAgent.claudeCode.path": claude.path };
    editor = await startEditor({ files: { "a.txt": "old\n" }, settings });
  });
  after(() => Promise.all([editor?.close(), model?.close()]));
  afterEach(() => assert.deepEqual(model.rejected, []));

  it("edits a file after our dialog, and the edit can be undone", async () => {
    model.script(
      call("mcp__editor__Read", { file_path: "a.txt" }),
      call("mcp__editor__Edit", { file_path: "a.txt", old_string: "old", new_string: "new" }),
      "It is changed.",
    );
    await editor.send("Change the heron file.");
    await editor.dialog.waitFor();
    assert.equal(editor.read("a.txt"), "old\n");
    await editor.answer("Allow");
    await editor.chat.getByText("It is changed.").first().waitFor();
    assert.equal(editor.read("a.txt"), "new\n");
    await editor.screenshot("claude-code");

    await editor.runCommand("Ask Agent: Undo Last Turn");
    await editor.answer("Undo");
    await until(() => editor.read("a.txt") === "old\n");
  });

  it("ends with the window, and is resumed after the reload", async () => {
    await editor.reload();
    await until(() => !isAlive(claude.pids()[0]));
    model.script("I remember.");
    await editor.send("Which file?");
    await editor.chat.getByText("I remember.").first().waitFor();
    assert.match(claude.noted("arguments"), /^--resume=/m);
    assert.match(model.last.messages[0].text, /heron/);
    assert.match(model.last.text, /undid|undone|restored/i);
  });

  it("does not outlive an extension host that is killed in the middle of a turn", async () => {
    const count = model.requests.length;
    model.script({ text: "Working", end: "hang" });
    await editor.send("Take your time.");
    await model.request(count);
    await editor.killHost();
    await until(() => !claude.pids().some(isAlive));
  });
});
