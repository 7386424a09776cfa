import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call, hold } from "../support/model-server";
import { usePanel } from "../support/panel";
import { tempFolder, writeFiles } from "../support/temp";
import { until } from "../support/until";

const ICON = readFileSync(join(__dirname, "../../media/icon.png")).toString("base64");

function project() {
  const folder = tempFolder({
    "src/cart.ts": "export const FEE = 1;\nexport function totalPrice() {\n  return FEE + 41;\n}\n",
    "src/broken.ts": 'export const count: number = "many";\n',
    "notes.md": "old note\n",
    "wide.txt": "x".repeat(3_000_000),
    "private/plan.md": "the merger\n",
    ".env": "TOKEN=old\n",
    ".claude/commands/greet.md": "---\ndescription: Say hello\n---\nGreet $ARGUMENTS warmly.\n",
  });
  for (const args of ["init -q", "add -A", "commit -qm start"]) execFileSync("git", args.split(" "), { cwd: folder });
  writeFiles(folder, { "notes.md": "new note\n", ".env": "TOKEN=hunter2\n" });
  return folder;
}

describe("the composer", () => {
  const panel = usePanel({
    folders: [project()],
    builtins: ["git", "git-base"],
    settings: {
      "askAgent.permissions.deny": ["Read(private/**)"],
      "askAgent.mcpServers": { broken: { command: "no-such-program" } },
    },
  });
  const { button, sees, draftIs, turn, paste } = panel;
  const option = (name: RegExp) => panel.editor.chat.getByRole("listbox").getByRole("option", { name }).first();
  const mention = async (query: string, name: RegExp) => {
    await until(async () => {
      await panel.editor.composer.fill("");
      await panel.editor.composer.fill(`@${query}`);
      await option(name).click({ timeout: 2000 });
      return true;
    }, 60_000);
  };
  beforeEach(() => panel.editor.execute("workbench.action.closeAllEditors"));

  it("carries the active file and selection from the palette, unless its chip is removed", async () => {
    const { editor, model } = panel;
    await editor.openFile("src/cart.ts", [2, 2, 2, 18]);
    model.script("It adds.");
    await editor.runCommand("Ask Agent");
    await editor.quickInput.getByText("About cart.ts:3").waitFor();
    await editor.input("What does this do?");
    await sees("It adds.");
    assert.match(model.last.text, /src\/cart.ts, from line 3:\nreturn FEE \+ 41;/);
    assert.match(model.last.text, /What does this do\?/);

    await button("Remove cart.ts:3").click();
    await turn("And in general?", "It depends.");
    assert.match(model.last.text, /^And in general\?/);
    assert.doesNotMatch(model.last.text, /attachment|cart\.ts/);
  });

  it("never attaches by itself what Read would ask about, and refuses a denied file without losing the draft", async () => {
    const { editor, model } = panel;
    await editor.openFile("notes.md");
    await button("Remove notes.md").waitFor();
    await editor.openFile(".env", [0, 0, 1, 0]);
    await editor.chat.getByRole("list", { name: "Context" }).waitFor({ state: "detached" });
    await mention("git", /^git/);
    await turn("Review my changes", "Reviewed.");
    assert.match(model.last.text, /-old note\n\+new note[\s\S]*1 more file left out/);
    assert.doesNotMatch(JSON.stringify(model.last.body), /hunter2/);

    await mention("plan", /^plan.md/);
    await editor.send("Read this");
    await editor.page.locator(".notification-toast").getByText("private/plan.md cannot be attached").waitFor();
    await draftIs("Read this");
    await button("Remove plan.md").click();
    assert.equal(model.requests.length, 1);
    await editor.execute("notifications.clearAll");
  });

  it("caps a mentioned file of one huge line, and says how to read on", async () => {
    await mention("wide", /^wide.txt/);
    await turn("See this", "Seen.");
    assert.match(panel.model.last.text, /line cut at \d+ of 3,000,000 characters: Read offset=1 column=/);
    assert.ok(panel.model.last.text.length < 51_000);
  });

  it("mentions files, folders, symbols and problems, and fixes a problem from its light bulb", async () => {
    const { editor, model } = panel;
    await editor.openFile("src/broken.ts", [0, 14, 0, 14]);
    await editor.page.locator(".squiggly-error").waitFor({ timeout: 60_000 });
    await editor.openFile("src/cart.ts");
    await mention("nts", /^notes.md/);
    await mention("src/", /^src\//);
    await mention("totalP", /^totalPrice/);
    await mention("prob", /^problems/);
    await turn("See these", "Seen.");
    for (const part of [
      /new note/,
      /src\/:\nbroken.ts\ncart.ts/,
      /totalPrice.* is defined .*\n.*\n {2}return FEE/,
      /src\/broken.ts:1 error: Type/,
    ]) {
      assert.match(model.last.text, part);
    }

    model.script("Fixed it.");
    await editor.openFile("src/broken.ts", [0, 14, 0, 14]);
    const fix = editor.page.locator(".action-widget .focused").getByText("Fix with Ask Agent");
    await until(async () => {
      if (!(await editor.page.locator(".action-widget").first().isVisible()))
        await editor.execute("editor.action.quickFix");
      return fix.isVisible();
    });
    await editor.page.keyboard.press("Enter");
    await sees("Fixed it.");
    assert.match(model.last.text, /"many"[\s\S]*Fix this:\nsrc\/broken.ts:1 error: Type/);
  });

  it("adds a file from the explorer, the terminal's last command, a pasted image and a dropped file", async () => {
    const { editor, model } = panel;
    await editor.evaluate(async (vscode, file) => {
      const uri = vscode.Uri.file(file);
      await vscode.commands.executeCommand("askAgent.addToChat", uri, [uri]);
      const terminal = vscode.window.createTerminal();
      terminal.show();
      await new Promise((ready) => vscode.window.onDidChangeTerminalShellIntegration(ready));
      terminal.shellIntegration.executeCommand("echo $((6 * 7))");
      await new Promise((ended) => vscode.window.onDidEndTerminalShellExecution(ended));
      await vscode.env.clipboard.writeText("mine");
      await vscode.commands.executeCommand("askAgent.addTerminalToChat");
      terminal.dispose();
    }, editor.path("notes.md"));
    assert.equal(await editor.evaluate((vscode) => vscode.env.clipboard.readText()), "mine");
    await paste("fake.png", btoa("oops"));
    await editor.page.locator(".notification-toast").getByText("fake.png is not a valid").waitFor();
    await editor.execute("notifications.clearAll");
    await paste("shot.png", ICON);
    await editor.composer.evaluate(
      (box, uri) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.setData("text/uri-list", uri);
        box.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
      },
      `file://${editor.path("src/cart.ts")}`,
    );
    for (const chip of ["notes.md", "Terminal output", "shot.png", "cart.ts"]) await button(`Remove ${chip}`).waitFor();

    await turn("All of these", "Got them.");
    for (const part of [/new note/, /echo \$\(\(6 \* 7\)\)\n.*\t42\b/, /FEE = 1/]) assert.match(model.last.text, part);
    assert.ok(JSON.stringify(model.last.body).includes(ICON));
  });

  it("does not send on the Enter that confirms a composition, and recalls earlier messages with Up", async () => {
    const { editor, model } = panel;
    await editor.composer.fill("にほん");
    for (const composing of [{ isComposing: true }, { keyCode: 229 }])
      await editor.composer.dispatchEvent("keydown", { key: "Enter", ...composing });
    await draftIs("にほん");
    await turn("one", "Reply 1.");
    await turn("two", "Reply 2.");
    assert.equal(model.requests.length, 2);
    for (const [key, text] of [
      ["ArrowUp", "two"],
      ["ArrowUp", "one"],
      ["ArrowDown", "two"],
      ["ArrowDown", ""],
    ]) {
      await editor.composer.press(key);
      await draftIs(text);
    }
  });

  it("queues a message for the model's next step, and gives one back", async () => {
    const { editor, model } = panel;
    const rest = hold();
    model.script({ text: ["Looking", rest], calls: [{ name: "Glob", input: { pattern: "*.md" } }] }, "Noted.");
    await editor.send("Start");
    await sees("Looking");
    const queued = editor.chat.getByRole("list", { name: "Queued messages" });
    for (const text of ["Be brief", "Never mind"]) {
      await editor.send(text);
      await queued.getByText(text).waitFor();
    }
    await button("Take back").last().click();
    await draftIs("Never mind");
    rest.release();
    await sees("Noted.");
    assert.equal(model.last.text, "Be brief");
    assert.equal(model.last.results.length, 1);
  });

  it("runs slash commands and prompt files, and names an MCP server that failed", async () => {
    const { editor, model } = panel;
    await editor.composer.fill("/gr");
    await option(/^\/greet Say hello/).waitFor();
    await editor.composer.press("Tab");
    await draftIs("/greet ");
    await turn("/greet Ada", "Hello.");
    assert.match(model.last.text, /^Greet Ada warmly\.$/m);
    await turn("/etc/hosts is odd", "Is it?");
    assert.equal(model.last.text, "/etc/hosts is odd");
    await turn("/plan a rewrite", "Planning.");
    assert.equal(await editor.chat.getByRole("combobox", { name: "Mode" }).inputValue(), "plan");
    await sees("MCP failed: broken");
    await editor.send("/new");
    await editor.chat.locator(".welcome").waitFor();
  });

  it("keeps the draft through a mode change, an approval, hiding and a reload, and a chat in its tab", async () => {
    const { editor, model } = panel;
    const start = hold();
    model.script({ ...call("Bash", { command: "touch made" }), before: start }, "Made.");
    await editor.send("Make it");
    await paste("shot.png", ICON);
    await button("Remove shot.png").waitFor();
    await editor.composer.fill("wip");
    await editor.chat.getByRole("combobox", { name: "Mode" }).selectOption("acceptEdits");
    start.release();
    await editor.answer("Review");
    await button("Allow").click();
    await sees("Made.");
    await editor.execute("workbench.view.explorer");
    await editor.openChat();
    await draftIs("wip");

    const inAnyPanel = (text: string) =>
      until(async () => {
        for (const frame of editor.page.frames())
          if (await frame.getByRole("log").getByText(text).count()) return frame;
      });
    await editor.runCommand("Ask Agent: Open Chat in Editor Tab");
    await editor.page.getByRole("tab", { name: /^Make it/ }).waitFor();
    await editor.chat.locator(".welcome").waitFor();
    await inAnyPanel("Made.");
    await editor.reload();
    const tab = await inAnyPanel("Made.");
    assert.equal(await tab.getByLabel("Message", { exact: true }).inputValue(), "wip");
    await tab.getByRole("button", { name: "Remove shot.png" }).waitFor();

    model.script("From the tab.");
    await tab.getByLabel("Message", { exact: true }).fill("And now?");
    await tab.getByRole("button", { name: "Send", exact: true }).click();
    await inAnyPanel("From the tab.");
    assert.match(JSON.stringify(model.last.messages), /Make it/);
  });
});
