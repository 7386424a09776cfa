import assert from "node:assert/strict";
import { buildSync } from "esbuild";
import { ROOT } from "../../scripts/project";
import { startEditor } from "../support/editor";
import { call, modelServer } from "../support/model-server";
import { tempFolder } from "../support/temp";

/** Another extension, with its own copy of zod. */
const SOURCE = `
import * as vscode from "vscode";
import * as z from "zod";

export async function activate() {
  const api = await vscode.extensions.getExtension("ask-agent.ask-agent").activate();
  const tool = api.defineTool({
    name: "weather",
    description: "Gives the weather.",
    input: z.object({ city: z.string() }),
    run: ({ city }) => ({ city, sky: "clear" }),
  });
  return { api, tool, registration: api.registerTool(tool) };
}`;
const MANIFEST = {
  name: "second",
  publisher: "test",
  version: "1.0.0",
  engines: { vscode: "^1.106.0" },
  activationEvents: ["onStartupFinished"],
  main: "main.js",
  extensionKind: ["workspace"],
  extensionDependencies: ["ask-agent.ask-agent"],
};

describe("another extension", () => {
  let model;
  let editor;

  before(async () => {
    model = await modelServer();
    const stdin = { contents: SOURCE, resolveDir: ROOT };
    const [main] = buildSync({ stdin, bundle: true, platform: "node", external: ["vscode"], write: false }).outputFiles;
    const second = tempFolder({ "package.json": JSON.stringify(MANIFEST), "main.js": main.text });
    editor = await startEditor({ files: { "a.txt": "old\n" }, env: model.env, extensions: [second] });
    await editor.evaluate(async (vscode) => void (await vscode.extensions.getExtension("test.second").activate()));
  });
  after(() => Promise.all([editor?.close(), model.close()]));
  afterEach(() => assert.deepEqual(model.rejected, []));

  it("registers a tool, which the agent calls through the gate", async () => {
    model.script(call("weather", { city: "Oslo" }), "The sky is clear.");
    await editor.send("How is Oslo?");
    assert.match(await editor.answer("Allow"), /weather.*Oslo/s);
    await editor.chat.getByText("The sky is clear.").first().waitFor();
    assert.equal(model.last.results[0].text, '{"city":"Oslo","sky":"clear"}');
    await editor.screenshot("registered-tool");
  });

  it("cannot take a name that is in use, and can take its tool back", async () => {
    const refusals = await editor.evaluate((vscode) => {
      const { api, tool, registration } = vscode.extensions.getExtension("test.second").exports;
      const messages = [];
      for (const name of ["weather", "Read"]) {
        try {
          api.registerTool({ ...tool, name });
        } catch (error) {
          messages.push(error.message);
        }
      }
      registration.dispose();
      return messages;
    });
    assert.deepEqual(
      refusals,
      ["weather", "Read"].map((name) => `Ask Agent already has a tool named ${name}.`),
    );
    model.script("No such tool now.");
    await editor.send("And now?");
    await editor.chat.getByText("No such tool now.").first().waitFor();
    assert.ok(!model.last.tools.includes("weather"));
  });

  it("runs an agent of its own, and is given the library and nothing else", async () => {
    model.script(call("Read", { file_path: "a.txt" }), ({ results }) => results[0].text);
    const { text, names } = await editor.evaluate(async (vscode, cwd) => {
      const { api } = vscode.extensions.getExtension("test.second").exports;
      const agent = new api.Agent({ cwd });
      const { text } = await agent.prompt("Read it.").finally(() => agent.close());
      return { text, names: Object.keys(api).sort() };
    }, editor.folder);
    assert.match(text, /old/);
    assert.deepEqual(
      names,
      [...Object.keys(await import("../../src")).filter((name) => name !== "default"), "registerTool"].sort(),
    );
  });
});
