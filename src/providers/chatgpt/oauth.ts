/** OpenAI's flow for open-source clients: developers.openai.com/siwc/token-sharing-open-source */
import * as oidc from "openid-client";
import { listenForRedirect } from "../../mcp/redirect";
import { abortable, isRecord } from "../../util";
import { statusOf } from "../errors";

/** It stands in for a client id at the first sign-in, whose answer issues the real one. */
const NEW_CLIENT = "dynamic_agent_client";
const PLAN_SCOPE = "chatgpt.tokens.use.direct";
const SCOPES = `openid profile email offline_access resource.invoke ${PLAN_SCOPE}`;
const USUAL_LIFE_SECONDS = 3600;

export interface Service {
  issuer: string;
  /** The API at which the tokens count. */
  resource: string;
}

export interface Session {
  access: string;
  refresh?: string;
  idToken?: string;
  expiresAt: number;
  /** Whether the user has let us use their plan. */
  plan: boolean;
}

/** One user in one ChatGPT workspace. It outlasts a sign-out, so that the next sign-in registers nothing new. */
export interface Account {
  clientId: string;
  subject?: string;
  email?: string;
  session?: Session;
}

export interface SignInFront {
  /** Opens the page. It may give the address at which the browser ended, where that cannot reach this machine. */
  visit(url: string): Promise<string>;
  signal: AbortSignal;
}

export async function signIn(
  service: Service,
  { hostId, known, register }: { hostId: string; known?: Account; register(clientId: string): Promise<void> },
  { visit, signal }: SignInFront,
): Promise<Account> {
  const [state, nonce, verifier] = [oidc.randomState(), oidc.randomNonce(), oidc.randomPKCECodeVerifier()];
  const asking = await abortable(configure(service, known?.clientId ?? NEW_CLIENT), signal);
  const redirect = await listenForRedirect(state);
  const redirectUri = `${redirect.origin}/auth/callback`;
  let query: URLSearchParams;
  try {
    const page = oidc.buildAuthorizationUrl(asking, {
      ...(!known && { agent_name_hint: "Ask Agent" }),
      ...(known?.email && { login_hint: known.email }),
      ...(known?.session?.idToken && { id_token_hint: known.session.idToken }),
      ...(known?.session?.plan === false && { prompt: "consent" }),
      ext_agent_host_id: hostId,
      redirect_uri: redirectUri,
      scope: SCOPES,
      resource: service.resource,
      state,
      nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
    });
    const pasted = visit(page.href).then((url) => new URL(url).searchParams);
    query = await abortable(Promise.race([redirect.answer, pasted]), signal);
  } finally {
    redirect.close();
  }

  if (query.get("state") !== state) throw new Error("That address belongs to another sign-in.");
  if (query.has("error")) throw new Error(`It was refused (${query.get("error")?.match(/^\w{1,60}$/) ?? "no code"}).`);
  const clientId = query.get("client_id") ?? known?.clientId;
  if (!clientId || clientId === NEW_CLIENT || (known && clientId !== known.clientId)) {
    throw new Error("The answer does not name this registration.");
  }
  if (!known) await register(clientId);
  const client = await configure(service, clientId);
  oidc.enableNonRepudiationChecks(client);
  const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
  const answered = new URL(`${redirectUri}?${query}`);
  const grant = await oidc.authorizationCodeGrant(client, answered, checks, { resource: service.resource });
  const [subject, email] = [grant.claims()?.sub, grant.claims()?.email];
  if (known?.subject && subject !== known.subject) throw new Error("That is another account than the one chosen.");
  return { clientId, subject, email: typeof email === "string" ? email : undefined, session: sessionOf(grant) };
}

/** Gives nothing if the session has ended for good. It takes no signal, since a lost answer would end the session. */
export async function renew(service: Service, clientId: string, old: Session): Promise<Session | undefined> {
  if (!old.refresh) return undefined;
  const client = await configure(service, clientId);
  try {
    return sessionOf(await oidc.refreshTokenGrant(client, old.refresh, { resource: service.resource }), old);
  } catch (error) {
    const status = statusOf(error) ?? statusOf(isRecord(error) && error.cause);
    if (status === 400 || status === 401) return undefined;
    throw error;
  }
}

export async function revoke(service: Service, clientId: string, refresh: string): Promise<void> {
  await oidc.tokenRevocation(await configure(service, clientId), refresh, { token_type_hint: "refresh_token" });
}

function configure({ issuer }: Service, clientId: string): Promise<oidc.Configuration> {
  const execute = issuer.startsWith("http://127.0.0.1:") ? [oidc.allowInsecureRequests] : [];
  return oidc.discovery(new URL(issuer), clientId, undefined, oidc.None(), { execute });
}

function sessionOf(grant: oidc.TokenEndpointResponse, old?: Session): Session {
  return {
    access: grant.access_token,
    refresh: grant.refresh_token ?? old?.refresh,
    idToken: grant.id_token ?? old?.idToken,
    expiresAt: Date.now() + (grant.expires_in ?? USUAL_LIFE_SECONDS) * 1000,
    plan: grant.scope?.split(" ").includes(PLAN_SCOPE) ?? old?.plan ?? false,
  };
}
