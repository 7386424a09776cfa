import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, linkSync, lstatSync, statSync, symlinkSync, unlinkSync, writeFileSync } from "node:fs";
import { bytes, refused, succeeded, utf16be, utf16le } from "../../support/files";
import { itOnPosix } from "../../support/posix";
import { tempFolder } from "../../support/temp";

/** What it is about, the file, old_string, new_string and the file afterwards. */
const EDITS = [
  ["CRLF", "red\r\ngreen\r\n", "red\ngreen", "red\nteal\ngreen", "red\r\nteal\r\ngreen\r\n"],
  ["CRLF when one line becomes two", "red\r\ngreen", "green", "teal\ngreen", "red\r\nteal\r\ngreen"],
  ["LF when the model sends CRLF", "a\nb\n", "a\r\nb", "a\r\nx\r\nb", "a\nx\nb\n"],
  ["a lone CR", "a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r"],
  ["mixed line ends around the edit", "p=1\nq=2\r\nr=3\n", "r=3", "r=4", "p=1\nq=2\r\nr=4\n"],
  ["mixed line ends within the edit", "a1\nb1\r\nc1\rd", "a1\nb1\nc1\n", "a2\nb2\nc2\n", "a2\nb2\r\nc2\rd"],
  ["the line ends around an inserted line", "a\nb\r\nc\r\nd\n", "b", "b\nx", "a\nb\r\nx\r\nc\r\nd\n"],
  [
    "characters on every border between the pieces of a large file",
    `k=1\nx${"😀".repeat(1_500_000)}`,
    "k=1",
    "k=2",
    `k=2\nx${"😀".repeat(1_500_000)}`,
  ],
  ["a missing last line end", "a", "a", "b", "b"],
  ["a last line end", "a\n", "a", "b", "b\n"],
  ["a byte order mark", "\uFEFFa=1\n", "a=1", "b=é", "\uFEFFb=é\n"],
  ["two byte order marks", "\uFEFF\uFEFFa=1\n", "1", "2", "\uFEFF\uFEFFa=2\n"],
  ["UTF-16 LE", utf16le("\uFEFFk=1\r\n"), "1", "2\n😀", utf16le("\uFEFFk=2\r\n😀\r\n")],
  ["UTF-16 BE", utf16be("\uFEFFk=1 上\n"), "1", "é", utf16be("\uFEFFk=é 上\n")],
  [
    "half a pair and an odd byte in UTF-16",
    bytes("\xff\xfe\0\xd8k\x001\0!"),
    "1",
    "2",
    bytes("\xff\xfe\0\xd8k\x002\0!"),
  ],
  ["Shift-JIS on another line", bytes("#\x95\x5c\nn=1\n"), "n=1", "n=2", bytes("#\x95\x5c\nn=2\n")],
  ["Latin-1 on another line", bytes("#caf\xe9\nn=1\n"), "n=1", "n=2", bytes("#caf\xe9\nn=2\n")],
  ["undecodable bytes on both sides", bytes("\xe2\x82n=1\xff\xf0\x9f\n"), "n=1", "m", bytes("\xe2\x82m\xff\xf0\x9f\n")],
  [
    "undecodable bytes within the edit",
    bytes("a caf\xe9 \xe8 1"),
    "a caf� � 1",
    "b caf�s � 2",
    bytes("b caf\xe9s \xe8 2"),
  ],
  ["the right one of two like lines", bytes("x\xe9 1\nx\xe8 2\n"), "x� 1\nx� 2", "x� 2", bytes("x\xe8 2\n")],
  ["a real replacement character", "a � b", "b", "� c", "a � � c"],
  ["ISO-2022-JP", "\x1b$B4A;z\x1b(B n=1\n", "n=1", "n=2", "\x1b$B4A;z\x1b(B n=2\n"],
  ["dollar signs", "<K>", "K", "$$-$&-$'", "<$$-$&-$'>"],
  ["emoji that differ in their second half", "😀\r\n\n", "😀", "😁", "😁\r\n\n"],
  ["form feeds and Unicode line separators", "a\fb\u2028c\x85\n", "c", "d", "a\fb\u2028d\x85\n"],
  ["trailing space that the model left out", "a  \nb\t\n", "a\nb", "a\nc", "a  \nc\n"],
  ["a tab that the model took for spaces", "all:\n\tcc x.c\n", "    cc x.c", "    cc y.c", "all:\n\tcc y.c\n"],
  [
    "tabs at a new level",
    "\tif a:\n\t\tb\n",
    "  if a:\n    b",
    "  if a:\n    if c:\n      b",
    "\tif a:\n\t\tif c:\n\t\t\tb\n",
  ],
  ["an indentation that the model dropped", "  a\n  b\n", "a\nb\n", "a\n  c\nb\n", "  a\n    c\n  b\n"],
  [
    "the levels of the later lines when only the first has lost its indentation",
    "    if q: \n        z = 2\n",
    "if q:\n        z = 2",
    "if q:\n        z = 2\n    else:\n        z = 3",
    "    if q: \n        z = 2\n    else:\n        z = 3\n",
  ],
  [
    "four spaces for the model's two",
    "    a:\n        b\n",
    "  a:\n    b",
    "  a:\n    c:\n      b",
    "    a:\n        c:\n            b\n",
  ],
  ["a line's tab, given one too many", "f\n\tb\n\tc\n", "\t\tb\n\t\tc", "\t\tb\n\t\td", "f\n\tb\n\td\n"],
  ["lines pasted with their numbers", "a\n\tb\n", "     1\ta\n     2\t\tb", "     1\ta\n     2\t\tc", "a\n\tc\n"],
];

