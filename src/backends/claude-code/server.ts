import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { type CallToolResult, createMcpHandler, type Tool as McpTool, Server } from "@modelcontextprotocol/server";
import { version } from "../../../package.json";
import type { ToolResult } from "../../agent/events";
import type { Tool } from "../../agent/turn";

export interface ToolServer {
  url: string;
  token: string;
  close(): void;
}

/** Runs the call that has this id in the model's reply. */
export type CallRunner = (callId: string) => Promise<ToolResult>;

/** Offers our tools on loopback to whoever holds the token. It does not keep the program from exiting. */
export async function serveTools(tools: Tool[], run: CallRunner): Promise<ToolServer> {
  const token = randomBytes(32).toString("base64url");
  const expected = Buffer.from(`Bearer ${token}`);
  // As a stream, the answer begins at once and is kept alive, so no timeout of the client ends a long wait.
  const handler = createMcpHandler(() => mcpServer(tools, run), { responseMode: "sse" });

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const given = Buffer.from(request.headers.authorization ?? "");
    if (given.length !== expected.length || !timingSafeEqual(given, expected))
      return void response.writeHead(403).end();
    if (request.method !== "POST") return void response.writeHead(405).end();
    const init = { method: "POST", headers: request.headers, body: Readable.toWeb(request), duplex: "half" };
    const answer = await handler.fetch(new Request("http://127.0.0.1/", init as RequestInit));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).flushHeaders();
    for await (const chunk of answer.body ?? []) response.write(chunk);
    response.end();
  }

  const server = createServer((request, response) => serve(request, response).catch(() => response.destroy()));
  // A connection that we close just as the client reuses it would fail a call.
  server.keepAliveTimeout = 0;
  server.on("connection", (socket) => socket.unref());
  await once(server.listen(0, "127.0.0.1"), "listening");
  server.unref();
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    token,
    close() {
      server.close().closeAllConnections();
      void handler.close();
    },
  };
}

function mcpServer(tools: Tool[], run: CallRunner): Server {
  const server = new Server({ name: "ask-agent", version }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({ tools: tools.map(describe) }));
  server.setRequestHandler("tools/call", async ({ params }): Promise<CallToolResult> => {
    const callId = params._meta?.["claudecode/toolUseId"];
    if (typeof callId !== "string") throw new Error("This release of Claude Code does not say which call it makes.");
    const { content, status } = await run(callId);
    return {
      isError: status !== "ok",
      content: content.map((part) =>
        part.type === "text" ? part : { type: "image", mimeType: part.mediaType, data: part.data },
      ),
    };
  });
  return server;
}

function describe({ name, description, schema, order }: Tool): McpTool {
  return {
    name,
    description,
    inputSchema: { ...schema, type: "object" },
    // This is how Claude Code decides which calls run side by side.
    annotations: { readOnlyHint: order === "parallel" },
    // Our results are cut to size already. It would move a long one to a file that our Read must ask for.
    _meta: { "anthropic/maxResultSizeChars": 500_000 },
  };
}
