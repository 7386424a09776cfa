import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { delimiter, join, relative } from "node:path";
import { textOf } from "../../../src/agent/events";
import { Transcript } from "../../../src/agent/transcript";
import { claudeCodeArguments, claudeCodeEnvironment } from "../../../src/backends/claude-code/arguments";
import { readBookmark, untold, writeBookmark } from "../../../src/backends/claude-code/conversation";
import { claudeCodeEvents } from "../../../src/backends/claude-code/events";
import { checkVersion, findClaudeCode } from "../../../src/backends/claude-code/find";
import { serveTools } from "../../../src/backends/claude-code/server";
import { tempFolder } from "../../support/temp";

describe("Claude Code", () => {
  describe("arguments", () => {
    it("never load settings from files, and never leave the mode to it", () => {
      const args = claudeCodeArguments();
      for (const flag of ["--setting-sources=", "--strict-mcp-config", "--permission-mode=dontAsk"]) {
        assert.ok(args.includes(flag), flag);
      }
      assert.ok(!args.some((arg) => /^--(tools|model|max|resume|system|append)/.test(arg)));
    });

    it("carry each option joined to its flag", () => {
      const args = claudeCodeArguments({
        systemPrompt: "--dangerously-skip-permissions",
        appendSystemPrompt: "two\nlines",
        model: "opus",
        effort: "high",
        maxTurns: 3,
        maxCostUsd: 0.5,
        mcpServers: { docs: { command: "docs" } },
        builtInTools: [],
        allowedTools: ["Read", "Bash(git *)"],
        disallowedTools: ["Write"],
        permissionMode: "plan",
        partialMessages: false,
        resume: "abc",
      });
      assert.deepEqual(args.slice(args.indexOf("--tools=")), [
        "--tools=",
        "--system-prompt=--dangerously-skip-permissions",
        "--append-system-prompt=two\nlines",
        "--model=opus",
        "--effort=high",
        "--max-turns=3",
        "--max-budget-usd=0.5",
        '--mcp-config={"mcpServers":{"docs":{"command":"docs"}}}',
        "--allowed-tools=Read,Bash(git *)",
        "--disallowed-tools=Write",
        "--permission-mode=plan",
        "--resume=abc",
      ]);
      assert.ok(!args.includes("--include-partial-messages"));
    });

    it("leave out what is not set", () => {
      const unset = { model: "", effort: "auto", maxCostUsd: 0, allowedTools: [], systemPrompt: "" };
      assert.deepEqual(claudeCodeArguments(unset), claudeCodeArguments());
    });

    it("go with an environment that names no key or endpoint, and keeps loopback from a proxy", () => {
      const names = ["API_KEY", "AUTH_TOKEN", "BASE_URL", "BEDROCK_BASE_URL", "CUSTOM_HEADERS", "MODEL"];
      const inherited = Object.fromEntries(names.map((name) => [`ANTHROPIC_${name}`, "withheld"]));
      const env = claudeCodeEnvironment({ ...inherited, HOME: "/h", NO_PROXY: "example.test" });
      assert.ok(!Object.values(env).includes("withheld"));
      assert.deepEqual([env.HOME, env.no_proxy], ["/h", "example.test,127.0.0.1"]);
      assert.equal(claudeCodeEnvironment({ no_proxy: "*" }).NO_PROXY, "*");
    });
  });

  describe("messages", () => {
    function map(messages, state = {}) {
      return messages.flatMap((message) => {
        const before = structuredClone(state);
        const mapped = claudeCodeEvents(state, message);
        assert.deepEqual(state, before);
        state = mapped.state;
        return mapped.events;
      });
    }
    const stream = (event) => ({ type: "stream_event", event, parent_tool_use_id: null });
    const block = (content, stop_reason = null) => ({
      type: "assistant",
      message: { id: "m1", content: [content], stop_reason, usage: { input_tokens: 7, output_tokens: 2 } },
    });
    const use = { type: "tool_use", id: "t1", name: "mcp__editor__Read", input: { file_path: "a" } };
    const result = (fields = {}) => ({ type: "result", subtype: "success", is_error: false, ...fields });
    const types = (events) => events.map(({ type }) => type);

    it("give streamed text once, and the whole reply at its end", () => {
      const events = map([
        { type: "system", subtype: "init", session_id: "s1", model: "m", tools: ["mcp__editor__Read"] },
        stream({
          type: "message_start",
          message: { id: "m1", usage: { input_tokens: 7, cache_read_input_tokens: 5 } },
        }),
        stream({ type: "content_block_delta", delta: { type: "thinking_delta", thinking: "Hm" } }),
        block({ type: "thinking", thinking: "Hm", signature: "x" }),
        stream({ type: "content_block_delta", delta: { type: "text_delta", text: "Hi" } }),
        block({ type: "text", text: "Hi" }),
        stream({ type: "content_block_start", content_block: use }),
        block(use),
        stream({ type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 9 } }),
        stream({ type: "message_stop" }),
        {
          type: "user",
          message: { content: [{ type: "tool_result", tool_use_id: "t1", content: "A", is_error: true }] },
        },
      ]);
      const call = { type: "tool_call", id: "t1", name: "Read", input: use.input };
      assert.deepEqual(events, [
        { type: "start", chatId: "s1", model: "m", tools: ["Read"] },
        { type: "thinking_delta", text: "Hm" },
        { type: "text_delta", text: "Hi" },
        { type: "call_delta", name: "Read" },
        { type: "tool_use", callId: "t1", name: "Read", input: use.input },
        {
          type: "assistant",
          content: [{ type: "thinking", text: "Hm" }, { type: "text", text: "Hi" }, call],
          stop: "done",
          usage: { input: 7, output: 9, cacheRead: 5, cacheWrite: 0 },
        },
        { type: "tool_result", callId: "t1", name: "Read", content: [{ type: "text", text: "A" }], isError: true },
      ]);
    });

    it("give text whole where nothing was streamed", () => {
      const events = map([block({ type: "text", text: "Hi" }, "max_tokens"), block({ type: "novel" }), result()]);
      assert.deepEqual(types(events), ["text_delta", "assistant", "result"]);
      assert.deepEqual([events[0].text, textOf(events[1].content), events[1].stop], ["Hi", "Hi", "max_tokens"]);
    });

    it("give the result's fields, and do not add up running totals", () => {
      const fields = { result: "Done", num_turns: 2, duration_ms: 30, usage: { input_tokens: 4, output_tokens: 1 } };
      const events = map([
        result({ ...fields, total_cost_usd: 1, modelUsage: { m: { costUSD: 1, contextWindow: 500 } } }),
        result({ subtype: "error_max_turns", is_error: true, errors: ["Too many"], total_cost_usd: 3 }),
        result({ total_cost_usd: 0 }),
        result({ total_cost_usd: 3.5 }),
        result({ total_cost_usd: 4, model_usage_since_last_result: { a: { costUSD: 3 }, b: { costUSD: 1 } } }),
      ]);
      const { text, turns, ms, usage, contextWindow } = events[0];
      assert.deepEqual([text, turns, ms, usage.input, contextWindow], ["Done", 2, 30, 4, 500]);
      assert.deepEqual(
        [events[1].subtype, events[1].isError, events[1].errors],
        ["error_max_turns", true, ["Too many"]],
      );
      assert.deepEqual(
        events.map(({ costUsd }) => costUsd),
        [1, 2, 0, 0.5, 4],
      );
    });

    it("report a failure in the result, and not as the model's words", () => {
      const failed = { ...block({ type: "text", text: "Not logged in" }), error: "authentication_failed" };
      const [only, ...others] = map([failed, result({ is_error: true, result: "Not logged in" })]);
      assert.deepEqual(
        [only.failure, only.errors, only.text, others],
        ["authentication_failed", ["Not logged in"], "", []],
      );
    });

    it("are ignored when unknown, malformed or a sub-agent's", () => {
      const inner = { ...block({ type: "text", text: "Hi" }), parent_tool_use_id: "t1" };
      const odd = [
        null,
        3,
        "x",
        [],
        {},
        { type: "novel" },
        { type: "system", subtype: "novel" },
        { type: "assistant" },
      ];
      assert.deepEqual(map([...odd, inner, stream({ type: "ping" }), { type: "user", message: { content: "x" } }]), []);
    });
  });

  describe("the finder", () => {
    const NAME = process.platform === "win32" ? "claude.exe" : "claude";
    /** These files are never run, and the search is given nothing of this machine. */
    function programs(...folders) {
      const home = tempFolder(Object.fromEntries(folders.map((folder) => [`${folder}/${NAME}`, ""])));
      for (const folder of folders) chmodSync(join(home, folder, NAME), 0o755);
      const at = (folder) => join(home, folder, NAME);
      const find = ({ path = "", ...env }) =>
        findClaudeCode({ path, env: { HOME: home, USERPROFILE: home, ...env }, places: ["~/usual"] });
      return { home, at, find };
    }

    it("takes the setting, then the variable, then PATH, then the usual places", async () => {
      const { home, at, find } = programs("set", "variable", "bin", "usual");
      const PATH = [join(home, "none"), join(home, "bin")].join(delimiter);
      const ASK_AGENT_CLAUDE_PATH = at("variable");
      assert.equal(await find({ path: `~/set/${NAME}`, ASK_AGENT_CLAUDE_PATH, PATH }), at("set"));
      assert.equal(await find({ ASK_AGENT_CLAUDE_PATH, PATH }), at("variable"));
      assert.equal(await find({ PATH }), at("bin"));
      assert.equal(await find({}), at("usual"));
    });

    it("does not fall back on another program when the one named is missing", async () => {
      const { home, at, find } = programs("usual");
      await assert.rejects(find({ path: at("gone") }), /is not the full path of a program/);
      await assert.rejects(find({ ASK_AGENT_CLAUDE_PATH: home }), /ASK_AGENT_CLAUDE_PATH is/);
    });

    it("skips relative folders of PATH, and says how to install it", async () => {
      const { home, find } = programs("bin");
      await assert.rejects(
        find({ PATH: relative(".", join(home, "bin")) }),
        /not found\. Install it .*claudeCode\.path/,
      );
    });

    it("refuses an old release and another program", () => {
      for (const version of ["2.1.248", "2.1.1000", "10.0.0-beta"]) checkVersion("c", `${version} (Claude Code)\n`);
      assert.throws(() => checkVersion("c", "2.1.99 (Claude Code)"), /2\.1\.99 is too old.*claude update/);
      assert.throws(() => checkVersion("c", "git version 2.50.0"), /did not answer --version/);
    });
  });

  describe("its copy of the conversation", () => {
    const sessionId = "11111111-1111-4111-8111-111111111111";
    const user = (text) => ({ type: "user", text, attachments: [] });

    it("is told only what is new, until another provider answers", () => {
      const thread = new Transcript().main;
      const told = thread.append(user("First")).id;
      assert.equal(textOf(untold(thread, undefined)), "First");
      thread.append({ type: "assistant", content: [{ type: "text", text: "One" }], stop: "done" });
      writeBookmark(thread, { sessionId, told });
      thread.append({ type: "note", key: "mode", text: "Plan" });
      thread.append(user("Second"));
      assert.equal(
        textOf(untold(thread, readBookmark(thread).told)),
        "<system-reminder>\nPlan\n</system-reminder>\nSecond",
      );

      thread.append({ type: "epoch", origin: "other", system: "", tools: [] });
      thread.append({ type: "assistant", content: [{ type: "text", text: "Two" }], stop: "done" });
      thread.append(user("Third"));
      assert.equal(readBookmark(thread), undefined);
      assert.match(
        textOf(untold(thread, undefined)),
        /User: First\nAgent: One\nUser: Second\nAgent: Two\n<\/earlier>\n<system-reminder>\nPlan\n.*\nThird$/,
      );
    });
  });

  describe("the tool server", () => {
    it("runs nothing without its token", async () => {
      const ran = [];
      const server = await serveTools([], async (id) => {
        ran.push(id);
        return { status: "ok", content: [{ type: "text", text: "It ran" }] };
      });
      const params = { name: "Read", _meta: { "claudecode/toolUseId": "t1" } };
      const post = (headers) =>
        fetch(server.url, {
          method: "POST",
          headers: { "content-type": "application/json", accept: "application/json, text/event-stream", ...headers },
          body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
        });
      try {
        assert.equal((await post({})).status, 403);
        assert.equal((await post({ authorization: `Bearer ${"x".repeat(server.token.length)}` })).status, 403);
        assert.deepEqual(ran, []);
        assert.match(await (await post({ authorization: `Bearer ${server.token}` })).text(), /It ran/);
        assert.deepEqual(ran, ["t1"]);
      } finally {
        server.close();
      }
    });
  });
});
