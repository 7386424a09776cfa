import type { Word, WordPart } from "unbash";
import { programOf, READERS, UNKNOWN, WRAPPERS, WRITERS } from "./programs";

/** A path that a command names. */
export interface Mention {
  /** From the folder that the command starts in. */
  path: string;
  /** "other" is for an argument that merely looks like a path. */
  access: "read" | "write" | "other";
  /** False where the shell or the system may take it to another place than `path` resolves to. */
  sure: boolean;
  /** It names what git has stored of the file, as `HEAD:path` does. */
  stored?: true;
}

const STREAMS = /^\/dev\/(null|stdin|stdout|stderr)$/;
/** What comes before the path in `--file=name` and `-f/name`, or the whole of an option without one. */
const OPTION = /^(-[\w-]+=|-[a-zA-Z]+(?=[/.~])|-[\w-]*$)/;
/** Options of the programs that search, after which the next word is not the pattern. */
const TAKES_VALUE = /^-[ABCm]$/;
/** A pattern such as src/*.ts stays in its folder and keeps its ending, so it can be judged like one file. */
const TAME_PATTERN = /^([\w./-]*\/)?(\w[\w.-]*)?\*[\w.-]*\.\w+$/;
/** After a link, ".." leads to the parent of its target. /proc and /dev differ from one process to the next. */
const WINDING = /(^|[/\\])(?!\.\.?[/\\])[^/\\]+[/\\]+(\.[/\\]+)*\.\.([/\\]|$)|^\/+(proc|dev)\//;

/** The word as a program would receive it. */
export function wordValue(word: Word): string {
  return word.parts ? word.parts.map(partValue).join("") : word.value;
}

function partValue(part: WordPart): string {
  if (part.type === "DoubleQuoted") return part.parts.map(partValue).join("");
  const plain = part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted";
  return plain ? part.value : UNKNOWN;
}

/** The path in a word, once for each of the `folders` that it might be taken from. */
export function mentionsOf(word: Word, access: Mention["access"], folders: string[], skip = 0): Mention[] {
  const value = wordValue(word).slice(skip);
  if (STREAMS.test(value)) return [];
  const computed = value.includes(UNKNOWN);
  const named = computed ? word.value.slice(skip) : value;
  const home = /^~(\/|$)/.test(word.text);
  const certain = computed ? skip === 0 && TAME_PATTERN.test(word.text) : home || !value.startsWith("~");
  const paths = home || /^([a-z]:)?[/\\]/i.test(named) ? [named] : folders.map((folder) => `${folder}/${named}`);
  return paths.map((path) => ({ path, access, sure: certain && !WINDING.test(path) }));
}

/** The paths among a program's arguments, and what it does with them as far as we know. */
export function operandsOf(name: string, args: Word[], folders: string[]): Mention[] {
  const values = args.map(wordValue);
  const wrapped = WRAPPERS.has(name) ? values.map(programOf).find((it) => READERS.has(it) || WRITERS.has(it)) : name;
  const program = wrapped ?? name;
  const has = (option: RegExp): boolean => values.some((value) => option.test(value));
  const writes = WRITERS.has(program) || (program === "sed" && has(/^(-[a-zA-Z]*i|--in)/));
  const sources = program === "cp" && !has(/^-[-a-zA-Z]*t/) ? args.length - 1 : 0;
  const reads = READERS.has(program) || (program === "git" && values[0] === "status");
  const takesPattern = /^([ef]?grep|rg|sed|awk|jq)$/.test(name) && !has(/^(-[a-zA-Z]*[ef]|--(file|reg|exp|from))/);
  const isValue = (index: number): boolean => /grep|rg/.test(name) && TAKES_VALUE.test(values[index - 1] ?? "");
  const pattern = takesPattern ? values.findIndex((value, index) => !value.startsWith("-") && !isValue(index)) : -1;
  const isDelimiter = (index: number): boolean => /^(cut -d|awk -F|sort -t).$/.test(`${name} ${values[index]}`);

  const lastOption = (reads || writes) && values.includes("--") ? values.indexOf("--") : values.length;

  return args.flatMap((word, index) => {
    const option = program === "dd" ? /^[io]f=/ : OPTION;
    const skip = index > lastOption ? 0 : (option.exec(values[index] ?? "")?.[0].length ?? 0);
    const value = values[index]?.slice(skip) ?? "";
    if (value === "" || isDelimiter(index) || (index === pattern && !value.includes(UNKNOWN))) return [];
    if (writes && index >= sources) return mentionsOf(word, "write", folders, skip);
    const colon = program === "git" && !/\s|:\/\//.test(value) ? value.lastIndexOf(":") : -1;
    if (colon >= 0 && colon < value.length - 1) {
      return mentionsOf(word, "other", folders, skip + colon + 1).map((mention) => ({ ...mention, stored: true }));
    }
    // git diff and git commit -F read any file that they are given.
    const afar = program === "git" && /^[/~]|(^|\/)\.\.(\/|$)/.test(value);
    if (writes || reads || afar) return mentionsOf(word, "read", folders, skip);
    return /[./]/.test(value) && !/\s|:\/\//.test(value) ? mentionsOf(word, "other", folders, skip) : [];
  });
}
