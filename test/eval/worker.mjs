// Runs one task inside the confinement, through the built library, and writes each event of the chat as a line.
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createRequire } from "node:module";
import { connect, createServer } from "node:net";
import { json } from "node:stream/consumers";

const { library, options, prompt, socket, chat, seconds } = await json(process.stdin);
const { Agent } = createRequire(import.meta.url)(library);

if (socket) {
  // There is no network in here. The model's port leads to a socket, whose other end the harness holds.
  const { hostname, port } = new URL(options.baseUrl);
  const relay = createServer((client) => {
    const server = connect(socket);
    for (const [from, to] of [
      [client, server],
      [server, client],
    ])
      from.on("error", () => to.destroy()).pipe(to);
  });
  await once(relay.listen(Number(port), hostname), "listening");
}

const agent = new Agent({ permissionMode: "acceptEdits", approve: () => true, maxTurns: 30, ...options });
try {
  for await (const event of agent.query(prompt, { signal: AbortSignal.timeout(seconds * 1000) })) {
    if (event.id !== undefined) appendFileSync(chat, `${JSON.stringify(event)}\n`);
  }
} finally {
  await agent.close();
}
process.exit();
