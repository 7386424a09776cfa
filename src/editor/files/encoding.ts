import * as vscode from "vscode";
import { CHUNK, markedCodec, UTF8 } from "../../files/encoding";
import type { Codec } from "../../ports/files";
import { messageOf } from "../../util";
import { loadedDocument, tabsOf } from "./open";

/** The decoder looks for a byte order mark and for binary content in this many bytes. */
const SNIFFED_BYTES = 512;

/** The user may have reopened the file with an encoding of their choice. */
function shownEncoding(uri: string): string | undefined {
  return tabsOf(uri).length > 0 ? loadedDocument(uri)?.encoding : undefined;
}

export async function decode(uri: string, bytes: Uint8Array): Promise<string | undefined> {
  // A tab lags behind a command that has just converted the file, so it has no say about UTF-16 or a byte order mark.
  const plain = !markedCodec(bytes) && !bytes.subarray(0, SNIFFED_BYTES).includes(0);
  const shown = plain ? shownEncoding(uri) : undefined;
  // The editor's decoder takes no break, and would hold up every extension for most of a second on 50 MB.
  if (plain && bytes.length > 4 * CHUNK && (await codec(uri)) === UTF8) return UTF8.decode(bytes);
  try {
    if (shown && !shown.startsWith("utf16")) return await vscode.workspace.decode(bytes, { encoding: shown });
    return await vscode.workspace.decode(bytes, { uri: vscode.Uri.parse(uri) });
  } catch (error) {
    if (/binary/i.test(messageOf(error))) return undefined;
    throw error;
  }
}

export async function codec(uri: string): Promise<Codec> {
  const parsed = vscode.Uri.parse(uri);
  const settings = vscode.workspace.getConfiguration("files", parsed);
  const encoding = shownEncoding(uri) ?? (settings.get("autoGuessEncoding") ? await guessOf(parsed) : undefined);
  const { workspace } = vscode;
  const encode = async (text: string): Promise<Uint8Array> =>
    encoding ? workspace.encode(text, { encoding }) : workspace.encode(text, { uri: parsed });

  const sample = await encode("€");
  const unicode = (await UTF8.decode(sample)) === "€" ? UTF8 : markedCodec(sample);
  if (unicode) return unicode;
  const configured = settings.get("encoding", "utf8");
  return {
    name: encoding ?? (configured === "utf8" ? "set for its language" : configured),
    mark: new Uint8Array(),
    encode,
    async decode(bytes) {
      const padded = Buffer.concat([Buffer.alloc(SNIFFED_BYTES, " "), bytes]);
      const text = await (encoding
        ? workspace.decode(padded, { encoding })
        : workspace.decode(padded, { uri: parsed }));
      return text.slice(SNIFFED_BYTES);
    },
  };
}

/** Only a document tells what the editor has guessed. A new or very large file has none. */
function guessOf(uri: vscode.Uri): Thenable<string | undefined> {
  return vscode.workspace.openTextDocument(uri).then(
    (document) => document.encoding,
    () => undefined,
  );
}

/** `files.encoding` under its name in the Encoding Standard, which is the one that ripgrep knows. */
export function searchEncoding(folderUri: string): string | undefined {
  const setting = vscode.workspace.getConfiguration("files", vscode.Uri.parse(folderUri)).get("encoding", "utf8");
  const renamed: Record<string, string> = { shiftjis: "sjis", cp950: "big5", big5hkscs: "big5", macroman: "mac" };
  try {
    const label = renamed[setting] ?? setting.replace(/^(windows|euc|koi8)/, "$1-");
    return setting.startsWith("utf") ? undefined : new TextDecoder(label).encoding;
  } catch {
    return undefined;
  }
}
