import { join } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { OUTPUT } from "../../../scripts/project";
import { writeFiles } from "../temp";

/** Bundles TypeScript as an extension `test.<name>` under .cache, and gives the folder for `startEditor`. */
export async function bundleExtension(name: string, manifest: object, options: BuildOptions): Promise<string> {
  const identity = { name, publisher: "test", version: "1.0.0", engines: { vscode: "^1.106.0" }, main: "main.js" };
  const folder = writeFiles(join(OUTPUT, name), { "package.json": JSON.stringify({ ...identity, ...manifest }) });
  await build({
    outfile: join(folder, "main.js"),
    bundle: true,
    platform: "node",
    mainFields: ["module", "main"],
    external: ["vscode"],
    logLevel: "warning",
    ...options,
  });
  return folder;
}
