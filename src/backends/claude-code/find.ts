import { homedir } from "node:os";
import { join } from "node:path";
import { ProviderError } from "../../agent/provider";
import { isProgram, onPath } from "../../workspace/find";

/** The first release that can take a message as plain text. Earlier ones read any `@file` in it, past our gate. */
const OLDEST = "2.1.248";
const INSTALL = "https://code.claude.com/docs/en/setup";
const WINDOWS = process.platform === "win32";
/** npm's claude.cmd is of no use: it goes through cmd.exe, which cuts an argument at its first line end. */
const NAMES = WINDOWS ? ["claude.exe", "node_modules/@anthropic-ai/claude-code/bin/claude.exe"] : ["claude"];

export interface FindOptions {
  /** The program itself. With it, nothing is searched. */
  path?: string;
  env?: NodeJS.ProcessEnv;
  /** The folders that are searched after PATH. `~/` stands for the home folder. */
  places?: string[];
}

/** An editor that was started from the desktop often has none of these on its PATH. */
const USUAL_PLACES = WINDOWS
  ? ["~/.local/bin", "~/AppData/Roaming/npm", "~/AppData/Local/Microsoft/WinGet/Links"]
  : ["~/.local/bin", "~/.claude/local", "~/.npm-global/bin", "/opt/homebrew/bin", "/usr/local/bin"];

/** Gives the path of the user's `claude` without running it, or throws an error that says what to do. */
export async function findClaudeCode(options: FindOptions = {}): Promise<string> {
  const { env = process.env, places = USUAL_PLACES } = options;
  const expand = (path: string): string =>
    /^~[/\\]/.test(path) ? join((WINDOWS ? env.USERPROFILE : env.HOME) ?? homedir(), path.slice(2)) : path;

  const named = options.path || env.ASK_AGENT_CLAUDE_PATH;
  if (named) {
    if (isProgram(expand(named))) return expand(named);
    const source = options.path ? "The Claude Code path" : "ASK_AGENT_CLAUDE_PATH";
    throw new ProviderError("request", `${source} is "${named}", which is not the full path of a program. Correct it.`);
  }
  const usual = places.flatMap((folder) => NAMES.map((name) => join(expand(folder), name)));
  const found = [...onPath(NAMES, env), ...usual].find(isProgram);
  if (found) return found;
  throw new ProviderError(
    "request",
    `Claude Code was not found. Install it (${INSTALL}), or give its path in askAgent.claudeCode.path or ASK_AGENT_CLAUDE_PATH.`,
  );
}

/** Takes what `claude --version` printed, and throws unless that is a release that we can drive. */
export function checkVersion(path: string, output: string): void {
  const version = /^(\d+\.\d+\.\d+)\S* \(Claude Code\)/m.exec(output)?.[1];
  if (!version) {
    throw new ProviderError("request", `${path} did not answer --version as Claude Code does. ${output.trim()}`.trim());
  }
  if (version.localeCompare(OLDEST, "en", { numeric: true }) < 0) {
    throw new Error(`Claude Code ${version} is too old: ${OLDEST} is needed. Run "claude update" in a terminal.`);
  }
}