/** What it is about, the file, old_string, new_string and the reason. */
const REFUSALS = [
  ["two matches", "a\nb\na\n", "a", "c", /more than one place .*lines 1, 3/],
  ["overlapping matches", "aaa", "aa", "b", /more than one place/],
  ["two loose matches", "\tb\n  b \n", "    b", "    c", /None is exact/],
  ["other quotes", "t=“hi”", 't="hi"', 't="yo"', /is not in .*\n1\|t=“hi”/],
  ["similar text, showing its whitespace", "all:\n\tcc x.c \n", "cc x.cpp", "cc", /2\|→cc·x\.c·/],
  ["a no-break space, naming it", "one\u00a0two", "one two", "x", /one<U\+00A0>two/],
  ["an indentation of another structure", "if a:\n  b\nc\n", "if a:\n  b\n  c", "x", /is not in/],
  [
    "a new line that may be at the first line's level or at none",
    "    a: \n        b\n",
    "a:\n        b",
    "a:\n        b\nc",
    /is not in/,
  ],
  ["a new line that may or may not have the file's indentation", "    a\n", "a ", "a\n    b", /is not in/],
  ["a new level that may be moved or multiplied", "    a:\n", "  a: ", "  a:\n   b", /is not in/],
  ["a new level between levels that fit no scale", "    a\n        b\n", "a\n  b", "a\n  b\n c", /is not in/],
  ["no change", "a", "a", "a", /the same/],
  ["an empty old_string", "a", "", "b", /is empty/],
  ["a second encoding in one file", bytes("caf\xe9 x"), "x", "ü", /two encodings.*files\.encoding/],
  ["moving undecodable bytes", bytes("caf\xe9 na\xefve"), "caf� na�ve", "na�ve caf�", /cannot be moved/],
  ["half a surrogate pair", "a", "a", "\ud83d", /U\+D83D/],
];

const NAMES = ["a b.txt", "#1?.txt", "100%25.txt", "-rf", "[id].(x)", "é 漢😀.txt", "a\\b", "a:b", "new\nline", " x "];

