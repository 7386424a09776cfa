import { posix } from "node:path";
import type { ParserPlugin } from "@babel/parser";
import { type ParseError, parse as parseJson, printParseErrorCode } from "jsonc-parser";
import { difference, lineAt, lineEnd, lineStart } from "../files/edits";
import { isRecord, logged, messageOf } from "../util";
import { findProgram, isProgram } from "./find";
import type { Workspace } from "./workspace";

// Whether a text parses. It needs no editor and no file, and runs nothing of the project's.

const MAX_CHARACTERS = 300_000;
const PYTHON_MS = 2000;
const PYTHON = `
import _ast, sys
print(sys.executable)
try: compile(sys.stdin.read(), "", "exec", _ast.PyCF_ONLY_AST)
except SyntaxError as error: print("line %s: %s (Python %d.%d)" % (error.lineno, error.msg, *sys.version_info[:2]))`;
const SCRIPT = /\.[cm]?[jt]sx?$/i;
const JSON_WITH_COMMENTS = /\.jsonc$|(^|\/)(\.vscode\/|\.devcontainer|[jt]sconfig|\.eslintrc|deno\.)/;

/** Such as "line 3: Unexpected token". Undefined if the text parses, or if there is no way to tell. */
async function syntaxError(workspace: Workspace, path: string, text: string): Promise<string | undefined> {
  if (text.length > MAX_CHARACTERS || text.trim() === "") return undefined;
  const extension = posix.extname(path).toLowerCase();
  if (/^\.jsonc?$/.test(extension)) return inJson(text, JSON_WITH_COMMENTS.test(path));
  if (SCRIPT.test(extension)) return inScript(text, path);
  if (/^\.pyi?$/.test(extension)) return inPython(workspace, text).catch(logged(workspace.log, "Checking Python"));
  return undefined;
}

/** The error that a change has brought. A file that did not parse before may be a template, or in a newer dialect. */
export async function newSyntaxError(
  workspace: Workspace,
  path: string,
  before: string,
  after: string,
): Promise<string | undefined> {
  // Most changes lie within one function, which is much less to parse than its file.
  const block = SCRIPT.test(path) && after.length <= MAX_CHARACTERS && blockAround(before, after);
  if (block && !(await syntaxError(workspace, path, block))) return undefined;
  const error = await syntaxError(workspace, path, after);
  return error && !(await syntaxError(workspace, path, before)) ? error : undefined;
}

/** The outermost statement that holds a change, if all the changed lines are indented. */
function blockAround(before: string, after: string): string | undefined {
  const change = difference(before, after);
  const [start, end] = [lineStart(after, change.start), lineEnd(after, change.start + change.text.length)];
  if (/^\S/m.test(after.slice(start, end))) return undefined;
  const statement = /^[\w@]/gm;
  const opening = [...after.slice(0, start).matchAll(statement)].at(-1);
  statement.lastIndex = end;
  return opening && after.slice(opening.index, statement.exec(after)?.index);
}

function inJson(text: string, lenient: boolean): string | undefined {
  const errors: ParseError[] = [];
  parseJson(text, errors, { disallowComments: !lenient, allowTrailingComma: lenient, allowEmptyContent: true });
  const [first] = errors;
  return first && `line ${lineAt(text, first.offset)}: ${printParseErrorCode(first.error)}`;
}

async function inScript(text: string, path: string): Promise<string | undefined> {
  const { parse } = await import("@babel/parser");
  const plugins: ParserPlugin[] = ["decorators-legacy", "decoratorAutoAccessors"];
  plugins.push(/tsx?$/.test(path) ? ["typescript", { dts: /\.d\.[cm]?ts$/.test(path) }] : "flow");
  // In a .ts file, <T>x is a cast.
  if (!path.endsWith("ts")) plugins.push("jsx");
  try {
    parse(text, {
      plugins,
      sourceType: "unambiguous",
      allowReturnOutsideFunction: true,
      allowUndeclaredExports: true,
      attachComment: false,
    });
    return undefined;
  } catch (error) {
    if (!isRecord(error) || typeof error.pos !== "number") return undefined;
    return `line ${lineAt(text, error.pos)}: ${messageOf(error).replace(/\.? \(\d+:\d+\)$/, "")}`;
  }
}

async function inPython(workspace: Workspace, input: string): Promise<string | undefined> {
  const { processes, shell, trusted, python: known } = workspace;
  const python = trusted() && (known && isProgram(known) ? known : (findProgram("python3") ?? findProgram("python")));
  if (!python) return undefined;
  const options = { input, cwd: "/", env: shell.env(), signal: AbortSignal.timeout(PYTHON_MS) };
  const { stdout } = await processes.run(python, ["-I", "-S", "-X", "utf8", "-c", PYTHON], options);
  const [interpreter, error] = stdout.split(/\r?\n/);
  workspace.python = interpreter;
  return error?.startsWith("line ") ? error : undefined;
}
