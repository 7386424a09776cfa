import assert from "node:assert/strict";
import { appendFileSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { toMarkdown } from "../../../src/chats/markdown";
import { ChatStore } from "../../../src/chats/store";
import { testChat } from "../../support/chat";
import { call, hold, modelServer } from "../../support/model-server";
import { itOnPosix } from "../../support/posix";
import { tempFolder } from "../../support/temp";
import { until } from "../../support/until";

describe("stored chats", () => {
  let model, home, store;
  const logOf = (id) => join(home, id, "chat.jsonl");
  before(async () => {
    model = await modelServer();
  });
  beforeEach(() => {
    home = tempFolder({});
    store = new ChatStore(home);
  });
  afterEach(() => {
    const rejected = [...model.rejected];
    model.reset();
    assert.deepEqual(rejected, []);
  });
  after(() => model.close());

  async function finished(text, reply = "Hello.", into = store) {
    const { chat } = testChat({ model, storage: into.create() });
    model.script(reply);
    await chat.send(text);
    await chat.close();
    return chat.id;
  }

  itOnPosix("writes nothing for an empty chat, and a file for its owner alone once there is a message", async () => {
    const empty = testChat({ storage: store.create() }).chat;
    empty.setMode("plan");
    assert.deepEqual(await store.list(), []);
    const id = await finished("Fix the parser\nplease");
    assert.deepEqual(
      (await store.list()).map(({ title }) => title),
      ["Fix the parser"],
    );
    assert.deepEqual([statSync(logOf(id)).mode & 0o777, statSync(join(home, id)).mode & 0o777], [0o600, 0o700]);
  });

  it("sets a torn last line aside, and goes on", async () => {
    const id = await finished("First");
    const whole = readFileSync(logOf(id), "utf8");
    appendFileSync(logOf(id), '{"id":99,"te');
    const { chat } = testChat({ model, storage: await store.open(id) });
    assert.equal(readFileSync(logOf(id), "utf8"), whole);
    assert.equal(readFileSync(`${logOf(id)}.torn`, "utf8"), '{"id":99,"te\n');
    model.script("Again.");
    await chat.send("Second");
    assert.equal((await store.read(id)).filter(({ type }) => type === "user").length, 2);
  });

  it("opens a file that an editor has saved with a BOM, CRLF and no last line end", async () => {
    const id = await finished("First");
    const events = await store.read(id);
    writeFileSync(logOf(id), `\ufeff${readFileSync(logOf(id), "utf8").trimEnd().replaceAll("\n", "\r\n")}`);
    const { chat } = testChat({ storage: await store.open(id) });
    chat.setMode("plan");
    assert.deepEqual((await store.read(id)).slice(0, -1), events);
  });

  it("opens with a valid request wherever the file was cut", async () => {
    const t = testChat({ model, storage: store.create(), files: { "a.txt": "a" } });
    const calls = [
      ["Read", { file_path: "a.txt" }],
      ["Write", { file_path: "b.txt", content: "b" }],
      ["Task", { description: "d", prompt: "p" }],
    ];
    model.script(
      { thinking: "Hm.", calls: calls.map(([name, input]) => ({ name, input })) },
      call("Glob", { pattern: "*" }),
      "Report.",
      "Done.",
    );
    await t.chat.send("Go");
    await t.chat.close();
    const lines = readFileSync(logOf(t.chat.id), "utf8").split(/(?<=\n)/);
    model.always("Going on.");
    for (let count = 0; count <= lines.length; count++) {
      writeFileSync(logOf(t.chat.id), lines.slice(0, count).join(""));
      const resumed = testChat({ model, folder: t.folder, storage: await store.open(t.chat.id) });
      assert.equal((await resumed.chat.send("go on")).text, "Going on.");
      assert.deepEqual(resumed.ofType("tool_use"), []);
      await resumed.chat.close();
    }
  });

  it("reports a damaged or newer file, and leaves it alone", async () => {
    const id = await finished("First");
    const whole = readFileSync(logOf(id), "utf8");
    const cases = [
      [`${whole.replace('"type":"assistant"', '"type":assis')}{"torn`, /damaged at line \d/],
      [`${whole.replace('"version":1', '"version":2')}{"torn`, /newer Ask Agent/],
    ];
    for (const [text, message] of cases) {
      writeFileSync(logOf(id), text);
      await assert.rejects(async () => store.open(id), message);
      assert.equal(readFileSync(logOf(id), "utf8"), text);
      assert.equal((await store.list()).length, 1);
    }
  });

  it("lists the chats of two windows, and gives each chat one writer", async () => {
    const other = new ChatStore(home);
    const ids = [await finished("One"), await finished("Two", "Hello.", other)];
    assert.deepEqual((await store.list()).map(({ id }) => id).sort(), ids.toSorted());
    const open = await store.open(ids[0]);
    await Promise.all(
      [other.whenFree(ids[0]).then(() => other.open(ids[0])), other.delete(ids[0])].map((attempt) =>
        assert.rejects(attempt, /another window/),
      ),
    );
    open.close();
    assert.equal((await other.open(ids[0])).title, "One");
  });

  it("shows a failed save, and catches up when it can write again", async () => {
    const storage = store.create();
    const { chat } = testChat({ model, storage });
    mkdirSync(logOf(chat.id), { recursive: true });
    model.script("One.", "Two.");
    await chat.send("First");
    assert.match(chat.saveError, /could not be saved: E[A-Z]+/);
    rmSync(logOf(chat.id), { recursive: true });
    await chat.send("Second");
    assert.equal(chat.saveError, undefined);
    assert.equal((await store.read(chat.id)).length, chat.transcript.events.length);
  });

  it("catches up on a failed save when it is closed", async () => {
    const { chat } = testChat({ model, storage: store.create() });
    mkdirSync(logOf(chat.id), { recursive: true });
    model.script("One.");
    await chat.send("First");
    rmSync(logOf(chat.id), { recursive: true });
    await chat.close();
    assert.equal((await store.read(chat.id)).length, chat.transcript.events.length);
  });

  it("keeps a queued message and the mode", async () => {
    const { chat } = testChat({ model, storage: store.create() });
    model.script({ before: hold(), text: "x" });
    chat.send("First");
    await until(() => model.last);
    chat.setMode("plan");
    chat.send("Queued");
    const copy = tempFolder({});
    cpSync(home, copy, { recursive: true, filter: (path) => !path.includes("lock.") });
    await chat.close();
    const resumed = testChat({ storage: await new ChatStore(copy).open(chat.id) }).chat;
    assert.deepEqual([resumed.queue.map(({ text }) => text), resumed.mode], [["Queued"], "plan"]);
    assert.equal(resumed.transcript.main.last("result").reason, "stopped");
  });

  it("searches, renames and deletes", async () => {
    const id = await finished("About cats", "First line.\nThey like Sardines a lot.");
    assert.equal(await store.search(id, "sardines"), "They like Sardines a lot.");
    assert.equal(await store.search(id, "epoch"), undefined);
    await store.rename(id, "Pets");
    assert.equal((await store.list())[0].title, "Pets");
    await store.delete(id);
    assert.equal(existsSync(join(home, id)), false);
  });

  it("exports output as text, whatever fences it holds", async () => {
    const t = testChat({ model, files: { "a.md": "```js\nx\n```\n" } });
    model.script(call("Read", { file_path: "a.md" }), "Read **it**.");
    await t.chat.send("Look");
    const markdown = toMarkdown("Title", t.chat.transcript.main.events);
    assert.match(
      markdown,
      /^# Title\n\n## You\n\nLook\n\n## Ask Agent\n\n\*\*Read\*\* ` a\.md `\n\n````text\n.*\n````\n\nRead \*\*it\*\*\.\n$/s,
    );
  });

  it("rewinds and redoes by moving the head", async () => {
    const { chat } = testChat({ model });
    model.always({ thinking: "Hm.", text: "Ok." });
    await chat.send("One");
    await chat.send("Two");
    const from = chat.rewind(chat.transcript.main.last("user").parent);
    await chat.send("Other");
    chat.rewind(from);
    await chat.send("Three");
    const asked = ({ messages }) => messages.filter(({ role }) => role === "user").map(({ text }) => text);
    assert.deepEqual(model.requests.slice(2).map(asked), [
      ["One", "Other"],
      ["One", "Two", "Three"],
    ]);
  });

  it("begins each of 100 turns with the request before it, through mode changes, other files and a reload", async () => {
    let t = testChat({ model, storage: store.create(), files: { "a.txt": "a", "AGENTS.md": "Rule" } });
    for (let turn = 0; turn < 100; turn++) {
      if (turn % 7 === 0) t.chat.setMode(["plan", "default", "acceptEdits", "dontAsk"][turn % 4]);
      if (turn === 30) writeFileSync(t.path("AGENTS.md"), "Another rule");
      if (turn === 50) {
        await t.chat.close();
        const settings = { appendSystemPrompt: "Set later" };
        t = testChat({ model, folder: t.folder, storage: await store.open(t.chat.id), settings });
      }
      if (turn % 5 === 0) model.script({ thinking: `Step ${turn}`, ...call("Read", { file_path: "a.txt" }) });
      model.script({ thinking: "Hm.", text: `Answer ${turn}` });
      await t.chat.send(`Message ${turn}`, [
        { label: `file${turn % 3}.ts`, content: [{ type: "text", text: "Open" }] },
      ]);
    }
    const exact = ({ body }) =>
      JSON.stringify([body.tools, body.system, ...body.messages], (key, value) =>
        key === "cache_control" ? undefined : value,
      );
    assert.equal(model.requests.length, 120);
    model.requests.map(exact).reduce((previous, next) => {
      assert.ok(next.startsWith(previous.slice(0, -1)));
      return next;
    });
  });
});
