import assert from "node:assert/strict";
import { execSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sandboxed } from "../support/sandbox";
import { tempFolder } from "../support/temp";

/** They need programs that a machine may lack, take long to start, or show the clock or the size of hidden files. */
const UNSTEADY = /^(date|ls -la|npm|npx|pip|python|node|cargo|go |cat \/etc)/;

describe("commands that only read, in the read-only sandbox", () => {
  const { chat } = sandboxed();

  it("print what they print outside it", async function () {
    this.timeout(120_000);
    const folder = tempFolder({
      "src/a.ts": "import x // TODO parseConfig useState deprecated process.env\n".repeat(40),
      "src/b.ts": "b\n",
      "test/a.py": "def test_a(): pass\n",
      "README.md": "install\n",
      "package.json": '{"dependencies":{"a":"1"}}',
    });
    const steps = ["init", "add src", "commit -m one", "add test", "commit -m two", "tag v1"];
    for (const step of steps) execSync(`git ${step}`, { cwd: folder });
    const made = chat({ folder, mode: "plan" });
    const all = readFileSync(join(__dirname, "../fixtures/read-only-commands.txt"), "utf8").trim().split("\n");
    // ripgrep lists files in any order.
    const lines = (text) => text.trim().split("\n").sort();
    for (const command of all.filter((each) => !UNSTEADY.test(each))) {
      const plain = spawnSync("bash", ["-c", `exec 2>&1; ${command}`], {
        cwd: folder,
        encoding: "utf8",
        stdio: ["ignore", "pipe", "pipe"],
      });
      if (/command not found/.test(plain.stdout)) continue;
      const { text } = await made.sh(command);
      assert.deepEqual(lines(text.replace(/\[Exit code \d+\]$|^\(no output\)$/, "")), lines(plain.stdout), command);
    }
  });
});
