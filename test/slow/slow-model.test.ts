import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { startEditor } from "../support/editor";
import { modelServer } from "../support/model-server";
import { ask, FORMATS, providerFor, user } from "../support/provider";

/** Ten minutes: twice what fetch waits by itself, and just past the SDKs' own limit. */
const SILENCE_MS = 610_000;

const silent = ({ text }) =>
  text.includes("headers")
    ? { before: sleep(SILENCE_MS), text: "At last." }
    : { text: ["At ", sleep(SILENCE_MS), "last."] };

describe("a model that is silent for ten minutes", function () {
  this.timeout(SILENCE_MS + 180_000);
  let model;
  let editor;
  before(async () => {
    model = await modelServer();
    model.always(silent);
    editor = await startEditor({ env: model.env });
  });
  after(async () => {
    await editor?.close();
    await model?.close();
  });

  it("is waited for, before its headers and inside its reply, in every format and in the editor", async () => {
    const cases = Object.keys(FORMATS).flatMap((format) => [
      [format, "headers"],
      [format, "body"],
    ]);
    await editor.send("Hold the headers");
    const replies = cases.map(([format, text]) => ask(providerFor(model, format), { messages: [user(text)] }));
    for (const reply of await Promise.all(replies)) assert.equal(reply.text, "At last.");
    await editor.chat.getByText("At last.").first().waitFor();
    assert.equal(model.requests.length, cases.length + 1);
  });
});
