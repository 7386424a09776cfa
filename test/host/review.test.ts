import assert from "node:assert/strict";
import * as vscode from "vscode";
import { MemoryFiles } from "../../src/editor/review/memory-files";
import { closeRecords, testRecord } from "../support/changes";
import { closeTabs, editorChat } from "../support/files/editor";

describe("undo in the editor's buffers", () => {
  const setEncoding = (name) => vscode.workspace.getConfiguration("files").update("encoding", name, true);
  afterEach(async () => {
    closeRecords();
    await closeTabs();
  });
  after(() => setEncoding(undefined));

  function inEditor(contents) {
    const { folder, type, workspace } = editorChat(contents);
    return { record: testRecord({}, { folder, files: workspace.files }), type };
  }

  it("undoes and redoes in unsaved text, keeps what was typed and never saves", async () => {
    const { record, type } = inEditor({ "a.txt": "\ufeffa\r\nb\r\n" });
    await record.edit("a.txt", Buffer.from("\ufeffÄ\r\nb\r\n"));
    const document = await type("a.txt", "mine");
    await record.undo();
    assert.equal(document.getText(), "a\r\nb\r\nmine");
    assert.deepEqual([document.isDirty, String(record.bytes("a.txt"))], [true, "\ufeffÄ\r\nb\r\n"]);
    await document.save();
    await record.redo();
    assert.equal(String(record.bytes("a.txt")), "\ufeffÄ\r\nb\r\nmine");
  });

  it("tracks an edit of unsaved text through the user's save", async () => {
    const { record, type } = inEditor({ "a.txt": "a\nb\n" });
    const document = await type("a.txt", "mine");
    const place = { uri: await record.uri("a.txt"), label: "a.txt", real: record.path("a.txt") };
    await record.changes.write("call", [{ place, unsaved: true, before: "a\nb\nmine", after: "A\nb\nmine" }]);
    assert.deepEqual([document.getText(), record.read("a.txt")], ["A\nb\nmine", "a\nb\n"]);
    assert.deepEqual(await record.listed(), ["a.txt changed +1 -1"]);
    await document.save();
    await record.undo();
    assert.equal(record.read("a.txt"), "a\nb\nmine");
  });

  it("does not write to the disk under text that was typed since the edit was prepared", async () => {
    const { record, type } = inEditor({ "a.txt": "a\n" });
    await type("a.txt", "mine");
    await assert.rejects(record.edit("a.txt", "b\n"), /has changed/);
    assert.equal(record.read("a.txt"), "a\n");
  });

  it("does not delete a file that has unsaved text", async () => {
    const { record, type } = inEditor({});
    await record.edit("new.txt", "new\n");
    const document = await type("new.txt", "mine");
    assert.match((await record.undo("last turn", "overwrite")).preview.uncovered[0], /save or revert it first/);
    assert.deepEqual([document.getText(), record.read("new.txt")], ["new\nmine", "new\n"]);
  });

  it("says when a command changes the disk under unsaved text", async () => {
    const { record, type } = inEditor({ "a.txt": "a\n" });
    await type("a.txt", "mine");
    await record.run("echo b > a.txt");
    assert.match(record.changes.summary().uncovered[0], /a\.txt.*unsaved/);
    await closeTabs();
    await record.undo();
    assert.equal(record.read("a.txt"), "a\n");
  });

  it("reviews and undoes on a virtual file system", async () => {
    const memory = new MemoryFiles();
    const registration = vscode.workspace.registerFileSystemProvider("undo-test", memory);
    const uri = vscode.Uri.parse("undo-test://host/a.txt");
    const [before, after] = [Buffer.from("a\n"), Buffer.from("b\n")];
    memory.set(uri, before);
    const { record } = inEditor({});
    await record.changes.write("call", [
      { place: { uri: uri.toString(), label: "a.txt", real: "/a.txt" }, before, after },
    ]);
    assert.deepEqual(await record.listed(), ["a.txt changed +1 -1"]);
    await record.undo();
    assert.deepEqual(Buffer.from(memory.readFile(uri)), before);
    registration.dispose();
  });

  it("restores text in the configured encoding, and stays out of a buffer that the encoding cannot hold", async () => {
    await setEncoding("shiftjis");
    const { record, type } = inEditor({ "a.txt": Buffer.from("#\x95\x5c\nb\n", "latin1") });
    await record.edit("a.txt", "b\n");
    assert.deepEqual(await (await record.review("a.txt")).removedLines(), [["#表"]]);
    const document = await type("a.txt", "字");
    await record.undo();
    assert.equal(document.getText(), "#表\nb\n字");
    await type("a.txt", "😀");
    assert.match((await record.redo()).preview.uncovered[0], /stays as it is/);
    assert.equal(document.getText(), "#表\nb\n字😀");
  });
});
