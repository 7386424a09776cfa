// The real Claude Code for tests: a pinned copy of our own, never one that is found on the machine.
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CACHE } from "../../scripts/project";
import type { ModelServer } from "./model-server";
import { npm } from "./npm";
import { tempFolder, writeFiles } from "./temp";

const VERSION = "2.1.358";

/** Installs it into the cache, once, and gives the program's path. */
export async function installClaudeCode(): Promise<string> {
  const folder = join(CACHE, `claude-code-${VERSION}`);
  const done = join(folder, ".installed");
  if (!existsSync(done)) {
    mkdirSync(folder, { recursive: true });
    await npm(folder, "install", "--prefix=.", "--no-save", "--ignore-scripts", `@anthropic-ai/claude-code@${VERSION}`);
    writeFileSync(done, "");
  }
  const scope = join(folder, "node_modules/@anthropic-ai");
  const build = readdirSync(scope).find((name) => name.startsWith(`claude-code-${process.platform}-${process.arch}`));
  return join(scope, build, "claude");
}

/**
 * A script to name as the path of Claude Code. The product passes no key or address on, so the script sets those of
 * the scripted server, as a user's own wrapper for a gateway would. It also notes how it was started.
 */
export function wrapClaudeCode(program: string, model: ModelServer, { signedIn = true } = {}) {
  const home = tempFolder();
  const notes = tempFolder({ pids: "" });
  const script = `#!/bin/sh
if [ "$1" != --version ]; then
  env > '${notes}/env'
  printf '%s\\n' "$@" > '${notes}/arguments'
  echo $$ >> '${notes}/pids'
fi
export HOME='${home}' ANTHROPIC_BASE_URL='${model.url}' CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
${signedIn ? `export ANTHROPIC_API_KEY='${model.key}'` : ""}
exec '${program}' "$@"
`;
  const path = join(writeFiles(notes, { "claude-for-tests": script }), "claude-for-tests");
  chmodSync(path, 0o755);
  const noted = (name: string) => readFileSync(join(notes, name), "utf8");
  return { path, home, noted, pids: () => noted("pids").split("\n").filter(Boolean).map(Number) };
}
