import assert from "node:assert/strict";
import { join } from "node:path";
import { startEditor } from "../support/editor";
import { call, modelServer } from "../support/model-server";
import { tempFolder } from "../support/temp";

describe("an untrusted workspace with two roots", () => {
  let editor;
  let model;
  after(() => Promise.all([editor?.close(), model?.close()]));

  it("is searched and read by the roots' names, whichever tab is active", async () => {
    const parent = tempFolder({ "api/main.ts": "in api", "web/main.ts": "in web" });
    model = await modelServer();
    const folders = [join(parent, "api"), join(parent, "web")];
    editor = await startEditor({ folders, env: model.env, trusted: false });
    const show = (vscode, path) => vscode.window.showTextDocument(vscode.Uri.file(path)).then(() => {});
    model.script(
      call("Glob", { pattern: "*.ts" }),
      call("Grep", { pattern: "in web" }),
      async () => {
        await editor.evaluate(show, join(parent, "web/main.ts"));
        return call("Read", { file_path: "main.ts" });
      },
      call("Read", { file_path: "web/main.ts" }),
      "Done.",
    );
    await editor.send("Look around");
    await model.request(4);

    const results = model.requests.slice(1).map((request) => request.results[0].text);
    assert.deepEqual(results, ["api/main.ts\nweb/main.ts", "web/main.ts:1:in web", "     1\tin api", "     1\tin web"]);
    assert.deepEqual(
      model.last.tools.filter((name) => /Edit|Write|Code|Rename/.test(name) && name !== "TodoWrite"),
      [],
    );
  });
});
