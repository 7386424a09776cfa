import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { total } from "../../src/agent/cost";
import { Transcript } from "../../src/agent/transcript";
import { ChatStore } from "../../src/chats/store";
import { call, hold } from "../support/model-server";
import { usePanel } from "../support/panel";
import { until } from "../support/until";

const CART =
  "export function total(prices: number[]) {\n  let sum = 1;\n  for (const price of prices) sum += price;\n  return sum;\n}\n";
const ANSWER = [
  "## The cause",
  "The sum in `src/cart.ts:2` starts at **one**, so every total is too high:",
  '```ts\n// An empty cart costs nothing.\nconst label = "total";\nlet sum = 0;\n```',
  "- [x] Fix the start value\n- [ ] Add a test",
  "| Cart | Before | After |\n|---|--:|--:|\n| empty | 1 | 0 |",
].join("\n\n");
const paragraphs = (count: number, word: string) => Array.from({ length: count }, (_, i) => `${word} ${i}\n\n`);

describe("the chat panel", () => {
  const panel = usePanel({ files: { "src/cart.ts": CART, "src/tax.ts": "export const RATE = 0.2;\n" } });
  const { button, region, sees, idle } = panel;
  const log = () => panel.editor.chat.getByRole("log");
  const mode = () => panel.editor.chat.getByRole("combobox", { name: "Mode" });
  const fromEnd = () => log().evaluate((log) => log.scrollHeight - log.scrollTop - log.clientHeight);

  it("streams Markdown with highlighted code that can be copied, and opens a reference at its line", async () => {
    const { editor, model } = panel;
    const rest = hold();
    model.script({
      thinking: "The start value looks wrong.",
      text: ["It is **almo", rest, `st** found.\n\n${ANSWER}`],
    });
    await editor.send("Why is the total wrong?");
    await log().locator("strong", { hasText: "almo" }).waitFor();
    rest.release();
    await log().locator(".hljs-keyword", { hasText: "let" }).waitFor();
    await button(/^Thinking/).click();
    await log().getByRole("paragraph").getByText("The start value looks wrong.").waitFor();

    await button("Copy code").click();
    await until(async () =>
      (await editor.evaluate((vscode) => vscode.env.clipboard.readText())).endsWith("let sum = 0;"),
    );
    await log().getByRole("link", { name: "src/cart.ts:2" }).click();
    const cursor = () =>
      editor.evaluate(({ window: { activeTextEditor: at } }) => `${at?.document.fileName}:${at?.selection.start.line}`);
    await until(async () => (await cursor()) === `${editor.path("src/cart.ts")}:1`);
    await editor.execute("workbench.action.closeAllEditors");
  });

  it("keeps a reply's HTML, images and command links as text, and contacts no one", async () => {
    const { editor, model } = panel;
    const image = `${model.url}/i.png`;
    model.script(
      `![logo](${image}) <img src="${image}"> <b>bold</b> [run](command:workbench.action.terminal.new) ` +
        "[script](javascript:alert(1)) &lt;i&gt;\n\n<script>document.body.remove()</script>\n\n```html\n<img src=x>\n```",
    );
    await editor.send("Show it");
    await idle();
    await log().locator(".hljs-tag").waitFor();
    const reply = log().getByRole("article", { name: "Agent" });
    assert.match(await reply.innerText(), /<b>bold<\/b> run script <i>\s+<script>document/);
    assert.equal(await reply.locator("img, b, script").count(), 0);
    assert.deepEqual(await reply.locator("a").evaluateAll((links) => links.map((link) => link.href)), [image]);

    const blocked = await reply.evaluate(
      (_, src) =>
        new Promise((resolve) => {
          document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
          new Image().src = src;
        }),
      image,
    );
    assert.equal(blocked, "img-src");
    assert.ok(!JSON.stringify(model.seen.map(({ path }) => path)).includes("i.png"));
  });

  it("shows a waiting command whole without taking focus, and sends the reason for a denial", async () => {
    const { editor, model } = panel;
    model.script(call("Bash", { command: `touch made # \u202e${"x".repeat(3000)} END` }), "Left alone.");
    await editor.send("Make it");
    await editor.answer("Review");
    const request = region("Permission request");
    assert.match(await request.locator("pre").textContent(), /^touch made # ⟨U\+202E⟩x{3000} END$/);
    assert.equal(await request.locator(":focus").count(), 0);

    const reason = request.getByLabel("Reason for denying");
    await reason.fill("not today");
    for (const composing of [{ isComposing: true }, { keyCode: 229 }])
      await reason.dispatchEvent("keydown", { key: "Enter", ...composing });
    await reason.fill("not this week");
    await button("Deny").click();
    await sees("Left alone.");
    assert.match(model.last.results[0].text, /not this week/);
    assert.ok(!existsSync(editor.path("made")));
    await button(/^Denied Bash/).waitFor();
  });

  it("asks before it bypasses permissions, shows live output, and offers Retry after Stop", async () => {
    const { editor, model } = panel;
    await mode().selectOption("bypassPermissions");
    await editor.dialog.getByRole("button", { name: "Keep Current Mode" }).and(editor.page.locator(":focus")).waitFor();
    await editor.page.keyboard.press("Enter");
    await until(async () => (await mode().inputValue()) === "default");
    await mode().selectOption("bypassPermissions");
    await editor.answer("Bypass Permissions");

    model.script(call("Bash", { command: "echo $((6 * 7)); sleep 300" }), "Went on.");
    await editor.send("Count");
    await button(/^Running Bash/).click();
    await log().getByRole("group", { name: "Output" }).getByText("42").waitFor();
    await button("Stop").click();
    await button("Retry").click();
    await sees("Went on.");

    model.script(call("Bash", { command: "sleep 301", run_in_background: true }));
    await panel.turn("Serve", "Serving.");
    await button(/^Stop job/).click();
    await editor.chat.getByRole("list", { name: "Background jobs" }).waitFor({ state: "detached" });
    assert.deepEqual(model.rejected, []);
  });

  it("folds reads and searches, nests a sub-agent, and offers to continue at the limit of steps", async () => {
    const { editor, model } = panel;
    await editor.setSettings({ "askAgent.maxTurns": 2 });
    model.script(
      {
        calls: [
          { name: "Read", input: { file_path: "src/cart.ts" } },
          { name: "Grep", input: { pattern: "RATE" } },
        ],
      },
      call("Task", { description: "Check the tax", prompt: "Look at the rate" }),
      call("Read", { file_path: "src/tax.ts" }),
      "The rate is a fifth.",
      "All checked.",
    );
    await editor.send("Look around");
    await button("Continue").click();
    await sees("All checked.");
    await editor.setSettings({ "askAgent.maxTurns": undefined });

    assert.equal(
      await log()
        .getByText(/tax\.ts|a fifth/)
        .count(),
      0,
    );
    await button(/^Task Check the tax/).click();
    const nested = log().getByRole("group", { name: "Sub-agent" });
    await nested.getByRole("button", { name: /^Read src\/tax.ts/ }).waitFor();
    await nested.getByText("The rate is a fifth.").waitFor();
    await button("Explored 1 read, 1 search").click();
    await button(/^Read src\/cart.ts/).click();
    await sees("let sum = 1;");
  });

  it("counts down to a retry, voids what the failed attempt wrote, and shows cost per turn and chat", async () => {
    const { editor, model } = panel;
    const usage = { input: 2000, cacheRead: 8000, output: 500, cacheWrite: 0 };
    await editor.setSettings({
      "askAgent.prices": { [model.model]: { input: 2, cacheRead: 0.2, output: 8, cacheWrite: 0 } },
    });
    model.script({ text: "First.", usage }, { text: "Second.", usage });
    for (const reply of ["First.", "Second."]) {
      await editor.send("Go");
      await sees(reply);
      await idle();
    }
    assert.match(
      await log().locator(".figures").last().innerText(),
      /^claude-\S+ · 10k in \(80% cached\) · 500 out · ~\$0\.0096 · /,
    );
    const cost = region("Model and cost").getByTitle(/20k in .* 1k out/);
    assert.equal(await cost.innerText(), "~$0.0192");
    await button(/^Context: 1%, 10.5k of 1M tokens/).waitFor();

    const drop = hold();
    model.script(
      { text: ["Half a thou", drop], end: "drop" },
      { error: { status: 429, headers: { "retry-after": "60" } } },
    );
    await editor.send("Again");
    await sees("Half a thou");
    drop.release();
    await sees(/Retry \d in 5\d s/);
    assert.equal(await log().getByText("Half a thou").count(), 0);
  });

  it("opens the settings where the server's address can be changed, after a refused request", async () => {
    const { editor, model } = panel;
    model.script({ error: { status: 400, message: "Unknown field" } });
    await editor.send("Hello");
    await button("Open Settings").click();
    // Only the rows in view are drawn.
    await editor.page.locator(".settings-editor .setting-item-label").first().waitFor();
    await editor.page.keyboard.press("End");
    await editor.page.keyboard.type(" baseUrl");
    await editor.page.locator('.settings-editor [data-key="askAgent.baseUrl"]').waitFor();
    await editor.execute("workbench.action.closeActiveEditor");
  });

  it("edits an earlier message and sends it again, with its file changes undone", async () => {
    const { editor, model } = panel;
    await mode().selectOption("acceptEdits");
    model.script(call("Write", { file_path: "note.txt", content: "one\ntwo\n" }));
    await panel.turn("Write a note", "Written.");
    await region("Changed files")
      .getByRole("button", { name: /note.txt \+2 −0/ })
      .waitFor();

    model.script("Not written.");
    await button("Edit and resend").click();
    await editor.chat.getByLabel("Edited text").fill("Write nothing");
    await button("Resend").click();
    await until(async () => {
      if (await editor.dialog.isVisible()) await editor.answer("Undo");
      return log().getByText("Not written.").isVisible();
    });
    assert.ok(!existsSync(editor.path("note.txt")));
    assert.doesNotMatch(JSON.stringify(model.last.messages), /Write a note/);
    assert.doesNotMatch(await log().innerText(), /Write a note/);
  });

  it("holds the reader's place while a reply streams, and follows again from the end", async () => {
    const { editor, model } = panel;
    const [second, third] = [hold(), hold()];
    model.script({
      text: [...paragraphs(60, "first"), second, ...paragraphs(50, "second"), third, ...paragraphs(50, "third")],
      pace: 3,
    });
    await editor.send("Talk");
    await sees("first 59");
    await until(async () => (await fromEnd()) < 2);
    await log().hover();
    await editor.page.mouse.wheel(0, -400);
    await until(async () => (await fromEnd()) > 395);
    const top = await log().evaluate((log) => log.scrollTop);
    second.release();
    await sees("second 49");
    assert.ok(Math.abs((await log().evaluate((log) => log.scrollTop)) - top) < 6);

    await editor.page.mouse.wheel(0, 100_000);
    await until(async () => (await fromEnd()) < 2);
    third.release();
    await idle();
    await until(async () => (await fromEnd()) < 2);
  });

  it("keeps a long chat's DOM small, and restores a reply and a request when the page reloads", async () => {
    const { editor, model } = panel;
    const reloadPage = async () => {
      await log().evaluate(() => document.body.classList.add("old"));
      await editor.execute("workbench.action.webview.reloadWebviewAction");
      await until(async () => (await editor.chat.locator("body:not(.old) main").count()) === 1);
    };
    const rest = hold();
    const steps = Array.from({ length: 90 }, (_, i) => ({
      text: `Step ${i}`,
      calls: [{ name: "Read", input: { file_path: "src/cart.ts", limit: i + 1 } }],
    }));
    const words = Array.from({ length: 5000 }, (_, i) => (i % 50 === 49 ? "word\n\n" : "word "));
    model.script(...steps, {
      text: [...words, "middle ", rest, ...words, "end"],
      calls: [{ name: "Bash", input: { command: "touch made" } }],
    });
    await editor.send("Take many steps");
    await sees("middle");
    await reloadPage();
    await sees("middle");
    rest.release();
    await editor.answer("Review");
    await reloadPage();
    await region("Permission request").getByText("touch made", { exact: true }).waitFor();
    assert.equal((await log().getByRole("article").last().innerText()).match(/word/g).length, 10_000);

    await until(async () => {
      await log().evaluate((log) => log.scrollTo(0, 0));
      return log().getByText("Take many steps").isVisible();
    });
    assert.ok((await log().locator(".row").count()) < 70);
  });

  it("opens a stored chat of 5,000 messages and 300 large results at its end, and loads the rest on demand", async () => {
    const { editor } = panel;
    await panel.turn("Make the folder", "Made.");
    const chats = join(editor.profile, "data/User/globalStorage/ask-agent.ask-agent/chats");
    const stored = new ChatStore(join(chats, readdirSync(chats)[0])).create();
    const { main } = new Transcript(stored.events);
    for (let turn = 1; turn <= 2500; turn++) {
      main.append({ type: "user", text: `Question ${turn}.`, attachments: [] });
      const content = [{ type: "text", text: `${"x\n".repeat(25_000)}Output ${turn}.` }];
      const result = { callId: `c${turn}`, name: "Bash", subject: `build ${turn}`, status: "ok", ms: 1, content };
      if (turn > 2200) main.append({ type: "tool_result", ...result });
      main.append({ type: "assistant", content: [{ type: "text", text: `Answer ${turn}.` }], stop: "done" });
    }
    main.append({ type: "result", reason: "done", text: "", turns: 1, ms: 1, ...total([]) });
    stored.save();
    stored.close();

    await editor.execute("askAgent.showHistory");
    await editor.pick("Question 1.");
    await sees("Answer 2500.");
    assert.ok((await log().innerHTML()).length < 50_000);
    await button(/^Bash build 2500/).click();
    await sees("Output 2500.");
    await log().hover({ position: { x: 4, y: 4 } });
    await until(async () => {
      await editor.page.mouse.wheel(0, -400);
      return log().getByText("Question 2440.").isVisible();
    });
    assert.ok((await log().locator(".row").count()) < 70);
  });

  for (const theme of ["dark", "light", "contrast"] as const) {
    it(`has no accessibility violation in any state of the ${theme} theme`, async () => {
      const { editor, model } = panel;
      const body = editor.chat.locator("body");
      const violations = [];
      const check = async (state: string) => {
        await editor.page.mouse.move(0, 0);
        await editor.screenshot(`panel-${theme}-${state}`, "sidebar");
        const found = await body.evaluate(() =>
          window.axe.run(document, { preload: false, resultTypes: ["violations"] }),
        );
        for (const { id, nodes } of found.violations)
          violations.push(...nodes.map((node) => `${state}: ${id}: ${node.html} ${node.failureSummary}`));
      };
      await editor.setTheme(theme);
      await (await (await body.elementHandle()).ownerFrame()).evaluate(axe.source);

      await editor.setSettings({ "askAgent.provider": "openai-compatible" });
      await editor.chat.locator(".offers .option").first().waitFor();
      await check("set-up");
      await editor.setSettings({ "askAgent.provider": undefined });
      await sees("Ask about your code");
      await editor.composer.fill("Look at @ca");
      await editor.chat
        .getByRole("option", { name: /cart.ts/ })
        .first()
        .waitFor();
      await check("mentions");
      await editor.composer.press("Enter");
      await button("Remove cart.ts").waitFor();

      const rest = hold();
      const todos = [
        { content: "Find why the total is wrong", status: "completed" },
        { content: "Fix the start value", status: "in_progress" },
        { content: "Run the tests", status: "pending" },
      ];
      model.script(
        {
          thinking: "The start value looks wrong.",
          text: [ANSWER, rest],
          calls: [{ name: "TodoWrite", input: { todos } }],
        },
        call("AskUser", {
          question: "Should an empty cart cost nothing?",
          choices: ["Yes, nothing", "No, keep a fee"],
        }),
        call("ExitPlanMode", { plan: "1. Start the sum at `0` in `src/cart.ts`.\n2. Run the tests." }),
        call("Edit", { file_path: "src/cart.ts", old_string: "sum = 1", new_string: "sum = 0" }),
        call("Bash", { command: "npm test -- --grep total" }),
        { error: { status: 401, message: "invalid x-api-key" } },
      );
      await mode().click();
      await check("modes");
      await editor.chat.getByRole("option", { name: /^Plan/ }).click();
      await editor.composer.press("Enter");
      await log().locator(".hljs-keyword").first().waitFor();
      await log().getByRole("table").waitFor();
      await check("streaming");
      rest.release();
      await button(/^To-dos 1\/3/).click();
      await region("Question").waitFor();
      await check("question");
      await button(/^To-dos 1\/3/).click();
      await button("Yes, nothing").click();
      await region("Plan").waitFor();
      assert.match(model.last.results[0].text, /Yes, nothing/);
      await check("plan");
      await button("Approve and Accept Edits").click();
      await editor.answer("Review");
      await button(/^Edit src\/cart.ts \+1 −1/).click();
      await log().getByRole("group", { name: "Diff" }).waitFor();
      await check("waiting");
      await button("Deny").click();
      await button("Set API Key").waitFor();
      await until(async () => (await fromEnd()) < 2);
      await check("failed");

      await region("Changed files").getByRole("button", { name: "Undo", exact: true }).click();
      await until(async () => {
        if (await editor.dialog.isVisible()) await editor.answer("Undo");
        return editor.read("src/cart.ts") === CART;
      });
      await button("Redo").waitFor();
      assert.deepEqual(violations, []);
    });
  }
});
