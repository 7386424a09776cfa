import assert from "node:assert/strict";
import { memorySecrets } from "../../../src/mcp/credentials";
import { testChat } from "../../support/chat";
import { closeServers, mcpChat } from "../../support/mcp/chat";
import { protectedServer } from "../../support/mcp/protected-server";
import { until } from "../../support/until";

describe("a remote MCP server", () => {
  let server;
  let secrets;
  let opened;
  beforeEach(async () => {
    server = await protectedServer();
    secrets = memorySecrets();
    opened = [];
  });
  afterEach(async () => {
    await closeServers();
    server.close();
  });

  async function start(more = {}, visit = fetch) {
    const open = async (url) => {
      opened.push(url);
      await visit(url);
    };
    const t = mcpChat({ p: { url: server.url, ...more } }, { mcp: { secrets, browser: { open } } });
    await t.servers.tools();
    return t;
  }

  async function signedIn() {
    const t = await start();
    await t.servers.restart("p", "sign in");
    assert.equal(t.state("p").status, "running", t.state("p").detail);
    await until(() => server.askedForStream);
    return t;
  }

  it("opens no page and registers no client until the user signs in", async () => {
    const t = await start();
    assert.deepEqual([t.state("p").status, opened, server.clients.size], ["needs sign-in", [], 0]);
  });

  it("signs in once, and keeps the tokens for the next start and out of the log", async () => {
    const first = await signedIn();
    assert.equal((await (await start()).call("mcp__p__whoami", {})).text, "read");
    assert.equal(opened.length, 1);
    assert.ok(!first.log.join().includes([...server.accessTokens.keys()][0]));
  });

  it("refreshes a token that has expired", async () => {
    const t = await signedIn();
    server.accessTokens.clear();
    assert.equal((await t.call("mcp__p__whoami", {})).text, "read");
    assert.deepEqual([server.grants, opened.length], [["authorization_code", "refresh_token"], 1]);
  });

  it("refreshes once for all the calls and windows that are refused together", async () => {
    const windows = [await signedIn(), await start(), await start()];
    const whoami = async (t) => (await t.call("mcp__p__whoami", {})).text;
    const twins = windows.map(({ workspace, servers }) => testChat({ workspace, mcp: servers }));
    for (let round = 1; round <= 2; round++) {
      server.accessTokens.clear();
      assert.deepEqual(await Promise.all([...windows, ...twins].map(whoami)), Array(6).fill("read"));
      assert.equal(server.grants.length, 1 + round);
    }
  });

  it("asks for a new sign-in when the grant is revoked", async () => {
    const t = await signedIn();
    server.accessTokens.clear();
    server.refreshTokens.clear();
    assert.match((await t.call("mcp__p__whoami", {})).text, /needs sign-in/);
    await t.servers.restart("p", "sign in");
    assert.equal((await t.call("mcp__p__whoami", {})).text, "read");
  });

  it("adds a scope that a tool demands", async () => {
    const t = await signedIn();
    assert.match((await t.call("mcp__p__admin", {})).text, /needs sign-in/);
    await t.servers.restart("p", "sign in");
    assert.equal((await t.call("mcp__p__admin", {})).text, "read write");
  });

  it("adds a scope that the server demands at its start", async () => {
    await signedIn();
    server.adminOnly = true;
    const t = await start();
    assert.equal(t.state("p").status, "needs sign-in", t.state("p").detail);
    await t.servers.restart("p", "sign in");
    assert.equal((await t.call("mcp__p__whoami", {})).text, "read write");
  });

  it("forgets the tokens on signing out", async () => {
    await (await signedIn()).servers.restart("p", "sign out");
    assert.equal((await start()).state("p").status, "needs sign-in");
  });

  it("keeps tokens from another URL under the same name", async () => {
    const t = await signedIn();
    t.servers.configure({ p: { url: `${server.url}?other` } });
    await t.servers.tools();
    assert.equal(t.state("p").status, "needs sign-in");
  });

  it("says that a sign-in was refused", async () => {
    server.refuse = true;
    const t = await start();
    await t.servers.restart("p", "sign in");
    assert.match(t.state("p").detail, /refused \(access_denied\)/);
  });

  it("takes no answer with the wrong state, and stops listening when closed", async () => {
    const t = await start({}, () => {});
    void t.servers.restart("p", "sign in");
    const redirect = new URL(await until(() => opened[0])).searchParams.get("redirect_uri");
    assert.equal((await fetch(`${redirect}?code=c&state=wrong`)).status, 400);
    await t.servers.close();
    await assert.rejects(fetch(redirect));
    assert.deepEqual(server.grants, []);
  });

  it("opens only a web page for a sign-in", async () => {
    server.page = "file:///program";
    const t = await start();
    await t.servers.restart("p", "sign in");
    assert.deepEqual([t.state("p").status, opened], ["failed", []]);
  });

  it("uses a key in the headers in place of OAuth", async () => {
    server.accessTokens.set("made-up", "keyed");
    assert.equal(
      (await (await start({ headers: { Authorization: "Bearer made-up" } })).call("mcp__p__whoami", {})).text,
      "keyed",
    );
    assert.match((await start({ headers: { Authorization: "Bearer wrong" } })).state("p").detail, /401/);
  });

  it("is called in a new session when it has forgotten the old one", async () => {
    const t = await signedIn();
    server.sessions.clear();
    assert.equal((await t.call("mcp__p__whoami", {})).text, "read");
  });

  it("may not send a message past the limit", async () => {
    assert.match((await (await signedIn()).call("mcp__p__whoami", { repeat: 5_100_000 })).text, /more than 20 MB/);
  });

  it("fails with the cause when nothing listens", async () => {
    server.close();
    assert.match((await start()).state("p").detail, /ECONNREFUSED.*\nServer: .*127\.0\.0\.1/);
  });
});
