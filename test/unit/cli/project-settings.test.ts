import assert from "node:assert/strict";
import { join } from "node:path";
import { ROOT } from "../../../scripts/project";
import { modelServer } from "../../support/model-server";
import { FROM_SOURCE, startProgram } from "../../support/program";
import { tempFolder } from "../../support/temp";
import { until } from "../../support/until";

const MAIN = [...FROM_SOURCE, join(ROOT, "src/cli/main.ts")];

(process.platform === "linux" ? describe : describe.skip)("a project's hooks in the terminal", () => {
  it("run only after they were approved at a keyboard, and then with -p too", async () => {
    const model = await modelServer();
    const hooks = { UserPromptSubmit: [{ hooks: [{ type: "command", command: "echo Hooked" }] }] };
    const cwd = tempFolder({ ".claude/settings.json": JSON.stringify({ hooks }), "CLAUDE.local.md": "Mine" });
    const options = { cwd, env: { ...model.env, XDG_STATE_HOME: tempFolder() } };
    const print = () => startProgram(process.execPath, [...MAIN, "-p", "Go"], { ...options, input: "" }).ended;
    model.always("Answered.");
    try {
      assert.match((await print()).stderr, /are not approved.*Instructions loaded: CLAUDE\.local\.md/s);

      const command = `exec ${[process.execPath, ...MAIN].map((word) => `'${word}'`).join(" ")}`;
      const { child, output, ended } = startProgram("script", ["-qefc", command, "/dev/null"], options);
      for (const [shown, keys] of [
        [/> /, "Go\r"],
        [/echo Hooked.*Allow\?/s, "y\r"],
        [/Answered\..*> /s, "exit\r"],
      ]) {
        await until(() => shown.test(output.stdout));
        child.stdin.write(keys);
      }
      await ended;

      await print();
      assert.deepEqual(
        model.requests.map(({ text }) => text.includes("Hooked")),
        [false, true, true],
      );
    } finally {
      await model.close();
    }
  });
});
