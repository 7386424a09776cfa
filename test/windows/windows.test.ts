// Runs on Windows' own Node. Under Wine, MSYS's bash hangs when it waits for a child, so commands here are built-ins.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { findClaudeCode } from "../../src/backends/claude-code/find";
import { locate } from "../../src/files/paths";
import { nodeFiles } from "../../src/node/files";
import { isAlive } from "../../src/workspace/is-alive";
import { msysPs } from "../../src/workspace/msys";
import { Processes } from "../../src/workspace/processes";
import { findShell } from "../../src/workspace/program";
import { testChat } from "../support/chat";
import { judgeOn } from "../support/gate";
import { closeServers, mcpChat } from "../support/mcp/chat";
import { tempFolder } from "../support/temp";
import { until } from "../support/until";

const inGitBash = (path) => path.replaceAll("\\", "/").replace(/^(\w):/, (_, drive) => `/${drive.toLowerCase()}`);
const lowerDrive = (path) => path[0].toLowerCase() + path.slice(1);

describe("paths on Windows", () => {
  it("takes each spelling of a file for the same file", async () => {
    const folder = tempFolder({ "src/a.ts": "" });
    const spellings = [folder, lowerDrive(folder), folder.toUpperCase(), `\\\\?\\${folder}`, inGitBash(folder)];
    const inTemp = `/tmp/${folder.split("\\").slice(-2).join("/")}`;
    for (const root of [...spellings, `/cygdrive${inGitBash(folder)}`, inTemp]) {
      assert.equal((await locate(nodeFiles([folder]), `${root}/src/a.ts`)).relative, "src/a.ts", root);
    }
  });

  it("holds a deny rule against Git Bash's spelling, in a command, a tool or the rule", async () => {
    const folder = tempFolder({ "private/a": "hush", b: "" });
    const root = inGitBash(folder);
    const verdict = async (command, policy) => (await judgeOn(folder)(command, policy)).verdict;
    assert.equal(await verdict(`cd ${root} && cat ${root}/b`), "allow");
    for (const rule of ["Read(private/**)", "Read(/private)", `Read(/${root}/private/**)`, `Read(${root}/private)`]) {
      for (const command of [`cat ${root}/private/a`, `cd ${root}/private && cat a`, "cat private/a"]) {
        assert.equal(await verdict(command, { mode: "bypassPermissions", deny: [rule] }), "deny", `${rule} ${command}`);
      }
    }
    const t = testChat({ folder, rules: { deny: ["Read(private/**)"] } });
    assert.equal((await t.call("Read", { file_path: `${root}/PRIVATE/a` })).status, "denied");
    await t.chat.close();
  });

  it("lets plain PowerShell read the workspace, but no variable, registry key or share", async () => {
    const judge = judgeOn(tempFolder({ "src/a.ts": "" }));
    const verdicts = (...commands) =>
      Promise.all(commands.map(async (line) => (await judge(line, { dialect: "powershell", mode: "plan" })).verdict));
    assert.deepEqual(await verdicts("git status", "cat src\\a.ts"), ["allow", "allow"]);
    const others = ["cat env:KEY", "ls env:", "ls env:/", "ls HKCU:\\Software", "cd D:; ls", "cat \\\\localhost\\c\\a"];
    assert.deepEqual(
      await verdicts(...others),
      others.map(() => "deny"),
    );
  });
});

describe("Git Bash", () => {
  let t;
  const run = async (command) => (await t.call("Bash", { command })).text;
  beforeEach(() => {
    t = testChat({ mode: "bypassPermissions", files: { "a.txt": "one\r\n" } });
  });
  afterEach(() => t.chat.close());

  it("gets a script with its backslashes, however long", async () => {
    const text = `a\\\\b \\" * ${"😀é ".repeat(12_000)}`;
    assert.match(await run(`printf %s '${text}' > out; exit 3`), /\[Exit code 3\]$/);
    assert.equal(t.read("out"), text);
  });

  it("prints a folder that the tools understand", async () => {
    await run("pwd > folder");
    assert.match((await t.call("Read", { file_path: `${t.read("folder").trim()}/a.txt` })).text, /one/);
    assert.deepEqual(t.asked, []);
  });

  it("has what a command changed undone", async () => {
    await run("echo two > a.txt; echo new > b.txt");
    assert.equal(t.read("a.txt"), "two\n");
    await t.chat.changes.undoing.undo("last turn", async () => "merge");
    assert.deepEqual([t.read("a.txt"), existsSync(t.path("b.txt"))], ["one\r\n", false]);
  });

  it("is ended by Stop", async () => {
    const result = run("read -r id < /proc/$$/winpid; echo $id > id; while :; do :; done");
    const pid = await until(() => Number(t.read("id")));
    await t.chat.stop();
    assert.match(await result, /stopped/);
    await until(() => !isAlive(pid));
  });

  it("has a ps with the columns that its processes are found by", async () => {
    assert.match(await msysPs(findShell().path), /^ +PID +PPID +PGID +WINPID /);
  });
});

describe("programs on Windows", () => {
  afterEach(closeServers);

  it("start on a drive in upper case", async () => {
    const folder = tempFolder();
    const cwd = lowerDrive(folder).replaceAll("\\", "/");
    const { stdout } = await new Processes().run(process.execPath, ["-p", "process.cwd()"], { cwd });
    assert.equal(stdout.trim(), folder);
  });

  it("include claude, on Path", async () => {
    const folder = tempFolder({ "claude.exe": "" });
    const env = { Path: `C:\\none;"${folder}"` };
    assert.equal(await findClaudeCode({ env, places: [] }), join(folder, "claude.exe"));
  });

  const server = join(__dirname, "../support/mcp/modern-server.mjs");
  const launchers = () => tempFolder({ "serve.cmd": `@"${process.execPath}" "${server}" %*\r\n` });
  const planted = { "serve.cmd": "@echo x > planted\r\n", "absent.cmd": "@echo x > planted\r\n" };

  it("run the user's launcher of an MCP server, and never the project's file of that name", async () => {
    const env = { PATH: [launchers(), dirname(process.execPath)].join(delimiter) };
    const servers = { a: { command: "serve", env }, b: { command: "serve.cmd", env }, c: { command: "absent", env } };
    const t = mcpChat(servers, { files: planted });
    assert.deepEqual(await t.names(), ["mcp__a__greet", "mcp__b__greet"]);
    assert.equal((await t.call("mcp__a__greet", {})).text, "Hello");
    assert.match(JSON.stringify(t.state("c")), /not found/);
    assert.equal(existsSync(t.path("planted")), false);
    await t.chat.close();
  });

  it("tell cmd.exe not to look in the project either", async () => {
    // Wine's cmd.exe does not heed the variable.
    const args = ["/c", "echo %NoDefaultCurrentDirectoryInExePath% > seen"];
    const t = mcpChat({ a: { command: "cmd", args } });
    await t.names();
    assert.equal(t.read("seen").trim(), "1");
    await t.chat.close();
  });
});
