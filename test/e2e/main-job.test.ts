import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { startEditor } from "../support/editor";
import { call, modelServer } from "../support/model-server";
import { tempFolder } from "../support/temp";
import { until } from "../support/until";

const RIGHT = "return segs[segs.length - 2];";
const WRONG = "return segs[segs.length - 1];";
const CHECK = `const { basename } = require("./lib/utils");
require("node:assert").equal(basename("src/lib/"), "lib");
console.log("check passed");
`;

describe("fixing a bug in a real package", () => {
  let editor, model, original;
  before(async () => {
    const folder = tempFolder({ "check.js": CHECK });
    cpSync(dirname(require.resolve("picomatch")), folder, { recursive: true });
    original = readFileSync(join(folder, "lib/utils.js"), "utf8");
    writeFileSync(join(folder, "lib/utils.js"), original.replace(RIGHT, WRONG));
    assert.notEqual(spawnSync(process.execPath, ["check.js"], { cwd: folder }).status, 0);
    model = await modelServer();
    editor = await startEditor({ folders: [folder], env: model.env, chat: false });
  });
  after(() => Promise.all([editor?.close(), model?.close()]));

  it("goes from the palette through Grep, Read, an approved Edit and an approved command to a passing check", async () => {
    const command = `"${process.execPath}" check.js`;
    const found = (request) => /^(.*?):\d+:/m.exec(request.results[0].text)[1];
    let file_path;
    model.script(
      { thinking: "Find the function first.", ...call("Grep", { pattern: "exports\\.basename" }) },
      (request) => {
        file_path = found(request);
        return call("Read", { file_path });
      },
      () => ({
        // A dialog opens only over a chat that has the keyboard, and this one is still loading.
        before: until(() => editor.chat.locator("body").evaluate(() => document.hasFocus())),
        text: "It takes the empty last segment.",
        ...call("Edit", { file_path, old_string: WRONG, new_string: RIGHT }),
      }),
      call("Bash", { command }),
      (request) =>
        `Fixed \`${file_path}\`: ${request.results[0].text.includes("check passed") ? "it passes" : "it fails"}.`,
    );

    await editor.openFile("check.js", [1, 0, 1, 60]);
    await editor.runCommand("Ask Agent");
    await editor.quickInput.getByPlaceholder(/./).waitFor();
    await until(async () => !(await editor.quickInput.locator("input").last().inputValue()).startsWith(">"));
    await editor.input("Why does this check fail?");

    await editor.dialog.waitFor();
    await editor.page.locator(".monaco-diff-editor").first().waitFor();
    assert.notEqual(editor.read("lib/utils.js"), original);
    await editor.screenshot("main-job-edit");
    assert.match(await editor.answer("Allow"), /change 1 file.*lib\/utils\.js/s);
    assert.ok((await editor.answer("Allow")).includes(command));

    await editor.chat.getByRole("article").filter({ hasText: "it passes" }).waitFor();
    await editor.screenshot("main-job-done");
    assert.equal(editor.read("lib/utils.js"), original);
    assert.match(model.requests[0].text, /check\.js.*basename\("src\/lib\/"\).*Why does this check fail\?/s);
    assert.deepEqual(model.rejected, []);
  });

  it("remembers earlier turns until New Chat", async () => {
    model.script("I fixed basename.", "Nothing yet.");
    await editor.send("What did you do?");
    await editor.chat.getByRole("article").filter({ hasText: "I fixed basename." }).waitFor();
    assert.equal(model.last.messages.length, 11);

    await editor.runCommand("Ask Agent: New Chat");
    await editor.chat.getByRole("article").first().waitFor({ state: "detached" });
    await editor.send("And now?");
    await editor.chat.getByRole("article").filter({ hasText: "Nothing yet." }).waitFor();
    assert.equal(model.last.messages.length, 1);
  });
});
