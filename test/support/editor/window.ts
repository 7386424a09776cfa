// Opens a window of the prepared editor as a Playwright page: desktop VS Code, or code-server in Chromium.
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { _electron, type Browser, chromium, type Page } from "playwright-core";
import { commandLine, startServer } from "../../../scripts/editor/launch";
import { prepared } from "../../../scripts/editor/prepare";
import { freshEnv } from "../env";

export interface WindowOptions {
  profile: string;
  /** A folder or a .code-workspace file. */
  open?: string;
  env: Record<string, string>;
  trusted: boolean;
  /** Runs in every frame before the frame's own scripts. */
  initScript: string;
  builtins: string[] | "all";
}

export interface Window {
  page: Page;
  close(): Promise<void>;
}

const SIZE = { width: 1280, height: 800 };

const LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost";

/** The other built-in extensions only add to the start-up time. */
const BUILTINS = `theme-defaults theme-seti javascript typescript-basics typescript-language-features json
  markdown-basics python ipynb node_modules`.split(/\s+/);

let browser: Promise<Browser> | undefined;

/** One for all the tests. Playwright ends it when this process ends. */
export function launchBrowser(): Promise<Browser> {
  const args = ["--disable-gpu", LOOPBACK_ONLY];
  browser ??= chromium.launch({ executablePath: prepared().browser, env: freshEnv(), args });
  return browser;
}

export function openWindow(options: WindowOptions): Promise<Window> {
  const flags = options.trusted ? ["--disable-workspace-trust"] : [];
  return prepared().editor.kind === "desktop" ? openDesktop(options, flags) : openInBrowser(options, flags);
}

async function openDesktop({ profile, open, env, initScript }: WindowOptions, flags: string[]): Promise<Window> {
  const [executablePath, ...args] = commandLine(prepared().editor, profile);
  args.push(...flags, "--skip-welcome", "--skip-release-notes", "--disable-updates", "--disable-telemetry");
  // Without the second flag the editor would take the developer's variables from a login shell.
  args.push("--use-inmemory-secretstorage", "--force-disable-user-env", LOOPBACK_ONLY, open ?? "--new-window");
  const app = await _electron.launch({ executablePath, args, env });
  await app.context().addInitScript(initScript);
  const page = await app.firstWindow();
  await page.setViewportSize(SIZE);
  return { page, close: () => app.close() };
}

async function openInBrowser(options: WindowOptions, flags: string[]): Promise<Window> {
  const { profile, open, env, builtins, initScript } = options;
  const { editor } = prepared();
  if (builtins !== "all") {
    const all = join(editor.entry, "../../../lib/vscode/extensions");
    const chosen = join(profile, "builtins");
    mkdirSync(chosen);
    for (const name of new Set([...BUILTINS, ...builtins])) symlinkSync(join(all, name), join(chosen, name));
    flags.push(`--builtin-extensions-dir=${chosen}`);
  }
  const [server, context] = await Promise.all([
    startServer(editor, profile, ["--auth=none", ...flags], { ...env, EXTENSIONS_GALLERY: "{}" }),
    launchBrowser().then((b) => b.newContext({ viewport: SIZE, permissions: ["clipboard-read", "clipboard-write"] })),
  ]);
  await context.addInitScript(initScript);
  const page = await context.newPage();
  const query = open ? { [open.endsWith(".code-workspace") ? "workspace" : "folder"]: open } : { ew: "true" };
  await page.goto(`${server.url}?${new URLSearchParams(query)}`, { waitUntil: "commit" });
  return {
    page,
    async close() {
      await server.stop();
      await context.close();
    },
  };
}
