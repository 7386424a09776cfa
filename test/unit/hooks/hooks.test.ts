import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { nodeHost } from "../../../src/node/host";
import { testChat } from "../../support/chat";
import { isAlive, pidsIn } from "../../support/mcp";
import { modelServer } from "../../support/model-server";
import { tempFolder } from "../../support/temp";
import { until } from "../../support/until";

const group = (command, matcher = undefined, more = {}) => [
  { matcher, hooks: [{ type: "command", command, ...more }] },
];
const says = (json) => `echo '${JSON.stringify(json)}'`;
const decides = (permissionDecision, more = {}) =>
  says({
    hookSpecificOutput: {
      hookEventName: "PreToolUse",
      permissionDecision,
      permissionDecisionReason: "Because",
      ...more,
    },
  });

function hooked(commands, { callbacks, trusted = true, ...options } = {}) {
  const folder = tempFolder({ "a.txt": "alpha\n" });
  const host = { ...nodeHost([folder]), trusted: () => trusted };
  const t = testChat({ folder, host, callbacks, settings: { hooks: commands }, ...options });
  return {
    ...t,
    readA: () => t.call("Read", { file_path: "a.txt" }),
    notices: () =>
      t
        .ofType("notice")
        .map(({ text }) => text)
        .join("\n"),
  };
}

