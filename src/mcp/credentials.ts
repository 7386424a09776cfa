import { createHash } from "node:crypto";
import type { RemoteServer } from "./definitions";

/** The part of the editor's SecretStorage that holds OAuth tokens. */
export interface Secrets {
  get(key: string): PromiseLike<string | undefined>;
  store(key: string, value: string): PromiseLike<void>;
  delete(key: string): PromiseLike<void>;
}

export interface Browser {
  open(url: string): Promise<void>;
  /** How the browser gets to a loopback address of ours, where it runs on another machine. */
  reach?(url: string): Promise<string>;
}

/** What a server asked for when it refused a request. */
export interface Challenge {
  scope?: string;
  resourceMetadataUrl?: URL;
}

export class SignInNeeded extends Error {
  constructor() {
    super("The user has to sign in to this server.");
  }
}

/** Tokens belong to the URL and not to the name, which a project could reuse for a server of its own. */
export function credentialsKey({ url }: RemoteServer): string {
  return `mcp.oauth.${createHash("sha256").update(url).digest("hex")}`;
}

export function memorySecrets(): Secrets {
  const values = new Map<string, string>();
  return {
    get: async (key) => values.get(key),
    store: async (key, value) => void values.set(key, value),
    delete: async (key) => void values.delete(key),
  };
}
