// Runs tests on Windows' own Node, under Wine.
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import { tempFolder } from "../test/support/temp";
import { installFromApt, installFromCondaForge } from "./editor/install";
import { cached, ROOT, run, which } from "./project";

/** Wine shows this system's files as the drive Z. */
function onWindows(path: string): string {
  return `Z:${path.replaceAll("/", "\\")}`;
}

function wineEnv(folder: string): NodeJS.ProcessEnv {
  const prefix = join(folder, "prefix");
  return { PATH: process.env.PATH, LANG: "C.UTF-8", HOME: folder, WINEPREFIX: prefix, WINEDEBUG: "-all" };
}

/** Leaves the counts in `countFile`, as test/support/reporter.ts does. */
export async function mochaUnderWine(files: string[], options: object, countFile: string): Promise<void> {
  if (!which("wine")) await installFromApt(["wine", "wine64"], "Install Wine with your system's package manager.");
  const node = await installFromCondaForge("nodejs", "22", "win-64");
  const msys = await installFromCondaForge("m2-bash", "5.2", "win-64");
  const env = wineEnv(
    await cached("wine-prefix", async (folder) => {
      await run("wine", ["winecfg", "-v", "win10"], wineEnv(folder));
      await run("wineserver", ["-w"], wineEnv(folder));
    }),
  );
  // Laid out as Git for Windows is, so that the product finds it by itself.
  const git = tempFolder({ "cmd/git.exe": "" });
  symlinkSync(join(msys, "Library/usr/bin"), join(git, "bin"));

  const reporterOption = { countFile: onWindows(countFile) };
  const job = { files: files.map(onWindows), options: { ...options, reporterOption }, compiled: compileAll() };
  const jobFile = join(tempFolder({ "job.json": JSON.stringify(job) }), "job.json");
  const args = [join(node, "node.exe"), "test/support/wine.cjs", onWindows(jobFile)];
  const WINEPATH = [node, join(git, "cmd")].map(onWindows).join(";");
  // The server is that of our own prefix. It fails if it has ended by itself.
  await run("wine", args, { ...env, WINEPATH }).finally(() => run("wineserver", ["-k"], env).catch(() => {}));
}

/** The code of each TypeScript file, by its path in Windows. tsx needs esbuild, which does not run under Wine. */
function compileAll(): Record<string, string> {
  const paths = ["src", "scripts", "test"].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" }).map((file) => join(ROOT, folder, file)),
  );
  const options = { loader: "ts", format: "cjs", target: "node22", supported: { "dynamic-import": false } } as const;
  const compile = (path: string): string =>
    transformSync(readFileSync(path, "utf8"), { ...options, sourcefile: path, sourcemap: "inline" }).code;
  return Object.fromEntries(
    paths.filter((path) => path.endsWith(".ts")).map((path) => [onWindows(path), compile(path)]),
  );
}
