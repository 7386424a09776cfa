import assert from "node:assert/strict";
import { testChat } from "../../support/chat";

describe("the mode after a plan is approved", () => {
  const cases = [
    ["auto", [], "allow", "auto"],
    ["default", ["auto"], "always", "auto"],
    ["auto", ["default"], "allow", "default"],
    ["bypassPermissions", [], "always", "acceptEdits"],
  ];
  for (const [mode, chosen, choice, expected] of cases) {
    it(`is ${expected} after ${[mode, ...chosen].join(" and ")}, with the answer ${choice}`, async () => {
      const { chat, call } = testChat({ mode, answer: { choice } });
      for (const each of [...chosen, "plan"]) chat.setMode(each);
      await call("ExitPlanMode", { plan: "Do it." });
      assert.equal(chat.mode, expected);
      await chat.close();
    });
  }
});
