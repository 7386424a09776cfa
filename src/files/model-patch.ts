import { linesOf, type TextEdit, withNewlines } from "./edits";
import { exactMatches, looseMatch, nearestLines } from "./match";

// The patch format that GPT models are trained on. It has no line numbers: a hunk is found by its lines.

export interface Hunk {
  /** Lines that come before it, such as those that declare its class and its method. */
  anchors: string[];
  /** Whole lines, each with its "\n". */
  old: string;
  text: string;
  atEnd: boolean;
}

export type Section =
  | { action: "Add"; path: string; text: string }
  | { action: "Delete"; path: string }
  | { action: "Update"; path: string; moveTo?: string; hunks: Hunk[] };

export function parsePatch(patch: string): Section[] {
  const body = /^\s*\*\*\* Begin Patch[ \t]*\n(.*)^\*\*\* End Patch\s*$/ms.exec(withNewlines(patch))?.[1];
  if (body === undefined) throw new Error('A patch lies between the lines "*** Begin Patch" and "*** End Patch".');
  const [stray = "", ...parts] = `\n${body}`.split(/\n\*\*\* (?=(?:Add|Delete|Update) File: )/);
  if (stray.trim() || parts.length === 0)
    throw new Error('Begin each file with "*** Add File: ", "*** Delete File: " or "*** Update File: " and its path.');
  return parts.map((part): Section => {
    const [heading = "", ...lines] = part.split("\n");
    const path = heading.slice(heading.indexOf(":") + 1).trim();
    while (lines.at(-1) === "") lines.pop();
    if (heading.startsWith("Delete") && lines.length === 0) return { action: "Delete", path };
    if (heading.startsWith("Update")) {
      const moveTo = /^\*\*\* Move to: (.+)/.exec(lines[0] ?? "")?.[1]?.trim();
      const hunks = parseHunks(path, lines.slice(moveTo ? 1 : 0));
      if (!moveTo && hunks.every(({ old, text }) => old === text))
        throw new Error(`The patch changes nothing in ${path}.`);
      return { action: "Update", path, moveTo, hunks };
    }
    const wrong = lines.find((line) => heading.startsWith("Delete") || !/^(\+|$)/.test(line));
    if (wrong !== undefined) throw unexpected(path, wrong);
    return { action: "Add", path, text: lines.map((line) => `${line.slice(1)}\n`).join("") };
  });
}

function parseHunks(path: string, lines: string[]): Hunk[] {
  const hunks: Hunk[] = [];
  for (const line of lines) {
    let hunk = hunks.at(-1);
    if (!hunk || (line.startsWith("@@") && hunk.old + hunk.text !== "")) {
      hunk = { anchors: [], old: "", text: "", atEnd: false };
      hunks.push(hunk);
    }
    if (line.startsWith("@@")) {
      // The numbers of a unified diff slip in now and then.
      const anchor = line.replace(/^@@( -[\d,]+ \+[\d,]+ @@)?/, "").trim();
      if (anchor) hunk.anchors.push(anchor);
    } else if (line.trim() === "*** End of File") hunk.atEnd = true;
    else if (/^[^ +-]/.test(line)) throw unexpected(path, line);
    else {
      if (!line.startsWith("+")) hunk.old += `${line.slice(1)}\n`;
      if (!line.startsWith("-")) hunk.text += `${line.slice(1)}\n`;
    }
  }
  return hunks.filter(({ old, text }) => old + text !== "");
}

function unexpected(path: string, line: string): Error {
  return new Error(
    `This line does not belong in the section for ${path}: ${line.slice(0, 200)}\nLines begin with + when added, - when removed, and else a space.`,
  );
}

/** Each hunk is looked for after the one before it. Without `exactly`, whitespace may differ as it may for an Edit. */
export function patchEdits(label: string, text: string, hunks: Hunk[], exactly: boolean): TextEdit[] {
  const ended = text === "" || text.endsWith("\n") ? text : `${text}\n`;
  let from = 0;
  const edits = hunks.map((hunk, index) => {
    const name = `Hunk ${index + 1} of ${label}`;
    let after = from;
    for (const anchor of hunk.anchors) [from, after] = lineWith(ended, anchor, after, name);
    const places = placesOf(ended.slice(from), hunk, after - from, exactly);
    const [place] = places;
    if (!place) {
      const nearest = nearestLines(text, hunk.old);
      const hint = nearest ? ` The nearest lines, with · for a space and → for a tab:\n${nearest}` : "";
      throw new Error(
        `${name} does not fit${from > 0 ? " after what comes before it" : ""}. Nothing was changed.${hint}`,
      );
    }
    const alike = hunks.slice(index).filter(({ old }) => old === hunk.old).length;
    if (places.length > alike && hunk.anchors.length === 0) {
      throw new Error(`${name} fits more than one place. Add lines around it, or "@@ " and a line above it.`);
    }
    const edit = { start: from + place.start, end: from + place.end, text: place.text };
    from = edit.end;
    return edit;
  });
  // A last line that has no line end gets none.
  return edits.map(({ start, end, text: lines }) => {
    if (end <= text.length) return { start, end, text: lines };
    const opening = start > text.length ? "\n" : "";
    return { start: Math.min(start, text.length), end: text.length, text: opening + lines.replace(/\n$/, "") };
  });
}

/** Where the next line that is, or else begins with, this text starts and ends. */
function lineWith(text: string, anchor: string, from: number, name: string): [start: number, end: number] {
  const lines = linesOf(text.slice(from));
  const whole = lines.findIndex((line) => line.trim() === anchor);
  const index = whole >= 0 ? whole : lines.findIndex((line) => line.trim().startsWith(anchor));
  if (index < 0) throw new Error(`${name} begins with "@@ ${anchor}", but no such line follows what comes before it.`);
  const start = from + lines.slice(0, index).join("").length;
  return [start, start + (lines[index]?.length ?? 0)];
}

function placesOf(text: string, hunk: Hunk, afterAnchor: number, exactly: boolean): TextEdit[] {
  if (hunk.old === "") {
    const start = hunk.anchors.length > 0 && !hunk.atEnd ? afterAnchor : text.length;
    return [{ start, end: start, text: hunk.text }];
  }
  const exact = exactMatches(`\n${text}`, `\n${hunk.old}`, 1).map((start) => ({
    start,
    end: start + hunk.old.length,
    text: hunk.text,
  }));
  const places = exact.length > 0 || exactly ? exact : (looseMatch(text, hunk.old, hunk.text)?.edits ?? []);
  return hunk.atEnd ? places.filter(({ end }) => text.slice(end).trim() === "") : places;
}
