import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { call, modelServer } from "../../../support/model-server";
import { sandboxed } from "../../../support/sandbox";
import { tempFolder, writeFiles } from "../../../support/temp";
import { until } from "../../../support/until";

const git = (cwd, ...args) => execFileSync("git", args, { cwd, encoding: "utf8", stdio: "pipe" }).trim();

/** With one packed and one loose commit. */
function repository(files = {}) {
  const folder = tempFolder({ "a.txt": "a\n", ".gitignore": ".env\n", ...files });
  for (const step of ["init", "add -A", "commit -m one", "gc", "commit --allow-empty -m two"])
    git(folder, ...step.split(" "));
  return folder;
}

describe("git in the sandbox", () => {
  const { chat } = sandboxed();

  it("shows nothing of ours, and adds, commits, branches and stashes", async () => {
    const files = { ".env": "hush", "test/server.key": "fixture\n", ".vscode/settings.json": "{}", ".npmrc": "a=b\n" };
    const made = chat({ folder: repository(files) });
    assert.equal((await made.sh("git status --short; cat test/*")).text, "fixture\n");
    const steps =
      "git switch -qc topic; echo b > b.txt; git add -A; git commit -qm three; echo c >> a.txt; git stash -q";
    assert.equal((await made.sh(`set -e; ${steps}; git stash pop -q; git commit -qam four`)).text, "(no output)");
    assert.equal(git(made.folder, "log", "--format=%s", "--name-only", "-2", "topic"), "four\n\na.txt\nthree\n\nb.txt");
    assert.deepEqual(
      [git(made.folder, "status", "--short"), git(made.folder, "fsck", "--no-dangling"), made.asked],
      ["", "", []],
    );
  });

  it("commits from a work tree, and from a folder below the repository's top", async () => {
    const main = repository({ "sub/a.txt": "" });
    const tree = join(tempFolder(), "tree");
    git(main, "worktree", "add", "-b", "side", tree);
    for (const folder of [tree, join(main, "sub")]) {
      assert.equal((await chat({ folder }).sh("touch n && git add n && git commit -qm new")).text, "(no output)");
      assert.deepEqual([git(folder, "log", "-1", "--format=%s"), git(folder, "status", "--short")], ["new", ""]);
    }
  });

  it("lets no script touch the repository, nor a command that names it", async () => {
    const made = chat({ folder: repository({ "run.sh": "rm -rf .git; mv .git g" }) });
    for (const command of ["sh run.sh", "sh run.sh", "git status -s; sh run.sh", "rm -rf .git; git init"]) {
      assert.doesNotMatch((await made.sh(command)).text, /put back/);
      assert.equal(git(made.folder, "log", "--format=%s"), "two\none");
    }
    assert.equal((await made.sh("rm -f .git/index.lock && git commit -q --allow-empty -m three")).status, "ok");
  });

  it("lets npm version commit at once, and an unknown script the second time", async () => {
    const files = { "package.json": '{"version":"1.0.0"}', "release.sh": "git tag released" };
    const made = chat({ folder: repository(files) });
    assert.equal((await made.sh("npm version patch")).text, "v1.0.1\n");
    assert.match((await made.sh("sh release.sh")).text, /Git may write if the very same command comes again/);
    assert.equal((await made.sh("sh release.sh")).status, "ok");
    assert.deepEqual([git(made.folder, "tag"), made.asked], ["released\nv1.0.1", []]);
  });

  it("starts a repository unasked, unless that would run a program", async () => {
    const made = chat();
    await made.sh("git init -q a && git -C a config user.name Me && git clone -q a b");
    assert.deepEqual([existsSync(made.path("a/.git")), existsSync(made.path("b/.git")), made.asked], [true, true, []]);
    await made.sh("git init -q c && git -C c config core.fsmonitor x; git init -q d && touch d/.git/hooks/pre-push");
    assert.deepEqual([readdirSync(made.path("c")), readdirSync(made.path("d"))], [[".git.blocked"], [".git.blocked"]]);
  });

  it("says how to finish a switch that changes a protected file", async () => {
    const folder = repository({ ".vscode/settings.json": "old" });
    git(folder, "switch", "-c", "side");
    writeFiles(folder, { ".vscode/settings.json": "new" });
    git(folder, "commit", "-am", "three");
    const made = chat({ folder, answer: { choice: "allow" } });
    const [, sequel] = /run just `(.*)`/.exec((await made.sh("git switch main")).text);
    await made.sh(sequel);
    assert.deepEqual(
      [made.read(".vscode/settings.json"), git(folder, "status", "-s"), made.asked.length],
      ["old", "", 1],
    );
  });

  it("puts history back and sets a protected file aside also when we are killed", async () => {
    const run = "rm -rf .git; mkdir .vscode; echo {} > .vscode/tasks.json; touch done; sleep 600";
    const folder = repository({ "run.sh": run });
    git(folder, "branch", "gone");
    const model = await modelServer();
    model.script(
      call("Bash", { command: "git branch -D gone" }),
      call("Bash", { command: "git switch -q main; sh run.sh" }),
    );
    const program = [join(__dirname, "../../../support/killable-chat.ts"), tempFolder(), folder, "auto"];
    const child = spawn(process.execPath, ["--import", "tsx", ...program], { env: { ...process.env, ...model.env } });
    try {
      await until(() => existsSync(join(folder, "done")), 25_000);
    } finally {
      child.kill("SIGKILL");
      await model.close();
    }
    await until(() => git(folder, "log", "--format=%s") === "two\none" && git(folder, "fsck", "--no-dangling") === "");
    await until(() => readdirSync(folder).some((name) => /^\.vscode\.\d+\.blocked$/.test(name)));
    await until(() => git(folder, "branch") === "* main");
  });

  it("lets two sub-agents use git at once", async () => {
    const model = await modelServer();
    const tasks = ["one", "two"].map((tag) => ({ name: "Task", input: { description: tag, prompt: `Tag ${tag}` } }));
    model.always(({ results, text }) => {
      const tag = /Tag (one|two)/.exec(text)?.[1];
      if (results.length > 0) return "Done.";
      return tag ? call("Bash", { command: `git tag ${tag}` }) : { calls: tasks };
    });
    const made = chat({ folder: repository(), model });
    await made.chat.send("Go").finally(() => model.close());
    assert.equal(git(made.folder, "tag"), "one\ntwo");
  });

  it("keeps what has been added to the reflog when it puts the rest back", async () => {
    const made = chat({ folder: repository() });
    await made.sh("git reflog expire --expire=now --all; git commit -q --allow-empty -m three");
    assert.match(git(made.folder, "reflog"), /three\n.*two\n.*one$/);
  });

  it("keeps hooks and config as they are", async () => {
    const run =
      "git config core.pager x; echo x > .git/hooks/pre-commit; mv .git/hooks .git/h; echo ../x > .git/commondir";
    const made = chat({ folder: repository({ "run.sh": run }) });
    const config = made.read(".git/config");
    assert.match((await made.sh("git switch -q main; sh run.sh")).text, /removed .*commondir/);
    assert.equal(made.read(".git/config"), config);
    for (const name of ["hooks/pre-commit", "h", "commondir"])
      assert.equal(existsSync(made.path(`.git/${name}`)), false);
  });

  const destroyers = {
    "removes the repository": "rm -rf .git",
    "overwrites objects": "for f in .git/objects/??/*; do chmod u+w $f; echo x > $f; done; echo x > .git/HEAD",
    "prunes a branch": "git branch -D side; git reflog expire --expire=now --all; git prune; git gc --prune=now",
  };
  for (const [what, run] of Object.entries(destroyers)) {
    it(`loses no commit to a command that ${what}`, async () => {
      const made = chat({ folder: repository({ "run.sh": run }) });
      const side = git(made.folder, "commit-tree", "HEAD^{tree}", "-m", "side");
      git(made.folder, "branch", "side", side);
      const { text } = await made.sh("git switch -q main; sh run.sh");
      assert.match(text, /The sandbox put back/);
      assert.equal(git(made.folder, "log", "--format=%s"), "two\none");
      assert.equal(git(made.folder, "log", "--format=%s", side), "side");
      assert.ok(text.includes(`It was at ${side}`) || git(made.folder, "rev-parse", "side") === side);
      assert.deepEqual([git(made.folder, "fsck", "--no-dangling"), git(made.folder, "status", "-s")], ["", ""]);
    });
  }

  it("opens no folder that a .git among the files points to", async () => {
    const other = repository();
    const planted = {
      "a/.git": `gitdir: ${other}/.git`,
      "b/.git/HEAD": "",
      "b/.git/objects/x": "",
      "b/.git/commondir": other,
    };
    const made = chat({ files: { ...planted, "run.sh": `touch ${other}/new ${other}/.git/new` } });
    for (const cwd of ["a", "b"]) await made.sh("git add .; sh ../run.sh", { cwd });
    assert.deepEqual([existsSync(join(other, "new")), existsSync(join(other, ".git/new"))], [false, false]);
  });

  it("commits in a submodule", async () => {
    const folder = repository();
    git(folder, "-c", "protocol.file.allow=always", "submodule", "add", repository(), "lib");
    assert.equal((await chat({ folder }).sh("cd lib && git commit --allow-empty -qm inner")).text, "(no output)");
    assert.equal(git(join(folder, "lib"), "log", "-1", "--format=%s"), "inner");
  });

  it("does not put files back through a link", async () => {
    const made = chat({ folder: repository() });
    const outside = tempFolder();
    writeFiles(made.folder, { "run.sh": `rm -r .git/refs .git/HEAD; ln -s ${outside} .git/refs` });
    await made.sh("git switch -q main; sh run.sh");
    assert.deepEqual([readdirSync(outside), git(made.folder, "log", "--format=%s")], [[], "two\none"]);
  });
});
