import assert from "node:assert/strict";
import { startEditor } from "../support/editor";
import { call, hold, modelServer } from "../support/model-server";
import { until } from "../support/until";

const FILES = {
  "tsconfig.json": '{ "compilerOptions": { "strict": true, "lib": ["es5"], "types": [] } }',
  "math.ts": 'export const old: number = "x";\nexport function add(a: number, b: number) {\n  return a + b;\n}\n',
  "use.ts": 'import { add } from "./math";\r\nexport const three = add(1, 2);\r\n',
  "data.json": '{ "a": 1 }\n',
  "notes.txt": "",
};

describe("the editor's knowledge", () => {
  let editor;
  let model;
  before(async () => {
    model = await modelServer();
    editor = await startEditor({ files: FILES, env: model.env, builtins: ["json-language-features"] });
  });
  after(() => Promise.all([editor?.close(), model?.close()]));
  afterEach(() => assert.deepEqual(model.rejected, []));

  async function endsWith(reply) {
    await editor.chat.getByText(reply).waitFor();
    await editor.chat.locator("main[data-running=false]").waitFor();
  }
  const edit = (file_path, old_string, new_string) => call("Edit", { file_path, old_string, new_string });
  const tabs = () =>
    editor.evaluate((vscode) => vscode.window.tabGroups.all.flatMap((g) => g.tabs.map((t) => t.label)));

  it("renames across files with one approval, and undoes that", async () => {
    model.script(call("Rename", { file_path: "math.ts", symbol: "add", new_name: "sum" }), "Renamed it.");
    await editor.send("Call it sum");
    assert.match(await editor.answer("Allow"), /math\.ts[\s\S]*use\.ts/);
    await endsWith("Renamed it.");
    assert.equal(editor.read("math.ts"), FILES["math.ts"].replace("add", "sum"));
    assert.equal(editor.read("use.ts"), FILES["use.ts"].replaceAll("add", "sum"));

    await editor.runCommand("Ask Agent: Undo Last Turn");
    await editor.answer("Undo");
    await until(() => editor.read("math.ts") === FILES["math.ts"] && editor.read("use.ts") === FILES["use.ts"]);
  });

  it("feeds a new type error back before the turn may end, and not the old one", async () => {
    await editor.setSettings({ "askAgent.permissionMode": "acceptEdits" });
    await editor.execute("askAgent.newChat");
    model.reset();
    model.script(
      call("Read", { file_path: "math.ts" }),
      edit("math.ts", "a + b", "a + c"),
      "All done.",
      edit("math.ts", "a + c", "b + a"),
      "Mended it.",
    );
    await editor.send("Swap them");
    await endsWith("Mended it.");
    const told = model.requests[3].text;
    assert.match(told, /math\.ts:3: Cannot find name 'c'/);
    assert.doesNotMatch(told, /not assignable/);
    assert.deepEqual(await tabs(), []);
  });

  it("leaves the user typing where they are while it edits and checks another file", async () => {
    await editor.execute("askAgent.newChat");
    model.reset();
    const typing = hold();
    model.script(
      call("Read", { file_path: "data.json" }),
      { ...edit("data.json", "1", "1 2"), before: typing },
      "Done.",
    );
    model.always("Saw the error.");
    await editor.send("Break it");
    await editor.openFile("notes.txt");
    await editor.page.locator(".editor-instance .view-lines").click();
    typing.release();
    let typed = "";
    await until(async () => {
      await editor.page.keyboard.type("1");
      typed += "1";
      return model.requests.some(({ text }) => text.includes("data.json:1"));
    });
    const active = () => editor.evaluate((vscode) => vscode.window.activeTextEditor.document.getText());
    await until(async () => (await active()) === typed);
    assert.equal(editor.read("data.json"), '{ "a": 1 2 }\n');
    assert.deepEqual(await tabs(), ["notes.txt"]);
  });
});
