import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { tool } from "../../../src/agent/tool";
import { testChat } from "../../support/chat";
import { call, hold, modelServer } from "../../support/model-server";
import { until } from "../../support/until";

const custom = (name, order, run) =>
  tool({
    name,
    description: "For the test.",
    order,
    input: z.object({ n: z.number().optional() }),
    prepare: (input, context) => ({ subject: name, effects: [], run: () => run(input, context) }),
  });
const several = (...calls) => ({ calls: calls.map(([name, input = {}]) => ({ name, input })) });
const untilStopped = (_, { signal }) => new Promise((_, reject) => signal.addEventListener("abort", reject));
const now = { "retry-after": "0" };

describe("the loop", () => {
  let model;
  before(async () => {
    model = await modelServer();
  });
  afterEach(() => {
    const rejected = [...model.rejected];
    model.reset();
    assert.deepEqual(rejected, []);
  });
  after(() => model.close());

  it("streams, runs a tool, feeds its result back and reports the turn", async () => {
    const t = testChat({ model, files: { "a.txt": "hello\n" } });
    model.script({ thinking: "Hm.", text: "Looking.", ...call("Read", { file_path: "a.txt" }) }, "It says hello.");
    const result = await t.chat.send("What is in a.txt?");

    assert.match(model.last.results[0].text, /1\thello/);
    assert.equal(model.last.messages[1].thinking, "Hm.");
    assert.deepEqual([result.reason, result.text, result.turns], ["done", "It says hello.", 2]);
    assert.ok(result.usage.output > 0 && result.cost.usd > 0);
    const order = ["user", "start", "thinking_delta", "text_delta", "assistant", "tool_use", "tool_result", "result"];
    assert.deepEqual([...new Set(t.events.map(({ type }) => type).filter((type) => order.includes(type)))], order);
    assert.deepEqual(t.ofType("usage").at(-1).usage, result.usage);
  });

  it("sends a throwing tool, an unknown tool and invalid input back as errors", async () => {
    const boom = custom("Boom", "serial", () => Promise.reject(new Error("It broke.")));
    const t = testChat({ model, tools: [boom] });
    model.script(several(["Boom"], ["Teleport"], ["Boom", { n: "many" }]), "Sorry.");
    await t.chat.send("Go");
    const [thrown, unknown, invalid] = model.last.results;
    assert.deepEqual([thrown.isError, unknown.isError, invalid.isError], [true, true, true]);
    assert.equal(thrown.text, "It broke.");
    assert.match(unknown.text, /no tool Teleport.*Read/);
    assert.match(invalid.text, /Invalid input for Boom.*expected number.*at n/s);
  });

  it("runs reads side by side, and everything else in order", async () => {
    const log = [];
    const both = hold();
    const look = custom("Look", "parallel", async ({ n }) => {
      log.push(`start ${n}`);
      if (n === 2) both.release();
      await both;
      if (n === 1) await until(() => log.includes("end 2"));
      log.push(`end ${n}`);
      return `saw ${n}`;
    });
    const act = custom("Act", "serial", async ({ n }) => String(log.push(`act ${n}`)));
    const t = testChat({ model, tools: [look, act] });
    model.script(several(["Look", { n: 1 }], ["Look", { n: 2 }], ["Act", { n: 3 }], ["Look", { n: 4 }]), "Done.");
    await t.chat.send("Go");
    assert.deepEqual(log, ["start 1", "start 2", "end 2", "end 1", "act 3", "start 4", "end 4"]);
    assert.deepEqual(
      model.last.results.map(({ text }) => text),
      ["saw 1", "saw 2", "5", "saw 4"],
    );
  });

  it("shows a running tool's output and a heartbeat", async () => {
    const slow = custom("Slow", "serial", async (_, context) => {
      context.progress("working");
      await until(() => t.ofType("tool_progress").length > 1);
      return "";
    });
    const t = testChat({ model, tools: [slow] });
    model.script({ text: "\n", ...call("Slow", {}) }, "Done.");
    await t.chat.send("Go");
    assert.deepEqual(
      t
        .ofType("tool_progress")
        .map(({ output }) => output)
        .slice(0, 2),
      ["working", ""],
    );
    assert.equal(model.last.results[0].text, "(no output)");
  });

  describe("stop reasons", () => {
    const write = call("Write", { file_path: "x.txt", content: "x" });

    it("never runs a call from a reply that was cut off", async () => {
      const t = testChat({ model });
      const half = { name: "Write", input: '{"file_path":"x.txt","content":"half' };
      model.script({ calls: [half], stop: "max_tokens" }, "I will try less.");
      assert.equal((await t.chat.send("Go")).reason, "done");
      assert.match(model.last.results[0].text, /cut off/);
      assert.equal(existsSync(t.path("x.txt")), false);
    });

    it("offers to go on after text that was cut off", async () => {
      const t = testChat({ model });
      model.script({ text: "The first half", stop: "max_tokens" }, "and the rest.");
      assert.equal((await t.chat.send("Go")).reason, "max_tokens");
      assert.equal((await t.chat.retry()).text, "and the rest.");
      assert.match(model.last.text, /go on/);
    });

    it("ends on a refusal, runs nothing, and takes the next message", async () => {
      const t = testChat({ model });
      model.script({ ...write, stop: "refusal" }, "Gladly.");
      assert.equal((await t.chat.send("Go")).reason, "refusal");
      assert.equal((await t.chat.send("Something else")).reason, "done");
      assert.equal(existsSync(t.path("x.txt")), false);
    });

    it("sends a paused reply back unchanged", async () => {
      const t = testChat({ model });
      model.script({ text: "Part one.", stop: "paused" }, "Part two.");
      await t.chat.send("Go");
      assert.deepEqual([model.last.messages.at(-1).role, model.last.messages.at(-1).text], ["assistant", "Part one."]);
    });

    it("forgets a reply that the service discarded", async () => {
      const t = testChat({ model });
      model.script({ ...write, stop: "discarded" }, "Second try.");
      await t.chat.send("Go");
      assert.equal(model.last.messages.length, 1);
      assert.equal(existsSync(t.path("x.txt")), false);
    });

    it("compacts when the window fills during a reply", async () => {
      const t = testChat({ model });
      model.script({ text: "So", stop: "context_full" }, "The notes.", "Finished.");
      assert.equal((await t.chat.send("Go")).text, "Finished.");
      assert.match(model.last.messages[0].text, /The notes/);
    });
  });

  describe("limits", () => {
    it("ends at maxTurns, and continues when asked", async () => {
      const t = testChat({ model, settings: { maxTurns: 2 } });
      model.script(call("Glob", { pattern: "a" }), call("Glob", { pattern: "b" }), "Done.");
      const first = await t.chat.send("Go");
      assert.deepEqual([first.reason, first.turns], ["max_turns", 2]);
      assert.equal((await t.chat.retry()).text, "Done.");
    });

    it("stops before the request that follows the cost limit", async () => {
      const t = testChat({ model, settings: { maxCostUsd: 0.1 } });
      model.script({ ...call("Glob", { pattern: "a" }), usage: { input: 100_000, output: 10 } });
      assert.equal((await t.chat.send("Go")).reason, "max_cost");
      assert.equal(model.requests.length, 1);
    });

    it("points out a repeated call, then stops it", async () => {
      const t = testChat({ model });
      model.always(call("Glob", { pattern: "*.none" }));
      assert.equal((await t.chat.send("Go")).reason, "repeating");
      assert.deepEqual(
        model.requests.map(({ text }) => /same call/.test(text)),
        [false, false, false, true, false],
      );
    });

    it("lets the same check run again after each new step", async () => {
      const t = testChat({ model });
      for (let n = 0; n < 6; n++) model.script(call("Glob", { pattern: `${n}` }), call("Glob", { pattern: "same" }));
      model.script("Done.");
      assert.equal((await t.chat.send("Go")).reason, "done");
    });
  });

  describe("failures", () => {
    it("retries a rate limit and a dropped stream with a countdown, and keeps none of the broken reply", async () => {
      const t = testChat({ model });
      model.script({ text: "Half", end: "drop" }, { error: { status: 429, headers: now } }, "Whole.");
      assert.equal((await t.chat.send("Go")).text, "Whole.");
      assert.deepEqual(
        t.ofType("retry").map(({ attempt }) => attempt),
        [1, 2],
      );
      assert.equal(t.ofType("assistant").length, 1);
    });

    it("names the fix for a wrong key, and keeps the message for Retry", async () => {
      const t = testChat({ model });
      model.script({ error: { status: 401, message: "invalid key" } }, "Hello.");
      assert.equal((await t.chat.send("Precious words")).reason, "error");
      assert.equal(t.ofType("error")[0].fix, "set_key");
      await t.chat.retry();
      assert.equal(model.last.text, "Precious words");
    });

    it("gives up on a server that stays busy", async () => {
      const t = testChat({ model });
      model.always({ error: { status: 529, headers: now } });
      assert.equal((await t.chat.send("Go")).reason, "error");
      assert.equal(model.requests.length, 6);
    });
  });

  describe("Stop", () => {
    const phases = {
      "before the first byte": [() => ({ before: hold(), text: "x" }), () => model.requests.length > 0],
      "in the text": [() => ({ text: ["Some ", hold()] }), (t) => t.ofType("text_delta").length > 0],
      "in the thinking": [() => ({ thinking: ["Hm ", hold()] }), (t) => t.ofType("thinking_delta").length > 0],
      "in a countdown": [
        () => ({ error: { status: 429, headers: { "retry-after": "100" } } }),
        (t) => t.ofType("retry")[0],
      ],
      "at an approval": [() => call("Write", { file_path: "x", content: "x" }), (t) => t.chat.requests.length > 0],
    };
    for (const [phase, [step, reached]] of Object.entries(phases)) {
      it(`works ${phase}, and the chat goes on`, async () => {
        const t = testChat({ model, answer: "wait" });
        model.script(step(), "Going on.");
        const turn = t.chat.send("Go");
        await until(() => reached(t));
        await t.chat.stop();
        assert.equal((await turn).reason, "stopped");
        assert.deepEqual(t.chat.requests, []);
        assert.equal((await t.chat.send("Go on")).text, "Going on.");
      });
    }

    it("leaves a real, an interrupted and an unrun result, in order", async () => {
      let runs = 0;
      const tools = [custom("Quick", "serial", async () => `run ${++runs}`), custom("Hang", "serial", untilStopped)];
      const t = testChat({ model, tools });
      model.script(several(["Quick"], ["Hang"], ["Quick"]), "Ok.");
      t.chat.send("Go");
      await until(() => t.ofType("tool_use").length === 2);
      await t.chat.stop();
      await t.chat.send("go on");
      const [real, interrupted, unrun] = model.last.results.map(({ text }) => text);
      assert.deepEqual([real, runs], ["run 1", 1]);
      assert.match(interrupted, /effect is unknown/);
      assert.match(unrun, /^Not run/);
    });
  });

  describe("approvals", () => {
    const write = (name) => ["Write", { file_path: name, content: "new\n" }];

    it("sends a denial back with the user's reason", async () => {
      const t = testChat({ answer: { choice: "deny", text: "Use b.txt" } });
      const result = await t.call(...write("a.txt"));
      assert.deepEqual([result.status, existsSync(t.path("a.txt"))], ["denied", false]);
      assert.match(result.text, /denied.*Use b\.txt/);
    });

    it("asks once for consecutive edits, with one proposal a file, and writes what the user accepted", async () => {
      const answer = ({ proposals }) => ({ choice: "allow", edited: { [proposals[0].place.uri]: "mine\n" } });
      const t = testChat({ answer });
      await t.calls(
        write("a.txt"),
        ["Edit", { file_path: "a.txt", old_string: "new", new_string: "newer" }],
        write("b.txt"),
      );
      assert.deepEqual(
        t.asked.map(({ proposals }) => proposals.map(({ place, before, after }) => [place.label, before, after])),
        [
          [
            ["a.txt", undefined, "newer\n"],
            ["b.txt", undefined, "new\n"],
          ],
        ],
      );
      assert.deepEqual([t.read("a.txt"), t.read("b.txt")], ["mine\n", "new\n"]);
    });

    it("takes the first answer, and ignores one to a cancelled request", async () => {
      const t = testChat({ answer: "wait" });
      const denied = t.call(...write("a.txt"));
      const first = await until(() => t.chat.requests[0]);
      t.chat.answer(first.id, { choice: "deny" });
      t.chat.answer(first.id, { choice: "allow" });
      assert.equal((await denied).status, "denied");

      const stopped = t.call(...write("a.txt"));
      const second = await until(() => t.chat.requests[0]);
      await t.chat.stop();
      t.chat.answer(second.id, { choice: "allow" });
      assert.deepEqual([(await stopped).status, existsSync(t.path("a.txt"))], ["stopped", false]);
    });

    it("does not write if the chat went into plan mode while it asked", async () => {
      const t = testChat({ answer: () => t.chat.setMode("plan") });
      assert.equal((await t.call(...write("a.txt"))).status, "denied");
    });

    it("allows edits for this chat after Always Allow", async () => {
      const t = testChat({ answer: { choice: "always" } });
      await t.call(...write("a.txt"));
      await t.call(...write("b.txt"));
      assert.deepEqual([t.asked.length, t.chat.mode, t.settings.permissions.allow], [1, "acceptEdits", []]);
    });

    it("blocks writes in plan mode until the plan is approved", async () => {
      const t = testChat({ model, mode: "plan" });
      model.script(
        several(write("a.txt")),
        call("ExitPlanMode", { plan: "# Add a.txt" }),
        several(write("a.txt")),
        "Done.",
      );
      await t.chat.send("Go");
      assert.match(model.requests[0].text, /Plan mode is on/);
      assert.match(model.requests[2].text, /may now edit/);
      assert.deepEqual(
        t.ofType("tool_result").map(({ status }) => status),
        ["denied", "ok", "ok"],
      );
      assert.deepEqual(
        t.asked.map(({ kind }) => kind),
        ["plan", "approval"],
      );
    });

    it("gives the model the user's answer to a question", async () => {
      const t = testChat({ answer: { choice: "allow", text: "Blue" } });
      assert.match((await t.call("AskUser", { question: "Which?", choices: ["Red", "Blue"] })).text, /Blue/);
      assert.deepEqual(t.asked, [{ kind: "question", question: "Which?", choices: ["Red", "Blue"] }]);
    });
  });

  describe("messages typed during a turn", () => {
    it("reach the model at its next step, or start the next turn", async () => {
      const t = testChat({ model });
      const queueing = (text, reply) => () => {
        t.chat.send(text);
        return reply;
      };
      model.script(queueing("Also B", call("Glob", { pattern: "*" })), queueing("And C", "A and B."), "C too.");
      assert.equal((await t.chat.send("Do A")).text, "C too.");
      assert.deepEqual(
        model.requests.map(({ text }) => text),
        ["Do A", "Also B", "And C"],
      );
    });

    it("stay queued after Stop, and can be taken back", async () => {
      const t = testChat({ model });
      model.script({ before: hold(), text: "x" }, "Ok.");
      t.chat.send("First");
      await model.request(0);
      t.chat.send("Mistake");
      t.chat.send("Second");
      await t.chat.stop();
      t.chat.unqueue(0);
      await t.chat.retry();
      assert.match(model.last.text, /^First\s*Second$/);
    });
  });

  describe("instruction files", () => {
    it("sends the root's at once, a nested one on first work there, and a change as an addition", async () => {
      const files = {
        "AGENTS.md": "Root rule",
        "CLAUDE.md": "Root rule",
        "pkg/CLAUDE.md": "Nested rule",
        "pkg/src/a.ts": "a",
      };
      const t = testChat({ model, files });
      model.script({ thinking: "Hm.", ...call("Read", { file_path: "pkg/src/a.ts" }) }, "Ok.", "Ok.");
      await t.chat.send("Go");
      writeFileSync(t.path("AGENTS.md"), "Changed rule");
      writeFileSync(t.path("CLAUDE.md"), "Changed rule");
      await t.chat.send("Again");
      assert.deepEqual(
        model.requests.map(({ text }) => text.match(/\w+ rule/g)),
        [["Root rule"], ["Nested rule"], ["Changed rule"]],
      );
      assert.equal(model.last.system, model.requests[0].system);
    });

    it("leaves out one that Read may not show", async () => {
      const t = testChat({ model, files: { "AGENTS.md": "Hidden" }, rules: { deny: ["Read(AGENTS.md)"] } });
      model.script("Ok.");
      await t.chat.send("Go");
      assert.equal(model.last.text, "Go");
    });

    it("tells the user once of one that cannot be read, or is cut", async () => {
      const files = { "AGENTS.md": Buffer.from([1, 0, 0, 0, 2, 0, 255, 0, 0]), "CLAUDE.md": "Rule. ".repeat(10_000) };
      const t = testChat({ model, files });
      model.always("Ok.");
      for (const text of ["Go", "Again"]) assert.equal((await t.chat.send(text)).reason, "done");
      const notices = t.ofType("notice").map(({ text }) => text);
      assert.equal(notices.length, 3);
      assert.match(
        notices.join(),
        /^Instructions loaded: CLAUDE\.md,AGENTS\.md could not be read.*binary.*CLAUDE\.md is too long/s,
      );
    });

    it("lets the settings replace the system prompt and add to it", async () => {
      model.script("Ok.");
      await testChat({ model, settings: { systemPrompt: "Mine.", appendSystemPrompt: "More." } }).chat.send("Go");
      assert.equal(model.last.system, "Mine.\n\nMore.");
    });
  });

  it("goes on waiting for a quiet job, but not polling it or asking after one that has ended", async () => {
    const t = testChat({ model, mode: "bypassPermissions" });
    const job = (input) => () => call("Job", { id: t.chat.jobs.list()[0].id, ...input });
    const waits = Array.from({ length: 7 }, () => job({ wait: 5 }));
    model.script(call("Bash", { command: "sleep 100", run_in_background: true }), ...waits, "Still building.");
    assert.equal((await t.chat.send("Build")).text, "Still building.");
    assert.doesNotMatch(JSON.stringify(model.last.messages), /the same call/);
    model.always(job({}));
    assert.equal((await t.chat.send("Poll")).reason, "repeating");
    await t.chat.jobs.stopAll();
    model.always(job({ wait: 5 }));
    assert.equal((await t.chat.send("Wait")).reason, "repeating");
  });

  describe("sub-agents", () => {
    const task = (prompt, more) => ["Task", { description: prompt, prompt, ...more }];
    const first = (request) => request.messages[0].text;

    it("run at once, each in its own context, and count toward the cost", async () => {
      const t = testChat({ model });
      const both = hold();
      model.script(several(task("One", { tools: ["Grep"] }), task("Two", { model: "claude-haiku-5-5" })));
      model.always((request) => {
        if (first(request) === "Go") return "Both are back.";
        if (model.requests.length === 3) both.release();
        return { before: both, text: `Report on ${first(request)}` };
      });
      const result = await t.chat.send("Go");
      const [one, two] = ["One", "Two"].map((prompt) => model.requests.find((request) => first(request) === prompt));
      assert.deepEqual([one.tools, one.messages.length], [["Grep"], 1]);
      assert.deepEqual([two.body.model, two.tools.includes("Task")], ["claude-haiku-5-5", false]);
      assert.deepEqual(
        model.last.results.map(({ text }) => text),
        ["Report on One", "Report on Two"],
      );
      assert.equal(t.ofType("spent").length, 4);
      assert.equal(
        result.usage.output,
        t.ofType("spent").reduce((sum, { usage }) => sum + usage.output, 0),
      );
    });

    it("have no more rights than the parent", async () => {
      const t = testChat({ model, mode: "plan", settings: { disallowedTools: ["Bash"] } });
      model.script(
        several(task("Try", { tools: ["Write", "Bash"] })),
        call("Write", { file_path: "x", content: "x" }),
        "No.",
        "Ok.",
      );
      await t.chat.send("Go");
      assert.deepEqual(model.requests[1].tools, ["Write"]);
      assert.deepEqual([model.requests[2].results[0].isError, existsSync(t.path("x"))], [true, false]);
    });

    for (const tools of [undefined, ["Glob"]]) {
      it(`are told only of the tools that they have, in plan mode too: ${tools ?? "all"}`, async () => {
        const skill = "---\nname: deploy\ndescription: Deploys\n---\nSteps";
        const t = testChat({ model, mode: "plan", files: { ".claude/skills/deploy/SKILL.md": skill } });
        const attempt = tools ? call("Glob", { pattern: "*" }) : call("Write", { file_path: "x", content: "x" });
        model.script(several(task("Look", { tools })), attempt, "Seen.", "Ok.");
        await t.chat.send("Go");
        const [main, , child] = model.requests;
        assert.match(main.text, /ExitPlanMode/);
        assert.match(child.messages[0].text, /Plan mode is on/);
        const told = child.system.replace("Write Markdown", "") + JSON.stringify(child.messages);
        const lacking = main.tools.filter((name) => !child.tools.includes(name));
        assert.deepEqual(
          lacking.filter((name) => new RegExp(`\\b${name}\\b`).test(told)),
          [],
        );
      });
    }

    it("end with Stop", async () => {
      const t = testChat({ model });
      model.script(several(task("Wait")), { text: ["Busy", hold()] }, "Ok.");
      t.chat.send("Go");
      await until(() => t.ofType("text_delta").some(({ agent }) => agent));
      await t.chat.stop();
      assert.equal((await model.requests[1].closed).aborted, true);
      assert.equal((await t.chat.send("Go on")).reason, "done");
    });

    it("stop at the chat's cost limit", async () => {
      const t = testChat({ model, settings: { maxCostUsd: 0.1 } });
      model.script(several(task("Spend")), { ...call("Glob", { pattern: "*" }), usage: { input: 100_000, output: 1 } });
      assert.equal((await t.chat.send("Go")).reason, "max_cost");
      assert.equal(model.requests.length, 2);
    });
  });
});
