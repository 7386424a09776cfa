import * as vscode from "vscode";
import { ProviderError } from "../../agent/provider";
import { CLAUDE_CODE } from "../../backends/claude-code";
import { originOf } from "../../providers/config";
import { nameOf } from "../../providers/errors";
import { PRESETS, PROVIDER_IDS, type ProviderId } from "../../providers/presets";
import { messageOf } from "../../util";
import { plainText } from "../log";
import { saveSetting, setting } from "../settings";
import { CONTINUE, chooseAccount } from "./chatgpt";
import { isSame, type ModelChoice, NEVER, type Server } from "./choice";
import { type Item, input, pick } from "./inputs";

/** Where Ollama and LM Studio are looked for. The variable holds pairs such as `ollama=URL,lmstudio=URL`. */
export function localServers(): Server[] {
  const given = process.env.ASK_AGENT_LOCAL_SERVERS?.split(",");
  return (["ollama", "lmstudio"] as const).flatMap((provider) => {
    const pair = given?.find((entry) => entry.startsWith(`${provider}=`));
    const baseUrl = given ? pair?.slice(provider.length + 1) : PRESETS[provider].baseUrl;
    return baseUrl ? [{ provider, baseUrl }] : [];
  });
}

export async function selectModel(choice: ModelChoice): Promise<void> {
  const server = await choice.server();
  await (server ? pickModel(choice, server) : chooseProvider(choice));
}

export async function pickModel(choice: ModelChoice, server: Server): Promise<void> {
  const chosen = await choice.server();
  const inUse = isSame(chosen, server) ? chosen?.model : undefined;
  const last = choice.used().find((used) => isSame(used, server))?.model;
  const first = inUse || last || PRESETS[server.provider].model;
  const typed = async (): Promise<void> => {
    const id = await input({
      title: `A model of ${nameOf(server)}`,
      prompt: "The model's id, or your deployment's name",
      value: inUse,
    });
    if (id) await choice.save(server, id);
  };
  const separator: Item = { label: "", kind: vscode.QuickPickItemKind.Separator };
  const download: Item = { label: "Download a model…", run: () => pullModel(choice, server) };
  const byId: Item = { label: "Enter a model id…", alwaysShow: true, run: typed };
  const another: Item = { label: "Another provider…", alwaysShow: true, run: () => chooseProvider(choice) };
  const account: Item = { label: "ChatGPT account and usage…", alwaysShow: true, run: () => usePlan(choice) };
  const command: Item = { label: "Get a token from a command…", run: () => askCommand(choice, server) };
  const isPlan = server.provider === "chatgpt";
  const listed = (await choice.at(server)).models(NEVER).then(
    (models): Item[] => [
      ...models
        .toSorted((a, b) => Number(b.id === first) - Number(a.id === first))
        .map(({ id, label = id, detail }) => ({
          label,
          description: [detail, id === inUse && "in use"].filter(Boolean).join(" · "),
          run: () => choice.save(server, id),
        })),
      separator,
      ...(server.provider === "ollama" ? [download] : []),
      ...(isPlan ? [account] : []),
      byId,
      another,
    ],
    (error): Item[] => [
      {
        label: isAuth(error) ? "$(key) Set the API key…" : "$(refresh) Try again",
        detail: messageOf(error),
        run: () => (isAuth(error) ? askKey(choice, server) : pickModel(choice, server)),
      },
      ...(isPlan ? [account] : isAuth(error) || server.apiKeyCommand ? [command] : []),
      separator,
      // Some servers work and have no list. One that cannot be reached must not replace one that works.
      ...(error instanceof ProviderError && error.kind === "unreachable" ? [] : [byId]),
      another,
    ],
  );
  await pick(`Models of ${nameOf(server)}`, listed);
}

export async function chooseProvider(choice: ModelChoice): Promise<void> {
  const items = await serverItems(choice, async (server) => {
    const lacksKey = await choice.at(server).then(() => false, isAuth);
    await (lacksKey ? askKey(choice, server) : pickModel(choice, server));
  });
  const editor = { provider: "vscode" as const, baseUrl: "" };
  await pick("Providers", [
    ...items,
    { label: "VS Code", description: "Copilot and other extensions' models", run: () => pickModel(choice, editor) },
    {
      label: "Claude Code",
      description: "Your installed claude program",
      run: () => choice.save({ provider: CLAUDE_CODE, baseUrl: "" }, ""),
    },
  ]);
}

export async function setApiKey(choice: ModelChoice): Promise<void> {
  await pick("Whose API key is it?", await serverItems(choice, (server) => askKey(choice, server)));
}

export function usePlan(choice: ModelChoice): Promise<void> {
  const server = { provider: "chatgpt" as const, baseUrl: choice.chatGpt.service.resource };
  return chooseAccount(choice.chatGpt, () => pickModel(choice, server));
}

async function askCommand(choice: ModelChoice, server: Server): Promise<void> {
  const apiKeyCommand = await input({
    title: `Token command for ${nameOf(server)}`,
    prompt: `What it prints is sent to ${originOf(server.baseUrl)}. It runs again when that is refused.`,
    placeHolder: "gcloud auth print-access-token",
    value: server.apiKeyCommand,
  });
  if (apiKeyCommand) await pickModel(choice, { ...server, newKey: undefined, apiKeyCommand });
}

function askAddress(provider: ProviderId, label: string): Promise<string | undefined> {
  const { template, keyPage, baseUrl } = PRESETS[provider];
  return input({
    title: `Address of ${label}`,
    value: template ?? localServers().find((server) => server.provider === provider)?.baseUrl,
    valueSelection: template ? [template.indexOf("{"), template.indexOf("}") + 1] : undefined,
    placeHolder: (!keyPage && baseUrl) || "http://localhost:8080/v1",
    validateInput(text) {
      if (/[{}]/.test(text)) return "Fill in the part in braces.";
      return originOf(text) ? undefined : "Give an address that starts with http:// or https://.";
    },
  });
}

