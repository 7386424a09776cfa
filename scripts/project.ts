import { spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";

export const ROOT = join(__dirname, "..");

/** What this checkout generates: test bundles, screenshots, logs, profiles. */
export const OUTPUT = join(ROOT, ".cache");

/** Downloads, shared by all checkouts. It is put in the environment so that it outlives a scratch HOME. */
process.env.ASK_AGENT_CACHE ??= join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "ask-agent");
export const CACHE: string = process.env.ASK_AGENT_CACHE;

/** A folder of the cache, filled by `fill` unless an earlier run got to its end. */
export async function cached(name: string, fill: (folder: string) => Promise<void>): Promise<string> {
  const folder = join(CACHE, name);
  const done = join(folder, ".installed");
  if (existsSync(done)) return folder;
  console.log(`Preparing ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  await fill(folder);
  writeFileSync(done, "");
  return folder;
}

/** Runs a program in the project's folder, or in `cwd`, with its output shown, and throws if it fails. */
export async function run(program: string, args: string[], env = process.env, cwd = ROOT): Promise<void> {
  const child = spawn(program, args, { cwd, env, stdio: ["ignore", "inherit", "inherit"] });
  const stop = (): boolean => child.kill();
  process.once("exit", stop);
  const [code] = await once(child, "exit").finally(() => process.off("exit", stop));
  if (code !== 0) throw new Error(`This failed: ${[program, ...args].join(" ")}`);
}

/** Runs a script of the project, or of a dependency, with the Node that runs this one. */
export function node(...args: string[]): Promise<void> {
  return run(process.execPath, args);
}

/** The path of the first of these programs that is on PATH. */
export function which(...names: string[]): string | undefined {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Makes a signal end this process the ordinary way, so that its "exit" listeners stop what it has started. */
export function exitOnSignals(): void {
  // A signal to the group comes twice, since the parent passes its own on. The second must find a listener too.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));
}

/** Runs a script's body, and reports a failure as one message. */
export function main(body: () => Promise<void>): void {
  exitOnSignals();
  body().catch((error: Error) => {
    console.error(error.message);
    process.exit(1);
  });
}
