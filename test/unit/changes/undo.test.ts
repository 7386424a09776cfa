import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { closeRecords, testRecord, treeOf } from "../../support/changes";
import { itOnPosix } from "../../support/posix";
import { tempFolder } from "../../support/temp";

describe("undo and redo", () => {
  afterEach(closeRecords);

  it("touches no file that the agent did not change, and can itself be undone", async () => {
    const record = testRecord({ "a.ts": "old\n", "b.ts": "b\n" });
    record.message();
    await record.edit("a.ts", "new\n");
    record.save("notes.txt", "mine\n");
    record.save("b.ts", "mine too\n");
    const before = treeOf(record.folder);
    await record.undo();
    assert.deepEqual(treeOf(record.folder), { ...before, "a.ts": before["a.ts"].replace("new", "old") });
    await record.redo();
    assert.deepEqual(treeOf(record.folder), before);
    assert.deepEqual(
      record.told.map((text) => text.split(" your")[0]),
      ["The user undid", "The user brought back"],
    );
  });

  it("walks back turn by turn, past turns that changed nothing, and forward again", async () => {
    const record = testRecord({ "a.txt": "0\n" });
    for (const text of ["1\n", "2\n", "3\n"]) {
      record.message();
      await record.edit("a.txt", text);
      record.message();
    }
    const seen = [];
    for (const step of ["undo", "undo", "undo", "undo", "redo", "redo", "undo", "redo", "redo", "redo"]) {
      await record[step]();
      seen.push(record.read("a.txt").trim());
    }
    assert.equal(seen.join(""), "2100121233");
  });

  it("restores to any earlier message", async () => {
    const record = testRecord({ "a.txt": "0\n" });
    record.message();
    await record.edit("a.txt", "1\n");
    const since = record.message();
    await record.edit("a.txt", "2\n");
    record.message();
    await record.edit("deep/er/b.txt", "b\n");
    await record.undo({ since });
    assert.deepEqual(Object.keys(treeOf(record.folder)), ["a.txt"]);
    assert.equal(record.read("a.txt"), "1\n");
  });

  it("does not bring back a hunk that was undone by hand", async () => {
    const record = testRecord({ "a.txt": "x\n" });
    for (const text of ["y\n", "z\n"]) {
      record.message();
      await record.edit("a.txt", text);
    }
    await record.undo(await record.hunk("a.txt", 0));
    await record.undo();
    assert.equal(record.read("a.txt"), "x\n");
  });

  it("keeps the user's later changes, even on the next line", async () => {
    const record = testRecord({ "a.txt": "a\nb\nc\nd\ne\n" });
    await record.edit("a.txt", "a\nB\nc\nD\ne\n");
    record.save("a.txt", "my a\nB\nmy c\nD\nmine\ne\n");
    await record.undo();
    assert.equal(record.previews[0].files[0].conflict, false);
    assert.equal(record.read("a.txt"), "my a\nb\nmy c\nd\nmine\ne\n");
    record.save("a.txt", "my a\nb\nmore\nmy c\nd\nmine\ne\n");
    await record.redo();
    assert.equal(record.read("a.txt"), "my a\nB\nmore\nmy c\nD\nmine\ne\n");
  });

  it("does not let a restored last line run into the user's new one", async () => {
    const record = testRecord({ "a.txt": "a\r\nb" });
    await record.edit("a.txt", "a\r\n");
    record.save("a.txt", "a\r\nmine");
    await record.undo();
    assert.equal(record.read("a.txt"), "a\r\nmine\r\nb");
  });

  describe("on a conflict", () => {
    async function conflicting() {
      const record = testRecord({ "a.txt": "a\nb\nc\nd\n" });
      await record.edit("a.txt", "A\nb\nc\nD\n");
      record.save("a.txt", "A, mine\nb\nmy c\nD\n");
      return record;
    }

    it("can keep the user's lines, undo the rest and set the other version aside", async () => {
      const record = await conflicting();
      const { copies, preview } = await record.undo();
      assert.equal(preview.files[0].conflict, true);
      assert.equal(record.read("a.txt"), "A, mine\nb\nmy c\nd\n");
      assert.equal(fs.readFileSync(copies[0].path, "utf8"), "a\nb\nmy c\nd\n");
      assert.match(record.told[0], /except where/);
    });

    it("can give up just the conflicting lines, which a copy and Redo both bring back", async () => {
      const record = await conflicting();
      const { copies } = await record.undo("last turn", "overwrite");
      assert.equal(record.read("a.txt"), "a\nb\nmy c\nd\n");
      assert.equal(fs.readFileSync(copies[0].path, "utf8"), "A, mine\nb\nmy c\nD\n");
      record.reload();
      await record.redo();
      assert.equal(record.read("a.txt"), "A, mine\nb\nmy c\nD\n");
    });

    it("changes nothing if the user cancels", async () => {
      const record = await conflicting();
      assert.equal(await record.changes.undoing.undo("last turn", async () => undefined), undefined);
      assert.equal(record.read("a.txt"), "A, mine\nb\nmy c\nD\n");
      assert.equal(record.changes.summary().canRedo, false);
    });

    const cases = {
      "a new file that the user added to": [undefined, "new\n", "new\nmine\n"],
      "a deleted file that the user made again": ["old\n", undefined, "mine\n"],
      "a binary file": ["\0a", "\0b", "\0mine"],
      "a file that the user converted to UTF-16": ["a\nb\n", "a\n", "\xff\xfea\0\n\0"],
      "lines removed from a block that the user rewrote": ["a\nb\nc\n", "a\nc\n", "mine\n"],
    };
    for (const [name, [old, agents, users]] of Object.entries(cases)) {
      it(`asks about ${name}`, async () => {
        const record = testRecord(old === undefined ? {} : { f: old });
        await record.edit("f", agents);
        record.save("f", users);
        const since = 0;
        assert.equal((await record.undo({ since })).preview.files[0].conflict, true);
        assert.equal(record.read("f"), users);
        await record.undo({ since }, "overwrite");
        assert.equal(record.read("f"), old);
        await record.redo();
        assert.equal(record.read("f"), users);
      });
    }
  });

  it("asks again if the files change while the question is open", async () => {
    const record = testRecord({ "a.txt": "a\n" });
    await record.edit("a.txt", "A\n");
    const asked = [];
    await record.changes.undoing.undo("last turn", async ({ files }) => {
      asked.push(files.map(({ label, conflict }) => `${label} ${conflict}`).join());
      if (asked.length === 1) await record.edit("b.txt", "b\n");
      if (asked.length === 2) record.save("a.txt", "mine\n");
      return "merge";
    });
    assert.deepEqual(asked, ["a.txt false", "a.txt false,b.txt false", "a.txt true,b.txt false"]);
    assert.deepEqual([record.read("a.txt"), record.read("b.txt")], ["mine\n", undefined]);
  });

  it("refuses an edit that was prepared before an undo", async () => {
    const record = testRecord({ "a.txt": "a\n" });
    await record.edit("a.txt", "b\n");
    const place = { uri: await record.uri("a.txt"), label: "a.txt", real: record.path("a.txt") };
    await record.undo();
    const late = record.changes.write("call", [{ place, before: Buffer.from("b\n"), after: Buffer.from("c\n") }]);
    await assert.rejects(late, /a\.txt has changed/);
    assert.equal(record.read("a.txt"), "a\n");
  });

  itOnPosix("edits and restores the target of a link, and leaves the link", async () => {
    const record = testRecord({ "real.txt": "old\n" });
    fs.symlinkSync("real.txt", record.path("link.txt"));
    const before = treeOf(record.folder);
    await record.edit("link.txt", "new\n");
    await record.run("echo more >> real.txt");
    assert.deepEqual(await record.listed(), ["real.txt changed +2 -1"]);
    await record.undo();
    assert.deepEqual(treeOf(record.folder), before);
  });

  itOnPosix("never writes through a link that has since taken a folder's place", async () => {
    const other = tempFolder({ "a.txt": "new\n" });
    const record = testRecord({ "src/a.txt": "old\n" });
    await record.edit("src/a.txt", "new\n");
    fs.rmSync(record.path("src"), { recursive: true });
    fs.symlinkSync(other, record.path("src"));
    const { copies } = await record.undo("last turn", "overwrite");
    assert.deepEqual([copies[0].blocked, fs.readFileSync(copies[0].path, "utf8")], [true, "old\n"]);
    assert.equal(fs.readFileSync(`${other}/a.txt`, "utf8"), "new\n");
  });

  it("never writes to a .git folder", async () => {
    const record = testRecord({ ".git/config": "old\n" });
    await record.edit(".git/config", "new\n");
    const { preview } = await record.undo();
    assert.match(preview.uncovered[0], /\.git\/config stays as it is/);
    assert.equal(record.read(".git/config"), "new\n");
  });

  it("drops the oldest snapshots past the quota, and says what can then no longer be undone", async () => {
    const record = testRecord({ "a.txt": "0".repeat(1000) }, { quota: 3500 });
    const messages = [];
    for (const digit of "12345") {
      messages.push(record.message());
      await record.edit("a.txt", digit.repeat(1000));
    }
    assert.equal(fs.readdirSync(`${record.storage}/snapshots`).length, 3);
    const { preview } = await record.undo({ since: messages[0] });
    assert.deepEqual(preview.uncovered, ["a.txt stays as it is: its snapshots are gone."]);
    await record.undo({ since: messages[3] });
    assert.equal(record.read("a.txt"), "3".repeat(1000));
  });

  it("does not restore from a damaged snapshot", async () => {
    const record = testRecord({ "a.txt": "old\n" });
    await record.edit("a.txt", "new\n");
    fs.writeFileSync(`${record.storage}/snapshots/${record.events[0].files[0].before.hash}`, "ol");
    assert.match((await record.undo()).preview.uncovered[0], /snapshots are gone/);
    assert.equal(record.read("a.txt"), "new\n");
  });

  it("can redo the files although the conversation could not be rewound", async () => {
    const record = testRecord({ "a.txt": "old\n" });
    await record.edit("a.txt", "new\n");
    await assert.rejects(
      record.changes.undoing.undo({ since: 0 }, record.confirm("merge"), () => assert.fail("busy")),
      /busy/,
    );
    assert.equal(record.read("a.txt"), "old\n");
    await record.redo();
    assert.equal(record.read("a.txt"), "new\n");
  });

  it("reads a record in the format of the first release", async () => {
    const record = testRecord({ "a.txt": "x\nb\nz\n" });
    fs.mkdirSync(`${record.storage}/snapshots`);
    const [old, edited, half] = ["a\nb\nc\n", "x\nb\nz\n", "x\nb\nc\n"].map((text) => {
      const hash = createHash("sha256").update(text).digest("hex");
      fs.writeFileSync(`${record.storage}/snapshots/${hash}`, text);
      return { hash, mode: fs.statSync(record.path("a.txt")).mode & 0o777 };
    });
    const uri = await record.uri("a.txt");
    const change = (before, after) => ({ type: "change", files: [{ uri, label: "a.txt", before, after }] });
    record.events.push(
      { id: 1, type: "user" },
      { id: 2, ...change(old, edited), action: "agent", callId: "call" },
      { id: 3, ...change(edited, edited), action: "keep", line: 0 },
      { id: 4, ...change(edited, half), action: "undo", line: 2 },
      { id: 5, ...change(half, edited), action: "redo", undo: 4 },
    );
    record.reload();
    assert.deepEqual(
      (await record.review("a.txt")).hunks.map(({ line }) => line),
      [2],
    );
    await record.undo();
    assert.equal(record.read("a.txt"), "a\nb\nc\n");
  });

  it("redoes a rewind of the conversation only until the next message", async () => {
    const record = testRecord({ "a.txt": "old\n" });
    const since = record.message();
    await record.edit("a.txt", "new\n");
    const heads = [];
    await record.changes.undoing.undo({ since }, record.confirm("merge"), () => 7);
    await record.changes.undoing.redo(record.confirm("merge"), (head) => heads.push(head));
    await record.changes.undoing.undo({ since }, record.confirm("merge"), () => 8);
    record.message();
    await record.changes.undoing.redo(record.confirm("merge"), (head) => heads.push(head));
    assert.deepEqual([heads, record.read("a.txt")], [[7], "new\n"]);
  });
});
