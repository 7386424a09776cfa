import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runCalls } from "../../src/agent/calls";
import { textOf } from "../../src/agent/events";
import { nativeBackend } from "../../src/backends/native";
import { Chat } from "../../src/chats/chat";
import { nodeHost } from "../../src/node/host";
import { createProvider, resolveProvider } from "../../src/providers";
import { tempFolder } from "./temp";

/**
 * A real chat on a temp folder.
 *
 * Options: `files` (or a ready `folder`, or a whole `host`), `model` (a scripted server) with `provider` options or a
 * `backend` function, `mode`, `rules`, `settings`, `tools`, `mcpTools`, `hooks`, `storage`, `info`, and `answer`: an
 * answer, a function of the request, or "wait" to leave requests pending. By default everything is allowed.
 */
export function testChat(options = {}) {
  const folder = options.folder ?? (options.host ? undefined : tempFolder(options.files ?? {}));
  const host = options.host ?? nodeHost([folder]);
  const settings = {
    systemPrompt: "",
    appendSystemPrompt: "",
    maxTurns: 100,
    maxCostUsd: 0,
    allowedTools: [],
    disallowedTools: [],
    permissionMode: options.mode ?? "default",
    rules: { allow: [], ask: [], deny: [], ...options.rules },
    ...options.settings,
  };
  const asked = [];
  const ask = async (request) => {
    asked.push(request);
    return (
      (typeof options.answer === "function" ? await options.answer(request) : options.answer) ?? { choice: "allow" }
    );
  };
  const native = () => nativeBackend(createProvider(resolveProvider(options.provider ?? {}, options.model.env)));
  let direct = null;
  let count = 0;

  const chat = new Chat(
    {
      host,
      settings: () => settings,
      backend: async () => direct ?? (options.backend ?? native)(),
      tools: () => options.tools ?? [],
      mcpTools: options.mcpTools,
      hooks: () => options.hooks ?? (async () => ({})),
      remember: async (rules) => void settings.rules.allow.push(...rules),
      ask: options.answer === "wait" ? undefined : ask,
    },
    options.storage ?? { id: "test-chat", folder: tempFolder({}), events: [] },
  );
  const events = [];
  chat.transcript.updates.on((event) => events.push(event));

  /** One turn whose reply is these `[name, input]` calls, with no model. Gives their results, each with its `text`. */
  async function calls(...list) {
    const content = list.map(([name, input]) => ({ type: "tool_call", id: `direct_${++count}`, name, input }));
    const info = { contextWindow: 200_000, vision: true, ...options.info };
    let results = [];
    direct = {
      async run(session, signal) {
        await session.catchUp(session.thread, info);
        session.changes.warm();
        session.thread.append({ type: "assistant", content, stop: "done" });
        results = await runCalls({ session, info, signal }, content);
        return signal.aborted ? "stopped" : "done";
      },
    };
    const { reason } = await chat.send("Do it.");
    direct = null;
    if (reason === "error") throw new Error(chat.transcript.main.last("error").message);
    return content
      .map(({ id }) => results.find((result) => result.callId === id))
      .map((result) => result && { ...result, text: textOf(result.content) });
  }

  return {
    chat,
    host,
    folder,
    settings,
    asked,
    events,
    calls,
    call: async (name, input) => (await calls([name, input]))[0],
    ofType: (type) => events.filter((event) => event.type === type),
    path: (name) => join(folder, name),
    read: (name, encoding = "utf8") => readFileSync(join(folder, name), encoding),
  };
}
