// Bundles test/host/*.test.ts as an extension of their own, and runs them in one real extension host.
import { join } from "node:path";
import { build } from "esbuild";
import { startEditor } from "../test/support/editor";
import { writeFiles } from "../test/support/temp";
import { OUTPUT, ROOT } from "./project";

const MANIFEST = {
  name: "host-tests",
  publisher: "test",
  version: "1.0.0",
  engines: { vscode: "^1.106.0" },
  main: "main.js",
};

export async function runHostTests(
  files: string[],
  options: { grep?: string; bail?: boolean },
): Promise<{ passed: number; failed: number }> {
  const extension = writeFiles(join(OUTPUT, "host-tests"), { "package.json": JSON.stringify(MANIFEST) });
  const load = files.map((file) => `require(${JSON.stringify(file)});`).join("");
  await build({
    stdin: {
      contents: `exports.activate = require("./test/support/host").hostTests(() => { ${load} });`,
      resolveDir: ROOT,
    },
    outfile: join(extension, "main.js"),
    bundle: true,
    platform: "node",
    mainFields: ["module", "main"],
    external: ["vscode"],
    // The extension host's own console cannot be redirected.
    define: { PROJECT_ROOT: JSON.stringify(ROOT), "console.log": "globalThis.printToTerminal" },
    logLevel: "warning",
  });

  const editor = await startEditor({ extensions: [extension], chat: false });
  try {
    const count = await editor.evaluate(
      async (vscode, options, print) =>
        (await vscode.extensions.getExtension("test.host-tests").activate())(options, print),
      { ...options },
    );
    if (count.failed > 0) console.log(`Screenshot: ${await editor.screenshot("failed-host-tests")}`);
    return count;
  } finally {
    await editor.close();
  }
}
