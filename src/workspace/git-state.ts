import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { findProgram } from "./find";
import type { Workspace } from "./workspace";

const TIMEOUT_MS = 10_000;

export interface GitState {
  /** With its upstream, and how far the two are apart. */
  branch: string;
  /** As in a short status: two letters, a space and the path. */
  changed: string[];
  commits: string[];
}

/** Undefined outside a repository, and in an untrusted workspace. No program that the repository names is run. */
export async function gitState(workspace: Workspace, cwd: string): Promise<GitState | undefined> {
  const program = workspace.trusted() && inRepository(cwd) && findProgram("git");
  if (!program) return undefined;
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const git = async (command: string, off: string[] = []): Promise<string[]> => {
    const settings = ["core.fsmonitor", "core.quotePath", "color.status", ...off];
    const env: NodeJS.ProcessEnv = { ...workspace.shell.env(), GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "none" };
    // Unlike -c, this way takes a filter's name with "=" in it.
    for (const [index, key] of settings.entries()) {
      Object.assign(env, {
        [`GIT_CONFIG_KEY_${index}`]: key,
        [`GIT_CONFIG_VALUE_${index}`]: "",
        GIT_CONFIG_COUNT: `${index + 1}`,
      });
    }
    const args = ["--no-optional-locks", "-c", "core.hooksPath=/dev/null", ...command.split(" ")];
    const { code, stdout } = await workspace.processes.run(program, args, { cwd, env, signal });
    return code === 0 ? stdout.split("\n").filter(Boolean) : [];
  };
  const status = async (): Promise<string[]> => {
    const keys = await git("config --name-only --get-regexp ^filter[.]|^core[.]quotepath$");
    // A git that does not list the setting that it was just given is too old to have its filters switched off.
    if (!keys.includes("core.quotepath")) return [];
    return git("status --short --branch --no-renames --ignore-submodules=all -- .", keys);
  };
  const [[heading, ...changed], commits] = await Promise.all([
    status(),
    git("log -3 --no-color --no-show-signature --format=%h%x20%s"),
  ]);
  return heading === undefined ? undefined : { branch: heading.slice("## ".length), changed, commits };
}

function inRepository(folder: string): boolean {
  return existsSync(join(folder, ".git")) || (dirname(folder) !== folder && inRepository(dirname(folder)));
}
