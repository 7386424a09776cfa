import type * as vscode from "vscode";
import { ProviderError } from "../../agent/provider";
import type { Backend } from "../../backends/backend";
import { createProvider, type ModelProvider, resolveProvider } from "../../providers";
import type { ChatGptAccounts } from "../../providers/chatgpt/accounts";
import { addressOf, type Env, originOf } from "../../providers/config";
import { PROVIDER_IDS, type ProviderId } from "../../providers/presets";
import { BACKEND_SETTINGS, chooseBackend } from "../../runtime/backends";
import type { Settings } from "../../runtime/settings";
import { Emitter, messageOf } from "../../util";
import { log } from "../log";
import { type EditorSettings, saveSetting } from "../settings";
import { connectEditor } from "./editor-models";

export const NEVER: AbortSignal = new AbortController().signal;

export interface Server {
  provider: ProviderId;
  baseUrl: string;
  /** A key that has been typed and is not yet stored. */
  newKey?: string;
  /** It belongs to this server, and is taken out of the settings when another is chosen. */
  apiKeyCommand?: string;
}

export type UsedServer = Server & { model: string };

/** A ChatGPT plan shares its address with OpenAI's API. */
export function isSame(one: Server | undefined, other: Server | undefined): boolean {
  return one?.baseUrl === other?.baseUrl && (one?.provider === "chatgpt") === (other?.provider === "chatgpt");
}

const KEY_PREFIX = "apiKey ";
const USED = "usedServers";
const MAX_USED = 8;

/** The provider that the settings, the environment and the stored keys add up to. */
export class ModelChoice {
  readonly changed = new Emitter();
  private resolved?: Promise<Backend>;
  private keys?: Promise<Env>;
  private saving?: Promise<void>;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly settings: EditorSettings,
    readonly chatGpt: ChatGptAccounts,
  ) {
    context.subscriptions.push(
      settings.changed.on((event) => {
        if (BACKEND_SETTINGS.some((name) => event.affectsConfiguration(`askAgent.${name}`))) this.refresh();
        else this.changed.fire();
      }),
      context.secrets.onDidChange(({ key }) => key.startsWith(KEY_PREFIX) && this.refreshKeys()),
      context.secrets.onDidChange(({ key }) => key === chatGpt.key && chatGpt.forget()),
    );
  }

  /** It stays the same object until the choice changes. */
  async current(): Promise<Backend> {
    const { mistake } = this;
    if (mistake) throw new ProviderError("request", mistake);
    return this.chosen();
  }

  get mistake(): string | undefined {
    const { mistake } = this.settings;
    return mistake && `A setting under askAgent is not valid:\n${mistake}`;
  }

  /** The same, even while a mistake in the settings keeps it from being used. */
  async chosen(): Promise<Backend> {
    await this.saving;
    const { values } = this.settings;
    this.resolved ??= this.storedKeys().then((storedKeys) =>
      chooseBackend(values, { env: process.env, storedKeys, editorModels: connectEditor, plan: this.chatGpt }),
    );
    return this.resolved;
  }

  async server(): Promise<UsedServer | undefined> {
    const config = (await this.chosen().catch(() => undefined))?.provider?.config;
    if (!config) return undefined;
    const { provider, baseUrl, model, apiKeyCommand } = config;
    return { provider, baseUrl, model, apiKeyCommand };
  }

  /** The servers that were in use before, the latest first, each with its last model. */
  used(): UsedServer[] {
    return this.context.globalState.get<UsedServer[]>(USED, []);
  }

  /** Another server than the chosen one, with the key that belongs to it. */
  async at({ provider, baseUrl, newKey: apiKey, apiKeyCommand }: Server): Promise<ModelProvider> {
    const { anthropicWorkspace } = this.settings.values;
    const options = { provider, baseUrl, apiKey, apiKeyCommand, anthropicWorkspace };
    const config = resolveProvider(options, process.env, await this.storedKeys(), this.chatGpt);
    return createProvider(config, provider === "vscode" ? connectEditor : undefined);
  }

  /** Writes the provider and the address too, so that a stray variable cannot change the choice. */
  async save(server: Omit<Server, "provider"> & Pick<Settings, "provider">, model: string): Promise<void> {
    const { provider, baseUrl, newKey } = server;
    const old = await this.server();
    if (old?.baseUrl && old.model) {
      const others = this.used().filter((other) => !isSame(other, old));
      await this.context.globalState.update(USED, [old, ...others].slice(0, MAX_USED));
    }
    const preset = PROVIDER_IDS.find((id) => id === provider);
    const implied = provider === "chatgpt" || baseUrl === ((preset && addressOf(preset, process.env)) ?? "");
    const apiKeyCommand = server.apiKeyCommand || undefined;
    const values = { baseUrl: implied ? undefined : baseUrl, model: model || undefined, provider, apiKeyCommand };
    const write = async (): Promise<void> => {
      if (newKey) await this.saveKey(baseUrl, newKey);
      // Other windows see each write, and none may find the old server's command beside the new address.
      if (apiKeyCommand !== (this.settings.values.apiKeyCommand || undefined))
        await saveSetting("apiKeyCommand", undefined);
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
