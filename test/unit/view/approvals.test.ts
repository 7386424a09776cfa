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

  it("has the lines of a short edit, and offers Allow for a long one only if it is ordinary", () => {
    const edit = (after) => [{ place: { label: "a.txt" }, before: "one\n-- two\n", after }];
    assert.equal(dialog({ proposals: edit("one\n++ 2\n") }).detail, "a.txt\n− -- two\n+ ++ 2");
    const proposals = edit("line\n".repeat(40));
    assert.deepEqual(
      [dialog({ proposals, always: "Yes." }).offersAllow, dialog({ proposals }).offersAllow],
      [true, false],
    );
  });
});
