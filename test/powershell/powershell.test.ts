// Real PowerShell: Windows' own 5.1 there, and version 7 from conda-forge elsewhere.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { installFromCondaForge } from "../../scripts/editor/install";
import { nodeHost } from "../../src/node/host";
import { systemFolder } from "../../src/workspace/find";
import { childEnv, describeShell, localShell } from "../../src/workspace/program";
import { testChat } from "../support/chat";
import { itOnPosix } from "../support/posix";
import { isAlive, pidsIn } from "../support/processes";
import { tempFolder } from "../support/temp";
import { until } from "../support/until";

const QUIET = {
  POWERSHELL_TELEMETRY_OPTOUT: "1",
  POWERSHELL_UPDATECHECK: "Off",
  DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: "1",
};

describe("PowerShell", () => {
  let program, t;
  const open = ({ files = {}, path = program, ...options } = {}) => {
    const folder = tempFolder(files);
    const shell = localShell(
      () => childEnv([], QUIET),
      () => ({ path, dialect: "powershell" }),
    );
    const settings = { sandbox: { enabled: false }, ...options.settings };
    t = testChat({ mode: "bypassPermissions", ...options, settings, folder, host: { ...nodeHost([folder]), shell } });
  };
  const run = async (command) => (await t.call("Bash", { command })).text.replaceAll("\r", "");

  before(async function () {
    this.timeout(600_000);
    program =
      process.platform === "win32"
        ? join(systemFolder(), "WindowsPowerShell/v1.0/powershell.exe")
        : join(await installFromCondaForge("powershell", "7.6"), "bin/pwsh");
  });
  afterEach(() => t.chat.close());

  it("is named with its version", async () => {
    open();
    await until(async () =>
      /^(Windows )?PowerShell \d\.\d$/.test(await describeShell(t.workspace.shell, t.workspace.processes)),
    );
  });

  it("gets a long script whole, and leaves no variable to its children", async () => {
    open();
    const text = `a\\\\b "$x" %PATH% \`n ${"😀é_".repeat(12_000)}`;
    const script = `[IO.File]::WriteAllText("$PWD/out", '${text}')\n@(Get-Item env:ASK_AGENT_SCRIPT*).Count\n'é'`;
    assert.equal(await run(script), "0\né\n");
    assert.equal(t.read("out"), text);
  });

  it("gives a program's exit code, and fails on a cmdlet's error or a syntax error", async () => {
    open();
    assert.equal(await run("node -e 'process.exit(7)'"), "[Exit code 7]");
    assert.equal(await run("exit 3"), "[Exit code 3]");
    assert.match(await run("Get-Item missing"), /Cannot find path.*\[Exit code 1\]$/s);
    assert.match(await run("if ("), /missing.*\[Exit code 1\]$/is);
  });

  it("runs a script file, as npm is on Windows", async () => {
    open({ files: { "tool.ps1": "'ran'" } });
    assert.equal(await run("./tool.ps1"), "ran\n");
  });

  it("runs git status in Plan mode, and nothing that writes", async () => {
    open({ mode: "plan", files: { "a.txt": "one\n" } });
    execFileSync("git", ["init", "-q"], { cwd: t.folder });
    assert.equal(await run("git status --short; cat a.txt"), "?? a.txt\none\n");
    assert.match(await run("git status; Remove-Item a.txt"), /Plan mode/);
    assert.equal(t.read("a.txt"), "one\n");
  });

  it("gives a hook its input, and takes its refusal", async () => {
    const command = "[Console]::Error.Write(([Console]::In.ReadToEnd() | ConvertFrom-Json).tool_input.command); exit 2";
    open({ settings: { hooks: { PreToolUse: [{ hooks: [{ command }] }] } } });
    const { status, text } = await t.call("Bash", { command: "echo refused-word" });
    assert.deepEqual([status, text.includes("echo refused-word")], ["denied", true]);
  });

  itOnPosix("is stopped with what it has started", async () => {
    open({
      files: { "server.js": 'require("fs").writeFileSync("pids", String(process.pid)); setInterval(() => {}, 1000)' },
    });
    const result = run("node server.js");
    const [pid] = await pidsIn(t.path("pids"), 1);
    await t.chat.stop();
    await result;
    await until(() => !isAlive(pid));
  });

  it("adds a hint when a command with && fails in the one that comes with Windows", async () => {
    // Only its name tells it from version 7.
    const path = process.platform === "win32" ? program : join(tempFolder(), "powershell.exe");
    if (path !== program) symlinkSync(program, path);
    open({ path });
    assert.match(await run("cd web && dir"), /\[Windows PowerShell 5\.1 has no &&/);
  });
});
