import * as vscode from "vscode";
import { createProvider, type ModelProvider, type ProviderConfig, resolveProvider } from "../../providers";
import { addressOf, type Env, originOf } from "../../providers/config";
import type { ProviderId } from "../../providers/presets";
import type { Facts } from "../../providers/wire";
import { Emitter, messageOf } from "../../util";
import { log } from "../log";
import { setting } from "../settings";
import { connectEditor } from "./editor-models";

export const NEVER: AbortSignal = new AbortController().signal;

export interface Server {
  provider: ProviderId;
  baseUrl: string;
}

interface Current {
  config: ProviderConfig;
  provider: ModelProvider;
  warmed?: boolean;
  facts?: Facts;
}

const SETTINGS = ["provider", "model", "baseUrl", "extraBody", "contextWindow", "thinking", "effort", "prices"];
const KEY_PREFIX = "apiKey ";

/** The provider that the settings, the environment and the stored keys add up to. */
export class ModelChoice {
  readonly changed = new Emitter();
  private resolved?: Promise<Current>;
  private keys?: Promise<Env>;
  private saving?: Promise<void>;

  constructor(private readonly context: vscode.ExtensionContext) {
    context.subscriptions.push(
      vscode.workspace.onDidChangeConfiguration((event) => {
        if ([...SETTINGS, "timeout"].some((name) => event.affectsConfiguration(`askAgent.${name}`))) this.refresh();
      }),
      context.secrets.onDidChange(({ key }) => key.startsWith(KEY_PREFIX) && this.refreshKeys()),
    );
  }

  async current(): Promise<Current> {
    await this.saving;
    this.resolved ??= this.storedKeys().then((keys) => {
      const options = Object.fromEntries(SETTINGS.map((name) => [name, setting(name)]));
      const config = resolveProvider(
        { ...options, timeout: Math.round(setting<number>("timeout") * 1000) },
        process.env,
        keys,
      );
      return { config, provider: providerOf(config) };
    });
    return this.resolved;
  }

  /** Another server than the chosen one, with the key that belongs to it unless one is given. */
  async at({ provider, baseUrl }: Server, apiKey?: string): Promise<Current> {
    const config = resolveProvider({ provider, baseUrl, apiKey }, process.env, await this.storedKeys());
    return { config, provider: providerOf(config) };
  }

  /** Writes the provider and the address too, so that a stray variable cannot change the choice. */
  async save(server: Server | "claude-code", model: string): Promise<void> {
    const implied = server === "claude-code" || server.baseUrl === (addressOf(server.provider, process.env) ?? "");
    const values = {
      baseUrl: implied ? undefined : server.baseUrl,
      model: model || undefined,
      provider: server === "claude-code" ? server : server.provider,
    };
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

function providerOf(config: ProviderConfig): ModelProvider {
  return createProvider(config, config.provider === "vscode" ? connectEditor : undefined);
}
