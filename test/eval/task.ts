import type { Files } from "../support/temp";

/** Replaces every occurrence of a text in a file. With no old text, it adds to the file's end, or creates it. */
export type Patch = [path: string, old: string, text: string];

/** The files of a project, or a published package whose source it is. */
export type Project = { files: Files } | { npm: string } | { pypi: string };

export interface Task {
  name: string;
  kind:
    | "change a value"
    | "fix a named bug"
    | "fix a failing test"
    | "add a function"
    | "create a file"
    | "find and fix a string"
    | "rename across files"
    | "edit JSON"
    | "edit a long file"
    | "answer a question"
    | "run and report";
  project: Project;
  /** Applied before the first commit. */
  plant?: Patch[];
  prompt: string;
  /** One way to do it. It proves that the check can pass, and no other file may change. */
  solution?: Patch[];
  /** A shell command that succeeds once the task is done. The agent never sees it. */
  check?: string;
  /** What the last reply must say. */
  answer?: RegExp;
}

export const python = (code: string) => `python3 - <<'END'\n${code}\nEND\n`;
export const node = (code: string) =>
  `node - <<'END'\nconst { deepStrictEqual: same } = require("assert");\n${code}\nEND\n`;
/** A check that no file holds this word any more. */
export const gone = (word: string) => `if grep -rIqw --exclude-dir=.git '${word}' .; then exit 1; fi\n`;
export const holds = (path: string, text: string) => `grep -qF '${text}' ${path}\n`;
