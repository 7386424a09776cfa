import assert from "node:assert/strict";
import released from "../../fixtures/version-1/rules.json";
import { closeServers } from "../../support/mcp/chat";
import { placed, verdictsOn } from "../../support/released-rules";

/** These only read, so they now need no rule. No rule has come to cover them, though. */
const NOW_UNASKED = /^(git show$|grep |echo )/;

function keepsItsMeaning(title, fixture) {
  it(title, async () => {
    const { folder, policy, calls } = placed(fixture);
    const verdictOn = verdictsOn(folder, policy);
    // Where the workspace sets the environment, no command runs without a rule.
    const byRulesAlone = verdictsOn(folder, policy, { workspaceSetsEnv: true });
    const withSandbox = verdictsOn(folder, policy, { sandbox: true });
    const judged = [];
    for (const { tool, input, verdict } of calls) {
      const judge = NOW_UNASKED.test(input.command ?? "") ? byRulesAlone : verdictOn;
      judged.push({ tool, input, verdict: await judge(tool, input) });
      if (tool === "Bash" && verdict !== "ask") assert.equal(await withSandbox(tool, input), verdict, input.command);
    }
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
