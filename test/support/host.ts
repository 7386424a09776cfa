// For tests in test/host, which run inside the extension host as an extension beside the packaged one.
import { createRequire } from "node:module";
import { join } from "node:path";
import { format } from "node:util";
import * as vscode from "vscode";

declare const PROJECT_ROOT: string;

/** The project's folder. The tests are bundled, so `__dirname` does not lead there. */
export const ROOT = PROJECT_ROOT;

/** The real context of the extension that the tests run as: secrets, state and storage folders. */
export let context: vscode.ExtensionContext;

/** The scratch workspace folder, which all the test files share. */
export const workspace = vscode.workspace.workspaceFolders[0].uri;

export function hostTests(load: () => void) {
  return (extensionContext: vscode.ExtensionContext) => {
    context = extensionContext;
    return (options, print) => runMocha(load, options, print);
  };
}

async function runMocha(load, options, print) {
  const { Mocha } = createRequire(join(ROOT, "package.json"))("mocha");
  globalThis.printToTerminal = (...args) => print(format(...args));
  Mocha.reporters.Base.consoleLog = globalThis.printToTerminal;
  const mocha = new Mocha({ timeout: 60_000, slow: 2000, color: false, ...options });
  mocha.suite.emit("pre-require", globalThis, "host tests", mocha);
  load();
  let runner: Mocha.Runner;
  await new Promise((resolve) => {
    runner = mocha.run(resolve);
    // Mocha would blame the running test for a stray rejection in any other extension.
    process.off("unhandledRejection", runner.unhandled);
  });
  return { passed: runner.stats.passes, failed: runner.stats.failures };
}
