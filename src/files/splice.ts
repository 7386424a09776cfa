import type { Codec, Files } from "../ports/files";
import { codeOf, pacer } from "../util";
import { applyEdits, difference, inRawText, lineAt, lineEnd, narrow, type TextEdit, withNewlines } from "./edits";
import { asBuffer, breathe, hasBytesAt, markedCodec, UNDECODABLE, UNICODE, UTF8 } from "./encoding";

/** A file's content in three forms. */
export interface TextFile {
  uri: string;
  /** Undefined for a file that does not exist yet, and for text that is only in the editor. */
  bytes: Uint8Array | undefined;
  /** With the file's own line ends and no byte order mark. */
  raw: string;
  /** With "\n" for every line end. Offsets of edits count in this. */
  text: string;
}

const MARK = "\uFEFF";
const NON_ASCII = /[^\0-\x7F]/;
const DECODED_NON_ASCII = /[^\0-\x7F\uFFFD]/;
const HOW_TO_DECODE = 'Ask the user to set "files.encoding" to the file\'s real encoding, then Read it again.';

export async function textFile(uri: string, raw: string, bytes?: Uint8Array): Promise<TextFile> {
  if (!raw.includes("\r")) return { uri, bytes, raw, text: raw };
  const parts: string[] = [];
  for (let start = 0, end = 0; start < raw.length; start = end) {
    await breathe(raw);
    end = lineEnd(raw, start + 2_000_000) + 1;
    parts.push(withNewlines(raw.slice(start, end)));
  }
  return { uri, bytes, raw, text: parts.join("") };
}

/** Undefined if the bytes are binary. */
export async function decodeFile(files: Files, uri: string, bytes: Uint8Array): Promise<TextFile | undefined> {
  const raw = await files.decode(uri, bytes);
  await breathe(bytes);
  return raw === undefined || raw.slice(0, 512).includes("\0") ? undefined : textFile(uri, raw, bytes);
}

/** Gives the file a new text. Whatever stays the same keeps its bytes. */
export function rewrite(files: Files, file: TextFile, text: string): Promise<TextFile & { bytes: Uint8Array }> {
  return splice(files, file, [{ start: 0, end: file.text.length, text }]);
}

/** Applies edits so that every byte outside them stays as it is. Throws if the encoding cannot hold the result. */
export async function splice(
  files: Files,
  file: TextFile,
  edits: readonly TextEdit[],
): Promise<TextFile & { bytes: Uint8Array }> {
  const { codec, mark, body } = await encodingOf(files, file, edits);
  const lossless = !file.bytes || Buffer.compare(await codec.encode(file.raw), body) === 0;
  // A byte order mark is the file's affair, not the text's. A file with no line end yet takes the new text's own.
  const [hasLines, doubleMark] = [file.text.includes("\n"), file.text.startsWith(MARK)];
  const styled = edits.map(({ start, end, text }) => {
    const unmarked = start === 0 && !doubleMark && text.startsWith(MARK) ? text.slice(1) : text;
    return { start, end, text: hasLines ? withNewlines(unmarked) : unmarked };
  });
  await breathe(body);
  const exact = lossless && !hasMixedLineEnds(file) ? styled : narrow(file.text, styled);
  const rawEdits = inRawText(file.raw, exact);
  const raw = applyEdits(file.raw, rawEdits);
  checkInsertions(file.raw, rawEdits, lossless);

  const newBody = lossless ? await codec.encode(raw) : await spliceBytes(codec, body, file.raw, rawEdits);
  // Encoders turn what they cannot hold into "?" without a word, so the only proof is to read the result back.
  const readBack = await codec.decode(newBody);
  if (readBack !== raw) {
    const [character = ""] = raw.slice(difference(raw, readBack).start);
    throw new Error(
      `"${character.toWellFormed()}" (${codeOf(character)}) cannot be written there in the file's encoding (${codec.name}). ` +
        "Nothing was changed. Use an escape or another character, or ask the user to convert the file.",
    );
  }
  await breathe(raw);
  return { ...(await textFile(file.uri, raw)), bytes: Buffer.concat([mark, newBody]) };
}

