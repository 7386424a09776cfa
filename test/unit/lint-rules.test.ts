import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../scripts/project";
import { tempFolder } from "../support/temp";

const imports = (path) => `import { a } from "${path}";\nexport const b = a;\n`;

const REFUSED = {
  "src/agent/up.ts": imports("../tools/read"),
  "src/changes/deep/up.ts": imports("../../agent/events"),
  "src/tools/lazy.ts": 'export const load = () => import("../chats/chat");\n',
  "src/util.ts": imports("./ports"),
  "src/cli/editor.ts": imports("../editor/log"),
  "src/chats/vscode.ts": imports("vscode"),
  "src/agent/sdk.ts": imports("openai"),
  "src/webview/value.ts": imports("../agent/events"),
  "src/mcp/type-one.ts": 'import type { B } from "./type-two";\nexport type A = B[];\n',
  "src/mcp/type-two.ts": 'import type { A } from "./type-one";\nexport type B = { a: A };\n',
  "src/mcp/one.ts": imports("./two"),
  "src/mcp/two.ts": imports("./one"),
  "src/workspace/bare.ts": "export function one() {\n  return 1;\n}\n",
};

const ALLOWED = {
  "src/tools/down.ts": imports("../agent/events"),
  "src/mcp/oauth/sibling.ts": imports("../tools"),
  "src/editor/vscode.ts": imports("vscode"),
  "src/webview/shared.ts": imports("../view/protocol"),
  "src/webview/types.ts": 'import type { A } from "../agent/events";\nexport type B = A;\n',
};

describe("the lint rules", () => {
  it("refuse imports against the layers, cycles and missing return types, and nothing else", () => {
    const config = ["biome.json", "scripts/rules.grit", ".gitignore"].map((name) => [
      name,
      readFileSync(join(ROOT, name)),
    ]);
    const cwd = tempFolder({ ...Object.fromEntries(config), ...REFUSED, ...ALLOWED });
    const args = [join(ROOT, "node_modules/@biomejs/biome/bin/biome"), "lint", "--reporter=github", "src"];
    const { stdout } = spawnSync(process.execPath, args, { cwd, encoding: "utf8" });
    const flagged = new Set(stdout.match(/src\/[\w/-]+\.ts(?=,)/g));
    assert.deepEqual([...flagged].sort(), Object.keys(REFUSED).sort());
  });
});
