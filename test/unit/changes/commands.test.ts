import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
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

  it("brings back the user's work after git reset --hard", async () => {
    const record = testRecord({ "a.txt": "committed\n" });
    sh(record.folder, COMMIT);
    record.save("a.txt", "mine\n");
    await record.run("git checkout -qb other && git pack-refs --all && git reset -q --hard");
    await record.undo();
    assert.equal(record.read("a.txt"), "mine\n");
  });

  it("leaves out a command that moves HEAD, in a worktree or above the folder too, and says so", async () => {
    const top = tempFolder({ "main/sub/a.txt": "1\n" });
    sh(join(top, "main"), `${COMMIT} && echo 2 > sub/a.txt && git commit -qam second && git worktree add -q ../linked`);
    for (const folder of ["main/sub", "linked"]) {
      const record = testRecord({}, { folder: join(top, folder) });
      await record.run("git reset -q --hard HEAD~");
      assert.deepEqual(await record.listed(), []);
      assert.match(uncovered(record), /a\.txt cannot be undone: it moved Git's HEAD/);
    }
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

  it("leaves out the editor's saves, other chats' edits and commands, and undos while it runs", async () => {
    const record = testRecord({ "saved.txt": "s\n", "undone.txt": "u\n" });
    const other = testRecord({}, { folder: record.folder, workspace: record.workspace });
    await record.edit("undone.txt", "U\n");
    await record.run("echo x > own.txt", async () => {
      record.workspace.watcher.notByCommand(await record.uri("saved.txt"));
      record.save("saved.txt", "mine\n");
      await other.edit("edited.txt", "e\n");
      await other.run("echo y > theirs.txt");
      await record.undo({ uri: await record.uri("undone.txt") });
    });
    assert.deepEqual(await record.listed(), ["own.txt created +1 -0"]);
    assert.deepEqual(await other.listed(), ["edited.txt created +1 -0", "theirs.txt created +1 -0"]);
  });

  it("leaves ignored files alone, by the rules of the folder, of its parents and of the command itself", async () => {
    const top = tempFolder({
      ".git/info/exclude": "*.tmp\n",
      ".gitignore": "/app/dist/\n",
      "app/sub/.gitignore": "*.log\n!keep.log\n",
    });
    const record = testRecord({}, { folder: join(top, "app") });
    await record.run(
      "mkdir dist env node_modules && echo env > .gitignore && touch a.tmp dist/x env/x node_modules/x sub/a.log sub/keep.log",
    );
    assert.deepEqual(await record.listed(), [".gitignore created +1 -0", "sub/keep.log created +0 -0"]);
  });

  it("does not take files for new or deleted when the ignore rules change", async () => {
    const record = testRecord({ ".gitignore": ".env\nbuild/\n", ".env": "secret\n", "build/x": "x\n", "a.txt": "a\n" });
    const before = treeOf(record.folder);
    await record.run("echo a.txt > .gitignore && echo b >> a.txt");
    assert.deepEqual(await record.listed(), [".gitignore changed +1 -2", "a.txt changed +1 -0"]);
    await record.undo();
    assert.deepEqual(treeOf(record.folder), before);
  });

  it("does not delete the only copy of a file that was moved out of an ignored place", async function () {
    const record = testRecord({ ".gitignore": ".env\n", ".env": "secret\n" });
    const born = fs.statSync(record.path(".env")).birthtimeMs;
    if (born === 0) this.skip();
    await until(() => Date.now() > born + 100);
    await record.run("mv .env backup.txt");
    await record.undo({ since: 0 });
    assert.equal(record.read("backup.txt"), "secret\n");
    assert.match(uncovered(record), /backup\.txt cannot be undone: moved in/);
  });

  it("covers a folder that was too large to copy before the first message", async () => {
    const folder = tempFolder({ "z.txt": "z\n" });
    for (const name of "abcde") fs.writeFileSync(join(folder, name), Buffer.alloc(9 * 2 ** 20));
    const mirror = new Mirror(folder);
    await assert.rejects(mirror.scan(true), /not small/);
    assert.deepEqual((await mirror.scan(false)).differences, []);
    fs.rmSync(join(folder, "z.txt"));
    assert.deepEqual(
      (await mirror.scan(true)).differences.map(({ before }) => String(before.read())),
      ["z\n"],
    );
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
