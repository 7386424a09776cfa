export interface Reference {
  path: string;
  line?: number;
}

const REFERENCE = /^((?:[a-z]:)?[^:#?*"<>|]+)(?::(\d+)(?:[:-]\d+)?|#L(\d+)(?:-L?\d+)?)?$/i;
/** Without a folder or a line, only these endings tell a file from `console.log`. */
const SOURCE_FILE =
  /\.([cm]?[jt]sx?|jsonc?|md|py|rb|rs|go|java|kt|cs|cpp|[ch]|php|swift|s?css|html|ya?ml|toml|sh|txt)$/;

/** Reads `path`, `path:12`, `path:12:5`, `path:12-20` and `path#L12`. */
export function parseReference(text: string): Reference | undefined {
  const [, path, line, anchor] = REFERENCE.exec(text) ?? [];
  if (!path) return undefined;
  return { path, line: Number(line ?? anchor) || undefined };
}

/** The same, for code or prose that only may be a file. */
export function guessReference(text: string): Reference | undefined {
  const reference = text.length < 300 && !/[\s(){}=,;']/.test(text) ? parseReference(text) : undefined;
  if (!reference || !/\w\.[a-z]\w*$/i.test(reference.path)) return undefined;
  return reference.line || /[/\\]/.test(reference.path) || SOURCE_FILE.test(reference.path) ? reference : undefined;
}
