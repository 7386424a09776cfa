import assert from "node:assert/strict";
import * as z from "zod";
import manifest from "../../../package.json";
import { checkSettings, settingsSchema } from "../../../src/runtime/settings";

/** Each setting by its dotted name, as JSON Schema. */
function flatten({ properties }, prefix) {
  return Object.entries(properties).flatMap(([name, schema]) =>
    schema.properties ? flatten(schema, `${prefix}${name}.`) : [[prefix + name, schema]],
  );
}

describe("the settings", () => {
  it("are the ones that package.json declares, with the same types, choices and defaults", () => {
    const essence = ([name, schema]) => [
      name,
      { type: schema.type, default: schema.default, enum: schema.enum?.toSorted() },
    ];
    const ours = flatten(z.toJSONSchema(settingsSchema), "askAgent.");
    const declared = Object.entries(manifest.contributes.configuration.properties);
    assert.deepEqual(Object.fromEntries(declared.map(essence)), Object.fromEntries(ours.map(essence)));
  });

  it("name a wrong value, and keep the right ones beside it", () => {
    const wrong = [
      [{ provider: "antropic" }, /"anthropic".*at provider/s],
      [{ effort: "huge" }, /at effort/],
      [{ timeout: -1 }, /at timeout/],
      [{ extraBody: "{}" }, /at extraBody/],
      [{ maxCostUsd: "5" }, /at maxCostUsd/],
      [{ prices: { m: { input: "1" } } }, /at prices\.m\.input/],
    ];
    for (const [written, words] of wrong) {
      const { settings, mistake } = checkSettings({ ...written, permissions: { deny: ["Bash"] } });
      assert.match(mistake, words);
      assert.deepEqual(settings.permissions.deny, ["Bash"]);
    }
  });
});
