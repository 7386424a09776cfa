import assert from "node:assert/strict";
import { resolveProvider } from "../../../src/providers";
import { KEY_VARIABLES } from "../../../src/providers/presets";

// Only the pure decision is tested here: nothing is sent to any of these addresses.
const GATEWAY = "https://gateway.test";
const summary = ({ format, baseUrl, model, apiKey }) => [format, baseUrl, model, apiKey];

describe("detection of the provider", () => {
  it("takes the first of the variables in their order, then a stored key", () => {
    const ladder = [
      [{ OLLAMA_BASE_URL: "http://box.test:1", OLLAMA_MODEL: "q" }, ["ollama", "http://box.test:1", "q", undefined]],
      [{ ANTHROPIC_BASE_URL: GATEWAY, ANTHROPIC_MODEL: "m" }, ["chat", `${GATEWAY}/v1`, "m", "a"]],
      [{ ANTHROPIC_API_KEY: "a" }, ["anthropic", "https://api.anthropic.com", "claude-opus-5-6", "a"]],
      [{ ANTHROPIC_AUTH_TOKEN: "t" }, ["anthropic", "https://api.anthropic.com", "claude-opus-5-6", "t"]],
      [{ OPENAI_BASE_URL: "http://llama.test/v1" }, ["chat", "http://llama.test/v1", "", "o"]],
      [{ OPENAI_API_KEY: "o" }, ["responses", "https://api.openai.com/v1", "gpt-6.2-sol", "o"]],
      [{ NVIDIA_API_KEY: "n", NVIDIA_MODEL: "glm" }, ["chat", "https://integrate.api.nvidia.com/v1", "glm", "n"]],
      [{}, ["chat", "https://api.groq.com/openai/v1", "", "g"]],
    ];
    for (const [step, [own, expected]] of ladder.entries()) {
      const env = Object.assign({}, ...ladder.slice(step).map(([variables]) => variables));
      const config = resolveProvider({}, env, { "https://api.groq.com": "g" });
      assert.deepEqual(summary(config), expected);
      assert.match(config.why, new RegExp(Object.keys(own)[0] ?? "stored key"));
    }
    assert.throws(() => resolveProvider({}, { ANTHROPIC_API_KEY: " " }), { kind: "setup" });
  });

  it("speaks Messages at ANTHROPIC_BASE_URL when told to, or when it is Anthropic's own", () => {
    const format = (env) => resolveProvider({}, { ANTHROPIC_API_KEY: "a", ...env }).format;
    assert.equal(format({ ANTHROPIC_BASE_URL: GATEWAY, ANTHROPIC_API_FORMAT: "anthropic" }), "anthropic");
    assert.equal(format({ ANTHROPIC_BASE_URL: "https://api.anthropic.com/" }), "anthropic");
  });

  it("forwards ANTHROPIC_NUM_CTX to a custom address only", () => {
    const env = { ANTHROPIC_API_KEY: "a", ANTHROPIC_NUM_CTX: "8192" };
    const [own, custom] = [env, { ...env, ANTHROPIC_BASE_URL: GATEWAY }].map((one) => resolveProvider({}, one));
    assert.deepEqual([own.contextWindow, own.extraBody], [8192, undefined]);
    assert.deepEqual([custom.contextWindow, custom.extraBody], [8192, { options: { num_ctx: 8192 } }]);
  });

  it("lets a choice and its stored key outrank stray variables", () => {
    const env = { OLLAMA_BASE_URL: "http://box.test", OPENAI_API_KEY: "stray", ANTHROPIC_MODEL: "stray" };
    const config = resolveProvider({ provider: "openai" }, env, { "https://api.openai.com": "stored" });
    assert.deepEqual(summary(config), ["responses", "https://api.openai.com/v1", "gpt-6.2-sol", "stored"]);
  });

  it("gives a key or header only to the origin that it was meant for", () => {
    const env = {
      ANTHROPIC_API_KEY: "a",
      ANTHROPIC_CUSTOM_HEADERS: "X-Team: 7",
      OPENAI_API_KEY: "o",
      OPENAI_ORG_ID: "org",
    };
    const stored = {
      "https://api.anthropic.com": "s",
      "https://gateway.test:8443": "port",
      "http://gateway.test": "plain",
    };
    for (const provider of ["anthropic", "openai", "openai-compatible", "ollama", "groq"]) {
      const { apiKey, headers } = resolveProvider({ provider, baseUrl: GATEWAY }, env, stored);
      assert.deepEqual([apiKey, headers], [undefined, {}]);
    }
    assert.deepEqual(resolveProvider({ provider: "anthropic" }, env).headers, { "x-team": "7" });
    assert.deepEqual(resolveProvider({ provider: "openai" }, env).headers, { "openai-organization": "org" });
    const home = { provider: "anthropic", baseUrl: "https://api.anthropic.com" };
    assert.throws(() => resolveProvider(home, { ...env, ANTHROPIC_BASE_URL: GATEWAY }), { kind: "auth" });
  });

  it("knows a caller's key by its prefix, and does not guess otherwise", () => {
    const env = { OPENAI_BASE_URL: GATEWAY };
    assert.deepEqual(summary(resolveProvider({ apiKey: "sk-ant-x" }, env)).slice(0, 2), [
      "anthropic",
      "https://api.anthropic.com",
    ]);
    assert.equal(resolveProvider({ apiKey: "gsk_x" }, env).provider, "groq");
    assert.throws(() => resolveProvider({ apiKey: "x" }, env), /Name the provider/);
  });

  it("says what is wrong with an option, without quoting a secret", () => {
    const bad = [
      [{ provider: "openai-compatible" }, /needs a base URL/],
      [{ baseUrl: "localhost:8080" }, /http:\/\/ or https:\/\//],
      [{ baseUrl: "https://me:secret@gateway.test" }, /cannot hold a password/],
      [{ provider: "groq" }, /Groq needs an API key/],
      [{ provider: "groq", apiKey: "secret\u2026" }, /Copy it again/],
      [{ client: {} }, /Anthropic or an OpenAI client/],
    ];
    for (const [options, words] of bad) {
      assert.throws(
        () => resolveProvider(options, {}),
        ({ message }) => words.test(message) && !message.includes("secret"),
      );
    }
  });

  it("lists every variable that it takes a key from", () => {
    for (const name of [
      "ANTHROPIC_API_KEY",
      "ANTHROPIC_AUTH_TOKEN",
      "OPENAI_API_KEY",
      "NVIDIA_API_KEY",
      "GROQ_API_KEY",
    ]) {
      assert.ok(KEY_VARIABLES.includes(name), name);
    }
  });
});
