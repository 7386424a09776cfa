// Plain JavaScript, because esbuild.mjs imports it without a TypeScript loader.
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";

/** src/providers/prices.json is derived from this package's data. */
const DATA = ["node_modules/@pydantic/genai-prices"];

/** The licence of every package that has code or a font in the bundles that these esbuild metafiles describe. */
export async function notices(root, metafiles) {
  const folders = metafiles
    .flatMap((metafile) => Object.values(metafile.outputs))
    .flatMap((output) => Object.entries(output.inputs))
    .filter(([, input]) => input.bytesInOutput > 0)
    .flatMap(([path]) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const sections = await Promise.all([...new Set([...folders, ...DATA])].map((folder) => notice(join(root, folder))));
  return ["Ask Agent includes the following software.\n", ...new Set(sections.sort())].join(`\n${"=".repeat(80)}\n`);
}

async function notice(folder) {
  const { name, version, license } = JSON.parse(await readFile(join(folder, "package.json"), "utf8"));
  const files = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  const texts = await Promise.all(files.map((file) => readFile(join(folder, file), "utf8")));
  return [`${name} ${version} (${license})\n`, ...texts].join("\n");
}
