import assert from "node:assert/strict";
import * as vscode from "vscode";
import { refused, succeeded } from "../support/files";
import { closeTabs, editorChat } from "../support/files/editor";
import { until } from "../support/until";

const PROJECT = {
  "tsconfig.json": '{ "compilerOptions": { "strict": true, "lib": ["es5"], "types": [] } }',
  "math.ts":
    "// add is used everywhere\n/** Sums. */\nexport function add(a: number, b: number) {\n  return a + b;\n}\n",
  "use.ts": 'import { add } from "./math";\r\nexport const three = add(1, 2);\nexport class A {\n  run() {}\n}\n',
};
const OLD_ERROR = 'export const old: number = "x";\nfunction half(n: number) {\n  return n / 2;\n}\nhalf(2);\n';

describe("language services", () => {
  afterEach(closeTabs);
  const tabs = () => vscode.window.tabGroups.all.flatMap((group) => group.tabs.map((tab) => tab.label));
  const open = (files, options) => editorChat({ ...PROJECT, ...files }, { language: true, ...options });
  async function newErrors(t, settle = true) {
    const findings = await t.workspace.language.newErrors(t.chat.id, { settle, signal: new AbortController().signal });
    return findings.map(({ uri, line, text }) => `${uri.split("/").at(-1)}:${line + 1}: ${text}`);
  }

  it("renames in files that were never opened, from a cold start and without a tsconfig", async () => {
    const t = editorChat(
      { "math.ts": PROJECT["math.ts"], "use.ts": 'import * as m from "./math";\nm.add(1, 2);\n' },
      { language: true },
    );
    succeeded(await t.call("Rename", { file_path: "use.ts", symbol: "m.add", new_name: "sum" }));
    assert.match(t.read("math.ts"), /function sum/);
    assert.deepEqual(tabs(), []);
  });

  it("renames in closed files that import the symbol without a tsconfig, and names what is left", async () => {
    const files = {
      "lib.js": "export function twice() {}\n",
      "use.js": 'import { twice } from "./lib";\ntwice();\n',
      "other.js": "// twice\n",
    };
    const t = editorChat(files, { language: true });
    succeeded(
      await t.call("Rename", { file_path: "lib.js", symbol: "twice", new_name: "double" }),
      /such as other.js\./,
    );
    t.holds("use.js", 'import { double } from "./lib";\ndouble();\n');
  });

  it("answers by file and symbol name", async () => {
    const t = open(
      { "private/p.ts": 'import { add } from "../math";\nadd(4, 2);\n' },
      { rules: { deny: ["Read(private/**)"] } },
    );
    const ask = async (operation, file_path, symbol, line) =>
      (await t.call("Code", { operation, file_path, symbol, line })).text;
    assert.equal(await ask("definition", "use.ts", "add"), "math.ts:3: export function add(a: number, b: number) {");
    const references = (await ask("references", "math.ts", "add")).split("\n").map((line) => line.split(": ")[0]);
    assert.deepEqual(references, ["math.ts:3", "use.ts:1", "use.ts:2"]);
    assert.match(await ask("hover", "use.ts", "add", 2), /add\(a: number, b: number\): number[\s\S]*Sums/);
    assert.match(await ask("outline", "use.ts"), /use.ts:3: class A \(to 5\)\nuse.ts:4: {3}method run/);
    assert.match(await ask("symbols", "use.ts", "three"), /use.ts:2: \w+ three/);
    assert.equal(await ask("problems", "use.ts"), "The editor reports no problems.");
    assert.equal(await ask("hover", "use.ts", "add", 3), "add does not occur on line 3, but on 1, 2.");
    assert.deepEqual(tabs(), []);
  });

  it("renames through the gate, keeping line ends and unsaved text", async () => {
    const rename = ["Rename", { file_path: "math.ts", symbol: "add", new_name: "sum" }];
    const guarded = open({}, { rules: { deny: ["Edit(use.ts)"] } });
    assert.equal((await guarded.call(...rename)).status, "denied");
    guarded.holds("math.ts", PROJECT["math.ts"]);

    const t = open();
    const document = await t.type("math.ts", "add(0, 0);\n");
    succeeded(await t.call(...rename));
    assert.deepEqual(
      t.asked.map(({ proposals }) => proposals.length),
      [2],
    );
    t.holds("use.ts", PROJECT["use.ts"].replaceAll("add", "sum"));
    assert.match(document.getText(), /^\/\/ add [\s\S]*function sum[\s\S]*\nsum\(0, 0\)/);
    refused(await t.call("Rename", { file_path: "math.ts", symbol: "a", new_name: "x" }), /lines 3, 4.*Say which/);
  });

  it("reports new errors of a closed file once, and not an old one that moved", async () => {
    const t = open({ "a.ts": OLD_ERROR });
    succeeded(await t.lookAndEdit("a.ts", "export const", "missing();\n\nexport const"));
    assert.deepEqual(await newErrors(t), ["a.ts:1: Cannot find name 'missing'."]);
    assert.deepEqual(await newErrors(t), []);
    succeeded(await t.edit("a.ts", "half(n: number)", "half(n: number, m: number)"));
    assert.deepEqual(await newErrors(t), ["a.ts:7: Expected 2 arguments, but got 1."]);
    assert.deepEqual(tabs(), []);
  });

  it("reports what an edit breaks in another open file, without being waited for", async () => {
    const t = open({ "a.ts": OLD_ERROR });
    await t.show("use.ts");
    await t.show("a.ts");
    await until(() => vscode.languages.getDiagnostics(t.uri("a.ts")).some(({ severity }) => severity === 0));
    succeeded(await t.lookAndEdit("math.ts", "b: number", "b: string"));
    const errors = [];
    await until(async () => errors.push(...(await newErrors(t, false))) > 0);
    errors.push(...(await newErrors(t)));
    assert.deepEqual(errors, ["use.ts:2: Argument of type 'number' is not assignable to parameter of type 'string'."]);
  });

  it("reports what a new signature breaks in closed files, and not their old errors", async () => {
    const far = 'import { add } from "./math";\nconst old: string = 1;\nadd(\n  1,\n  2,\n);\n';
    const t = open({ "far.ts": far });
    succeeded(await t.lookAndEdit("math.ts", "b: number", "b: string"));
    const places = async () => (await newErrors(t)).map((line) => line.split(": ")[0]).sort();
    assert.deepEqual(await places(), ["far.ts:5", "use.ts:2"]);
    assert.deepEqual(await places(), []);
    succeeded(await t.edit("math.ts", "function add", "function sum"));
    assert.deepEqual(await places(), ["far.ts:1", "use.ts:1"]);
    assert.deepEqual(tabs(), []);
  });

  it("checks a file that the chat edited in an earlier turn", async () => {
    const t = open({ "value.ts": "export function get() {\n  return 1;\n}\n" });
    await t.write("mine.ts", 'import { get } from "./value";\nconst got = get();\ngot.toFixed();\n');
    assert.deepEqual(await newErrors(t), []);
    succeeded(await t.lookAndEdit("value.ts", "1", '"1"'));
    assert.match((await newErrors(t)).join(), /^mine.ts:3: Property 'toFixed'/);
  });

  it("takes its own Rename for no other change", async () => {
    const t = open({});
    await t.look("math.ts");
    succeeded(await t.call("Rename", { file_path: "math.ts", symbol: "add", new_name: "sum" }));
    assert.equal((await t.edit("math.ts", "sum(a", "sum(c")).text, "Edited math.ts at line 3.");
  });

  it("opens no tab for a language without a service", async () => {
    const t = open({ "notes.txt": "x" });
    const opened = [];
    const listener = vscode.window.tabGroups.onDidChangeTabs((event) => opened.push(...event.opened));
    succeeded(await t.lookAndEdit("notes.txt", "x", "y"));
    assert.deepEqual([await newErrors(t), opened], [[], []]);
    listener.dispose();
  });
});
