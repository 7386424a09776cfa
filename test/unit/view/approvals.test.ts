import assert from "node:assert/strict";
import { dialogFor } from "../../../src/view/approvals";

describe("the text of a dialog", () => {
  const dialog = (request, elidesWords = false) =>
    dialogFor({ calls: [{ name: "Bash", kind: "command" }], reason: "", proposals: [], ...request }, { elidesWords });

  it("offers Allow only for a command that it shows exactly", () => {
    const word = `echo ${"x".repeat(90)}`;
    const offers = [dialog({ detail: word }), dialog({ detail: word }, true), dialog({ detail: "if a:\n\tb" })];
    assert.deepEqual(
      offers.map(({ offersAllow }) => offersAllow),
      [true, false, false],
    );
  });

  it("has the lines of a short edit, and only the names, without Allow, for a long one", () => {
    const edit = (after) => [{ place: { label: "a.txt" }, before: "one\n-- two\n", after }];
    assert.equal(dialog({ proposals: edit("one\n++ 2\n") }).detail, "a.txt\n− -- two\n+ ++ 2");
    const long = dialog({ proposals: edit("line\n".repeat(40)), always: "Yes." });
    assert.equal(long.offersAllow, false);
    assert.match(long.detail, /^a\.txt\n\nThis is too long/);
  });
});
