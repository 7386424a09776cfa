import { existsSync } from "node:fs";
import { win32 } from "node:path";
import type { Shell, ShellProgram } from "../ports/shell";
import { onPath } from "./find";
import type { Processes } from "./processes";
import { scriptLaunch } from "./script";

/** The user's shell if it is one that the gate can read, and otherwise the nearest thing to bash. */
export function findShell(env = process.env, platform = process.platform, exists = existsSync): ShellProgram {
  const first = (candidates: string[]): string | undefined => candidates.find((path) => exists(path));

  if (platform === "win32") {
    // The bash.exe on PATH is usually WSL's, which sees other files. Git's lies beside the folder of git.exe.
    const gitFolders = onPath(["git.exe"], env, platform).flatMap((git) =>
      exists(git) ? [win32.join(git, "..", "..")] : [],
    );
    const installs = [...gitFolders, win32.join(env.ProgramFiles ?? "C:\\Program Files", "Git")];
    const gitBash = first(installs.map((folder) => win32.join(folder, "bin", "bash.exe")));
    if (gitBash) return { path: gitBash, dialect: "bash" };
    const builtIn = win32.join(env.SystemRoot ?? "C:\\Windows", "System32/WindowsPowerShell/v1.0/powershell.exe");
    return { path: first(onPath(["pwsh.exe"], env, platform)) ?? builtIn, dialect: "powershell" };
  }
  const own = env.SHELL && /^\/.*\b(bash|zsh)$/.test(env.SHELL) ? [env.SHELL] : [];
  const path = first([...own, ...onPath(["bash"], env, platform), "/bin/bash"]);
  return path ? { path, dialect: path.endsWith("zsh") ? "zsh" : "bash" } : { path: "/bin/sh", dialect: "sh" };
}

export function quoteForShell(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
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
  return { env, program: () => (found ??= find()) };
}

/** For the prompt, such as "bash 5.2" or "Windows PowerShell 5.1". */
export async function describeShell(shell: Shell, processes: Processes): Promise<string> {
  const program = shell.program();
  const { path, dialect } = program;
  if (dialect === "sh") return "POSIX sh (not bash)";
  const { args, env } =
    dialect === "powershell"
      ? scriptLaunch(program, '"$($PSVersionTable.PSVersion)"', shell.env())
      : { args: ["--version"], env: shell.env() };
  const answer = await processes.run(path, args, { env, signal: AbortSignal.timeout(5000) }).catch(() => undefined);
  const version = /\d+\.\d+/.exec(answer?.stdout ?? "")?.[0] ?? "";
  if (dialect !== "powershell") return `${path.endsWith(".exe") ? "Git Bash" : dialect} ${version}`.trim();
  return isWindowsPowerShell(program) ? `Windows PowerShell ${version}` : `PowerShell ${version}`;
}

/** The old one that comes with Windows, which lacks `&&` and `||`. */
export function isWindowsPowerShell({ path }: ShellProgram): boolean {
  return /powershell\.exe$/i.test(path);
}
