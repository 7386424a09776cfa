import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { nodeHost } from "../../../src/node/host";
import { bashTool } from "../../../src/tools/bash";
import { jobTool } from "../../../src/tools/jobs";
import { Output } from "../../../src/workspace/output";
import { findShell } from "../../../src/workspace/program";
import { Workspace } from "../../../src/workspace/workspace";
import { testChat } from "../../support/chat";
import { freshEnv } from "../../support/env";
import { isAlive, pidsIn, TREE } from "../../support/processes";
import { tempFolder } from "../../support/temp";
import { until } from "../../support/until";

describe("Bash", () => {
  let t;
  const open = (options) => {
    t = testChat({ mode: "bypassPermissions", ...options });
  };
  const withShell = (shell) => {
    const folder = tempFolder({});
    open({ folder, host: { ...nodeHost([folder]), shell } });
  };
  const bash = (command, options) => t.call("Bash", { command, ...options });
  const idIn = ({ text }) => /job-\w+/.exec(text)[0];
  beforeEach(() => open({ files: { "pkg/a": "" } }));
  afterEach(() => t.chat.close());

  it("takes the exit code from the process", async () => {
    const { text, status } = await bash("echo done; exit 3");
    assert.deepEqual({ text, status }, { text: "done\n[Exit code 3]", status: "error" });
    assert.equal((await bash("kill -9 $$")).text, "[Exit code 137]");
    assert.equal((await bash("true")).text, "(no output)");
  });

  it("runs a command exactly once", async () => {
    assert.equal((await bash("echo x >> n.txt; cat n.txt")).text, "x\n");
    assert.equal(t.read("n.txt"), "x\n");
  });

  it("passes the script whole and unaltered", async () => {
    assert.equal((await bash("cat <<'Z'\n\tone\nZ\necho two")).text, "\tone\ntwo\n");
    assert.equal((await bash(`echo "go!now"; echo 'a != b'`)).text, "go!now\na != b\n");
    assert.match((await bash("--version")).text, /--version: command not found/);
  });

  it("keeps both outputs in order, also where they are opened by name", async () => {
    const { text } = await bash("echo 1; echo 2 >&2; echo 3 > /dev/stderr; echo 4 | tee /dev/stdout");
    assert.equal(text, "1\n2\n3\n4\n4\n");
  });

  it("gives text without colours, old progress lines or broken characters", async () => {
    const { text } = await bash(String.raw`printf '\e[31mred\e[0m\r\n10%%\r99%%\n\303'; sleep 0.1; printf '\251 \377'`);
    assert.equal(text, "red\n99%\né \ufffd");
  });

  it("opens neither a pager nor an editor", async () => {
    const commits = Array.from(
      { length: 200 },
      (_, n) => `commit refs/heads/main\ncommitter A <a@a.test> ${n} +0000\ndata 3\nabc\n`,
    );
    execFileSync("git", ["init", "-qb", "main"], { cwd: t.folder });
    execFileSync("git", ["fast-import", "--quiet"], { cwd: t.folder, input: commits.join("") });
    await bash("git config core.pager less; git config core.editor 'sleep 300'");
    assert.equal((await bash("git --paginate log --oneline")).text.split("\n").length, 201);
    assert.match((await bash("git add pkg; git commit")).text, /empty commit message.*Exit code 1/s);
  });

  it("has no input and no terminal to prompt on", async () => {
    assert.equal((await bash(`printf 'Go? '; read a; echo "[$a]"`)).text, "Go? []\n");
    assert.equal((await bash("read a < /dev/tty")).status, "error");
  });

  it("starts every call afresh, and names another folder in the approval and the result", async () => {
    open({ files: { "pkg/a": "" }, mode: "default" });
    await bash("cd pkg; export A=1");
    assert.equal((await bash("pwd; echo $A")).text, `${t.folder}\n\n`);
    assert.equal((await bash("pwd | tee b", { cwd: "pkg" })).text, `${t.path("pkg")}\n[Exit code 0 in pkg]`);
    assert.equal(t.asked.at(-1).detail, "# Runs in pkg\npwd | tee b");
  });

  it("refuses what it cannot run, with the reason", async () => {
    assert.match((await bash("ls", { cwd: "nowhere" })).text, /no folder nowhere/);
    assert.match((await bash(`: ${"x".repeat(100_000)}`)).text, /Over 100 KB/);
    assert.match((await bash("ls\0")).text, /NUL/);
    assert.match((await bash("ls", { interactive: true })).text, /no terminal here/);
    rmSync(t.folder, { recursive: true });
    assert.match((await bash("ls")).text, /Could not start .* did not run/);
  });

  it("passes no provider's key on", async () => {
    withShell(nodeHost([]).shell);
    Object.assign(process.env, { ANTHROPIC_API_KEY: "made-up", KEPT: "yes" });
    try {
      assert.equal((await bash('echo "[$ANTHROPIC_API_KEY] $KEPT"')).text, "[] yes\n");
    } finally {
      delete process.env.ANTHROPIC_API_KEY;
      delete process.env.KEPT;
    }
  });

  it("shows output while the command runs", async () => {
    const result = bash("echo first; until [ -e go ]; do sleep 0.02; done");
    await until(() => t.ofType("tool_progress").some(({ output }) => output === "first\n"));
    execFileSync("touch", [t.path("go")]);
    assert.equal((await result).status, "ok");
  });

  it("keeps the head and tail of a flood, and the rest for reading without a question", async () => {
    open({ rules: { allow: ["Bash(seq *)", "Bash(echo *)"] }, mode: "dontAsk" });
    const result = await bash("seq 1 5000000; echo LAST");
    assert.match(result.text, /^1\n2\n.*\n5000000\nLAST\n$/s);
    assert.ok(result.text.length < 60_000);
    const [, last, offset] = /(\d+)\n\[… .* offset (\d+) …\]/.exec(result.text);
    const next = await t.call("Job", { id: idIn(result), offset: Number(offset) });
    assert.ok(next.text.startsWith(`${Number(last) + 1}\n`));
    // The numbers below a million take 6,888,888 bytes.
    assert.match((await t.call("Job", { id: idIn(result), offset: 6_888_888 })).text, /^1000000\n1000001\n/);
  });

  it("caps the log on disk, says what is missing, and deletes the log with the chat", async () => {
    const folder = tempFolder({});
    open({ storage: { id: "flood", folder, events: [], save() {}, close() {} } });
    const result = await bash("head -c 80000000 /dev/zero; echo LAST");
    const log = join(folder, "jobs", `${idIn(result)}.log`);
    assert.equal(statSync(log).size, 64 * 2 ** 20);
    assert.match(
      (await t.call("Job", { id: idIn(result), offset: 70_000_000 })).text,
      /^\[Bytes 70000000 to \d+ were not/,
    );
    await t.chat.close();
    assert.deepEqual(readdirSync(join(folder, "jobs")), []);
  });

  it("keeps the end of the output where the log cannot be written", async () => {
    const output = new Output(t.path("pkg/a/under-a-file.log"));
    output.append(Buffer.from(`${"x\n".repeat(500_000)}LAST\n`));
    assert.match(await output.excerpt(0, 100, () => "gone"), /^\[… [\d,]+ bytes left out; gone …\]\n(x\n)+LAST\n$/);
  });

  it("keeps a server running as a job beside later commands", async () => {
    const id = idIn(await bash("echo $$ > p; while :; do echo up; sleep 0.05; done", { run_in_background: true }));
    assert.equal((await bash("echo test")).text, "test\n");
    await until(async () => /^(up\n)+\[job-\w+: running\]$/.test((await t.call("Job", { id })).text));
    assert.deepEqual(
      t.chat.jobs.list().map((job) => [job.id, job.running]),
      [[id, true]],
    );
    assert.match((await t.call("Job", { id, stop: true })).text, /: stopped\]$/);
    assert.equal(isAlive(Number(t.read("p"))), false);
    assert.match((await t.call("Job", { id: "job-0" })).text, new RegExp(`no job job-0.*${id} \\(stopped\\)`));
  });

  it("turns a command that outlasts its timeout into a job", async () => {
    const result = await bash("until [ -e go ]; do sleep 0.02; done; echo late; exit 4", { timeout: 50 });
    assert.match(result.text, /^\[Still running after 0.05 s/);
    await bash("touch go");
    assert.match((await t.call("Job", { id: idIn(result), wait: 20_000 })).text, /^late\n.*exited with code 4/);
  });

  for (const [how, redirect] of Object.entries({
    "keeps the pipe open": "",
    "lets go of the pipe": ">/dev/null 2>&1",
  })) {
    it(`returns when a child that ${how} stays behind, and still owns that child`, async () => {
      const result = await bash(`sleep 300 ${redirect} & echo $! > p; echo started`);
      assert.match(result.text, /^started\n\[Exit code 0. A process that it started runs on as job-/);
      assert.equal(isAlive(Number(t.read("p"))), true);
      await t.chat.close();
      assert.equal(isAlive(Number(t.read("p"))), false);
    });
  }

  it("still owns a child that stays behind in a group of its own", async () => {
    assert.match((await bash("set -m; sleep 300 & echo $! > p")).text, /runs on as job-/);
    await t.chat.close();
    assert.equal(isAlive(Number(t.read("p"))), false);
  });

  it("ends the whole tree on Stop, and keeps the output so far", async () => {
    const result = bash(`echo begun; setsid sh -c 'echo $$ >> pids; exec sleep 300' & ${TREE}`);
    const pids = await pidsIn(t.path("pids"), 4);
    await t.chat.stop();
    const { status, text } = await result;
    assert.equal(status, "stopped");
    assert.match(text, /begun/);
    assert.deepEqual(pids.filter(isAlive), []);
  });

  it("ends the jobs of the stopped turn, and not those of earlier ones", async () => {
    const earlier = idIn(await bash("sleep 300", { run_in_background: true }));
    const results = t.calls(
      ["Bash", { command: "sleep 300", run_in_background: true }],
      ["Bash", { command: "echo $$ > pids; sleep 300" }],
    );
    await pidsIn(t.path("pids"), 1);
    await t.chat.stop();
    const [later] = await results;
    await until(() => t.chat.jobs.get(idIn(later)).state === "stopped");
    assert.equal(t.chat.jobs.get(earlier).state, "running");
  });

  it("leaves nothing behind when the process that ran it is killed", async () => {
    const program = `new (require(${JSON.stringify(join(__dirname, "../../../src/workspace/processes.ts"))}).Processes)()
      .start("bash", ["-c", ${JSON.stringify(TREE)}], { cwd: ${JSON.stringify(t.folder)} });
      setInterval(() => {}, 1000);`;
    const owner = spawn(process.execPath, ["--import", "tsx", "-e", program], { env: freshEnv(), stdio: "ignore" });
    const pids = await pidsIn(t.path("pids"), 3).finally(() => owner.kill("SIGKILL"));
    await once(owner, "exit");
    await until(() => !pids.some(isAlive));
  });

  it("describes itself and Job in 1.3 KB", () => {
    const specs = [bashTool, jobTool].map(({ name, description, schema }) => ({ name, description, schema }));
    assert.ok(JSON.stringify(specs).length <= 1300, String(JSON.stringify(specs).length));
  });
});

describe("the choice of shell", () => {
  const find = (env, platform, present) => findShell(env, platform, (path) => present.includes(path));

  it("is the user's if that is bash or zsh, and otherwise bash, then sh", () => {
    const present = ["/bin/zsh", "/bin/fish", "/usr/bin/bash", "bash"];
    assert.deepEqual(find({ SHELL: "/bin/zsh" }, "darwin", present), { path: "/bin/zsh", dialect: "zsh" });
    assert.equal(find({ SHELL: "/bin/fish", PATH: ".:/usr/bin" }, "linux", present).path, "/usr/bin/bash");
    assert.deepEqual(find({}, "linux", []), { path: "/bin/sh", dialect: "sh" });
  });

  it("is Git Bash on Windows, never WSL's bash, and otherwise PowerShell", () => {
    const env = { PATH: "C:\\Windows\\System32;D:\\Git\\cmd;D:\\ps" };
    const present = [
      "C:\\Windows\\System32\\bash.exe",
      "D:\\ps\\pwsh.exe",
      "D:\\Git\\cmd\\git.exe",
      "D:\\Git\\bin\\bash.exe",
    ];
    assert.equal(find(env, "win32", present).path, "D:\\Git\\bin\\bash.exe");
    assert.equal(find(env, "win32", present.slice(0, 2)).path, "D:\\ps\\pwsh.exe");
    assert.match(find(env, "win32", []).path, /WindowsPowerShell\\v1\.0\\powershell\.exe$/);
  });

  it("is named with its version", async () => {
    const { path } = findShell();
    const version = execFileSync(path, ["-c", "echo $BASH_VERSION"], { encoding: "utf8" });
    assert.equal(await new Workspace(nodeHost([])).describeShell(), `bash ${version.split(".").slice(0, 2).join(".")}`);
  });
});
