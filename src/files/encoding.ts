import { isUtf8 } from "node:buffer";
import { StringDecoder } from "node:string_decoder";
import { setImmediate } from "node:timers/promises";
import type { Codec } from "../ports/files";

/** What a decoder gives for bytes that mean nothing in its encoding. */
export const UNDECODABLE = "\uFFFD";

/** More bytes or characters than this take too long to convert in one go. */
export const CHUNK = 2 ** 20;

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function hasBytesAt(bytes: Uint8Array, at: number, part: Uint8Array): boolean {
  return Buffer.compare(bytes.subarray(at, at + part.length), part) === 0;
}

/** Lets other work run between two passes over a large text. */
export async function breathe(data: { length: number }): Promise<void> {
  if (data.length > CHUNK) await setImmediate();
}

/** A text in pieces that split no character, with a break before each. */
export async function* inPieces(text: string): AsyncGenerator<string> {
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + CHUNK + Number(/[\uDC00-\uDFFF]/.test(text.charAt(start + CHUNK)));
    await breathe(text);
    yield text.slice(start, end);
  }
}

function unicode(name: string, form: "utf8" | "utf16le", order: (bytes: Buffer) => Buffer = (same) => same): Codec {
  return {
    name,
    mark: order(Buffer.from("\uFEFF", form)),
    async encode(text) {
      const parts: Buffer[] = [];
      for await (const piece of inPieces(text)) parts.push(order(Buffer.from(piece, form)));
      return Buffer.concat(parts);
    },
    async decode(bytes) {
      const decoder = new StringDecoder(form);
      const ordered = order(asBuffer(bytes));
      let text = "";
      for (let start = 0; start < ordered.length; start += CHUNK) {
        await breathe(bytes);
        text += decoder.write(ordered.subarray(start, start + CHUNK));
      }
      return text + decoder.end();
    },
  };
}

/** The encodings that have a byte order mark. Node has them built in, which saves trips to the editor. */
export const UNICODE: readonly Codec[] = [
  unicode("UTF-8", "utf8"),
  unicode("UTF-16 LE", "utf16le"),
  unicode("UTF-16 BE", "utf16le", (bytes) => Buffer.from(bytes.subarray(0, bytes.length & ~1)).swap16()),
];

export const UTF8: Codec = { ...unicode("UTF-8", "utf8"), mark: new Uint8Array() };

export function markedCodec(bytes: Uint8Array): Codec | undefined {
  return UNICODE.find((codec) => hasBytesAt(bytes, 0, codec.mark));
}

/** Whether a replacement character in the text stands for bytes, and is not simply what the file holds. */
export function hasUndecodable({ text, bytes }: { text: string; bytes: Uint8Array | undefined }): boolean {
  if (!bytes || !text.includes(UNDECODABLE) || markedCodec(bytes)?.name.startsWith("UTF-16")) return false;
  return !(isUtf8(bytes) && asBuffer(bytes).includes(UNDECODABLE));
}

/** In Shift-JIS, GBK and Big5 a character's second byte can be one of these, and shows as ASCII if misread. */
export function maybeTrailByte(text: string, at: number): boolean {
  return text.charCodeAt(at - 1) > 127 && /[@-~]/.test(text.charAt(at));
}
