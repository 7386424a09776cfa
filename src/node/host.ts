import type { Host } from "../ports";
import { nodeFiles } from "./files";
import { nodeShell } from "./shell";

/** The ports on plain Node. Whoever runs a program in a folder has chosen to trust it. */
export function nodeHost(roots: string[]): Host {
  return { files: nodeFiles(roots), shell: nodeShell(), trusted: () => true };
}
