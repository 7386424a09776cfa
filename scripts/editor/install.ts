// Finds an editor and a browser, and installs them if they are missing. Only this step uses the network.
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CACHE, run, which } from "../project";

export type Installation = { kind: "desktop"; program: string } | { kind: "code-server"; folder: string };

/** The same release on both routes. */
const DESKTOP_VERSION = "1.114.0";
const CODE_SERVER_VERSION = "4.114.0";

/** Desktop VS Code where it can be shown and downloaded, otherwise code-server. ASK_AGENT_EDITOR picks one. */
export async function installEditor(): Promise<Installation> {
  const wanted = process.env.ASK_AGENT_EDITOR;
  if (wanted === "desktop") return installDesktop();
  if (wanted && wanted !== "code-server") throw new Error("Set ASK_AGENT_EDITOR to desktop or to code-server.");
  if (!wanted && hasScreen()) {
    try {
      return await installDesktop();
    } catch (error) {
      console.log(`Desktop VS Code could not be downloaded (${error}). Using code-server.`);
    }
  }
  const folder = await installFromCondaForge("code-server", CODE_SERVER_VERSION);
  return { kind: "code-server", folder };
}

export function hasScreen(): boolean {
  return process.platform !== "linux" || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);
}

async function installDesktop(): Promise<Installation> {
  const { downloadAndUnzipVSCode } = await import("@vscode/test-electron");
  const program = await downloadAndUnzipVSCode({ version: DESKTOP_VERSION, cachePath: CACHE, timeout: 5000 });
  return { kind: "desktop", program };
}

/** Installs a conda-forge package into the cache, once, and gives its folder. `spec` may name a build as well. */
export async function installFromCondaForge(name: string, spec: string): Promise<string> {
  const folder = join(CACHE, `${name}-${spec.replace(/[^\w.]+/g, "-")}`);
  const done = join(folder, ".installed");
  if (existsSync(done)) return folder;
  const conda = which("micromamba", "mamba", "conda");
  if (!conda) {
    throw new Error(`${name} comes from conda-forge. Install micromamba, mamba or conda, then run this again.`);
  }
  console.log(`Installing ${name} from conda-forge into ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(CACHE, { recursive: true });
  await run(conda, ["create", "-qy", "-p", folder, "--override-channels", "-c", "conda-forge", `${name}=${spec}`]);
  writeFileSync(done, "");
  return folder;
}

/** The path of a Chromium. As root on Debian, a missing one is installed. */
export async function installBrowser(): Promise<string> {
  const found = process.env.ASK_AGENT_BROWSER ?? which("chromium", "chromium-browser", "google-chrome");
  if (found) return found;
  const advice = "Install Chromium with your system's package manager, or set ASK_AGENT_BROWSER to its path.";
  await installFromApt(["chromium", "fonts-dejavu-core"], advice);
  return "/usr/bin/chromium";
}

/** What the sandbox needs on Linux. */
export async function installSandbox(): Promise<void> {
  if (process.platform !== "linux" || (which("bwrap") && which("nsenter"))) return;
  const advice = "Install bubblewrap and util-linux with your system's package manager.";
  await installFromApt(["bubblewrap", "util-linux"], advice);
}

async function installFromApt(packages: string[], otherwise: string): Promise<void> {
  if (process.getuid?.() !== 0 || !which("apt-get")) throw new Error(otherwise);
  console.log(`Installing ${packages.join(" and ")} from the system's packages`);
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  await run("apt-get", ["update", "-qq"], env);
  await run("apt-get", ["install", "-qqy", "--no-install-recommends", ...packages], env);
}
