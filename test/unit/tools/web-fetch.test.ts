import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { fetchPage, webFetchTool } from "../../../src/tools/web-fetch";
import { reachOf } from "../../../src/tools/web-reach";
import { testChat } from "../../support/chat";
import { until } from "../../support/until";

describe("the reach of an address", () => {
  const cases = {
    public: ["example.com", "example.com.", "8.8.8.8", "172.32.0.1", "[2606:4700::1111]", "localhost.example.com"],
    local: [
      ...["localhost", "LOCALHOST.", "app.localhost", "printer.local", "intranet", "127.0.0.1", "0.0.0.0"],
      ...["2130706433", "0x7f.1", "10.1.2.3", "172.31.255.255", "192.168.0.1", "100.64.0.1"],
      ...["[::1]", "[::]", "[fd12::1]", "[::ffff:127.0.0.1]", "[64:ff9b::10.0.0.1]"],
    ],
    forbidden: [
      ...["169.254.169.254", "0xa9fea9fe", "[::ffff:169.254.169.254]", "[64:ff9b::a9fe:a9fe]", "[fe80::1]"],
      ...["metadata.google.internal.", "[fd00:ec2::254]", "100.100.100.200", "224.0.0.1", "255.255.255.255"],
    ],
  };
  for (const [reach, hosts] of Object.entries(cases)) {
    it(`knows ${reach} hosts in any spelling`, () => {
      for (const host of hosts) assert.equal(reachOf(new URL(`http://${host}/`).hostname), reach, host);
    });
  }

  it("judges a name by the worst address that it resolves to", () => {
    assert.equal(reachOf("example.com", ["8.8.8.8", "2606:4700::1111"]), "public");
    assert.equal(reachOf("example.com", ["8.8.8.8", "10.0.0.1"]), "local");
    assert.equal(reachOf("example.com", ["10.0.0.1", "169.254.169.254"]), "forbidden");
    assert.equal(reachOf("intranet", ["fe80::1%eth0"]), "forbidden");
  });
});

describe("WebFetch", () => {
  let server;
  let base;
  let other;
  let seen;
  const send =
    (type, body, status = 200) =>
    (response) =>
      response.writeHead(status, { "content-type": type }).end(body);
  const redirect = (location) => (response) => response.writeHead(302, { location: location() }).end();
  const routes = {
    "/docs/page": send(
      "text/html",
      "<style>p{color:red}</style><script>secret()</script><h1>Title</h1><p>See <a href='next'>more</a>, <a href='/top'>top</a>.</p>",
    ),
    "/latin": send("text/plain; charset=iso-8859-1", Buffer.from("caf\xe9", "latin1")),
    "/json": send("application/problem+json", '{"a":"<b>"}'),
    "/long": send("text/html", `${"<p>Some words that fill a line of the page.</p>".repeat(4000)}<p>The end</p>`),
    "/paragraph": send("text/html", `<p>${"a &amp; b ".repeat(200_000)}<b>end</b>`),
    "/huge": send("text/plain", "x".repeat(5_000_001)),
    "/image": send("image/png", "x"),
    "/gone": send("text/plain", "No such page", 404),
    "/near": redirect(() => "/latin"),
    "/far": redirect(() => `${other}/latin`),
    "/loop": redirect(() => "/loop"),
    "/file": redirect(() => "file:///nowhere"),
    "/stall": (response) => response.writeHead(200).write("a"),
  };

  before(async () => {
    server = createServer((request, response) => {
      seen.push(`http://${request.headers.host}${request.url}`);
      routes[request.url](response);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    base = `http://127.0.0.1:${server.address().port}`;
    other = `http://localhost:${server.address().port}`;
  });
  beforeEach(() => {
    seen = [];
  });
  after(() => server.close().closeAllConnections());
  const get = (path, input = {}) => testChat().call("WebFetch", { url: base + path, ...input });

  it("takes at most 400 bytes of a request", () => {
    assert.ok(JSON.stringify(webFetchTool).length <= 400, JSON.stringify(webFetchTool));
  });

  it("gives all of a paragraph of 2 MB", async () => {
    const page = await fetchPage(new URL(`${base}/paragraph`), { signal: new AbortController().signal });
    assert.ok(page.text === `${"a & b ".repeat(200_000)}**end**`);
  });

  it("gives a page as Markdown with whole links and no scripts", async () => {
    assert.equal((await get("/docs/page")).text, `# Title\n\nSee [more](${base}/docs/next), [top](${base}/top).`);
  });

  it("gives other text as it is, in its own character set", async () => {
    assert.equal((await get("/latin")).text, "café");
    assert.equal((await get("/json")).text, '{"a":"<b>"}');
  });

  it("gives a long page in parts that add up", async () => {
    let text = "";
    for (let offset = 0; offset >= 0; ) {
      const [part, next = -1] = (await get("/long", { offset })).text.split(/\n\n\[\d+ characters.* offset (\d+)\.\]$/);
      text += part;
      offset = Number(next);
    }
    assert.ok(seen.length > 1);
    assert.equal(text, `${"Some words that fill a line of the page.\n\n".repeat(4000)}The end`);
  });

  for (const [path, why] of Object.entries({
    "/huge": /larger than 5 MB/,
    "/image": /image\/png, not text/,
    "/gone": /HTTP 404\nNo such page/,
    "/loop": /redirects more than 5 times/,
    "/file": /not an http or https URL/,
  })) {
    it(`says why ${path} failed`, async () => {
      const { status, text } = await get(path);
      assert.equal(status, "error");
      assert.match(text, why);
    });
  }

  it("refuses a URL with a user name before asking", async () => {
    const { call, asked } = testChat();
    assert.match((await call("WebFetch", { url: base.replace("//", "//localhost@") })).text, /user name/);
    assert.deepEqual([asked, seen], [[], []]);
  });

  it("sends nothing when denied", async () => {
    const { status } = await testChat({ answer: { choice: "deny" } }).call("WebFetch", { url: `${base}/latin` });
    assert.deepEqual([status, seen], ["denied", []]);
  });

  it("asks once for a host, and again on a redirect to another", async () => {
    const { call, asked } = testChat({ answer: () => ({ choice: asked.length === 1 ? "always" : "deny" }) });
    assert.equal((await call("WebFetch", { url: `${base}/near` })).text, `Redirected to ${base}/latin\n\ncafé`);
    assert.equal((await call("WebFetch", { url: `${base}/far` })).status, "denied");
    assert.equal(asked.length, 2);
    assert.equal(asked[1].detail, `${other}/latin\nRedirected from ${base}/far`);
    assert.deepEqual(seen, [`${base}/near`, `${base}/latin`, `${base}/far`]);
  });

  it("follows an allowed redirect to another host", async () => {
    assert.equal((await get("/far")).text, `Redirected to ${other}/latin\n\ncafé`);
  });

  it("does not let a rule for the whole web cover this machine", async () => {
    const { call } = testChat({ mode: "dontAsk", rules: { allow: ["WebFetch"] } });
    assert.deepEqual([(await call("WebFetch", { url: `${base}/latin` })).status, seen], ["denied", []]);
  });

  it("gives up on a page that stalls", async () => {
    const context = { signal: new AbortController().signal, authorize: assert.fail };
    await assert.rejects(fetchPage(new URL(`${base}/stall`), context, 50), /took more than 0.05 s/);
  });

  it("ends on Stop", async () => {
    const { call, chat } = testChat();
    const result = call("WebFetch", { url: `${base}/stall` });
    await until(() => seen.length > 0);
    chat.stop();
    assert.equal((await result).status, "stopped");
  });
});
