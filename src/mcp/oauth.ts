import { randomUUID } from "node:crypto";
import {
  type AuthProvider,
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import { abortable } from "../util";
import type { Neighbours } from "../workspace/neighbours";
import { type Browser, type Challenge, credentialsKey, type Secrets, SignInNeeded } from "./credentials";
import type { RemoteServer } from "./definitions";
import { listenForRedirect } from "./redirect";

const SIGN_IN_MS = 5 * 60_000;

interface Stored {
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
}

/** A sign-in that the user has asked for. */
interface Flow {
  redirectUrl: string;
  state: string;
  open(url: string): Promise<void>;
  verifier?: string;
  discovery?: OAuthDiscoveryState;
}

/** Without a `flow` it only uses and refreshes stored tokens: no server can open a browser by itself. */
function oauthProvider(server: RemoteServer, secrets: Secrets, flow?: Flow): OAuthClientProvider {
  const key = credentialsKey(server);
  const load = async (): Promise<Stored> => JSON.parse((await secrets.get(key)) ?? "{}");
  const save = async (change: Stored): Promise<void> =>
    secrets.store(key, JSON.stringify({ ...(await load()), ...change }));
  const started = (): Flow => {
    if (!flow) throw new SignInNeeded();
    return flow;
  };
  // The SDK takes a provider without a redirect address for one that has no user.
  const redirectUrl = flow?.redirectUrl ?? "http://127.0.0.1/callback";
  return {
    redirectUrl,
    // The default prints to the console, which in the library is the caller's.
    sdkLogger: {},
    clientMetadata: {
      client_name: "Ask Agent",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    async clientInformation(context) {
      const { client } = await load();
      const { clientId, clientSecret } = server.oauth;
      if (clientId) {
        // The stored issuer keeps the secret from going to any authorization server but the first.
        const issuer = client?.client_id === clientId ? client.issuer : undefined;
        return { client_id: clientId, client_secret: clientSecret, issuer };
      }
      // Each sign-in listens on a new port, and many servers accept only the port that was registered.
      if (flow)
        return client && "redirect_uris" in client && client.redirect_uris.includes(redirectUrl) ? client : undefined;
      if (!client || client.issuer !== context?.issuer) throw new SignInNeeded();
      return client;
    },
    // Tokens are good only for the client that they were issued to.
    saveClientInformation: (client) => save({ client, tokens: undefined }),
    tokens: async () => (await load()).tokens,
    saveTokens: (tokens) => save({ tokens }),
    async invalidateCredentials(what) {
      if (what === "all" || what === "client") await save({ client: undefined });
      if (what === "all" || what === "tokens") await save({ tokens: undefined });
    },
    state: () => started().state,
    saveCodeVerifier(verifier) {
      started().verifier = verifier;
    },
    codeVerifier: () => started().verifier ?? "",
    saveDiscoveryState(discovery) {
      if (flow) flow.discovery = discovery;
    },
    discoveryState: () => flow?.discovery,
    async redirectToAuthorization(url) {
      // Any other scheme would let the server choose a program to start.
      if (!/^https?:$/.test(url.protocol)) throw new Error(`The sign-in page is not a web page: ${url.href}`);
      await started().open(url.href);
    },
  };
}

/** Gives a transport the stored token, and refreshes one that is refused. The transport must use this `fetch`. */
export function storedSignIn(
  server: RemoteServer,
  send: FetchLike,
  { secrets, challenge, neighbours }: { secrets: Secrets; challenge: Challenge; neighbours: Neighbours },
): { authProvider: AuthProvider; fetch: FetchLike } {
  const provider = oauthProvider(server, secrets);
  const token = async (): Promise<string | undefined> => (await provider.tokens())?.access_token;
  const sentWith = new WeakMap<Response, string | undefined>();
  return {
    async fetch(url, init) {
      const response = await send(url, init);
      if (response.status !== 401 && response.status !== 403) return response;
      sentWith.set(response, new Headers(init?.headers).get("authorization")?.replace("Bearer ", ""));
      // The user may sign in long after the refusal.
      const { scope, resourceMetadataUrl, error } = extractWWWAuthenticateParams(response);
      challenge.scope = computeScopeUnion(challenge.scope, scope);
      challenge.resourceMetadataUrl = resourceMetadataUrl ?? challenge.resourceMetadataUrl;
      if (response.status === 403 && error === "insufficient_scope") throw new SignInNeeded();
      return response;
    },
    authProvider: {
      token,
      // A refresh token may be good only once, so of the calls and windows that are refused together only one uses it.
      onUnauthorized: ({ response, serverUrl, fetchFn }) =>
        neighbours.locked(credentialsKey(server), async () => {
          if ((await token()) === sentWith.get(response)) await auth(provider, { ...challenge, serverUrl, fetchFn });
        }),
    },
  };
}

/** The authorization code flow, with PKCE and a redirect to a port on this machine. */
export async function signIn(
  server: RemoteServer,
  { secrets, browser, challenge }: { secrets: Secrets; browser: Browser; challenge: Challenge },
  cancelled: AbortSignal,
): Promise<void> {
  const timeout = AbortSignal.timeout(SIGN_IN_MS);
  const signal = AbortSignal.any([cancelled, timeout]);
  const state = randomUUID();
  const redirect = await listenForRedirect(state, server.oauth.callbackPort);
  try {
    const local = `${redirect.origin}/callback`;
    const redirectUrl = (await browser.reach?.(local)) ?? local;
    const provider = oauthProvider(server, secrets, { redirectUrl, state, open: browser.open });
    const options = {
      serverUrl: server.url,
      resourceMetadataUrl: challenge.resourceMetadataUrl,
      scope: challenge.scope && computeScopeUnion((await provider.tokens())?.scope, challenge.scope),
      fetchFn: ((url, init) => fetch(url, { ...init, signal })) satisfies FetchLike,
    };
    await abortable(auth(provider, { ...options, forceReauthorization: true }), signal);
    const query = await abortable(redirect.answer, signal);
    const authorizationCode = query.get("code");
    // The answer's issuer is not yet checked, so its free text is not passed on.
    if (!authorizationCode)
      throw new Error(`The sign-in was refused (${query.get("error")?.match(/^\w{1,40}$/) ?? "no code"}).`);
    await auth(provider, { ...options, authorizationCode, iss: query.get("iss") ?? undefined });
  } catch (error) {
    throw timeout.aborted ? new Error(`The sign-in was not finished within ${SIGN_IN_MS / 60_000} minutes.`) : error;
  } finally {
    redirect.close();
  }
}
