import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { posix, win32 } from "node:path";
import { promisify } from "node:util";
import type { Shell, ShellProgram } from "../ports/shell";

/** The user's shell if it is one that the gate can read, and otherwise the nearest thing to bash. */
export function findShell(env = process.env, platform = process.platform, exists = existsSync): ShellProgram {
  const paths = platform === "win32" ? win32 : posix;
  // A relative entry would find a program in whatever folder is current.
  const folders = (env.PATH ?? "").split(paths.delimiter).filter(paths.isAbsolute);
  const onPath = (name: string): string[] => folders.map((folder) => paths.join(folder, name));
  const first = (candidates: string[]): string | undefined => candidates.find((path) => exists(path));

  if (platform === "win32") {
    // The bash.exe on PATH is usually WSL's, which sees other files. Git's lies beside the folder of git.exe.
    const gitFolders = onPath("git.exe").flatMap((git) => (exists(git) ? [paths.join(git, "..", "..")] : []));
    const installs = [...gitFolders, paths.join(env.ProgramFiles ?? "C:\\Program Files", "Git")];
    const gitBash = first(installs.map((folder) => paths.join(folder, "bin", "bash.exe")));
    if (gitBash) return { path: gitBash, dialect: "bash" };
    const builtIn = paths.join(env.SystemRoot ?? "C:\\Windows", "System32/WindowsPowerShell/v1.0/powershell.exe");
    return { path: first(onPath("pwsh.exe")) ?? builtIn, dialect: "powershell" };
  }
  const own = env.SHELL && /^\/.*\b(bash|zsh)$/.test(env.SHELL) ? [env.SHELL] : [];
  const path = first([...own, ...onPath("bash"), "/bin/bash"]);
  return path ? { path, dialect: path.endsWith("zsh") ? "zsh" : "bash" } : { path: "/bin/sh", dialect: "sh" };
}

/** The arguments that make a shell run `script`, whole, and exit with its code. */
export function shellArgs({ dialect }: ShellProgram, script: string): string[] {
  if (dialect !== "powershell") return ["-c", "--", script];
  // Left alone, PowerShell turns every failure into code 1, and says nothing about a syntax error at the top level.
  const checked = `${script}\nif (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 } }`;
  const setUp = "$ProgressPreference = 'SilentlyContinue'; [Console]::OutputEncoding = [Text.UTF8Encoding]::new()";
  const whole = `${setUp}; Invoke-Expression ${quoteForPowerShell(checked)}`;
  // Encoding keeps the script clear of Windows' own quoting.
  const encoded = Buffer.from(whole, "utf16le").toString("base64");
  return ["-NoProfile", "-NonInteractive", "-OutputFormat", "Text", "-EncodedCommand", encoded];
}

export function quoteForPowerShell(text: string): string {
  return `'${text.replace(/['‘’‚‛]/g, "$&$&")}'`;
}

/** `changes` applied to this process's environment, without `secrets`. A change to null removes a variable. */
export function childEnv(secrets: readonly string[], changes: Record<string, string | null> = {}): NodeJS.ProcessEnv {
  const fold = (name: string): string => (process.platform === "win32" ? name.toUpperCase() : name);
  const variables = new Map<string, [string, string | null | undefined]>();
  for (const entry of [...Object.entries(process.env), ...Object.entries(changes)])
    variables.set(fold(entry[0]), entry);
  for (const name of secrets) variables.delete(fold(name));
  return Object.fromEntries([...variables.values()].flatMap(([name, value]) => (value == null ? [] : [[name, value]])));
}

/** The part of the shell port that is the same everywhere. Nothing is looked up until it is needed. */
export function localShell(env: () => NodeJS.ProcessEnv, find: () => ShellProgram = findShell): Shell {
  let found: ShellProgram | undefined;
  let description: Promise<string> | undefined;
  const program = (): ShellProgram => (found ??= find());
  return { env, program, describe: () => (description ??= describe(program(), env())), workspaceSetsEnv: () => false };
}

async function describe(program: ShellProgram, env: NodeJS.ProcessEnv): Promise<string> {
  const { path, dialect } = program;
  if (dialect === "sh") return "POSIX sh (not bash)";
  const args = dialect === "powershell" ? shellArgs(program, '"$($PSVersionTable.PSVersion)"') : ["--version"];
  const answer = await promisify(execFile)(path, args, { env, timeout: 5000, windowsHide: true }).catch(
    () => undefined,
  );
  const version = /\d+\.\d+/.exec(answer?.stdout ?? "")?.[0] ?? "";
  if (dialect !== "powershell") return `${path.endsWith(".exe") ? "Git Bash" : dialect} ${version}`.trim();
  return isWindowsPowerShell(program) ? `Windows PowerShell ${version}` : `PowerShell ${version}`;
}

/** The old one that comes with Windows, which lacks `&&` and `||`. */
export function isWindowsPowerShell({ path }: ShellProgram): boolean {
  return /powershell\.exe$/i.test(path);
}
