import { tmpdir } from "node:os";

/** A drive as Git Bash, Cygwin and Windows' long form write it: `/c`, `/cygdrive/c` and `//?/c:`. */
const OTHER_DRIVE = /^(?:\/cygdrive|\/proc\/cygdrive)?\/([a-z])(?:\/|$)|^\/\/[?.]\/([a-z]):(?:\/|$)/i;

/** The path that Windows has for one that a command would use or print. Both have forward slashes. */
export function fromGitBash(path: string): string {
  return path.replace(OTHER_DRIVE, "$1$2:/").replace(/^\/tmp(?=\/|$)/, () => tmpdir().replaceAll("\\", "/"));
}
