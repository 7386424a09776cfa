import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { textPart } from "../../../src/agent/events";
import { hashOf } from "../../../src/files/document";
import { fileUri } from "../../../src/files/paths";
import { testChat } from "../../support/chat";
import { call, modelServer } from "../../support/model-server";

describe("a change to a file that the model knows", () => {
  let model;
  beforeEach(async () => {
    model = await modelServer();
  });
  afterEach(() => model.close());

  const read = (file_path) => ({ name: "Read", input: { file_path } });
  const bash = (command) => ({ name: "Bash", input: { command } });
  const open = (files, options) => testChat({ model, files, mode: "bypassPermissions", ...options });
  const newsOf = (t) =>
    t.ofType("note").flatMap(({ text }) => (text.startsWith("A command") ? text.replace(/.*\n/, "") : []));

  it("is told once, with a diff that leaves out the model's own edit", async () => {
    const t = open({ a: "x\n", unread: "" });
    const edit = { name: "Edit", input: { file_path: "a", old_string: "x", new_string: "y" } };
    model.script(
      { calls: [read("a"), edit, bash("echo z | tee -a a unread")] },
      call("Glob", { pattern: "*" }),
      "Done.",
    );
    await t.chat.send("Go");
    assert.deepEqual(newsOf(t), ["--- a\n+++ a\n@@ -1,1 +1,2 @@\n y\n+z"]);
    assert.match(JSON.stringify((await model.request(1)).body), /y\\n\+z/);
  });

  it("is only named where it is long, or a deletion", async () => {
    const t = open({ a: "x\n", b: "x\n" });
    model.script({ calls: [read("a"), read("b"), bash("seq 1000 > a; rm b")] }, "Done.");
    await t.chat.send("Go");
    assert.deepEqual(newsOf(t)[0].split("\n").sort(), [
      "a has changed. Read it before you edit it.",
      "b has been deleted or moved.",
    ]);
  });

  it("is told of an attached file, and never of one that Read asks about", async () => {
    const t = open({ a: "x\n", ".env": "KEY=\n" }, { mode: "default" });
    model.script({ calls: [read(".env")] }, "Done.", "Again.");
    await t.chat.send("Go", [
      { label: "a", content: [textPart("x")], seen: { [fileUri(t.path("a"))]: await hashOf("x\n") } },
    ]);
    writeFileSync(t.path(".env"), "KEY=hush\n");
    writeFileSync(t.path("a"), "other\n");
    await t.chat.send("And now?");
    assert.deepEqual(newsOf(t), ["--- a\n+++ a\n@@ -1,1 +1,1 @@\n-x\n+other"]);
  });
});
