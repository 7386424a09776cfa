// Bundles test/host/*.test.ts as an extension of their own, and runs them in one real extension host.
import { startEditor } from "../test/support/editor";
import { bundleExtension } from "../test/support/editor/extension";
import { ROOT } from "./project";

export async function runHostTests(
  files: string[],
  options: { grep?: string; bail?: boolean },
): Promise<{ passed: number; failed: number }> {
  const load = files.map((file) => `require(${JSON.stringify(file)});`).join("");
  const contents = `exports.activate = require("./test/support/host").hostTests(() => { ${load} });`;
  // The extension host's own console cannot be redirected.
  const define = { PROJECT_ROOT: JSON.stringify(ROOT), "console.log": "globalThis.printToTerminal" };
  const extension = await bundleExtension("host-tests", {}, { stdin: { contents, resolveDir: ROOT }, define });

  const editor = await startEditor({ extensions: [extension], chat: false });
  try {
    const count = await editor.evaluate(async (vscode, options, print) => {
      const runMocha = await vscode.extensions.getExtension("test.host-tests").activate();
      return runMocha(options, print);
    }, options);
    if (count.failed > 0) console.log(`Screenshot: ${await editor.screenshot("failed-host-tests")}`);
    return count;
  } finally {
    await editor.close();
  }
}
