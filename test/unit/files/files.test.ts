import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import fc from "fast-check";
import { applyEdits, withNewlines } from "../../../src/files/edits";
import { cellEdits, cellText, parseNotebook } from "../../../src/files/notebook";
import { diskPath, fileUri, locate } from "../../../src/files/paths";
import { decodeFile, rewrite } from "../../../src/files/splice";
import { nodeFiles } from "../../../src/node/files";
import { nodeHost } from "../../../src/node/host";
import { fileChat, succeeded } from "../../support/files";
import { itOnPosix } from "../../support/posix";
import { tempFolder } from "../../support/temp";
import { editSuite } from "./edit.cases";
import { bytesOutsideAnEditStay } from "./property.cases";
import { readSuite } from "./read.cases";
import { searchSuite } from "./search.cases";

describe("files on plain Node", () => {
  const open = (files, options) => fileChat({ files, ...options });
  editSuite(open);
  readSuite(open);

  /** A host whose ripgrep is this one. */
  function hostWith(folder, ripgrep) {
    const host = nodeHost([folder]);
    return { ...host, files: { ...host.files, ripgrep: () => ripgrep } };
  }

  describe("with the ripgrep that comes with it", () => {
    itOnPosix("has one", () => assert.match(nodeFiles([]).ripgrep(fileUri("/")).program, /@vscode.ripgrep/));
    searchSuite(open);
  });

  describe("without ripgrep", () => {
    searchSuite((files, { folder = tempFolder(files), ...options } = {}) =>
      fileChat({ folder, host: hostWith(folder, undefined), ...options }),
    );
  });

  itOnPosix("says that there may be more where a folder or file cannot be read", async () => {
    // Even root cannot open a path that is too long.
    const folder = tempFolder({ a: "hit" });
    const deep = `${"d".repeat(250)}/`.repeat(10);
    execFileSync("sh", ["-c", `mkdir -p ${deep} e/${deep} && mv e ${deep}`], { cwd: folder });
    try {
      for (const host of [nodeHost([folder]), hostWith(folder, undefined)]) {
        const t = fileChat({ host });
        assert.match(await t.grep("hit"), /^a:1:hit\n\[Some files or folders could not be read/);
        assert.match(await t.glob("*"), /^a\n\[Some files or folders could not be read/);
      }
    } finally {
      execFileSync("rm", ["-rf", folder]);
    }
  });

  itOnPosix("starts no ripgrep in an untrusted workspace", async () => {
    const folder = tempFolder({ f: "hit" });
    const program = join(tempFolder({ rg: `#!/bin/sh\n: > "${folder}/started"\n` }), "rg");
    chmodSync(program, 0o755);
    const host = hostWith(folder, { program });
    const t = fileChat({ host: { ...host, trusted: () => false } });
    assert.deepEqual([await t.grep("hit"), await t.glob("*")], ["f:1:hit", "f"]);
    assert.equal(existsSync(join(folder, "started")), false);
    await fileChat({ host }).grep("hit");
    assert.equal(existsSync(join(folder, "started")), true);
  });

  for (const encoding of ["utf8", "utf8bom", "utf16le", "utf16be"]) {
    it(`leaves every byte outside an edit as it is, in ${encoding}`, () =>
      bytesOutsideAnEditStay(nodeFiles([]), fileUri("/f"), encoding, 300));
  }

  it("gives a notebook's cell any new text, however its source is divided and escaped", () => {
    const text = fc.string({ unit: fc.constantFrom("a", "é", "😀", '"', "\\", "u", "\n", "\u2028"), maxLength: 8 });
    const sources = fc.oneof(text, fc.array(fc.oneof(text, fc.constant("x\r\n")), { maxLength: 4 }));
    const property = fc.property(sources, text, (source, after) => {
      const json = JSON.stringify({ cells: [{ cell_type: "code", source }] }, null, 1).replaceAll("é", "\\u00e9");
      const cells = `%%% cell 1: code\n${after}\n`;
      const edited = applyEdits(json, cellEdits(json, parseNotebook("n.ipynb", json), cells));
      assert.equal(cellText(parseNotebook("n.ipynb", edited)), cells);
    });
    fc.assert(property, { seed: 7, numRuns: 1000 });
  });

  it("gives a file any new text, whatever its line ends", () => {
    const files = nodeFiles([]);
    const text = (...parts) => fc.string({ unit: fc.constantFrom(...parts), maxLength: 25 });
    const pair = [text("a", "b", "😀", "😁", " ", "\n", "\r\n", "\r"), text("a", "b", "😀", "😁", " ", "\n")];
    const property = fc.asyncProperty(...pair, async (before, after) => {
      const result = await rewrite(files, await decodeFile(files, fileUri("/f"), Buffer.from(before)), after);
      assert.equal(withNewlines(Buffer.from(result.bytes).toString()), after);
    });
    return fc.assert(property, { seed: 7, numRuns: 2000 });
  });
});

describe("paths", () => {
  const rooted = (...uris) => ({ roots: () => uris.map((uri) => ({ name: basename(uri), uri })) });

  it("names files by their root where there are several", async () => {
    const parent = tempFolder({ "api/main.ts": "1", "web/main.ts": "2", "other/web/main.ts": "3" });
    const t = fileChat({ host: nodeHost(["api", "web", "other/web"].map((name) => join(parent, name))) });
    assert.equal(await t.glob("main.ts"), "api/main.ts\nweb/main.ts\nweb~2/main.ts");
    assert.equal(await t.glob("web/**"), "web/main.ts");
    assert.equal(await t.grep("[23]"), "web/main.ts:1:2\nweb~2/main.ts:1:3");
    succeeded(await t.look("web~2/main.ts"), /\t3/);
    succeeded(await t.look("main.ts"), /\t1/);
  });

  it("ignores the case of Windows paths, and takes no sibling for the root", async () => {
    const files = rooted("file:///c%3A/w");
    const relative = async (path) => (await locate(files, path)).relative;
    for (const path of ["C:/w/a", "c:\\W\\a", "a", "b\\..\\a", "file:///C:/w/a"])
      assert.equal(await relative(path), "a");
    for (const path of ["c:\\w2\\a", "..\\a", "d:/w/a", "\\\\host\\w\\a"])
      assert.equal(await relative(path), undefined);
    assert.equal((await locate(files, "C:\\w\\a")).real, "c:/w/a");
    for (const path of ["a.json.", "a::$DATA", "d\\NUL"]) await assert.rejects(locate(files, path), /not an ordinary/);
  });

  itOnPosix("follows links to where a write would land", async () => {
    const parent = tempFolder({ "ws/a": "", "other/deep/b": "" });
    symlinkSync("../other/deep", join(parent, "ws/link"));
    symlinkSync("link/../new", join(parent, "ws/dangling"));
    symlinkSync("loop", join(parent, "ws/loop"));
    symlinkSync("ws", join(parent, "alias"));
    const files = nodeFiles([join(parent, "alias")]);
    assert.equal((await locate(files, "link/x/y")).real, join(parent, "other/deep/x/y"));
    assert.equal((await locate(files, "dangling")).real, join(parent, "other/new"));
    assert.equal((await locate(files, join(parent, "ws/a"))).label, "a");
    await assert.rejects(locate(files, "loop"), /ELOOP/);
  });

  it("takes only absolute paths with no folder open, and no foreign scheme", async () => {
    const files = nodeFiles([]);
    await assert.rejects(locate(files, "a"), /No folder is open/);
    await assert.rejects(locate(files, "git:/w/.env"), /neither on disk/);
    assert.equal((await locate(files, "~/a")).label, diskPath(fileUri(join(homedir(), "a"))));
  });
});
