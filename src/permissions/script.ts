import { type Command, forEachChild, parse, type Redirect, type SyntaxNode, type Word, type WordPart } from "unbash";
import type { Run } from "./policy";
import {
  INTERPRETERS,
  LAUNCHERS,
  programOf,
  READERS,
  SHELL_STATE,
  SHELLS,
  scriptIndex,
  UNKNOWN,
  WRAPPERS,
  WRITERS,
} from "./programs";

/** A path that a command names. */
export interface Mention {
  /** From the folder that the command starts in. */
  path: string;
  /** "other" is for an argument that merely looks like a path. */
  access: "read" | "write" | "other";
  /** False where the shell or the system may take it to another place than `path` resolves to. */
  sure: boolean;
}

/** One program with its arguments. */
export interface Step {
  /** The words as they are written, led by any variables that are set for it. */
  source: string[];
  /** The words as the program receives them. */
  words: string[];
  piped: boolean;
  /** Whether it is given a file or a text as its input. */
  fed: boolean;
  operands: Mention[];
}

/** All that can be told about a command line without running it. */
export interface Script {
  steps: Step[];
  redirects: Mention[];
  /** Every command that might run, wrapped ones included, for ask and deny rules to match. */
  suspects: string[][];
  /** Why the above is not the whole story, if it is not. */
  unclear?: string;
}

/** What holds for a node because of where it stands. `inner` counts the programs that it was passed to as text. */
interface Scope {
  inner: number;
  piped?: boolean;
  fed?: boolean;
  loop?: boolean;
}

const MAX_FOLDERS = 8;
const MAX_INNER = 4;
const MAX_WRAPPED_WORDS = 64;
const STREAMS = /^\/dev\/(null|stdin|stdout|stderr)$/;
/** Names that neither the shell nor a program gives a meaning to. */
const PLAIN_VARIABLE = /^(?!.*(path|proxy|npm_|histchars))[a-z][a-z\d_]*$/;

/** Syntax that does nothing beyond what its children do. Anything that is not listed here makes a script unclear. */
const TRANSPARENT = new Set(
  `Statement CompoundList AndOr Subshell BraceGroup If Elif Case CaseItem Time Negation Word Literal SingleQuoted
  DoubleQuoted AnsiCQuoted Glob BraceExpansion SimpleExpansion FileDescriptor HereString HereDocDelimiter HereDocBody
  Default Remove Replace CaseModification`.split(/\s+/),
);

export function readScript({ command, dialect, interactive }: Omit<Run, "kind">): Script {
  const reader = new Reader();
  if (interactive) reader.doubt("it runs in your own shell, with your aliases");
  if (dialect === "powershell") reader.doubt("PowerShell is not parsed");
  // zsh evaluates more inside an expansion than the grammar of bash shows.
  if (dialect === "zsh" && /\$(?!\?)|(^|\s)=\w/.test(command)) reader.doubt("it uses zsh's expansions");
  if (/(?![\n\t])\p{Cc}|\S\\\n/u.test(command)) reader.doubt("it holds a control character or a word split over lines");
  if (dialect === "powershell") reader.guess(command.replaceAll("`", "").replaceAll("\\", "/"));
  else reader.read(command, { inner: 0 });
  return reader.script;
}

/** The paths that must be resolved before the gate can judge a command. */
export function pathsIn(run: Omit<Run, "kind">): string[] {
  const { steps, redirects } = readScript(run);
  return [...new Set([...redirects, ...steps.flatMap((step) => step.operands)].map(({ path }) => path))];
}

class Reader {
  readonly script: Script = { steps: [], redirects: [], suspects: [] };
  /** Where the shell may be by now. A `cd` can fail or be skipped, so earlier folders stay. */
  private folders = ["."];

  doubt(why: string): void {
    this.script.unclear ??= why;
  }

  read(text: string, scope: Scope): void {
    if (scope.inner > MAX_INNER) return this.guess(text);
    try {
      this.visit(parse(text), scope);
    } catch {
      this.doubt("its syntax is not understood");
      this.guess(text);
    }
  }

