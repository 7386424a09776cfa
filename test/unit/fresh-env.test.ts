import assert from "node:assert/strict";
import { delimiter } from "node:path";
import { freshEnv } from "../support/env";
import { tempFolder } from "../support/temp";

describe("a test's environment", () => {
  it("has none of the developer's keys, and no claude on its PATH", () => {
    const { PATH } = process.env;
    Object.assign(process.env, { OPENAI_API_KEY: "made-up", PATH: tempFolder({ claude: "" }) + delimiter + PATH });
    try {
      const env = freshEnv();
      assert.equal(env.OPENAI_API_KEY, undefined);
      assert.equal(env.PATH, PATH);
      assert.notEqual(env.HOME, process.env.HOME);
    } finally {
      delete process.env.OPENAI_API_KEY;
      process.env.PATH = PATH;
    }
  });
});
