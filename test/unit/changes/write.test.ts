import assert from "node:assert/strict";
import * as fs from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { locate } from "../../../src/files/paths";
import { nodeFiles } from "../../../src/node/files";
import { closeRecords, testRecord, treeOf } from "../../support/changes";
import { killedWrite } from "../../support/killed-write";
import { itOnPosix } from "../../support/posix";
import { tempFolder } from "../../support/temp";

describe("the write path", () => {
  afterEach(closeRecords);

  /** Real files on a disk that takes only half of each write for which `fails` holds. */
  function onFullDisk(contents, fails) {
    const folder = tempFolder(contents);
    const real = nodeFiles([folder]);
    const write = async (uri, bytes) => {
      if (!fails(String(bytes))) return real.write(uri, bytes);
      await real.write(uri, bytes.subarray(0, bytes.length / 2));
      throw new Error("ENOSPC: no space left on device");
    };
    return testRecord({}, { folder, files: { ...real, write } });
  }

  const editOf = async (record, name, after) => ({
    place: await locate(record.files, name),
    before: record.bytes(name),
    after: Buffer.from(after),
  });

  it("puts every file of a batch back when one write fails", async () => {
    const record = onFullDisk({ "a.txt": "old a", "c.txt": "old c" }, (text) => text === "new c");
    const before = treeOf(record.folder);
    const edits = [
      await editOf(record, "a.txt", "new a"),
      await editOf(record, "new/b.txt", "b"),
      await editOf(record, "c.txt", "new c"),
    ];
    await assert.rejects(
      record.changes.write("call", edits),
      /c\.txt could not be written: ENOSPC.*Nothing was changed/,
    );
    assert.deepEqual(treeOf(record.folder), before);
    assert.deepEqual(record.events, []);
  });

  it("names the recovery copy when the old bytes cannot be put back", async () => {
    const record = onFullDisk({ "a.txt": "precious" }, () => true);
    const error = await record.edit("a.txt", "replacement").catch((caught) => caught);
    const [, copy] = /its old content is in (.+)$/.exec(error.message);
    assert.equal(fs.readFileSync(copy, "utf8"), "precious");
  });

  it("writes nothing if the old bytes cannot be stored, and works again once they can", async () => {
    const record = testRecord({ "a.txt": "old" });
    fs.writeFileSync(`${record.storage}/snapshots`, "in the way");
    await assert.rejects(record.edit("a.txt", "new"), /could not be stored for undo/);
    assert.equal(record.read("a.txt"), "old");
    fs.rmSync(`${record.storage}/snapshots`);
    await record.edit("a.txt", "new");
    assert.equal(record.read("a.txt"), "new");
  });

  itOnPosix("writes none of a batch if one file has changed, appeared or become a link", async () => {
    const changes = [
      (path) => fs.writeFileSync(path, "mine"),
      (path) => fs.symlinkSync("a.txt", path),
      (path) => fs.symlinkSync("nowhere", path),
    ];
    for (const change of changes) {
      const record = testRecord({ "a.txt": "old" });
      const edits = [await editOf(record, "a.txt", "new"), await editOf(record, "b.txt", "b")];
      change(record.path("b.txt"));
      const before = treeOf(record.folder);
      await assert.rejects(record.changes.write("call", edits), /b\.txt has changed/);
      assert.deepEqual(treeOf(record.folder), before);
    }
  });

  for (const shared of [true, false]) {
    it(`lets only one of two ${shared ? "chats" : "workspaces"} write from the same old bytes`, async () => {
      const folder = tempFolder({ "a.txt": "old" });
      const real = nodeFiles([folder]);
      // A slow disk, so that both would have checked the file before either has written it.
      const files = { ...real, write: (...args) => delay(30).then(() => real.write(...args)) };
      const first = testRecord({}, { folder, files });
      const second = testRecord({}, { folder, files, workspace: shared ? first.workspace : undefined });
      const edits = [await editOf(first, "a.txt", "0"), await editOf(second, "a.txt", "1")];
      const results = await Promise.allSettled([
        first.changes.write("1", [edits[0]]),
        second.changes.write("2", [edits[1]]),
      ]);
      assert.deepEqual(results.map(({ status }) => status).sort(), ["fulfilled", "rejected"]);
      assert.equal(results[Number(first.read("a.txt"))].status, "fulfilled");
    });
  }

  for (const [moment, left] of [
    ["write:0", ""],
    ["write:0.5", "new"],
    ["write:1", "newest"],
    ["snapshot:0.5", "old"],
  ]) {
    itOnPosix(`has the old bytes, or offers them, after a kill at ${moment}`, async () => {
      const [folder, storage] = [tempFolder({ "a.txt": "old" }), tempFolder()];
      assert.equal(killedWrite(folder, storage, moment, "newest"), "SIGKILL");
      const record = testRecord({}, { folder, storage });
      assert.equal(record.read("a.txt"), left);
      await record.undo();
      assert.equal(record.read("a.txt"), "old");
      assert.equal(record.warned.length, Number(["", "new"].includes(left)));
      await record.edit("a.txt", "again");
    });
  }

  itOnPosix("keeps a file's mode and hard links, and its snapshots private", async () => {
    const record = testRecord({ "run.sh": "old" });
    fs.chmodSync(record.path("run.sh"), 0o750);
    fs.linkSync(record.path("run.sh"), record.path("twin.sh"));
    await record.edit("run.sh", "new");
    assert.deepEqual(treeOf(record.folder), { "run.sh": "100750 new", "twin.sh": "100750 new" });
    assert.equal(fs.statSync(`${record.storage}/snapshots`).mode & 0o777, 0o700);
  });
});
