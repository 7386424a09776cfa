export interface Reference {
  path: string;
  line?: number;
}

const REFERENCE = /^((?:[a-z]:)?[^:#?*"<>|]{1,300})(?::(\d+)(?:[:-]\d+)?|#L(\d+)(?:-L?\d+)?)?$/i;
/** A `path:line` in running text. Brackets belong to the path only in pairs, as in `app/(auth)/[id].tsx:4`. */
export const IN_PROSE =
  /(?<![^\s(])((?:[\p{L}\p{N}_./@+$-]|\([\w.@-]{1,50}\)|\[{1,2}[\w.-]{1,50}\]{1,2}){2,200}:\d{1,7}(?:[:-]\d{1,7})?)/u;

/** Reads `path`, `path:12`, `path:12:5`, `path:12-20` and `path#L12`. Only the host can tell if there is such a file. */
export function parseReference(text: string): Reference | undefined {
  const [, path, line, anchor] = REFERENCE.exec(text) ?? [];
  return path && /\p{L}/u.test(path) ? { path, line: Number(line ?? anchor) || undefined } : undefined;
}

/** The same, for a link's address. */
export function parseAddress(href: string): Reference | undefined {
  const path = href.replace(/^file:\/\/(\/(?=[a-z]:))?(?=\/|[a-z]:)/i, "");
  try {
    return parseReference(decodeURIComponent(path));
  } catch {
    // A percent sign that encodes nothing is part of the name.
    return parseReference(path);
  }
}
