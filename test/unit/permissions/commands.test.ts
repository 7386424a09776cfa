// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the shell's expansions
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { judgeOn } from "../../support/gate";
import { tempFolder } from "../../support/temp";

describe("the gate on commands", () => {
  let outside;
  let judge;
  before(() => {
    const top = tempFolder({ "ws/pkg/a.ts": "", "ws/.env": "", "ws/.vscode/tasks.json": "", "other/deep/x": "" });
    outside = join(top, "other");
    symlinkSync(join(outside, "deep"), join(top, "ws/link"));
    symlinkSync(outside, join(top, "ws/-l"));
    symlinkSync(".env", join(top, "ws/notes"));
    judge = judgeOn(join(top, "ws"));
  });
  async function all(verdict, policy, commands) {
    const verdicts = await Promise.all(commands.map(async (it) => [it, (await judge(it, policy)).verdict]));
    assert.deepEqual(
      verdicts.filter(([, actual]) => actual !== verdict),
      [],
    );
  }

  it("needs every part of a chain to be allowed", async () => {
    const policy = { allow: ["Bash(ls)", "Bash(make *)"] };
    await all("allow", policy, ["ls && ls", "make; make a | make b", "if make; then make x; fi", "make # ; touch m"]);
    await all("ask", policy, ["touch m && ls", "ls; touch m", "ls\ntouch m", "ls & touch m", "ls || (touch m)"]);
    await all("ask", policy, ["maker", "./make", "X=1 make", "'make a' b"]);
  });

  it("does not let a nested command ride on an allowed one", async () => {
    const policy = { allow: ["Bash(echo *)"] };
    await all("allow", policy, ["echo '$(touch m)'", 'echo "$(echo a)" $HOME', "echo <<'Z'\n$(touch m)\nZ"]);
    await all("ask", policy, [
      'echo "$(touch m)"',
      "echo `touch m`",
      "echo <(touch m)",
      "echo ${x:-$(touch m)}",
      "echo <<Z\n$(touch m)\nZ",
      "echo {a,$(touch m)}",
      'echo "$\\\n(touch m)"',
    ]);
  });

  it("asks about whatever it cannot analyse", () =>
    all(
      "ask",
      { allow: ["echo", "export", "eval", "printf", "test", "python3", "command"].map((it) => `Bash(${it} *)`) },
      [
        'echo "open',
        "echo $(echo ()",
        "x='a[$(touch m)]'; echo $((x))",
        "for x in 'a[$(touch m)]'; do echo ${y[x]} ${y:x}; done",
        "echo ${!x}",
        "echo ${x@P}",
        "[[ 'a[$(touch m)]' -eq 1 ]]",
        "printf -v 'a[$(touch m)]' x",
        "test -v 'a[$(touch m)]'",
        "ls() { echo; }; ls",
        "PATH=.; ls",
        "for PATH in .; do ls; done",
        "export PATH=.; ls",
        "command export PATH=.; ls",
        "eval echo",
        "$program a",
        "echo a\r",
        "echo 'print(1)' | python3",
        "echo a > $file",
        `${"(".repeat(20_000)}ls${")".repeat(20_000)}`,
      ],
    ));

  it("refuses a command that is too large to check, but not a long text in one", async () => {
    const policy = { mode: "bypassPermissions" };
    await all("deny", policy, ["ls; ".repeat(3001), `${"$(echo ".repeat(5000)}${")".repeat(5000)}`]);
    await all("allow", policy, [`cat > f <<'Z'\n${"a b c d\n".repeat(10_000)}Z`, `echo '${"a b ".repeat(20_000)}'`]);
  });

  it("reads PowerShell that is only plain words, and asks about the rest", async () => {
    const policy = { allow: ["Bash(npm test *)"], dialect: "powershell" };
    await all("allow", { ...policy, mode: "plan" }, ["git status", "git diff HEAD~1; ls 'a b'", "cat src\\a.ts"]);
    await all("allow", policy, ["npm test -- --grep=a && git status"]);
    await all("ask", policy, [
      ...["ls | cat", "echo $env:KEY", "echo (rm a)", "echo @a", "echo a > b", "echo a,b", "git status; rm a"],
      ...["cat ..\\a", "cat .env", "cat *", "cat ~\\a", ". ls", "npm test --% a", "echo 'a'b", "echo a\u2028rm b"],
    ]);
  });

  it("asks about zsh's expansions and the user's own shell", async () => {
    const allow = ["Bash(ls *)", "Bash(echo *)"];
    await all("ask", { allow, dialect: "zsh" }, ["echo $PATH[x]", "echo *(e:'touch m':)", "echo =(touch m)"]);
    await all("allow", { allow, dialect: "zsh" }, ["ls && echo a"]);
    await all("ask", { allow: [...allow, "Bash(ls)"], interactive: true }, ["ls"]);
  });

  it("runs a few commands that only look without any rule", async () => {
    await all("allow", {}, ["ls", "ls -la pkg", "pwd", "git status -sb", "cd pkg && ls | head -n 5", "ls 2>/dev/null"]);
    await all("allow", { mode: "plan" }, [
      "git log --oneline -5",
      "git diff HEAD~1 -- pkg",
      "cat pkg/a.ts | grep -n a",
    ]);
    await all("ask", {}, [
      "ls ..",
      "ls /",
      "ls ~",
      "ls link",
      "ls -- -l",
      "ls -RL",
      "ls *",
      "ls $HOME",
      "ls link/../pkg",
      "ls {pkg,..}",
      "cd link && ls",
      "cd; ls",
      "cd - && ls",
      "ls > list",
      "ls | head ../x",
      "head < .env",
      "grep -r a .",
      "sort -o a",
      "git log --format=%G?",
      "git diff --ext-diff",
      "git status -v",
      "git -c core.fsmonitor=x status",
      "git branch new",
      "GIT_DIR=x git status",
      "./ls",
      "constructor",
    ]);
    await all("ask", { workspaceSetsEnv: true }, ["ls", "git status"]);
    await all("ask", { cwd: outside, allow: ["Bash(make)"] }, ["ls", "make"]);
  });

  it("judges a redirection as the read or write that it is", async () => {
    const allow = ["Bash(echo *)", "Bash(cat *)"];
    await all("allow", { allow }, ["echo a 2>&1 >/dev/null", "echo a >&2", "cat < pkg/a.ts"]);
    await all("ask", { allow }, ["echo a > f", "echo a >> f", "echo a >& f", "{ echo; } &> f", "> f", "cat < .env"]);
    await all("allow", { allow, mode: "acceptEdits" }, ["echo a > f", "cd pkg && echo a > f"]);
    await all("allow", { allow: [...allow, "Edit(pkg/**)"] }, ["echo a > pkg/f"]);
    await all("ask", { allow, mode: "acceptEdits" }, [
      "echo a > link/f",
      "echo a > link/../f",
      "echo a > ~/f",
      "echo a > ~root/f",
      "echo a > .git/hooks/pre-commit",
      "cd .vscode && echo a > tasks.json",
      "echo a > *.json",
      "echo a > /proc/self/cwd/f",
    ]);
  });

  it("does not stretch a program's rule to secrets, protected files and other folders", async () => {
    const allow = ["cat", "cp", "rm", "grep", "node", "git"].map((it) => `Bash(${it} *)`);
    await all("allow", { allow }, ["cat pkg/*.ts", "rm pkg/a.ts", "grep -r /api/ pkg", "grep process.env pkg/a.ts"]);
    await all("allow", { allow }, ["cp .vscode/tasks.json t", "git commit -m 'Ignore my .env'"]);
    await all("ask", { allow }, ["cat .env", "cat notes", "cat .e*", "cat link/x", "cat $f", "rm -rf ~"]);
    await all("ask", { allow }, ["cp a .vscode/tasks.json", "node --env-file=.env a.js", "git diff ../other/deep/x a"]);
    await all("allow", { allow: ["Bash(cat .env)", `Bash(cat ${outside}/deep/x)`] }, [
      "cat .env",
      `cat ${outside}/deep/x`,
    ]);
    await all("ask", { allow: ["Bash(cat notes)"] }, ["cat notes"]);
    await all("ask", { allow: ["Bash(rm tasks.json)"], cwd: ".vscode" }, ["rm tasks.json"]);
  });

  it("does not stretch a wildcard to a command that the program would run", async () => {
    const allow = ["env", "xargs", "find", "bash", "git", "timeout", "sort", "sudo apt"].map((it) => `Bash(${it} *)`);
    await all("allow", { allow }, ["find . -name a", "bash build.sh", "git log -3", "sudo apt update", "sort a"]);
    await all("ask", { allow }, [
      "env touch m",
      "env -u ls touch m",
      "ls | xargs touch",
      "timeout 5 touch m",
      "find . -exec touch m \\;",
      "find . -delete",
      "bash -lc 'touch m'",
      "git -c alias.x='!touch m' x",
      "git log --output=m",
      "git log $options",
      "git rebase -x 'touch m'",
      "sort -o m a",
    ]);
  });

  const DENIED = [
    "rm",
    "ls && rm x",
    "echo $(rm x)",
    "/bin/rm x",
    "'r'm x",
    "r\\m x",
    "$'\\x72m' x",
    "X=1 rm x",
    "env -i A=b rm x",
    "env -S 'rm x'",
    "sudo -u root nice -n 5 rm x",
    "ls | xargs -n1 rm",
    "find . -exec rm {} +",
    "sh -c 'rm x'",
    "sudo bash -ec \"sh -c 'ls; rm x'\"",
    "eval 'ls; rm x'",
    "bash <<Z\nrm x\nZ",
    "echo 'rm x' | sh",
    "f() { rm x; }; f",
    "x='a[$(rm y)]'; echo $((x))",
    'rm x "open',
    "git push",
    "git -C pkg --no-pager push origin",
    "npm exec -- git push",
    "cat pkg/a.ts",
    "cd pkg; tar cf t ./a.ts",
    "echo a > locked/f",
    "sudo touch locked/f",
  ];
  const deny = ["Bash(rm *)", "Bash(git push:*)", "Read(pkg/*.ts)", "Edit(locked)"];
  for (const mode of ["default", "acceptEdits", "plan", "dontAsk", "bypassPermissions"]) {
    it(`lets deny win in ${mode} mode, however the command is dressed up`, () =>
      all("deny", { mode, deny, allow: ["Bash"] }, DENIED));
  }

  it("denies in PowerShell too, and nothing that merely resembles a denied command", async () => {
    const policy = { mode: "bypassPermissions", deny };
    await all("deny", { ...policy, dialect: "powershell" }, ["dir; RM x", "if ($a) { C:\\bin\\git.exe push }"]);
    await all("allow", { ...policy, dialect: "powershell" }, ["dir $env:TEMP"]);
    await all("allow", policy, ["echo rm x", "rmdir x", "git rm x", "git stash push", 'git commit -m "$(date)"']);
    await all("allow", policy, ["command -v rm", "timeout 5 make $x", "ls | xargs wc", "cp locked/f g"]);
  });

  it("never runs unseen what could turn out to be a denied command", async () => {
    const computed = [
      "$x",
      "r${x}m x",
      "/bin/r? x",
      "{rm,x}",
      "git $x",
      'sh -c "$x"',
      "echo push | xargs git",
      "make | sh",
    ];
    await all("ask", { deny, allow: ["Bash"] }, computed);
    await all("deny", { deny, mode: "bypassPermissions" }, computed);
    await all("allow", { mode: "bypassPermissions" }, computed);
  });

  it("lets an ask rule beat an allow rule, the built-in list and every mode", async () => {
    const rules = { allow: ["Bash"], ask: ["Bash(ls *)"] };
    await all("ask", { ...rules, mode: "bypassPermissions" }, ["ls", "env ls"]);
    await all("deny", { ...rules, mode: "dontAsk" }, ["ls"]);
  });

  it("runs only the built-in list in plan mode, and nothing in an untrusted workspace", async () => {
    await all("allow", { mode: "plan" }, ["git status"]);
    await all("deny", { mode: "plan", allow: ["Bash", "Edit"] }, ["make", "ls > f"]);
    await all("deny", { trusted: false, mode: "bypassPermissions" }, ["ls", "git status"]);
  });

  it("takes a rule for a whole line at its word", () =>
    all("allow", { allow: ["Bash(. venv/bin/activate && pytest)"] }, [". venv/bin/activate && pytest"]));

  it("offers the narrowest rules that would let the command through", async () => {
    const offers = {
      "npm test": ["Bash(npm test)"],
      "cd pkg && CI=1 npm test 2>&1 | grep -v ok": ["Bash(cd pkg && npm test)"],
      "git add a && git commit -m 'One'": ["Bash(git add *)", "Bash(git commit *)"],
      "node check.js": ["Bash(node check.js)"],
      "find . -name '*.ts'": ["Bash(find . -name '\\*.ts')"],
      "git log --output=f": ["Bash(git log --output=f)"],
    };
    for (const [command, always] of Object.entries(offers)) {
      assert.deepEqual((await judge(command)).always, always);
      assert.equal((await judge(command, { allow: always })).verdict, "allow", command);
    }
    await all("ask", { allow: Object.values(offers).flat() }, [
      "npm test --script-shell=x",
      "node -e 1",
      "find . -name 'a' -delete -name 'b.ts'",
    ]);
  });

  it("offers no rule where the same words could do something else next time", async () => {
    for (const command of ["node", "python3 -", "make | sh", "make $x", "ls | xargs env", "make > f", "cat .env"]) {
      const { verdict, always } = await judge(command);
      assert.deepEqual({ verdict, always }, { verdict: "ask", always: undefined }, command);
    }
  });
});
