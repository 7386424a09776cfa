import assert from "node:assert/strict";
import { serverFromLine, suggestName } from "../../../src/runtime/mcp-line";

describe("a server typed on one line", () => {
  it("is a URL, or a command with its quotes, variables and home folder", () => {
    assert.deepEqual(serverFromLine(" https://mcp.example.com/mcp "), { url: "https://mcp.example.com/mcp" });
    assert.deepEqual(serverFromLine(`A=1 B="x y" npx -y \\ pkg --dir="My Files" '' ~/notes C=2 C:\\bin`), {
      command: "npx",
      args: ["-y", "pkg", "--dir=My Files", "", `\${userHome}/notes`, "C=2", "C:\\bin"],
      env: { A: "1", B: "x y" },
    });
  });

  it("is refused with the reason if it could not start", () => {
    const refused = {
      "": /command or a URL/,
      "A=1": /command or a URL/,
      "node 'a b": /quote/,
      "cd a && node b": /&& has no meaning/,
      "ws://example.com": /http:/,
      '{ "command": "node" }': /JSON/,
    };
    for (const [line, reason] of Object.entries(refused)) assert.throws(() => serverFromLine(line), reason);
  });

  it("is offered a name that is free", () => {
    const names = {
      "npx -y @modelcontextprotocol/server-filesystem /tmp": "filesystem",
      "npx @playwright/mcp@latest": "playwright",
      "uvx mcp-server-git": "git-2",
      "/usr/bin/node tools/weather.js": "weather",
      "https://mcp.tracker.example/mcp": "tracker",
      "http://127.0.0.1:3000": "server",
    };
    for (const [line, name] of Object.entries(names)) assert.equal(suggestName(serverFromLine(line), ["git"]), name);
  });
});
