import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { name, version } from "../package.json";
import { node, ROOT } from "./project";

export const VSIX = join(ROOT, `${name}-${version}.vsix`);

// Without a repository there is no address to rewrite the README's links to. The files they name are in the package.
const FLAGS = ["--no-dependencies", "--allow-missing-repository", "--no-rewrite-relative-links"];

export async function packageExtension(): Promise<void> {
  await node("esbuild.mjs");
  const args = ["node_modules/@vscode/vsce/vsce", "package", ...FLAGS, "--out", VSIX];
  await promisify(execFile)(process.execPath, args, { cwd: ROOT });
  console.log(`Packaged ${VSIX} (${Math.round(statSync(VSIX).size / 1000)} KB)`);
}
