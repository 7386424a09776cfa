import assert from "node:assert/strict";
import { chmodSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { isAlive, oddServer, pidsIn } from "../../support/mcp";
import { closeServers, mcpChat } from "../../support/mcp/chat";
import { tempFolder } from "../../support/temp";
import { until } from "../../support/until";

describe("an MCP server's life", () => {
  afterEach(closeServers);

  it("starts a script that is found on PATH, as npm installs one", async () => {
    const { command, args } = oddServer();
    const bin = tempFolder({
      "srv.cmd": `@"${command}" "${args[0]}"\r\n`,
      srv: `#!/bin/sh\nexec "${command}" "${args[0]}"\n`,
    });
    chmodSync(join(bin, "srv"), 0o755);
    const t = mcpChat({ s: { command: "srv", env: { PATH: bin + delimiter + process.env.PATH } } });
    assert.deepEqual(await t.names(), ["mcp__s__act"]);
    await until(() => t.log.includes("s: odd server is up") && t.log.includes("s: A banner that is not JSON"));
  });

  it("starts a program that speaks only the newest revision", async () => {
    const t = mcpChat({
      s: { command: process.execPath, args: [join(__dirname, "../../support/mcp/modern-server.mjs")] },
    });
    assert.equal((await t.call("mcp__s__greet", {})).text, "Hello");
  });

  it("says why a server failed, and keeps the others", async () => {
    const t = mcpChat({
      good: oddServer(),
      missing: { command: "no-such-program", args: ["--flag"] },
      exits: { command: process.execPath, args: ["-e", "console.error('No ' + 'database'); process.exit(7)"] },
      lost: { ...oddServer(), cwd: "no-such-folder" },
      invalid: { command: "x", args: "y" },
      empty: null,
    });
    assert.deepEqual(await t.names(), ["mcp__good__act"]);
    assert.match(t.state("missing").detail, /^The command was not found.*\nServer: no-such-program --flag$/);
    assert.match(t.state("exits").detail, /^It ended with code 7: No database\nServer: .*process.exit\(7\)/);
    assert.match(t.state("lost").detail, /no-such-folder/);
    assert.match(t.state("invalid").detail, /at args/);
    assert.match(t.state("empty").detail, /either a "command" or a "url"/);
  });

  it("goes on without a slow server, and takes its tools when it is ready", async () => {
    const waitFor = join(tempFolder({}), "go");
    const t = mcpChat({ slow: oddServer({ waitFor }), quick: oddServer() }, { mcp: { waitMs: 20 } });
    await until(() => t.state("quick").status === "running");
    assert.deepEqual(await t.names(), ["mcp__quick__act"]);
    writeFileSync(waitFor, "");
    await until(() => t.state("slow").status === "running");
    assert.deepEqual(await t.names(), ["mcp__quick__act", "mcp__slow__act"]);
  });

  it("leaves one process after three changes of the definition, and none after closing", async () => {
    const pids = join(tempFolder({}), "pids");
    const t = mcpChat({});
    for (const version of [0, 1, 2, 3]) {
      t.servers.configure({ s: oddServer({ pids, version }) });
      await until(() => pidsIn(pids).length > version);
    }
    await t.servers.tools();
    t.servers.configure({ s: oddServer({ pids, version: 3 }) });
    assert.equal(t.state("s").status, "running");
    assert.deepEqual(pidsIn(pids).map(isAlive), [false, false, false, true]);
    await t.servers.close();
    assert.deepEqual(pidsIn(pids).filter(isAlive), []);
  });

  it("starts only the last of several changes that come at once", async () => {
    const pids = join(tempFolder({}), "pids");
    const t = mcpChat({});
    for (const name of ["a", "b", "c"]) t.servers.configure({ s: oddServer({ pids, tools: [{ name }] }) });
    assert.deepEqual([await t.names(), pidsIn(pids).length], [["mcp__s__c"], 1]);
  });

  it("ends a server that never answers and will not go, with its children", async () => {
    const pids = join(tempFolder({}), "pids");
    const t = mcpChat({ s: oddServer({ pids, stubborn: true, waitFor: "never" }) });
    await until(() => pidsIn(pids).length === 2);
    await t.servers.close();
    await until(() => !pidsIn(pids).some(isAlive));
  });

  it("reports a crash with its last words, and starts again for the next call", async () => {
    const t = mcpChat({ s: oddServer() });
    assert.match((await t.call("mcp__s__act", { crash: "Out of luck" })).text, /code 3.*Out of luck/s);
    assert.equal(t.state("s").status, "failed");
    assert.equal((await t.call("mcp__s__act", {})).text, "act {}");
  });

  it("stays stopped until it is started", async () => {
    const t = mcpChat({ s: oddServer() });
    await t.servers.stop("s");
    t.servers.configure({ s: oddServer() });
    assert.deepEqual([await t.names(), t.state("s").status], [[], "stopped"]);
    await t.servers.restart("s");
    assert.deepEqual(await t.names(), ["mcp__s__act"]);
  });

  it("gives up on a call that hangs", async () => {
    const t = mcpChat({ s: { ...oddServer(), timeout: 1000 } });
    assert.match((await t.call("mcp__s__act", { hang: true })).text, /timed out/);
    await until(() => t.log.includes("s: cancelled"));
  });

  it("tells the server of Stop", async () => {
    const t = mcpChat({ s: oddServer() });
    const running = t.call("mcp__s__act", { hang: true });
    await until(() => t.log.includes("s: hanging"));
    t.chat.stop();
    assert.equal((await running).status, "stopped");
    await until(() => t.log.includes("s: cancelled"));
  });

  it("gives a program its own variables and no provider key", async () => {
    Object.assign(process.env, { OPENAI_API_KEY: "made-up", KEPT: "1", DROPPED: "1" });
    try {
      const own = { env: { PORT: 80, DROPPED: null }, envFile: "vars.env", cwd: "sub" };
      const t = mcpChat({ s: { ...oddServer(), ...own } }, { files: { "sub/vars.env": "FILED='a b'\nPORT=1" } });
      const { cwd, env } = JSON.parse((await t.call("mcp__s__act", { env: true })).text);
      assert.deepEqual(
        [cwd, env.OPENAI_API_KEY, env.KEPT, env.DROPPED, env.PORT, env.FILED],
        [t.path("sub"), undefined, "1", undefined, "80", "a b"],
      );
    } finally {
      for (const name of ["OPENAI_API_KEY", "KEPT", "DROPPED"]) delete process.env[name];
    }
  });
});
