import assert from "node:assert/strict";
import { startEditor } from "../support/editor";
import { call, modelServer } from "../support/model-server";

const guard = { matcher: "Glob", hooks: [{ type: "command", command: "echo Guarded >&2; exit 2", shell: "bash" }] };
const FILES = {
  ".claude/settings.json": JSON.stringify({
    permissions: { allow: ["Edit(/src/**)"], deny: ["Read(private/**)"] },
    hooks: { PreToolUse: [guard] },
  }),
  "CLAUDE.md": "House rule. @docs/style.md",
  "docs/style.md": "Style rule.",
  ".cursor/rules/ts.mdc": "---\nglobs: *.ts\n---\nTyped rule.",
  ".github/skills/ship/SKILL.md": "---\ndescription: Use when: a release is due\n---\nShip $0.",
  "private/a.txt": "Classified",
};

describe("the files that a project has for other agents", () => {
  let editor, model;
  const idle = () => editor.chat.locator("main[data-running=false]").waitFor();

  before(async () => {
    model = await modelServer();
    editor = await startEditor({ files: FILES, env: model.env });
  });
  after(() => Promise.all([editor?.close(), model?.close()]));

  it("hold after one approval, which outlasts a reload and can be withdrawn", async () => {
    await editor.composer.fill("/sh");
    await editor.chat.getByText("Use when: a release is due").waitFor();
    const write = call("Write", { file_path: "src/a.ts", content: "new\n" });
    model.script(write, call("Read", { file_path: "private/a.txt" }), call("Glob", { pattern: "*" }), "Shipped.");
    await editor.send("/ship v2 with @private/a.txt today");
    await editor.dialog.or(editor.notice).first().waitFor();
    await editor.screenshot("project-approval");
    assert.match(await editor.answer("Allow"), /Edit\(\.\/src\/\*\*\).*echo Guarded/s);
    await editor.chat.getByText("Shipped.").waitFor();
    await editor.chat.getByText("Instructions loaded: CLAUDE.md, docs/style.md").waitFor();
    await editor.screenshot("project-instructions");
    assert.match(model.requests[0].text, /Ship v2\..*House rule.*Style rule/s);
    assert.match(model.requests[1].text, /Typed rule/);
    assert.match(model.requests[3].results[0].text, /Guarded/);
    assert.doesNotMatch(JSON.stringify(model.last.body), /Classified/);
    assert.equal(editor.read("src/a.ts"), "new\n");

    await idle();
    await editor.reload();
    await editor.openChat();
    model.script("Still approved.", "Without them.");
    await editor.send("Again");
    await editor.chat.getByText("Still approved.").waitFor();
    await idle();

    await editor.runCommand("Ask Agent: Manage Permission Rules");
    await editor.pick("Allow rules and hooks of .claude/settings.json");
    await editor.quickInput.waitFor({ state: "hidden" });
    await editor.send("Once more");
    await editor.answer("Deny");
    await editor.chat.getByText("are not approved").waitFor();
    await editor.chat.getByText("Without them.").waitFor();
  });
});
