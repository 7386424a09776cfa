// Runs scripts/<name>.ts, after installing the dependencies if any is missing. It must work without them.
import { spawn, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const { dependencies, devDependencies } = JSON.parse(readFileSync(`${root}package.json`, "utf8"));

if (Object.keys({ ...dependencies, ...devDependencies }).some((name) => !existsSync(`${root}node_modules/${name}`))) {
  // npm is a .cmd file on Windows, which only a shell can start.
  const { status } = spawnSync("npm ci --include=dev --ignore-scripts", { cwd: root, stdio: "inherit", shell: true });
  if (status !== 0) process.exit(status ?? 1);
}

const [name, ...args] = process.argv.slice(2);
const child = spawn(process.execPath, ["--import", "tsx", `scripts/${name}.ts`, ...args], {
  cwd: root,
  stdio: "inherit",
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
child.on("exit", (code) => process.exit(code ?? 1));
