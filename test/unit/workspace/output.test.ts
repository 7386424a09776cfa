import assert from "node:assert/strict";
import { join } from "node:path";
import { Output } from "../../../src/workspace/output";
import { tempFolder } from "../../support/temp";

function excerptOf(text, limit = 2000) {
  const output = new Output(join(tempFolder(), "log"));
  output.append(Buffer.from(text));
  return output.excerpt(0, limit, (offset) => `offset ${offset}`);
}

describe("an excerpt of a command's output", () => {
  for (const [about, back] of Object.entries({ "a carriage return": "\r", "an escape sequence": "\x1B[2K\x1B[1G" })) {
    it(`keeps a warning between progress bars that are redrawn with ${about}`, async () => {
      const bar = Array.from({ length: 3000 }, (_, frame) => `${back}${"#".repeat(80)} ${frame}`).join("");
      const last = `${"#".repeat(80)} 2999\n`;
      assert.equal(await excerptOf(`${bar}\nWARNING\n${bar}\n`), `${last}WARNING\n${last}`);
    });
  }

  it("says exactly which bytes it leaves out", async () => {
    const text = Array.from({ length: 100_000 }, (_, line) => `${line}\n`).join("");
    const [, head, gap, offset, tail] = /^(.*)\[… (\S+) bytes left out; offset (\d+) …\]\n(.*)$/s.exec(
      await excerptOf(text),
    );
    assert.equal(head, text.slice(0, Number(offset)));
    assert.equal(tail, text.slice(head.length + Number(gap.replaceAll(",", ""))));
    assert.ok(head.length + tail.length <= 2000 && tail.length > 900);
  });

  it("gives both ends of one long line", async () => {
    assert.match(await excerptOf(`a${"x".repeat(9_000_000)}z`), /^ax{999}\[… 8,998,002 bytes .*\nx{999}z$/);
  });
});
