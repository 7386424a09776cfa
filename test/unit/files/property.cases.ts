import assert from "node:assert/strict";
import fc from "fast-check";
import { decodeFile, splice } from "../../../src/files/splice";
import { bytes, utf16be, utf16le } from "../../support/files";

const ASCII = ["a", "b", " ", "\t", "\\", "0", "\n", "\r\n", "x\r"];
const wide = (encode) => ({
  mark: encode("\uFEFF"),
  encode,
  pieces: [...ASCII, "é", "上", "😀", "\ud800a"].map(encode),
});
const narrow = (mark, ...pieces) => ({ mark: bytes(mark), encode: bytes, pieces: [...ASCII, ...pieces].map(bytes) });

/** Pieces of files that each decode by themselves. Many are undecodable, or would not encode back to the same bytes. */
const ENCODINGS = {
  utf8: narrow("", "\xc3\xa9", "\xf0\x9f\x98\x80", "\xff", "\xe9 ", "\xe2\x82 ", "\xef\xbf\xbd"),
  utf8bom: narrow("\xef\xbb\xbf", "\xc3\xa9", "\xff", "\xef\xbb\xbf"),
  utf16le: wide(utf16le),
  utf16be: wide(utf16be),
  windows1252: narrow("", "\xe9", "\x80", "\x81", "\x9d", "\xff\xfe"),
  shiftjis: narrow("", "\x95\x5c", "\x83\x41", "\xb1", "\x87\x90", "\xed\x40", "\xfa\x5c", "\x81 ", "\xff"),
  gb18030: narrow("", "\xba\xba", "\x81\x5c", "\x81\x30\x81\x30", "\x94\x39\xfc\x36", "\x80", "\xa2\xe3", "\xff"),
  big5hkscs: narrow("", "\xb3\x5c", "\xa2\xcc", "\xa4\x51", "\x88\x62", "\xff"),
  eucjp: narrow("", "\xb4\xc1", "\x8e\xb1", "\x8f\xb0\xa1", "\xad\xf0", "\xff"),
};

/** Replaces random stretches of random files, and demands exactly the old bytes before, between and after them. */
export async function bytesOutsideAnEditStay(files, uri, encoding, numRuns) {
  const { mark, encode, pieces } = ENCODINGS[encoding];
  const stretch = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => Buffer.concat(parts));
  const step = fc.record({ removed: stretch, inserted: fc.stringMatching(/^[A-Z]{1,3}$/), kept: stretch });
  const gap = encode("|");
  const start = Buffer.concat([mark, gap]);
  const lengthOf = async (content) => (await decodeFile(files, uri, content)).text.length;

  const property = fc.asyncProperty(stretch, fc.array(step, { minLength: 1, maxLength: 3 }), async (head, steps) => {
    let before = Buffer.concat([start, head]);
    let expected = before;
    const edits = [];
    for (const { removed, inserted, kept } of steps) {
      // A removed stretch begins with a letter, so that it cannot complete a CR before it.
      const through = Buffer.concat([before, encode("q"), removed, encode("q")]);
      edits.push({ start: await lengthOf(before), end: await lengthOf(through), text: inserted });
      before = Buffer.concat([through, kept]);
      expected = Buffer.concat([expected, encode(inserted), kept]);
    }
    const result = await splice(files, await decodeFile(files, uri, before), edits);
    assert.equal(Buffer.from(result.bytes).toString("hex"), expected.toString("hex"));
  });
  await fc.assert(property, { seed: 20_270_102, numRuns });
}
