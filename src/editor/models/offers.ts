import { nameOf } from "../../providers/errors";
import { PRESETS } from "../../providers/presets";
import type { ModelEntry } from "../../providers/wire";
import { abortable, plural } from "../../util";
import type { Offer } from "../../view/protocol";
import { CONTINUE } from "./chatgpt";
import type { ModelChoice, Server } from "./choice";
import { chooseProvider, localServers, pickModel, pullModel, setApiKey, usePlan } from "./pickers";

export type Action = Offer & { take(): Promise<void> };

const PROBE_MS = 1500;
const CHOSEN_SERVER_MS = 8000;
/** Up to this many models of a server are one click each. */
const FEW = 3;

/** What the empty panel offers: what is already at hand, then the ways to set something up. */
export async function findOffers(choice: ModelChoice): Promise<Action[]> {
  const chosen = await choice.server();
  const others = [...localServers(), { provider: "vscode" as const, baseUrl: "" }];
  const found = await Promise.all([
    chosen ? offersOf(choice, chosen, CHOSEN_SERVER_MS) : [],
    ...others.filter(({ baseUrl }) => baseUrl !== chosen?.baseUrl).map((server) => offersOf(choice, server, PROBE_MS)),
  ]);
  return [
    ...found.flat(),
    {
      id: "key",
      label: "Use an API key",
      detail: "Anthropic, OpenAI, Gemini and others",
      take: () => setApiKey(choice),
    },
    { id: "chatgpt", label: CONTINUE, detail: "Use your ChatGPT plan", take: () => usePlan(choice) },
    { id: "other", label: "Something else", detail: "Any server, or Claude Code", take: () => chooseProvider(choice) },
  ];
}

async function offersOf(choice: ModelChoice, server: Server, ms: number): Promise<Action[]> {
  const signal = AbortSignal.timeout(ms);
  const list = async (): Promise<ModelEntry[]> => (await choice.at(server)).models(signal);
  const models = await abortable(list(), signal).catch(() => undefined);
  if (!models) return [];
  const name = nameOf(server);
  if (models.length === 0 && server.provider === "ollama") {
    const detail = `${name} is running, and has none yet`;
    return [{ id: name, label: "Download a model", detail, take: () => pullModel(choice, server) }];
  }
  if (models.length > FEW) {
    const label = `Use ${PRESETS[server.provider].label}`;
    return [{ id: name, label, detail: plural(models.length, "model"), take: () => pickModel(choice, server) }];
  }
  return models.map(({ id, label = id }) => ({
    id: `${name} ${id}`,
    label,
    detail: name,
    take: () => choice.save(server, id),
  }));
}
