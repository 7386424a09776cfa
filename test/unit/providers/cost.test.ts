import assert from "node:assert/strict";
import { total } from "../../../src/agent/cost";
import { resolveProvider } from "../../../src/providers";
import { costOf } from "../../../src/providers/prices";

const usage = { input: 2000, output: 500, cacheRead: 8000, cacheWrite: 0 };
const cost = (options, used = usage, reported = undefined) =>
  costOf(resolveProvider({ apiKey: "made-up", ...options }, {}), used, reported);

describe("cost", () => {
  it("prices cached tokens apart, as an estimate, and lets the provider's figure win", () => {
    const options = { provider: "groq", model: "m", prices: { m: { input: 2, cacheRead: 0.2, output: 8 } } };
    assert.deepEqual(cost(options), { usd: 0.0096, basis: "estimated" });
    assert.deepEqual(cost(options, usage, 0.5), { usd: 0.5, basis: "reported" });
  });

  it("knows the default models, dated ids and the step for long prompts", () => {
    assert.equal(cost({ provider: "anthropic" }, { ...usage, cacheWrite: 1000 }).usd, 0.0246);
    assert.equal(cost({ provider: "anthropic", model: "claude-haiku-4-5-20251001" }).usd, 0.0053);
    assert.equal(cost({ provider: "openai" }).usd, 0.0098);
    assert.equal(cost({ provider: "openai" }, { ...usage, cacheRead: 300_000 }).usd, 0.0755);
  });

  it("calls a local model free, but not one that only passes through this machine", () => {
    const basis = (provider, baseUrl, model) => cost({ provider, baseUrl, model, apiKey: "" }).basis;
    assert.equal(basis("ollama", "http://box.test", "qwen3:8b"), "free");
    assert.equal(basis("openai-compatible", "http://localhost:1", "openai/gpt-oss-20b"), "free");
    assert.equal(basis("openai-compatible", "http://localhost:1", "claude-opus-5-5"), "estimated");
    assert.equal(basis("openai-compatible", "http://localhost:1", "claude-opus-9"), "unknown");
    assert.equal(basis("ollama", "http://localhost:1", "gpt-oss:120b-cloud"), "unknown");
    assert.equal(basis("openai-compatible", "https://host.test", "openai/gpt-oss-20b"), "unknown");
    assert.equal(basis("vscode", "", "copilot/gpt-5"), "unknown");
  });

  it("prices a hosted model behind a gateway on this machine, and calls none free that needs a key", () => {
    const through = (model, apiKey = "made-up") =>
      cost({ provider: "openai-compatible", baseUrl: "http://localhost:1", model, apiKey });
    const direct = cost({ provider: "openai", model: "gpt-4o" });
    for (const model of ["openai/gpt-4o", "azure/eu/gpt-4o"]) assert.deepEqual(through(model, ""), direct);
    assert.equal(through("anthropic/claude-haiku-4-5-20251001").usd, 0.0053);
    assert.equal(through("deepseek/deepseek-chat").basis, "unknown");
    assert.equal(through("my-alias").basis, "unknown");
  });

  it("makes a sum as certain as its least certain part", () => {
    const sum = (...bases) => total(bases.map((basis) => ({ usage, cost: { usd: 1, basis } })));
    assert.deepEqual(sum("reported", "estimated", "free").cost, { usd: 3, basis: "estimated" });
    assert.deepEqual(sum("unknown", "reported"), {
      usage: { input: 4000, output: 1000, cacheRead: 16_000, cacheWrite: 0 },
      cost: { usd: 2, basis: "unknown" },
    });
  });
});
