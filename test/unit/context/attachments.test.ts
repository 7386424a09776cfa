import assert from "node:assert/strict";
import { textOf } from "../../../src/agent/events";
import { attachPlace, requireAttachable } from "../../../src/context/attachments";
import { locate } from "../../../src/files/paths";
import { testChat } from "../../support/chat";

describe("attachments", () => {
  let t;
  beforeEach(() => {
    t = testChat({ files: { "src/b.ts": "two\n", "src/a.ts": "one\n", ".env": "KEY=made-up\n" } });
  });
  afterEach(() => t.chat.close());
  const placeOf = (path) => locate(t.workspace.files, path);
  const attached = async (path) =>
    textOf(
      (await attachPlace(t.workspace, path, await placeOf(path), { contextWindow: 100_000, vision: true })).content,
    );

  it("show a file as Read does and a folder as its paths, and name what is gone", async () => {
    assert.match(await attached("src/a.ts"), /attached src\/a\.ts:\n\s+1\tone/);
    assert.equal(await attached("src"), "The files in src/:\na.ts\nb.ts");
    await assert.rejects(attached("gone.ts"), /gone\.ts no longer exists/);
  });

  it("take a secret file that the user names, unless a rule denies it", async () => {
    const place = await placeOf(".env");
    const check = (deny) => () => requireAttachable(t.workspace, { allow: [], ask: [], deny }, place);
    assert.doesNotThrow(check([]));
    assert.throws(check(["Read(.env)"]), /cannot be attached/);
  });
});
