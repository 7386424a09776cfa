// A small extension through which a test calls the real `vscode` API in the editor that it drives.
import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { tempFolder } from "../temp";
import { until } from "../until";

const MANIFEST = {
  name: "bridge",
  publisher: "test",
  version: "1.0.0",
  engines: { vscode: "^1.106.0" },
  main: "main.js",
  activationEvents: ["*"],
  extensionKind: ["workspace"],
  capabilities: { untrustedWorkspaces: { supported: true }, virtualWorkspaces: true },
};

/** tsx wraps named functions in this helper, so code that is sent elsewhere as text needs it there. */
export const NAME_HELPER = "globalThis.__name ??= (value) => value;";

const main = (port: number) => `${NAME_HELPER}
const vscode = require("vscode");
exports.activate = () => {
  const socket = require("node:net").connect({ port: ${port}, host: "127.0.0.1", noDelay: true });
  const send = (message) => socket.write(JSON.stringify(message) + "\\n");
  send({ pid: process.pid });
  require("node:readline").createInterface(socket).on("error", () => {}).on("line", async (line) => {
    const { id, code, argument } = JSON.parse(line);
    try {
      send({ id, value: await eval("(" + code + ")")(vscode, argument, (print) => send({ print })) });
    } catch (error) {
      send({ id, error: String(error?.stack ?? error) });
    }
  });
};`;

export async function startBridge() {
  let host: { socket: Socket; pid: number; calls: Map<number, (reply) => void> } | undefined;
  let nextId = 0;

  const server = createServer({ noDelay: true }, (socket) => {
    const calls = new Map();
    const lines = createInterface(socket);
    lines.on("error", () => socket.destroy());
    lines.on("line", (line) => {
      const message = JSON.parse(line);
      if ("pid" in message) host = { socket, pid: message.pid, calls };
      else if ("print" in message) console.log(message.print);
      else calls.get(message.id)(message);
    });
    socket.on("close", () => {
      if (host?.socket === socket) host = undefined;
      for (const answer of calls.values()) answer({ error: "The extension host ended." });
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const connected = (notPid?: number) => until(() => host?.pid !== notPid && host, 90_000);
  return {
    extension: tempFolder({ "package.json": JSON.stringify(MANIFEST), "main.js": main(server.address().port) }),
    /** The extension host's process id, once there is a host other than `notPid`. */
    pid: async (notPid?: number): Promise<number> => (await connected(notPid)).pid,
    /** Runs a function in the extension host. It is sent as text, so it sees only its arguments, and `require`. */
    async evaluate<T, A>(
      body: (vscode: typeof import("vscode"), argument: A, print: (line: string) => void) => T,
      argument?: A,
    ): Promise<Awaited<T>> {
      const { socket, calls } = await connected();
      const id = nextId++;
      socket.write(`${JSON.stringify({ id, code: String(body), argument })}\n`);
      const reply = await new Promise<{ value; error?: string }>((resolve) => calls.set(id, resolve));
      calls.delete(id);
      if (reply.error) throw new Error(reply.error);
      return reply.value;
    },
    close: () => server.close(),
  };
}
