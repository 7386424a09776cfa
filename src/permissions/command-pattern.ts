import { programOf, UNKNOWN } from "./programs";

export interface CommandPattern {
  /** How many characters come before its first wildcard. Infinity if it has none. */
  spelled: number;
  /** Takes a command as it is written. */
  matches(line: string): boolean;
  /** These two take one of a command's `spellings`, and are for ask and deny rules. */
  catches(line: string): boolean;
  mightCatch(line: string): boolean;
}

/** `*` stands for any text, a final ` *` or `:*` for any arguments or none, and `\*` for a star. */
export function commandPattern(text: string): CommandPattern {
  const pattern = text.replace(/:\*$/, " *");
  const [program = "", ...args] = pattern.replace(/["']/g, "").split(/\s+/);
  const plain = [program.includes("*") ? program : programOf(program), ...args].join(" ");
  const [head = "", ...rest] = piecesOf(pattern);
  const [plainHead = ""] = piecesOf(plain);
  return {
    spelled: rest.length === 0 ? Number.POSITIVE_INFINITY : head.length,
    matches: matcher(pattern),
    catches: matcher(plain),
    mightCatch(line) {
      const known = line.slice(0, line.indexOf(UNKNOWN));
      return line.includes(UNKNOWN) && (plainHead.startsWith(known) || known.startsWith(plainHead));
    },
  };
}

/** A command without the path of its program, and also without options before a subcommand, as in `git -C x push`. */
export function spellings([first, ...args]: string[]): string[] {
  const program = programOf(first);
  const lines = [[program, ...args].join(" ")];
  const isOption = (index: number): boolean => args[index]?.startsWith("-") ?? false;
  for (let skip = 1; skip < Math.min(args.length, 12) && (isOption(skip - 1) || isOption(skip - 2)); skip++) {
    lines.push([program, ...args.slice(skip)].join(" "));
  }
  return lines;
}

function piecesOf(pattern: string): string[] {
  return pattern.split(/(?<!\\)\*/).map((piece) => piece.replaceAll("\\*", "*"));
}

/** Not a regular expression, which would backtrack. */
function matcher(pattern: string): (line: string) => boolean {
  const forms = (pattern.endsWith(" *") ? [pattern, pattern.slice(0, -2)] : [pattern]).map(piecesOf);
  return (line) => forms.some((pieces) => fits(pieces, line));
}

function fits(pieces: string[], line: string): boolean {
  const [head = ""] = pieces;
  if (pieces.length === 1 || !line.startsWith(head)) return line === head && pieces.length === 1;
  const tail = pieces.at(-1) ?? "";
  let at = head.length;
  for (const piece of pieces.slice(1, -1)) {
    const found = line.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return line.length - tail.length >= at && line.endsWith(tail);
}
