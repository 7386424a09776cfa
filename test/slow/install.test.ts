import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ROOT } from "../../scripts/project";
import { call, modelServer } from "../support/model-server";
import { npm } from "../support/npm";
import { startProgram } from "../support/program";
import { tempFolder, writeFiles } from "../support/temp";

const PROGRAM = `
const shout = defineTool({
  name: "shout",
  description: "Shouts",
  input: z.object({ text: z.string().describe("What to shout"), times: z.number().default(2) }),
  readOnly: true,
  run: ({ text, times }) => text.toUpperCase().repeat(times),
});
new Agent({ tools: [shout], approve: ({ calls }) => calls[0]?.name === "Edit" })
  .prompt("Edit it.")
  .then(({ reason }) => console.log(reason));
`;
const ESM = `import { Agent, defineTool } from "ask-agent";\nimport * as z from "zod";\n${PROGRAM}`;
const CJS = `const { Agent, defineTool } = require("ask-agent");\nconst z = require("zod");\n${PROGRAM}`;
const TYPED = `${ESM}
import type { ExtensionApi } from "ask-agent";
export const register = (api: ExtensionApi) => [api.registerTool(shout), new api.Agent()];
// @ts-expect-error
new Agent({ permissionMode: "sometimes" });
// @ts-expect-error
defineTool({ name: "a", description: "", input: z.object({ n: z.number() }), run: ({ n }) => n.toUpperCase() });
// @ts-expect-error
new Agent().prompt("").then(({ reason }) => reason === "finished");
`;
const TSCONFIG = {
  compilerOptions: { strict: true, noEmit: true, module: "nodenext", types: [], skipLibCheck: false },
};

describe("the package, installed outside the checkout", function () {
  this.timeout(600_000);
  let model;
  let repository;

  before(async () => {
    model = await modelServer();
    // A copy of the files as they are now, so that nothing is built in the checkout.
    repository = tempFolder();
    const listed = execFileSync("git", ["ls-files", "-coz", "--exclude-standard"], { cwd: ROOT, encoding: "utf8" });
    for (const name of listed.split("\0").filter((name) => name && existsSync(join(ROOT, name)))) {
      cpSync(join(ROOT, name), join(repository, name));
    }
    for (const args of ["init -q", "add -A", "commit -qm Copy"])
      execFileSync("git", args.split(" "), { cwd: repository });
  });
  after(() => model.close());

  async function check(source, zod) {
    const cwd = tempFolder({
      "package.json": "{}",
      "tsconfig.json": JSON.stringify(TSCONFIG),
      "esm.mjs": ESM,
      "cjs.cjs": CJS,
      "typed-esm.mts": TYPED,
      "typed-cjs.cts": TYPED,
    });
    await npm(cwd, "install", source, zod, "@types/node@20");
    const run = async (program, ...args) => {
      const { code, stdout, stderr } = await startProgram(program, args, { cwd, env: model.env, input: "" }).ended;
      assert.equal(code, 0, stdout + stderr);
      return stdout;
    };
    const edit = async (...command) => {
      writeFiles(cwd, { "a.txt": "old\n" });
      model.script(
        call("Read", { file_path: "a.txt" }),
        call("Edit", { file_path: "a.txt", old_string: "old", new_string: "new" }),
        "Edited.",
      );
      const stdout = await run(...command);
      assert.equal(readFileSync(join(cwd, "a.txt"), "utf8"), "new\n");
      return stdout;
    };

    for (const file of ["esm.mjs", "cjs.cjs"]) {
      model.reset();
      model.script(call("shout", { text: 1 }), call("shout", { text: "hi" }));
      assert.equal(await edit(process.execPath, file), "done\n");
      assert.match(model.requests[1].results[0].text, /Invalid input for shout.*expected string/s);
      assert.equal(model.requests[2].results[0].text, "HIHI");
      const { properties, required } = model.last.body.tools.at(-1).input_schema;
      assert.deepEqual([properties.text, required], [{ type: "string", description: "What to shout" }, ["text"]]);
    }
    const bin = join(cwd, "node_modules/.bin/ask-agent");
    assert.equal(await edit(bin, "-p", "Edit it.", "--permission-mode", "acceptEdits"), "Edited.\n");
    model.script("An example.");
    assert.match(await run(process.execPath, "node_modules/ask-agent/docs/examples/simple.mjs"), /^An example\.\ndone/);
    await run(process.execPath, join(ROOT, "node_modules/typescript/bin/tsc"));
    assert.deepEqual(model.rejected, []);
  }

  it("edits a file and type-checks from npm pack, beside the oldest zod 4", async () => {
    const modules = join(repository, "node_modules");
    symlinkSync(join(ROOT, "node_modules"), modules, "junction");
    const printed = await npm(repository, "pack").finally(() => rmSync(modules));
    await check(join(repository, printed.split("\n").at(-1)), "zod@4.0.0");
  });

  it("does the same from a git URL, beside the newest zod 4", () => check(`git+${pathToFileURL(repository)}`, "zod@4"));
});
