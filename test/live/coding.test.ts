import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { installLocalModel } from "../../scripts/local-model";
import { sourceOf } from "../eval/repository";
import { serveWithLlamaCpp } from "../eval/servers";
import { startEditor } from "../support/editor";
import { downloadEnv } from "../support/setup";
import { tempFolder } from "../support/temp";

/** The package's words for two hours and two minutes. Its code runs with no access to Node. */
const wordsOf = (source) =>
  runInNewContext(`${source}; [7200000, 120000].map((time) => module.exports(time)).join()`, { module: {} });

describe("SmolLM3-3B in the packaged extension", function () {
  this.timeout(1_800_000);
  let server, editor;
  before(async () => {
    const folder = tempFolder();
    cpSync(await sourceOf({ npm: "ms@2.1.3" }, downloadEnv), folder, { recursive: true });
    const source = readFileSync(join(folder, "index.js"), "utf8");
    writeFileSync(join(folder, "index.js"), source.replace("(ms / h) + 'h'", "(ms / m) + 'h'"));
    server = await serveWithLlamaCpp(await installLocalModel(downloadEnv), { threads: 1, jobs: 1 });
    // With no commands, the model can change only what this test approves.
    const settings = Object.entries({ ...server.options, disallowedTools: ["Bash"] });
    editor = await startEditor({
      folders: [folder],
      settings: Object.fromEntries(settings.map(([name, value]) => [`askAgent.${name}`, value])),
    });
  });
  after(async () => {
    await editor?.close();
    server?.close();
  });

  it("fixes a bug in a real package, by a diff that the user approves", async () => {
    await editor.send("fmtShort gives '120h' for two hours. It should give '2h'.");
    await editor.dialog.waitFor({ timeout: 600_000 });
    await editor.page.locator(".monaco-diff-editor").first().waitFor();
    assert.match(await editor.dialog.innerText(), /change 1 file.*index\.js/s);
    assert.equal(wordsOf(editor.read("index.js")), "120h,2m");
    await editor.screenshot("live-coding-diff");
    await editor.answer("Allow");

    await editor.chat.getByText(/I edited/).waitFor();
    await editor.screenshot("live-coding-done");
    assert.equal(wordsOf(editor.read("index.js")), "2h,2m");
  });
});
