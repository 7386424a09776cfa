// A real model writes wherever it likes, so the whole agent runs under bubblewrap, and not only its commands.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";

const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc"];
/** Where the scratch folder appears inside. It is the same for every task, so that prompts are too. */
export const INSIDE = "/tmp/task";

export interface Confinement {
  /** Further folders that can be read. */
  readable?: string[];
  /** Keeps the machine's network, for a model that is not on this machine. */
  network?: boolean;
  input?: string;
  seconds?: number;
}

/** Runs a command in the scratch folder's `project`. It sees the system's programs, no home folder and no network. */
export async function confined(scratch: string, command: string[], options: Confinement = {}) {
  const { readable = [], network = false, input = "", seconds = 120 } = options;
  const nodeFolder = dirname(process.execPath);
  const args = [
    ["--unshare-all", ...(network ? ["--share-net"] : []), "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
    ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--dir", "/tmp/home"],
    ...[...SYSTEM, dirname(nodeFolder), ...readable].map((folder) => ["--ro-bind-try", folder, folder]),
    network ? ["--ro-bind-try", "/run/systemd/resolve", "/run/systemd/resolve"] : [],
    ["--bind", scratch, INSIDE, "--chdir", join(INSIDE, "project"), "--remount-ro", "/"],
  ].flat();
  const env = {
    PATH: `${nodeFolder}:/usr/local/bin:/usr/bin:/bin`,
    HOME: "/tmp/home",
    SHELL: "/bin/bash",
    LANG: "C.UTF-8",
    PYTHONDONTWRITEBYTECODE: "1",
  };
  const child = spawn("bwrap", [...args, ...command], { env, timeout: seconds * 1000, killSignal: "SIGKILL" });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      output += text;
    });
  }
  // A command that reads no input may be gone before it is written.
  child.stdin.on("error", () => {}).end(input);
  const [code] = await once(child, "close");
  return { ok: code === 0, output };
}
