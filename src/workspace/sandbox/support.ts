import { once } from "node:events";
import type { Writable } from "node:stream";
import type { Log } from "../../ports";
import { messageOf, within } from "../../util";
import type { Processes } from "../processes";
import { Connections } from "./connections";
import { statOf, textOf } from "./disk";
import { findPrograms, openLinux } from "./linux";
import type { Enclosure, Launch, SandboxSettings, Surroundings } from "./policy";

const TRIAL_MS = 10_000;

/** Says whether commands can be confined on this machine. */
export class SandboxSupport {
  private trial: Promise<string | undefined> | undefined;

  constructor(
    private readonly processes: Processes,
    private readonly log: Log,
  ) {}

  /** Why there is no sandbox and how to get one, or undefined if there is. */
  async problem({ enabled }: SandboxSettings): Promise<string | undefined> {
    if (!enabled) return "The setting sandbox.enabled is off.";
    if (process.platform === "win32") return "Windows has none. Open the folder in WSL to get one.";
    if (process.platform !== "linux" && process.platform !== "darwin") return "It needs Linux or macOS.";
    try {
      // Looked for each time, so that installing them takes effect at once.
      if (process.platform === "linux") findPrograms();
    } catch (error) {
      return messageOf(error);
    }
    this.trial ??= this.confineNothing().then(
      () => undefined,
      (error) => {
        this.log.warn(`The sandbox cannot start: ${messageOf(error)}`);
        return `It cannot start (${messageOf(error)}). ${remedy()}`.trim();
      },
    );
    return this.trial;
  }

  /** Runs an empty command the way that any other would run. */
  private async confineNothing(): Promise<void> {
    const { processes, log } = this;
    const enclosure = await openEnclosure({ processes, log, connections: new Connections(), env: () => ({}) }, []);
    try {
      const plain = { shell: "/bin/sh", script: ":", cwd: "/", env: { PATH: "/usr/bin:/bin" } };
      const layout = { writable: [], locked: [], shown: [], hidden: [], replaced: new Map() };
      const launch = await enclosure.launch(plain, layout, { readOnly: true, roots: [], named: [], written: [] });
      const { child } = startLaunch(processes, launch, "/", "pipe");
      let said = "";
      child.stderr?.on("data", (text) => {
        said += text;
      });
      const [code] = (await within(TRIAL_MS, once(child, "close"))) ?? [];
      if (code !== 0) throw new Error(said.trim() || "no answer");
    } finally {
      void enclosure.close();
    }
  }
}

export async function openEnclosure(around: Surroundings, caches?: string[]): Promise<Enclosure> {
  return process.platform === "linux" ? openLinux(around, caches) : (await import("./macos")).openMacOS(around);
}

/** Starts a program with no input, and hands it the launch's further inputs. */
export function startLaunch(
  processes: Processes,
  { file, args, inputs, ...options }: Launch,
  cwd: string,
  output: number | "pipe",
): ReturnType<Processes["start"]> {
  const stdio = ["ignore" as const, output, output, ...inputs.map(() => "pipe" as const)];
  const owned = processes.start(file, args, { ...options, cwd, stdio });
  for (const [index, input] of inputs.entries()) {
    const stream = owned.child.stdio?.[3 + index] as Writable | undefined;
    // A program that has failed reads nothing, and says why itself.
    stream?.on("error", () => {});
    void input.then((text) => stream?.end(text, () => stream.destroy()));
  }
  return owned;
}

function remedy(): string {
  if (process.platform !== "linux") return "";
  if (statOf("/.dockerenv") || statOf("/run/.containerenv")) {
    return "A container needs --security-opt with seccomp=unconfined, apparmor=unconfined and systempaths=unconfined.";
  }
  if (textOf("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").trim() === "1") {
    return "AppArmor keeps bubblewrap from making namespaces. The manual's page on the sandbox has a profile that lets it.";
  }
  return "It needs user namespaces: check the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone.";
}
