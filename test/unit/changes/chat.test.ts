import assert from "node:assert/strict";
import * as fs from "node:fs";
import * as z from "zod";
import { tool } from "../../../src/agent/tool";
import { fileUri } from "../../../src/files/paths";
import { testChat } from "../../support/chat";
import { tempFolder } from "../../support/temp";

describe("undo in a chat", () => {
  let t;
  afterEach(() => t.chat.close());

  async function undoLastTurn() {
    const { preview } = await t.chat.changes.undoing.undo("last turn", async () => "merge");
    return preview.files.map(({ label, command, conflict }) => [label, command, conflict]);
  }

  it("restores a file that Bash deleted, and tells the model", async () => {
    t = testChat({ files: { "old.txt": "old\n" } });
    await t.call("Bash", { command: "rm old.txt" });
    assert.deepEqual(await undoLastTurn(), [["old.txt", "rm old.txt", false]]);
    assert.equal(t.read("old.txt"), "old\n");
    assert.match(t.ofType("note").at(-1).text, /undid your changes to old\.txt/);
  });

  it("tells the model once when the editor's own undo brings a change back", async () => {
    t = testChat({ files: { "a.txt": "old\n" } });
    await t.call("Bash", { command: "echo new > a.txt" });
    const told = () => t.ofType("note").filter(({ text }) => /brought back your undone changes to a\.txt/.test(text));
    for (const times of [1, 2]) {
      await undoLastTurn();
      await t.call("Glob", { pattern: "*" });
      assert.equal(told().length, times - 1);
      fs.writeFileSync(t.path("a.txt"), "new\n");
      t.chat.changes.touched(fileUri(t.path("a.txt")));
      for (let step = 0; step < 2; step++) await t.call("Glob", { pattern: "*" });
      assert.equal(told().length, times);
    }
  });

  it("moves a patched file back with the user's line in it", async () => {
    t = testChat({ files: { a: "1\n2\n3\n4\n" }, info: { id: "gpt-5.3-codex" } });
    const input = "*** Begin Patch\n*** Update File: a\n*** Move to: d/b\n@@\n-2\n+two\n*** End Patch";
    await t.call("apply_patch", { input });
    fs.appendFileSync(t.path("d/b"), "mine\n");
    await undoLastTurn();
    assert.deepEqual([fs.readdirSync(t.folder), t.read("a")], [["a"], "1\n2\n3\n4\nmine\n"]);
  });

  it("keeps a command's change apart from the edit that follows it at once", async () => {
    t = testChat({ files: { "a.txt": "one\n" } });
    await t.calls(
      ["Bash", { command: "echo two >> a.txt" }],
      ["Read", { file_path: "a.txt" }],
      ["Edit", { file_path: "a.txt", old_string: "one", new_string: "1" }],
    );
    assert.deepEqual(
      t.ofType("change").map(({ command }) => command),
      ["echo two >> a.txt", undefined],
    );
    await undoLastTurn();
    assert.equal(t.read("a.txt"), "one\n");
  });

  for (const how of [{ run_in_background: true }, { timeout: 1 }]) {
    it(`undoes what a job overwrites after its call has returned: ${Object.keys(how)}`, async () => {
      t = testChat({ files: { "a.txt": "old\n" } });
      const command = "until [ -e go ]; do sleep 0.01; done; echo new > a.txt; rm go; sleep 60";
      await t.calls(
        ["Bash", { command, ...how }],
        ["Bash", { command: "touch go; while [ -e go ]; do sleep 0.01; done" }],
      );
      assert.equal(t.read("a.txt"), "new\n");
      await undoLastTurn();
      assert.equal(t.read("a.txt"), "old\n");
    });
  }

  describe("a proposal of two edits to one file that the user alters", () => {
    const edit = (old_string, new_string) => ["Edit", { file_path: "a.txt", old_string, new_string }];
    function propose(meanwhile) {
      const answer = ({ proposals: [{ place, after }] }) => {
        meanwhile?.();
        return { choice: "allow", edited: { [place.uri]: after.replace("A", "mine") } };
      };
      t = testChat({ files: { "a.txt": "a\nb\nc\n" }, mode: "default", answer });
      return t.calls(["Read", { file_path: "a.txt" }], edit("a", "A"), edit("c", "C"));
    }

    it("is written once, as it was approved", async () => {
      const [, first, second] = await propose();
      assert.deepEqual([first.status, second.status, t.read("a.txt")], ["ok", "ok", "mine\nb\nC\n"]);
      assert.match(first.text, /-A\n\+mine\n/);
      assert.equal(t.ofType("change").length, 1);
    });

    it("is not written at all if the file has been saved meanwhile", async () => {
      const [, first, second] = await propose(() => fs.writeFileSync(t.path("a.txt"), "a\nsaved\nc\n"));
      assert.equal(t.read("a.txt"), "a\nsaved\nc\n");
      assert.match(first.text, /nothing was written.*\+mine/s);
      assert.notEqual(second.status, "ok");
    });
  });

  describe("what the model is told when the conversation goes back", () => {
    const merge = async () => "merge";
    const notes = () =>
      t.chat.transcript.main.events.flatMap((event) => (event.type === "note" ? event.text : [])).join();
    async function twoTurns() {
      t = testChat();
      await t.call("Write", { file_path: "first.txt", content: "1\n" });
      await t.call("Write", { file_path: "second.txt", content: "2\n" });
      return t.ofType("user").at(-1).id;
    }

    for (const what of ["conversation", "both"]) {
      it(`has the undo of an earlier turn's file, when ${what} is restored`, async () => {
        const second = await twoTurns();
        const [{ uri }] = (await t.chat.changes.count()).files;
        await t.chat.restore.selection({ uri }, merge);
        await t.chat.restore.before(second, what, merge);
        assert.match(notes(), /undid some or all of your changes to first\.txt\./);
        assert.equal(/may still have changes.*second\.txt/.test(notes()), what === "conversation");
      });
    }

    it("has nothing on an undo that was redone", async () => {
      const second = await twoTurns();
      await t.chat.restore.selection({}, merge);
      await t.chat.restore.redo(merge);
      await t.chat.restore.before(second, "both", merge);
      assert.doesNotMatch(notes(), /first\.txt|second\.txt/);
    });
  });

  it("takes back what a formatting hook did to an edit", async () => {
    const folder = tempFolder({ "a.txt": "old\n" });
    const commands = { PostToolUse: [{ matcher: "Edit", hooks: [{ type: "command", command: "echo NEW > a.txt" }] }] };
    t = testChat({ folder, settings: { hooks: commands } });
    await t.calls(
      ["Read", { file_path: "a.txt" }],
      ["Edit", { file_path: "a.txt", old_string: "old", new_string: "new" }],
    );
    assert.equal(t.read("a.txt"), "NEW\n");
    assert.deepEqual(await undoLastTurn(), [["a.txt", "echo NEW > a.txt", false]]);
    assert.equal(t.read("a.txt"), "old\n");
  });

  it("takes back what somebody else's tool did", async () => {
    const run = async () => fs.rmSync(t.path("a.txt")) ?? "Done.";
    const prepare = () => ({ subject: "", effects: [{ kind: "call", readOnly: false }], run });
    const tidy = tool({ name: "Tidy", description: "Tidies.", order: "serial", input: z.object({}), prepare });
    t = testChat({ files: { "a.txt": "old\n" }, tools: [tidy] });
    await t.call("Tidy", {});
    assert.deepEqual(await undoLastTurn(), [["a.txt", "Tidy", false]]);
    assert.equal(t.read("a.txt"), "old\n");
  });
});
