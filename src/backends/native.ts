import { compact } from "../agent/compaction";
import { runLoop } from "../agent/loop";
import type { Model, Provider } from "../agent/provider";
import { specOf } from "../agent/tool";
import type { Run } from "../agent/turn";
import { stillHolds, systemPrompt } from "../context/prompt";
import type { ModelProvider } from "../providers";
import { nameOf } from "../providers/errors";
import { isLocal } from "../providers/prices";
import { type Profile, profileOf } from "../providers/profiles";
import { abortable } from "../util";
import type { Backend } from "./backend";
import { runGuided } from "./guided";
import { warm } from "./warm";

/** Our own loop, on any provider. */
export function nativeBackend(provider: ModelProvider): Backend {
  const { config, model: id } = provider;
  const profile = async (signal: AbortSignal): Promise<Profile> =>
    profileOf(config.modelProfile, await provider.info(signal));
  return {
    label: { provider: nameOf(config), model: id, why: config.why },
    can: { subAgents: true },
    provider,
    async model(signal) {
      const { contextWindow, vision } = await provider.info(signal);
      return { id, contextWindow, vision, small: (await profile(signal)) !== "full" };
    },
    warm: isLocal(config) ? (run) => warm(run, provider) : undefined,
    open: () => ({
      async run(run, model) {
        await begin(run, model, provider);
        return (await profile(run.signal)) === "guided" ? runGuided(run, provider) : runLoop(run, provider);
      },
      async compact(run, model) {
        await begin(run, model, provider);
        if (await compact(run, provider)) return;
        run.turn.thread.append({ type: "notice", text: "There is nothing to compact yet." });
      },
    }),
  };
}

/** Starts a new epoch if the model, the tools or the prompt are not the ones that the chat has frozen. */
async function begin({ turn, signal }: Run, { id, small, contextWindow }: Model, { origin }: Provider): Promise<void> {
  const { thread, chatId } = turn;
  const tools = turn.tools.map(specOf);
  const epoch = thread.last("epoch");
  if (
    epoch?.origin !== origin ||
    JSON.stringify(epoch.tools) !== JSON.stringify(tools) ||
    !stillHolds(epoch.system, turn)
  ) {
    thread.append({ type: "epoch", origin, system: await abortable(systemPrompt(turn, small), signal), tools });
  }
  thread.show({ type: "start", chatId, model: id, tools: tools.map(({ name }) => name), contextWindow });
}
