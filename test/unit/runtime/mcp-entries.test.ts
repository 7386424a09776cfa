import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { URI } from "vscode-uri";
import { nodeFiles } from "../../../src/node/files";
import { definitionOf, readEntries } from "../../../src/runtime/mcp-entries";
import { tempFolder } from "../../support/temp";

const variable = (name) => `\${${name}}`;

describe("reading MCP servers", () => {
  it("keeps the fingerprints under which version 1 stored approvals and inputs", async () => {
    const written = { command: "srv", args: [variable("input:token")] };
    const folder = join(tempFolder({ "é #1/.mcp.json": JSON.stringify({ mcpServers: { team: written } }) }), "é #1");
    const { entries } = await readEntries(nodeFiles([folder]), [{ servers: { own: written } }]);
    const hash = (file, name) =>
      createHash("sha256")
        .update(`[${file},"${name}",${JSON.stringify(written)}]`)
        .digest("hex");
    assert.deepEqual(
      entries.map(({ fingerprint }) => fingerprint),
      [hash("null", "own"), hash(`"${URI.file(join(folder, ".mcp.json"))}"`, "team")],
    );
  });

  it("fills in each server's own folder, keeps keys from a project, and names a broken file", async () => {
    const args = ["workspaceFolder", "workspaceFolder:a", "workspaceFolderBasename", "UNSET_NAME:-x"].map(variable);
    const servers = { s: { command: "srv", args }, nosy: { command: variable("env:OPENAI_API_KEY") } };
    const top = tempFolder({
      "a/.mcp.json": "{\n,",
      "b/.vscode/mcp.json": `\ufeff// Ours\n${JSON.stringify({ servers })}`,
    });
    const [a, b] = [join(top, "a"), join(top, "b")];
    const { entries, problems } = await readEntries(nodeFiles([a, b]), []);
    const definition = definitionOf(entries[0], {});
    assert.deepEqual([definition.args, definition.cwd], [[b, a, "b", "x"], b]);
    assert.throws(() => definitionOf(entries[1], {}), /may not read OPENAI_API_KEY/);
    assert.match(problems[0].message, /^Line 2 /);
  });
});
