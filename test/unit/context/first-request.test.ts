import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { OUTPUT } from "../../../scripts/project";
import { nodeHost } from "../../../src/node/host";
import { testChat } from "../../support/chat";
import { modelServer } from "../../support/model-server";
import { tempFolder } from "../../support/temp";

/** The editor has language services, and with them two more tools. No edit is made here, so they are never asked. */
const language = { newErrors: async () => undefined };

describe("the first request", () => {
  const sizes = { full: [200_000, 10_000], compact: [8192, 4000] };
  for (const [name, [contextWindow, limit]] of Object.entries(sizes)) {
    it(`with the ${name} prompt is the stored one, and at most ${limit} bytes`, async () => {
      const model = await modelServer({ contextWindow });
      const folder = tempFolder();
      model.script("Hello.");
      await testChat({ model, host: { ...nodeHost([folder]), language } }).chat.send("Hi");
      await model.close();

      const request = JSON.stringify(model.last.body, null, 2)
        .replaceAll(folder, "FOLDER")
        .replace(/System: .*?\\n/, "SYSTEM AND SHELL\\n")
        .replace(/\w{3} \w{3} \d\d \d{4}/, "DATE");
      const path = join(__dirname, `snapshots/first-request-${name}.txt`);
      const stored = readFileSync(path, "utf8");
      if (`${request}\n` !== stored) {
        const received = join(OUTPUT, basename(path));
        mkdirSync(OUTPUT, { recursive: true });
        writeFileSync(received, `${request}\n`);
        assert.equal(`${request}\n`, stored, `To accept the change: cp ${received} ${path}`);
      }
      assert.ok(model.last.bytes <= limit, `${model.last.bytes} bytes`);
    });
  }
});
