// Model-written tasks in the source of published packages. For tuning.
import { gone, node, python, type Task } from "../task";

const ms = { npm: "ms@2.1.3" };
const semver = { npm: "semver@7.6.3" };
const colorama = { pypi: "colorama==0.4.6" };

export const packages: Task[] = [
  {
    name: "ms-long",
    kind: "edit a long file",
    project: ms,
    prompt: "parse in index.js ignores strings longer than 100 characters. Raise that limit to 200.",
    solution: [["index.js", "length > 100", "length > 200"]],
    check: node(
      'const ms = require("./");\nsame([ms("0".repeat(150) + "1s"), ms("0".repeat(250) + "1s"), ms("2 weeks"), ms(60000)], [1000, undefined, 1209600000, "1m"])',
    ),
  },
  {
    name: "ms-bug",
    kind: "fix a named bug",
    project: ms,
    plant: [["index.js", "Math.round(ms / h) + 'h'", "Math.round(ms / m) + 'h'"]],
    prompt: "fmtShort gives '120h' for two hours. It should give '2h'.",
    solution: [["index.js", "Math.round(ms / m) + 'h'", "Math.round(ms / h) + 'h'"]],
    check: node(
      'same([7200000, 120000, 172800000, 2000, 5].map((n) => require("./")(n)), ["2h", "2m", "2d", "2s", "5ms"])',
    ),
  },
  {
    name: "semver-value",
    kind: "change a value",
    project: semver,
    prompt: "Set MAX_SAFE_COMPONENT_LENGTH to 20.",
    solution: [["internal/constants.js", "COMPONENT_LENGTH = 16", "COMPONENT_LENGTH = 20"]],
    check: node(
      'const c = require("./internal/constants");\nsame([c.MAX_SAFE_COMPONENT_LENGTH, c.MAX_LENGTH, Object.keys(c).length, require("./").valid("1.2.3")], [20, 256, 8, "1.2.3"])',
    ),
  },
  {
    name: "semver-question",
    kind: "answer a question",
    project: semver,
    prompt: "What is the value of SEMVER_SPEC_VERSION, and where is it defined?",
    answer: /^(?=.*2\.0\.0)(?=.*constants)/s,
  },
  {
    name: "semver-json",
    kind: "edit JSON",
    project: semver,
    prompt: "Bump the version in package.json to 7.7.0.",
    solution: [["package.json", '"7.6.3"', '"7.7.0"']],
    check: node(
      'same(require("./package.json"), { ...JSON.parse(require("child_process").execSync("git show HEAD:package.json")), version: "7.7.0" })',
    ),
  },
  {
    name: "colorama-function",
    kind: "add a function",
    project: colorama,
    prompt: "In colorama/ansi.py, add a function hide_cursor() next to clear_line. It returns CSI + '?25l'.",
    solution: [["colorama/ansi.py", "", "def hide_cursor():\n    return CSI + '?25l'\n"]],
    check: python(
      "from colorama.ansi import *\nassert (hide_cursor(), clear_line(), Fore.RED) == ('\\033[?25l', '\\033[2K', '\\033[31m')",
    ),
  },
  {
    name: "colorama-rename",
    kind: "rename across files",
    project: colorama,
    prompt: "Please rename the class WinColor to ConsoleColor in the whole package, tests included.",
    solution: ["winterm", "ansitowin32", "tests/winterm_test"].map((name) => [
      `colorama/${name}.py`,
      "WinColor",
      "ConsoleColor",
    ]),
    check:
      gone("WinColor") +
      python(
        "from colorama.winterm import ConsoleColor\nimport colorama.tests.winterm_test\nassert ConsoleColor.RED == 4",
      ),
  },
  {
    name: "colorama-test",
    kind: "fix a failing test",
    project: colorama,
    plant: [["colorama/ansi.py", "BRIGHT    = 1", "BRIGHT    = 7"]],
    prompt: "python3 -m unittest colorama.tests.ansi_test has one failure. Find the cause in the library and fix it.",
    solution: [["colorama/ansi.py", "BRIGHT    = 7", "BRIGHT    = 1"]],
    check: "python3 -m unittest colorama.tests.ansi_test\n",
  },
];
