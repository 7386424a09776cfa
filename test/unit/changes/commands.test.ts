import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { nodeFiles } from "../../../src/node/files";
import { Mirror } from "../../../src/workspace/mirror";
import { closeRecords, testRecord, treeOf } from "../../support/changes";
import { tempFolder } from "../../support/temp";
import { until } from "../../support/until";

const sh = (folder, command) => execFileSync("sh", ["-ec", command], { cwd: folder, stdio: "pipe" });
const COMMIT = "git init -q . && git add -A && git commit -qm first";
const uncovered = (record) => record.changes.summary().uncovered.join("\n");

describe("undoing what a command did", () => {
  afterEach(closeRecords);

  const contents = {
    "old.txt": "old\n",
    "run.sh": "echo\n",
    "src/a.txt": "a\r\nb\r\n",
    "src/deep/b.bin": Buffer.from([0, 255]),
  };
  const commands = {
    "a deletion": "rm old.txt run.sh link",
    "a deleted folder": "rm -r src",
    "an edit in place": "sed -i.bak s/a/A/ src/a.txt",
    "a change of the same size and time": "cp -p old.txt t && printf 'new\\n' > old.txt && touch -r t old.txt && rm t",
    "a generator": "mkdir -p out/x && echo 1 > out/x/1 && echo 2 > out/2 && echo 3 > empty/3",
    "a rename": "mv src lib && mv old.txt run.sh",
    "a change of mode": "chmod 600 run.sh",
    "a file that became a folder": "rm old.txt && mkdir old.txt && echo x > old.txt/x",
    "a folder that became a link": "mv src lib && ln -s lib src",
    "changed links": "rm link && echo x > link && ln -sf nowhere old.txt",
    "a command that failed": "rm old.txt && false",
  };
  for (const [name, command] of Object.entries(commands)) {
    it(`takes back ${name} exactly, and redoes it`, async () => {
      const record = testRecord(contents);
      sh(record.folder, "chmod 751 run.sh && ln -s old.txt link && mkdir empty");
      const before = treeOf(record.folder);
      await record.run(command).catch(() => {});
      const after = treeOf(record.folder);
      assert.notDeepEqual(await record.listed(), []);
      const { preview } = await record.undo();
      assert.deepEqual(treeOf(record.folder), before);
      assert.ok(preview.files.every((file) => file.command === command && !file.conflict));
      await record.redo();
      assert.deepEqual(treeOf(record.folder), after);
    });
  }

  it("restores the working bytes where Git would convert them, and leaves every .git as it is", async () => {
    const record = testRecord({ ".gitattributes": "* text eol=lf\n", "a.txt": "a\r\n", "lib/b.txt": "b\n" });
    sh(record.path("lib"), COMMIT);
    sh(record.folder, COMMIT);
    record.save("untracked.txt", "mine\n");
    const before = treeOf(record.folder);
    await record.run("rm a.txt lib/b.txt untracked.txt");
    await record.undo();
    assert.deepEqual(treeOf(record.folder), before);
  });

  it("leaves the workspace untouched and no copy behind when it is killed while copying", () => {
    const many = Object.fromEntries(Array.from({ length: 500 }, (_, index) => [`src/${index}.txt`, "x"]));
    const [folder, temporary] = [tempFolder({ ...many, "lib/a.txt": "a\n" }), tempFolder()];
    sh(join(folder, "lib"), COMMIT);
    const before = treeOf(folder);
    const script = `
      const fs = require("node:fs");
      const { readFileSync } = fs;
      fs.readFileSync = (path, ...rest) =>
        String(path).endsWith("250.txt") ? process.kill(process.pid, "SIGKILL") : readFileSync(path, ...rest);
      require("./test/support/changes").testRecord({}, { folder: process.argv[1] }).run("true");`;
    const options = { cwd: join(__dirname, "../../.."), env: { ...process.env, TMPDIR: temporary } };
    assert.equal(spawnSync(process.execPath, ["--import", "tsx", "-e", script, folder], options).signal, "SIGKILL");
    assert.deepEqual(treeOf(folder), before);
    assert.deepEqual(
      fs.readdirSync(temporary).filter((name) => name.startsWith("ask-agent-")),
      [],
    );
  });

  it("brings back by choice what a command had destroyed when its window was killed", async () => {
    const many = Object.fromEntries(Array.from({ length: 1100 }, (_, index) => [`src/${index}`, `${index}`]));
    const [folder, storage] = [tempFolder({ ...many, a: "a\n", b: "b\n", early: "early\n" }), tempFolder()];
    const script = `(async () => {
      const [folder, storage] = process.argv.slice(1);
      const record = require("./test/support/changes").testRecord({}, { folder, storage });
      await record.run("rm early && echo first > a && ln -s a link");
      await record.run("echo second > a && rm b link src/7 && kill -9 $PPID");
    })()`;
    const options = { cwd: join(__dirname, "../../..") };
    const { signal } = spawnSync(process.execPath, ["--import", "tsx", "-e", script, folder, storage], options);
    assert.equal(signal, "SIGKILL");
    const record = testRecord({}, { folder, storage });
    const { preview } = await record.undo();
    assert.deepEqual(preview.uncertain.sort(), ["a", "b", "link", "src/7"]);
    assert.match(preview.uncovered.join(), /cut off by a crash, so any files that it made stay/);
    await record.undo({}, "all");
    const contents = ["a", "b", "link", "src/7", "early"].map((name) => record.read(name));
    assert.deepEqual(contents, ["first\n", "b\n", "first\n", "7", undefined]);
    assert.deepEqual(fs.readdirSync(storage), ["snapshots"]);
  });

  it("brings back the user's work after git reset --hard", async () => {
    const record = testRecord({ "a.txt": "committed\n" });
    sh(record.folder, COMMIT);
    record.save("a.txt", "mine\n");
    await record.run("git checkout -qb other && git pack-refs --all && git reset -q --hard");
    await record.undo();
    assert.equal(record.read("a.txt"), "mine\n");
  });

  it("restores what was uncommitted when HEAD moves, in a worktree or above the folder too, and the rest by choice", async () => {
    const top = tempFolder({ "main/sub/a.txt": "1\n", "main/sub/b.txt": "1\n" });
    const second = "echo 2 | tee sub/a.txt > sub/b.txt && git commit -qam second";
    sh(join(top, "main"), `${COMMIT} && ${second} && git worktree add -q ../linked`);
    for (const folder of ["main/sub", "linked/sub"]) {
      const record = testRecord({}, { folder: join(top, folder) });
      record.save("a.txt", "mine\n");
      await record.run("git reset -q --hard HEAD~");
      assert.deepEqual(await record.listed(), ["a.txt changed +1 -1"]);
      const git = treeOf(join(top, "main/.git"));
      const { preview } = await record.undo();
      assert.deepEqual([record.read("a.txt"), record.read("b.txt")], ["mine\n", "1\n"]);
      assert.match(preview.uncovered[0], /b\.txt stays .* one commit to another/);
      await record.undo({ since: 0 }, "all");
      assert.deepEqual([record.read("a.txt"), record.read("b.txt")], ["mine\n", "2\n"]);
      assert.deepEqual(treeOf(join(top, "main/.git")), git);
    }
  });

  it("undoes an edit that follows a change of branch, and leaves the branch's lines", async () => {
    const record = testRecord({ "a.txt": "1\n2\n3\n" });
    sh(
      record.folder,
      `${COMMIT} && git checkout -qb other && sed -i s/1/one/ a.txt && git commit -qam o && git checkout -q -`,
    );
    await record.run("git checkout -q other");
    await record.edit("a.txt", "one\n2\nthree\n");
    await record.undo();
    assert.equal(record.read("a.txt"), "one\n2\n3\n");
    record.reload();
    await record.redo();
    assert.equal(record.read("a.txt"), "one\n2\nthree\n");
  });

  for (const shared of [true, false]) {
    it(`undoes only by choice what changed during the commands of two ${shared ? "chats" : "workspaces"}`, async () => {
      const first = testRecord({ "a.txt": "old\n" });
      const second = testRecord({}, { folder: first.folder, workspace: shared ? first.workspace : undefined });
      await first.run("true", async () => {
        await second.run("true", () => sh(first.folder, "echo new > a.txt"));
        const ended = Date.now();
        await until(() => Date.now() > ended + 20);
        sh(first.folder, "echo own > own.txt");
        await second.edit("edited.txt", "e\n");
      });
      assert.deepEqual((await second.undo()).preview.uncertain, ["a.txt"]);
      assert.equal(first.read("a.txt"), "new\n");
      const { preview } = await first.undo();
      assert.deepEqual(
        preview.files.map(({ label }) => label),
        ["own.txt"],
      );
      assert.match(preview.uncovered[0], /a\.txt stays .* two chats/);
      assert.equal(first.read("a.txt"), "new\n");
      await first.undo({}, "all");
      assert.equal(first.read("a.txt"), "old\n");
    });
  }

  it("can bring back a file that another workspace edited before the command deleted it", async () => {
    const first = testRecord({ "a.txt": "old\n", "b.txt": "old\n" });
    const second = testRecord({}, { folder: first.folder });
    await first.run("true", async () => {
      for (const name of ["a.txt", "b.txt"]) await second.edit(name, "edited\n");
      sh(first.folder, "rm a.txt");
    });
    assert.deepEqual((await first.undo()).preview.uncertain, ["a.txt"]);
    await first.undo("all of the last turn");
    assert.deepEqual([first.read("a.txt"), first.read("b.txt")], ["old\n", "edited\n"]);
  });

  it("covers a job, in order with the edits beside it, and only by choice once its turn is over", async () => {
    const record = testRecord({ "a.txt": "1\n2\n3\n", "late.txt": "old\n" });
    const job = new EventEmitter();
    await record.changes.aroundCommand(
      "call",
      "serve",
      async () => {},
      () => once(job, "end"),
    );
    sh(record.folder, "sed -i s/1/one/ a.txt");
    await record.edit("a.txt", "one\ntwo\n3\n");
    sh(record.folder, "sed -i s/3/three/ a.txt");
    await record.changes.turnEnded();
    sh(record.folder, "rm late.txt");
    job.emit("end");
    assert.deepEqual((await record.undo()).preview.uncertain, ["late.txt"]);
    assert.deepEqual([record.read("a.txt"), record.read("late.txt")], ["1\n2\n3\n", undefined]);
    await record.undo({}, "all");
    assert.equal(record.read("late.txt"), "old\n");
  });

  it("covers what a command did to a file before or after the user saved it", async () => {
    const record = testRecord({ "a.txt": "1\n2\n3\n", "b.txt": "b\n" });
    const save = async (name, text) => {
      record.workspace.watcher.beforeWrite(await record.uri(name));
      record.save(name, text);
      record.workspace.watcher.afterWrite(await record.uri(name));
    };
    await record.run("sed -i s/1/one/ a.txt", async () => {
      await save("a.txt", "one\n2\nmine\n");
      await save("b.txt", "mine\n");
      sh(record.folder, "rm b.txt");
    });
    await record.undo();
    assert.deepEqual([record.read("a.txt"), record.read("b.txt")], ["1\n2\nmine\n", "mine\n"]);
  });

  it("restores a file that was replaced from outside, or by one too large to mirror", async () => {
    const outside = join(tempFolder({ out: "new\n" }), "out");
    const born = fs.statSync(outside).birthtimeMs;
    await until(() => Date.now() > born + 100);
    const record = testRecord({ "data.json": "old\n", "grown.bin": "small\n", "huge.bin": "tiny\n" });
    await record.run(`mv '${outside}' data.json && truncate -s 11M grown.bin && truncate -s 1G huge.bin`);
    assert.equal(fs.readFileSync(/old content is in (.+)\.$/.exec(uncovered(record))[1], "utf8"), "tiny\n");
    const { copies } = await record.undo();
    assert.deepEqual([record.read("data.json"), record.read("grown.bin")], ["old\n", "small\n"]);
    if (born > 0) assert.equal(fs.readFileSync(copies[0].path, "utf8"), "new\n");
  });

  it("restores a file where an empty folder stands, and sets aside one whose place holds the user's file", async () => {
    const record = testRecord({ "b.txt": "b\n", config: "c\n", taken: "t\n", "lib/x": "x\n" });
    await record.run("rm -r b.txt config taken lib && mkdir -p config/inner taken");
    record.save("taken/mine", "mine\n");
    record.save("lib", "mine\n");
    const { copies } = await record.undo();
    assert.deepEqual(["b.txt", "config", "taken/mine", "lib"].map(record.read), ["b\n", "c\n", "mine\n", "mine\n"]);
    assert.deepEqual(copies.map(({ path }) => fs.readFileSync(path, "utf8")).sort(), ["t\n", "x\n"]);
  });

  it("moves a file back with the line that the user has added, through several moves and edits", async () => {
    const record = testRecord({ "a.txt": "1\n2\n3\n4\n" });
    await record.edit("a.txt", "one\n2\n3\n4\n");
    await record.run("mv a.txt b.txt");
    await record.run("mkdir new && mv b.txt new/c.txt");
    await record.edit("new/c.txt", "one\n2\nthree\n4\n");
    record.save("new/c.txt", "one\n2\nthree\n4\nmine\n");
    const moved = treeOf(record.folder);
    for (let round = 0; round < 2; round++) {
      await record.undo();
      assert.deepEqual([fs.readdirSync(record.folder), record.read("a.txt")], [["a.txt"], "1\n2\n3\n4\nmine\n"]);
      assert.deepEqual(await record.listed(), []);
      record.reload();
      await record.redo();
      assert.deepEqual(treeOf(record.folder), moved);
    }
  });

  for (const [command, edited] of [
    ["mv a b && sed -i s/2/two/ b", "b"],
    ["mv a b && echo 'see b' > a", "b"],
    ["mv a c", "c"],
    ["mv a t && mv c a && mv t c", "c"],
  ]) {
    it(`takes the user's line back with the file after ${command}`, async () => {
      const record = testRecord({ a: "1\n2\n3\n4\n", c: "c\n" });
      await record.run(command);
      record.save(edited, `${record.read(edited)}mine\n`);
      const [moved, listed] = [treeOf(record.folder), await record.listed()];
      for (let round = 0; round < 2; round++) {
        await record.undo();
        const files = ["a", "b", "c"].map((name) => record.read(name));
        assert.deepEqual(files, ["1\n2\n3\n4\nmine\n", undefined, "c\n"]);
        assert.deepEqual(await record.listed(), []);
        record.reload();
        await record.redo();
        assert.deepEqual([treeOf(record.folder), await record.listed()], [moved, listed]);
      }
    });
  }

  it("takes no new file for one that went, if they have little in common", async () => {
    const record = testRecord({ a: "1\n2\n3\n4\n" });
    await record.run("rm a && printf '1\\nx\\ny\\n' > b");
    record.save("b", "1\nx\ny\nmine\n");
    await record.undo();
    assert.deepEqual([record.read("a"), record.read("b")], ["1\n2\n3\n4\n", "1\nx\ny\nmine\n"]);
  });

  it("does not write through a hard link that has taken a file's place", async () => {
    const record = testRecord({ a: "a\n", b: "b\n" });
    const before = treeOf(record.folder);
    await record.run("ln -f a b");
    await record.undo();
    assert.deepEqual(treeOf(record.folder), before);
  });

  it("covers ignored folders that no tool can make again", async () => {
    const record = testRecord({ ".gitignore": "*/\n", "tmp/notes": "1", "output/run.csv": "2", "env/prod": "3" });
    const before = treeOf(record.folder);
    await record.run("rm -r tmp output env");
    await record.undo();
    assert.deepEqual(treeOf(record.folder), before);
  });

  it("says why there is nothing to undo when all that a turn did is not covered", async () => {
    const record = testRecord({ a: "a\n" });
    await record.run("truncate -s 200M a");
    assert.match((await record.undo()).preview.uncovered.join(), /too large now. Its old content is in/);
  });

  it("gives folders their modes back, in undo and in redo", async () => {
    const record = testRecord({ "private/shared/a.txt": "a\n", "private/b.txt": "b\n" });
    const modes = (...names) => names.map((name) => fs.statSync(record.path(name)).mode & 0o777);
    sh(record.folder, "chmod 700 private && chmod 775 private/shared");
    await record.run("rm -r private && mkdir -m 710 made && touch made/x");
    await record.undo();
    assert.deepEqual(modes("private", "private/shared"), [0o700, 0o775]);
    await record.redo();
    assert.deepEqual(modes("made"), [0o710]);
  });

  it("says before a command that the temporary folder takes nothing, and covers the files once it does", async () => {
    const record = testRecord({ "a.txt": "a\n" });
    const changed = fs.statSync(record.path("a.txt")).ctimeMs;
    await until(() => Date.now() > changed + 50);
    const { TMPDIR } = process.env;
    process.env.TMPDIR = join(record.storage, "missing");
    try {
      await record.run("true", () => assert.match(record.warned[0], /about to run.*temporary folder/));
    } finally {
      if (TMPDIR === undefined) delete process.env.TMPDIR;
      else process.env.TMPDIR = TMPDIR;
    }
    await record.run("rm a.txt");
    await record.undo();
    assert.deepEqual([record.read("a.txt"), record.warned.length], ["a\n", 1]);
  });

  it("says before a command that the chat's storage takes nothing, and keeps the old bytes until it does", async () => {
    const record = testRecord({ "a.txt": "a\n" });
    fs.writeFileSync(join(record.storage, "snapshots"), "in the way");
    await record.run("rm a.txt", () => assert.match(record.warned[0], /about to run.*storage/));
    fs.rmSync(join(record.storage, "snapshots"));
    await record.changes.close();
    record.reload();
    await record.undo();
    assert.equal(record.read("a.txt"), "a\n");
  });

  it("does not take what the user saved before the command for the command's", async () => {
    const record = testRecord({ "a.txt": "1\n", "b.txt": "b\n" });
    await record.run("true");
    record.save("a.txt", "2\n");
    record.save("notes.txt", "mine\n");
    await record.run("rm a.txt");
    await record.undo();
    assert.deepEqual([record.read("a.txt"), record.read("notes.txt")], ["2\n", "mine\n"]);
  });

  it("leaves out the editor's saves, other chats' edits, and undos while it runs", async () => {
    const record = testRecord({ "saved.txt": "s\n", "undone.txt": "u\n" });
    const other = testRecord({}, { folder: record.folder, workspace: record.workspace });
    await record.edit("undone.txt", "U\n");
    await record.run("echo x > own.txt", async () => {
      record.workspace.watcher.notByCommand(await record.uri("saved.txt"));
      record.save("saved.txt", "mine\n");
      await other.edit("edited.txt", "e\n");
      await record.undo({ uri: await record.uri("undone.txt") });
    });
    assert.deepEqual(await record.listed(), ["own.txt created +1 -0"]);
    assert.deepEqual(await other.listed(), ["edited.txt created +1 -0"]);
  });

  it("covers ignored files, but no ignored folder of dependencies, build output or caches", async () => {
    const top = tempFolder({
      ".git/info/exclude": "*.db\n",
      ".gitignore": "/app/dist/\ndata/\npy/\n",
      "app/dev.db": "rows\n",
      "app/data/x.csv": "1\n",
      "app/py/pyvenv.cfg": "",
    });
    const record = testRecord({}, { folder: join(top, "app") });
    await record.run(
      "> dev.db && rm -r data && mkdir dist venv build node_modules && echo venv > .gitignore && touch dist/x venv/x build/x node_modules/x py/x",
    );
    assert.deepEqual(await record.listed(), [
      ".gitignore created +1 -0",
      "build/x created +0 -0",
      "data/x.csv deleted +0 -1",
      "dev.db changed +0 -1",
    ]);
    await record.undo();
    assert.deepEqual([record.read("dev.db"), record.read("data/x.csv")], ["rows\n", "1\n"]);
  });

  it("does not take files for new or deleted when the ignore rules change", async () => {
    const record = testRecord({ ".gitignore": ".env\nbuild/\n", ".env": "secret\n", "build/x": "x\n", "a.txt": "a\n" });
    const before = treeOf(record.folder);
    await record.run("echo a.txt > .gitignore && echo b >> a.txt");
    assert.deepEqual(await record.listed(), [".gitignore changed +1 -2", "a.txt changed +1 -0"]);
    await record.undo();
    assert.deepEqual(treeOf(record.folder), before);
  });

  it("does not delete the only copy of a file that was moved in from a place that is not covered", async function () {
    const record = testRecord({ "node_modules/.env": "secret\n" });
    const born = fs.statSync(record.path("node_modules/.env")).birthtimeMs;
    if (born === 0) this.skip();
    await until(() => Date.now() > born + 100);
    await record.run("mv node_modules/.env backup.txt");
    const { preview } = await record.undo({ since: 0 });
    assert.equal(record.read("backup.txt"), "secret\n");
    assert.match(preview.uncovered[0], /backup\.txt stays .* moved in/);
  });

  it("covers a folder that was too large to copy before the first message", async () => {
    const folder = tempFolder({ "z.txt": "z\n" });
    for (const name of "abcde") fs.writeFileSync(join(folder, name), Buffer.alloc(9 * 2 ** 20));
    const mirror = new Mirror(folder);
    const seen = [];
    const scan = (ifSmall) => mirror.scan(ifSmall, ({ before }) => seen.push(String(before.read())));
    await assert.rejects(scan(true), /not small/);
    await scan(false);
    fs.rmSync(join(folder, "z.txt"));
    await scan(true);
    assert.deepEqual(seen, ["z\n"]);
    mirror.close();
  });

  it("follows no link and opens no pipe", async () => {
    const outside = tempFolder({ "x.txt": "x\n" });
    const record = testRecord({ "a.txt": "a\n" });
    sh(record.folder, `ln -s '${outside}' out && ln -s . loop && mkfifo pipe .ignore`);
    await record.run("echo y > out/x.txt && rm a.txt");
    assert.deepEqual(await record.listed(), ["a.txt deleted +0 -1"]);
  });

  it("covers every root, and names it", async () => {
    const top = tempFolder({ "api/a.txt": "a\n", "web/a.txt": "a\n" });
    const record = testRecord({}, { folder: top, files: nodeFiles([join(top, "api"), join(top, "web")]) });
    await record.run("rm */a.txt");
    assert.deepEqual(await record.listed(), ["api/a.txt deleted +0 -1", "web/a.txt deleted +0 -1"]);
  });

  it("stores kilobytes for ten turns beside a 1 GB file, and says when that file changes", async () => {
    const record = testRecord({ "small.txt": "0".repeat(1024), "data.bin": "" });
    fs.truncateSync(record.path("data.bin"), 2 ** 30);
    for (let turn = 0; turn < 10; turn++) {
      record.message();
      record.changes.warm();
      await record.edit("small.txt", String(turn).repeat(1024));
      await record.run("echo >> small.txt");
    }
    assert.ok(Object.values(treeOf(record.storage)).join("").length + JSON.stringify(record.events).length < 50_000);
    assert.equal(uncovered(record), "");
    await record.run("mv data.bin moved.bin");
    assert.match(uncovered(record), /data\.bin, moved\.bin cannot be undone: too large/);
    await record.undo({ since: 0 });
    assert.equal(fs.statSync(record.path("moved.bin")).size, 2 ** 30);
    assert.equal(record.read("small.txt"), "0".repeat(1024));
  });
});
