import { debuglog } from "node:util";
import type { Host } from "../ports";
import { KEY_VARIABLES } from "../providers/presets";
import { childEnv, localShell } from "../workspace/program";
import { nodeFiles } from "./files";

/** A shorter "key" is a placeholder for a local server, and may equal any variable by chance. */
const SHORTEST_KEY = 8;

/**
 * The ports on plain Node. Whoever runs a program in a folder has chosen to trust it. No child process gets a variable
 * that holds one of `keys`, since a key that is given as an option often comes from one whose name we cannot know.
 */
export function nodeHost(roots: string[], keys: unknown[] = []): Host {
  const real = keys.filter((key) => typeof key === "string").filter((key) => key.length >= SHORTEST_KEY);
  const holdsKey = (name: string): boolean => real.some((key) => process.env[name]?.includes(key));
  const shell = localShell(() => childEnv([...KEY_VARIABLES, ...Object.keys(process.env).filter(holdsKey)]));
  const debug = debuglog("ask-agent");
  const write = (message: string): void => debug("%s", message);
  return { files: nodeFiles(roots), shell, log: { info: write, warn: write, error: write }, trusted: () => true };
}
