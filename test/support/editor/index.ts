// Drives a real editor with the packaged extension in it.
import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { prepared } from "../../../scripts/editor/prepare";
import { OUTPUT } from "../../../scripts/project";
import { freshEnv } from "../env";
import { onFailure } from "../failures";
import { type Files, tempFolder } from "../temp";
import { until } from "../until";
import { NAME_HELPER, startBridge } from "./bridge";
import { createProfile } from "./profile";
import { openWindow } from "./window";

export interface EditorOptions {
  /** The files of a new workspace folder. */
  files?: Files;
  /** Existing folders to open instead: none gives an empty window, and several a multi-root workspace. */
  folders?: string[];
  /** User settings, by full name. */
  settings?: Record<string, unknown>;
  env?: Record<string, string>;
  trusted?: boolean;
  /** Folders of more extensions, each with a package.json. */
  extensions?: string[];
  /** More built-in extensions, such as "git" and "git-base". */
  builtins?: string[] | "all";
  /** False leaves the chat view closed. */
  chat?: boolean;
  /** False leaves Ask Agent out, for the benchmark's baseline. */
  askAgent?: boolean;
  /** Runs in the workbench and in every webview, before their own scripts. */
  inEveryFrame?: () => void;
}

export type Editor = Awaited<ReturnType<typeof startEditor>>;

/** A dialog takes no approval sooner than this after it has opened. */
const MOMENT_MS = 600;

const THEMES = {
  dark: ["Dark Modern", "vs-dark"],
  light: ["Light Modern", "vs"],
  contrast: ["Default High Contrast", "hc-black"],
};

function toOpen(folders: string[]): string | undefined {
  if (folders.length < 2) return folders[0];
  const workspace = JSON.stringify({ folders: folders.map((path) => ({ path })) });
  return join(tempFolder({ "test.code-workspace": workspace }), "test.code-workspace");
}

