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
  // A copy of Windows' environment has it as "Path".
  const key = Object.keys(env).find((name) => (platform === "win32" ? name.toUpperCase() : name) === "PATH");
  const folders = (env[key ?? "PATH"] ?? "").split(paths.delimiter).filter(paths.isAbsolute);
  return folders.flatMap((folder) => names.map((name) => paths.join(folder, name)));
}

/** Looks in `folders`, and then on PATH. */
export function findProgram(name: string, folders: string[] = []): string | undefined {
  const file = process.platform === "win32" ? `${name}.exe` : name;
  return [...folders.map((folder) => `${folder}/${file}`), ...onPath([file])].find(isProgram);
}
