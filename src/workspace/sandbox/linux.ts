import { type ChildProcess, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { logged, within } from "../../util";
import { findProgram } from "../find";
import { posixStarter } from "../script";
import { entriesOf, realPathOf, statOf } from "./disk";
import { MEND } from "./mending";
import { cacheFolders, isReplaced, mountOptions, type Private, programFolders } from "./mounts";
import {
  type Enclosure,
  isWithin,
  type Launch,
  type Layout,
  type Plain,
  type Scope,
  type Surroundings,
} from "./policy";
import { Ports, RELAY } from "./ports";
import { httpProxy, proxyVariables } from "./proxy";

// bubblewrap is called directly. sandbox-runtime gives each command a network of its own, so that none can reach the
// server of another, allows all Unix sockets or none, and leaves its mount points in the project.

const SYSTEM_FOLDERS = ["/usr/bin", "/bin"];
const FOLDER_PREFIX = "ask-agent-sandbox-";
const START_MS = 10_000;
const CLOSE_MS = 1000;

/**
 * The first process of the chat's namespaces. It collects orphans, and no command can kill it. When its input ends, as
 * it does however we die, the kernel ends every process in there.
 */
const KEEPER = "echo ready; until (read _; true); do :; done";
/**
 * Lays a private layer over each cache. bubblewrap has an option for that only from 0.11, which few systems have.
 * Where the kernel or the file system refuses, that cache starts empty.
 */
const OVERLAYS = `for n; do
  mount -n -t overlay -o "userxattr,lowerdir=lower-$n,upperdir=upper-$n,workdir=work-$n" overlay "cache-$n" 2> /dev/null &
done; wait; cd /`;
/** Runs bubblewrap, and then removes the private folder, in which Go and the overlays leave read-only folders. */
const CLEANER = `folder=$1; shift; "$@"; exec > /dev/null 2>&1; ${MEND}; chmod -R u+rwX "$folder"; rm -rf "$folder"`;

export interface Programs {
  bwrap: string;
  nsenter: string;
}

/** Throws an error that says what to install. */
export function findPrograms(): Programs {
  const [bwrap, nsenter] = ["bwrap", "nsenter"].map((name) => findProgram(name, SYSTEM_FOLDERS));
  if (bwrap && nsenter) return { bwrap, nsenter };
  const name = bwrap ? "util-linux" : "bubblewrap";
  throw new Error(`${name} is not installed. Install it, such as with \`sudo apt install ${name}\`.`);
}

/** `caches` are the folders that commands get a private copy of. */
export async function openLinux(around: Surroundings, caches = cacheFolders()): Promise<Enclosure> {
  const programs = findPrograms();
  const real = caches.flatMap((path) => {
    try {
      mkdirSync(path, { recursive: true });
    } catch (error) {
      logged(around.log, "No cache for the sandbox")(error);
    }
    return realPathOf(path) ?? [];
  });
  return new Namespaces(programs, await startKeeper(programs, [...new Set(real)]), around);
}

/** No hard link leads from one mount to another. uv would warn of that, and pnpm would start a store in the project. */
function copyingFromCaches(roots: string[]): Record<string, string> {
  const store = join(homedir(), ".local/share/pnpm/store");
  // npm warns of a variable that it does not know.
  const pnpm = roots.some((root) => statOf(join(root, "pnpm-lock.yaml")));
  return { UV_LINK_MODE: "copy", ...(pnpm && { npm_config_store_dir: store, pnpm_config_store_dir: store }) };
}

interface Keeper {
  child: ChildProcess;
  pid: number;
  folder: string;
  own: Omit<Private, "texts">;
}

async function startKeeper({ bwrap }: Programs, cachePaths: string[]): Promise<Keeper> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), FOLDER_PREFIX)));
  const made = (name: string, mode = 0o700): string => {
    mkdirSync(join(folder, name), { mode });
    return join(folder, name);
  };
  const caches = new Map(cachePaths.map((path, index) => [path, made(`cache-${index}`)]));
  const own = { temp: made("tmp"), noFolder: made("no-folder", 0), noFile: join(folder, "no-file"), caches };
  writeFileSync(own.noFile, "", { mode: 0 });
  const numbers = cachePaths.map((path, index) => {
    // By a link, since a comma or a colon in the path would end the option.
    symlinkSync(path, join(folder, `lower-${index}`));
    for (const name of ["upper", "work"]) made(`${name}-${index}`);
    return String(index);
  });
  const options = [
    ...["--unshare-user", "--unshare-net", "--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL"],
    // For the overlays. They hold only in this user namespace, and each command gets one of its own below it.
    ...["--cap-add", "CAP_SYS_ADMIN", "--cap-add", "CAP_DAC_OVERRIDE"],
    ...["--dev-bind", "/", "/", "--proc", "/proc", "--chdir", folder, "--info-fd", "3"],
  ];
  const keeper = ["/bin/sh", "-c", `${OVERLAYS}; ${KEEPER}`, "sh", ...numbers];
  // Not among the workspace's processes, whose watchdog would end it before it has cleaned up.
  const child = spawn("/bin/sh", ["-c", CLEANER, "sh", folder, bwrap, ...options, ...keeper], {
    cwd: "/",
    env: { PATH: [...SYSTEM_FOLDERS, "/run/current-system/sw/bin"].join(":") },
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  const [input, ...outputs] = child.stdio.filter((stream) => stream instanceof Socket);
  input?.on("error", () => {});
  let said = "";
  const started = new Promise<number>((resolve, reject) => {
    const hear = (text: string): void => {
      said += text;
      const pid = /"child-pid": (\d+)\D/.exec(said)?.[1];
      if (pid && said.includes("ready\n")) resolve(Number(pid));
    };
    for (const output of outputs) output.setEncoding("utf8").on("data", hear);
    child.on("error", reject).on("close", () => reject(new Error(/bwrap: .*/.exec(said)?.[0] ?? said.trim())));
  });
  const pid = await within(START_MS, started);
  for (const handle of [child, input, ...outputs]) handle?.unref();
  if (pid) return { child, pid, folder, own };
  input?.end();
  throw new Error("bubblewrap did not answer");
}

/** The commands of a chat share a network, a list of processes and a temp folder. Each has its own view of the files. */
class Namespaces implements Enclosure {
  readonly folder: string;
  private network: Promise<{ ports: Ports; proxy: number }> | undefined;
  /** The machine's temporary files that commands have named. Their mount points stay, so they are shown from then on. */
  private readonly borrowed = new Set<string>();

  constructor(
    private readonly programs: Programs,
    private readonly keeper: Keeper,
    private readonly around: Surroundings,
  ) {
    this.folder = keeper.folder;
  }

  alive(): boolean {
    const { exitCode, signalCode } = this.keeper.child;
    return exitCode === null && signalCode === null;
  }

  async launch({ shell, script, cwd, env }: Plain, layout: Layout, scope: Scope): Promise<Launch> {
    const { own } = this.keeper;
    const network = scope.readOnly ? undefined : await this.openNetwork();
    // Reading the ports takes the kernel some milliseconds, which pass while bubblewrap mounts.
    const ready = network?.ports.leadOut().catch(logged(this.around.log, "No local ports for the sandbox"));
    for (const path of scope.named.filter((path) => isReplaced(path) && isWithin(path, "/tmp") && statOf(path))) {
      const isOwn = scope.written.includes(path) || statOf(join(own.temp, path.slice("/tmp".length)));
      if (!isOwn && !scope.roots.some((root) => isWithin(path, root))) this.borrowed.add(path);
    }
    const texts = new Map([...layout.replaced].map(([path, text]) => [path, this.fileWith(text)]));
    const shown = [...programFolders(env), ...layout.shown, ...this.borrowed];
    const guarded = { ...layout, hidden: [...layout.hidden, ...this.foldersIn(layout.writable)] };
    const { starter, variables: carriers } = posixStarter(script);
    const variables = {
      ...copyingFromCaches(scope.roots),
      ...env,
      ...(network && proxyVariables(network.proxy)),
      TMPDIR: "/tmp",
      XDG_RUNTIME_DIR: "/tmp",
      ...carriers,
    };
    const options = [
      ...["--unshare-user", "--cap-drop", "ALL", ...mountOptions(guarded, { ...own, texts }, shown)],
      // As options, so that a variable such as LD_PRELOAD has no say in the programs that set the sandbox up.
      ...Object.entries(variables).flatMap(([name, value]) => (value === undefined ? [] : ["--setenv", name, value])),
      ...["--chdir", cwd, "--block-fd", "4"],
    ];
    const bwrap = [this.programs.bwrap, "--args", "3", shell, "-c", starter];
    return {
      file: this.programs.nsenter,
      args: this.enter(["--mount", "--pid", "--ipc"], bwrap),
      env: {},
      inputs: [Promise.resolve(`${options.join("\0")}\0`), Promise.resolve(ready).then(() => "go")],
    };
  }

  async servers(): Promise<Map<number, number>> {
    return (await this.network)?.ports.leadIn() ?? new Map();
  }

  async close(): Promise<void> {
    const { child } = this.keeper;
    const ended = this.alive() ? once(child, "exit") : Promise.resolve();
    child.stdin?.end();
    // A network that could not be opened has been reported to its command.
    (await this.network?.catch(() => undefined))?.ports.close();
    await within<unknown>(CLOSE_MS, ended);
  }

  /** The private folders of all chats, if a command could write them. What lies in them is run unconfined. */
  private foldersIn(writable: string[]): string[] {
    const temp = dirname(this.folder);
    if (!writable.some((path) => isWithin(temp, path))) return [];
    return entriesOf(temp).flatMap(({ name }) => (name.startsWith(FOLDER_PREFIX) ? [join(temp, name)] : []));
  }

  private enter(namespaces: string[], command: string[]): string[] {
    return [
      "--target",
      String(this.keeper.pid),
      "--user",
      "--net",
      ...namespaces,
      "--preserve-credentials",
      ...command,
    ];
  }

  private openNetwork(): Promise<{ ports: Ports; proxy: number }> {
    const { processes, connections, env } = this.around;
    const open = async (): Promise<{ ports: Ports; proxy: number }> => {
      // It stays out of the chat's list of processes, where `pkill node` would end it.
      const { child } = processes.start(this.programs.nsenter, this.enter([], [process.execPath, "-e", RELAY]), {
        cwd: "/",
        env: { ELECTRON_RUN_AS_NODE: "1" },
        stdio: ["ignore", "ignore", "ignore", "ipc"],
      });
      const ports = new Ports(this.keeper.pid, child, connections);
      child.once("exit", () => {
        this.network = undefined;
      });
      return { ports, proxy: await ports.serveProxy(httpProxy(connections, env())) };
    };
    this.network ??= open();
    return this.network;
  }

  private fileWith(text: string): string {
    const path = join(this.folder, createHash("sha1").update(text).digest("hex"));
    if (!statOf(path)) writeFileSync(path, text);
    return path;
  }
}
