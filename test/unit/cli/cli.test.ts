import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../../scripts/project";
import { call, hold, modelServer } from "../../support/model-server";
import { FROM_SOURCE, startProgram } from "../../support/program";
import { tempFolder, writeFiles } from "../../support/temp";
import { until } from "../../support/until";

const MAIN = [...FROM_SOURCE, join(ROOT, "src/cli/main.ts")];
const HOSTILE = "a\u001b]52;c;eA==\u0007b\u009b2Jc\rd ⚠️";
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what must not reach a terminal
const CONTROLS = /[\u0007\u001b\u009b\r]/;
const write = (name) => call("Write", { file_path: name, content: "made\n" });

describe("the terminal front", () => {
  let model;
  let cwd;
  beforeEach(async () => {
    model = await modelServer();
    cwd = tempFolder();
  });
  afterEach(async () => {
    await model.close();
    assert.deepEqual(model.rejected, []);
  });
  const start = (args, options = {}) =>
    startProgram(process.execPath, [...MAIN, ...args], { cwd, env: model.env, ...options });
  const exists = (name) => existsSync(join(cwd, name));

  it("-p takes piped input and a key from a file, prints only the answer, and lets no escape through", async () => {
    const lines = Object.entries({ ...model.env, OTHER_SECRET: "made-up" }).map((pair) => pair.join("="));
    writeFiles(cwd, { "keys.env": lines.join("\n") });
    const bash = call("Bash", { command: "env" });
    model.script({ text: "First", ...bash }, write("a.txt"), call("Read", { file_path: HOSTILE }), HOSTILE);
    const args = ["-p", "Explain", "--env-file", "keys.env", "--allow", "Bash"];
    const { code, stdout, stderr } = await start(args, { env: {}, input: "the log" }).ended;
    assert.equal(code, 0);
    assert.match(model.requests[0].text, /^Explain\n\nthe log/);
    assert.match(model.requests[1].results[0].text, /PATH=/);
    assert.doesNotMatch(model.requests[1].results[0].text, /made-up/);
    assert.match(stdout, /^a.*d ⚠️\n$/);
    assert.match(stderr, /• Bash env\n✗ Write a\.txt: .*Nobody can be asked/);
    assert.doesNotMatch(stdout + stderr, CONTROLS);
    assert.ok(!exists("a.txt"));
  });

  it("--json prints each event exactly, and a limit has its own exit code", async () => {
    model.script({ text: HOSTILE, ...write("a.txt") });
    const { code, stdout } = await start(["-p", "--json", "--max-turns=1", "--permission-mode=acceptEdits", "Go"])
      .ended;
    const events = stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    assert.deepEqual([code, events.at(-1).reason, events.at(-1).text], [3, "max_turns", HOSTILE]);
    assert.doesNotMatch(stdout, CONTROLS);
    assert.ok(exists("a.txt"));
  });

  it("tells wrong usage from a failed turn", async () => {
    model.script({ error: { status: 400, message: "Scripted-failure" } });
    const [wrong, failed] = await Promise.all([start(["--max-turns=x"]).ended, start(["-p"], { input: "Go" }).ended]);
    assert.deepEqual([wrong.code, wrong.stdout, failed.code, failed.stdout], [2, "", 1, ""]);
    assert.match(wrong.stderr, /maxTurns.*--help/s);
    assert.match(failed.stderr, /Scripted-failure/);
  });

  it("stops -p on Ctrl+C", async () => {
    model.script({ text: ["Half", hold()] });
    const { child, ended } = start(["-p", "Go"], { input: "" });
    const request = await model.request(0);
    child.kill("SIGINT");
    assert.deepEqual([(await ended).code, await request.closed], [130, { aborted: true }]);
  });

  it("chats over a pipe, where no line counts as an approval", async () => {
    model.script(write("a.txt"), "One", "Two", "Three");
    const { code, stdout } = await start([], { input: "Write\ny\nreset\nAnew\nexit\nNever\n" }).ended;
    assert.deepEqual([code, stdout, exists("a.txt")], [0, "One\nTwo\nThree\n", false]);
    assert.deepEqual(
      model.requests.map(({ messages }) => messages.length),
      [1, 3, 5, 1],
    );
  });

  it("asks at a terminal, where Ctrl+C stops the turn and then leaves", async function () {
    // util-linux's script gives the program a real terminal.
    if (process.platform !== "linux") this.skip();
    const command = `exec ${[process.execPath, ...MAIN].map((word) => `'${word}'`).join(" ")}`;
    const { child, output, ended } = startProgram("script", ["-qefc", command, "/dev/null"], { cwd, env: model.env });
    let read = 0;
    const once = async (shown, keys) => {
      read = await until(() => output.stdout.indexOf(shown, read) + 1);
      child.stdin.write(keys);
    };
    const typed = hold();
    model.script({ before: typed, ...write("a.txt") }, write("b.txt"), write("c.txt"), { text: ["Half", hold()] });

    await once("> ", "Go\r");
    await model.request(0);
    child.stdin.write("typed early");
    await once("early", "");
    typed.release();
    await once("+made", "");
    await once("Allow?", "y\r");
    await once("Allow?", "Wrong name\r");
    await once("Allow?", "\u0003");
    await once("Stopped.", "");
    await once("> ", "Talk\r");
    await once("Half", "\u0003");
    await once("Stopped.", "");
    await once("> ", "\u0003");
    assert.equal((await ended).code, 0);
    assert.deepEqual(
      [readFileSync(join(cwd, "a.txt"), "utf8"), exists("b.txt"), exists("c.txt")],
      ["made\n", false, false],
    );
    assert.match(model.requests[2].results[0].text, /Reason: Wrong name/);
  });
});
