import { existsSync } from "node:fs";
import { delimiter, dirname, join, sep } from "node:path";
import type { ProjectEnv } from "../ports/shell";
import { quoteForShell } from "./program";
import type { Workspace } from "./workspace";

const WINDOWS = process.platform === "win32";
const MAX_WORDS = 200;

/** The Python environment and the packages' programs of the project that `cwd` is in. Undefined if it has neither. */
export function projectEnv({ shell }: Workspace, cwd: string, relative: string | undefined): ProjectEnv | undefined {
  if (relative === undefined) return undefined;
  const depth = relative === "" ? 0 : relative.split("/").length;
  const folders = Array.from({ length: depth + 1 }, (_, up) => join(cwd, "../".repeat(up), "."));
  const selected = shell.interpreter?.(cwd);
  // The editor names an environment by its folder or by its interpreter.
  const chosen = selected ? [selected, dirname(selected), dirname(dirname(selected))] : [];
  const own = folders.flatMap((folder) => [join(folder, ".venv"), join(folder, "venv")]);
  const isVenv = (folder: string): boolean => existsSync(join(folder, "pyvenv.cfg"));
  const python = [...chosen, ...own].find((folder) => isVenv(folder) || existsSync(join(folder, "conda-meta")));
  const pythonPrograms = !python ? [] : WINDOWS ? [join(python, "Scripts"), python] : [join(python, "bin")];
  const programs = [...pythonPrograms, ...folders.map((folder) => join(folder, "node_modules", ".bin"))];
  const first = programs.filter((folder) => !folder.includes(delimiter) && existsSync(folder));
  const variables = python ? { [isVenv(python) ? "VIRTUAL_ENV" : "CONDA_PREFIX"]: python } : {};
  return first.length > 0 ? { first, last: [], variables } : undefined;
}

/** The project's programs whose names are words of this command. */
export function programsNamed({ first }: ProjectEnv, command: string): string[] {
  const words = [...new Set(command.match(/(?<![\w./\\-])\w[\w.-]*(?![\w./\\-])/g))].slice(0, MAX_WORDS);
  const exists = (path: string): boolean => existsSync(path) || (WINDOWS && existsSync(`${path}.exe`));
  return words.flatMap((word) => first.map((folder) => join(folder, word)).find(exists) ?? []);
}

/** The folders that hold none of these programs come after the system's, and so replace none of its programs. */
export function narrowedTo(project: ProjectEnv, programs: string[]): ProjectEnv {
  const isUsed = (folder: string): boolean => programs.some((path) => path.startsWith(folder + sep));
  return { ...project, first: project.first.filter(isUsed), last: project.first.filter((folder) => !isUsed(folder)) };
}

/** The variables that change, from the command's own environment. */
export function projectVariables(
  { first, last, variables }: ProjectEnv,
  env: NodeJS.ProcessEnv,
): Record<string, string> {
  const key = Object.keys(env).find((name) => (WINDOWS ? name.toUpperCase() : name) === "PATH") ?? "PATH";
  return { ...variables, [key]: [...first, env[key], ...last].filter(Boolean).join(delimiter) };
}

/** For a confined command: set by its own shell, so that nothing which starts the sandbox looks in these folders. */
export function exportsOf(variables: Record<string, string>): string {
  return Object.entries(variables)
    .map(([name, value]) => `export ${name}=${quoteForShell(value)}; `)
    .join("");
}
