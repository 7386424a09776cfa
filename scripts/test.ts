// npm test, and npm run test:<level> [-- files] [--grep text]. The last line is always "N passed, N failed".
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { tempFolder } from "../test/support/temp";
import { installSandbox } from "./editor/install";
import { prepareEditor } from "./editor/prepare";
import { main, node, ROOT } from "./project";

interface Count {
  passed: number;
  failed: number;
}

/** The folders of `test/` that a command runs, where they are not just the one of its name. */
const LEVELS: Record<string, string[]> = {
  all: ["unit", "host", "e2e"],
  current: ["host", "e2e"],
  windows: ["powershell", "windows"],
};
const WITHOUT_EDITOR = ["unit", "powershell", "windows"];

/** What `test:windows` runs on Windows' Node beside its own folder. The other unit tests need a POSIX shell or git. */
const PORTABLE = ["files/files", "changes/write", "changes/undo", "chats/stored-chats", "chats/released-chats"];

const total: Count = { passed: 0, failed: 0 };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { grep: { type: "string", short: "g" }, bail: { type: "boolean" } },
});
const [level = "all", ...files] = positionals;

function testFiles(name: string): string[] {
  const folder = join(ROOT, "test", name);
  const all = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  const paths = all.filter((file) => file.endsWith(".test.ts")).map((file) => join(folder, file));
  if (name === "windows") paths.push(...PORTABLE.map((file) => join(ROOT, "test/unit", `${file}.test.ts`)));
  if (files.length === 0) return paths.sort();
  return files.map((file) => resolve(file)).filter((file) => paths.includes(file));
}

/** A step that is not a test counts only when it fails. */
async function step(name: string, body: () => Promise<void>): Promise<boolean> {
  console.log(`\n== ${name}`);
  try {
    await body();
    return true;
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    total.failed++;
    return false;
  }
}

/** Runs mocha one way or another, and reads what its reporter has counted. */
async function counted(start: (countFile: string) => Promise<void>): Promise<Count> {
  const countFile = join(tempFolder(), "count.json");
  const error = await start(countFile).catch((error: Error) => error);
  if (!existsSync(countFile)) throw new Error(`mocha ended before it had run the tests. ${error?.message ?? ""}`);
  const count: Count = JSON.parse(readFileSync(countFile, "utf8"));
  return { ...count, failed: Math.max(count.failed, error ? 1 : 0) };
}

async function mocha(name: string, paths: string[]): Promise<Count> {
  if (name === "host") return (await import("./host-tests")).runHostTests(paths, values);
  if (name === "windows" && process.platform !== "win32") {
    const { mochaUnderWine } = await import("./wine");
    return counted((countFile) => mochaUnderWine(paths, values, countFile));
  }
  const flags = [
    ...(name === "unit" ? [] : ["--timeout=120000"]),
    ...(values.grep ? ["--grep", values.grep] : []),
    ...(values.bail ? ["--bail"] : []),
  ];
  const args = ["node_modules/mocha/bin/mocha.js", "--reporter=test/support/reporter.ts", ...flags, ...paths];
  return counted((countFile) => node(...args, `--reporter-option=countFile=${countFile}`));
}

async function runLevel(name: string): Promise<void> {
  const paths = testFiles(name);
  if (paths.length === 0) return;
  await step(`${name} tests`, async () => {
    const { passed, failed } = await mocha(name, paths);
    total.passed += passed;
    total.failed += failed;
  });
}

main(async () => {
  const levels = LEVELS[level] ?? [level];
  const unknown = files.find((file) => !levels.flatMap(testFiles).includes(resolve(file)));
  if (unknown) throw new Error(`${unknown} is not a test file in test/${levels.join(", test/")}.`);

  if (level === "all" && files.length === 0 && !values.grep) {
    await step("lint", () => node("node_modules/@biomejs/biome/bin/biome", "check", "--error-on-warnings"));
    await step("types", () => node("node_modules/typescript/bin/tsc"));
  }
  await step("the sandbox's programs", installSandbox);
  const needEditor = levels.filter((name) => !WITHOUT_EDITOR.includes(name) && testFiles(name).length > 0);
  for (const name of levels.filter((name) => WITHOUT_EDITOR.includes(name))) await runLevel(name);
  const release = level === "current" ? "current" : "pinned";
  if (needEditor.length > 0 && (await step("package and install", () => prepareEditor(release)))) {
    for (const name of needEditor) await runLevel(name);
  }
  console.log(`\n${total.passed} passed, ${total.failed} failed`);
  process.exit(total.failed > 0 || total.passed === 0 ? 1 : 0);
});