/** The editor does not say which encoding it read a file in. It is the one that gives the same text. */
async function encodingOf(
  files: Files,
  { uri, bytes, raw }: TextFile,
  edits: readonly TextEdit[],
): Promise<{ codec: Codec; mark: Uint8Array; body: Uint8Array }> {
  if (!bytes) {
    const codec = await files.codec(uri);
    const asked = codec === UTF8 && raw === "" && edits[0]?.text.startsWith(MARK);
    return { codec, mark: asked ? await codec.encode(MARK) : codec.mark, body: new Uint8Array() };
  }
  const marked = markedCodec(bytes);
  // ASCII reads the same in most encodings. Only the setting says in which one to write something else.
  const open =
    !marked && (raw === "" || edits.some(({ text }) => NON_ASCII.test(text))) && !DECODED_NON_ASCII.test(raw);
  for (const candidate of open ? [undefined, ...UNICODE] : [...UNICODE, undefined]) {
    const codec = candidate ?? (await files.codec(uri));
    const body = bytes.subarray(codec === marked ? codec.mark.length : 0);
    if ((await codec.decode(body)) === raw) return { codec, mark: bytes.subarray(0, bytes.length - body.length), body };
  }
  throw new Error(`The file's encoding is unclear, so nothing was changed. ${HOW_TO_DECODE}`);
}

function hasMixedLineEnds({ raw, text }: TextFile): boolean {
  const pairs = raw.length - text.length;
  return raw.includes("\r") && raw.includes("\n") && pairs !== lineAt(text, text.length) - 1;
}

function checkInsertions(raw: string, edits: readonly TextEdit[], lossless: boolean): void {
  const inserted = edits.map(({ text }) => text).join("");
  if (!NON_ASCII.test(inserted)) return;
  const undecodable = !lossless && raw.includes(UNDECODABLE);
  if (undecodable && inserted.includes(UNDECODABLE)) {
    throw new Error(
      `"${UNDECODABLE}" stands for bytes that could not be decoded. It can stay where it is, but it cannot be moved ` +
        `or written anew. Nothing was changed. Edit around it. ${HOW_TO_DECODE}`,
    );
  }
  if (!undecodable) return;
  const beyondAscii = raw.replace(/[\0-\x7F]+/g, "");
  if (beyondAscii.replaceAll(UNDECODABLE, "").length * 2 <= beyondAscii.length) {
    throw new Error(
      "The file is not in the encoding that it was read in, so text beyond ASCII would leave it in two encodings. " +
        `Nothing was changed. ${HOW_TO_DECODE}`,
    );
  }
}

/** For a file whose text does not encode back to its bytes: copies all that lies between the edits. */
async function spliceBytes(codec: Codec, body: Uint8Array, raw: string, edits: TextEdit[]): Promise<Uint8Array> {
  const parts: Uint8Array[] = [];
  const pause = pacer();
  let rest = body;
  for (const [index, edit] of edits.entries()) {
    await pause();
    const kept = await byteLength(codec, rest, raw.slice(edits[index - 1]?.end ?? 0, edit.start));
    const removed = await byteLength(codec, rest.subarray(kept), raw.slice(edit.start, edit.end));
    parts.push(rest.subarray(0, kept), await codec.encode(edit.text));
    rest = rest.subarray(kept + removed);
  }
  return Buffer.concat([...parts, rest]);
}

/** How many of `bytes` were decoded as `text`, with which they begin. */
async function byteLength(codec: Codec, bytes: Uint8Array, text: string): Promise<number> {
  const encoded = await codec.encode(text);
  if (hasBytesAt(bytes, 0, encoded)) return encoded.length;

  // UTF-16 always encodes back. In the editor's other encodings a line feed is one byte, and part of no character.
  await breathe(text);
  const buffer = asBuffer(bytes);
  let start = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) start = buffer.indexOf(10, start) + 1;
  const line = text.slice(text.lastIndexOf("\n") + 1);
  const decoded = (end: number): Promise<string> => codec.decode(bytes.subarray(start, end));

  let [low, high] = [start, Math.min(bytes.length, start + 4 * line.length)];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((await decoded(middle)).startsWith(line)) high = middle;
    else low = middle + 1;
  }
  // One undecodable character can stand for several bytes.
  while (line.endsWith(UNDECODABLE) && low < bytes.length && (await decoded(low + 1)) === line) low++;
  return low;
}
