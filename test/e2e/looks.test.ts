import assert from "node:assert/strict";
import { call, hold } from "../support/model-server";
import { usePanel } from "../support/panel";
import { writeFiles } from "../support/temp";
import { until } from "../support/until";

const SERVER = "echo listening; until [ -e crash ]; do sleep 0.05; done; echo boom; exit 3";
const REPLY = `| Package | Version | What it is for | Who depends on it |
|---|---|---|---|
| left-pad | 1.3.0 | Pads the left side of a string with spaces | Nearly all of the build tools |

\`\`\`js
const aVeryLongName = await someFunction(firstArgument, secondArgument);
\`\`\`

That is all.`;

describe("the panel at a glance", () => {
  const panel = usePanel({ settings: { "askAgent.permissionMode": "bypassPermissions" } });
  const { button, region, sees } = panel;

  async function screenshots(name) {
    const { editor } = panel;
    await editor.screenshot(`${name}-dark-narrow`, "sidebar");
    await editor.setTheme("light");
    await editor.setSidebarWidth(640);
    await editor.screenshot(`${name}-light-wide`);
    await editor.setSidebarWidth(300);
    await editor.setTheme("dark");
  }

  it("shows the title and a foot of one line, and at 300 px cuts no count, squeezes no table and covers no code", async () => {
    const { editor, model } = panel;
    const content = "line\n".repeat(1200);
    model.script({ calls: ["a", "b", "c"].map((name) => ({ name: "Write", input: { file_path: name, content } })) });
    model.script(REPLY);
    await editor.send("List the packages that this project depends on, and say what for");
    await sees("That is all.");
    await panel.idle();
    await editor.chat.getByRole("heading", { level: 1, name: /^List the packages/ }).waitFor();

    const foot = region("Model and cost");
    assert.ok((await foot.boundingBox()).height < 22);
    assert.doesNotMatch(await foot.innerText(), /ANTHROPIC_BASE_URL/);
    await foot.getByTitle(/ANTHROPIC_BASE_URL is set/).waitFor();

    const overflows = (locator) => locator.evaluate((element) => element.scrollWidth > element.clientWidth);
    assert.equal(await overflows(region("Changed files").getByText("3 files")), false);
    assert.equal(await overflows(editor.chat.getByRole("group", { name: "Table" })), true);
    assert.ok((await editor.chat.getByRole("row").last().boundingBox()).height < 50);
    const code = await editor.chat.getByRole("group", { name: "js code" }).boundingBox();
    assert.ok((await button("Copy code").boundingBox()).x >= code.x + code.width - 0.5);
    await screenshots("looks");
    await button("Keep").click();
  });

  it("stops a task on Escape, unless a list is open", async () => {
    const { editor, model } = panel;
    const gate = hold();
    model.script({ text: ["Working", gate, " still", hold()] });
    await editor.send("Go");
    await sees("Working");
    await editor.composer.pressSequentially("/");
    await editor.chat.getByRole("listbox").waitFor();
    await editor.composer.press("Escape");
    gate.release();
    await sees("Working still");
    await editor.composer.press("Escape");
    await sees("Stopped.");
    await panel.draftIs("/");
    await editor.composer.fill("");
  });

  it("sends a command to the background, and keeps it in view through New Chat and a crash", async () => {
    const { editor, model } = panel;
    const jobs = editor.chat.getByRole("list", { name: "Background jobs" });
    const terminal = editor.page.locator(".terminal-wrapper.active .xterm-rows");
    const names = () => editor.evaluate((vscode) => vscode.window.terminals.map(({ name }) => name));
    model.script(call("Bash", { command: SERVER }), "It runs.");
    await editor.send("Start the server");
    await button("Continue in Background").waitFor();
    await editor.screenshot("jobs-foreground", "sidebar");
    await button("Continue in Background").click();
    await sees("It runs.");
    await until(async () => (await names()).some((name) => name.startsWith("echo listening")));

    await panel.newChat();
    await editor.execute("workbench.action.closePanel");
    await jobs.getByText(SERVER).click();
    await terminal.getByText("listening", { exact: true }).waitFor();
    writeFiles(editor.folder, { crash: "" });
    await jobs.getByText("exit code 3").waitFor();

    model.script(call("Bash", { command: "sleep 0.5" }));
    await panel.turn("Wait", "Waited.");
    await until(async () => (await names()).includes("sleep 0.5"));
    await editor.evaluate((vscode) => void vscode.window.terminals.map((one) => one.dispose()));
    await until(async () => (await names()).length === 0);
    await jobs.getByText(SERVER).click();
    await terminal.getByText("boom", { exact: true }).waitFor();
    await screenshots("jobs");
    await button(/^Dismiss job/).click();
    await jobs.waitFor({ state: "detached" });
  });
});
