import assert from "node:assert/strict";
import { modelServer } from "../../support/model-server";
import { ask, FORMATS, providerFor } from "../../support/provider";

const PAGE =
  "<!DOCTYPE html>\n<html><head><title>502 Bad Gateway</title></head><body><img src=image.png></body></html>";

for (const format of Object.keys(FORMATS)) {
  describe(`the cause of a refusal, in the ${format} format`, () => {
    let server;
    before(async () => {
      server = await modelServer({ key: false });
    });
    afterEach(() => server.reset());
    after(() => server.close());

    async function refusal(error, apiKey = "made-up-key") {
      server.script({ error });
      const { kind, message } = await ask(providerFor(server, format, { apiKey })).catch((thrown) => thrown);
      return `${kind}: ${message.replace(/^.*?:\d+ /, "")}`;
    }
    const coded = (status, error) => ({ status, body: { error: { message: "No", ...error } } });

    it("tells a model that is not allowed from a wrong key, and both from no key", async () => {
      assert.equal(
        await refusal({ status: 403, message: "Project p does not have access to model m" }),
        "model: does not give your account access to this model or request (403): Project p does not have access to model m",
      );
      assert.match(
        await refusal({ status: 403, message: "Authorization failed" }),
        /^auth: did not accept the API key/,
      );
      assert.match(await refusal({ status: 401 }), /^auth: did not accept the API key/);
      for (const status of [401, 403])
        assert.match(await refusal({ status }, ""), /^auth: needs an API key, and none is set/);
    });

    it("goes by the code before the status, and by the status before the words", async () => {
      const spent = { type: "rate_limit_error", details: { error_code: "enforced_spend_limit_reached" } };
      assert.match(await refusal(coded(429, spent)), /^billing: .* spending limit/);
      assert.match(await refusal(coded(429, { code: "insufficient_quota" })), /^billing: needs credit/);
      assert.match(await refusal(coded(400, { code: "context_length_exceeded", message: "An image" })), /^overflow/);
      assert.match(await refusal({ status: 503, message: "The model is not loaded; no image" }), /^busy/);
      assert.match(await refusal({ status: 429, message: "Your context length is limited" }), /^busy: is limiting/);
    });

    it("says how long a rate limit lasts", async () => {
      const limited = (seconds) => refusal({ status: 429, message: "Slow", headers: { "retry-after": seconds } });
      assert.equal(await limited("7"), "busy: is limiting your rate, and asks you to wait 7 s (429): Slow");
      assert.match(await limited("5400"), /wait 1 h 30 min/);
    });

    it("gives a web page's title and none of its markup, and nothing for no body", async () => {
      for (const [status, body, expected] of [
        [502, PAGE, "is busy or failing (502): 502 Bad Gateway"],
        [502, `<?xml version="1.0"?>\n<!-- proxy -->\n${PAGE}`, "is busy or failing (502): 502 Bad Gateway"],
        [500, "<html><body><img src=image.png></body></html>", "is busy or failing (500)."],
        [503, "", "is busy or failing (503)."],
      ] as const) {
        for (const path of ["/v1/messages", "/v1/chat/completions", "/v1/responses", "/api/chat"])
          server.routes[path] = (response) => response.writeHead(status, { "content-type": "text/html" }).end(body);
        assert.equal(await refusal({}), `busy: ${expected}`);
      }
    });
  });
}

describe("Ollama's list of models", () => {
  it("leaves out those that cannot chat, whether or not the list says what each can do", async () => {
    const server = await modelServer({ key: false });
    const models = [
      { name: "minilm" },
      { name: "bge", capabilities: ["embedding"] },
      { name: "qwen" },
      { name: "odd" },
    ];
    const capabilities = { minilm: ["embedding"], qwen: ["completion"] };
    server.routes["/api/tags"] = (response) => response.end(JSON.stringify({ models }));
    server.routes["/api/show"] = (response, { model }) =>
      response.writeHead(capabilities[model] ? 200 : 500).end(JSON.stringify({ capabilities: capabilities[model] }));
    const listed = await providerFor(server, "ollama").models(new AbortController().signal);
    await server.close();
    assert.deepEqual(
      listed.map(({ id }) => id),
      ["qwen", "odd"],
    );
  });
});
