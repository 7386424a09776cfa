import assert from "node:assert/strict";
import { nodeHost } from "../../../src/node/host";
import { testChat } from "../../support/chat";
import { call, modelServer } from "../../support/model-server";
import { tempFolder } from "../../support/temp";

const FILES = {
  "AGENTS.md": "MARK root",
  "sub/CLAUDE.md": "MARK nested",
  "sub/a": "",
  ".claude/skills/s/SKILL.md": "MARK skill",
  ".claude/commands/own.md": "MARK prompt",
};

describe("a folder's instructions, skills and prompt files", () => {
  it("take effect only once it is trusted", async () => {
    const model = await modelServer();
    let trusted = false;
    const { chat } = testChat({ model, host: { ...nodeHost([tempFolder(FILES)]), trusted: () => trusted } });
    const inEffect = async () => {
      model.script(call("Read", { file_path: "sub/a" }), "Done.");
      await chat.send("Go");
      return JSON.stringify([model.last.body, await chat.commands()])
        .match(/MARK \w+/g)
        ?.sort();
    };
    assert.equal(await inEffect(), undefined);
    trusted = true;
    assert.deepEqual(await inEffect(), ["MARK nested", "MARK prompt", "MARK root", "MARK skill", "MARK skill"]);
    await model.close();
  });
});
