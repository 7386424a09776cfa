import { McpServers } from "../../../src/mcp/servers";
import { nodeHost } from "../../../src/node/host";
import { Workspace } from "../../../src/workspace/workspace";
import { testChat } from "../chat";
import { tempFolder } from "../temp";

const open = [];

/** A chat with these servers. The options are those of `testChat`, and under `mcp` those of `McpServers`. */
export function mcpChat(definitions, options = {}) {
  const folder = options.folder ?? tempFolder(options.files ?? {});
  const workspace = new Workspace(nodeHost([folder]));
  const log = [];
  const servers = new McpServers({
    workspace,
    cwd: folder,
    waitMs: 25_000,
    log: (name, line) => log.push(`${name}: ${line}`),
    ...options.mcp,
  });
  servers.configure(definitions);
  open.push(servers);
  return {
    ...testChat({ ...options, folder, workspace, mcp: servers }),
    servers,
    log,
    state: (name) => servers.states().find((state) => state.name === name),
    names: async () => (await servers.tools()).map(({ name }) => name),
  };
}

export function closeServers() {
  return Promise.all(open.splice(0).map((servers) => servers.close()));
}
