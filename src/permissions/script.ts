import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from "unbash";
import { type Mention, mentionsOf, operandsOf, wordValue } from "./mentions";
import type { RunEffect } from "./policy";
import { asBash } from "./powershell";
import {
  INTERPRETERS,
  isActivation,
  programOf,
  SHELL_STATE,
  SHELLS,
  scriptIndex,
  UNKNOWN,
  WRAPPERS,
  withoutPreamble,
  wrappedBy,
} from "./programs";

/** One program with its arguments. */
export interface Step {
  /** The words as they are written, led by any variables that are set for it. */
  source: string[];
  /** `source` without a preamble such as `timeout 60` or `CI=1`. */
  plain: string[];
  /** `plain` without its variables, as the program receives it. */
  words: string[];
  /** Likewise for `source`. */
  wrapped: string[];
  operands: Mention[];
  scope: ShellState;
}

/** What holds for a command because of where it stands. */
interface ShellState {
  /** How many programs it has been passed to as text, as in `sh -c`. */
  inner: number;
  piped?: boolean;
  /** Whether it is given a file or a text as its input. */
  fed?: boolean;
  loop?: boolean;
}

/** All that can be told about a command line without running it. */
export interface Script {
  steps: Step[];
  redirects: Mention[];
  gitFolders: string[];
  /** Every command that might run, wrapped ones included, for ask and deny rules to match. */
  suspects: string[][];
  /** Why the above is not the whole story, if it is not. */
  unclear?: string;
  /** Roughly its number of words. Reading stops beyond `MAX_SIZE`, to keep the editor responsive. */
  size: number;
}

export const MAX_SIZE = 3000;
const MAX_FOLDERS = 8;
const MAX_INNER = 4;
const MAX_GUESSED_WORDS = 24;
/** Names that neither the shell nor a program gives a meaning to. */
const PLAIN_VARIABLE = /^(?!.*(path|proxy|npm_|histchars))[a-z][a-z\d_]*$/;

/** Syntax that does nothing beyond what its children do. */
const TRANSPARENT = new Set(
  `Script Statement CompoundList AndOr Pipeline Subshell BraceGroup If Elif While Case CaseItem Time Negation Command
  Word Literal SingleQuoted DoubleQuoted AnsiCQuoted Glob BraceExpansion SimpleExpansion Default Remove Replace
  CaseModification Redirected Redirect FileDescriptor HereString HereDocDelimiter HereDocBody`.split(/\s+/),
);

