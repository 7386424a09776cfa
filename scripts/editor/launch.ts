// Starts either kind of editor on a profile: a folder that holds its settings, state and extensions.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Installation } from "./install";

export interface Server {
  url: string;
  process: ChildProcess;
  stop(): Promise<void>;
}

/** The program and arguments that start the editor on a profile. */
export function commandLine(editor: Installation, profile: string): [string, ...string[]] {
  const folders = [`--user-data-dir=${join(profile, "data")}`, `--extensions-dir=${join(profile, "extensions")}`];
  if (editor.kind === "desktop") {
    const asRoot = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
    return [editor.program, ...folders, ...asRoot];
  }
  return [editor.node, editor.entry, ...folders, `--config=${join(profile, "code-server.yaml")}`];
}

export async function installExtension(
  editor: Installation,
  profile: string,
  vsix: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  let [program, ...args] = [...commandLine(editor, profile), "--install-extension", vsix, "--force"];
  if (editor.kind === "desktop") {
    program = (await import("@vscode/test-electron")).resolveCliPathFromVSCodeExecutablePath(program);
  }
  // On Windows the command line tool is a .cmd file, which only a shell can start.
  const shell = process.platform === "win32";
  if (shell) [program, ...args] = [`"${program}"`, ...args.map((arg) => `"${arg}"`)];
  await promisify(execFile)(program, args, { env: { ...env, EXTENSIONS_GALLERY: "{}" }, shell });
}

/** Starts code-server on loopback. It ends, with all that it has started, when this process does. */
export async function startServer(
  editor: Installation,
  profile: string,
  flags: string[],
  env: NodeJS.ProcessEnv,
  port = 0,
): Promise<Server> {
  const [program, ...args] = commandLine(editor, profile);
  args.push(`--bind-addr=127.0.0.1:${port}`, "--disable-telemetry", "--disable-update-check", ...flags);
  const child = spawn(program, args, { env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const exited = once(child, "exit");
  const killGroup = (): void => {
    try {
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {
      // The group has already ended.
    }
  };
  process.once("exit", killGroup);

  const url = await new Promise<string>((resolve, reject) => {
    let output = "";
    const read = (chunk: Buffer): void => {
      output = (output + chunk).slice(-4000);
      const address = /HTTP server listening on (http:\/\/\S+\/)/.exec(output)?.[1];
      if (address) resolve(address);
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
    exited.then(() => reject(new Error(`code-server ended before it listened:\n${output}`)), reject);
  });
  const stop = async (): Promise<void> => {
    process.off("exit", killGroup);
    killGroup();
    await exited;
  };
  return { url, process: child, stop };
}
