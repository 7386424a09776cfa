// npm start as a user runs it, with code-server: twice on one profile, ended once by Ctrl+C and once by SIGTERM.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { prepared } from "../../scripts/editor/prepare";
import { CACHE, ROOT } from "../../scripts/project";
import { createProfile } from "../support/editor/profile";
import { launchBrowser } from "../support/editor/window";
import { freshEnv } from "../support/env";
import { modelServer } from "../support/model-server";
import { tempFolder } from "../support/temp";
import { until } from "../support/until";

describe("npm start", () => {
  let model, context, child;
  after(async () => {
    if (child?.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGTERM");
    await context?.close();
    await model?.close();
  });

  it("has the key, trust, chat and draft again after a restart, and leaves no server behind", async function () {
    if (prepared().editor.kind === "desktop") this.skip();
    model = await modelServer({ model: "only-model" });
    const folder = tempFolder({ "a.txt": "" });
    const settings = { "askAgent.provider": "anthropic", "askAgent.baseUrl": model.env.ANTHROPIC_BASE_URL };
    const env = freshEnv({
      ASK_AGENT_PROFILE: createProfile({ ...settings, "askAgent.model": "only-model" }, [], true),
      ASK_AGENT_CACHE: CACHE,
      ASK_AGENT_EDITOR: "code-server",
      EXTENSIONS_GALLERY: "{}",
      npm_config_update_notifier: "false",
      // With a screen it would open the developer's own browser.
      DISPLAY: "",
      WAYLAND_DISPLAY: "",
    });
    async function start() {
      let output = "";
      child = spawn("npm", ["start", "--", folder], { cwd: ROOT, env, detached: true, stdio: ["ignore", "pipe", 2] });
      child.stdout.on("data", (chunk) => (output += chunk));
      const [, url, password] = await until(() => /Open +(\S+)\nPassword +(\S+)\n/.exec(output), 120_000);
      return { url, password };
    }
    async function end(signal, url) {
      process.kill(-child.pid, signal);
      const refuses = () => fetch(url).then(() => false, Boolean);
      await until(refuses);
    }

    const first = await start();
    context = await (await launchBrowser()).newContext();
    const page = await context.newPage();
    const chat = page.frameLocator("iframe.webview").frameLocator("#active-frame");
    const box = chat.getByLabel("Message", { exact: true });
    const picker = page.locator(".quick-input-widget");
    const openChat = async () => {
      await page
        .locator(".activitybar")
        .getByRole("tab", { name: /^Ask Agent/ })
        .waitFor();
      if (!(await page.locator(".part.sidebar h2", { hasText: "Ask Agent" }).count())) {
        await page
          .locator(".activitybar")
          .getByRole("tab", { name: /^Ask Agent/ })
          .click();
      }
      await chat.locator("main:not([data-chat=''])").waitFor();
    };
    await page.goto(first.url);
    await page.locator("input[type=password]").fill(first.password);
    await page.keyboard.press("Enter");
    await openChat();
    await chat.getByRole("button", { name: "Manage Trust" }).click();
    await page.getByRole("button", { name: "Trust", exact: true }).click();
    await chat.getByText("This folder is not trusted").waitFor({ state: "detached" });
    await page.keyboard.press("F1");
    await picker.locator("input[type=text]").fill(">Ask Agent: Set API Key");
    await picker.getByText("Ask Agent: Set API Key").first().click();
    await picker.getByText("in use").click();
    await picker.locator("input[type=password]").fill(model.key);
    await page.keyboard.press("Enter");
    await chat.locator(".welcome .hints").waitFor();
    model.script("Before.", "After.");
    await box.fill("Hello");
    await box.press("Enter");
    await chat.getByText("Before.").waitFor();
    await box.fill("Half a thought");
    await end("SIGINT", first.url);

    assert.deepEqual(await start(), first);
    await page.goto(first.url);
    await openChat();
    await chat.getByText("Before.").waitFor();
    assert.equal(await box.inputValue(), "Half a thought");
    assert.equal(await chat.getByText("This folder is not trusted").count(), 0);
    await box.press("Enter");
    await chat.getByText("After.").waitFor();
    await end("SIGTERM", first.url);
  }).timeout(400_000);
});
