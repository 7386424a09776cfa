import { mayRead } from "../../agent/approval";
import type { Turn } from "../../agent/turn";
import { toolingOf } from "../../context/project";
import { isTest, namedIn } from "./find";

export const PYTHON = process.platform === "win32" ? "python" : "python3";

const SPELT_OUT =
  /\b(?:(?:npm|pnpm|yarn|bun|cargo|go|make) (?:run )?test(?::[\w-]+)?|node --test|pytest|python3? -m (?:unittest|pytest))\b(?: +[\w-]+[./][\w./:-]*\w)*/;
const FAILING = /test.{0,60}\b(fail(s|ing|ed)?|broken|pass)\b|\b(failing|broken) (unit )?test/i;

/** The test that a request is about: the command that it spells out, or where it speaks of failing, the project's. */
export async function testCommandFor(turn: Turn, text: string, paths: string[]): Promise<string | undefined> {
  return SPELT_OUT.exec(text)?.[0] ?? (FAILING.test(text) ? projectTests(turn, text, paths) : undefined);
}

/** The command for the project's tests. Where it can, it runs only the file that the text names. */
export async function projectTests(turn: Turn, text: string, paths: string[]): Promise<string | undefined> {
  const { files } = turn.workspace;
  const [root] = files.roots();
  if (!root) return undefined;
  // The path goes into a command.
  const file = namedIn(text, paths).find((path) => isTest(path) && /^\w[\w./-]*$/.test(path)) ?? "";
  const { testCommands } = await toolingOf(files, root.uri, (place) => mayRead(turn, place));
  const pytest = testCommands.find((command) => command.endsWith("pytest"));
  if (file.endsWith(".py")) return `${pytest ?? `${PYTHON} -m unittest`} ${file}`;
  if (testCommands.length > 0) return testCommands[0];
  if (/\.[cm]?js$/.test(file)) return `node --test ${file}`;
  return paths.some((path) => isTest(path) && path.endsWith(".py")) ? `${PYTHON} -m unittest` : undefined;
}
