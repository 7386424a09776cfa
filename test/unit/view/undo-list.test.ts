import assert from "node:assert/strict";
import { undoList } from "../../../src/view/undo-list";
import { closeRecords, testRecord } from "../../support/changes";

describe("the list in Undo's dialog", () => {
  afterEach(closeRecords);

  it("names a command once, and a move as a move", async () => {
    const record = testRecord({ a: "a\n", b: "b\n", c: "c\n" });
    await record.edit("c", "C\n");
    await record.run("mv a moved; rm b");
    const { files } = (await record.undo()).preview;
    const [command, edits] = undoList(files).split("\n\n");
    assert.deepEqual(command.split("\n"), ["Changed while “mv a moved; rm b” ran:", "Move moved to a", "Restore b"]);
    assert.equal(edits, "Revert c");
    assert.match(undoList(files, 1), /Move moved to a\n\nand 2 more files$/);
  });
});
