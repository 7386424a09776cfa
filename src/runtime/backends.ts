import type { Backend } from "../backends/backend";
import { CLAUDE_CODE, claudeCodeBackend } from "../backends/claude-code";
import { nativeBackend } from "../backends/native";
import { type Connect, createProvider, resolveProvider } from "../providers";
import type { Env, Plan, ProviderOptions } from "../providers/config";
import type { Settings } from "./settings";

/** The settings that decide who answers. A change to any other leaves the back end as it is. */
export const BACKEND_SETTINGS = [
  "provider",
  "model",
  "baseUrl",
  "apiKeyCommand",
  "anthropicWorkspace",
  "extraBody",
  "contextWindow",
  "timeout",
  "modelProfile",
  "thinking",
  "effort",
  "prices",
  "claudeCode",
] as const satisfies (keyof Settings)[];

/** What a front has beside the settings. */
export interface Access extends Pick<ProviderOptions, "apiKey" | "client" | "retries" | "timeout"> {
  env: Env;
  /** Keys, by the origin that each belongs to. */
  storedKeys?: Env;
  /** Reaches the editor's own models. */
  editorModels?: Connect;
  plan?: Plan;
}

/** Throws if no provider is set up. It loads no SDK, starts nothing and sends nothing. */
export function chooseBackend(settings: Settings, { env, storedKeys, editorModels, plan, ...given }: Access): Backend {
  const { provider, model, effort, baseUrl, extraBody, contextWindow, modelProfile, thinking, prices } = settings;
  if (provider === CLAUDE_CODE) return claudeCodeBackend({ path: settings.claudeCode.path, model, effort });
  const timeout = Math.round(settings.timeout * 1000);
  const options = {
    provider,
    model,
    effort,
    baseUrl,
    apiKeyCommand: settings.apiKeyCommand,
    anthropicWorkspace: settings.anthropicWorkspace,
    extraBody,
    contextWindow,
    modelProfile,
    thinking,
    prices,
    timeout,
    ...given,
  };
  const config = resolveProvider(options, env, storedKeys, plan);
  return nativeBackend(createProvider(config, config.provider === "vscode" ? editorModels : undefined));
}
