import assert from "node:assert/strict";
import { memorySecrets } from "../../../src/mcp/credentials";
import { createProvider, resolveProvider } from "../../../src/providers";
import { ChatGptAccounts } from "../../../src/providers/chatgpt/accounts";
import { Neighbours } from "../../../src/workspace/neighbours";
import { chatGptServer } from "../../support/chatgpt";
import { call } from "../../support/model-server";
import { answered, ask } from "../../support/provider";

const { signal } = new AbortController();
const forever = () => new Promise(() => {});
const browser = { signal, visit: (url) => fetch(url).then(forever) };

describe("Sign in with ChatGPT", () => {
  let service, secrets, accounts;
  const newWindow = () => new ChatGptAccounts(secrets, new Neighbours(console), service.env);
  const providerOf = (plan = accounts, options = {}, env = {}) =>
    createProvider(resolveProvider({ provider: "chatgpt", model: "gpt-6.2-sol", ...options }, env, {}, plan));
  beforeEach(async () => {
    service = await chatGptServer();
    service.model.always("Hi");
    secrets = memorySecrets();
    accounts = newWindow();
  });
  afterEach(async () => {
    await service.close();
    assert.deepEqual(service.model.rejected, []);
  });

  it("registers, lists the plan's models, and calls tools within the plan's limits", async () => {
    assert.equal((await accounts.signIn(browser)).email, "first@example.com");
    const provider = providerOf();
    assert.deepEqual(await provider.models(signal), [{ id: "gpt-6.2-sol", label: "GPT-6.2 Sol" }]);
    assert.equal((await provider.info(signal)).contextWindow, 250_000);
    service.model.script({ thinking: "Look.", ...call("Read", { file_path: "a" }) });
    const reply = await ask(provider);
    assert.equal((await ask(provider, { messages: answered(reply) })).text, "Hi");
    const { input, tools } = service.model.last.body;
    assert.equal(input.find(({ type }) => type === "function_call").namespace, tools[0].name);
    assert.deepEqual([reply.calls[0].name, reply.cost.usd, service.renewals], ["Read", 0, 0]);
  });

  it("uses no key in the plan's place, and sends its token to no other address", async () => {
    const provider = providerOf(accounts, { baseUrl: service.model.url }, { OPENAI_API_KEY: "made-up-key" });
    await assert.rejects(ask(provider), /not signed in/);
    await accounts.signIn(browser);
    await ask(provider);
    assert.deepEqual(
      service.model.seen.map(({ headers }) => headers.authorization),
      [undefined],
    );
    assert.throws(() => resolveProvider({ provider: "chatgpt" }, {}), /only in the extension/);
  });

  it("revokes at sign-out, and comes back with the same client and host", async () => {
    const account = await accounts.signIn(browser);
    await ask(providerOf());
    await accounts.signOut(account);
    assert.equal(service.refreshes.size, 0);
    assert.doesNotMatch(await secrets.get(accounts.key), /access-|refresh-/);
    await assert.rejects(ask(providerOf()), /not signed in/);
    await accounts.signIn(browser, (await accounts.list())[0]);
    const [first, second] = service.signIns;
    assert.deepEqual(
      [first.agent_name_hint, second.client_id, second.ext_agent_host_id, second.login_hint],
      ["Ask Agent", account.clientId, first.ext_agent_host_id, account.email],
    );
  });

  it("renews once for windows that are refused together, and before a token runs out", async () => {
    await accounts.signIn(browser);
    const providers = [providerOf(), providerOf(newWindow()), providerOf(newWindow())];
    for (const provider of providers) await ask(provider);
    service.valid.clear();
    await Promise.all(providers.map((provider) => ask(provider)));
    assert.equal(service.renewals, 1);
    service.lifetime = 30;
    const { session } = await accounts.signIn(browser);
    assert.notEqual(await accounts.get(), session.access);
  });

  it("stays signed in through an outage, and not after its refresh token is refused", async () => {
    const { session } = await accounts.signIn(browser);
    service.down = true;
    await assert.rejects(accounts.get(session.access), { kind: "unreachable" });
    service.down = false;
    const provider = providerOf();
    await ask(provider);
    service.valid.clear();
    service.refreshes.clear();
    await assert.rejects(ask(provider), { kind: "setup", message: /not signed in/ });
    assert.equal((await accounts.list())[0].session, undefined);
  });

  it("sends nothing without leave to use the plan, and asks for that again", async () => {
    service.consent = "identity";
    const account = await accounts.signIn(browser);
    await assert.rejects(ask(providerOf()), /not allowed/);
    service.consent = "plan";
    await accounts.signIn(browser, account);
    assert.deepEqual([service.signIns[0].prompt, service.signIns[1].prompt], [undefined, "consent"]);
    assert.equal((await ask(providerOf())).text, "Hi");
  });

  it("keeps the account in use when a sign-in is refused, cancelled or not what it claims", async () => {
    const account = await accounts.signIn(browser);
    const sound = { consent: "plan", signer: "own", claims: {}, user: "first" };
    const wrongClaims = [{ nonce: "x" }, { aud: "x" }, { iss: "x" }, { exp: 1 }].map((claims) => ({ claims }));
    for (const fault of [{ consent: "none" }, { signer: "other" }, { user: "second" }, ...wrongClaims]) {
      Object.assign(service, sound, fault);
      await assert.rejects(accounts.signIn(browser, account), Error, JSON.stringify(fault));
    }
    const stop = new AbortController();
    await assert.rejects(accounts.signIn({ signal: stop.signal, visit: () => forever(stop.abort()) }), /abort/);
    assert.deepEqual(await accounts.list(), [account]);
  });

  it("takes a pasted address, and turns between accounts", async () => {
    const first = await accounts.signIn(browser);
    service.user = "second";
    const visit = async (url) => (await fetch(url, { redirect: "manual" })).headers.get("location");
    const second = await accounts.signIn({ signal, visit });
    assert.equal(await accounts.get(), second.session.access);
    await accounts.use(first);
    assert.equal(await accounts.get(), first.session.access);
  });

  it("does not take the plan's limit for a rate limit, before a stream or in it", async () => {
    await accounts.signIn(browser);
    const error = { code: "subscription_sharing_usage_limit_exceeded", message: "Limit" };
    service.model.script(
      { error: { status: 429, body: { error } } },
      { raw: [{ type: "response.failed", response: { error } }] },
    );
    for (const _ of [1, 2]) await assert.rejects(ask(providerOf()), { kind: "billing", message: /settings\/usage/ });
  });
});