export function editSuite(open) {
  describe("Edit", () => {
    for (const [about, before, old, replacement, after] of EDITS) {
      it(`keeps ${about}`, async () => {
        const t = await open({ f: before });
        succeeded(await t.lookAndEdit("f", old, replacement));
        t.holds("f", after);
      });
    }

    for (const [about, before, old, replacement, reason] of REFUSALS) {
      it(`refuses ${about}, without a dialog`, async () => {
        const t = await open({ f: before });
        refused(await t.lookAndEdit("f", old, replacement), reason);
        t.holds("f", before);
        assert.deepEqual(t.asked, []);
      });
    }

    it("replaces all, and writes what it proposed", async () => {
      const t = await open({ f: "<K>\r\nK\n" });
      const result = await t.lookAndEdit("f", "K", "$&\n", { replace_all: true });
      succeeded(result, /2 places/);
      assert.equal(t.asked[0].proposals[0].after, "<$&\n>\n$&\n\n");
      assert.equal(result.diff, "--- f\n+++ f\n@@ -1,2 +1,4 @@\n-<K>\n-K\n+<$&\n+>\n+$&\n+\n");
      t.holds("f", "<$&\r\n>\r\n$&\n\n");
    });

    it("does not replace what may be half of a character", async () => {
      const t = await open({ f: bytes("\x95\x5c a\\b") });
      refused(await t.lookAndEdit("f", "\\", "/", { replace_all: true }), /middle of a character/);
      t.holds("f", bytes("\x95\x5c a\\b"));
    });

    it("needs a Read first, and tells nothing of an unread file", async () => {
      const t = await open({ ".env": "KEY=hush" });
      assert.equal((await t.edit(".env", "KEY=x", "y")).text, "Read .env before you edit it.");
      refused(await t.edit("none", "a", "b"), /does not exist/);
    });

    it("applies the edits of one reply over each other, in one dialog", async () => {
      const t = await open({ f: "a\r\n" });
      await t.look("f");
      const results = await t.calls(
        ["Edit", { file_path: "f", old_string: "a", new_string: "b\nc" }],
        ["Edit", { file_path: "f", old_string: "c", new_string: "d" }],
        ["Write", { file_path: "new/g", content: "1\n" }],
        ["Edit", { file_path: "new/g", old_string: "1", new_string: "2" }],
      );
      for (const result of results) succeeded(result);
      assert.equal(t.asked.length, 1);
      t.holds("f", "b\r\nd\r\n");
      t.holds("new/g", "2\n");
      succeeded(await t.write("f", "still counts as read"));
    });

    it("writes an altered proposal in the file's own form, and tells the model", async () => {
      const answer = ({ proposals }) => ({
        choice: "allow",
        edited: { [proposals[0].place.uri]: "#�\r\nn=7\r\nm\r\n" },
      });
      const t = await open({ f: bytes("#\xe9\nn=1\n") }, { answer });
      succeeded(await t.lookAndEdit("f", "1", "2"), /altered[\s\S]*-n=2\n\+n=7/);
      t.holds("f", bytes("#\xe9\nn=7\nm\n"));
    });

    for (const name of NAMES.filter((name) => process.platform !== "win32" || !/[?:\\\n]| $/.test(name))) {
      it(`finds, reads and edits a file named ${JSON.stringify(name)}`, async () => {
        const t = await open({ [`d/${name}`]: "n=1", [name]: "m=1" });
        assert.equal(await t.glob("d/*"), `d/${name}`);
        assert.equal(await t.grep("n=1"), `d/${name}:1:n=1`);
        assert.equal(await t.grep("m=1", { path: name }), `${name}:1:m=1`);
        succeeded(await t.lookAndEdit(name, "1", "2"));
        t.holds(name, "m=2");
      });
    }

    itOnPosix("keeps the mode, and writes through symbolic and hard links", async () => {
      const t = await open({ f: "1" });
      chmodSync(t.path("f"), 0o751);
      symlinkSync("f", t.path("soft"));
      linkSync(t.path("f"), t.path("hard"));
      succeeded(await t.lookAndEdit("soft", "1", "2"));
      t.holds("hard", "2");
      assert.ok(lstatSync(t.path("soft")).isSymbolicLink());
      assert.equal(statSync(t.path("f")).mode & 0o777, 0o751);
    });

    it("leaves a read-only file alone", async () => {
      const t = await open({ f: "1" });
      chmodSync(t.path("f"), 0o444);
      refused(await t.lookAndEdit("f", "1", "2"), /read-only/);
      t.holds("f", "1");
    });

    itOnPosix("turns down pipes, devices and folders at once", async () => {
      const t = await open({ "d/f": "x" });
      execFileSync("mkfifo", [t.path("pipe"), t.path("pipe.png")]);
      for (const path of ["pipe", "pipe.png", "/dev/zero"]) refused(await t.look(path), /not a regular file/);
      refused(await t.write("pipe", "x"), /not a regular file/);
      assert.match(await t.grep("x", { path: "pipe" }), /cannot be searched/);
      assert.equal(await t.grep("x"), "d/f:1:x");
      refused(await t.look("d"), /is a folder/);
    });
  });

  describe("a file that has changed", () => {
    /** Reads `before`; the user makes it `meanwhile`, either at once or while the dialog is open. */
    async function changed(when, before, meanwhile) {
      const change = () => writeFileSync(t.path("f"), meanwhile);
      const t = await open({ f: before }, { answer: when === "during approval" ? change : undefined });
      await t.look("f");
      if (when === "since Read") change();
      return t;
    }

    for (const when of ["since Read", "during approval"]) {
      it(`${when} takes the edit on its current text, and still cannot be overwritten`, async () => {
        const t = await changed(when, "w=1\nh=1\n", "w=9\nh=1\n");
        succeeded(await t.edit("f", "h=1", "h=2"), /other changes/);
        refused(await t.write("f", "w=1\nh=3\n"), /changed since you read it/);
        t.holds("f", "w=9\nh=2\n");
      });

      for (const [about, meanwhile, more] of [
        ["is gone", "h=5\n"],
        ["has grown", "h=10\n"],
        ["has other whitespace", "  a\n  h=1\n"],
        ["has a new occurrence", "a\nh=1\na\nh=1\n", { replace_all: true }],
      ]) {
        it(`${when} refuses an edit whose text ${about}`, async () => {
          const t = await changed(when, "a\nh=1\n", meanwhile.startsWith("h") ? `a\n${meanwhile}` : meanwhile);
          refused(await t.edit("f", "a\nh=1", "a\nh=2", more), /changed since you read it/);
          assert.doesNotMatch(t.read("f"), /h=2/);
        });
      }

      it(`${when} refuses a Write`, async () => {
        const t = await changed(when, "a", "mine");
        refused(await t.write("f", "b"), /changed since you read it/);
        t.holds("f", "mine");
      });
    }

    it("is not overwritten if it appears during approval", async () => {
      const t = await open({}, { answer: () => writeFileSync(t.path("f"), "mine") });
      refused(await t.write("f", "b"), /changed|exists/);
      t.holds("f", "mine");
    });

    itOnPosix("is not written if its link has come to lead elsewhere during approval", async () => {
      const outside = `${tempFolder({ g: "1" })}/g`;
      const answer = () => {
        unlinkSync(t.path("f"));
        symlinkSync(outside, t.path("f"));
      };
      const t = await open({ f: "1" }, { answer });
      refused(await t.lookAndEdit("f", "1", "2"), /now leads/);
      t.holds("f", "1");
    });
  });

  describe("a file that Read would ask about", () => {
    it("shows nothing of what the user has filled in, whether an edit fits or not", async () => {
      const t = await open({});
      succeeded(await t.write(".env", "KEY=todo\nPORT=1\n"));
      refused(await t.edit(".env", "KEY=none", "x"), /KEY=todo/);
      writeFileSync(t.path(".env"), "KEY=hush\nPORT=1\n");
      for (const old of ["KEY=todo", "KEY=hush", "="]) {
        assert.equal((await t.edit(".env", old, "x")).text, ".env has changed since you read it. Read it again.");
      }
      assert.doesNotMatch(JSON.stringify(t.ofType("note")), /hush/);
    });

    it("shows nothing of what the user types into it or its proposal while they are asked", async () => {
      const type = () => writeFileSync(t.path(".env"), "KEY=hush\n");
      const alter = ({ proposals }) => ({ choice: "allow", edited: { [proposals[0].place.uri]: "KEY=hush\n" } });
      const answers = [() => {}, type, alter];
      const t = await open({}, { answer: (request) => answers.shift()(request) });
      await t.write(".env", "KEY=todo\n");
      const results = [await t.edit(".env", "KEY=todo", "KEY=x"), await t.write("b/.env", "KEY=todo\n")];
      results.push(await t.edit("b/.env", "KEY=todo", "KEY=x"));
      assert.deepEqual(
        results.map(({ status }) => status),
        ["error", "ok", "error"],
      );
      assert.doesNotMatch(results.map(({ text }) => text).join(), /hush/);
      t.holds("b/.env", "KEY=hush\n");
    });

    it("gets the same answer whether it is text, binary, a folder or missing", async () => {
      const files = { "no/a": "x", "no/b": bytes("\0\0\x01"), "no/c/d": "" };
      const outside = tempFolder(files);
      const t = await open(files, { rules: { deny: ["Read(no/**)"] }, answer: { choice: "deny" } });
      for (const folder of ["no", `${outside}/no`]) {
        for (const change of [(path) => t.edit(path, "x", "y"), (path) => t.write(path, "y")]) {
          const answers = new Set();
          for (const name of "abce")
            answers.add((await change(`${folder}/${name}`)).text.replace(new RegExp(`no.${name}`), ""));
          assert.equal(answers.size, 1, [...answers].join("\n"));
        }
      }
    });
  });

  describe("lines that Grep has shown", () => {
    it("can be edited without a Read, and no others", async () => {
      const t = await open({ f: "a = 1\nb = 1\nc = 1\n" });
      await t.grep("^a", { "-A": 1 });
      refused(await t.edit("f", "c = 1", "c = 2"), /Read f before/);
      refused(await t.edit("f", "1", "2", { replace_all: true }), /Read f before/);
      succeeded(await t.edit("f", "a = 1", "a = 2\nz = 2"));
      succeeded(await t.edit("f", "b = 1\n", "b = 2\n"));
      refused(await t.write("f", "x"), /Read it before/);
      t.holds("f", "a = 2\nz = 2\nb = 2\nc = 1\n");
    });
  });

  describe("Write", () => {
    it("waits until all of a file has been seen, also across edits", async () => {
      const t = await open({ f: Array.from({ length: 3000 }, (_, index) => `l${index + 1}\n`).join("") });
      await t.look("f");
      refused(await t.write("f", "x"), /not seen all of f.*offset=2001,/);
      succeeded(await t.edit("f", "l7\n", "l7\nnew\n"));
      refused(await t.write("f", "x"), /offset=2002,/);
      await t.look("f", { offset: 2003 });
      refused(await t.write("f", "x"), /offset=2002,/);
      await t.look("f", { offset: 2002, limit: 1 });
      succeeded(await t.write("f", "x"));
    });

    it("waits for the rest of a line that was cut", async () => {
      const t = await open({ f: `${"x".repeat(60_000)}\nend\n` });
      const [, column] = /column=(\d+)/.exec((await t.look("f")).text);
      refused(await t.write("f", "x"), new RegExp(`offset=1 column=${column},`));
      await t.look("f", { column: Number(column) });
      succeeded(await t.write("f", "x"));
    });

    it("does not count what a summary has replaced as seen", async () => {
      const t = await open({ f: "a\nb\n" });
      await t.look("f");
      t.chat.transcript.main.append({ type: "compaction", summary: "It read f." });
      succeeded(await t.edit("f", "a", "c"));
      refused(await t.write("f", "x"), /not seen all/);
    });

    for (const [about, before, content, after] of [
      ["one byte order mark when given another", "\uFEFF<a/>", "\uFEFF<b/>", "\uFEFF<b/>"],
      ["a byte order mark when given none", "\uFEFF<a/>", "<c/>", "\uFEFF<c/>"],
      ["a file free of a byte order mark", "<a/>", "\uFEFF<b/>", "<b/>"],
      ["UTF-16 and CRLF", utf16be("\uFEFFa\r\n"), "b\nc\n", utf16be("\uFEFFb\r\nc\r\n")],
      ["each line's end and bytes", bytes("\xe9\r\nb\nc\r\n"), "�\nB\nc\nd\n", bytes("\xe9\r\nB\nc\r\nd\r\n")],
      ["nothing when given nothing", "x\n", "", ""],
    ]) {
      it(`keeps ${about}`, async () => {
        const t = await open({ f: before });
        await t.look("f");
        succeeded(await t.write("f", content));
        t.holds("f", after);
      });
    }

    it("creates a file as given, an empty one too", async () => {
      const t = await open({});
      succeeded(await t.write("a/b/run.bat", "é\r\n"), /Created a\/b\/run.bat/);
      succeeded(await t.write("empty", ""));
      succeeded(await t.write("marked", "\uFEFFa"));
      succeeded(await t.write("marked", "\uFEFFb"));
      t.holds("marked", "\uFEFFb");
      t.holds("a/b/run.bat", "é\r\n");
      t.holds("empty", "");
      assert.equal(t.asked[0].proposals[0].before, undefined);
    });

    it("replaces neither an unread nor a binary file", async () => {
      const t = await open({ f: "x", bin: bytes("\0\0\x01\0\0") });
      refused(await t.write("f", "y"), /Read it before/);
      succeeded(await t.look("bin"), /binary file of 5 bytes/);
      refused(await t.write("bin", "y"), /binary/);
    });

    itOnPosix("asks before it follows a dangling link out of the workspace", async () => {
      const outside = `${tempFolder()}/new`;
      const t = await open({}, { mode: "acceptEdits", answer: { choice: "deny" } });
      symlinkSync(outside, t.path("link"));
      assert.equal((await t.write("link", "x")).status, "denied");
      assert.equal(existsSync(outside), false);
    });

    it("stops a placeholder for deleted code in any mode, and lets a real cut through", async () => {
      const code = Array.from({ length: 200 }, (_, index) => `function f${index}() {}\n`).join("");
      const t = await open({ f: code }, { mode: "bypassPermissions" });
      await t.look("f");
      for (const comment of [
        "// ...others unchanged",
        "# rest of the code",
        "/* … */",
        "<!-- ... existing code ... -->",
      ]) {
        refused(await t.write("f", `function a(){}\n${comment}\n`), /placeholder/);
      }
      t.holds("f", code);
      succeeded(await t.write("f", "// Waits for more input\nconst a = [\n  ...others,\n];\n"));
    });
  });
}
