import assert from "node:assert/strict";
import { readdirSync, symlinkSync } from "node:fs";
import { testChat } from "../../support/chat";
import { tempFolder } from "../../support/temp";
import { until } from "../../support/until";

describe("a waiting approval", () => {
  let t;
  afterEach(() => t.chat.close());
  const write = (file_path) => t.call("Write", { file_path, content: "new\n" });
  const waiting = (count = 1) => until(() => t.chat.requests.length === count && t.chat.requests);

  it("is settled by a mode that allows it, and by no other", async () => {
    t = testChat({ answer: "wait" });
    const result = write(".vscode/tasks.json");
    await waiting();
    t.chat.setMode("auto");
    await new Promise(setImmediate);
    assert.equal(t.chat.requests.length, 1);
    t.chat.setMode("bypassPermissions");
    assert.equal((await result).status, "ok");
  });

  it("is settled by the rule that Always Allow adds for another", async () => {
    t = testChat({ answer: "wait" });
    const read = ["Read", { file_path: __filename, limit: 1 }];
    const results = t.calls(read, read);
    await t.chat.answer((await waiting(2))[0].id, { choice: "always" });
    assert.deepEqual(
      (await results).map(({ status }) => status),
      ["ok", "ok"],
    );
  });

  it("does not cover the place that a link has come to lead to meanwhile", async () => {
    const outside = tempFolder({});
    t = testChat({ answer: () => symlinkSync(outside, t.path("out")) });
    assert.match((await write("out/a.txt")).text, /now leads elsewhere/);
    assert.deepEqual(readdirSync(outside), []);
  });

  it("stores the prefix as the user has edited it", async () => {
    t = testChat({ answer: { choice: "always", prefix: "touch a*" } });
    for (const name of ["a1", "a2"]) await t.call("Bash", { command: `touch ${name}` });
    assert.deepEqual([t.asked.length, t.asked[0].prefix, t.read("a2")], [1, "touch *", ""]);
    assert.match(t.settings.permissions.allow.join(), /^(Bash|Sandbox)\(touch a\*\)$/);
  });
});
