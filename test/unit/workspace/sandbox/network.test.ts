import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import dns from "node:dns/promises";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { mock } from "node:test";
import { sandboxed } from "../../../support/sandbox";
import { freePort } from "../../../support/serve";
import { tempFolder } from "../../../support/temp";
import { until } from "../../../support/until";

const files = {
  "serve.js": `require("http").createServer((_, r) => r.end(process.argv[3])).listen(process.argv[2], "localhost");`,
  "get.js": `require("http").get(process.argv[2], (reply) => reply.on("data", (text) => console.log(String(text))))
    .on("error", () => console.log("no connection"));`,
  // What a client of a proxy sends: `node proxied.js GET http://host/` or `node proxied.js CONNECT host:port`.
  "proxied.js": `const [method, path] = process.argv.slice(2);
    const request = require("http").request(process.env.HTTP_PROXY, { method, path }).end();
    request.on("response", (reply) => reply.pipe(process.stdout));
    request.on("connect", (reply, socket, head) => {
      process.stdout.write(reply.statusCode + "\\n" + head);
      socket.on("error", () => {}).end("GET /tunnelled HTTP/1.0\\r\\n\\r\\n").pipe(process.stdout);
    });`,
};

describe("the sandbox's network", () => {
  const { chat, server, world } = sandboxed();
  const reasons = ({ asked }) => asked.map(({ reason }) => /connect to ([\w.:-]*\w)/.exec(reason)?.[1]);
  const page = async (port) => (await fetch(`http://127.0.0.1:${port}`, { headers: { connection: "close" } })).text();
  afterEach(() => mock.restoreAll());

  it("does not reach our server when the user denies its port", async () => {
    const { port, seen } = await server();
    const made = chat({ files });
    const { text } = await made.sh(
      `node get.js http://localhost:${port}; node proxied.js GET http://127.0.0.1:${port}/`,
    );
    assert.match(text, new RegExp(`^no connection.*blocked a connection to localhost:${port}\\. The user denied`, "s"));
    assert.deepEqual([seen, reasons(made)], [[], [`localhost:${port}`]]);
  });

  it("asks once for a local port while the command waits, even past its timeout", async () => {
    const { port } = await server();
    const answer = () => new Promise((resolve) => setTimeout(resolve, 2000, { choice: "allow" }));
    const made = chat({ files, answer });
    const get = `node get.js http://127.0.0.1:${port}`;
    assert.equal((await made.sh(get, { timeout: 2000 })).text, "hello\n");
    assert.equal((await made.sh(get)).text, "hello\n");
    assert.deepEqual(reasons(made), [`localhost:${port}`]);
  });

  it("asks once for each host, and Always Allow holds in the next chat", async () => {
    const { env, seen } = await world();
    const answer = ({ reason }) => ({ choice: reason.includes("good.test") ? "always" : "deny" });
    const made = chat({ files, env, answer });
    const { text } = await made.sh(
      "node proxied.js GET http://good.test/a & node proxied.js GET http://good.test/a; wait; " +
        "node proxied.js CONNECT good.test:443; node proxied.js GET http://bad.test/; node proxied.js CONNECT bad.test:443",
    );
    assert.match(text, /^hellohello200\n.*helloThe user denied.*403\n.*connection to bad\.test/s);
    assert.deepEqual(
      [reasons(made), seen],
      [
        ["good.test", "bad.test"],
        ["http://good.test/a", "http://good.test/a", "/tunnelled"],
      ],
    );
    const next = chat({ files, env, rules: made.settings.permissions });
    assert.deepEqual([(await next.sh("node proxied.js GET http://good.test/")).text, next.asked], ["hello", []]);
  });

  it("looks a name up only once it is allowed, and asks again if it leads to this machine", async () => {
    const { port, seen } = await server();
    const lookup = mock.method(dns, "lookup", async () => [{ address: "127.0.0.1", family: 4 }]);
    const command = `node proxied.js CONNECT made-up.test:${port}`;
    assert.match((await chat({ files }).sh(command)).text, /^403/);
    assert.equal(lookup.mock.callCount(), 0);
    const made = chat({ files, answer: { choice: "allow" } });
    assert.match((await made.sh(command)).text, /^200\n.*hello$/s);
    assert.deepEqual([reasons(made), seen], [["made-up.test", `localhost:${port}`], ["/tunnelled"]]);
  });

  it("withdraws its question on Stop, and asks again the next time", async () => {
    const { port, seen } = await server();
    const made = chat({ files, answer: "wait" });
    const result = made.sh(`node get.js http://localhost:${port}`);
    await until(() => made.chat.requests.length > 0);
    await made.chat.stop();
    assert.deepEqual([(await result).status, made.chat.requests, seen], ["stopped", [], []]);
    const again = made.sh(`node get.js http://localhost:${port}`);
    made.chat.answer((await until(() => made.chat.requests[0])).id, { choice: "allow" });
    assert.equal((await again).text, "hello\n");
  });

  it("holds a background job's connection until a call can ask", async () => {
    const { env } = await world();
    const made = chat({ files, env, answer: { choice: "allow" } });
    await made.sh("sleep 0.4; node proxied.js GET http://late.test/", { run_in_background: true });
    const { text } = await made.call("Job", { id: made.chat.jobs.list()[0].id, wait: 20_000 });
    assert.match(text, /^hello\n.*exited with code 0/);
    assert.deepEqual(reasons(made), ["late.test"]);
  });

  it("gives each chat its own ports, for its later commands and for the user's browser", async () => {
    const port = await freePort();
    const [one, two] = [chat({ files }), chat({ files })];
    await one.sh(`node serve.js ${port} one`, { run_in_background: true });
    assert.equal(await until(() => page(port)), "one");
    let said = (await two.sh(`node serve.js ${port} two`, { run_in_background: true })).text;
    const moved = await until(async () => {
      said += (await two.call("Job", { id: two.chat.jobs.list()[0].id })).text;
      return /the user at localhost:(\d+)/.exec(said)?.[1];
    });
    assert.equal(await page(moved), "two");
    assert.equal((await one.sh(`node get.js http://localhost:${port}`)).text, "one\n");
    assert.equal((await two.sh(`node get.js http://localhost:${port}`)).text, "two\n");
    assert.deepEqual([one.asked, two.asked], [[], []]);

    await one.chat.jobs.stop(one.chat.jobs.list()[0].id);
    await until(() =>
      page(port).then(
        () => false,
        (error) => error.cause.code === "ECONNREFUSED",
      ),
    );
  });

  it("installs from an npm registry with one question", async () => {
    const source = tempFolder({
      "package.json": '{"name":"tiny","version":"1.0.0"}',
      "index.js": "console.log('tiny')",
    });
    execFileSync("tar", ["czf", "../tiny.tgz", "--transform", "s,^,package/,", "package.json", "index.js"], {
      cwd: source,
    });
    const version = { name: "tiny", version: "1.0.0", dist: { tarball: "http://registry.test/tiny.tgz" } };
    const listing = JSON.stringify({ name: "tiny", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } });
    const tarball = readFileSync(join(source, "../tiny.tgz"));
    const { env } = await world(({ url }, response) => response.end(url.endsWith(".tgz") ? tarball : listing));
    const npmrc = "registry=http://registry.test/\naudit=false\nupdate-notifier=false\n//other.test/:_authToken=hush\n";
    const made = chat({ files: { "package.json": "{}", ".npmrc": npmrc }, env, answer: { choice: "allow" } });
    assert.match((await made.sh("npm install tiny && node -e 'require(`tiny`)'")).text, /added 1 package.*tiny\n$/s);
    assert.deepEqual(reasons(made), ["registry.test"]);
  });
});
