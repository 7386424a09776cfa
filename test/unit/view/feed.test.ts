import assert from "node:assert/strict";
import { Thread, Transcript } from "../../../src/agent/transcript";
import { Feed } from "../../../src/view/feed";

const spend = (input: number, usd: number) => ({
  usage: { input, output: 0, cacheRead: 0, cacheWrite: 0 },
  cost: { usd, basis: "estimated" },
});

function start() {
  const transcript = new Transcript();
  const feed = new Feed(transcript);
  const thread = transcript.main;
  const say = (text: string) => thread.append({ type: "user", text, attachments: [] });
  const texts = (agent?: string) => feed.page(agent).rows.map(({ text }) => text);
  return { transcript, feed, thread, say, texts };
}

describe("the panel's feed", () => {
  it("sends a delta alone, and keeps a streamed row's key when the stored reply replaces it", () => {
    const { feed, thread } = start();
    const patches = [];
    thread.show({ type: "text_delta", text: "Reading " });
    feed.patches.on((patch) => patches.push(patch));
    thread.show({ type: "text_delta", text: "<tool_call>" });
    const [{ key }] = feed.page().rows;
    assert.deepEqual(patches, [{ op: "append", key, text: "<tool_call>" }]);

    thread.append({ type: "assistant", content: [{ type: "text", text: "Reading" }], stop: "done" });
    assert.deepEqual(feed.page().rows, [{ kind: "text", text: "Reading", streaming: false, key, agent: undefined }]);
  });

  it("drops what a failed attempt streamed, and leaves a sub-agent's text alone", () => {
    const { transcript, thread, texts } = start();
    new Thread(transcript, "task").show({ type: "text_delta", text: "child" });
    thread.show({ type: "thinking_delta", text: "hm" });
    thread.show({ type: "text_delta", text: "half" });
    thread.show({ type: "retry", message: "Dropped.", attempt: 1, at: 0 });
    assert.deepEqual([texts(), texts("task")], [[], ["child"]]);
  });

  it("holds no tool output or image, only the end of what is still running", () => {
    const { feed, thread } = start();
    const call = { callId: "c", name: "Bash", subject: "seq \u202e9" };
    thread.append({ type: "tool_use", ...call });
    thread.show({ type: "tool_progress", callId: "c", output: `${"x".repeat(50_000)}LAST` });
    assert.match(feed.page().rows[0].text, /^x{7996}LAST$/);

    const diff = "--- a\n+++ a\n@@ -1,2 +1,1 @@\n--- a comment\n-b\n+c\n";
    thread.append({
      type: "tool_result",
      ...call,
      status: "ok",
      ms: 1,
      diff,
      content: [{ type: "text", text: "x".repeat(50_000) }],
    });
    const { rows } = feed.page();
    assert.ok(JSON.stringify(rows).length < 300);
    assert.deepEqual([rows[0].subject, rows[0].lines], ["seq ⟨U+202E⟩9", { added: 1, removed: 2 }]);
  });

  it("pages back through 5,000 messages from the latest, with fewer rows where they are large", () => {
    const { transcript, say } = start();
    const all = Array.from({ length: 5000 }, (_, index) => `message ${index}`);
    all.forEach(say);
    const feed = new Feed(transcript);
    transcript.main.show({ type: "text_delta", text: "half" });
    const seen = [];
    for (let page = feed.page(); ; page = feed.page(undefined, page.rows[0].key)) {
      assert.ok(page.rows.length <= 80);
      seen.unshift(...page.rows.map(({ text }) => text));
      if (!page.more) break;
    }
    assert.deepEqual(seen, [...all, "half"]);
    transcript.main.show({ type: "text_delta", text: " and whole" });
    assert.equal(feed.page().rows.at(-1).text, "half and whole");

    for (let count = 0; count < 300; count++) say("x".repeat(50_000));
    assert.equal(feed.page().rows.length, 3);
  });

  it("counts each request once, live, and still after a rewind has hidden its turn", () => {
    const { transcript, feed, thread, say, texts } = start();
    const end = (input: number, usd: number) =>
      thread.append({ type: "result", reason: "done", text: "", turns: 1, ms: 1, ...spend(input, usd) });
    say("one");
    thread.append({ type: "spent", ...spend(100, 1) });
    const first = end(100, 1);
    say("two");
    thread.show({ type: "usage", ...spend(10, 2) });
    new Thread(transcript, "task").append({ type: "spent", ...spend(10, 2) });
    assert.deepEqual([feed.turnSpend, feed.chatSpend], [spend(10, 2), spend(110, 3)]);
    end(10, 2);

    thread.rewind(first.id);
    assert.deepEqual(texts(), ["one", ""]);
    assert.deepEqual([feed.chatSpend, new Feed(transcript).chatSpend], [spend(110, 3), spend(110, 3)]);
  });
});
