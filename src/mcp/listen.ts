import * as http from "node:http";
import * as https from "node:https";
import { Readable } from "node:stream";

/** Whether this request opens the stream on which a server's notifications come, for as long as the connection lasts. */
export function isListening({ method = "GET", headers }: RequestInit = {}): boolean {
  const given = new Headers(headers);
  if (method === "GET") return given.get("accept")?.includes("text/event-stream") ?? false;
  return given.get("mcp-method") === "subscriptions/listen";
}

/**
 * Like `fetch`, but the open stream does not keep alive a program that has forgotten `close()`, and is not cut after
 * five silent minutes. The SDK follows redirects by itself.
 */
export function listen(url: string | URL, { method, headers, body, signal }: RequestInit = {}): Promise<Response> {
  return new Promise((resolve, reject) => {
    const options = { method, headers: Object.fromEntries(new Headers(headers)), signal: signal ?? undefined };
    const request = (new URL(url).protocol === "https:" ? https : http).request(url, options, (answer) => {
      answer.socket.unref();
      const pairs = Object.entries(answer.headers).map(([name, value]): [string, string] => [name, String(value)]);
      const init = { status: answer.statusCode, headers: pairs };
      try {
        resolve(new Response(init.status === 204 ? null : (Readable.toWeb(answer) as ReadableStream), init));
      } catch (error) {
        request.destroy(error as Error);
      }
    });
    request.on("error", reject).end(body);
  });
}
