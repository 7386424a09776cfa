import { randomUUID } from "node:crypto";
import { ProviderError } from "../../agent/provider";
import type { Secrets } from "../../mcp/credentials";
import { messageOf } from "../../util";
import type { Neighbours } from "../../workspace/neighbours";
import type { Env } from "../config";
import type { Tokens } from "../key-command";
import type { Account, Service, Session, SignInFront } from "./oauth";

const OPENAI: Service = { issuer: "https://auth.openai.com", resource: "https://api.openai.com/v1" };
const RENEW_EARLY_MS = 60_000;

interface Stored {
  hostId: string;
  /** The first is in use. */
  accounts: Account[];
}

/** The user's ChatGPT sign-ins, which all windows share. It loads the OAuth library only to sign in, renew or sign out. */
export class ChatGptAccounts implements Tokens {
  readonly service: Service;
  readonly key: string;
  last?: string;
  private session?: Session;

  constructor(
    private readonly secrets: Secrets,
    private readonly neighbours: Neighbours,
    env: Env,
  ) {
    // A stand-in on this machine, for tests. Its sign-ins are stored apart, so no real token reaches it.
    const local = env.ASK_AGENT_CHATGPT_URL?.match(/^http:\/\/127\.0\.0\.1:\d+$/)?.[0];
    this.service = local ? { issuer: local, resource: `${local}/v1` } : OPENAI;
    this.key = `chatgpt ${this.service.issuer}`;
  }

  /** Another window may have signed out, or turned to another account. */
  forget(): void {
    this.session = undefined;
  }

  /** Those whose first sign-in was finished. The first is in use. */
  async list(): Promise<Account[]> {
    return (await this.load()).accounts.filter(({ subject }) => subject);
  }

  async get(refused?: string): Promise<string> {
    const isStale = ({ access, expiresAt }: Session): boolean =>
      access === refused || expiresAt - RENEW_EARLY_MS < Date.now();
    let { session } = this;
    if (!session || isStale(session)) {
      // A refresh token is good once, so one window at a time looks and renews.
      session = await this.change(async ({ accounts: [account] }) => {
        if (!account?.session?.plan || !isStale(account.session)) return account?.session;
        const { renew } = await import("./oauth");
        account.session = await renew(this.service, account.clientId, account.session).catch((error) => {
          throw new ProviderError("unreachable", `The ChatGPT sign-in cannot be renewed now: ${messageOf(error)}`);
        });
        return account.session;
      });
    }
    if (!session) throw new ProviderError("setup", "You are not signed in to ChatGPT. Sign in under Select Model.");
    if (!session.plan) throw new ProviderError("setup", "Use of your ChatGPT plan is not allowed. Sign in again.");
    this.session = session;
    this.last = session.access;
    return session.access;
  }

  /** Signs in to a known account or a new one. The account in use changes only once that has worked. */
  async signIn(front: SignInFront, chosen?: Account): Promise<Account> {
    const { hostId, known } = await this.change(async (stored) => {
      // A registration whose sign-in broke off is tried once more, and then given up.
      const unfinished = chosen ? undefined : stored.accounts.find(({ subject }) => !subject);
      if (unfinished) stored.accounts = others(stored, unfinished);
      return { hostId: stored.hostId, known: chosen ?? unfinished };
    });
    const register = (clientId: string): Promise<void> =>
      this.change(async (stored) => void stored.accounts.push({ clientId }));
    const account = await (await import("./oauth")).signIn(this.service, { hostId, known, register }, front);
    await this.change(async (stored) => {
      const rest = others(stored, account);
      const inUse = account.session?.plan || stored.accounts[0]?.clientId === account.clientId;
      stored.accounts = inUse ? [account, ...rest] : [...rest, account];
    });
    return account;
  }

  use({ clientId }: Account): Promise<void> {
    return this.change(async ({ accounts }) => {
      accounts.sort((a, b) => Number(b.clientId === clientId) - Number(a.clientId === clientId));
    });
  }

  /** The tokens are forgotten even if OpenAI cannot be told. Then it throws. */
  async signOut({ clientId }: Account): Promise<void> {
    const refresh = await this.change(async ({ accounts }) => {
      const account = accounts.find((one) => one.clientId === clientId);
      const token = account?.session?.refresh;
      delete account?.session;
      return token;
    });
    if (refresh) await (await import("./oauth")).revoke(this.service, clientId, refresh);
  }

  private async load(): Promise<Stored> {
    const text = await this.secrets.get(this.key);
    return text ? JSON.parse(text) : { hostId: `urn:uuid:${randomUUID()}`, accounts: [] };
  }

  /** Stores what `edit` has made of the record, while no other window changes it. */
  private change<T>(edit: (stored: Stored) => Promise<T>): Promise<T> {
    return this.neighbours.locked(this.key, async () => {
      const stored = await this.load();
      const result = await edit(stored);
      const text = JSON.stringify(stored);
      if (text !== (await this.secrets.get(this.key))) await this.secrets.store(this.key, text);
      this.forget();
      return result;
    });
  }
}

function others({ accounts }: Stored, { clientId }: Account): Account[] {
  return accounts.filter((account) => account.clientId !== clientId);
}
