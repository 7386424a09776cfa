import { accessSync, constants, statSync } from "node:fs";
import { isAbsolute, posix, win32 } from "node:path";

/** A relative path never counts, since it could name a file of the project. */
export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return isAbsolute(path) && statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Where a program of one of these names could be on PATH, in the order in which to look. */
export function onPath(names: string[], env = process.env, platform = process.platform): string[] {
  const paths = platform === "win32" ? win32 : posix;
  const list = (platform === "win32" ? windowsVariable(env, "PATH") : env.PATH) ?? "";
  // Windows allows quotes around a folder.
  const folders = (platform === "win32" ? list.replaceAll('"', "") : list)
    .split(paths.delimiter)
    .filter(paths.isAbsolute);
  return folders.flatMap((folder) => names.map((name) => paths.join(folder, name)));
}

/** Looks in `folders`, and then on PATH. */
export function findProgram(name: string, folders: string[] = []): string | undefined {
  const file = process.platform === "win32" ? `${name}.exe` : name;
  return [...folders.map((folder) => `${folder}/${file}`), ...onPath([file])].find(isProgram);
}

/** The file that a command's name means. Left to itself, Windows would first look in the project for `npx.cmd`. */
export function windowsProgram(name: string, env = process.env): string | undefined {
  if (/[/\\]/.test(name)) return name;
  const endings = (windowsVariable(env, "PATHEXT") ?? ".com;.exe;.bat;.cmd").toLowerCase().split(";").filter(Boolean);
  const names = endings.includes(win32.extname(name).toLowerCase()) ? [name] : endings.map((ending) => name + ending);
  return onPath(names, env).find(isProgram);
}

export function systemFolder(): string {
  return win32.join(process.env.SystemRoot ?? "C:\\Windows", "System32");
}

/** The editor writes drive letters in lower case. Started in `c:`, Node loads modules twice, and Vitest finds no suites. */
export function nativePath(path: string): string {
  return /^[a-z]:/.test(path) ? win32.normalize(path.charAt(0).toUpperCase() + path.slice(1)) : path;
}

/** A copy of Windows' environment has "Path". Of several spellings, Node passes on the first in this order. */
function windowsVariable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const spellings = Object.keys(env).filter((key) => key.toUpperCase() === name);
  return env[spellings.sort()[0] ?? name];
}
