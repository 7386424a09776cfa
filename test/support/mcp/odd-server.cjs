// An MCP server on stdio that does what an SDK would not allow. Its argument is a JSON object of options.
const { spawn } = require("node:child_process");
const { appendFileSync, existsSync, readFileSync } = require("node:fs");
const { createInterface } = require("node:readline");

const options = JSON.parse(process.argv[2] ?? "{}");
let tools = options.toolsFile
  ? JSON.parse(readFileSync(options.toolsFile, "utf8"))
  : (options.tools ?? [{ name: "act" }]);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const notePid = (pid) => options.pids && appendFileSync(options.pids, `${pid}\n`);

notePid(process.pid);
console.error("odd server is up");
console.log("A banner that is not JSON");
if (options.stubborn) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
  notePid(spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { stdio: "inherit" }).pid);
}

/** The arguments of a call say what it does. By default it tells the tool's name and its arguments. */
function call({ name, arguments: input }) {
  if (input.crash) {
    console.error(input.crash);
    process.exit(3);
  }
  if (input.hang) return console.error("hanging");
  if (input.tools) {
    tools = input.tools;
    send({ method: "notifications/tools/list_changed" });
  }
  if (input.repeat) return { content: Array(input.blocks ?? 1).fill({ type: "text", text: "x".repeat(input.repeat) }) };
  if (input.env) return { content: [{ type: "text", text: JSON.stringify({ cwd: process.cwd(), env: process.env }) }] };
  return input.result ?? { content: [{ type: "text", text: `${name} ${JSON.stringify(input)}` }] };
}

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "notifications/cancelled") console.error("cancelled");
  if (id === undefined) return;
  while (options.waitFor && !existsSync(options.waitFor)) await new Promise((resolve) => setTimeout(resolve, 10));
  const capabilities = { tools: { listChanged: true }, resources: {} };
  const serverInfo = { name: "odd", version: "1" };
  if (method === "initialize") return send({ id, result: { protocolVersion: "2025-06-18", capabilities, serverInfo } });
  if (method === "tools/list") return send({ id, result: { tools } });
  if (method !== "tools/call") return send({ id, error: { code: -32601, message: "Method not found" } });
  const result = call(params);
  if (result) send({ id, result });
});
