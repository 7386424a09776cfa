import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { installFromCondaForge } from "../../scripts/editor/install";
import { ROOT } from "../../scripts/project";
import { freshEnv } from "../support/env";
import { LOOPBACK } from "../support/mcp";
import { downloadEnv } from "../support/setup";
import { tempFolder } from "../support/temp";

const SUITE = dirname(require.resolve("@modelcontextprotocol/conformance/package.json"));
const CLIENT = `${process.execPath} --import tsx ${relative(ROOT, require.resolve("../support/mcp/conformance-client.ts"))}`;

/** The scenarios that do not pass, with the checks that they miss. docs/mcp.md gives the reasons. */
const KNOWN = {
  "auth/basic-cimd": /^cimd-client-id-used$/,
  "elicitation-sep1034-client-defaults": /^client-elicitation-/,
  "sep-2322-client-request-state": /-(request-state-echoed|jsonrpc-id-different|no-state-omitted)$/,
  "json-schema-2020-12-preservation": /-preserved$/,
};

/** The scenarios that a revision of the protocol requires of a client. */
function required(revision: string): string[] {
  const text = readFileSync(join(SUITE, "requirements", `${revision}.yaml`), "utf8");
  const section = text.slice(text.indexOf("\nclient:"), text.indexOf("\nnot_scored:"));
  return [...section.matchAll(/^ {2}- (\S+)/gm)].map((match) => match[1]);
}

describe("the MCP conformance suite", function () {
  this.timeout(300_000);
  let node = process.execPath;

  before(async () => {
    // The suite needs Node 22. Our client stays on the Node that runs the tests.
    if (Number.parseInt(process.versions.node, 10) < 22) {
      const scrubbed = { ...process.env };
      Object.assign(process.env, downloadEnv);
      node = join(await installFromCondaForge("nodejs", "22"), "bin/node");
      for (const name of Object.keys(downloadEnv)) delete process.env[name];
      Object.assign(process.env, scrubbed);
    }
  });

  const revisions = {
    "2025-03-26": ["auth/2025-03-26-oauth-metadata-backcompat", "auth/2025-03-26-oauth-endpoint-fallback"],
    "2025-11-25": required("2025-11-25"),
    "2026-07-28": [...required("2026-07-28"), "json-schema-2020-12-preservation"],
  };
  for (const [revision, scenarios] of Object.entries(revisions)) {
    for (const scenario of scenarios) {
      it(`${revision} ${scenario} ${KNOWN[scenario] ? "falls short only as documented" : "passes"}`, () => {
        const results = tempFolder({});
        const args = ["client", "--command", CLIENT, "--scenario", scenario, "--spec-version", revision];
        const run = spawnSync(
          node,
          ["--require", LOOPBACK, join(SUITE, "dist/index.js"), ...args, "--output-dir", results],
          {
            cwd: ROOT,
            env: freshEnv(),
            encoding: "utf8",
          },
        );
        const output = run.stdout + run.stderr;
        const file = readdirSync(results, { recursive: true }).find((name) => name.endsWith("checks.json"));
        assert.ok(file, output);
        const checks = JSON.parse(readFileSync(join(results, file), "utf8"));
        const missed = checks.filter(({ status }) => status === "FAILURE" || status === "WARNING").map(({ id }) => id);
        assert.deepEqual(
          missed.filter((id) => !KNOWN[scenario]?.test(id)),
          [],
          output,
        );
        assert.equal(run.status, KNOWN[scenario] ? 1 : 0, output);
      });
    }
  }
});
