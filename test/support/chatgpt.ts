// Sign in with ChatGPT as developers.openai.com/siwc/token-sharing-open-source describes it, on a scripted model server.
import { createHash, createSign, generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { modelServer } from "./model-server";
import { need } from "./model-server/format";

const SCOPES = "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct";
const UNSUPPORTED =
  `background conversation max_output_tokens max_tool_calls metadata moderation multi_agent prompt prompt_cache_retention
  safety_identifier temperature top_logprobs top_p truncation user previous_response_id`.split(/\s+/);
const MODELS = [
  { slug: "gpt-6.2-sol", display_name: "GPT-6.2 Sol", visibility: "list", context_window: 250_000 },
  { slug: "internal", display_name: "Internal", visibility: "hide" },
];
const encoded = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const newKeys = () => generateKeyPairSync("rsa", { modulusLength: 2048 });
let keys;

export async function chatGptServer() {
  keys ??= { own: newKeys(), other: newKeys() };
  const model = await modelServer({ key: false });
  const [codes, refreshes] = [new Map(), new Map()];

  function idToken(clientId, nonce) {
    const iat = Math.floor(Date.now() / 1000);
    const claims = {
      iss: url,
      aud: clientId,
      sub: api.user,
      email: `${api.user}@example.com`,
      iat,
      exp: iat + 3600,
      nonce,
    };
    const signed = `${encoded({ alg: "RS256", kid: "one" })}.${encoded({ ...claims, ...api.claims })}`;
    return `${signed}.${createSign("sha256").update(signed).sign(keys[api.signer].privateKey, "base64url")}`;
  }

  function grant(clientId, scope, nonce = undefined) {
    const [access_token, refresh_token] = [`access-${randomUUID()}`, `refresh-${randomUUID()}`];
    api.valid.add(access_token);
    refreshes.set(refresh_token, { clientId, scope });
    const id_token = idToken(clientId, nonce);
    return { token_type: "Bearer", access_token, refresh_token, id_token, scope, expires_in: api.lifetime };
  }

  const routes = {
    "/.well-known/openid-configuration": () => ({
      issuer: url,
      authorization_endpoint: `${url}/api/accounts/authorize`,
      token_endpoint: `${url}/api/accounts/oauth/token`,
      revocation_endpoint: `${url}/api/accounts/oauth/revoke`,
      jwks_uri: `${url}/.well-known/jwks.json`,
    }),
    "/.well-known/jwks.json": () => ({ keys: [{ ...keys.own.publicKey.export({ format: "jwk" }), kid: "one" }] }),
    "/api/accounts/authorize"(asked) {
      api.signIns.push(asked);
      const isNew = asked.client_id === "dynamic_agent_client";
      need(isNew === Boolean(asked.agent_name_hint), "agent_name_hint goes with a registration only");
      need(/^urn:uuid:[\da-f-]{36}$/.test(asked.ext_agent_host_id), "ext_agent_host_id");
      need(/^http:\/\/127\.0\.0\.1:\d+\/auth\/callback$/.test(asked.redirect_uri), "redirect_uri");
      need(asked.scope === SCOPES && asked.resource === `${url}/v1`, "scope or resource");
      need(asked.response_type === "code" && asked.code_challenge_method === "S256" && asked.nonce, "PKCE or nonce");
      const [code, client_id] = [randomUUID(), isNew ? `oaiapp_${randomUUID()}` : asked.client_id];
      codes.set(code, { ...asked, client_id });
      const answer = api.consent === "none" ? { error: "access_denied" } : { code, ...(isNew && { client_id }) };
      return `${asked.redirect_uri}?${new URLSearchParams({ ...answer, state: asked.state })}`;
    },
    "/api/accounts/oauth/token"(form) {
      need(form.resource === `${url}/v1` && !form.client_secret, "resource or secret");
      if (form.grant_type === "refresh_token") {
        api.renewals++;
        const old = refreshes.get(form.refresh_token);
        refreshes.delete(form.refresh_token);
        return old?.clientId === form.client_id ? grant(old.clientId, old.scope) : { error: "refresh_token_reused" };
      }
      const asked = codes.get(form.code);
      codes.delete(form.code);
      need(asked.client_id === form.client_id && asked.redirect_uri === form.redirect_uri, "client or redirect");
      need(createHash("sha256").update(form.code_verifier).digest("base64url") === asked.code_challenge, "verifier");
      return grant(form.client_id, api.consent === "plan" ? SCOPES : "openid profile email", asked.nonce);
    },
    "/api/accounts/oauth/revoke"({ token }) {
      refreshes.delete(token);
      return {};
    },
    "/v1/models": () => ({ models: MODELS }),
  };

  async function serve(request, response) {
    const { pathname, searchParams } = new URL(request.url, url);
    const raw = await text(request);
    const json = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (api.down) return json(503, {});
    if (pathname.startsWith("/v1/") && !api.valid.has(request.headers.authorization?.replace("Bearer ", ""))) {
      return json(401, { error: { code: "subscription_sharing_invalid_user", message: "Not accepted" } });
    }
    if (pathname === "/v1/responses") {
      const body = JSON.parse(raw);
      need(body.store === false && !UNSUPPORTED.some((field) => field in body), "An unsupported field");
      need(!body.tools.some(({ type }) => type !== "namespace"), "Tools must be in a namespace");
      const answer = await fetch(model.url + pathname, { method: "POST", body: raw });
      return response
        .writeHead(answer.status, { "content-type": answer.headers.get("content-type") })
        .end(await answer.text());
    }
    const answer = routes[pathname]?.(Object.fromEntries(raw ? new URLSearchParams(raw) : searchParams));
    if (typeof answer === "string") response.writeHead(302, { location: answer }).end();
    else json(answer ? (answer.error ? 400 : 200) : 404, answer ?? {});
  }

  const server = createServer((request, response) =>
    serve(request, response).catch((error) => {
      model.rejected.push(error.message);
      response.writeHead(400).end();
    }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const api = {
    url,
    model,
    env: { ASK_AGENT_CHATGPT_URL: url },
    user: "first",
    /** What the user agrees to: "plan", "identity" or "none". */
    consent: "plan",
    /** What a wrong ID token differs in. */
    claims: {},
    signer: "own",
    lifetime: 3600,
    down: false,
    valid: new Set(),
    refreshes,
    signIns: [],
    renewals: 0,
    async close() {
      server.close().closeAllConnections();
      await model.close();
    },
  };
  return api;
}
