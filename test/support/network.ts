import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { tempFolder } from "./temp";

/** A new self-signed certificate for a loopback address. `file` is what a client has to trust. */
export function certificateFor(address: string) {
  const folder = tempFolder();
  const [keyFile, file] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", keyFile];
  const name = ["-subj", `/CN=Test ${address}`, "-addext", `subjectAltName=IP:${address}`];
  execFileSync("openssl", ["req", "-x509", "-days", "2", ...key, ...name, "-out", file], { stdio: "ignore" });
  return { file, key: readFileSync(keyFile, "utf8"), cert: readFileSync(file, "utf8") };
}

/** An HTTP proxy that tunnels to these servers of the test's own, and to nothing else. */
export async function proxyTo(...urls: string[]) {
  const tunnels: string[] = [];
  const sockets = new Set();
  const server = createServer((_request, response) => response.writeHead(403).end());
  server.on("connect", (request, client) => {
    client.on("error", () => {});
    const target = urls.map((url) => new URL(url)).find(({ host }) => host === request.url);
    if (!target) return client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    tunnels.push(target.origin);
    const upstream = connect(Number(target.port), target.hostname, () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    upstream.on("error", () => client.destroy());
    sockets.add(client).add(upstream);
    client.pipe(upstream).pipe(client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    for (const socket of sockets) socket.destroy();
    server.close();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, tunnels, close };
}
