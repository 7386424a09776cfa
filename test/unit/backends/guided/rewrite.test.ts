import assert from "node:assert/strict";
import { excerpts, termsOf } from "../../../../src/backends/guided/relevance";
import { codeIn, merge, replacement } from "../../../../src/backends/guided/rewrite";

const PYTHON = "import os\n\ndef a():\n    return 1\n\ndef b():\n    return 2";
const CLASS = "class C:\n    def a(self):\n        return 1\n\n    def b(self):\n        return 2";
const JSON_TEXT = '{\n  "a": 1,\n  "b": {\n    "c": 2,\n    "d": 3\n  }\n}';
const JS = "function a() {\n  return 1;\n}\n\nmodule.exports = { a };";

describe("a small model's code, worked into the old", () => {
  const cases = {
    "all of it": [PYTHON, PYTHON.replace("2", "3"), PYTHON.replace("2", "3")],
    "one function alone": [
      PYTHON,
      "def a():\n    x = 5\n    return x",
      PYTHON.replace("return 1", "x = 5\n    return x"),
    ],
    "a new function alone": [PYTHON, "def c():\n    return 3", `${PYTHON}\n\ndef c():\n    return 3`],
    "a gap in place of the rest": [
      PYTHON,
      "import os\n# ... the rest\ndef b():\n    return 4",
      PYTHON.replace("2", "4"),
    ],
    "a method at the left edge": [CLASS, "def b(self):\n    return 5", CLASS.replace("2", "5")],
    "a new method alone": [CLASS, "def c(self):\n    return 3", `${CLASS}\n\n    def c(self):\n        return 3`],
    "a class with one of its methods": [CLASS, "class C:\n    def b(self):\n        return 7", CLASS.replace("2", "7")],
    "one key of an object": [JSON_TEXT, '{\n  "b": {\n    "c": 9\n  }\n}', JSON_TEXT.replace("2", "9")],
    "a piece of JSON in braces of its own": [
      '  "a": 1,\n  "b": 2,',
      '{\n  "a": 1,\n  "b": 3\n}',
      '  "a": 1,\n  "b": 3,',
    ],
    "a definition twice": ["A = 1\nB = 2", "A = 1\nB = 3\nB = 3", "A = 1\nB = 3"],
    "a new function and its export": [
      JS,
      "function b() {\n  return 2;\n}\n\nmodule.exports = { a, b };",
      "function a() {\n  return 1;\n}\n\nfunction b() {\n  return 2;\n}\n\nmodule.exports = { a, b };",
    ],
    "one line of prose": [
      "# Title\n\nIt is vrey fast.\n\nThe end.",
      "It is very fast.",
      "# Title\n\nIt is very fast.\n\nThe end.",
    ],
    "a line that looks quite different": [
      "  if (a) {\n    b();\n  }",
      "if (!x.y || z > 1) {\n  b();\n}",
      "  if (!x.y || z > 1) {\n    b();\n  }",
    ],
  };
  for (const [name, [old, written, expected]] of Object.entries(cases)) {
    it(`takes ${name}`, () =>
      assert.equal(merge(old.split("\n"), written.split("\n"), () => false).join("\n"), expected));
  }

  it("loses a definition only where that is wanted", () => {
    const [old, written] = [PYTHON.split("\n"), ["import os", "", "def a():", "    return 1"]];
    assert.deepEqual(
      merge(old, written, () => false),
      old,
    );
    assert.deepEqual(
      merge(old, written, (name) => name === "b"),
      written,
    );
  });

  it("is found in its fence, closed or not", () => {
    assert.deepEqual(codeIn("Here:\n```js\n\na\n```\nAnd:\n```\nb\n```", false), ["a"]);
    assert.deepEqual(codeIn("```js\na", false), ["a"]);
    assert.deepEqual(codeIn("```md\n# T\n```sh\nls\n```\n```", true), ["# T", "```sh", "ls", "```"]);
    assert.equal(codeIn("I changed it.", false), undefined);
    assert.equal(codeIn("```\n```", false), undefined);
  });

  it("becomes an Edit that fits one place", () => {
    const before = "x\nsame\ny\nsame\nz\n";
    for (const after of [
      "x\nsame\ny\nother\nz\n",
      `new\n${before}`,
      `${before}new\n`,
      "x\nsame\nz\n",
      "x\nsame\ny\nsame\n\nz\n",
    ]) {
      const { old_string, new_string } = replacement(before, after);
      assert.equal(before.split(old_string).length, 2);
      assert.equal(before.replace(old_string, new_string), after);
    }
  });
});

describe("the part of a file that a small model is shown", () => {
  const lines = Array.from({ length: 40 }, (_, n) => [`    def step_${n}x(self):`, `        return ${n}`, ""]).flat();

  it("is the block that the request names, inside a long class", () => {
    const [{ start, end }, ...more] = excerpts(["class Long:", ...lines], termsOf("step_17x must return nothing"));
    assert.deepEqual([start, end, more], [52, 54, []]);
  });

  it("is the beginning where no word fits, and never a huge line", () => {
    assert.equal(excerpts(lines, termsOf("explain"))[0].start, 0);
    assert.deepEqual(excerpts(["x = 1;".repeat(100_000)], termsOf("x_y")), []);
  });
});
