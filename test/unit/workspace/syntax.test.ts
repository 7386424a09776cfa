import assert from "node:assert/strict";
import { fileChat, succeeded } from "../../support/files";

describe("an edit that breaks a file's syntax", () => {
  for (const [name, text, old, broken, said] of [
    ["a.py", "if a:\n    b = 'é'\nc = 2\n", "c = 2", "  c = 2", /line 3: unindent .* \(Python 3\.\d+\)/],
    ["a.ts", "@d class A { f<T>(x: T) { return <T>x satisfies T; } }\n", "T; }", "T;", /line \d: Unexpected/],
    ["b.ts", "f();\nfunction f() {\n  g(1);\n}\nf();\n", "(1)", "(1", /line 3: Unexpected token/],
    ["b.js", "let a;\nfunction f() {\n  g();\n}\n", "g();", "g();\n}\nlet a;\n{", /line 5: .*already been declared/],
    ["a.jsx", "import a from 'a';\nawait <a>b</a>;\n", "</a>", "</b>", /line 2: Expected corresponding/],
    ["a.cjs", "#!/usr/bin/env node\nif (a) return;\n", "(a)", "(a", /line 2: Unexpected token/],
    ["a.json", '{\n  "a": 1\n}\n', "1", "1,", /line 3: PropertyNameExpected/],
    ["tsconfig.json", '{\n  // why\n  "a": 1,\n}\n', "1,", '1 "b": 2', /line 3: CommaExpected/],
  ]) {
    it(`says so at once in ${name}`, async () => {
      const t = fileChat({});
      assert.equal((await t.write(name, text)).text, `Created ${name}.`);
      succeeded(await t.edit(name, old, broken), said);
    });
  }

  it("is not seen in a function that parses only with the lines around it", async () => {
    const t = fileChat({ files: { "a.js": "const a = `\nsome words\n  and 1 more\n`;\n" } });
    assert.equal((await t.lookAndEdit("a.js", "1", "2")).text, "Edited a.js at line 3.");
  });

  it("is still told after the Python that was found has gone", async () => {
    const t = fileChat({});
    await t.write("a.py", "a = 1\n");
    assert.match(t.workspace.python, /python/i);
    t.workspace.python = t.path("gone");
    succeeded(await t.edit("a.py", "1", "(1"), /syntax error at line 1/);
  });

  it("is not blamed for a file that did not parse before", async () => {
    const t = fileChat({ files: { "a.json": '{ "a": {{ value }}, "b": 1 }' } });
    assert.equal((await t.lookAndEdit("a.json", "1", "2")).text, "Edited a.json at line 1.");
  });
});