export async function startEditor(options: EditorOptions = {}) {
  const { settings = {}, trusted = true, builtins = [], askAgent = true } = options;
  const folders = options.folders ?? [tempFolder(options.files)];
  const bridge = await startBridge();
  const extensions = [bridge.extension, ...(askAgent ? [prepared().extension] : []), ...(options.extensions ?? [])];
  const profile = createProfile(settings, extensions, prepared().editor.kind === "code-server");
  // The editor is killed rather than closed, so its temporary files go where they are removed anyway.
  const env = freshEnv({ TMPDIR: tempFolder(), ...options.env });
  const initScript = `${NAME_HELPER}(${options.inEveryFrame ?? "() => {}"})();`;
  const window = await openWindow({ profile, open: toOpen(folders), env, trusted, builtins, initScript });
  const { page } = window;
  page.setDefaultTimeout(25_000);

  const chat = page.frameLocator("iframe.webview").first().frameLocator("#active-frame");
  const composer = chat.getByLabel("Message", { exact: true });
  const quickInput = page.locator(".quick-input-widget");
  const dialog = page.locator(".monaco-dialog-box");
  const notice = page.locator(".notification-toast").filter({ hasText: "waits for your approval" });
  const path = (name: string) => resolve(folders[0] ?? ".", name);

  const editor = {
    page,
    chat,
    composer,
    quickInput,
    dialog,
    notice,
    folder: folders[0],
    home: env.HOME,
    profile,
    path,
    read: (name: string) => readFileSync(path(name), "utf8"),
    evaluate: bridge.evaluate,
    hostPid: bridge.pid,

    /** Runs a command by id, and waits for its end. */
    execute: (id: string, ...args: unknown[]) =>
      bridge.evaluate(
        async (vscode, [id, args]) => void (await vscode.commands.executeCommand(id, ...args)),
        [id, args],
      ),

    /** Runs a command as a user does, by its whole title in the palette. */
    async runCommand(title: string) {
      await editor.execute("workbench.action.quickOpen", `>${title}`);
      await editor.pick(title);
    },

    /** Clicks the item with this label in the open quick pick. */
    pick: (label: string | RegExp) =>
      quickInput.locator(".monaco-list-row .label-name").getByText(label, { exact: true }).first().click(),

    /** Types into the open input box, and presses Enter. */
    async input(text: string) {
      const box = quickInput.locator(".quick-input-box input");
      await box.fill(text);
      await box.press("Enter");
    },

    /**
     * Clicks a button of the modal dialog, and gives the dialog's text. An approval that waits in the chat instead,
     * since the focus was elsewhere, is answered there.
     */
    async answer(button: string) {
      await dialog.or(notice).first().waitFor();
      if (!(await dialog.isVisible()) && /^(Review|Allow|Always Allow|Deny)$/.test(button)) return answerInChat(button);
      const box = await dialog.elementHandle();
      const text = (await box.innerText()).replaceAll("\u00a0", " ");
      if (button.endsWith("Allow")) await sleep(MOMENT_MS);
      await dialog.getByRole("button", { name: button, exact: true }).click();
      await box.waitForElementState("hidden");
      return text;
    },

    async openChat() {
      await editor.execute("askAgent.chat.focus");
      await composer.waitFor({ timeout: 60_000 });
    },

    async send(text: string) {
      await composer.fill(text);
      await composer.press("Enter");
    },

    /** Opens a file and gives it the focus. `selection` is line, column, line, column, counted from 0. */
    openFile: (name: string, selection?: number[]) =>
      bridge.evaluate(
        async (vscode, { file, selection }) => {
          const range = selection && new vscode.Range(...selection);
          await vscode.window.showTextDocument(vscode.Uri.file(file), { preview: false, selection: range });
        },
        { file: path(name), selection },
      ),

    /** Changes user settings, and waits until extensions see them. Undefined removes one. */
    setSettings: (values: Record<string, unknown>) =>
      bridge.evaluate(async (vscode, entries) => {
        for (const [name, value] of entries) {
          await vscode.workspace.getConfiguration().update(name, value ?? undefined, true);
        }
      }, Object.entries(values)),

    async setTheme(theme: keyof typeof THEMES) {
      const [name, className] = THEMES[theme];
      await editor.setSettings({ "workbench.colorTheme": name });
      await page.locator(`.monaco-workbench.${className}`).waitFor();
      if (await page.locator("iframe.webview").count()) {
        await chat.locator(`body[data-vscode-theme-id="${name}"]`).waitFor({ state: "attached" });
      }
    },

    async setSidebarWidth(width: number) {
      const sidebar = page.locator(".part.sidebar");
      const box = await sidebar.boundingBox();
      await page.mouse.move(box.x + box.width, box.y + 10);
      await page.mouse.down();
      await page.mouse.move(box.x + width, box.y + 10, { steps: 2 });
      await page.mouse.up();
      await page.mouse.move(0, 0);
      await until(async () => Math.abs((await sidebar.boundingBox()).width - width) <= 1);
    },

    /** Reloads the window, and waits for the new extension host. */
    async reload() {
      const pid = await bridge.pid();
      await bridge.evaluate(
        (vscode) => void setTimeout(vscode.commands.executeCommand, 0, "workbench.action.reloadWindow"),
      );
      await ready(pid);
    },

    /** Reloads as the browser's own button does, which leaves the editor no time to save its state. */
    async refresh() {
      if (prepared().editor.kind === "desktop") return editor.reload();
      const pid = await bridge.pid();
      await page.reload({ waitUntil: "commit" });
      await ready(pid);
    },

    /** Ends the extension host as a crash would, and waits until the editor has started a new one. */
    async killHost() {
      const pid = await bridge.pid();
      process.kill(pid, "SIGKILL");
      await bridge.pid(pid);
    },

    /** Saves the window, or one part of it, under .cache/screenshots and gives the file's path. */
    async screenshot(name: string, part?: "sidebar") {
      const file = join(OUTPUT, "screenshots", `${name.replace(/[^\w-]+/g, "-").slice(0, 100)}.png`);
      await (part ? page.locator(`.part.${part}`) : page).screenshot({ path: file, timeout: 15_000 });
      return file;
    },

    async close() {
      onFailure.delete(report);
      await window.close();
      bridge.close();
    },
  };

  async function answerInChat(button: string) {
    const toast = await notice.first().elementHandle();
    await notice.first().getByText("Show", { exact: true }).click();
    await until(() => composer.evaluate((box) => document.hasFocus() && document.activeElement === box));
    const card = chat.getByRole("region", { name: "Permission request" });
    const text = await card.innerText();
    if (button === "Review") return text;
    await card.getByRole("button", { name: button, exact: true }).click();
    await toast.waitForElementState("hidden");
    return text;
  }

  async function ready(oldPid?: number) {
    await bridge.pid(oldPid);
    await page.locator(".monaco-workbench .part.editor").waitFor({ timeout: 60_000 });
    if (options.chat !== false) await editor.openChat();
  }

  async function report(title: string) {
    const screenshot = await editor.screenshot(`failed-${title}`).catch(() => undefined);
    const logs = join(OUTPUT, "logs", basename(screenshot ?? "failed", ".png"));
    rmSync(logs, { recursive: true, force: true });
    if (existsSync(join(profile, "data/logs"))) cpSync(join(profile, "data/logs"), logs, { recursive: true });
    console.log(`        Screenshot: ${screenshot}\n        Logs: ${logs}`);
  }

  onFailure.add(report);
  try {
    await ready();
  } catch (error) {
    await report("start");
    await editor.close();
    throw error;
  }
  return editor;
}
