import assert from "node:assert/strict";
import { testChat } from "../../support/chat";
import { modelServer } from "../../support/model-server";

describe("warming a local server", () => {
  let model;
  before(async () => {
    model = await modelServer({ model: "tiny", key: false });
  });
  afterEach(() => model.reset());
  after(() => model.close());

  function chatOn(n_params, more = {}) {
    const listing = JSON.stringify({ data: [{ id: "tiny", meta: { n_params } }] });
    model.routes["/v1/models"] = (response) => response.setHeader("content-type", "application/json").end(listing);
    model.always('{"kind": "question"}');
    return testChat({
      model: { env: {} },
      provider: { provider: "openai-compatible", baseUrl: model.url, model: "tiny", ...more },
    });
  }

  for (const size of [3e9, 3e10]) {
    it(`sends the start of the first request for ${size / 1e9}B parameters, once, and stores nothing`, async () => {
      const { chat, events } = chatOn(size);
      await Promise.all([chat.warm(), chat.warm()]);
      assert.deepEqual([model.requests.length, events], [1, []]);
      await chat.send("Hello");
      await chat.close();
      const [warm, first] = model.requests;
      assert.deepEqual([warm.body.messages[0], warm.body.tools], [first.body.messages[0], first.body.tools]);
      if (size === 3e9) assert.equal(`${warm.text}Hello`, first.text);
    });
  }

  it("asks nothing of a server that may bill", async () => {
    const { chat } = chatOn(3e9, { apiKey: "made-up-key" });
    await chat.warm();
    await chat.close();
    assert.deepEqual(model.seen, []);
  });
});