  /** For text that cannot be parsed: any word could begin a command, and anything else could be in it. */
  guess(text: string): void {
    for (const line of text.replace(/\\\n|["'\\]/g, "").split(/[\n\r;&|(){}`]/)) {
      this.suspectEach(line.split(/[\s<>]+/).filter(Boolean));
    }
    this.script.suspects.push([UNKNOWN]);
  }

  private visit(node: SyntaxNode, scope: Scope): void {
    const descend = (inside: Partial<Scope> = {}): void =>
      forEachChild(node, (child) => this.visit(child, { ...scope, ...inside }));
    switch (node.type) {
      case "Script":
        descend();
        if (node.errors?.length) throw new Error("The tree is incomplete.");
        return;
      case "Command":
        descend();
        return this.command(node, scope);
      case "Pipeline":
        return forEachChild(node, (child) =>
          this.visit(child, { ...scope, piped: scope.piped || child !== node.commands[0] }),
        );
      case "Redirected":
        return descend({ fed: scope.fed || node.redirects.some(isInput) });
      case "ProcessSubstitution":
        return descend({ piped: scope.piped || node.operator === ">" });
      case "CommandExpansion":
        if (!node.script) throw new Error("The tree is incomplete.");
        return descend();
      case "Redirect":
        this.redirect(node);
        return descend();
      case "HereDoc":
        if (!node.closing || (!node.delimiter?.quoted && node.body.text.includes("\\\n"))) {
          this.doubt("the end of its here-document is not certain");
        }
        return descend();
      case "For":
        if (!PLAIN_VARIABLE.test(node.name.text)) this.doubt(`it sets ${node.name.text}`);
        return descend({ loop: true });
      case "While":
        return descend({ loop: true });
      case "Assignment":
        if (node.index) this.doubt("it sets an element of an array");
        return descend();
      case "ParameterExpansion":
        if (node.index || node.prefix === "!" || node.operation?.operator.endsWith("=")) {
          this.doubt("an expansion in it evaluates or sets a variable");
        }
        return descend();
      default:
        if (!TRANSPARENT.has(node.type)) this.doubt("it uses shell syntax that can run hidden commands");
        return descend();
    }
  }

  private command(node: Command, scope: Scope): void {
    const variables = node.prefix.filter((item) => item.type === "Assignment");
    if (!node.name) {
      for (const { name } of variables) if (!PLAIN_VARIABLE.test(name)) this.doubt(`it sets ${name}`);
      return;
    }
    const written = [node.name, ...node.args];
    const words = written.map((word) => (word.type === "Word" ? valueOf(word) : word.text));
    const program = programOf(words[0]);
    const fed = Boolean(scope.fed) || node.redirects.some(isInput);
    const piped = Boolean(scope.piped);
    if (words[0]?.includes(UNKNOWN)) this.doubt("the name of a program is computed");
    if (SHELL_STATE.has(program)) this.doubt(`${program} changes what later commands mean`);

    const operands = written.slice(1).flatMap((word) => (word.type === "Word" ? this.operand(word, words) : []));
    // What a wrapper is given counts against a command, but it is the wrapper that a rule must allow.
    const source = scope.inner > 0 ? [] : [...variables, ...written].map((word) => word.text);
    this.script.steps.push({ source, words, piped, fed, operands });
    this.suspect(words, node, { ...scope, fed });
    if (program === "cd") this.changeFolder(node, scope);
  }

  private suspect(words: string[], node: Command, scope: Scope): void {
    const program = programOf(words[0]);
    const exec = program === "find" ? words.findIndex((word) => /^-(exec|ok)/.test(word)) : -1;
    const wraps = WRAPPERS.has(program) || LAUNCHERS.test(program) || LAUNCHERS.test(`${program} ${words[1]}`);
    const wrapped = exec > 0 ? words.slice(exec + 1) : wraps ? words.slice(1) : [];
    this.script.suspects.push(words);
    // Where a wrapper's own options end is not known, so the command may begin at any word.
    this.suspectEach(
      words.slice(0, -wrapped.length).concat(wrapped).includes("xargs") ? [...wrapped, UNKNOWN] : wrapped,
      wrapped.length,
    );

    const inner = { inner: scope.inner + 1, loop: scope.loop };
    const read = (text = ""): void => this.read(text.replaceAll(UNKNOWN, "${unknown}"), inner);
    const programs = [words[0], ...wrapped].map(programOf);
    const shell = programs.some((name) => SHELLS.has(name));
    if (shell && scriptIndex(words) > 0) read(words[scriptIndex(words)]);
    else if (/^(eval|trap|watch|su|runuser|ssh|env|flock|script|parallel|npx)$/.test(program) || shell) {
      for (const word of wrapped) if (/[\s;&|]/.test(word)) read(word.replace(/^(-S|--[\w-]+=)/, ""));
    }
    const takesCode = programs.some((name) => SHELLS.has(name) || INTERPRETERS.test(name));
    if (takesCode && (scope.fed || scope.piped)) this.doubt("a program in it may run its input as code");
    if (shell && (scope.fed || scope.piped || words.includes(UNKNOWN))) {
      const texts = node.redirects.map((input) => (input.type === "HereDoc" ? input.body.text : input.target?.value));
      this.guess([...texts, ...(this.script.steps.at(-2)?.words ?? [])].join("\n"));
    }
  }

  /** Takes each of the first `count` words for the start of a command. */
  private suspectEach(words: string[], count = words.length): void {
    for (let start = 0; start < count; start++) {
      const rest = words.slice(start, start + MAX_WRAPPED_WORDS);
      this.script.suspects.push(start + MAX_WRAPPED_WORDS < words.length ? [...rest, UNKNOWN] : rest);
    }
  }

  private operand(word: Word, words: string[]): Mention[] {
    const program = programOf(words[0]);
    const inPlace = program === "sed" && words.some((other) => /^(-[a-zA-Z]*i|--in)/.test(other));
    const reads = READERS.has(program) || (program === "git" && words[1] === "status");
    const access = WRITERS.has(program) || inPlace ? "write" : reads ? "read" : "other";
    // In `--file=name`, `-f/name` and `of=name`, the path is what follows.
    const option = /^(-[\w-]+=|-[a-zA-Z]+(?=[/.~])|[io]f=|-[\w-]*$)/.exec(valueOf(word))?.[0] ?? "";
    const value = valueOf(word).slice(option.length);
    if (value === "" || (access === "other" && (!/[./]/.test(value) || /\n|:\/\//.test(value)))) return [];
    return this.mention(word, access, option.length);
  }

  private redirect({ operator, target }: Redirect): void {
    if (!target) throw new Error("The tree is incomplete.");
    if (operator.endsWith("&") && /^(\d+|-)$/.test(target.text)) return;
    const mentions = this.mention(target, operator === "<" ? "read" : "write");
    if (mentions.some(({ sure }) => !sure) || valueOf(target).includes(UNKNOWN)) {
      this.doubt("the file that it redirects to is not certain");
    }
    this.script.redirects.push(...mentions);
  }

  private mention(word: Word, access: Mention["access"], skip = 0): Mention[] {
    const value = valueOf(word).slice(skip);
    if (STREAMS.test(value)) return [];
    // A pattern such as src/*.ts stays in its folder and keeps its ending, so it can be judged like one file.
    const pattern =
      value.includes(UNKNOWN) && skip === 0 && /^([\w./-]*\/)?(\w[\w.-]*)?\*[\w.-]*\.\w+$/.test(word.text);
    const named = value.includes(UNKNOWN) ? word.value.slice(skip) : value;
    const home = /^~(\/|$)/.test(word.text);
    return (home || /^([a-z]:)?[/\\]/i.test(named) ? [""] : this.folders.map((folder) => `${folder}/`)).map((base) => {
      const path = base + named;
      // After a link, ".." leads to the parent of its target. /proc and /dev differ from one process to the next.
      const winding = /(^|[/\\])(?!\.\.?[/\\])[^/\\]+[/\\]+(\.[/\\]+)*\.\.([/\\]|$)|^\/+(proc|dev)\//.test(path);
      const computed = (value.includes(UNKNOWN) && !pattern) || (word.text.startsWith("~") && !home);
      return { path, access, sure: !winding && !computed };
    });
  }

  private changeFolder(node: Command, scope: Scope): void {
    const [target, ...rest] = node.args;
    const plain = target?.type === "Word" && rest.length === 0 && !/^[-+]|\0/.test(valueOf(target));
    const folders = plain ? this.mention(target, "read") : [];
    this.folders = [...new Set([...this.folders, ...folders.map(({ path }) => path)])];
    if (!plain || scope.loop || folders.some(({ sure }) => !sure) || this.folders.length > MAX_FOLDERS) {
      this.doubt("the folder that it changes to is not certain");
      this.folders = this.folders.slice(0, MAX_FOLDERS);
    }
  }
}

function isInput({ operator }: { operator: string }): boolean {
  return operator.startsWith("<");
}

function valueOf(word: Word): string {
  return word.parts ? word.parts.map(valueOfPart).join("") : word.value;
}

function valueOfPart(part: WordPart): string {
  if (part.type === "DoubleQuoted") return part.parts.map(valueOfPart).join("");
  const plain = part.type === "Literal" || part.type === "SingleQuoted" || part.type === "AnsiCQuoted";
  return plain ? part.value : UNKNOWN;
}
