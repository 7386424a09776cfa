import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export interface Redirect {
  origin: string;
  /** The query with which the browser has come back. */
  answer: Promise<URLSearchParams>;
  close(): void;
}

/** Waits on a port of this machine for the end of the sign-in that has this `state`. */
export async function listenForRedirect(state: string, port = 0): Promise<Redirect> {
  const listener = createServer();
  const answer = new Promise<URLSearchParams>((resolve) => {
    listener.on("request", (request, response) => {
      const query = new URLSearchParams(request.url?.split("?").slice(1).join("?"));
      const ours = query.get("state") === state;
      response.writeHead(ours ? 200 : 400, { "content-type": "text/plain", connection: "close" });
      response.end(ours ? "You can close this page and go back to Ask Agent." : "This is not the sign-in under way.");
      if (ours) resolve(query);
    });
  });
  await once(listener.listen(port, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  return { origin, answer, close: () => listener.close().closeAllConnections() };
}
