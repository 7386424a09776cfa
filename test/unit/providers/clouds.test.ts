import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../../scripts/project";
import { createProvider, resolveProvider } from "../../../src/providers";
import { call, modelServer } from "../../support/model-server";
import { FROM_SOURCE, startProgram } from "../../support/program";
import { ask, FORMATS, providerFor } from "../../support/provider";
import { tempFolder, writeFiles } from "../../support/temp";

const { signal } = new AbortController();
const refused = (message, status = 401) => ({ error: { status, message } });
const keyHeaders = ({ headers }) => ["authorization", "x-api-key"].filter((name) => name in headers).join();

describe("clouds and gateways", () => {
  let server;
  beforeEach(async () => {
    server = await modelServer({ key: false });
  });
  afterEach(async () => {
    await server.close();
    assert.deepEqual(server.rejected, []);
  });
  const apiKey = "made-up-key";

  for (const [provider, model, path, header] of [
    ["bedrock", undefined, "/anthropic/v1/messages", "x-api-key"],
    ["foundry", undefined, "/anthropic/v1/messages", "x-api-key"],
    ["azure", "gpt-6.2-sol", "/openai/v1/responses", "authorization"],
  ]) {
    it(`reaches ${provider} at its own path, with one header and no list of models`, async () => {
      server.routes[path] = async (response, body) => {
        const answer = await fetch(server.url + path.replace(/^\/\w+/, ""), {
          method: "POST",
          body: JSON.stringify(body),
        });
        response.writeHead(200, { "content-type": "text/event-stream" }).end(await answer.text());
      };
      server.script("Hi");
      const cloud = createProvider(resolveProvider({ provider, model, baseUrl: server.url, apiKey }, {}));
      assert.deepEqual(await cloud.models(signal), [{ id: cloud.model }]);
      const { text, cost } = await ask(cloud);
      assert.deepEqual([text, cost.basis], ["Hi", "estimated"]);
      assert.ok((await cloud.info(signal)).contextWindow >= 1_000_000);
      assert.deepEqual(server.seen.filter((seen) => seen.path === path).map(keyHeaders), [header]);
    });
  }

  it("takes a missing deployment for a missing model, and not for a wrong address", async () => {
    server.script({
      error: { status: 404, body: { error: { code: "DeploymentNotFound", message: "It does not exist" } } },
    });
    const azure = providerFor(server, "responses", { provider: "azure", baseUrl: `${server.url}/v1` });
    await assert.rejects(ask(azure), { kind: "model" });
  });

  it("gives a cloud's key variable only to that cloud", () => {
    const keyAt = (baseUrl) => resolveProvider({ provider: "azure", baseUrl }, { AZURE_OPENAI_API_KEY: apiKey }).apiKey;
    assert.equal(keyAt("https://mine.openai.azure.com"), apiKey);
    assert.equal(keyAt("https://mine.openai.azure.com.example"), undefined);
    assert.throws(() => keyAt(""), /needs a base URL, such as https:\/\/\{resource\}/);
  });

  it("finds the one header that a gateway reads, and keeps to it", async () => {
    server.always(({ headers }) => (headers.authorization ? "Hi" : refused("Missing bearer token")));
    const provider = providerFor(server, "anthropic", { apiKey });
    for (const _ of [1, 2]) assert.equal((await ask(provider)).text, "Hi");
    assert.deepEqual(server.requests.map(keyHeaders), ["x-api-key", "authorization", "authorization"]);
  });

  it("names the workspace of a key that spans several, and says how when none is named", async () => {
    server.always(
      ({ headers }) => headers["anthropic-workspace-id"] ?? refused("anthropic-workspace-id is required", 400),
    );
    const env = { ...server.env, ANTHROPIC_WORKSPACE_ID: "wrkspc_a" };
    assert.equal((await ask(createProvider(resolveProvider({}, env)))).text, "wrkspc_a");
    assert.equal((await ask(providerFor(server, "anthropic", { anthropicWorkspace: "wrkspc_b" }))).text, "wrkspc_b");
    await assert.rejects(ask(providerFor(server, "anthropic")), /Set anthropicWorkspace/);
  });

  describe("apiKeyCommand", () => {
    let folder, apiKeyCommand;
    beforeEach(() => {
      folder = tempFolder({ runs: "" }).replaceAll("\\", "/");
      apiKeyCommand = `echo run >> '${folder}/runs'; echo "short-lived-$(grep -c run '${folder}/runs')"`;
    });
    const runs = () => readFileSync(join(folder, "runs"), "utf8").split("\n").length - 1;

    for (const format of Object.keys(FORMATS)) {
      it(`runs once for ${format}, and once more when requests are refused together`, async () => {
        let good = "Bearer short-lived-1";
        server.always(({ headers }) => (headers.authorization === good ? "Hi" : refused("Expired")));
        const provider = providerFor(server, format, { apiKeyCommand });
        await Promise.all([ask(provider), ask(provider.withModel("other"))]);
        assert.equal(runs(), 1);
        good = "Bearer short-lived-2";
        await Promise.all([ask(provider), ask(provider), ask(provider)]);
        assert.equal(runs(), 2);
      });
    }

    it("gives up after one renewal, and quotes no token", async () => {
      server.always(({ headers }) => refused(`${headers.authorization} is wrong`));
      const failing = ask(providerFor(server, "chat", { apiKeyCommand }));
      await assert.rejects(failing, /the token from the apiKeyCommand \(401\): Bearer \[key\] is wrong/);
      assert.equal(server.requests.length, 2);
    });

    it("says why a command gave no token, also at a renewal, and sends nothing in its place", async () => {
      const use = (apiKeyCommand) => ask(providerFor(server, "anthropic", { apiKeyCommand }));
      await assert.rejects(use("echo secret; echo 'Log in, secret' >&2; exit 3"), /ended with 3\. Log in, …$/);
      for (const command of ["true", "echo Warning; echo secret"])
        await assert.rejects(use(command), /nothing else\.$/);
      assert.deepEqual(server.seen, []);
      server.script(refused("Expired"));
      await assert.rejects(use(`[ ! -s '${folder}/runs' ] && { ${apiKeyCommand}; }`), /ended with 1/);
    });

    it("is not sent to a provider that a stray key chose", () => {
      assert.throws(() => resolveProvider({ apiKeyCommand }, { NVIDIA_API_KEY: apiKey }), /Name the provider/);
    });

    it("works in the terminal, outside the project, and its token reaches no command, event or log", async () => {
      const [cwd, home] = [tempFolder({ token: "the-project's" }), tempFolder()];
      writeFiles(home, { token: "short-lived-token" });
      server.script(call("Bash", { command: "env" }), "Done.");
      const args = ["-p", "Go", "--json", "--allow", "Bash", "--api-key-command", "cat token"];
      const env = { ...server.env, HOME: home, USERPROFILE: home, XDG_STATE_HOME: folder, NODE_DEBUG: "ask-agent" };
      const program = [...FROM_SOURCE, join(ROOT, "src/cli/main.ts"), ...args];
      const { code, stdout, stderr } = await startProgram(process.execPath, program, { cwd, env, input: "" }).ended;
      assert.deepEqual([code, server.last.headers.authorization], [0, "Bearer short-lived-token"]);
      assert.match(server.last.results[0].text, /PATH=/);
      assert.doesNotMatch(stdout + stderr + JSON.stringify(server.last.body), /short-lived/);
    });
  });
});
