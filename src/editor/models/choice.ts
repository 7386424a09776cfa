import * as vscode from "vscode";
import { ProviderError } from "../../agent/provider";
import type { Backend } from "../../backends/backend";
import { createProvider, type ModelProvider, resolveProvider } from "../../providers";
import { addressOf, type Env, originOf } from "../../providers/config";
import { PROVIDER_IDS, type ProviderId } from "../../providers/presets";
import { BACKEND_SETTINGS, chooseBackend } from "../../runtime/backends";
import type { Settings } from "../../runtime/settings";
import { Emitter, messageOf } from "../../util";
import { log } from "../log";
import type { EditorSettings } from "../settings";
import { connectEditor } from "./editor-models";

export const NEVER: AbortSignal = new AbortController().signal;

export interface Server {
  provider: ProviderId;
  baseUrl: string;
}

const KEY_PREFIX = "apiKey ";

/** The provider that the settings, the environment and the stored keys add up to. */
export class ModelChoice {
  readonly changed = new Emitter();
  private resolved?: Promise<Backend>;
  private keys?: Promise<Env>;
  private saving?: Promise<void>;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly settings: EditorSettings,
  ) {
    context.subscriptions.push(
      settings.changed.on((event) => {
        if (BACKEND_SETTINGS.some((name) => event.affectsConfiguration(`askAgent.${name}`))) this.refresh();
        else this.changed.fire();
      }),
      context.secrets.onDidChange(({ key }) => key.startsWith(KEY_PREFIX) && this.refreshKeys()),
    );
  }

  /** It stays the same object until the choice changes. */
  async current(): Promise<Backend> {
    await this.saving;
    const { mistake, values } = this.settings;
    if (mistake) throw new ProviderError("request", `A setting under askAgent is not valid:\n${mistake}`);
    this.resolved ??= this.storedKeys().then((storedKeys) =>
      chooseBackend(values, { env: process.env, storedKeys, editorModels: connectEditor }),
    );
    return this.resolved;
  }

  /** Another server than the chosen one, with the key that belongs to it unless one is given. */
  async at({ provider, baseUrl }: Server, apiKey?: string): Promise<ModelProvider> {
    const config = resolveProvider({ provider, baseUrl, apiKey }, process.env, await this.storedKeys());
    return createProvider(config, provider === "vscode" ? connectEditor : undefined);
  }

  /** Writes the provider and the address too, so that a stray variable cannot change the choice. */
  async save({ provider, baseUrl }: Pick<Settings, "provider" | "baseUrl">, model: string): Promise<void> {
    const preset = PROVIDER_IDS.find((id) => id === provider);
    const implied = baseUrl === ((preset && addressOf(preset, process.env)) ?? "");
    const values = { baseUrl: implied ? undefined : baseUrl, model: model || undefined, provider };
    const write = async (): Promise<void> => {
      for (const [name, value] of Object.entries(values)) await saveSetting(name, value);
    };
    const written = write();
    // Nothing may be asked of a mixture of the old choice and the new one.
    this.saving = written.catch(() => {});
    await written.finally(() => this.refresh());
  }

  /** Stores a key for the origin of `baseUrl` alone. An empty one removes it. */
  async saveKey(baseUrl: string, key: string): Promise<void> {
    const name = KEY_PREFIX + originOf(baseUrl);
    await (key ? this.context.secrets.store(name, key) : this.context.secrets.delete(name));
    this.refreshKeys();
  }

  private refreshKeys(): void {
    this.keys = undefined;
    this.refresh();
  }

  private refresh(): void {
    this.resolved = undefined;
    this.changed.fire();
  }

  private storedKeys(): Promise<Env> {
    const { secrets } = this.context;
    const read = async (): Promise<Env> => {
      const names = (await secrets.keys()).filter((name) => name.startsWith(KEY_PREFIX));
      const entries = names.map(async (name) => [name.slice(KEY_PREFIX.length), await secrets.get(name)]);
      return Object.fromEntries(await Promise.all(entries));
    };
    this.keys ??= read().catch((error) => {
      log.error(`Stored keys cannot be read: ${messageOf(error)}`);
      return {};
    });
    return this.keys;
  }
}

export async function saveSetting(name: string, value: string | undefined): Promise<void> {
  await vscode.workspace.getConfiguration("askAgent").update(name, value, vscode.ConfigurationTarget.Global);
}
