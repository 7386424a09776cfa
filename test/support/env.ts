import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { tempFolder } from "./temp";

/** What a program needs in order to run at all. Keys, endpoints and proxies are not among it. */
const KEPT =
  /^(LANG|TERM|TMPDIR|TEMP|TMP|DISPLAY|XAUTHORITY|WAYLAND_DISPLAY|SYSTEMROOT|COMSPEC|PATHEXT|ASK_AGENT_.*)$/i;

const GIT_CONFIG = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n";

/** An environment with a new scratch HOME, in which nothing of the developer's own can be found. */
export function freshEnv(extra: Record<string, string> = {}): Record<string, string> {
  const home = tempFolder({ ".gitconfig": GIT_CONFIG });
  const folders = process.env.PATH.split(delimiter);
  const hasClaude = (folder) => ["claude", "claude.exe", "claude.cmd"].some((name) => existsSync(join(folder, name)));
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => KEPT.test(name))),
    PATH: folders.filter((folder) => !hasClaude(folder)).join(delimiter),
    // Otherwise the extension looks for Ollama and LM Studio on their usual ports.
    ASK_AGENT_LOCAL_SERVERS: "",
    HOME: home,
    USERPROFILE: home,
    ...(process.platform !== "win32" && { SHELL: "/bin/bash" }),
    ...extra,
  };
}
