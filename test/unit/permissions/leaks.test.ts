import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { isSecretPath } from "../../../src/permissions/names";
import { judgeOn } from "../../support/gate";
import { tempFolder } from "../../support/temp";

const FILES = ["build/a", "src/a.ts", "config/app.yaml", "config/secrets.yaml", "docs/a.md", "links/b.md", ".env"];
const REPOSITORY = ["HEAD", "config", "objects/a", "refs/a"].map((name) => `vendor/evil/${name}`);

for (const sandbox of [false, true]) {
  describe(`the gate ${sandbox ? "with" : "without"} a sandbox`, () => {
    let judge;
    before(() => {
      const folder = tempFolder(Object.fromEntries([...FILES, ...REPOSITORY].map((name) => [name, ""])));
      symlinkSync("../.env", join(folder, "links/a.md"));
      judge = (command, policy) => judgeOn(folder)(command, { sandbox, ...policy });
    });
    async function all(verdict, policy, commands) {
      for (const command of commands) assert.equal((await judge(command, policy)).verdict, verdict, command);
    }

    it("neither offers nor applies a rule for a program that does what its input says", async () => {
      for (const program of ["git apply", "ssh host", "psql db", "patch -p1", "kubectl apply -f -"]) {
        const command = `${program} <<'P'\nanything\nP`;
        for (const fed of [command, `cat src/a.ts | ${program}`]) {
          assert.deepEqual((await judge(fed)).always, sandbox ? ["Sandbox"] : undefined, fed);
        }
        await all("ask", { allow: [`Bash(${program})`] }, [command]);
      }
      await all("ask", { allow: ["Bash(git *)"] }, ["cat src/a.ts | git apply"]);
    });

    it("keeps the folder in a rule", async () => {
      const wipe = "find . -type f -delete";
      const { always: allow } = await judge(`cd build && ${wipe}`, { sandbox: false });
      assert.deepEqual(allow, [`Bash(cd build && ${wipe})`]);
      assert.deepEqual((await judge(wipe, { cwd: "build", sandbox: false })).always, allow);
      await all("allow", { allow }, [`cd build && ${wipe}`, `cd ./build/ && ${wipe} && ls`]);
      await all("allow", { allow, cwd: "build" }, [wipe]);
      const unsure = [
        `cd build; ${wipe}`,
        `cd build || ${wipe}`,
        `(cd build && ls) && ${wipe}`,
        `cd build | ls && ${wipe}`,
      ];
      await all("ask", { allow }, [wipe, `cd src && ${wipe}`, ...unsure]);
      await all("ask", { allow, cwd: "src" }, [wipe, `cd build && ${wipe}`]);
      for (const command of unsure) assert.equal((await judge(command, { sandbox: false })).always, undefined);
    });

    it("does not run git unasked in a repository that came among the files", async () => {
      const commands = ["cd vendor/evil && git status", "cd vendor/evil/refs; git diff", "git -C vendor/evil status"];
      await all("deny", { mode: "plan" }, commands);
      await all("ask", { allow: ["Bash(git *)"] }, [...commands, "git --git-dir=vendor/evil status"]);
      await all("ask", { cwd: "vendor/evil" }, ["git status"]);
      await all("allow", {}, ["cd vendor && git status", "cd vendor/evil && ls"]);
    });

    it("runs git unasked only in the sandbox where the repository's configuration names a program", async () => {
      const verdict = async (files) => (await judgeOn(tempFolder(files))("git status", { sandbox })).verdict;
      for (const files of [
        { ".git/config": "[core]\n\tfsMonitor = ./run\n" },
        { ".git/config": "[include]\npath = ../more\n" },
        { ".git/config": "[core]\nhooksPath = h\n", "h/post-index-change": "" },
        { ".git": "gitdir: a/b\n", "a/b/commondir": "..\n", "a/config": '[filter "x"] clean = ./run\n' },
      ]) {
        assert.equal(await verdict(files), sandbox ? "allow" : "ask", JSON.stringify(files));
      }
      const usual = '[core]\nfsmonitor = true\nhooksPath = .husky/_\n[filter "lfs"]\nclean = git-lfs clean -- %f\n';
      assert.equal(await verdict({ ".git/config": usual }), "allow");
    });

    it("sees a secret in git's history and behind a pattern", async () => {
      const allow = ["Bash(git show *)", "Bash(cat *)"];
      await all("deny", { allow, deny: ["Read(.env*)"] }, ["git show HEAD:.env.production", "git show :0:.env"]);
      await all("ask", { allow }, [
        "git show HEAD~2:id_rsa",
        "cat config/*.yaml",
        "cd config && cat *.yaml",
        "cat links/*.md",
      ]);
      await all("deny", { allow, deny: ["Read(docs/a.md)"] }, ["cat docs/*.md"]);
      await all("allow", { allow }, ["git show HEAD:src/a.ts", "cat docs/*.md"]);
      const search = await judge("grep -r x .", { allow: ["Bash(grep *)"], deny: ["Read(docs)"] });
      assert.deepEqual([search.verdict, search.confinement], sandbox ? ["allow", "read-only"] : ["ask", "none"]);
    });

    it("sees through what leaves a command the same command", async () => {
      const allow = ["Bash(pytest *)", "Bash(git stash pop)"];
      await all("allow", { allow }, [
        "timeout 60 pytest -x",
        "CI=1 timeout 5m pytest",
        "env CI=1 NO_COLOR=1 pytest",
        "source .venv/bin/activate && pytest -q 2>&1 | tail -5",
        "git --no-pager stash pop",
      ]);
      await all("ask", { allow }, [
        "timeout 60 rm x",
        "PYTHONPATH=x pytest",
        "CI=1 LD_PRELOAD=x pytest",
        "CI=1 GIT_DIR=x git status",
        "CI=$(make) pytest",
        "source x.sh && pytest",
        "source .venv/bin/activate && git stash pop",
        "timeout 5 cat .env",
        "git --no-pager log --output=x",
      ]);
    });

    it("offers a prefix that covers the command", async () => {
      const offers = {
        "CI=1 timeout 60 pytest tests/a.py -k x | tail": ["pytest *"],
        "source .venv/bin/activate && python -m pytest -q": ["python -m pytest *"],
        "npm run build && npx tsc --noEmit": ["npm run build *", "npx tsc *"],
        "node check.js a": ["node check.js *"],
      };
      for (const [command, prefixes] of Object.entries(offers)) {
        assert.deepEqual((await judge(command)).prefixes, prefixes);
        await all("allow", { allow: prefixes.map((it) => `${sandbox ? "Sandbox" : "Bash"}(${it})`) }, [command]);
      }
      for (const command of ["rm -rf build", "node -e 1", "python3", "sudo make", "find . -delete", "npx"]) {
        assert.equal((await judge(command)).prefixes, undefined, command);
      }
    });

    it("names the part of a command that it denies", async () => {
      for (const policy of [{ mode: "plan" }, { mode: "dontAsk" }, { deny: ["Bash(make *)"] }]) {
        assert.match((await judge("ls && make all | head", policy)).reason, /`make all`/);
      }
    });

    it("judges a path 2,000 deep after three changes of folder", () =>
      all("deny", { deny: ["Read(*.sql)"] }, [`cd a; cd b; cd c; cat ${"d/".repeat(2000)}x.sql`]));
  });
}

describe("the names of secrets", () => {
  it("cover variants and backups", () => {
    const secret =
      `.env-production .env_local .env.bak .env~ #.env# .env.swp prod.env.old app.env.production .envrc.local
      .dev.vars.staging server.key.bak server.pem~ id_rsa_old terraform.tfstate.backup terraform.tfstate.17.backup
      .npmrc.orig .netrc-work credentials.json.1 credentials-prod.json .secrets.yaml.swp secrets.prod.yml db-secrets.toml
      client_secret_1.json .ssh.bak/config .docker/config.json.bak .env.example.local
      app.env.dev .env2 old_id_rsa secrets2.json server.key.prod backup.env.gz key.pem.txt`.split(/\s+/);
    for (const name of [...secret, ".env copy", "secrets (1).json"]) assert.ok(isSecretPath(`a/${name}`), name);
  });

  it("leave examples and source code alone", () => {
    const plain = `.env.example .env-sample .env.local.template secrets.example.yaml id_rsa.pub env.ts vite.env.d.ts
      .environment api.key.ts secrets.py credentials.test.ts .env/lib/a.py keyboard.json`.split(/\s+/);
    for (const name of plain) assert.ok(!isSecretPath(name), name);
  });
});
