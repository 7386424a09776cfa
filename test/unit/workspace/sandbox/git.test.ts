import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { sandboxed } from "../../../support/sandbox";
import { tempFolder, writeFiles } from "../../../support/temp";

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

  it("lets no script touch the repository", async () => {
    const made = chat({
      folder: repository({ "run.sh": "rm -rf .git; mv .git g; git commit --allow-empty -m three" }),
    });
    assert.match((await made.sh("sh run.sh")).text, /Only a command that calls git/);
    assert.equal(git(made.folder, "log", "--format=%s"), "two\none");
  });

  it("keeps hooks and config as they are", async () => {
    const run =
      "git config core.pager x; echo x > .git/hooks/pre-commit; mv .git/hooks .git/h; echo ../x > .git/commondir";
    const made = chat({ folder: repository({ "run.sh": run }) });
    const config = made.read(".git/config");
    assert.match((await made.sh("git status -s; sh run.sh")).text, /removed .*commondir/);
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
      const { text } = await made.sh("git status -s; sh run.sh");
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
    for (const cwd of ["a", "b"]) await made.sh("git status; sh ../run.sh", { cwd });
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
    await made.sh("git status -s; sh run.sh");
    assert.deepEqual([readdirSync(outside), git(made.folder, "log", "--format=%s")], [[], "two\none"]);
  });
});
