import dns from "node:dns/promises";
import { once } from "node:events";
import { ClientRequest, createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { connect, type LookupFunction, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { connect as connectTls } from "node:tls";
import { messageOf } from "../../util";
import type { Connections, Target } from "./connections";

const LOOPBACK = /^(localhost|(::ffff:)?127(\.\d+){3}|0\.0\.0\.0|::1?|::ffff:(7f[\da-f]{2}:[\da-f]+|0:0))$/;

/** The variables that send a command's requests to the proxy on this port. */
export function proxyVariables(port: number): Record<string, string> {
  const url = `http://127.0.0.1:${port}`;
  const lower = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: "localhost,127.0.0.1,::1,0.0.0.0" };
  const upper = Object.entries(lower).map(([name, value]) => [name.toUpperCase(), value]);
  // A proxy in npm's or Yarn's own settings would win over the general variables.
  const own = { npm_config_proxy: url, npm_config_https_proxy: url, YARN_HTTP_PROXY: url, YARN_HTTPS_PROXY: url };
  return { ...lower, ...Object.fromEntries(upper), ...own };
}

/** Passes each socket's bytes to the other. */
export function splice(one: Duplex, other: Duplex): void {
  for (const [from, to] of [[one, other] as const, [other, one] as const]) {
    if (from.destroyed) to.destroy();
    from.allowHalfOpen = true;
    from.on("error", () => to.destroy()).on("close", () => to.end());
    from.pipe(to);
  }
}

/** The way out for HTTP and HTTPS. `env` may name the user's own proxy. Gives the function that serves a client. */
export function httpProxy(connections: Connections, env: NodeJS.ProcessEnv): (client: Socket) => void {
  /** A socket to the host, or else to the user's proxy. The name is looked up only once it is allowed. */
  async function open(url: URL): Promise<{ socket: Socket; via?: URL }> {
    const host = bareHost(url);
    const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
    const local: Target = { host: "localhost", port };
    const target = LOOPBACK.test(host) ? local : { host, port };
    await connections.permit(target);
    const via = target === local ? undefined : outerProxy(url, env);
    if (via) return { socket: await connected(connectToProxy(via)), via };
    const addresses = await dns.lookup(host, { all: true });
    for (const { address } of addresses) await connections.permit(LOOPBACK.test(address) ? local : target, address);
    const lookup: LookupFunction = (_name, _options, done) => done(null, addresses);
    return { socket: await connected(connect({ host, port, lookup, autoSelectFamily: true }).unref()) };
  }

  async function forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(incoming.url ?? "");
    if (url.protocol !== "http:") throw new Error("Use CONNECT for anything but plain HTTP.");
    const { socket, via } = await open(url);
    const { "proxy-connection": _connection, "proxy-authorization": _credentials, ...own } = incoming.headers;
    const headers = { ...own, host: url.host, connection: "close", ...(via && credentials(via)) };
    const path = via ? url.href : url.pathname + url.search;
    // The editor replaces `request` with one that would make a connection of its own.
    const outgoing = new ClientRequest({ createConnection: () => socket, method: incoming.method, path, headers });
    response.on("close", () => socket.destroy());
    incoming.pipe(outgoing.on("error", () => response.destroy()));
    const [reply] = (await once(outgoing, "response")) as [IncomingMessage];
    reply.on("error", () => response.destroy()).pipe(response.writeHead(reply.statusCode ?? 502, reply.rawHeaders));
  }

  async function tunnel(incoming: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const url = new URL(`https://${incoming.url}`);
    const { socket, via } = await open(url);
    const address = `${url.hostname}:${url.port || 443}`;
    const headers = Object.entries({ host: address, ...(via && credentials(via)) }).map((pair) => pair.join(": "));
    // The user's proxy answers the client itself.
    if (via) socket.write([`CONNECT ${address} HTTP/1.1`, ...headers, "", ""].join("\r\n"));
    else client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    socket.write(head);
    splice(client, socket);
  }

  /** Clients try again after a 502, but not after a 403. */
  const statusOf = (error: unknown): number => (error instanceof Error && "code" in error ? 502 : 403);
  const server = createServer({ requestTimeout: 0 }, (incoming, response) => {
    forward(incoming, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else response.writeHead(statusOf(error)).end(`${messageOf(error)}\n`);
    });
  });
  server.on("connect", (incoming, client, head) => {
    client.on("error", () => client.destroy());
    tunnel(incoming, client, head).catch((error) => client.end(`HTTP/1.1 ${statusOf(error)} Not Connected\r\n\r\n`));
  });
  return (client) => server.emit("connection", client.unref());
}

export async function connected(socket: Socket): Promise<Socket> {
  await once(socket, "connect");
  return socket;
}

function bareHost(url: URL): string {
  return url.hostname.replace(/^\[|\]$|\.$/g, "");
}

function outerProxy(url: URL, env: NodeJS.ProcessEnv): URL | undefined {
  const variable = (name: string): string => env[name] || env[name.toUpperCase()] || "";
  const proxy = variable(url.protocol === "https:" ? "https_proxy" : "http_proxy");
  const exempt = variable("no_proxy")
    .split(/[\s,]+/)
    .some((name) => name === "*" || `.${bareHost(url)}`.endsWith(`.${name.replace(/^\*?\.|:\d+$/g, "")}`));
  return proxy && !exempt ? new URL(proxy.includes("://") ? proxy : `http://${proxy}`) : undefined;
}

function connectToProxy(proxy: URL): Socket {
  const host = bareHost(proxy);
  const secure = proxy.protocol === "https:";
  const port = Number(proxy.port || (secure ? 443 : 80));
  return (secure ? connectTls({ host, port }) : connect({ host, port })).unref();
}

function credentials({ username, password }: URL): Record<string, string> {
  const pair = Buffer.from(decodeURIComponent(`${username}:${password}`));
  return username ? { "proxy-authorization": `Basic ${pair.toString("base64")}` } : {};
}
