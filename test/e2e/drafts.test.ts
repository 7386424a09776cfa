import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { prepared } from "../../scripts/editor/prepare";
import { call, hold } from "../support/model-server";
import { usePanel } from "../support/panel";
import { until } from "../support/until";
import { arrived, walk } from "./drafts.cases";

const ICON = readFileSync(join(__dirname, "../../media/icon.png")).toString("base64");
const PLAN = `# Split the parser

The lexer and the parser share \`src/a.ts\`.

1. Move the **lexer** to its own file.
2. Run the tests.

| Step | Risk |
|---|---|
| Move | Low |`;

describe("a panel that keeps every word", () => {
  const panel = usePanel({
    files: {
      "src/a.ts": "const first = 1;\nconst chosen = 2;\n",
      "src/index.ts": "// The source's\n",
      "lib/index.ts": "// The library's\n",
      "middleware/x.ts": "",
      "app/(auth)/login.tsx": "",
      "my notes/café.md": "",
      Makefile: "",
    },
  });
  const { button, sees, draftIs, region, idle } = panel;
  const log = () => panel.editor.chat.getByRole("log");
  const mode = () => panel.editor.chat.getByRole("combobox", { name: "Mode" });
  const add = (name: string) =>
    panel.editor.evaluate(async (vscode, file) => {
      await vscode.commands.executeCommand("askAgent.addToChat", vscode.Uri.file(file));
    }, panel.editor.path(name));
  const frameWith = (selector: string) =>
    until(async () => {
      for (const frame of panel.editor.page.frames()) if (await frame.locator(selector).count()) return frame;
    });
  beforeEach(() => panel.editor.execute("workbench.action.closeAllEditors"));

  it("gives chips back from the queue, a bare command and Restore, and shows them on a resend", async () => {
    const { editor, model } = panel;
    const chips = async () => {
      for (const name of ["src/index.ts", "lib/index.ts", "shot.png"]) await button(`Remove ${name}`).waitFor();
    };
    model.script({ text: ["Working", hold()] }, "Seen.", "Seen again.");
    await editor.send("Start");
    await sees("Working");
    await editor.composer.fill("Plain");
    await button("Queue").dblclick();
    await add("src/index.ts");
    await add("lib/index.ts");
    await panel.paste("shot.png", ICON);
    await chips();
    await editor.send("With chips");
    await button("Take back").nth(1).waitFor();
    await editor.screenshot("drafts-queue", "sidebar");
    await button("Take back").first().dblclick();
    await draftIs("Plain");
    await button("Take back").click();
    await draftIs("With chips\n\nPlain");
    await button("Stop").click();
    await editor.send("/plan ");
    await until(async () => (await mode().inputValue()) === "plan");
    await chips();
    await editor.send("Look");
    await sees("Seen.");
    await idle();
    assert.ok(JSON.stringify(model.last.body).includes(ICON));

    await button("Edit and resend").last().press("Enter");
    await chips();
    await editor.screenshot("drafts-resend", "sidebar");
    await button("Remove lib/index.ts").click();
    await editor.chat.getByRole("checkbox").uncheck();
    await button("Resend").click();
    await sees("Seen again.");
    await idle();
    assert.deepEqual(JSON.stringify(model.last.body).match(/The (source|library)'s/g), ["The source's"]);
    await button("Restore to before this message").last().press("Enter");
    await editor.pick("Restore conversation");
    await draftIs("Look");
    await button("Remove shot.png").waitFor();
  });

  it("sends the code that was selected, typed paths and plain @words, and never the Output panel", async () => {
    const { editor, model } = panel;
    await editor.openFile("src/a.ts", [1, 0, 1, 17]);
    await editor.execute("askAgent.addToChat");
    await editor.evaluate(({ window, Position }) =>
      window.activeTextEditor.edit((edit) => edit.insert(new Position(0, 0), "// new\n// lines\n")),
    );
    await editor.execute("workbench.action.revertAndCloseActiveEditor");
    await editor.openFile("Makefile");
    await button("Remove Makefile").waitFor();
    await editor.execute("askAgent.showLog");
    await editor.page.locator(".part.panel .monaco-editor").click();
    await until(() => editor.evaluate(({ window }) => window.activeTextEditor?.document.uri.scheme === "output"));
    model.script("One.", "Two.");
    await editor.composer.pressSequentially("look at @lib/index.ts please");
    await editor.composer.press("Enter");
    await sees("One.");
    assert.deepEqual(model.last.text.match(/(?<=attachment name=")[^"]+/g), ["Makefile", "a.ts:2", "index.ts"]);
    assert.match(model.last.text, /line 2:\nconst chosen = 2;[\s\S]*The library's/);
    await editor.execute("workbench.action.closePanel");
    await button("Remove Makefile").click();
    await editor.composer.pressSequentially("what is @Id");
    await editor.chat
      .getByRole("option", { name: /^middleware/ })
      .first()
      .waitFor();
    await editor.composer.press("Enter");
    await sees("Two.");
    assert.equal(model.last.text, "what is @Id");
  });

  it("links what exists, and copies a block that ends the answer", async () => {
    const { editor, model } = panel;
    const references = "app/(auth)/login.tsx:4, Makefile:3, `my notes/café.md`, [this](my%20notes/caf%C3%A9.md)";
    model.script(`In \`Node.js\` and gone.ts:3, see ${references}.\n\n\`\`\`sh\nnpm test\n\`\`\``);
    await editor.send("Where?");
    await idle();
    await log().getByRole("link", { name: "this" }).waitFor();
    const links = ["app/(auth)/login.tsx:4", "Makefile:3", "my notes/café.md", "this"];
    assert.deepEqual(await log().getByRole("link").allInnerTexts(), links);
    await button("Copy code").click();
    await until(async () => (await editor.evaluate((vscode) => vscode.env.clipboard.readText())) === "npm test");
    await editor.screenshot("drafts-links", "sidebar");
    await log().getByRole("link", { name: "this" }).click();
    await editor.page.getByRole("tab", { name: /^café.md/ }).waitFor();
  });

  it("keeps a half-typed answer, takes one from the box, and sends an edited plan and its note after a reload", async () => {
    const { editor, model } = panel;
    const question = call("AskUser", { question: "Keep the **old** names in `src/a.ts`?", choices: ["Yes", "No"] });
    model.script(question, call("ExitPlanMode", { plan: PLAN }), "Carried out.");
    await editor.send("/plan Split it");
    await region("Question").locator("strong", { hasText: "old" }).waitFor();
    await region("Question").getByRole("textbox").fill("Mostly");
    await arrived(editor);
    await editor.execute("askAgent.newChat");
    await editor.chat.locator(".welcome").waitFor();
    await editor.execute("askAgent.showBusyChat");
    assert.equal(await region("Question").getByRole("textbox").inputValue(), "Mostly");
    await editor.execute("notifications.clearAll");
    await editor.screenshot("drafts-question", "sidebar");
    await editor.send("Only the public ones");

    const document = await frameWith("main.document");
    assert.equal(model.last.results[0].text, "The user answered: Only the public ones\n\nMostly");
    await document.getByRole("heading", { name: "Split the parser" }).waitFor();
    await editor.screenshot("drafts-plan-dark");
    await document.getByRole("button", { name: "Edit", exact: true }).click();
    await document.getByRole("textbox").fill(PLAN.replace("Run the tests.", "Run the linter."));
    await region("Plan").getByText("Run the linter.").waitFor({ state: "attached" });
    await editor.setTheme("light");
    await editor.screenshot("drafts-plan-editing");
    await region("Plan").getByRole("textbox").fill("Commit nothing");
    await editor.refresh();
    await button("Open and edit the plan").click();
    const again = await frameWith("main.document");
    await again.getByText("Run the linter.").waitFor();
    await editor.screenshot("drafts-plan-light");
    await again.getByRole("button", { name: "Approve", exact: true }).click();
    await sees("Carried out.");
    assert.match(model.last.text, /approved the plan[\s\S]*Commit nothing[\s\S]*Run the linter/);
    await editor.page.getByRole("tab", { name: /^Plan:/ }).waitFor({ state: "detached" });
    await log().getByText("Approved, with your edits").waitFor();
    await editor.setSidebarWidth(700);
    await editor.screenshot("drafts-answered-wide", "sidebar");
    await editor.setSidebarWidth(300);
    await editor.setTheme("dark");
    await editor.screenshot("drafts-answered", "sidebar");
  });

  it("loses no key and no Enter that a reload overtakes, and repeats none at the next", async function () {
    if (prepared().editor.kind === "desktop") this.skip();
    const { editor, model } = panel;
    const host = await editor.hostPid();
    model.always("Heard.");
    process.kill(host, "SIGSTOP");
    try {
      await editor.send("First words");
      await editor.composer.pressSequentially("and more");
      await editor.page.reload({ waitUntil: "commit" });
    } finally {
      process.kill(host, "SIGKILL");
    }
    await editor.hostPid(host);
    await editor.openChat();
    await sees("Heard.");
    await draftIs("and more");
    await panel.reloadPage();
    await draftIs("and more");
    assert.deepEqual(
      model.requests.map(({ text }) => text.match(/First words|and more/g)),
      [["First words"]],
    );
  });

  it("sends each word and chip once, or keeps it in view, on a random walk", () => walk(panel, 280, 24));

  it("moves an unsent chat to a tab with its draft and mode, and finds it after a reload and after closing", async () => {
    const { editor } = panel;
    await mode().selectOption("plan");
    await editor.composer.fill("Not yet sent");
    await arrived(editor);
    await editor.execute("askAgent.openInTab");
    await frameWith("select.plan");
    await editor.refresh();
    const tab = await frameWith("select.plan");
    assert.equal(await tab.getByLabel("Message", { exact: true }).inputValue(), "Not yet sent");
    await editor.execute("workbench.action.closeAllEditors");
    await editor.execute("askAgent.showHistory");
    await editor.pick("Draft: Not yet sent");
    await draftIs("Not yet sent");
  });
});
