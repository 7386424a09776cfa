import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { testChat } from "../../support/chat";

const edit = (old_string, new_string) => ["Edit", { file_path: "a.txt", old_string, new_string }];
const bash = (command) => ["Bash", { command }];
const READ = ["Read", { file_path: "a.txt" }];
const COMMIT = bash("touch committed");

describe("the calls of a reply after one that has failed", () => {
  let t;
  async function start(options = {}) {
    t = testChat({ files: { "a.txt": "one\ntwo\n" }, ...options });
    await t.call(...READ);
  }
  afterEach(() => t.chat.close());
  const statuses = async (...calls) => (await t.calls(...calls)).map(({ status }) => status);
  const committed = () => existsSync(t.path("committed"));

  it("are skipped without a question if they change things, and told why; those that only look still run", async () => {
    await start();
    const task = ["Task", { description: "Commit", prompt: "Commit" }];
    const [, commit, agent, read, list] = await t.calls(edit("missing", "x"), COMMIT, task, READ, bash("ls"));
    for (const { text } of [commit, agent])
      assert.match(text, /^Not run: an earlier call of this reply \(Edit a\.txt\)/);
    assert.deepEqual([read.status, list.status, committed(), t.asked], ["ok", "ok", false, []]);
    assert.deepEqual(await statuses(COMMIT), ["ok"]);
  });

  it("leave the edits before it standing", async () => {
    await start();
    assert.deepEqual(await statuses(edit("one", "1"), edit("missing", "x"), edit("two", "2")), [
      "ok",
      "error",
      "error",
    ]);
    assert.equal(t.read("a.txt"), "1\ntwo\n");
  });

  it("are skipped after a denial, invalid input or a failing command too", async () => {
    await start({ answer: ({ proposals }) => ({ choice: proposals.length > 0 ? "deny" : "allow" }) });
    for (const first of [edit("one", "1"), ["Write", {}], bash("sh -c 'exit 1'")]) {
      assert.match((await t.calls(first, COMMIT))[1].text, /^Not run/);
    }
    assert.ok(!committed());
  });

  it("run if the failure was only a look", async () => {
    await start();
    assert.deepEqual(await statuses(["Read", { file_path: "b" }], bash("ls b"), COMMIT), ["error", "error", "ok"]);
  });
});
