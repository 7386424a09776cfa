import { randomUUID } from "node:crypto";
import { findNodeAtLocation, parseTree } from "jsonc-parser";
import * as z from "zod";
import { parseJson } from "../util";
import { applyEdits, inRawText, linesOf, narrow, type TextEdit, withNewlines } from "./edits";

// A notebook is shown as one text in which a heading line begins each cell. Changes to that text go back into the JSON
// as small edits, so that ids, outputs, metadata and the JSON's own style stay as they are.

const multiline = z.union([z.string(), z.array(z.string()).transform((lines) => lines.join(""))]);
const outputSchema = z.object({
  text: multiline.optional(),
  ename: z.string().optional(),
  evalue: z.string().optional(),
  data: z.record(z.string(), z.unknown()).optional(),
});
const notebookSchema = z.object({
  nbformat_minor: z.number().catch(0),
  cells: z.array(z.object({ cell_type: z.string(), source: multiline, outputs: z.array(outputSchema).catch([]) })),
});

export type Notebook = z.output<typeof notebookSchema>;

export const EMPTY_NOTEBOOK = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n';

export function isNotebook(uri: string): boolean {
  return /\.ipynb$/i.test(uri);
}

/** Undefined for anything else, such as a notebook with merge conflicts, which is then handled as plain text. */
export function parseNotebook(uri: string, json: string): Notebook | undefined {
  return isNotebook(uri) ? notebookSchema.safeParse(parseJson(json)).data : undefined;
}

/** What headings begin with: long enough that no cell's own text can pass for one. */
function fenceOf({ cells }: Notebook): string {
  let fence = "%%%";
  while (cells.some(({ source }) => source.includes(`${fence} cell`) || source.includes(`${fence} new`))) fence += "%";
  return fence;
}

export function cellText(notebook: Notebook): string {
  const fence = fenceOf(notebook);
  return notebook.cells
    .map((cell, index) => `${fence} cell ${index + 1}: ${cell.cell_type}\n${withNewlines(cell.source)}\n`)
    .join("");
}

export function headingsOf(text: string): string | undefined {
  return text.match(/^%%%+ (cell \d+|new): \w+$/gm)?.join();
}

export function cellHelp(notebook: Notebook): string {
  const fence = fenceOf(notebook);
  return (
    `This notebook is shown and edited as cells, not as JSON; outputs are kept. To add a cell, insert the line ` +
    `"${fence} new: code" (or markdown) and its text. To delete one, remove its heading and its text.`
  );
}

/** The text that each cell printed. Of anything else, such as an image, only the type. */
export function cellOutputs({ cells }: Notebook): { cell: number; text: string }[] {
  return cells.flatMap(({ outputs }, index) => {
    const texts = outputs.map(({ text, ename, evalue, data = {} }) => {
      const types = Object.keys(data).filter((type) => type !== "text/plain");
      const plain = text ?? multiline.safeParse(data["text/plain"]).data ?? (ename ? `${ename}: ${evalue}` : "");
      return [plain.trimEnd(), ...types.map((type) => `[${type}]`)].join(" ").trim();
    });
    return texts.length > 0 ? [{ cell: index + 1, text: texts.join("\n") }] : [];
  });
}

/** The edits to a notebook's JSON that give it the cells in `text`. */
export function cellEdits(json: string, notebook: Notebook, text: string): TextEdit[] {
  const tree = parseTree(json);
  const list = tree && findNodeAtLocation(tree, ["cells"]);
  const nodes = list?.children ?? [];
  const [before, ...parts] = text.split(new RegExp(`(?<![^\\n])${fenceOf(notebook)} (cell \\d+|new): (\\w+)(?:\\n|$)`));
  if (!list || before?.trim()) throw new Error(`All text must follow a cell's heading. ${cellHelp(notebook)}`);

  const opening = json.slice(list.offset + 1, nodes[0]?.offset ?? list.offset + 1);
  const gap = nodes.length > 0 ? opening : "\n  ";
  const used = new Set<number>();
  const cells: string[] = [];
  for (let at = 0; at < parts.length; at += 3) {
    const [name = "", type = "", body = ""] = parts.slice(at, at + 3);
    const source = body.replace(/\n$/, "");
    const index = Number(name.slice("cell ".length)) - 1;
    const [cell, node] = [notebook.cells[index], nodes[index]];
    const old = node && findNodeAtLocation(node, ["source"]);
    // A heading that is repeated, unknown or of another type is a new cell: the old outputs do not belong to it.
    if (!cell || !node || !old || used.has(index) || cell.cell_type !== type) {
      cells.push(newCell(notebook, type, source, gap));
      continue;
    }
    used.add(index);
    const end = old.offset + old.length;
    const literal = json.slice(old.offset, end);
    const written = withNewlines(cell.source) === source ? literal : editSource(literal, cell.source, source);
    cells.push(json.slice(node.offset, old.offset) + written + json.slice(end, node.offset + node.length));
  }

  const [first, second, last] = [nodes[0], nodes[1], nodes.at(-1)];
  if (!first || !last) return [{ start: list.offset + 1, end: list.offset + 1, text: gap + cells.join(`,${gap}`) }];
  const comma = second ? json.slice(first.offset + first.length, second.offset) : `,${gap}`;
  return [{ start: first.offset, end: last.offset + last.length, text: cells.join(comma) }];
}

/** Edits a source where it stands, so that the rest keeps its escapes and its division into strings. */
function editSource(literal: string, oldSource: string, source: string): string {
  const tree = parseTree(literal);
  const strings = tree?.children ?? (tree ? [tree] : []);
  const [first, second, last] = [strings[0], strings[1], strings.at(-1)];
  if (!first || !last) return JSON.stringify(linesOf(source));
  const comma = second
    ? literal.slice(first.offset + first.length, second.offset)
    : `,${literal.slice(1, first.offset)}`;
  const offsets = strings.flatMap(({ offset, length }) =>
    [...literal.slice(offset + 1, offset + length - 1).matchAll(/\\u.{4}|\\?./gs)].map(
      ({ index }) => offset + 1 + index,
    ),
  );
  const offsetOf = (index: number): number => offsets[index] ?? last.offset + last.length - 1;
  const old = withNewlines(oldSource);
  const edits = inRawText(oldSource, narrow(old, [{ start: 0, end: old.length, text: source }]));
  return applyEdits(
    literal,
    edits.map(({ start, end, text }) => {
      const lines = tree?.children ? linesOf(text) : [text];
      if (tree?.children && text.endsWith("\n") && end < oldSource.length) lines.push("");
      const written = lines.map((line) => JSON.stringify(line)).join(comma);
      return { start: offsetOf(start), end: offsetOf(end), text: written.slice(1, -1) };
    }),
  );
}

function newCell(notebook: Notebook, type: string, source: string, gap: string): string {
  if (!["code", "markdown", "raw"].includes(type)) throw new Error(`A cell is code, markdown or raw, not ${type}.`);
  const code = type === "code";
  const cell = {
    cell_type: type,
    execution_count: code ? null : undefined,
    // The format demands ids from version 4.5 on, and forbids them before.
    id: notebook.nbformat_minor >= 5 ? randomUUID().slice(0, 8) : undefined,
    metadata: {},
    outputs: code ? [] : undefined,
    source: linesOf(source),
  };
  // Cells lie two levels deep, so half of their indentation is one level.
  const indent = gap.includes("\n") ? gap.slice(gap.lastIndexOf("\n") + 1) : "";
  return JSON.stringify(cell, null, indent.slice(indent.length / 2)).replaceAll("\n", `\n${indent}`);
}