export function readScript({ command, dialect, interactive }: Omit<RunEffect, "kind">): Script {
  const reader = new Reader();
  if (interactive) reader.doubt("it runs in your own shell, with your aliases");
  // zsh evaluates more inside an expansion than the grammar of bash shows.
  if (dialect === "zsh" && /\$(?!\?)|(^|\s)=\w/.test(command)) reader.doubt("it uses zsh's expansions");
  if (/(?![\n\t])\p{Cc}|\S\\\n/u.test(command)) reader.doubt("it holds a control character or a word split over lines");
  if (dialect === "powershell") {
    const plain = asBash(command);
    if (plain) reader.read(plain, { inner: 0 });
    else reader.doubt("of PowerShell, only plain words are understood");
    const computes = /[&.]\s*[$(]|\biex\b|invoke-expression|\s-enc/i.test(command);
    reader.guess(command.replaceAll("`", "").replaceAll("\\", "/"), computes);
  } else reader.read(command, { inner: 0 });

  const { script } = reader;
  // What is not understood might run a quoted text, as in `x='a[$(rm y)]'; echo $((x))`.
  if (script.unclear) {
    for (const piece of new Set(command.split(/[\n\r;&|(){}`"'=]/))) script.suspects.push(wordsOf(piece));
  }
  return script;
}

export function mentionsIn({ steps, redirects }: Script): Mention[] {
  return [...redirects, ...steps.flatMap((step) => step.operands)];
}

class Reader {
  readonly script: Script = { steps: [], redirects: [], gitFolders: [], suspects: [], size: 0 };
  /** Where the shell may be by now. A `cd` can fail or be skipped, so earlier folders stay. */
  private folders = ["."];

  doubt(why: string | undefined): void {
    this.script.unclear ??= why;
  }

  read(text: string, scope: ShellState): void {
    try {
      if (scope.inner > MAX_INNER) throw new Error("Nested too deeply.");
      this.visit(parse(text), scope);
    } catch {
      this.doubt("its syntax is not understood");
      this.guess(text, true);
    }
  }

  /** For text that cannot be parsed: any word could begin a command. If it `computes` one, that could be any. */
  guess(text: string, computes: boolean): void {
    for (const line of text.replace(/\\\n|["'\\]/g, "").split(/[\n\r;&|(){}`]/)) this.suspectEach(wordsOf(line));
    if (computes) this.script.suspects.push([UNKNOWN]);
  }

  private visit(node: SyntaxNode, scope: ShellState): void {
    // A word holds the text of all that is nested in it.
    if (node.type === "Word") this.script.size += 1 + node.text.length / 100;
    if (this.script.size > MAX_SIZE) return;
    this.doubt(doubtAbout(node));
    forEachChild(node, (child) => this.visit(child, scopeOf(child, node, scope)));
    if (node.type === "Command" && this.script.size <= MAX_SIZE) this.command(node, scope);
    if (node.type === "Redirect") this.redirect(node);
    // The parser is tolerant: it reports errors beside a partial tree, separately for each nested script.
    if (node.type === "Script" && node.errors?.length) throw new Error("The tree is incomplete.");
  }

  private command(node: Command, outer: ShellState): void {
    const variables = node.prefix.filter((item) => item.type === "Assignment");
    if (!node.name) {
      for (const { name } of variables) if (!PLAIN_VARIABLE.test(name)) this.doubt(`it sets ${name}`);
      return;
    }
    const written = [node.name, ...node.args];
    const words = written.map((word) => (word.type === "Word" ? wordValue(word) : word.text));
    const program = programOf(words[0]);
    const scope = { ...outer, fed: outer.fed || node.redirects.some(isInput) };
    const args = node.args.filter((word) => word.type === "Word");
    const source = [...variables, ...written].map((word) => word.text);
    const plain = withoutPreamble(source);
    const variablesLeft = Math.max(0, variables.length - (source.length - plain.length));
    const own = plain.length === source.length || variablesLeft > 0 ? words : withoutPreamble(words);
    const inner = programOf(own[0]);
    const folders = inner === "git" ? this.enterWithGit(own) : this.folders;
    // What is left of the words still ends with the last argument.
    const operands = operandsOf(inner, args.slice(Math.max(0, args.length - own.length + 1)), folders);
    this.script.steps.push({ source, plain, words: own, wrapped: words, operands, scope });
    this.script.suspects.push(words);

    if (words[0]?.includes(UNKNOWN)) {
      this.doubt("the name of a program is computed");
      this.script.suspects.push([UNKNOWN]);
    }
    const builtin = /^(command|builtin)$/.test(program) ? words.slice(1).find((word) => word[0] !== "-") : undefined;
    if (builtin === "cd" || (SHELL_STATE.has(builtin ?? program) && !isActivation(words))) {
      this.doubt(`${builtin ?? program} changes what later commands mean`);
    }
    if (program === "cd") this.changeFolder(node, scope);
    this.lookInside(words, node, scope);
  }

  /** Notes the folders that git may work in, and gives them. */
  private enterWithGit(words: string[]): string[] {
    let folders = this.folders;
    for (let at = 1; words[at]?.startsWith("-"); at++) {
      if (words[at] !== "-C") continue;
      const target = words[++at] ?? "";
      if (target.includes(UNKNOWN)) this.doubt("the folder that it changes to is not certain");
      folders = /^([a-z]:)?[/~]/i.test(target) ? [target] : folders.map((folder) => `${folder}/${target}`);
    }
    this.script.gitFolders.push(...folders);
    return folders;
  }

  /** Finds what a program would run in its turn. */
  private lookInside(words: string[], node: Command, scope: ShellState): void {
    const wrapped = wrappedBy(words);
    const programs = [words[0], ...wrapped].map(programOf);
    const appends = programs.includes("xargs") || programs.includes("parallel");
    // Where a wrapper's options end is not known, so the command may begin at any word. After a word that can only be
    // the command, though, a computed word is an argument.
    const named = wrapped.findIndex(
      (word, at) => /^[^-\d\0][^=]*$/.test(word) && wrapped[at - 1]?.[0] !== "-" && !WRAPPERS.has(programOf(word)),
    );
    const starts = (at: number): boolean =>
      at < wrapped.length && (named < 0 || at < named || wrapped[at]?.[0] !== UNKNOWN);
    this.suspectEach(appends ? [...wrapped, UNKNOWN] : wrapped, starts);

    const shell = programs.findIndex((name) => SHELLS.has(name));
    const shellWords = shell < 0 ? [] : shell === 0 ? words : wrapped.slice(shell - 1);
    const inline = shellWords[scriptIndex(shellWords)];
    const evaluates = programs.some((name) =>
      /^(eval|trap|watch|su|runuser|ssh|flock|script|parallel|npx)$/.test(name),
    );
    const splits = programs.includes("env") && wrapped.some((word) => /^(-[a-z]*S|--split)/.test(word));
    const texts = inline ? [inline] : evaluates || splits ? wrapped.filter((word) => /[\s;&|]/.test(word)) : [];
    for (const text of texts) {
      const script = text.replace(/^(-[a-z]*S|--[\w-]+=)/, "").replaceAll(UNKNOWN, "$unknown");
      this.read(script, { ...scope, inner: scope.inner + 1 });
    }

    const hasInput = scope.fed || scope.piped;
    const applies = programs.includes("git") && words.some((word) => word === "apply" || word === "am");
    if (hasInput && (shell >= 0 || applies || programs.some((name) => INTERPRETERS.test(name)))) {
      this.doubt("a program in it does whatever its input says");
    }
    const sources = programs[0] === "source" || programs[0] === ".";
    if ((sources || (shell >= 0 && !inline)) && (hasInput || appends || words.includes(UNKNOWN))) {
      const inputs = node.redirects.map((input) => (input.type === "HereDoc" ? input.body.text : input.target?.value));
      this.guess(inputs.join("\n"), true);
    }
  }

  /** Takes every word that `starts` accepts for the first of a command. */
  private suspectEach(words: string[], starts = (_at: number): boolean => true): void {
    this.script.size += words.length;
    for (let at = 0; at < words.length && this.script.size <= MAX_SIZE; at++) {
      const rest = words.slice(at, at + MAX_GUESSED_WORDS);
      if (starts(at)) this.script.suspects.push(at + MAX_GUESSED_WORDS < words.length ? [...rest, UNKNOWN] : rest);
    }
  }

  private redirect({ operator, target }: Redirect): void {
    if (!target || (operator.endsWith("&") && /^(\d+|-)$/.test(target.text))) return;
    const mentions = mentionsOf(target, operator === "<" ? "read" : "write", this.folders);
    if (mentions.some(({ sure }) => !sure) || wordValue(target).includes(UNKNOWN)) {
      this.doubt("the file that it redirects to is not certain");
    }
    this.script.redirects.push(...mentions);
  }

  private changeFolder(node: Command, scope: ShellState): void {
    const [target, ...rest] = node.args;
    const plain = target?.type === "Word" && rest.length === 0 && !/^[-+]|^$|\0/.test(wordValue(target));
    const entered = plain ? mentionsOf(target, "read", this.folders) : [];
    const folders = [...new Set([...this.folders, ...entered.map(({ path }) => path)])];
    if (!plain || scope.loop || entered.some(({ sure }) => !sure) || folders.length > MAX_FOLDERS) {
      this.doubt("the folder that it changes to is not certain");
    }
    this.folders = folders.slice(0, MAX_FOLDERS);
  }
}

/** Syntax is guilty until it is known to be harmless. Arithmetic, `[[` and array indexes all evaluate their operands. */
function doubtAbout(node: SyntaxNode): string | undefined {
  switch (node.type) {
    case "For":
      return PLAIN_VARIABLE.test(node.name.text) ? undefined : `it sets ${node.name.text}`;
    case "Assignment":
      return node.index && "it sets an element of an array";
    case "ParameterExpansion": {
      const evaluates = node.index || node.prefix === "!" || node.operation?.operator.endsWith("=");
      return evaluates ? "an expansion in it evaluates or sets a variable" : undefined;
    }
    case "HereDoc": {
      const certain = node.closing && (node.delimiter?.quoted || !node.body.text.includes("\\\n"));
      return certain ? undefined : "the end of its here-document is not certain";
    }
    case "CommandExpansion":
    case "ProcessSubstitution":
      return node.script ? undefined : "it is nested too deeply";
    default:
      return TRANSPARENT.has(node.type) ? undefined : "it uses shell syntax that can run hidden commands";
  }
}

function scopeOf(child: SyntaxNode, parent: SyntaxNode, scope: ShellState): ShellState {
  if (parent.type === "Pipeline" && child !== parent.commands[0]) return { ...scope, piped: true };
  if (parent.type === "ProcessSubstitution" && parent.operator === ">") return { ...scope, piped: true };
  if (parent.type === "Redirected" && parent.redirects.some(isInput)) return { ...scope, fed: true };
  return parent.type === "For" || parent.type === "While" ? { ...scope, loop: true } : scope;
}

function isInput({ operator }: { operator: string }): boolean {
  return operator.startsWith("<");
}

function wordsOf(text: string): string[] {
  return text.split(/[\s<>]+/).filter(Boolean);
}
