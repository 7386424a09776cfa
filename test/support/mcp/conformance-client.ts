// What the conformance suite runs: our client, with a user who signs in when asked and then uses all that is offered.
import { McpServers } from "../../../src/mcp/servers";
import { nodeHost } from "../../../src/node/host";
import { Workspace } from "../../../src/workspace/workspace";

const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const context = { signal: new AbortController().signal, outputLimit: 10_000, progress() {} };

// Some scenarios name outside hosts, to see whether a client is fooled.
const realFetch = fetch;
globalThis.fetch = async (url, init) => {
  if (!["localhost", "127.0.0.1"].includes(new URL(url).hostname)) throw new Error(`Not on loopback: ${url}`);
  return realFetch(url, init);
};

const servers = new McpServers({
  workspace: new Workspace(nodeHost([])),
  cwd: process.cwd(),
  waitMs: 20_000,
  log: (_, line) => console.error(line),
  browser: {
    async open(url) {
      const page = await fetch(url, { redirect: "manual" });
      await fetch(page.headers.get("location"));
    },
  },
});

let signIns = 0;
async function signedIn(action) {
  for (;;) {
    const result = await action().catch((error) => console.error(error.message));
    if (servers.states()[0].status !== "needs sign-in" || ++signIns > 3) return result;
    await servers.restart("s", "sign in");
  }
}

async function main() {
  const oauth = { clientId: given.client_id, clientSecret: given.client_secret };
  servers.configure({ s: { url: process.argv.at(-1), oauth } });
  const tools = await signedIn(() => servers.tools());
  const sample = ({ type }) => ({ number: 2, integer: 2, boolean: true })[type] ?? "text";
  const inputFor = ({ name, schema }) =>
    name.endsWith("json_schema_echo")
      ? { schema: tools.find((other) => other.name !== name).schema }
      : Object.fromEntries(Object.entries(schema.properties).map(([key, value]) => [key, sample(value)]));
  const calls =
    given.toolCalls?.map((call) => [tools.find(({ name }) => name === `mcp__s__${call.name}`), call.arguments]) ??
    tools.map((tool) => [tool, inputFor(tool)]);
  for (const [tool, input] of calls) await signedIn(async () => (await tool.prepare(input, context)).run({}));
  for (const resource of await servers.resources()) await resource.read();
  for (const prompt of await servers.prompts()) await prompt.expand("");
  const [{ status }] = servers.states();
  await servers.close();
  process.exitCode = status === "running" ? 0 : 1;
}

void main();
