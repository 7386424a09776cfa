import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { installFromCondaForge } from "../../scripts/editor/install";
import { ROOT } from "../../scripts/project";

describe("the GitHub Actions workflow", () => {
  it("passes actionlint", async () => {
    const program = join(await installFromCondaForge("actionlint", "1.7"), "bin/actionlint");
    const { status, stdout } = spawnSync(program, [".github/workflows/test.yml"], { cwd: ROOT, encoding: "utf8" });
    assert.deepEqual({ status, stdout }, { status: 0, stdout: "" });
  });
});
