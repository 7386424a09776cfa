import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/**
 * An MCP server on loopback with an authorization server of its own, which is strict about PKCE, the registered
 * redirect and the resource. Its page signs in at once. The tool `admin` needs a wider scope.
 */
export async function protectedServer() {
  const clients = new Map();
  const codes = new Map();
  const refreshTokens = new Map();
  const state = {
    accessTokens: new Map(),
    sessions: new Set(),
    refreshTokens,
    clients,
    grants: [],
    askedForStream: false,
    refuse: false,
    adminOnly: false,
    page: undefined,
  };

  function issue(scope) {
    const tokens = { access_token: randomUUID(), refresh_token: randomUUID(), token_type: "Bearer", scope };
    state.accessTokens.set(tokens.access_token, scope);
    refreshTokens.set(tokens.refresh_token, scope);
    return [200, tokens];
  }

  const routes = {
    "/resource-metadata": () => [200, { resource: `${base}/mcp`, authorization_servers: [base] }],
    "/.well-known/oauth-authorization-server": () => [
      200,
      {
        issuer: base,
        authorization_endpoint: state.page ?? `${base}/authorize`,
        token_endpoint: `${base}/token`,
        registration_endpoint: `${base}/register`,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
      },
    ],
    "/register"({ body }) {
      const client = { ...JSON.parse(body), client_id: randomUUID() };
      clients.set(client.client_id, client);
      return [201, client];
    },
    "/authorize"({ query }) {
      if (!clients.get(query.client_id)?.redirect_uris.includes(query.redirect_uri)) return [400, {}];
      const code = randomUUID();
      codes.set(code, query);
      const answer = new URLSearchParams({
        ...(state.refuse ? { error: "access_denied" } : { code }),
        state: query.state,
      });
      return [302, {}, { location: `${query.redirect_uri}?${answer}` }];
    },
    "/token"({ body }) {
      const form = Object.fromEntries(new URLSearchParams(body));
      state.grants.push(form.grant_type);
      const asked = codes.get(form.code);
      const proof = createHash("sha256")
        .update(form.code_verifier ?? "")
        .digest("base64url");
      const proven = asked?.code_challenge === proof && asked.redirect_uri === form.redirect_uri;
      const scope = proven ? asked.scope : refreshTokens.get(form.refresh_token);
      codes.delete(form.code);
      refreshTokens.delete(form.refresh_token);
      return scope && form.resource === `${base}/mcp` ? issue(scope) : [400, { error: "invalid_grant" }];
    },
    "/mcp"({ body, headers, method: verb }) {
      const challenge = (more) => ({
        "www-authenticate": `Bearer resource_metadata="${base}/resource-metadata", ${more}`,
      });
      const scope = state.accessTokens.get(headers.authorization?.replace("Bearer ", ""));
      if (!scope) return [401, {}, challenge('scope="read"')];
      state.askedForStream ||= verb === "GET";
      if (verb !== "POST") return [405, {}];
      const { id, method, params } = JSON.parse(body);
      if ((state.adminOnly || params?.name === "admin") && !scope.includes("write"))
        return [403, {}, challenge('error="insufficient_scope", scope="write"')];
      const reply = (result, more) => [200, { jsonrpc: "2.0", id, result }, more];
      if (method === "initialize") {
        const session = randomUUID();
        state.sessions.add(session);
        const info = {
          protocolVersion: "2025-11-25",
          capabilities: { tools: {} },
          serverInfo: { name: "p", version: "1" },
        };
        return reply(info, { "mcp-session-id": session });
      }
      if (!headers["mcp-session-id"]) return [400, {}];
      if (!state.sessions.has(headers["mcp-session-id"])) return [404, {}];
      if (id === undefined) return [202, {}];
      if (method === "tools/list") return reply({ tools: [{ name: "admin" }, { name: "whoami" }] });
      return reply({ content: [{ type: "text", text: scope.repeat(params.arguments.repeat ?? 1) }] });
    },
  };

  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, base);
    const { headers, method } = request;
    const asked = { headers, method, query: Object.fromEntries(searchParams), body: await text(request) };
    const [status, json, more] = routes[pathname]?.(asked) ?? [404, {}];
    response.writeHead(status, { "content-type": "application/json", ...more }).end(JSON.stringify(json));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const base = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(state, { url: `${base}/mcp`, close: () => server.close().closeAllConnections() });
}
