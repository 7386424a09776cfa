import assert from "node:assert/strict";
import { textPart } from "../../../src/agent/events";
import { answer, draftAt, resend, submit, takeBack, waitingIn } from "../../../src/chats/compose";
import { toMarkdown } from "../../../src/chats/markdown";
import { ChatStore } from "../../../src/chats/store";
import { typedPlaces } from "../../../src/context/references";
import { Feed } from "../../../src/view/feed";
import { testChat } from "../../support/chat";
import { call, hold, modelServer } from "../../support/model-server";
import { tempFolder } from "../../support/temp";
import { until } from "../../support/until";

describe("what the user has written in a chat", () => {
  let model, store, chat;
  const words = (text, ...mentions) => ({ text, mentions });
  const paste = (label) => chat.drafts.hold({ label, content: [textPart(`Inside ${label}`)] });
  const box = () => [chat.drafts.fields.message.text, ...chat.drafts.fields.message.mentions.map(({ label }) => label)];
  const sender = {
    commands: () => chat.commands(),
    attach: async ({ mentions }) => mentions.map((mention) => ({ ...chat.drafts.held(mention.held), mention })),
  };
  const open = (storage, callbacks?) => (chat = testChat({ model, storage, callbacks, answer: "wait" }).chat);
  const reload = async () => {
    await chat.close();
    open(store.open(chat.id));
  };
  const asking = async (reply) => {
    model.script(reply, "Understood.");
    void chat.send("Go");
    return (await until(() => chat.requests[0])).id;
  };
  const idle = () => until(() => !chat.running);

  before(async () => {
    model = await modelServer();
  });
  beforeEach(() => {
    store = new ChatStore(tempFolder({}));
    open(store.create());
  });
  afterEach(async () => {
    await chat.close();
    assert.deepEqual(model.rejected, []);
    model.reset();
  });
  after(() => model.close());

  it("outlasts a reload with its chips and mode before any message, and is in the history", async () => {
    chat.setMode("plan");
    assert.deepEqual(await store.list(), []);
    chat.drafts.write("message", words("Half a", paste("shot")));
    assert.throws(() => store.open(chat.id), /another window/);
    await reload();
    assert.deepEqual([box(), chat.mode, (await store.list())[0].title], [["Half a", "shot"], "plan", "Draft: Half a"]);
    model.script("Fine.");
    await submit(chat, chat.drafts.take("message"), sender);
    await idle();
    assert.match(model.last.text, /Inside shot/);
    await reload();
    assert.deepEqual([box(), chat.mode, chat.title], [[""], "plan", "Half a"]);
  });

  it("keeps the name given to a draft, through a reload and its first message", async () => {
    chat.drafts.write("message", words("Half a"));
    await store.rename(chat.id, "Parser");
    await reload();
    model.script("Fine.");
    await chat.send("Half a thought");
    assert.deepEqual([chat.title, (await store.list())[0].title], ["Parser", "Parser"]);
  });

  for (const reloads of [0, 1]) {
    it(`keeps each once when typing crosses what is given back, after ${reloads} reloads`, async () => {
      chat.drafts.give(words("Shown"));
      chat.drafts.give(words("Back", paste("shot")));
      if (reloads) await reload();
      chat.drafts.typed("message", words("Shown, typed"), { given: 1, at: 5 });
      assert.deepEqual(box(), ["Back\n\nShown, typed", "shot"]);
      chat.drafts.typed("message", words("All erased"), { given: 2, at: 6 });
      await reload();
      assert.deepEqual([box(), chat.drafts.typedAt, chat.drafts.givenAfter(0)], [["All erased"], 6, []]);
    });
  }

  it("is back in the box, unsent, after a failure or a reload while its chips were read", async () => {
    await assert.rejects(submit(chat, words("One"), { ...sender, attach: () => Promise.reject(new Error("No")) }));
    const reading = [];
    const sent = submit(chat, words("Two"), { ...sender, attach: () => new Promise((done) => reading.push(done)) });
    await until(() => reading.length);
    await reload();
    reading[0]([]);
    await sent;
    assert.deepEqual([box(), model.requests.length], [["Two\n\nOne"], 0]);
  });

  it("is queued, and only that, after a reload while a hook looked at it", async () => {
    const seen = [];
    open(store.create(), { UserPromptSubmit: [() => new Promise((done) => seen.push(done))] });
    void submit(chat, words("Once"), sender);
    await until(() => seen.length);
    await reload();
    assert.deepEqual([chat.queue.map(({ text }) => text), chat.drafts.fields], [["Once"], {}]);
  });

  it("gives chips back from a bare command and from the queue, and resends without leftovers", async () => {
    await submit(chat, words("/plan", paste("shot")), sender);
    assert.deepEqual([box(), chat.mode], [["", "shot"], "plan"]);
    model.script({ text: ["Working", hold()] }, "Again.");
    await submit(chat, words("First", paste("kept"), paste("dropped")), sender);
    await until(() => model.requests.length);
    await submit(chat, words("Second", ...chat.drafts.take("message").mentions), sender);
    await submit(chat, words("Third"), sender);
    await reload();
    takeBack(chat, 0);
    assert.deepEqual(box(), ["Second", "shot"]);

    const { id } = chat.transcript.main.last("user");
    chat.drafts.write(`edit:${id}`, words("Edited", draftAt(chat, id).mentions[0]));
    await resend(chat, id, () => chat.restore.before(id, "conversation"), sender);
    await idle();
    assert.deepEqual(JSON.stringify(model.last.messages).match(/First|Second|Third|Edited|Inside \w+/g), [
      "Inside kept",
      "Edited",
    ]);
    assert.deepEqual(box(), ["Third\n\nSecond", "shot"]);
    assert.match(JSON.stringify(chat.drafts.held(chat.drafts.fields.message.mentions[0].held)), /Inside shot/);
  });

  it("answers a question from the box, with its chips, and shows the answer as a row", async () => {
    await asking(call("AskUser", { question: "Which **one**?" }));
    await submit(chat, words("The blue", paste("shot")), sender);
    await idle();
    assert.equal(model.last.results[0].text, "The user answered: The blue");
    assert.match(model.last.text, /Inside shot/);
    const row = new Feed(chat.transcript).page().rows.find(({ kind }) => kind === "answer");
    assert.deepEqual([row.asked, row.text], ["Which **one**?", "The blue"]);
  });

  it("shows the reason for denying several edits once, as a row, and finds it", async () => {
    const calls = ["a", "b"].map((name) => ({ name: "Write", input: { file_path: name, content: "x" } }));
    const id = await asking({ calls });
    chat.drafts.write(`answer:${id}`, words("Use the template"));
    await answer(chat, id, { choice: "deny" });
    await idle();
    const reasons = new Feed(chat.transcript).page().rows.filter(({ kind }) => kind === "denial");
    assert.deepEqual(
      reasons.map(({ text }) => text),
      ["Use the template"],
    );
    assert.equal(await store.search(chat.id, "template"), "Use the template");
  });

  it("moves what was typed in an approval into the box when it is allowed", async () => {
    const id = await asking(call("Write", { file_path: "a.txt", content: "x" }));
    chat.drafts.write(`answer:${id}`, words("Then run the linter"));
    await answer(chat, id, { choice: "allow" });
    await idle();
    assert.deepEqual(box(), ["Then run the linter"]);
  });

  it("moves a half-typed answer into the box when Stop takes its card away", async () => {
    chat.drafts.write(`answer:${await asking(call("AskUser", { question: "Which?" }))}`, words("The bl"));
    await chat.stop();
    await reload();
    assert.deepEqual([box(), waitingIn(chat)], [["The bl"], []]);
  });

  for (const reloads of [0, 2]) {
    it(`approves a plan with its note and edits after ${reloads} reloads, and exports, finds and compacts it`, async () => {
      chat.setMode("plan");
      const id = await asking(call("ExitPlanMode", { plan: "# Steps\n\n1. Split the lexer" }));
      chat.drafts.write(`answer:${id}`, words("Keep the names"));
      chat.drafts.write(`plan:${id}`, words("1. Split the parser"));
      for (let count = 0; count < reloads; count++) await reload();
      await answer(chat, id, { choice: "always" });
      await idle();
      assert.match(JSON.stringify(model.last.messages.at(-1)), /approved the plan.*Keep the names.*Split the parser/);
      assert.deepEqual([chat.mode, waitingIn(chat), chat.drafts.fields], ["acceptEdits", [], {}]);
      assert.match(toMarkdown("T", chat.transcript.main.events), /Split the lexer[\s\S]*Split the parser/);
      assert.match(await store.search(chat.id, "lexer"), /Split the lexer/);
      model.always("Nothing of note.");
      for (let times = 0; times < 2; times++) {
        await chat.compact();
        await chat.send("Go on");
        assert.match(model.last.messages[0].text, /Nothing of note/);
        assert.match(model.last.messages[0].text, /Split the parser\s+Keep the names/);
      }
    });
  }

  it("names files as @path, but no folder by a bare word and nothing outside", async () => {
    const { workspace } = testChat({ files: { "src/a.ts": "", "Id/b.ts": "", "c.md": "" } });
    const places = await typedPlaces(
      workspace.files,
      `See @src/a.ts, (@c.md) @Id me@c.md @src/ @none.ts @${__filename}`,
    );
    assert.deepEqual(
      places.map(({ label }) => label),
      ["src/a.ts", "c.md", "src"],
    );
  });
});
