// Builds dist/: the extension, the library, the terminal front, the SDKs that they share, and the panel.
import { rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { notices } from "./scripts/notices.mjs";

/** Big packages. Each gets one file in dist/vendor/, which is not even parsed until the code that needs it loads. */
const VENDORS = {
  "@anthropic-ai/sdk": "anthropic",
  "@anthropic-ai/sandbox-runtime": "sandbox-runtime",
  openai: "openai",
  "openid-client": "openid-client",
  "@modelcontextprotocol/client": "mcp-client",
  "@modelcontextprotocol/server": "mcp-server",
  "@babel/parser": "babel",
  "@mdream/js": "mdream",
  marked: "marked",
  yaml: "yaml",
};

const root = dirname(fileURLToPath(import.meta.url));
const common = { absWorkingDir: root, bundle: true, metafile: true, legalComments: "none", logLevel: "warning" };
const node = {
  ...common,
  platform: "node",
  format: "cjs",
  target: "node20.19",
  // jsonc-parser's "main" is a UMD file whose requires esbuild cannot follow.
  mainFields: ["module", "main"],
  // Libraries look at it to tell a browser from Node, and the editor logs each such look as our error.
  define: { navigator: "undefined" },
};

/** The import paths in use, by vendor. A package's subpaths share one bundle so that they share its classes. */
const imported = new Map();

const vendorPlugin = {
  name: "vendor",
  setup(plugin) {
    plugin.onResolve({ filter: new RegExp(`^(${Object.keys(VENDORS).join("|")})(/|$)`) }, ({ path }) => ({
      path,
      namespace: "vendor",
    }));
    plugin.onResolve({ filter: /./, namespace: "vendor" }, ({ path }) => ({ path, external: true }));
    plugin.onLoad({ filter: /./, namespace: "vendor" }, ({ path }) => {
      const [, name] = Object.entries(VENDORS).find(([prefix]) => `${path}/`.startsWith(`${prefix}/`));
      imported.set(name, new Set(imported.get(name)).add(path));
      return { contents: `module.exports = { __esModule: true, ...require("./vendor/${name}.js")["${path}"] };` };
    });
  },
};

function buildProgram(entry, name, options) {
  return build({
    ...node,
    entryPoints: [entry],
    outfile: `dist/${name}.js`,
    plugins: [vendorPlugin],
    sourcemap: true,
    // Names stay, for the stack traces in users' logs and for profiles.
    minifySyntax: true,
    minifyWhitespace: true,
    lineLimit: 200,
    ...options,
  });
}

function buildVendor([name, paths]) {
  const contents = [...paths].sort().map((path) => `export * as "${path}" from "${path}";`);
  return build({
    ...node,
    stdin: { contents: contents.join("\n"), resolveDir: root },
    outfile: `dist/vendor/${name}.js`,
    minify: true,
    // The SDKs put their classes' names into errors and headers.
    keepNames: true,
  });
}

function buildPanel() {
  return build({
    ...common,
    entryPoints: { main: "src/webview/main.tsx", highlight: "src/webview/markdown/highlight.ts" },
    // Splitting would add a shared chunk, and with it one more trip before the panel can start.
    external: ["./highlight.js"],
    outdir: "dist/webview",
    format: "esm",
    target: "es2022",
    minify: true,
    loader: { ".ttf": "file" },
    alias: { react: "preact/compat", "react-dom": "preact/compat", "react/jsx-runtime": "preact/jsx-runtime" },
    assetNames: "[name]",
  });
}

try {
  for (const folder of ["vendor", "webview"]) await rm(`${root}/dist/${folder}`, { recursive: true, force: true });
  const ours = await Promise.all([
    buildProgram("src/extension.ts", "extension", { external: ["vscode"] }),
    buildProgram("src/index.ts", "index"),
    buildProgram("src/cli/main.ts", "cli", { banner: { js: "#!/usr/bin/env node" } }),
    buildPanel(),
  ]);
  const results = [...ours, ...(await Promise.all([...imported].map(buildVendor)))];
  const text = await notices(
    root,
    results.map((result) => result.metafile),
  );
  await writeFile(`${root}/dist/THIRD-PARTY-NOTICES.txt`, text);
} catch (error) {
  // esbuild has already printed its own errors.
  if (!error.errors) throw error;
  process.exitCode = 1;
}
