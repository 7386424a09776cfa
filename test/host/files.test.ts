import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import * as vscode from "vscode";
import { editorFiles } from "../../src/editor/files";
import { bytes, refused, succeeded, utf16be, utf16le } from "../support/files";
import { closeTabs, editorChat } from "../support/files/editor";
import { workspace } from "../support/host";
import { until } from "../support/until";
import { editSuite } from "../unit/files/edit.cases";
import { bytesOutsideAnEditStay } from "../unit/files/property.cases";
import { NOTEBOOK, readSuite } from "../unit/files/read.cases";
import { searchSuite } from "../unit/files/search.cases";

describe("files in the editor", () => {
  afterEach(closeTabs);
  editSuite(editorChat);
  readSuite(editorChat);
  searchSuite(editorChat);

  it("searches with the editor's ripgrep, and also where it has moved away", async () => {
    assert.ok(editorFiles().ripgrep(workspace.toString()).program.startsWith(vscode.env.appRoot));
    const t = editorChat({ "d/f": "x" }, { port: { ripgrep: () => undefined } });
    assert.equal(await t.grep("x"), "d/f:1:x");
  });

  describe("encodings", () => {
    const set = (name, value, scope) =>
      vscode.workspace.getConfiguration("files", scope).update(name, value, vscode.ConfigurationTarget.Global, !!scope);
    after(() => set("encoding", undefined));

    for (const encoding of ["windows1252", "shiftjis", "gb18030", "big5hkscs", "eucjp"]) {
      it(`leaves every byte outside an edit as it is, in ${encoding}`, async () => {
        await set("encoding", encoding);
        await bytesOutsideAnEditStay(editorFiles(), `${workspace}/any`, encoding, 12);
      });
    }

    it("keeps GBK comments, and refuses what GBK cannot hold", async () => {
      await set("encoding", "gbk");
      const t = editorChat({ f: bytes("//\xba\xba\xd7\xd6\nint a;\n") });
      succeeded(await t.look("f"), /汉字/);
      succeeded(await t.edit("f", "a;", "b;"));
      refused(await t.edit("f", "b;", "b; // 😀"), /U\+1F600.*gbk/);
      refused(await t.write("new", "😀"), /U\+1F600/);
      t.holds("f", bytes("//\xba\xba\xd7\xd6\nint b;\n"));
      assert.equal(await t.grep("汉"), "f:1://汉字");
    });

    it("takes no trail byte of Shift-JIS for a backslash", async () => {
      await set("encoding", "shiftjis");
      const t = editorChat({ f: bytes("\x95\x5c\\\n") });
      succeeded(await t.lookAndEdit("f", "\\", "/表", { replace_all: true }));
      t.holds("f", bytes("\x95\x5c/\x95\x5c\n"));
    });

    it("writes the set encoding into ASCII and new files, but not into one with a byte order mark", async () => {
      await set("encoding", "windows1252");
      const t = editorChat({ ascii: "a", marked: "\uFEFFa" });
      succeeded(await t.lookAndEdit("ascii", "a", "é"));
      succeeded(await t.lookAndEdit("marked", "a", "é"));
      succeeded(await t.write("new", "é"));
      t.holds("ascii", bytes("\xe9"));
      t.holds("marked", "\uFEFFé");
      t.holds("new", bytes("\xe9"));
    });

    it("gives a byte order mark only to new files where the setting asks for one", async () => {
      await set("encoding", "utf8bom");
      const t = editorChat({ f: "a" });
      succeeded(await t.lookAndEdit("f", "a", "é"));
      succeeded(await t.write("new", "\uFEFFé"));
      t.holds("f", "é");
      t.holds("new", "\uFEFFé");
    });

    it("keeps UTF-16 without a byte order mark, either way round", async () => {
      await set("encoding", undefined);
      for (const encode of [utf16le, utf16be]) {
        const t = editorChat({ f: encode("key=1\r\n") });
        succeeded(await t.lookAndEdit("f", "1", "é"));
        t.holds("f", encode("key=é\r\n"));
      }
    });

    it("follows a setting for one language", async () => {
      const python = { languageId: "python" };
      await set("encoding", "cp866", python);
      try {
        const t = editorChat({ "a.py": bytes("# \xa4\xa0\n") });
        succeeded(await t.lookAndEdit("a.py", "да", "ад"));
        t.holds("a.py", bytes("# \xa0\xa4\n"));
      } finally {
        await set("encoding", undefined, python);
      }
    });

    it("follows the editor's guess where the user has switched that on", async () => {
      await set("autoGuessEncoding", true);
      try {
        const encode = (text) => vscode.workspace.encode(text, { encoding: "shiftjis" });
        const text = "これは日本語で書かれた、ごく普通の文章です。\n".repeat(5);
        const t = editorChat({ f: await encode(`${text}n=1`) });
        succeeded(await t.lookAndEdit("f", "n=1", "表=2"));
        t.holds("f", await encode(`${text}表=2`));
      } finally {
        await set("autoGuessEncoding", undefined);
      }
    });

    it("follows the encoding with which the user has reopened a file", async () => {
      const t = editorChat({ f: bytes("caf\xe9") });
      await vscode.window.showTextDocument(
        await vscode.workspace.openTextDocument(t.uri("f"), { encoding: "iso88591" }),
      );
      succeeded(await t.lookAndEdit("f", "café", "thé"));
      t.holds("f", bytes("th\xe9"));
    });
  });

  describe("unsaved text", () => {
    it("is read, searched and edited, and never saved", async () => {
      const t = editorChat({ f: "a\r\nv=1" });
      const document = await t.type("f", " // mine");
      await vscode.commands.executeCommand("cursorBottom");
      succeeded(await t.look("f"), /v=1 \/\/ mine[\s\S]*not saved/);
      assert.equal(await t.grep("v="), "f:2:v=1 // mine");
      succeeded(await t.edit("f", "v=1", "b\nv=2"), /Commands see the old file/);
      assert.equal(document.getText(), "a\r\nb\r\nv=2 // mine");
      assert.equal(document.isDirty, true);
      assert.equal(vscode.window.activeTextEditor.selection.active.character, "v=2 // mine".length);
      t.holds("f", "a\r\nv=1");
      assert.match(t.ofType("notice")[0].text, /f has unsaved changes/);
    });

    it("is kept when the user starts typing during approval", async () => {
      let document: vscode.TextDocument;
      const answer = async () => {
        document = await t.type("f", "mine");
      };
      const t = editorChat({ f: "v=1\n" }, { answer });
      succeeded(await t.lookAndEdit("f", "v=1", "v=2"));
      assert.equal(document.getText(), "v=2\nmine");
      refused(await t.write("f", "v=3\n"), /changed since you read it/);
      t.holds("f", "v=1\n");
    });

    it("is found under another name for the same file", async () => {
      const t = editorChat({ f: "v=1" });
      symlinkSync("f", t.path("link"));
      const document = await t.type("link", " mine");
      succeeded(await t.lookAndEdit("f", "v=1", "v=2"));
      assert.equal(document.getText(), "v=2 mine");
      t.holds("f", "v=1");
    });

    it("of a secret stays out of Grep", async () => {
      const t = editorChat({ ".env": "" });
      await t.type(".env", "hush");
      assert.equal(await t.grep("hush"), "No matches.");
    });

    it("in a notebook's cells is read and kept", async () => {
      const t = editorChat({ "n.ipynb": JSON.stringify(NOTEBOOK) });
      const notebook = await vscode.workspace.openNotebookDocument(t.uri("n.ipynb"));
      await vscode.window.showNotebookDocument(notebook);
      const typing = new vscode.WorkspaceEdit();
      typing.insert(notebook.cellAt(0).document.uri, new vscode.Position(0, 0), "mine\n");
      await vscode.workspace.applyEdit(typing);
      await until(() => notebook.isDirty);
      succeeded(await t.lookAndEdit("n.ipynb", "b=2", "b=3"));
      refused(await t.edit("n.ipynb", "Title", "%%%% new: code"), /once the user saves/);
      assert.equal(notebook.cellAt(0).document.getText(), "mine\na=1\nb=3\n# é");
      assert.equal(notebook.cellAt(0).outputs.length, 1);
      t.holds("n.ipynb", JSON.stringify(NOTEBOOK));
    });
  });

  it("runs nothing that acts on a save", async () => {
    const t = editorChat({ f: "a  \n" });
    const { document } = await t.show("f");
    const saves = [];
    const listener = vscode.workspace.onWillSaveTextDocument((event) => saves.push(event));
    succeeded(await t.lookAndEdit("f", "a", "import z\na"));
    await until(() => document.getText() === "import z\na  \n");
    listener.dispose();
    assert.deepEqual([saves, document.isDirty], [[], false]);
  });

  it("works on a virtual file system", async () => {
    const stored = new Map([
      ["/p/a.txt", bytes("n=1\r\n")],
      ["/p/.gitignore", bytes("*.log")],
      ["/p/b.log", bytes("n=1")],
    ]);
    const found = (uri) => stored.get(uri.path) ?? assert.fail(vscode.FileSystemError.FileNotFound(uri));
    const provider = vscode.workspace.registerFileSystemProvider("mem", {
      onDidChangeFile: new vscode.EventEmitter().event,
      watch: () => new vscode.Disposable(() => {}),
      stat: (uri) =>
        uri.path === "/p" ? { type: 2, size: 0, mtime: 1 } : { type: 1, size: found(uri).length, mtime: 1 },
      readDirectory: () => [...stored.keys()].map((path) => [path.slice("/p/".length), vscode.FileType.File]),
      readFile: found,
      createDirectory: assert.fail,
      delete: assert.fail,
      rename: assert.fail,
      writeFile: (uri, content) => void stored.set(uri.path, content),
    });
    try {
      const t = editorChat({}, { port: { roots: () => [{ name: "p", uri: "mem://h/p", path: undefined }] } });
      succeeded(await t.lookAndEdit("a.txt", "1", "2"));
      succeeded(await t.write("/p/c.txt", "n=3"));
      assert.equal(Buffer.from(stored.get("/p/a.txt")).toString(), "n=2\r\n");
      assert.equal(await t.grep("n="), "a.txt:1:n=2\nc.txt:1:n=3");
      assert.equal(await t.glob("*.{txt,log}"), "a.txt\nc.txt");
    } finally {
      provider.dispose();
    }
  });
});
