import assert from "node:assert/strict";
import released from "../../fixtures/version-1/rules.json";
import { closeServers } from "../../support/mcp/chat";
import { placed, verdictsOn } from "../../support/released-rules";

function keepsItsMeaning(title, fixture) {
  it(title, async () => {
    const { folder, policy, calls } = placed(fixture);
    const verdictOn = verdictsOn(folder, policy);
    const judged = [];
    for (const { tool, input } of calls) judged.push({ tool, input, verdict: await verdictOn(tool, input) });
    assert.deepEqual(judged, calls);
  });
}

describe("permission rules of version 1", () => {
  afterEach(closeServers);

  describe("that Always Allow stored", () => {
    for (const { allowRules, calls } of released.alwaysAllow) {
      keepsItsMeaning(allowRules.join(", "), { policy: { allow: allowRules }, calls });
    }
  });

  describe("in the documented forms", () => {
    for (const fixture of released.documented) keepsItsMeaning(JSON.stringify(fixture.policy), fixture);
  });
});
