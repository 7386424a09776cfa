import { createHash } from "node:crypto";
import type { FileStat, Files, Place } from "../ports/files";
import { requireFile } from "./disk";
import { applyEdits, type TextEdit, withNewlines } from "./edits";
import { inPieces } from "./encoding";
import { cellEdits, cellText, EMPTY_NOTEBOOK, headingsOf, type Notebook, parseNotebook } from "./notebook";
import { decodeFile, splice, type TextFile, textFile } from "./splice";

export const MAX_FILE_MB = 100;

/** A file as the model sees it. */
export interface Document {
  place: Place;
  state: "missing" | "saved" | "unsaved";
  stat: FileStat | undefined;
  file: TextFile;
  notebook: Notebook | undefined;
  /** The file's text, or a notebook's cells. */
  text: string;
}

export class BinaryFile extends Error {
  constructor(place: Place, size: number) {
    super(`${place.label} is a binary file of ${size.toLocaleString("en-US")} bytes: it has NUL bytes near its start.`);
  }
}

/** Unsaved text comes before the disk. A file that does not exist is an empty document. */
export async function openDocument(files: Files, place: Place): Promise<Document> {
  const stat = await files.stat(place.uri);
  const unsaved = files.unsaved(place.uri);
  if (unsaved !== undefined) return withFile({ place, state: "unsaved", stat }, await textFile(place.uri, unsaved));
  requireFile(stat, place.label);
  if (stat && stat.size > MAX_FILE_MB * 2 ** 20) {
    throw new Error(`${place.label} is over the limit of ${MAX_FILE_MB} MB. Use Grep or a command on it.`);
  }
  const bytes = stat && (await files.read(place.uri));
  if (!bytes) return withFile({ place, state: "missing", stat }, await textFile(place.uri, ""));
  const file = await decodeFile(files, place.uri, bytes);
  if (!file) throw new BinaryFile(place, bytes.length);
  return withFile({ place, state: "saved", stat }, file);
}

function withFile({ place, state, stat }: Pick<Document, "place" | "state" | "stat">, file: TextFile): Document {
  const notebook = parseNotebook(place.uri, file.text);
  return { place, state, stat, file, notebook, text: notebook ? cellText(notebook) : file.text };
}

/** The document as it would be after edits to its text. Nothing is written. */
export async function editDocument(files: Files, document: Document, edits: readonly TextEdit[]): Promise<Document> {
  const { file, notebook, place, text } = document;
  const cells = (): string => withNewlines(applyEdits(text, edits));
  if (notebook && document.state === "unsaved" && headingsOf(cells()) !== headingsOf(text)) {
    throw new Error(`${place.label} has unsaved changes. Cells can be added, moved or deleted once the user saves it.`);
  }
  if (notebook) return withFile(document, await splice(files, file, cellEdits(file.text, notebook, cells())));
  const blank = file.text === "" ? parseNotebook(place.uri, EMPTY_NOTEBOOK) : undefined;
  if (blank && !cells().trimStart().startsWith("{")) {
    const json = applyEdits(EMPTY_NOTEBOOK, cellEdits(EMPTY_NOTEBOOK, blank, cells()));
    return withFile(document, await splice(files, file, [{ start: 0, end: 0, text: json }]));
  }
  return withFile(document, await splice(files, file, edits));
}

export function replaceText(files: Files, document: Document, text: string): Promise<Document> {
  return editDocument(files, document, [{ start: 0, end: document.text.length, text }]);
}

/** What a chat remembers of a text that the model was shown. */
export async function hashOf(text: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const piece of inPieces(text)) hash.update(piece);
  return hash.digest().toString("base64url", 0, 12);
}

export class Missing extends Error {
  constructor(readonly place: Place) {
    super(`${place.label} does not exist.`);
  }
}
