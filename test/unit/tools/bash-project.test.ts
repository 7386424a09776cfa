import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { nodeHost } from "../../../src/node/host";
import { testChat } from "../../support/chat";
import { tempFolder } from "../../support/temp";

const PROGRAMS = [
  ".venv/bin/python3",
  "node_modules/.bin/ls",
  "node_modules/.bin/lint",
  "web/node_modules/.bin/lint",
  "env/bin/python3",
];

function project() {
  const programs = PROGRAMS.map((name) => [name, `#!/bin/sh\necho "own ${name}"\n`]);
  const folder = tempFolder({ ...Object.fromEntries(programs), ".venv/pyvenv.cfg": "", "env/pyvenv.cfg": "" });
  for (const name of PROGRAMS) chmodSync(join(folder, name), 0o755);
  return folder;
}

describe("the project's environment", () => {
  const open = (options) => testChat({ folder: project(), settings: { sandbox: { enabled: false } }, ...options });
  const run = async (t, command, more) => (await t.call("Bash", { command, ...more })).text;

  it("gives an approved command the programs that it names, and the approval says which", async () => {
    const t = open();
    const text = await run(t, "python3 a.py; echo $VIRTUAL_ENV; sh -c 'l''s web'");
    assert.equal(text, `own .venv/bin/python3\n${t.path(".venv")}\nnode_modules\n`);
    assert.match(t.asked[0].detail, /^# Runs with .venv\/bin\/python3\n/);
    assert.match(await run(t, "lint", { cwd: "web" }), /^own web\/node_modules/);
  });

  it("changes no name in a command that runs unasked or by a rule, and tells the model", async () => {
    const t = open({ rules: { allow: ["Bash(lint)"] } });
    assert.match(await run(t, "ls web"), /^node_modules\n/);
    assert.match(await run(t, "lint"), /not found.*give the path: node_modules\/.bin\/lint/s);
    assert.deepEqual(t.asked, []);
  });

  it("is whole in the sandbox, but not for a command that only reads", async function () {
    const t = open({ mode: "auto", settings: {} });
    if (await t.workspace.sandbox.problem(t.settings.sandbox)) this.skip();
    assert.equal(await run(t, "lint; python3 a.py"), "own node_modules/.bin/lint\nown .venv/bin/python3\n");
    t.chat.setMode("plan");
    assert.match(await run(t, "ls web"), /^node_modules\n/);
    assert.deepEqual(t.asked, []);
  });

  it("takes the selected interpreter before .venv", async () => {
    const folder = project();
    const host = nodeHost([folder]);
    host.shell.interpreter = () => join(folder, "env/bin/python3");
    assert.equal(await run(open({ folder, host, mode: "bypassPermissions" }), "python3"), "own env/bin/python3\n");
  });
});
