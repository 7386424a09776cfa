import { compact } from "../agent/compaction";
import { runLoop } from "../agent/loop";
import type { Provider } from "../agent/provider";
import type { Run, Session } from "../agent/session";
import { specOf } from "../agent/tool";
import { compactTools } from "../tools";
import { abortable } from "../util";
import type { Backend } from "./backend";
import { systemPrompt } from "./prompt";

/** Up to this window, in tokens, a model gets the short prompt and the few tools that it needs most. */
const SMALL_WINDOW = 16_384;

/** Our own loop, on any provider. */
export function nativeBackend(provider: Provider): Backend {
  return {
    provider,
    run: async (session, signal) => runLoop(await begin(session, provider, signal), provider),
    async compact(session, signal) {
      if (await compact(await begin(session, provider, signal), provider)) return;
      session.thread.append({ type: "notice", text: "There is nothing to compact yet." });
    },
  };
}

/** Starts a new epoch if the model or the tools are not the ones that the chat has frozen. */
async function begin(full: Session, provider: Provider, signal: AbortSignal): Promise<Run> {
  const { origin, model } = provider;
  const info = await abortable(provider.info(signal), signal);
  const small = info.contextWindow <= SMALL_WINDOW;
  const session = small ? { ...full, tools: compactTools(full.tools) } : full;
  const { thread, chatId } = session;
  const tools = session.tools.map(specOf);
  const epoch = thread.last("epoch");
  if (epoch?.origin !== origin || JSON.stringify(epoch.tools) !== JSON.stringify(tools)) {
    thread.append({ type: "epoch", origin, system: await abortable(systemPrompt(session, small), signal), tools });
  }
  thread.show({
    type: "start",
    chatId,
    model,
    tools: tools.map(({ name }) => name),
    contextWindow: info.contextWindow,
  });
  return { session, info, signal };
}
