import { textPart } from "../agent/events";
import type { ModelRequest } from "../agent/provider";
import { specOf } from "../agent/tool";
import type { Run } from "../agent/turn";
import { systemPrompt } from "../context/prompt";
import type { ModelProvider } from "../providers";
import { profileOf } from "../providers/profiles";
import { sortingPrompt } from "./guided/kind";
import { systemOf } from "./guided/prompt";

/** Has Ollama or llama.cpp load the model and read the start of the first request, which takes a CPU many seconds. */
export async function warm(run: Run, provider: ModelProvider): Promise<void> {
  const facts = await provider.info(run.signal);
  // Only these two servers give the size, and they keep what they have read.
  if (!facts.parameters) return;
  const { turn } = run;
  const profile = profileOf(provider.config.modelProfile, facts);
  const saying = (text: string): ModelRequest["messages"] => [{ role: "user", content: [textPart(text)] }];
  const opening =
    profile === "guided"
      ? { system: systemOf(run), tools: [], messages: saying(sortingPrompt(turn.tools, "")), shape: { maxTokens: 1 } }
      : {
          system: await systemPrompt(turn, profile === "compact"),
          tools: turn.tools.map(specOf),
          messages: saying("."),
        };
  const over = new AbortController();
  const signal = AbortSignal.any([run.signal, over.signal]);
  for await (const _first of provider.stream({ ...opening, chatId: turn.chatId, signal })) break;
  over.abort();
}
