import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runCalls } from "../../src/agent/calls";
import { textOf } from "../../src/agent/events";
import { catchUp } from "../../src/agent/loop";
import { nodeHost } from "../../src/node/host";
import { chooseBackend } from "../../src/runtime/backends";
import { Runtime } from "../../src/runtime/runtime";
import { settingsSchema } from "../../src/runtime/settings";
import { Workspace } from "../../src/workspace/workspace";
import { tempFolder } from "./temp";

/**
 * A real chat on a temp folder.
 *
 * Options: `files` (or a ready `folder`, a `host`, or the `workspace` of another chat), `model` (a scripted server) with
 * `provider` options or a `backend` function, `mode`, `rules`, `settings`, `tools`, `mcp`, `callbacks`, `storage`,
 * `info`, and `answer`: an answer, a function of the request, or "wait" to leave requests pending. By default
 * everything is allowed.
 */
export function testChat(options = {}) {
  const folder =
    options.folder ?? (options.workspace?.folder || (options.host ? undefined : tempFolder(options.files ?? {})));
  const workspace = options.workspace ?? new Workspace(options.host ?? nodeHost([folder]));
  const settings = {
    ...settingsSchema.parse({ permissionMode: options.mode, permissions: options.rules }),
    ...options.settings,
  };
  const asked = [];
  const ask = async (request) => {
    asked.push(request);
    return (
      (typeof options.answer === "function" ? await options.answer(request) : options.answer) ?? { choice: "allow" }
    );
  };
  let own = null;
  const native = () =>
    (own ??= chooseBackend({ ...settings, ...options.provider }, { ...options.provider, env: options.model.env }));
  let direct = null;
  let count = 0;

  const storage = options.storage ?? { id: "test-chat", folder: tempFolder({}), events: [], save() {}, close() {} };
  const rules = { list: () => [], add: async (added) => void settings.permissions.allow.push(...added) };
  const runtime = new Runtime({
    store: { create: () => storage },
    rules,
    tools: () => options.tools ?? [],
    mcp: options.mcp,
  });
  const chat = runtime.open({
    workspace,
    backend: async () => direct ?? (options.backend ?? native)(),
    settings: () => settings,
    callbacks: options.callbacks,
    ask: options.answer === "wait" ? undefined : ask,
  });
  if (!options.workspace) chat.closed.on(() => void workspace.close());
  const events = [];
  chat.transcript.updates.on((event) => events.push(event));

  /** One turn whose reply is these `[name, input]` calls, with no model. Gives their results, each with its `text`. */
  async function calls(...list) {
    const content = list.map(([name, input]) => ({ type: "tool_call", id: `direct_${++count}`, name, input }));
    const info = { contextWindow: 200_000, vision: true, ...options.info };
    let results = [];
    const run = async (run) => {
      await catchUp(run);
      run.turn.changes.warm();
      run.turn.thread.append({ type: "assistant", content, stop: "done" });
      results = await runCalls(run, content);
      return run.signal.aborted ? "stopped" : "done";
    };
    direct = { can: { subAgents: true }, model: async () => info, open: () => ({ run }) };
    const { reason } = await chat.send("Do it.");
    direct = null;
    if (reason === "error") throw new Error(chat.transcript.main.last("error").message);
    return content
      .map(({ id }) => results.find((result) => result.callId === id))
      .map((result) => result && { ...result, text: textOf(result.content) });
  }

  return {
    chat,
    workspace,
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
