import { type Part, type Seen, type Span, textPart } from "../agent/events";
import type { KnownFiles } from "../agent/known-files";
import { gapsBetween } from "../agent/seen";
import { BinaryFile, type Document, hashOf, Missing, openDocument } from "../files/document";
import { lineAt, lineEnd } from "../files/edits";
import { hasUndecodable, UNDECODABLE } from "../files/encoding";
import { checkImage, requireImageSize } from "../files/image";
import { cellHelp, cellOutputs } from "../files/notebook";
import type { Files, Place } from "../ports/files";
import { clip, plural } from "../util";

const PAGE_LINES = 2000;

export interface ReadOptions {
  known?: KnownFiles;
  vision: boolean;
  outputLimit: number;
  offset?: number;
  limit?: number;
  column?: number;
}

/** A file as the model is shown it. The caller has passed the gate. */
export async function readPlace(
  files: Files,
  place: Place,
  options: ReadOptions,
): Promise<{ content: Part[]; seen?: Seen }> {
  if (/\.(png|jpe?g|gif|webp)$/i.test(place.uri)) return { content: [await readImage(files, place, options.vision)] };
  try {
    const document = await openDocument(files, place);
    if (document.state === "missing") throw new Missing(place);
    const { shown, spans } = render(document, options);
    options.known?.remember(place, document.text, document.state === "saved" ? document.stat : undefined);
    const sight = { hash: await hashOf(document.text), unseen: gapsBetween(spans, document.text.length) };
    return { content: [textPart(shown)], seen: { [place.uri]: sight } };
  } catch (error) {
    if (error instanceof BinaryFile) return { content: [textPart(error.message)] };
    throw error;
  }
}

async function readImage(files: Files, place: Place, vision: boolean): Promise<Part> {
  const stat = await files.stat(place.uri);
  if (stat && !vision) return textPart(`${place.label} is an image, and this model cannot see images.`);
  requireImageSize(stat?.size ?? 0, place.label);
  const bytes = await files.read(place.uri);
  if (!bytes) throw new Missing(place);
  return checkImage(bytes, place.label);
}

function numbered(line: number, text: string): string {
  return `${String(line).padStart(6)}\t${text}`;
}

function render({ text, state, notebook, file }: Document, options: ReadOptions): { shown: string; spans: Span[] } {
  const outputs = notebook ? cellOutputs(notebook) : [];
  const outputRoom = outputs.length > 0 ? Math.floor(options.outputLimit / 4) : 0;
  const { lines, notes, spans } = page(text, options, options.outputLimit - outputRoom);
  const shown = lines.join("\n");
  if (state === "unsaved") notes.push("This is the editor's text, with changes that are not saved to disk.");
  if (shown.includes("\t\t")) notes.push("The first tab after each line number is not part of the line.");
  if (!notebook && hasUndecodable(file)) {
    notes.push(
      `The file has bytes that could not be decoded, shown as ${UNDECODABLE}. Edits keep them. To read them, the user ` +
        'must set "files.encoding" to the file\'s real encoding.',
    );
  }
  if (notebook) notes.push(cellHelp(notebook));
  const printed = outputs
    .filter(({ cell }) => shown.includes(`%%% cell ${cell}: `))
    .map(({ cell, text }) => `Output of cell ${cell}:\n${clip(text, 1000)}`);
  const parts = [shown, notes.map((note) => `[${note}]`).join("\n"), clip(printed.join("\n"), outputRoom)];
  return { shown: parts.filter(Boolean).join("\n\n"), spans };
}

/** Whole lines while they fit. A line too long for a page of its own is cut, and the rest of the file follows it. */
function page(text: string, options: ReadOptions, limit: number): { lines: string[]; notes: string[]; spans: Span[] } {
  if (text === "") return { lines: [], notes: ["The file is empty."], spans: [] };
  const total = lineAt(text, text.length - 1);
  const first = Math.max(options.offset ?? 1, 1);
  if (first > total) throw new Error(`The file has only ${plural(total, "line")}, so there is no line ${first}.`);
  const last = Math.min(total, first + (options.limit ?? PAGE_LINES) - 1);
  let start = 0;
  for (let line = 1; line < first; line++) start = lineEnd(text, start) + 1;

  const lines: string[] = [];
  const notes: string[] = [];
  const spans: Span[] = [];
  // The notes need room too.
  let room = Math.max(limit - 800, limit / 2);
  let skip = (options.column ?? 1) - 1;
  for (let line = first; line <= last; line++, skip = 0) {
    const end = lineEnd(text, start);
    const cut = end - start - skip > (line === first ? room : limit / 2);
    const width = cut ? Math.floor(line === first ? room * 0.75 : 500) : end - start - skip;
    const rest = ` […line cut at ${skip + width} of ${plural(end - start, "character")}: Read offset=${line} column=${skip + width + 1}]`;
    const shown = numbered(line, text.slice(start + skip, start + skip + width).toWellFormed() + (cut ? rest : ""));
    room -= shown.length + 1;
    if (room < 0 && line > first) break;
    lines.push(shown);
    if (width >= 0) spans.push([start + skip, cut ? start + skip + width : end + 1]);
    start = end + 1;
  }
  const next = first + lines.length;
  if (next <= total) notes.push(`Lines ${first} to ${next - 1} of ${total}. Go on with offset=${next}.`);
  return { lines, notes, spans };
}
