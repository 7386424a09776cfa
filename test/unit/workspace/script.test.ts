import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { findProgram } from "../../../src/workspace/find";
import { MsysGroup } from "../../../src/workspace/msys";
import { scriptLaunch } from "../../../src/workspace/script";
import { testChat } from "../../support/chat";
import { isAlive } from "../../support/processes";
import { until } from "../../support/until";

describe("a script", () => {
  for (const dialect of ["bash", "sh", "zsh"]) {
    const path = findProgram(dialect);
    (path ? it : it.skip)(`reaches ${dialect} whole, and leaves no variable to its children`, () => {
      const run = (script) => {
        const { file, args, env } = scriptLaunch({ path, dialect }, script, process.env);
        return spawnSync(file, args, { env, encoding: "utf8" });
      };
      const text = `a\\\\b "$x" * \`y\`\n${"😀é ".repeat(9000)}`;
      assert.equal(run(`printf %s '${text}'`).stdout, text);
      assert.equal(run("# first\necho $#; env | grep -c ASK_AGENT_SCRIPT").stdout, "0\n0\n");
      assert.deepEqual(
        ["exit 7", "-x", ""].map((script) => run(script).status),
        [7, 127, 0],
      );
    });
  }

  for (const mode of ["bypassPermissions", "auto"]) {
    it(`is on no command line, for a command in ${mode} or for a hook`, async () => {
      const look = 'ps -A -ww -o args= | grep -c "only-in-this-scrip[t]" # only-in-this-script';
      const hooks = { PostToolUse: [{ hooks: [{ command: `{ ${look}\n} > hook.txt; true` }] }] };
      const t = testChat({ mode, settings: { hooks } });
      const { text } = await t.call("Bash", { command: `${look}\ntrue` });
      await t.chat.close();
      assert.deepEqual([text, t.read("hook.txt")], ["0\n", "0\n"]);
    });
  }
});

describe("the processes of a command in Git Bash", () => {
  it("are found after their shell has gone, also in a new group, until the last has ended", async () => {
    // This system's ps, with the columns of MSYS's.
    const columns = ["pid", "ppid", "pgid", "pid", "state"].flatMap((name) => ["-o", name]);
    const ps = async () => execFileSync("ps", ["-A", ...columns], { encoding: "utf8" }).replace(/.* Z.*/g, "");
    const group = new MsysGroup(ps);
    const script = `echo $$ > '${group.file}'; (set -m; sleep 300 & wait) &`;
    await once(spawn("bash", ["-c", script], { detached: true, stdio: "ignore" }), "exit");

    await until(async () => (await group.members()).length === 2);
    const members = await group.members();
    assert.deepEqual([await group.alive(false), existsSync(group.file)], [true, false]);
    for (const pid of members) process.kill(pid, "SIGKILL");
    await until(() => !members.some(isAlive));
    assert.deepEqual(await group.members(), []);
    assert.equal(await group.alive(true), false);
  });
});
