import assert from "node:assert/strict";
import { treeOf } from "../../support/changes";
import { call, modelServer } from "../../support/model-server";
import { openReleased, pendingIn, releasedChats, take } from "../../support/released-chats";

describe("chats that version 1 stored", () => {
  let model, t;
  before(async () => {
    model = await modelServer();
  });
  afterEach(async () => {
    await t.chat.close();
    const rejected = [...model.rejected];
    model.reset();
    assert.deepEqual(rejected, []);
  });
  after(() => model.close());

  /** Sends a message, and gives the messages of the last request as they went over the wire. */
  async function goOn(...steps) {
    model.script(...steps, "Going on.");
    const { reason, text } = await t.chat.send("Go on.");
    assert.deepEqual([reason, text], ["done", "Going on."]);
    return JSON.stringify(model.last.body.messages);
  }

  for (const name of releasedChats) {
    describe(name, () => {
      beforeEach(async () => {
        t = await openReleased(name, model);
      });

      it("opens whole", async () => {
        const { chat, expected, logged } = t;
        const outline = (events) => events.map(({ id, parent, type, agent }) => ({ id, parent, type, agent }));
        assert.deepEqual(outline(chat.transcript.events.slice(0, logged.length)), outline(logged));
        assert.deepEqual(
          (await t.store.list()).map(({ id, title }) => [id, title]),
          [[expected.id, expected.title]],
        );
        assert.deepEqual(
          [chat.title, chat.mode, chat.queue.map(({ text }) => text), chat.running],
          [expected.title, expected.mode, expected.queue, false],
        );
      });

      it("shows the same pending hunks", async () => {
        assert.deepEqual(await pendingIn(t.chat), t.expected.pending);
        const { canUndo, canRedo } = await t.chat.changes.count();
        assert.deepEqual([canUndo, canRedo], [t.expected.canUndo, t.expected.canRedo]);
      });

      it("goes on from the earlier conversation, and opens again", async () => {
        await goOn();
        // The last message may gain notes of a later release.
        assert.deepEqual(model.last.messages.slice(0, -1), t.expected.request.slice(0, -1));
        assert.match(model.last.text, /Go on\./);
        assert.deepEqual(t.ofType("tool_use"), []);

        await t.chat.close();
        Object.assign(t, await t.open());
        assert.equal(t.chat.transcript.main.last("result").text, "Going on.");
        assert.deepEqual(await pendingIn(t.chat), t.expected.pending);
      });

      it("undoes and redoes to the same bytes", async () => {
        assert.ok(t.expected.undos.length > 0);
        for (const steps of t.expected.undos) {
          await t.chat.close();
          t = await openReleased(name, model);
          for (const { after, ...step } of steps) {
            assert.deepEqual({ step, after: await take(t, step) }, { step, after });
          }
        }
      });
    });
  }

  it("edits a file that was read before the update, and undoes across it", async () => {
    t = await openReleased("edits", model);
    const before = treeOf(t.folder);
    await goOn(call("Edit", { file_path: "crlf.txt", old_string: "2.5", new_string: "three" }));
    assert.equal(t.read("crlf.txt"), "\ufeffone\r\n2\r\nthree\r\ncafé");
    assert.deepEqual((await take(t, { action: "undo turn" })).files, before);
    await take(t, { action: "undo turn" });
    assert.equal(t.read("crlf.txt"), "\ufeffone\r\ntwo\r\ncafé");
  });

  it("sends the summary in place of what it stands for", async () => {
    t = await openReleased("compaction", model);
    const sent = await goOn();
    assert.match(sent, /Summary: a\.txt is in capitals now\./);
    assert.doesNotMatch(sent, /Said before the summary/);
  });

  it("sends a sub-agent's report and not its steps", async () => {
    t = await openReleased("sub-agent", model);
    const sent = await goOn();
    assert.match(sent, /Report: a\.txt is renewed\./);
    assert.doesNotMatch(sent, /Said inside the sub-agent/);
  });

  it("sends the pasted image and the one that was read", async () => {
    t = await openReleased("image", model);
    assert.equal((await goOn()).split(t.read("dot.png", "base64")).length - 1, 2);
  });

  it("leaves out what was rewound", async () => {
    t = await openReleased("rewind", model);
    assert.doesNotMatch(await goOn(), /abandoned|rewound/);
  });

  it("brings the conversation back with the files when a rewind is redone", async () => {
    t = await openReleased("rewind", model);
    await take(t, { action: "redo" });
    assert.equal(t.read("a.txt"), "rewound\n");
    const sent = await goOn();
    assert.match(sent, /Made the rewound one\./);
    assert.doesNotMatch(sent, /abandoned/);
  });

  it("ends the interrupted turn, answers its call and delivers the queued message", async () => {
    t = await openReleased("interrupted", model);
    assert.equal(t.chat.transcript.main.last("result").reason, "stopped");
    await goOn();
    assert.deepEqual(
      model.last.results.map(({ isError }) => isError),
      [true],
    );
    assert.match(model.last.text, /A queued message\..*Go on\./s);
    assert.deepEqual(t.chat.queue, []);
  });
});
