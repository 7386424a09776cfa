import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import * as fs from "node:fs";
import { startEditor } from "../support/editor";
import { call, hold, modelServer } from "../support/model-server";
import { until } from "../support/until";

const CART = `export interface Item {
  name: string;
  price: number;
  quantity: number;
}

export function subtotal(items: Item[]): number {
  let sum = 0;
  for (const item of items) {
    sum += item.price;
  }
  return sum;
}

export function discounted(amount: number, percent: number): number {
  return amount * (1 - percent / 100);
}

export function total(items: Item[], percent = 0): number {
  const amount = discounted(subtotal(items), percent);
  return Math.floor(amount);
}
`;
const FIXES = [
  ["item.price;", "item.price * item.quantity;"],
  [
    "  return amount *",
    '  if (percent < 0 || percent > 100) {\n    throw new RangeError("A discount is 0 to 100 percent.");\n  }\n  return amount *',
  ],
  ["Math.floor(amount)", "Math.round(amount * 100) / 100"],
];
const fixed = (...which) => which.reduce((text, index) => text.replace(...FIXES[index]), CART);

describe("reviewing and undoing in the editor", () => {
  let editor;
  let model;
  let turns = 0;
  before(async () => {
    model = await modelServer();
    const files = { "cart.ts": CART, "a.txt": "a\n", "b.txt": "b\n", "old.sh": "echo old\n", "notes.txt": "notes\n" };
    editor = await startEditor({
      files,
      env: model.env,
      settings: { "files.autoSave": "off", "window.title": "shop", "editor.minimap.enabled": false },
    });
  });
  after(() => Promise.all([editor?.close(), model?.close()]));
  afterEach(() => assert.deepEqual(model.rejected, []));

  const read = (...names) => ({ calls: names.map((file_path) => ({ name: "Read", input: { file_path } })) });
  const edits = (...list) => ({
    calls: list.map(([file_path, old_string, new_string]) => ({
      name: "Edit",
      input: { file_path, old_string, new_string },
    })),
  });
  const lenses = (title) => editor.page.locator(".codelens-decoration a", { hasText: title });
  const titleButton = (name) => editor.page.locator(".editor-actions").getByRole("button", { name });
  const tabs = () =>
    editor.evaluate((vscode) => vscode.window.tabGroups.all.flatMap((group) => group.tabs.map((tab) => tab.label)));
  const cursor = () =>
    editor.evaluate((vscode) => {
      const { document, selection } = vscode.window.activeTextEditor;
      return `${document.uri.path.split("/").pop()}:${selection.active.line}`;
    });
  const textOf = (name) =>
    editor.evaluate(
      async (vscode, path) => (await vscode.workspace.openTextDocument(path)).getText(),
      editor.path(name),
    );
  const saveAll = () => editor.execute("workbench.action.files.saveAll");

  /** Sends a message, and gives a function that waits for the end of its turn. */
  async function begin(message, steps, reply = `Finished turn ${++turns}.`) {
    model.script(...steps, reply);
    await editor.send(message);
    return async () => {
      await editor.chat.getByText(reply).waitFor();
      await editor.chat.getByRole("button", { name: /^Stop(?! job)/ }).waitFor({ state: "hidden" });
    };
  }
  const turn = async (...parameters) => (await begin(...parameters))();

  async function newChat(mode) {
    await saveAll();
    await editor.execute("askAgent.keepChanges");
    await editor.execute("workbench.action.closeAllEditors");
    await editor.setSettings({ "askAgent.permissionMode": mode });
    await editor.execute("askAgent.newChat");
  }

  it("writes the proposal as the user altered it, and tells the model", async () => {
    await editor.openFile("notes.txt");
    const ended = await begin("Change a", [read("a.txt"), edits(["a.txt", "a", "proposed"])]);
    await editor.answer("Review");
    await editor.page.keyboard.type("x");
    const proposal = editor.page.locator(".editor.modified .view-line");
    await proposal.getByText("proposed").click();
    await editor.page.keyboard.press("End");
    await editor.page.keyboard.type(" ändered");
    await proposal.getByText("ändered").waitFor();
    await editor.screenshot("proposal");
    await titleButton("Allow").click();
    await ended();
    assert.equal(editor.read("a.txt"), "proposed ändered\n");
    assert.match(JSON.stringify(model.last.results), /ändered/);
    await until(async () => (await tabs()).join() === "notes.txt");
  });

  it("shows edits to several files as one diff, where a stray key does not land", async () => {
    const ended = await begin("Change both", [
      read("a.txt", "b.txt"),
      edits(["a.txt", "proposed", "A"], ["b.txt", "b", "B"]),
    ]);
    await editor.answer("Review");
    const lines = editor.page.locator(".multiDiffEntry .editor.modified .view-line");
    await lines.getByText("B", { exact: true }).waitFor();
    await editor.page.keyboard.type("x");
    await lines.getByText("B", { exact: true }).click();
    await editor.page.keyboard.press("End");
    await editor.page.keyboard.type("!");
    await lines.getByText("!").waitFor();
    await editor.screenshot("proposals");
    await titleButton("Allow").click();
    await ended();
    assert.deepEqual([editor.read("a.txt"), editor.read("b.txt")], ["A ändered\n", "B!\n"]);
    await until(async () => (await tabs()).join() === "notes.txt");
  });

  it("leaves the focus in the editor that the user is typing in, and opens the proposal when asked", async () => {
    const held = hold();
    const ended = await begin("Change b", [{ ...edits(["b.txt", "B!", "no"]), before: held }]);
    await editor.openFile("notes.txt", [0, 0, 0, 0]);
    await editor.page.keyboard.type("1");
    await until(async () => (await textOf("notes.txt")) === "1notes\n");
    held.release();
    await editor.notice.waitFor();
    await editor.page.keyboard.type("2");
    await until(async () => (await textOf("notes.txt")) === "12notes\n");
    await editor.execute("workbench.action.files.revert");
    await editor.answer("Review");
    await editor.page.locator(".editor.modified .view-line").getByText("no", { exact: true }).click();
    await titleButton("Deny").click();
    await ended();
    assert.equal(editor.read("b.txt"), "B!\n");
  });

  it("undoes one hunk out of three while the user types, and the model hears of it", async () => {
    await newChat("acceptEdits");
    await editor.openFile("cart.ts");
    const reply =
      "The subtotal ignored quantities and the total dropped its cents. I fixed both, and made an impossible discount an error.";
    await turn(
      "The cart's total is wrong. Can you fix it?",
      [read("cart.ts"), edits(...FIXES.map((fix) => ["cart.ts", ...fix]))],
      reply,
    );
    await until(async () => (await lenses("Undo").count()) === 3);
    await editor.chat.getByRole("button", { name: "Keep", exact: true }).waitFor();
    await editor.page.mouse.move(900, 750);
    await editor.screenshot("review");
    assert.equal(await textOf("cart.ts"), fixed(0, 1, 2));

    await editor.openFile("cart.ts", [0, 0, 0, 0]);
    await editor.page.keyboard.type("\n");
    await editor.page.keyboard.press("ArrowUp");
    await editor.page.keyboard.type("// mine");
    await lenses("Undo").nth(1).click();
    await until(async () => (await textOf("cart.ts")) === `// mine\n${fixed(0, 2)}`);
    assert.equal(editor.read("cart.ts"), fixed(0, 1, 2));
    await saveAll();
    await turn("Thanks", []);
    assert.match(model.last.text, /undid your change at line 17 of cart\.ts/);
  });

  it("has the same hunks after a reload, with the removed text at hand", async () => {
    await editor.reload();
    await editor.openFile("cart.ts");
    await until(async () => (await lenses("Undo").count()) === 2);
    await editor.openFile("cart.ts", [21, 0, 21, 0]);
    await editor.execute("editor.action.showHover");
    await editor.page.locator(".monaco-hover", { hasText: "Math.floor(amount)" }).waitFor();
    await editor.page.keyboard.press("Escape");
    await lenses("Show 1 removed line").first().click();
    await editor.page.locator(".peekview-widget .view-line", { hasText: "item.price;" }).waitFor();
    await editor.screenshot("removed-lines");
    await editor.page.keyboard.press("Escape");
  });

  it("opens all changes in one diff, and steps through them across files by key", async () => {
    await turn("More", [
      read("b.txt"),
      edits(["b.txt", "B!", "bee"]),
      call("Write", { file_path: "new.txt", content: "new\n" }),
    ]);
    await editor.runCommand("Ask Agent: Review Changes");
    await editor.page
      .locator(".multiDiffEntry", { hasText: "cart.ts" })
      .locator(".view-line", { hasText: "Math.floor" })
      .first()
      .waitFor();
    await titleButton("Keep All Changes").waitFor();
    await lenses("Keep New File").waitFor();
    await until(async () => (await lenses("Keep File").count()) === 2);
    await editor.screenshot("review-changes");

    await editor.openFile("notes.txt");
    for (const [key, place] of [
      ["F7", "b.txt:0"],
      ["F7", "cart.ts:10"],
      ["F7", "cart.ts:21"],
      ["Shift+F7", "cart.ts:10"],
    ]) {
      await editor.page.keyboard.press(key);
      await until(async () => (await cursor()) === place);
    }
    await titleButton("Keep Changes in File").waitFor();
    await editor.page.keyboard.press("Control+Alt+y");
    await until(async () => (await cursor()) === "cart.ts:21");
    await editor.page.keyboard.press("Control+Alt+z");
    await until(async () => (await cursor()) === "new.txt:0");
    assert.equal(editor.read("cart.ts"), `// mine\n${fixed(0)}`);
    await lenses("Undo New File").click();
    await until(() => !fs.existsSync(editor.path("new.txt")));
    await editor.chat.getByRole("button", { name: "Keep", exact: true }).click();
    await until(async () => !(await tabs()).some((label) => label.startsWith("Ask Agent Changes")));
    assert.equal(editor.read("b.txt"), "bee\n");
  });

  it("restores a file that a command deleted, and not what the user saved meanwhile", async () => {
    await newChat("bypassPermissions");
    fs.chmodSync(editor.path("old.sh"), 0o750);
    const command = "rm old.sh; until grep -q mine notes.txt; do sleep 0.05; done";
    const ended = await begin("Clean up", [call("Bash", { command })]);
    await until(() => !fs.existsSync(editor.path("old.sh")));
    await editor.openFile("notes.txt", [0, 0, 0, 0]);
    await editor.page.keyboard.type("mine ");
    await saveAll();
    await ended();

    await editor.runCommand("Ask Agent: Undo Last Turn");
    await editor.dialog.waitFor();
    await editor.screenshot("undo-dialog");
    const question = await editor.answer("Undo");
    assert.match(question, /Clean up[\s\S]*Changed while .* ran:\s*Restore old\.sh/);
    assert.doesNotMatch(question, /Revert/);
    await until(
      () => editor.read("old.sh") === "echo old\n" && (fs.statSync(editor.path("old.sh")).mode & 0o777) === 0o750,
    );
    assert.equal(editor.read("notes.txt"), "mine notes\n");
    await editor.runCommand("Ask Agent: Redo");
    await until(() => !fs.existsSync(editor.path("old.sh")));
  });

  it("shows what a job changed after its turn as uncertain, and undoes it only by choice", async () => {
    await newChat("bypassPermissions");
    const command = "until grep -q go notes.txt; do sleep 0.05; done; echo job > a.txt";
    const before = editor.read("a.txt");
    await turn("Start the job", [call("Bash", { command, run_in_background: true })]);
    await editor.openFile("notes.txt", [0, 0, 0, 0]);
    await editor.page.keyboard.type("go ");
    await saveAll();
    await editor.chat.getByText(/uncertain: changed while a job/).waitFor();

    await editor.runCommand("Ask Agent: Undo Last Turn");
    await editor.dialog.waitFor();
    await editor.screenshot("undo-uncertain");
    assert.match(await editor.answer("Undo Uncertain Too"), /Uncertain: a\.txt stays/);
    await until(() => editor.read("a.txt") === before);
    assert.match(editor.read("notes.txt"), /^go /);
  });

  it("stops a running turn to undo it, lets the user settle a conflict and keeps both versions", async () => {
    const held = hold();
    const sent = model.requests.length;
    model.script(read("b.txt"), edits(["b.txt", "bee", "wasp"]), { before: held, text: "Too late." });
    await editor.send("Sting");
    await model.request(sent + 2);
    fs.writeFileSync(editor.path("b.txt"), "my wasp\n");
    await editor.runCommand("Ask Agent: Undo Last Turn");
    await editor.dialog.waitFor();
    await editor.screenshot("conflict-dialog");
    assert.match(await editor.answer("Discard My Edits"), /b\.txt: conflicts[\s\S]*This stops the agent/);
    await until(() => editor.read("b.txt") === "bee\n");
    assert.deepEqual(await model.last.closed, { aborted: true });
    held.release();
    await editor.chat.getByRole("button", { name: "Compare" }).click();
    await editor.page.locator(".editor.original .view-line", { hasText: /my\swasp/ }).waitFor();
  });

  it("restores files and conversation to an earlier message, and redoes both", async () => {
    await newChat("bypassPermissions");
    model.reset();
    await turn("First", [call("Write", { file_path: "one.txt", content: "1\n" })]);
    await turn("Second", [call("Write", { file_path: "two.txt", content: "2\n" })], "Wrote the second.");
    const restore = async () => {
      await editor.chat.getByText("Second", { exact: true }).hover();
      await editor.chat.getByRole("button", { name: "Restore to before this message" }).last().click();
      await editor.pick("Restore files and conversation");
      await editor.answer("Undo");
      await editor.chat.getByText("Wrote the second.").waitFor({ state: "hidden" });
      assert.deepEqual([editor.read("one.txt"), fs.existsSync(editor.path("two.txt"))], ["1\n", false]);
    };
    await restore();
    await editor.runCommand("Ask Agent: Redo");
    await editor.chat.getByText("Wrote the second.").waitFor();
    assert.equal(editor.read("two.txt"), "2\n");
    await restore();
    await turn("Third", []);
    assert.doesNotMatch(JSON.stringify(model.last.body.messages), /Second|two\.txt/);
  });

  describe("the second time round", () => {
    const shelf = (name) => editor.chat.getByRole("button", { name, exact: true });
    const hunks = (count) => until(async () => (await lenses(/Undo$/).count()) === count);
    const becomes = (name, text) => until(async () => (await textOf(name)) === text);
    const write = (file_path, content) => ({ name: "Write", input: { file_path, content } });

    /** In a new chat the agent changes a file, which is then open. */
    async function changed(name, before, after) {
      await newChat("bypassPermissions");
      fs.writeFileSync(editor.path(name), before);
      await turn(`Change ${name}`, [read(name), { calls: [write(name, after)] }]);
      await editor.openFile(name, [0, 0, 0, 0]);
    }

    async function resend(text) {
      await editor.chat.getByText(text, { exact: true }).hover();
      await editor.chat.getByRole("button", { name: "Edit and resend" }).last().click();
      model.script(`Heard "${text}" again.`);
      await shelf("Resend").click();
      return () => editor.chat.getByText(`Heard "${text}" again.`).waitFor();
    }

    it("keeps one part of a hunk that was typed in, and undoes the other", async () => {
      await changed("three.txt", "one\ntwo\nthree\n", "ONE\nTWO\nTHREE\n");
      await hunks(1);
      await editor.page.keyboard.press("End");
      await editor.page.keyboard.type("\nmine");
      await becomes("three.txt", "ONE\nmine\nTWO\nTHREE\n");
      // The editor draws a new row of buttons before it renews the old one.
      await lenses("Show 1 removed line").waitFor();
      await lenses("Keep").first().click();
      await hunks(1);
      await lenses("Undo").click();
      await becomes("three.txt", "ONE\nmine\ntwo\nthree\n");
    });

    it("has an undone hunk under review again after Ctrl+Z, and after Don't Save", async () => {
      await changed("back.txt", "a\nb\n", "a\nB\n");
      await lenses("Undo").click();
      await becomes("back.txt", "a\nb\n");
      await hunks(0);
      await editor.openFile("back.txt", [0, 0, 0, 0]);
      await editor.page.keyboard.press("Control+z");
      await hunks(1);
      await saveAll();

      await editor.page.keyboard.press("Control+Home");
      await editor.page.keyboard.type("1");
      await becomes("back.txt", "1a\nB\n");
      await lenses("Undo").click();
      await becomes("back.txt", "1a\nb\n");
      await shelf("Redo").waitFor();
      await editor.page.locator(".tab.active .action-label").click();
      await editor.answer("Don't Save");
      await shelf("Undo back.txt").waitFor();
      await editor.runCommand("Ask Agent: Undo Last Turn");
      await editor.answer("Undo");
      await until(() => editor.read("back.txt") === "a\nb\n");
    });

    it("writes nothing of an altered proposal if the file was saved meanwhile", async () => {
      await newChat("default");
      fs.writeFileSync(editor.path("twice.txt"), "a\nb\nc\n");
      const ended = await begin("Twice", [read("twice.txt"), edits(["twice.txt", "a", "A"], ["twice.txt", "c", "C"])]);
      await editor.answer("Review");
      const proposal = editor.page.locator(".editor.modified .view-line");
      await proposal.getByText("A", { exact: true }).click();
      await editor.page.keyboard.press("End");
      await editor.page.keyboard.type("!");
      await proposal.getByText("!").waitFor();
      await editor.screenshot("allow-and-deny");
      fs.writeFileSync(editor.path("twice.txt"), "a\nsaved\nc\n");
      await titleButton("Allow").click();
      await ended();
      assert.equal(editor.read("twice.txt"), "a\nsaved\nc\n");
    });

    it("takes a double click for one file", async () => {
      await newChat("bypassPermissions");
      const names = [1, 2, 3, 4, 5].map((number) => `row${number}.txt`);
      await turn("Five", [{ calls: names.map((name) => write(name, "x\n")) }]);
      for (const name of ["Undo row3.txt", "Keep row4.txt"]) {
        await shelf(name).hover();
        for (const clickCount of [1, 2]) {
          await editor.page.mouse.down({ clickCount });
          await editor.page.mouse.up({ clickCount });
          await shelf(name).waitFor({ state: "hidden" });
        }
      }
      await shelf("Undo").click();
      assert.deepEqual((await editor.answer("Undo")).match(/row\d/g), ["row1", "row2", "row5"]);
      await until(() => names.filter((name) => fs.existsSync(editor.path(name))).join() === "row4.txt");
    });

    it("goes on to the next hunk after undoing one that changed the line count", async () => {
      const before = "a\nb\nc\nd\ne\nf\ng\n";
      await changed("keys.txt", before, "1\n2\n3\n4\na\nb\nC\nd\n5\n6\ne\nf\nG\n");
      await hunks(4);
      await editor.page.keyboard.press("Control+Alt+z");
      await becomes("keys.txt", "a\nb\nC\nd\n5\n6\ne\nf\nG\n");
      await until(async () => (await cursor()) === "keys.txt:2");
      for (const key of "yzz") await editor.page.keyboard.press(`Control+Alt+${key}`);
      await becomes("keys.txt", before.replace("c", "C"));
    });

    it("tells the model of an undone file after a resend, and redoes abandoned turns only when asked", async () => {
      await changed("told.txt", "old\n", "new\n");
      await turn("Later", [call("Bash", { command: "rm row4.txt" })]);
      await shelf("Undo told.txt").click();
      await until(() => editor.read("told.txt") === "old\n");
      const answered = await resend("Later");
      await editor.answer("Undo");
      await answered();
      assert.match(JSON.stringify(model.last.body.messages), /undid some or all of your changes to told\.txt/);
      await shelf("Redo").waitFor({ state: "hidden" });
      await editor.runCommand("Ask Agent: Redo");
      assert.match(await editor.answer("Cancel"), /before your last message[\s\S]*Delete row4\.txt/);
      assert.equal(editor.read("row4.txt"), "x\n");
    });

    it("reviews a chat's hunks after New Chat, and after a reload", async () => {
      const long = (word) => `const message = ["${"a long line, ".repeat(12)}", ${word}];\n`;
      const [before, after] = [`${long("before")}a\ngone();\ngoneToo();\nb\nc\n`, `${long("after")}a\nb\nC\n`];
      await changed("left.js", before, after);
      await editor.execute("askAgent.newChat");
      await editor.chat.getByText("1 file from other chats").waitFor();
      await hunks(3);
      await editor.reload();
      await editor.openFile("left.js");
      await lenses(/Show 1 removed line: .*before/).waitFor();
      await lenses("Show 2 removed lines: gone();").waitFor();
      await shelf("Review").waitFor();
      await editor.screenshot("other-chat");
      await shelf("Review").click();
      await lenses("Undo File").waitFor();
      await editor.screenshot("keep-each-file");
      await lenses("Undo File").click();
      await until(() => editor.read("left.js") === before);
      await shelf("Review").waitFor({ state: "hidden" });
    });

    it("undoes a deletion from Review Changes", async () => {
      await newChat("bypassPermissions");
      for (const name of ["row4.txt", "told.txt"]) fs.writeFileSync(editor.path(name), `${name}\n`);
      await turn("Remove", [call("Bash", { command: "rm row4.txt && mv told.txt moved.txt" })]);
      await editor.runCommand("Ask Agent: Review Changes");
      const deletion = editor.page.locator(".multiDiffEntry", {
        has: editor.page.locator(".header", { hasText: "row4.txt" }),
      });
      const undo = deletion.locator(".modified .codelens-decoration a", { hasText: "Undo Deletion" });
      await undo.waitFor();
      await editor.screenshot("review-deletion");
      await undo.click();
      await editor.answer("Undo");
      await until(() => fs.existsSync(editor.path("row4.txt")));
      await until(async () => (await tabs()).includes("Ask Agent Changes (2 files)"));
      await shelf("Undo").click();
      await editor.dialog.waitFor();
      const buttons = await editor.dialog.locator(".monaco-button").allInnerTexts();
      assert.deepEqual(buttons.sort(), ["Cancel", "List Files", "Preview", "Undo"]);
      await editor.page.keyboard.press("Enter");
      await until(async () => (await tabs()).some((label) => label.startsWith("Preview of Undo")));
      const restored = editor.page.locator(".multiDiffEntry", { hasText: /^\s*told\.txt\s*A/ });
      await restored.locator(".editor.modified .view-line", { hasText: "told.txt" }).first().waitFor();
      await editor.screenshot("undo-preview");
      assert.equal(editor.read("moved.txt"), "told.txt\n");
      await shelf("Undo").click();
      await editor.dialog.waitFor();
      await editor.screenshot("undo-move");
      assert.match(await editor.answer("Undo"), /Move moved\.txt to told\.txt/);
      await shelf("Keep").waitFor({ state: "hidden" });
      assert.equal(editor.read("told.txt"), "told.txt\n");
      await editor.screenshot("undone");
    });

    for (const [end, button] of [
      ["reload", "Undo"],
      ["killHost", "Undo Uncertain Too"],
    ]) {
      it(`restores what a command had deleted when it was cut off by ${end}`, async () => {
        await newChat("bypassPermissions");
        fs.writeFileSync(editor.path("only.txt"), "only\n");
        model.script(call("Bash", { command: "rm only.txt && sleep 600" }));
        await editor.send("Remove and wait");
        await until(() => !fs.existsSync(editor.path("only.txt")));
        await editor[end]();
        await editor.runCommand("Ask Agent: Undo Last Turn");
        await editor.dialog.waitFor();
        await editor.screenshot(`undo-after-${end}`);
        await editor.answer(button);
        await until(() => fs.existsSync(editor.path("only.txt")) && editor.read("only.txt") === "only\n");
      });
    }

    it("has nothing pending after the agent commits and switches branch", async () => {
      await newChat("bypassPermissions");
      const git = "git -c user.name=Test -c user.email=test@example.com";
      const bash = (command) => call("Bash", { command });
      const start = `git init -qb main && git add -A && ${git} commit -qm one && git switch -qc work`;
      execSync(`${start} && echo branch > a.txt && ${git} commit -qam branch`, { cwd: editor.folder });
      await turn("Work", [read("a.txt"), { calls: [write("a.txt", "work\n"), write("work.txt", "work\n")] }]);
      await shelf("Undo work.txt").waitFor();
      await turn("Finish", [bash(`git add -A && ${git} commit -qm two`), bash("git switch -q main")]);
      assert.equal(fs.existsSync(editor.path("work.txt")), false);
      await shelf("Keep").waitFor({ state: "hidden" });
    });
  });
});
