import { asBuffer, markedCodec, UNICODE } from "../files/encoding";
import { isNotebook } from "../files/notebook";
import { digest, type Snapshots } from "./snapshots";
import type { FileState } from "./state";
import { type Content, NO_FILE } from "./weave";

/** A larger file is reviewed and undone as a whole. */
const MAX_TEXT = { bytes: 5 * 2 ** 20, lines: 50_000 };

/**
 * Splits a file for the weave, so that `joinContent` gives back the same bytes. A line holds one byte to a character
 * and is never decoded, except in UTF-16, where a byte that looks like a line feed may be half of another character.
 * The form is "text:" and the name of any byte order mark, or else "whole:" or "link:" and a hash.
 */
export async function splitContent(uri: string, state: FileState | undefined): Promise<Content> {
  if (!state) return NO_FILE;
  const mode = state.mode === undefined ? [] : [String(state.mode)];
  // Merging a notebook's JSON by lines could break it.
  if (!state.link && !isNotebook(uri) && state.bytes.length <= MAX_TEXT.bytes) {
    const marked = markedCodec(state.bytes);
    const body = asBuffer(state.bytes).subarray(marked?.mark.length);
    const wide = marked?.mark.length === 2;
    const text = wide ? await marked.decode(body) : body.toString("latin1");
    const exact = !wide || body.length % 2 === 0;
    const lines = exact && !text.includes("\0") ? splitLines(text) : undefined;
    if (lines) return { form: [`text:${marked?.name ?? ""}`], mode, lines };
  }
  return { form: [`${state.link ? "link" : "whole"}:${await digest(state.bytes)}`], mode, lines: [] };
}

/** The file's `present` state may have no snapshot yet. */
export async function joinContent(
  content: Content,
  snapshots: Snapshots,
  present: FileState | undefined,
): Promise<FileState | undefined> {
  if (content.form.length + content.lines.length === 0) return undefined;
  const [kind, name = ""] = (content.form.at(-1) ?? "text:").split(":");
  const mode = content.mode.length > 0 ? Number(content.mode.at(-1)) : undefined;
  if (kind !== "text") {
    const bytes = present && (await digest(present.bytes)) === name ? present.bytes : await snapshots.get(name);
    if (!bytes) throw new Error("its snapshot is gone");
    return { bytes, mode, link: kind === "link" || undefined };
  }
  const marked = UNICODE.find((codec) => codec.name === name);
  const text = joinLines(content.lines);
  const body = marked?.mark.length === 2 ? await marked.encode(text) : Buffer.from(text, "latin1");
  return { bytes: marked ? Buffer.concat([marked.mark, body]) : body, mode };
}

export function isText({ form }: Content): boolean {
  return form.some((entry) => entry.startsWith("text:"));
}

/** Breaks where the editor does. Undefined if there are too many lines. */
function splitLines(text: string): string[] | undefined {
  const lines: string[] = [];
  let start = 0;
  for (const end of text.matchAll(/\r\n?|\n/g)) {
    if (lines.push(text.slice(start, end.index + end[0].length)) > MAX_TEXT.lines) return undefined;
    start = end.index + end[0].length;
  }
  if (start < text.length) lines.push(text.slice(start));
  return lines;
}

/** A line that was once the last may lack its end, and must not run into one that has come after it since. */
function joinLines(lines: readonly string[]): string {
  const ended = (line: string): boolean => line.endsWith("\n") || line.endsWith("\r");
  const end = lines.find(ended)?.endsWith("\r\n") ? "\r\n" : "\n";
  return lines.map((line, index) => (ended(line) || index === lines.length - 1 ? line : line + end)).join("");
}
