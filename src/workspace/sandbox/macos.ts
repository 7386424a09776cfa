import { mkdir, mkdtemp, realpath, rm } from "node:fs/promises";
import { join } from "node:path";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { posixStarter } from "../script";
import { type Enclosure, isWithin, type Surroundings } from "./policy";
import { listen, portOf } from "./ports";
import { httpProxy, proxyVariables } from "./proxy";

/** Seatbelt cannot put one folder in another's place, so these send the package managers to private caches. */
const CACHE_VARIABLES = [
  ...["XDG_CACHE_HOME", "npm_config_cache", "YARN_GLOBAL_FOLDER", "YARN_CACHE_FOLDER", "BUN_INSTALL_CACHE_DIR"],
  ...["PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR", "GOCACHE", "GOMODCACHE", "CARGO_HOME"],
];

/** Uses the library's profile but not its manager, of which a process has only one, where each chat needs its own. */
export async function openMacOS({ connections, env }: Surroundings): Promise<Enclosure> {
  const server = await listen("127.0.0.1", 0);
  if (!server) throw new Error("its proxy could not be started");
  server.on("connection", httpProxy(connections, env())).unref();
  // The usual temp folder has so long a name that few sockets' paths would fit below it.
  const folder = await realpath(await mkdtemp("/tmp/ask-agent-"));
  const temp = join(folder, "tmp");
  await mkdir(temp);
  const caches = Object.fromEntries(CACHE_VARIABLES.map((name) => [name, join(temp, "caches", name)]));

  return {
    folder,
    alive: () => true,
    async launch({ shell, script, env }, { writable, locked, hidden, replaced }, { readOnly }) {
      const { starter, variables } = posixStarter(script);
      const command = wrapCommandWithSandboxMacOS({
        command: starter,
        binShell: shell,
        needsNetworkRestriction: true,
        allowLocalBinding: !readOnly,
        allowUnixSockets: [temp],
        readConfig: { denyOnly: [] },
        // Unlike those in `denyOnly`, these are never taken for patterns.
        degradeToDenyPaths: [...hidden, ...replaced.keys()],
        writeConfig: {
          allowOnly: [temp, ...writable, "/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd", "/dev/dtracehelper"],
          // Here a denial always wins, so none may hold a folder that is meant to be writable.
          denyWithinAllow: [...locked, ...hidden].filter((path) => !writable.some((it) => isWithin(it, path))),
        },
      });
      const own = { ...caches, ...proxyVariables(portOf(server)), TMPDIR: temp, TMPPREFIX: join(temp, "zsh") };
      return { file: "/bin/sh", args: ["-c", command], env: { ...env, ...own, ...variables }, inputs: [] };
    },
    servers: async () => new Map(),
    async close() {
      server.close();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
