import { once } from "node:events";
import { createServer } from "node:http";
import { nodeHost } from "../../src/node/host";
import { testChat } from "./chat";
import { tempFolder } from "./temp";

/** Call it in a `describe`. Gives makers of chats in Auto and of loopback servers, all closed after each test. */
export function sandboxed() {
  const closers = [];
  before(function () {
    if (process.platform !== "linux") this.skip();
  });
  afterEach(() => Promise.all(closers.splice(0).map((close) => close())));

  /** As `testChat`, but denying by default. `env` is added to the user's variables. `sh` runs one command. */
  function chat({ env = {}, ...options } = {}) {
    const folder = options.folder ?? tempFolder(options.files);
    const host = nodeHost([folder]);
    host.shell = { ...host.shell, env: () => ({ ...process.env, ...env }) };
    const made = testChat({ mode: "auto", answer: { choice: "deny" }, ...options, folder, host });
    closers.push(() => made.chat.close());
    return { ...made, sh: (command, more = {}) => made.call("Bash", { command, ...more }) };
  }

  /** An HTTP server on a free loopback port, or on the Unix socket at `path`. `seen` has the URLs asked for. */
  async function server(answer = (_request, response) => response.end("hello"), path = undefined) {
    const seen = [];
    const http = createServer((request, response) => {
      seen.push(request.url);
      answer(request, response);
    });
    await once(path ? http.listen(path) : http.listen(0, "127.0.0.1"), "listening");
    closers.push(() => http.close().closeAllConnections());
    return { http, port: http.address().port, seen };
  }

  /** A server in the place of the user's proxy, which `env` names. It answers for every made-up host itself. */
  async function world(answer = undefined) {
    const outer = await server(answer);
    outer.http.on("connect", (_request, socket) => {
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      outer.http.emit("connection", socket);
    });
    const url = `http://127.0.0.1:${outer.port}`;
    return { ...outer, env: { HTTP_PROXY: url, HTTPS_PROXY: url } };
  }

  return { chat, server, world };
}
