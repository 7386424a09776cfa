import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { buildSync } from "esbuild";
import fc from "fast-check";
import { ChatStore } from "../../src/chats/store";
import { closeRecords, testRecord } from "../support/changes";
import { testChat } from "../support/chat";
import { startEditor } from "../support/editor";
import { freshEnv } from "../support/env";
import { killedWrite } from "../support/killed-write";
import { modelServer } from "../support/model-server";
import { tempFolder } from "../support/temp";

const STEPS = 8;
/** Each kill comes a few milliseconds after one of the run's requests, so they fall all over a step. */
const moments = (count) =>
  fc.sample(fc.tuple(fc.nat(STEPS - 1), fc.nat(60)), { seed: 20, numRuns: count, unbiased: true });

function work(request) {
  if (request.messages.at(-1).text.includes("go on")) return "Resumed.";
  const step = request.messages.filter(({ role }) => role === "assistant").length;
  if (step >= STEPS) return "Finished.";
  const calls = [
    { name: "Glob", input: { pattern: "*" } },
    { name: "Bash", input: { command: `echo ${step} >> ran.txt` } },
    { name: "Write", input: { file_path: `step${step}.txt`, content: "x".repeat(50_000) } },
  ];
  return { thinking: ["Step ", `${step}`], text: ["Working ", "on it."], pace: 2, calls };
}

function assertEachRanOnce(folder) {
  const path = join(folder, "ran.txt");
  const lines = existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : [];
  assert.deepEqual(lines, [...new Set(lines)]);
}

describe("a killed chat", () => {
  let model;
  before(async () => {
    model = await modelServer();
  });
  after(() => model.close());

  it("resumes with a valid request after each of 200 kills, and runs no tool twice", async function () {
    this.timeout(900_000);
    const program = join(tempFolder(), "chat.cjs");
    const entryPoints = [join(__dirname, "../support/killable-chat.ts")];
    buildSync({ entryPoints, outfile: program, bundle: true, platform: "node", mainFields: ["module", "main"] });
    const endings = new Set();
    for (const [request, delay] of moments(200)) {
      model.reset();
      model.always(work);
      const [home, folder] = [tempFolder(), tempFolder()];
      const env = freshEnv({ ...model.env, TMPDIR: tempFolder() });
      const child = spawn(process.execPath, [program, home, folder], { env, stdio: ["ignore", "pipe", "inherit"] });
      const exited = once(child, "exit");
      const id = String(await once(child.stdout, "data")).trim();
      await model.request(request);
      await sleep(delay);
      child.kill("SIGKILL");
      await exited;

      const storage = await new ChatStore(home).open(id);
      endings.add(storage.events.at(-1).type);
      const resumed = testChat({ model, folder, storage });
      assert.equal((await resumed.chat.send("go on")).text, "Resumed.");
      assert.deepEqual([model.rejected, resumed.ofType("tool_use")], [[], []]);
      assertEachRanOnce(folder);
      await resumed.chat.close();
    }
    assert.ok(endings.has("tool_use") && endings.has("tool_result"), `The kills came after: ${[...endings]}`);
  });

  it("has a large file whole, or offers the old bytes, wherever a kill falls in its write or snapshots", async function () {
    this.timeout(300_000);
    const [old, text] = ["old line\n".repeat(450_000), "the new line\n".repeat(300_000)];
    for (const where of ["write", "overwrite", "snapshot"]) {
      for (const share of [0, 0.001, 0.3, 0.999, 1]) {
        const [folder, storage] = [tempFolder({ "a.txt": old }), tempFolder()];
        assert.equal(killedWrite(folder, storage, `${where}:${share}`, text), "SIGKILL");
        const record = testRecord({}, { folder, storage });
        await record.undo();
        assert.ok(record.read("a.txt") === old, `after a kill at ${where}:${share}`);
        closeRecords();
      }
    }
  });

  it("leaves the old or the new bytes when it has no editor and is killed while it writes", async function () {
    this.timeout(120_000);
    const script = `
      const { replaceFile } = require("./src/node/replace");
      const versions = ["a", "b"].map((letter) => Buffer.alloc(4e6, letter));
      (async () => { for (let round = 0; ; round++) { await replaceFile(process.argv[1], versions[round % 2]); console.log(); } })();`;
    for (let delay = 0; delay < 20; delay++) {
      const path = join(tempFolder({ "a.txt": "old" }), "a.txt");
      const options = { cwd: join(__dirname, "../.."), env: freshEnv(), stdio: ["ignore", "pipe", "inherit"] };
      const child = spawn(process.execPath, ["--import", "tsx", "-e", script, path], options);
      const exited = once(child, "exit");
      await once(child.stdout, "data");
      await sleep(delay);
      child.kill("SIGKILL");
      await exited;
      const bytes = readFileSync(path);
      assert.ok(bytes.equals(Buffer.alloc(4e6, bytes[0])));
    }
  });

  it("resumes in the editor after the extension host is killed", async function () {
    this.timeout(600_000);
    for (const [request, delay] of moments(4)) {
      model.reset();
      model.always(work);
      const editor = await startEditor({
        env: model.env,
        settings: { "askAgent.permissionMode": "bypassPermissions" },
      });
      try {
        await editor.send("Do the work");
        await model.request(request);
        await sleep(delay);
        await editor.killHost();
        await editor.reload();
        await editor.chat.getByText(/interrupted when the window|Finished\./).waitFor();
        await editor.send("go on");
        await editor.chat.getByText("Resumed.").first().waitFor();
        assert.match(model.last.messages[0].text, /Do the work/);
        assert.deepEqual(model.rejected, []);
        assertEachRanOnce(editor.folder);
      } finally {
        await editor.close();
      }
    }
  });
});