describe("hooks", () => {
  it("get the event as JSON on stdin, in the project, without provider keys", async () => {
    process.env.ANTHROPIC_API_KEY = "made-up";
    try {
      const t = hooked({
        PreToolUse: group('cat /dev/stdin > pre.json; echo "$CLAUDE_PROJECT_DIR|$ANTHROPIC_API_KEY" > env.txt'),
        PostToolUse: group("cat > post.json"),
      });
      const { text } = await t.readA();
      const shared = {
        session_id: "test-chat",
        cwd: t.folder,
        tool_name: "Read",
        tool_input: { file_path: "a.txt" },
        tool_use_id: "direct_1",
      };
      assert.deepEqual(JSON.parse(t.read("pre.json")), { ...shared, hook_event_name: "PreToolUse" });
      assert.deepEqual(JSON.parse(t.read("post.json")), {
        ...shared,
        hook_event_name: "PostToolUse",
        tool_response: text,
      });
      assert.equal(t.read("env.txt"), `${t.folder}|\n`);
    } finally {
      delete process.env.ANTHROPIC_API_KEY;
    }
  });

  it("match a name exactly, a list, or a regular expression", async () => {
    const matchers = {
      Read: true,
      Rea: false,
      "Edit|Read": true,
      "Edit, Read": true,
      "^Re.*": true,
      "mcp__.*": false,
      "*": true,
      "": true,
    };
    for (const [matcher, matches] of Object.entries(matchers)) {
      assert.equal(
        (await hooked({ PreToolUse: group("exit 2", matcher) }).readA()).status,
        matches ? "denied" : "ok",
        matcher,
      );
    }
  });

  const blocking = {
    "exits with 2": [group("echo Not that >&2; exit 2"), /Not that/],
    "exits with 2 and no reason": [group("exit 2"), /exit 2/],
    "denies in JSON": [group(decides("deny")), /Because/],
    "blocks in the older JSON": [group(says({ decision: "block", reason: "Old" })), /Old/],
    "says not to continue": [group(says({ continue: false, stopReason: "Halt" })), /Halt/],
    "wants the input changed": [group(decides("allow", { updatedInput: {} })), /updatedInput/],
    "exits with 1": [group("echo Broken >&2; exit 1"), /failed.*code 1.*Broken/s],
    "is not found": [group("no-such-hook"), /failed.*127/s],
    "prints broken JSON": [group("echo '{\"decision\": '"), /failed.*JSON/s],
    "has a matcher that is no regular expression": [group("true", "Read("), /askAgent.hooks.*regular expression/s],
    "is of a kind that is not supported": [[{ hooks: [{ type: "http", url: "x" }] }], /askAgent.hooks/],
    "is not written as a list": ["exit 0", /askAgent.hooks/],
  };
  for (const [how, [PreToolUse, reason]] of Object.entries(blocking)) {
    it(`block a call, in any mode, when a guard ${how}`, async () => {
      const t = hooked({ PreToolUse }, { mode: "bypassPermissions" });
      const { status, text } = await t.call("Write", { file_path: "b.txt", content: "x".repeat(200_000) });
      assert.deepEqual([status, existsSync(t.path("b.txt"))], ["denied", false]);
      assert.match(text, reason);
    });
  }

  it("block a call when a guard times out", async () => {
    const { status, text } = await hooked({ PreToolUse: group("sleep 100", "", { timeout: 0.05 }) }).readA();
    assert.equal(status, "denied");
    assert.match(text, /took more than 0.05 s/);
  });

  it("end with their children on Stop", async () => {
    const t = hooked({ PreToolUse: group("sleep 100 & echo $! > pids; wait") });
    const result = t.readA();
    const pid = await until(() => pidsIn(t.path("pids"))[0]);
    t.chat.stop();
    assert.equal((await result).status, "stopped");
    await until(() => !isAlive(pid));
  });

  it("do not wait for a child that keeps their output open", async () => {
    assert.equal((await hooked({ PreToolUse: group("sleep 100 &") }).readA()).status, "ok");
  });

  it("can make the gate ask, and can grant nothing", async () => {
    const asking = hooked({ PreToolUse: group(decides("ask")) }, { answer: { choice: "deny" } });
    assert.equal((await asking.readA()).status, "denied");
    assert.match(asking.asked[0].reason, /Because/);
    const allowing = hooked({ PreToolUse: group(decides("allow")) }, { answer: { choice: "deny" } });
    assert.equal((await allowing.call("Bash", { command: "touch b" })).status, "denied");
  });

  it("give the model feedback after a tool, and only the user a failure", async () => {
    const t = hooked({
      PostToolUse: [...group("echo Lint it >&2; exit 2"), ...group("exit 1"), ...group("echo Chatter")],
    });
    const { status, text } = await t.readA();
    assert.equal(status, "ok");
    assert.match(text, /alpha\n+Hook: Lint it$/);
    assert.match(t.notices(), /exit 1.*code 1/);
  });

  it("add to a prompt, block one, and send the model back to work", async () => {
    const model = await modelServer();
    try {
      const commands = {
        UserPromptSubmit: group("if grep -q password; then echo No secrets >&2; exit 2; else echo Branch is main; fi"),
        Stop: group(`grep -q '"stop_hook_active":true' || { echo Run the tests >&2; exit 2; }`),
      };
      const t = hooked(commands, { model });
      await t.chat.send("My password is x");
      assert.match(t.notices(), /No secrets/);
      model.script("Done", "Tested");
      await t.chat.send("Hello");
      assert.equal(model.requests.length, 2);
      assert.match(model.requests[0].text, /Branch is main/);
      assert.match(model.requests[1].text, /Run the tests/);
      assert.doesNotMatch(JSON.stringify(model.last.body), /My password/);
    } finally {
      await model.close();
    }
  });

  it("warn of an event that is never raised", async () => {
    const t = hooked({ PreTooluse: group("exit 2") });
    await t.readA();
    assert.match(t.notices(), /PreTooluse/);
  });

  it("do not run in an untrusted workspace", async () => {
    const t = hooked({ PreToolUse: group("touch ran"), UserPromptSubmit: group("touch ran") }, { trusted: false });
    assert.deepEqual([(await t.readA()).status, existsSync(t.path("ran"))], ["ok", false]);
  });

  it("may be callbacks, which guard in the same way", async () => {
    const readWith = (callback) => hooked({}, { callbacks: { PreToolUse: [callback] } }).readA();
    assert.equal((await readWith(() => {})).status, "ok");
    assert.match(
      (await readWith(({ tool, input }) => ({ block: `No ${tool} of ${input.file_path}` }))).text,
      /No Read of a.txt/,
    );
    assert.match((await readWith(() => Promise.reject(new Error("Broken")))).text, /blocked.*failed.*Broken/s);
  });
});