/** Takes a key and checks it with the server. What is in use changes only once there is a model to change to. */
async function askKey(choice: ModelChoice, given: Server, refusal?: string): Promise<void> {
  if (given.provider === "chatgpt") return usePlan(choice);
  const server = { ...given, apiKeyCommand: undefined };
  const { keyPage, model } = PRESETS[server.provider];
  const about = `It is sent only to ${originOf(server.baseUrl)}. Leave it empty to remove the stored key.`;
  const prompt = refusal ? plainText(refusal) : about;
  const placeHolder = keyPage && `Get one at ${keyPage}`;
  const key = await input({ title: `API key for ${nameOf(server)}`, prompt, placeHolder, password: true });
  if (key === undefined || (refusal && !key)) return;
  if (!key) return choice.saveKey(server.baseUrl, "");

  const check = async (): Promise<unknown> => (await choice.at({ ...server, newKey: key })).models(NEVER);
  const options = { location: vscode.ProgressLocation.Notification, title: "Checking the key" };
  const failure = await vscode.window.withProgress(options, () =>
    check().then(
      () => undefined,
      (error) => error,
    ),
  );
  if (isAuth(failure)) return askKey(choice, server, messageOf(failure));
  // The list says why the key could not be checked, and it is stored only if a model is chosen there.
  if (failure) return pickModel(choice, { ...server, newKey: key });

  const chosen = await choice.server();
  const configured = setting("provider") === server.provider && !chosen ? setting<string>("model") : "";
  const kept = isSame(chosen, server) ? chosen?.model : configured;
  await choice.saveKey(server.baseUrl, key);
  const checked = { ...server, newKey: undefined };
  if (kept || model) await choice.save(checked, kept || model || "");
  if (!kept) await pickModel(choice, checked);
}

export async function selectEffort(choice: ModelChoice): Promise<void> {
  const { provider, label } = await choice.current();
  const efforts = (await provider?.info(NEVER))?.efforts ?? [];
  if (efforts.length === 0) throw new Error(`${label.model} gives no choice of effort.`);
  const items = ["auto", ...efforts].map((effort) => ({
    label: effort,
    description: effort === setting("effort") ? "in use" : undefined,
    run: () => saveSetting("effort", effort),
  }));
  await pick(`How hard ${label.model} works`, items);
}

export async function pullModel(choice: ModelChoice, given?: Server): Promise<void> {
  const server = [given, await choice.server(), ...localServers()].find((one) => one?.provider === "ollama");
  if (!server) throw new Error("There is no Ollama to download to. Choose it with Select Model first.");
  const prompt = "A name from ollama.com/search. Take a model with tools that fits your memory.";
  const model = await input({ title: `Download to ${nameOf(server)}`, prompt, value: "qwen3:8b" });
  if (!model) return;

  const [{ config }, { pull }] = await Promise.all([choice.at(server), import("../../providers/wires/ollama")]);
  const title = plainText(`Downloading ${model}`);
  const stop = new AbortController();
  const download = async (progress: vscode.Progress<object>, token: vscode.CancellationToken): Promise<void> => {
    token.onCancellationRequested(() => stop.abort());
    let [largest, shown] = [0, 0];
    for await (const { total = 0, completed = 0 } of pull(config, model, stop.signal)) {
      // The weights are one layer, and dwarf the others.
      largest = Math.max(largest, total);
      const percent = total === largest ? Math.floor((100 * completed) / total) : 0;
      if (!(percent > shown)) continue;
      progress.report({ increment: percent - shown, message: `${percent}% of ${(total / 1e9).toFixed(1)} GB` });
      shown = percent;
    }
    await choice.save(server, model);
  };
  try {
    await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title, cancellable: true },
      download,
    );
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  }
}

/**
 * The server in use and those used before. Then each provider at its own address, so that a key goes where its label
 * says; others are asked for theirs.
 */
async function serverItems(choice: ModelChoice, use: (server: Server) => Promise<void>): Promise<Item[]> {
  const chosen = await choice.server();
  const before = choice.used().filter((used) => !isSame(used, chosen));
  const known = [...(chosen?.baseUrl ? [chosen] : []), ...before].map((server) => ({
    label: nameOf(server),
    description: server === chosen ? "in use" : `last used with ${server.model}`,
    run: () => use(server),
  }));
  const atAddress = (provider: ProviderId, label: string, description: string): Item => ({
    label,
    description,
    async run() {
      const baseUrl = await askAddress(provider, label);
      if (baseUrl) await use({ provider, baseUrl });
    },
  });
  const presets = PROVIDER_IDS.filter((id) => id !== "vscode").map((provider): Item => {
    if (provider === "chatgpt")
      return { label: CONTINUE, description: "Use your ChatGPT plan", run: () => usePlan(choice) };
    const { label, keyPage, template, baseUrl: home } = PRESETS[provider];
    if (keyPage && home) return { label, description: new URL(home).host, run: () => use({ provider, baseUrl: home }) };
    const elsewhere = template ? "In your own cloud account" : "Chat Completions: llama.cpp, vLLM, a gateway";
    return atAddress(provider, label, home ? "On your own machine" : elsewhere);
  });
  presets.push(
    atAddress("anthropic", "Anthropic-compatible server", "The Messages API at another address"),
    atAddress("openai", "Responses-compatible server", "OpenAI's Responses API at another address"),
  );
  return [...known, ...presets.filter(({ label }) => !known.some((item) => item.label === label))];
}

function isAuth(error: unknown): boolean {
  return error instanceof ProviderError && error.kind === "auth";
}
