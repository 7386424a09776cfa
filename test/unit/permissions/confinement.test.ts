import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { locate } from "../../../src/files/paths";
import { nodeFiles } from "../../../src/node/files";
import { decide } from "../../../src/permissions/decide";
import { pathRules } from "../../../src/permissions/sandbox";
import { judgeOn, policyOf } from "../../support/gate";
import { tempFolder } from "../../support/temp";

describe("the gate with a sandbox", () => {
  let folder;
  let judge;
  before(() => {
    folder = tempFolder({ "src/a.ts": "", "src/b.ts": "", "package.json": "", ".env": "", "db/a.sql": "" });
    judge = judgeOn(folder);
  });
  const outcome = async (command, policy) => {
    const { verdict, confinement } = await judge(command, { sandbox: true, ...policy });
    return verdict === "deny" ? verdict : `${verdict} ${confinement}`;
  };
  async function others(expected, policy, commands) {
    const outcomes = await Promise.all(commands.map(async (command) => [command, await outcome(command, policy)]));
    return outcomes.filter(([, actual]) => actual !== expected);
  }
  const all = async (...args) => assert.deepEqual(await others(...args), []);

  for (const mode of ["default", "acceptEdits", "plan"]) {
    it(`runs at least 95 of 100 model-written commands that read, unasked and read-only, in ${mode} mode`, async () => {
      const commands = readFileSync(join(__dirname, "../../fixtures/read-only-commands.txt"), "utf8")
        .trim()
        .split("\n");
      assert.equal(commands.length, 100);
      const held = await others("allow read-only", { mode }, commands);
      assert.ok(held.length <= 5, held.join("\n"));
    });
  }

  it("takes absolute paths into the workspace, and zsh's variables, for reading too", async () => {
    await all("allow read-only", {}, [`cd ${folder} && wc -l src/*`, `ls ${folder}/src/*`]);
    await all("allow read-only", { dialect: "zsh" }, ["for f in src/*; do wc -l $f; done"]);
  });

  const NOT_READING = [
    ...["sed -i s/a/b/ src/a.ts", "sort -o x src/a.ts", "find . -delete", "find . -exec rm {} +", "ls | xargs rm"],
    ...[
      "git branch new",
      "git tag v1",
      "git stash",
      "git config user.name x",
      "git remote add a b",
      "git reflog expire",
    ],
    ...["ls > list", "ls | tee list", "./ls", "PATH=. ls", "awk 'BEGIN{system(\"x\")}'", "git -c a=b log", "node a.js"],
    ...["cat ../x", "cat ~/*", "cat $HOME/x", "for f in /etc/*; do cat $f; done", "echo /etc/x | xargs cat"],
    ...["git -C .. log", "cat .env", "cat .e*"],
  ];
  it("asks about what writes, runs code, or reads elsewhere, and plan mode refuses it", async () => {
    await all("ask workspace", {}, NOT_READING);
    await all("deny", { mode: "plan", allow: ["Bash", "Sandbox"] }, NOT_READING);
  });

  it("runs every command confined in Auto, and after Always Allow", async () => {
    const commands = ["npm test > /tmp/log", "eval x", "python3 - <<'P'\nprint(1)\nP", "make $x", "cat .env"];
    await all("allow workspace", { mode: "auto", allow: ["Bash"] }, [...commands, "ls"]);
    for (const command of commands) assert.deepEqual((await judge(command, { sandbox: true })).always, ["Sandbox"]);
    await all("allow workspace", { allow: ["Sandbox", "Bash"] }, commands);
    await all("ask none", { mode: "auto", allow: ["Sandbox", "Sandbox(make)"], sandbox: false }, ["make"]);
  });

  it("still heeds ask and deny rules in Auto, and asks for a secret from git's history", async () => {
    const policy = { mode: "auto", ask: ["Bash(git push *)"], deny: ["Bash(rm *)", "Read(*.sql)"] };
    await all("ask workspace", policy, ["git push", "git show HEAD:.env"]);
    await all("deny", policy, ["make && rm x", "cat db/*", "git show HEAD:db/a.sql"]);
    await all("ask workspace", { ...policy, mode: "default" }, ["git grep x HEAD"]);
  });

  it("leaves the sandbox only for a Bash rule, in Bypass, or when the user agrees each time", async () => {
    await all("allow none", { allow: ["Bash(git push)"] }, ["git push", "git push 2>&1 | tail -1"]);
    await all("allow workspace", { allow: ["Bash(git push)", "Sandbox(make *)"] }, ["make a", "make && git push"]);
    await all("allow none", { mode: "bypassPermissions" }, ["make", "ls"]);
    for (const way of [{ unconfined: true }, { interactive: true }]) {
      const policy = { mode: "auto", allow: ["Sandbox", "Bash(make)"], ...way };
      await all("ask none", policy, ["make", "ls"]);
      assert.equal((await judge("make", { sandbox: true, ...policy })).always, undefined);
      await all("deny", { ...policy, mode: "plan" }, ["ls"]);
    }
  });

  it("asks once for each host, and for each local port", () => {
    const connect = (host, port, local, policy) =>
      decide("Bash", [{ kind: "connect", host, port, local }], policyOf({ mode: "auto", ...policy }));
    assert.deepEqual(connect("Pkg.example.", 443).always, ["Network(pkg.example)"]);
    assert.deepEqual(connect("::1", 5432, true).always, ["Network([::1]:5432)"]);
    const allow = ["Network(pkg.example)", "Network(localhost:5432)", "Network(*.cdn.example)", "WebFetch"];
    const verdicts = [
      connect("pkg.example", 80, false, { allow }),
      connect("a.cdn.example", 443, false, { allow }),
      connect("localhost", 5432, true, { allow }),
      connect("localhost", 6379, true, { allow: [...allow, "Network"] }),
      connect("other.example", 443, false, { allow }),
      connect("a.pkg.example", 443, false, { allow: ["Network"], deny: ["WebFetch(domain:pkg.example)"] }),
    ].map(({ verdict }) => verdict);
    assert.deepEqual(verdicts, ["allow", "allow", "allow", "ask", "ask", "deny"]);
    assert.equal(
      decide("WebFetch", [{ kind: "fetch", url: "https://pkg.example" }], policyOf({ allow: allow.slice(0, 3) }))
        .verdict,
      "ask",
    );
  });

  it("opens a secret or another folder to commands, and to nothing else", async () => {
    const at = (path) => locate(nodeFiles([folder]), path);
    const expose = async (access, path, rules) =>
      decide("Bash", [{ kind: "expose", access, place: await at(path) }], policyOf(rules));
    const allow = [...(await expose("read", ".env")).always, ...(await expose("write", "../out")).always];
    const accessTo = async (path, rules) => {
      for (const kind of ["write", "read"]) if ((await expose(kind, path, rules)).verdict === "allow") return kind;
      return "none";
    };
    const access = (rules, paths) => Promise.all(paths.map((path) => accessTo(path, rules)));
    const paths = ["src/a.ts", ".vscode/tasks.json", "db/a.sql", ".env", "../out/a"];
    assert.deepEqual(await access({}, paths), ["write", "read", "write", "none", "read"]);
    const rules = { allow, deny: ["Read(*.sql)"], ask: ["Edit(src)"] };
    assert.deepEqual(await access(rules, paths), ["read", "read", "none", "read", "write"]);
    assert.deepEqual(pathRules(rules).hidden, ["**/*.sql"]);
    assert.equal(decide("Read", [{ kind: "read", place: await at(".env") }], policyOf({ allow })).verdict, "ask");
    assert.equal((await expose("write", ".git/hooks")).always, undefined);
  });
});
