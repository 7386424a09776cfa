import assert from "node:assert/strict";
import { textOf } from "../../../src/agent/events";
import { testChat } from "../../support/chat";
import { call, modelServer } from "../../support/model-server";
import { tempFolder, writeFiles } from "../../support/temp";
import { until } from "../../support/until";

const SERVER = "echo up; until [ -e crash ]; do sleep 0.02; done; echo 'Error: boom'; exit 3";

describe("a job", () => {
  let t;
  let model;
  beforeEach(async () => {
    model = await modelServer();
    t = testChat({ model, mode: "bypassPermissions" });
  });
  afterEach(async () => {
    await t.chat.close();
    await model.close();
  });

  const job = () => t.chat.jobs.list()[0];
  const crash = () => writeFiles(t.folder, { crash: "" });
  const notices = () => t.ofType("notice").map(({ text }) => text);
  const jobNotes = () => t.ofType("note").filter(({ text }) => /job-/.test(text));
  async function serve() {
    model.script(call("Bash", { command: SERVER, run_in_background: true }), "It runs.");
    await t.chat.send("Start it");
  }
  async function nextRequest() {
    model.script("I see.");
    await t.chat.send("And now?");
    return model.last.text;
  }

  it("that crashes is shown until it is dismissed, and the model gets its last words", async () => {
    await serve();
    crash();
    await until(() => job().failed);
    assert.match(notices().at(-1), /^The job “echo up;.*” exited with code 3\.$/);
    assert.match(await nextRequest(), new RegExp(`${job().id} .* exited with code 3.*\\nError: boom`));
    await t.chat.jobs.stop(job().id);
    assert.equal(job().failed, false);
    assert.equal(jobNotes().length, 1);
  });

  it("that a command left behind is not said to have exited with that command's code", async () => {
    model.script(call("Bash", { command: `(${SERVER}) &` }), "It runs.");
    await t.chat.send("Start it");
    crash();
    await until(() => jobNotes().length > 0);
    assert.match(notices().at(-1), /ended with no known exit code\.$/);
    assert.match(await nextRequest(), /ended with no known exit code.*\n(up\n)?Error: boom/);
  });

  it("that crashes while a reply is written is news at the next step", async () => {
    await serve();
    model.script(async () => {
      crash();
      await until(() => job().failed);
      return call("Bash", { command: "true" });
    }, "Oh.");
    await t.chat.send("Go on");
    assert.match(model.last.text, /exited with code 3/);
    assert.deepEqual(model.rejected, []);
  });

  it("that the user stops is news to the model alone", async () => {
    await serve();
    await t.chat.jobs.stop(job().id);
    await until(() => jobNotes().length > 0);
    assert.match(await nextRequest(), new RegExp(`The user stopped ${job().id}`));
    assert.deepEqual([notices(), job().failed], [[], false]);
  });

  for (const how of [{ stop: true }, { wait: 20_000 }]) {
    it(`whose end the model sees for itself is no news (${Object.keys(how)})`, async () => {
      await serve();
      const { id } = job();
      if (how.wait) t.chat.transcript.updates.on(({ type }) => type === "tool_use" && setImmediate(crash));
      model.script(call("Job", { id, ...how }), "It is over.");
      await t.chat.send("End it");
      await t.chat.jobs.get(id).ended;
      assert.deepEqual([jobNotes(), notices(), job().running, job().failed], [[], [], false, false]);
    });
  }

  it("that a reload has ended is news once, unlike those whose end the model knows of", async () => {
    async function reload() {
      await t.chat.close();
      const events = structuredClone(t.chat.transcript.events);
      const storage = { id: "again", folder: tempFolder({}), events, save() {}, close() {} };
      t = testChat({ model, folder: t.folder, storage });
    }
    const sleep = (id) => call("Bash", { command: "sleep 60", timeout: 1 }, id);
    model.script(sleep("a"), sleep("b"), sleep("c"), "They run.");
    await t.chat.send("Start them");
    const [byUser, byModel, lost] = t.chat.jobs.list().map(({ id }) => id);
    await t.chat.jobs.stop(byUser);
    model.script(call("Job", { id: byModel, stop: true }), call("Job", { id: lost }), "One is left.");
    await t.chat.send("Stop another");

    await reload();
    assert.deepEqual(t.events, []);
    assert.ok((await nextRequest()).includes(`no longer run: ${lost} (sleep 60).`));
    await reload();
    await nextRequest();
    assert.deepEqual([jobNotes(), model.rejected], [[], []]);
  });

  it("is what a running command becomes when the user sends it to the background", async () => {
    model.script(call("Bash", { command: SERVER }, "slow"), "Moving on.");
    const turn = t.chat.send("Start it");
    await until(() => t.ofType("tool_progress").some(({ output }) => output.includes("up")));
    t.chat.jobs.sendToBackground("slow");
    assert.equal((await turn).text, "Moving on.");
    assert.match(textOf(t.ofType("tool_result")[0].content), /^up\n\[The user has sent it to the background.* as job-/);
    assert.equal(job().running, true);
  });
});
