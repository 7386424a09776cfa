// Finds an editor and a browser, and installs them if they are missing. Only this step uses the network.
import { existsSync, rmdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { CACHE, cached, run, which } from "../project";

export type Installation = { kind: "desktop"; program: string } | { kind: "code-server"; node: string; entry: string };

/** `pinned` is what `npm test` runs on. */
export type Release = "pinned" | "current";

const DESKTOP_VERSIONS = { pinned: "1.114.0", current: "stable" };
const CODE_SERVER_VERSIONS = { pinned: "4.114.0", current: "4.151.0" };

/** Packages of its VS Code whose pinned versions not every registry serves. No test depends on what they do. */
const REPLACED_DEPENDENCIES = [
  "@vscode/diff=0.0.2-154",
  "@vscode/proxy-agent=0.46.0",
  "@microsoft/copilot-sdk=npm:@github/copilot-sdk@1.0.34",
];

/** Desktop VS Code where it can be shown and downloaded, otherwise code-server. ASK_AGENT_EDITOR picks one. */
export async function installEditor(desktop: Release, server = desktop): Promise<Installation> {
  const wanted = process.env.ASK_AGENT_EDITOR;
  if (wanted === "desktop") return installDesktop(desktop);
  if (wanted && wanted !== "code-server") throw new Error("Set ASK_AGENT_EDITOR to desktop or to code-server.");
  if (!wanted && hasScreen()) {
    try {
      return await installDesktop(desktop);
    } catch (error) {
      console.log(`Desktop VS Code could not be downloaded (${error}). Using code-server.`);
    }
  }
  if (server === "current") return buildCodeServer(CODE_SERVER_VERSIONS.current);
  const folder = await installFromCondaForge("code-server", CODE_SERVER_VERSIONS.pinned);
  // The wrapper script in bin/ splits arguments at spaces.
  const entry = join(folder, "share/code-server/out/node/entry.js");
  return { kind: "code-server", node: join(folder, "bin/node"), entry };
}

export function hasScreen(): boolean {
  return process.platform !== "linux" || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);
}

async function installDesktop(release: Release): Promise<Installation> {
  const { downloadAndUnzipVSCode } = await import("@vscode/test-electron");
  const program = await downloadAndUnzipVSCode({ version: DESKTOP_VERSIONS[release], cachePath: CACHE, timeout: 5000 });
  return { kind: "desktop", program };
}

/** From its makers' npm package, which is newer than conda-forge's. Its native modules are compiled here. */
async function buildCodeServer(version: string): Promise<Installation> {
  const node = await installFromCondaForge("nodejs", "24");
  const folder = await cached(`code-server-npm-${version}`, async (folder) => {
    if (process.platform === "linux" && !(which("g++") && existsSync("/usr/include/krb5.h"))) {
      await installFromApt(["g++", "make", "libkrb5-dev"], "Install a C++ compiler, make and Kerberos' headers.");
    }
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_(?!config_registry)/.test(name))),
      PATH: join(node, "bin") + delimiter + process.env.PATH,
      CPLUS_INCLUDE_PATH: join(node, "include"),
      npm_config_nodedir: node,
      npm_config_legacy_peer_deps: "true",
    };
    const npm = (cwd: string, ...args: string[]): Promise<void> => run("npm", [...args, "--loglevel=error"], env, cwd);
    await npm(folder, "pack", `code-server@${version}`);
    await run("tar", ["-xzf", `code-server-${version}.tgz`, "--strip-components=1"], env, folder);
    const replaced = REPLACED_DEPENDENCIES.map((entry) => `dependencies.${entry}`);
    await npm(join(folder, "lib/vscode"), "pkg", "set", ...replaced);
    await npm(folder, "pkg", "delete", "devDependencies");
    await npm(folder, "install");
  });
  return { kind: "code-server", node: join(node, "bin/node"), entry: join(folder, "out/node/entry.js") };
}

/** Installs a conda-forge package into the cache, once, and gives its folder. `spec` may name a build as well. */
export function installFromCondaForge(name: string, spec: string, platform?: "win-64"): Promise<string> {
  const label = [name, spec.replace(/[^\w.]+/g, "-"), ...(platform ? [platform] : [])].join("-");
  return cached(label, async (folder) => {
    const conda = which("micromamba", "mamba", "conda");
    if (!conda) {
      throw new Error(`${name} comes from conda-forge. Install micromamba, mamba or conda, then run this again.`);
    }
    // It refuses a folder that it has not made.
    rmdirSync(folder);
    const source = ["--override-channels", "-c", "conda-forge", ...(platform ? ["--platform", platform] : [])];
    const env = { ...process.env, ...(platform && { CONDA_OVERRIDE_WIN: "10" }) };
    await run(conda, ["create", "-qy", "-p", folder, ...source, `${name}=${spec}`], env);
  });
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

export async function installFromApt(packages: string[], otherwise: string): Promise<void> {
  if (process.getuid?.() !== 0 || !which("apt-get")) throw new Error(otherwise);
  console.log(`Installing ${packages.join(" and ")} from the system's packages`);
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  await run("apt-get", ["update", "-qq"], env);
  await run("apt-get", ["install", "-qqy", "--no-install-recommends", ...packages], env);
}
