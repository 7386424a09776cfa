import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import * as fs from "node:fs";
import { closeRecords, testRecord } from "../../support/changes";

const TEN = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n";
const THREE_HUNKS = "one\n2\n3\n4\n6\n7\n8\n9\n9.5\n10\n";
const shape = ({ hunks }) => hunks.map(({ line, added, removed }) => [line, removed.join(""), added.join("")]);

describe("reviewing changes", () => {
  afterEach(closeRecords);

  async function edited() {
    const record = testRecord({ "a.txt": TEN });
    record.message();
    await record.edit("a.txt", THREE_HUNKS);
    return record;
  }

  it("lists files with their added and removed lines, summed over all edits", async () => {
    const record = testRecord({ "a.txt": "a\nb\n", "gone.txt": "x\ny\n", "image.bin": Buffer.from([0, 1]) });
    await record.edit("a.txt", "a\nB\n");
    await record.edit("a.txt", "a\nBB\nc\n");
    await record.edit("new.txt", "n\n");
    await record.edit("gone.txt", undefined);
    await record.edit("image.bin", "\0\x02");
    assert.deepEqual(await record.listed(), [
      "a.txt changed +2 -1",
      "gone.txt deleted +0 -2",
      "image.bin changed +0 -0",
      "new.txt created +1 -0",
    ]);
  });

  it("undoes one hunk out of three and tells the model", async () => {
    const record = await edited();
    assert.deepEqual(shape(await record.review("a.txt")), [
      [0, "1\n", "one\n"],
      [4, "5\n", ""],
      [8, "", "9.5\n"],
    ]);
    await record.undo(await record.hunk("a.txt", 1));
    assert.equal(record.read("a.txt"), "one\n2\n3\n4\n5\n6\n7\n8\n9\n9.5\n10\n");
    assert.deepEqual(await record.listed(), ["a.txt changed +2 -1"]);
    assert.match(record.told.join(), /undid your change at line 5 of a\.txt/);
    await record.redo();
    assert.equal(record.read("a.txt"), THREE_HUNKS);
    assert.deepEqual(await record.listed(), ["a.txt changed +2 -2"]);
  });

  it("leaves a kept hunk alone when the file is undone, but not when its turn is", async () => {
    const record = await edited();
    await record.changes.keep(await record.hunk("a.txt", 0));
    await record.undo({ uri: await record.uri("a.txt") });
    assert.equal(record.read("a.txt"), TEN.replace("1\n", "one\n"));
    assert.deepEqual(await record.listed(), []);
    await record.undo();
    assert.equal(record.read("a.txt"), TEN);
    assert.equal((await record.changes.count()).canUndo, false);
  });

  it("reviews a later edit against what was kept", async () => {
    const record = await edited();
    await record.changes.keep({});
    assert.deepEqual(await record.listed(), []);
    await record.edit("a.txt", THREE_HUNKS.replace("one", "uno"));
    assert.deepEqual(shape(await record.review("a.txt")), [[0, "one\n", "uno\n"]]);
  });

  it("moves hunks with the user's lines, and never shows those as the agent's", async () => {
    const record = await edited();
    record.save("a.txt", `mine\n${THREE_HUNKS.replace("7\n", "seven\n").replace("9.5\n", "9.5\nmine too\n")}`);
    const review = await record.review("a.txt");
    assert.deepEqual(shape(review), [
      [1, "1\n", "one\n"],
      [5, "5\n", ""],
      [9, "", "9.5\n"],
    ]);
    assert.equal(String(await review.baseline()), "mine\n1\n2\n3\n4\n5\n6\nseven\n8\n9\nmine too\n10\n");
  });

  it("acts on the hunk that was shown, although typing has moved it", async () => {
    const record = await edited();
    const shown = await record.hunk("a.txt", 1);
    record.save("a.txt", `a\nb\nc\nd\n${THREE_HUNKS}`);
    await record.undo(shown);
    assert.equal(record.read("a.txt"), "a\nb\nc\nd\none\n2\n3\n4\n5\n6\n7\n8\n9\n9.5\n10\n");
    await record.undo(shown);
    assert.deepEqual(record.previews.at(-1).files, []);
  });

  it("counts a line that the user has altered as theirs, and asks before undoing its hunk", async () => {
    const record = testRecord({ "a.txt": "a\nb\nc\n" });
    await record.edit("a.txt", "a\nx\ny\nc\n");
    record.save("a.txt", "a\nx\ny, and mine\nc\n");
    assert.deepEqual(shape(await record.review("a.txt")), [[1, "b\n", "x\n"]]);
    await record.undo(await record.hunk("a.txt", 0));
    assert.equal(record.previews[0].files[0].conflict, true);
    assert.equal(record.read("a.txt"), "a\nx\ny, and mine\nc\n");
  });

  it("has nothing to review once the user or the agent has typed a change back", async () => {
    const record = await edited();
    record.save("a.txt", TEN);
    assert.deepEqual(await record.listed(), []);
    record.save("a.txt", THREE_HUNKS);
    assert.deepEqual(await record.listed(), ["a.txt changed +2 -2"]);
    await record.edit("a.txt", TEN);
    assert.deepEqual(await record.listed(), []);
  });

  it("acts on no other hunk with the same text when one is chosen twice", async () => {
    const record = testRecord({ "a.txt": "x\n1\nx\n2\nx\n" });
    await record.edit("a.txt", "y\n1\ny\n2\ny\n");
    const [first, second] = [await record.hunk("a.txt", 0), await record.hunk("a.txt", 1)];
    await Promise.all([record.changes.keep(first), record.changes.keep(first)]);
    record.save("a.txt", "a\nb\ny\n1\ny\n2\ny\n");
    await record.undo(second);
    await record.undo(second);
    assert.equal(record.read("a.txt"), "a\nb\ny\n1\nx\n2\ny\n");
    assert.deepEqual(shape(await record.review("a.txt")), [[6, "x\n", "y\n"]]);
  });

  describe("a hunk that the user has parted by typing in it", () => {
    const cases = [
      ["a b c", "A B C", "A mine B C", "A mine b c", "a mine B C"],
      ["1 2 3", "x y z", "x y mine z", "x y mine 3", "1 2 mine z"],
      ["f(a) g(b)", "new f(a,1) g(b,1)", "new mine f(a,1) g(b,1)", "new mine f(a) g(b)", "mine f(a,1) g(b,1)"],
      ["gone f(a) g(b)", "f(a,1) g(b,1)", "f(a,1) mine g(b,1)", "f(a,1) mine g(b)", "gone f(a) mine g(b,1)"],
    ];
    const lines = (words) => `${words.replaceAll(" ", "\n")}\n`;
    for (const [old, edit, typed, upperKept, lowerKept] of cases) {
      it(`gives each part its own old lines: ${old} to ${typed}`, async () => {
        for (const [kept, expected] of [upperKept, lowerKept].entries()) {
          const record = testRecord({ "a.txt": lines(old) });
          await record.edit("a.txt", lines(edit));
          record.save("a.txt", lines(typed));
          await record.changes.keep(await record.hunk("a.txt", kept));
          record.reload();
          await record.undo(await record.hunk("a.txt", 0));
          assert.equal(record.read("a.txt"), lines(expected));
        }
      });
    }
  });

  describe("an undo that the user takes back in the editor", () => {
    for (const index of [0, 1, 2]) {
      it(`puts hunk ${index} under review again, and within reach of Undo Last Turn`, async () => {
        const record = await edited();
        const before = shape(await record.review("a.txt"));
        await record.undo(await record.hunk("a.txt", index));
        record.save("a.txt", THREE_HUNKS);
        assert.deepEqual(shape(await record.review("a.txt")), before);
        assert.equal((await record.changes.count()).canRedo, false);
        record.save("a.txt", `${THREE_HUNKS}mine\n`);
        assert.deepEqual(shape(await record.review("a.txt")), before);
        await record.undo();
        assert.equal(record.read("a.txt"), `${TEN}mine\n`);
      });
    }

    it("lets the same turn be undone again, and not the one before it", async () => {
      const record = await edited();
      record.message();
      await record.edit("a.txt", `${THREE_HUNKS}11\n`);
      await record.undo();
      record.save("a.txt", `${THREE_HUNKS}11\n`);
      await record.undo();
      assert.equal(record.read("a.txt"), THREE_HUNKS);
    });

    it("can be kept, also after Keep All", async () => {
      const record = await edited();
      await record.undo(await record.hunk("a.txt", 0));
      await record.changes.keep({});
      record.save("a.txt", THREE_HUNKS);
      assert.deepEqual(await record.listed(), ["a.txt changed +1 -1"]);
      await record.changes.keep({});
      record.reload();
      assert.deepEqual(await record.listed(), []);
    });

    it("has the rest of a hunk under review if the user at once alters most of it", async () => {
      const record = testRecord({ "a.txt": "a\nb\nc\n" });
      await record.edit("a.txt", "A\nB\nC\n");
      await record.undo({});
      record.save("a.txt", "A mine\nB mine\nC\n");
      assert.deepEqual(
        (await record.review("a.txt")).hunks.flatMap(({ added }) => added),
        ["C\n"],
      );
    });

    it("takes no line for the agent's when the user rewrites or deletes the old text", async () => {
      const record = testRecord({ "a.txt": "a\nb\nc\n" });
      await record.edit("a.txt", "a\nif {\n}\nc\n");
      await record.undo({});
      for (const text of ["a\nmine {\n}\nc\n", "a\nc\n", "a\nb\nif {\n}\nc\n"]) {
        record.save("a.txt", text);
        assert.deepEqual(await record.listed(), []);
      }
    });
  });

  it("has nothing to review in a file that the user has deleted", async () => {
    const record = await edited();
    fs.rmSync(record.path("a.txt"));
    assert.equal(await record.review("a.txt"), undefined);
  });

  describe("after a commit and a switch to a branch that differs in the same lines", () => {
    const git = "git -c user.name=Test -c user.email=test@example.com";
    async function committed() {
      const record = testRecord({ "a.txt": "1\nmain\n3\n" });
      const start = `git init -qb main && git add -A && ${git} commit -qm one && git switch -qc work`;
      execSync(`${start} && sed -i.old s/main/work/ a.txt && rm a.txt.old && ${git} commit -qam two`, {
        cwd: record.folder,
      });
      await record.edit("a.txt", "1\nagent\n3\n");
      await record.edit("new.txt", "new\n");
      await record.run(`git add -A && ${git} commit -qm three`);
      assert.equal((await record.listed()).length, 2);
      await record.edit("uncommitted.txt", "x\n");
      return record;
    }

    it("has only uncommitted work pending if the agent switched", async () => {
      const record = await committed();
      await record.run("git switch -q main");
      assert.deepEqual(await record.listed(), ["uncommitted.txt created +1 -0"]);
    });

    it("has only uncommitted work pending if the user switched", async () => {
      const record = await committed();
      execSync("git switch -q main", { cwd: record.folder });
      record.reload();
      assert.deepEqual(await record.listed(), ["uncommitted.txt created +1 -0"]);
      await record.undo({}, "overwrite");
      assert.equal(record.read("a.txt"), "1\nmain\n3\n");
    });
  });

  it("finds the same hunks after a reload", async () => {
    const record = await edited();
    await record.changes.keep(await record.hunk("a.txt", 0));
    record.save("a.txt", `mine\n${THREE_HUNKS}`);
    await record.undo(await record.hunk("a.txt", 1));
    record.reload();
    assert.deepEqual(shape(await record.review("a.txt")), [[5, "5\n", ""]]);
    await record.redo();
    assert.equal(record.read("a.txt"), `mine\n${THREE_HUNKS}`);
  });

  const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
  const encodings = {
    "Latin-1 with mixed line ends": (text) =>
      Buffer.from(text.replace("@", "caf\xe9\r").replace("#", "\xff\r"), "latin1"),
    "Shift-JIS": (text) => Buffer.from(text.replace(/[@#]/g, "\x95\x5c"), "latin1"),
    "UTF-8 with a byte order mark": (text) => Buffer.from(`\ufeff${text}`),
    "UTF-16 LE": (text) => utf16(text.replace(/[@#]/g, "\u010a\u0a15")),
    "UTF-16 BE": (text) => utf16(text.replace(/[@#]/g, "\u010a\u0a15")).swap16(),
    "lone carriage returns": (text) => Buffer.from(text.replaceAll("\n", "\r")),
  };
  for (const [name, encode] of Object.entries(encodings)) {
    it(`undoes a hunk byte for byte in ${name}`, async () => {
      const record = testRecord({ "a.txt": encode("@\nb\n#\nd") });
      await record.edit("a.txt", encode("b\n#\nD"));
      assert.deepEqual(
        (await record.review("a.txt")).hunks.map(({ line }) => line),
        [0, 2],
      );
      await record.undo(await record.hunk("a.txt", 0));
      assert.deepEqual(record.bytes("a.txt"), encode("@\nb\n#\nD"));
    });
  }

  it("decodes removed lines for display", async () => {
    const record = testRecord({ "a.txt": utf16("é\r\nb\r\nü") });
    await record.edit("a.txt", utf16("b\r\n"));
    assert.deepEqual(await (await record.review("a.txt")).removedLines(), [["é"], ["ü"]]);
  });

  it("keeps the hunks of a long rewrite apart", async () => {
    const lines = (name) =>
      Array.from({ length: 5000 }, (_, index) => (index % 2 ? `${name} ${index}\n` : `same ${index}\n`));
    const record = testRecord({ "a.txt": lines("old").join("") });
    await record.edit("a.txt", lines("new").join(""));
    assert.equal((await record.review("a.txt")).hunks.length, 2500);
    await record.undo({});
    assert.equal(record.read("a.txt"), lines("old").join(""));
  });
});
