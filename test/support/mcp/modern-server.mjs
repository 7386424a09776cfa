// A server on stdio that speaks only the 2026 revision, and so refuses the older handshake.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

serveStdio(
  () => {
    const server = new McpServer({ name: "modern", version: "1" });
    server.registerTool("greet", {}, () => ({ content: [{ type: "text", text: "Hello" }] }));
    return server;
  },
  { legacy: "reject" },
);
