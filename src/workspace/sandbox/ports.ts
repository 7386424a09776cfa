import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { connect, createServer, type Server, type Socket } from "node:net";
import { oneAtATime } from "../../util";
import type { Connections } from "./connections";
import { connected, splice } from "./proxy";

/** Runs in the chat's network. A socket stays in the network where it was made, so it only makes them and hands them over. */
export const RELAY = `
const net = require("node:net");
process.on("disconnect", () => process.exit());
process.on("message", ({ id, listen, ...address }) => {
  const give = () => process.send({ id }, made, () => listen && made.close());
  const made = listen ? net.createServer().listen(address, give) : net.connect(address, give).pause();
  made.on("error", () => process.send({ id }));
});`;

/**
 * A port that leads into a sandbox is also held on this address. That tells the other chats, in any window, that it is
 * no server of the user's, so that they keep the same port for their own.
 */
const MARK = { address: "127.0.0.77", inProc: "4D00007F" };
/** Loopback and "any", for IPv4 and IPv6, as /proc writes them. */
const REACHABLE = /^(0+|(0{16}FFFF0000)?0100007F|0{24}01000000)$/;

/** Joins the ports of a chat's own network to this machine's, in both directions. */
export class Ports {
  private readonly waiting = new Map<number, (handle: unknown) => void>();
  private requests = 0;
  /** By the port in the sandbox: what leads out to the user's servers, and what leads in to the chat's. */
  private readonly outward = new Map<number, Server[]>();
  private readonly inward = new Map<number, Server[]>();
  private readonly inTurn = oneAtATime();
  private proxy: Server | undefined;
  private closed = false;

  /** `pid` is a process in the chat's network, and `relay` runs RELAY there. */
  constructor(
    private readonly pid: number,
    private readonly relay: ChildProcess,
    private readonly connections: Connections,
  ) {
    relay.on("message", ({ id }: { id: number }, handle) => this.waiting.get(id)?.(handle));
    relay.on("error", () => this.close()).on("exit", () => this.close());
    relay.channel?.unref();
  }

  /** Gives the port in the sandbox whose clients go to `serve`. */
  async serveProxy(serve: (client: Socket) => void): Promise<number> {
    this.proxy = await this.make<Server>({ listen: true, host: "127.0.0.1", port: 0 });
    if (!this.proxy) throw new Error("its network could not be set up");
    return portOf(this.proxy.on("connection", serve).unref());
  }

  /** Listens in the sandbox wherever a server of the user's does, so that a connection to it can wait for an answer. */
  leadOut(): Promise<void> {
    return this.inTurn(async () => {
      const ports = await listeningPorts("self");
      for (const servers of this.inward.values()) for (const server of servers) ports.delete(portOf(server));
      await this.follow(this.outward, ports, async (port) => {
        const made = ["127.0.0.1", "::1"].map((host) => this.make<Server>({ listen: true, host, port }));
        const servers = (await Promise.all(made)).filter((server) => server !== undefined);
        const open = async (): Promise<Socket> => {
          await this.connections.permit({ host: "localhost", port });
          return connected(connect({ host: "localhost", port, autoSelectFamily: true }));
        };
        return servers.map((server) => forward(server, open));
      });
    });
  }

  /** Offers the chat's servers on this machine, each on its own port if that is free. Gives those ports. */
  leadIn(): Promise<Map<number, number>> {
    return this.inTurn(async () => {
      const ports = await listeningPorts(this.pid);
      for (const [port, servers] of this.outward) if (servers.length > 0) ports.delete(port);
      if (this.proxy) ports.delete(portOf(this.proxy));
      await this.follow(this.inward, ports, async (port) => {
        const server = (await listen("127.0.0.1", port)) ?? (await listen("127.0.0.1", 0));
        if (!server) return [];
        const mark = await listen(MARK.address, portOf(server));
        const open = async (): Promise<Socket | undefined> =>
          (await this.make<Socket>({ host: "127.0.0.1", port })) ?? this.make<Socket>({ host: "::1", port });
        return [server, ...(mark ? [mark] : [])].map((each) => forward(each, open));
      });
      return new Map([...this.inward].flatMap(([port, [server]]) => (server ? [[port, portOf(server)]] : [])));
    });
  }

  close(): void {
    this.closed = true;
    for (const server of [this.proxy, ...this.outward.values(), ...this.inward.values()].flat()) server?.close();
    for (const settle of this.waiting.values()) settle(undefined);
    if (this.relay.connected) this.relay.disconnect();
  }

  /** Makes `held` have servers for just these ports. */
  private async follow(
    held: Map<number, Server[]>,
    ports: Set<number>,
    start: (port: number) => Promise<Server[]>,
  ): Promise<void> {
    for (const [port, servers] of held) {
      if (ports.has(port) && servers.length > 0) continue;
      for (const server of servers) server.close();
      held.delete(port);
    }
    await Promise.all([...ports].map(async (port) => held.set(port, held.get(port) ?? (await start(port)))));
    if (this.closed) this.close();
  }

  /** Undefined if the port is taken, or nothing listens on it. */
  private make<T>(request: { listen?: true; host: string; port: number }): Promise<T | undefined> {
    if (this.closed) return Promise.resolve(undefined);
    const id = this.requests++;
    return new Promise((resolve) => {
      this.waiting.set(id, (handle) => {
        this.waiting.delete(id);
        resolve(handle as T | undefined);
      });
      this.relay.send({ id, ...request });
    });
  }
}

function forward(server: Server, open: () => Promise<Socket | undefined>): Server {
  return server.unref().on("connection", async (client) => {
    client.allowHalfOpen = true;
    client.unref().on("error", () => client.destroy());
    // A refusal is noted where it is decided.
    const other = await open().catch(() => undefined);
    if (other) splice(client, other.unref());
    else if (!client.destroyed) client.resetAndDestroy();
  });
}

/** Undefined if the port is taken. */
export async function listen(host: string, port: number): Promise<Server | undefined> {
  const server = createServer().listen({ host, port });
  return once(server, "listening").then(
    () => server,
    () => undefined,
  );
}

export function portOf(server: Server): number {
  const address = server.address();
  return typeof address === "object" ? (address?.port ?? 0) : 0;
}

/** The TCP ports that `localhost` reaches in a process's network, but for those with the mark. */
async function listeningPorts(pid: number | "self"): Promise<Set<number>> {
  // There is no tcp6 where IPv6 is off.
  const tables = ["tcp", "tcp6"].map((name) => readFile(`/proc/${pid}/net/${name}`, "latin1").catch(() => ""));
  const rows = [...(await Promise.all(tables)).join("").matchAll(/: (\w+):(\w+) \w+:\w+ 0A /g)];
  const at = (test: (address: string) => boolean): number[] =>
    rows.flatMap(([, address = "", port = ""]) => (test(address) ? [Number.parseInt(port, 16)] : []));
  const marked = at((address) => address === MARK.inProc);
  return new Set(at((address) => REACHABLE.test(address)).filter((port) => !marked.includes(port)));
}
