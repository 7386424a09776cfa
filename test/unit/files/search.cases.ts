import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { basename } from "node:path";
import { diskPath, fileUri } from "../../../src/files/paths";
import { bytes, utf16le } from "../../support/files";
import { tempFolder } from "../../support/temp";

const TREE = {
  ".gitignore": "dist/\n*.log\n!keep.log\n",
  ".git/config": "hit",
  ".github/ci.yml": "hit",
  "node_modules/m/i.js": "hit",
  "dist/out.js": "hit",
  "a.log": "hit",
  "keep.log": "hit",
  "src/.ignore": "gen.ts",
  "src/gen.ts": "hit",
  "src/b.log": "hit",
  "src/a.ts": "one\r\nhit\r\ntwo\r\nthree\r\nfour\r\nHIT hit\r\n",
  "src/(app)/[id]/page.tsx": "hit",
};

export function searchSuite(open) {
  describe("Glob", () => {
    for (const [pattern, expected, path] of [
      ["**/*", [".github/ci.yml", ".gitignore", "keep.log", "src/(app)/[id]/page.tsx", "src/.ignore", "src/a.ts"]],
      ["*.{ts,tsx}", ["src/(app)/[id]/page.tsx", "src/a.ts"]],
      ["*.yml,*.ts", [".github/ci.yml", "src/a.ts"]],
      ["./src/*.ts", ["src/a.ts"]],
      ["**/(app)/[id]/*", ["src/(app)/[id]/page.tsx"]],
      ["src/(app)/[id]/page.tsx", ["src/(app)/[id]/page.tsx"]],
      ["*.log", ["No files match.", "[Ignored or binary files do match: src/b.log. Name one to use it.]"], "src"],
      ["dist/*.js", ["dist/out.js"]],
      ["*.js", ["node_modules/m/i.js"], "node_modules/m"],
      ["none/*", ["No files match."]],
      ["*", ["none does not exist."], "none"],
    ]) {
      it(`gives ${expected.join(", ")} for ${pattern}`, async () => {
        assert.equal(await (await open(TREE)).glob(pattern, { path }), expected.join("\n"));
      });
    }

    for (const name of ["[...slug]", "[[...slug]]", "[user-id]", "[id=int]", "{{app.name}}", "(.)photo", "@modal"]) {
      it(`finds what is in a folder named ${name}`, async () => {
        const t = await open({ [`app/docs/${name}/a.tsx`]: "hit", "app/docs/other/a.tsx": "hit" });
        for (const glob of [`app/docs/${name}/*.tsx`, `**/${name}/*.{ts,tsx}`, `app/*/${name}/[ab].tsx`]) {
          assert.equal(await t.glob(glob), `app/docs/${name}/a.tsx`, glob);
        }
        assert.equal(await t.grep("hit", { glob: `!**/${name}/*` }), "app/docs/other/a.tsx:1:hit");
      });
    }

    it("takes an absolute pattern", async () => {
      const t = await open(TREE);
      assert.equal(await t.glob(t.path("src/*.ts")), "src/a.ts");
    });

    it("shows the files nearest the top when there are too many", async () => {
      const deep = Object.fromEntries(Array.from({ length: 320 }, (_, index) => [`a/${index}`, ""]));
      assert.match(await (await open({ ...deep, z: "" })).glob("*"), /\nz\n\[300 of 321 files/);
    });

    it("gives up on a pattern that would hang", async () => {
      const t = await open({ ["a".repeat(200)]: "" });
      assert.match(await t.glob(`${"*a".repeat(12)}*b`), /too long|No files match/);
    });
  });

  describe("ignore files", () => {
    for (const [about, files] of Object.entries({
      "a repository": { "p/.git/HEAD": "" },
      "a plain folder": {},
      "a plain folder in a repository": { ".git/HEAD": "" },
    })) {
      it(`do not hide ${about} from above`, async () => {
        const parent = tempFolder({
          ...files,
          ".gitignore": "*",
          "p/.gitignore": "*.log",
          "p/s/a": "hit",
          "p/b.log": "hit",
        });
        const t = await open({}, { folder: `${parent}/p` });
        assert.equal(await t.glob("*"), ".gitignore\ns/a");
        for (const path of [undefined, "s"]) assert.equal(await t.grep("hit", { path }), "s/a:1:hit");
      });
    }

    it("of the repository count in a workspace that is a part of it", async () => {
      const parent = tempFolder({ ".git/HEAD": "", ".gitignore": "dist", "p/dist/a": "hit", "p/a": "hit" });
      assert.equal(await (await open({}, { folder: `${parent}/p` })).grep("hit"), "a:1:hit");
    });

    for (const [file, rule] of [
      [".gitignore", "tools/*"],
      [".gitignore", "/tools/**"],
      [".gitignore", "tools/*\n!tools/a"],
      ["tools/.gitignore", "*"],
      [".git/info/exclude", "tools/*"],
      [".ignore", "tools/*"],
    ]) {
      it(`do not hide a folder that is named, with ${JSON.stringify(rule)} in ${file}`, async () => {
        const t = await open({ ".git/HEAD": "", [file]: rule, "tools/a": "hit", "tools/d/b": "hit" });
        assert.equal(await t.grep("hit", { path: "tools" }), "tools/a:1:hit\ntools/d/b:1:hit");
        assert.equal(await t.glob("tools/d/*"), "tools/d/b");
      });
    }

    it("are mentioned when they hide the only matches", async () => {
      const t = await open({ ".gitignore": "dist\n.env\n.venv", "dist/a": "hit", ".env": "hit", ".venv/a": "hit" });
      assert.equal(await t.grep("hit", { path: ".venv" }), ".venv/a:1:hit");
      assert.equal(await t.grep("hit"), "No matches.\n[Ignored or binary files do match: dist/a. Name one to use it.]");
      assert.match(await t.glob(".env"), /do match: \.env/);
    });
  });

  describe("a path that does not exist", () => {
    it("is told from the one that looks the same, with a way to write that", async () => {
      const t = await open({ "Shot 9\u202FAM/cafe\u0301.txt": "hit" });
      const { text } = await t.look("Shot 9 AM/café.txt");
      assert.match(text, /Do you mean Shot 9\u202FAM\/cafe\u0301.txt\? Its name holds U\+202F, U\+0301/);
      assert.match((await t.look(text.split(" ").at(-1))).text, /hit/);
      assert.equal(await t.glob("*9 AM/café.*"), "Shot 9\u202FAM/cafe\u0301.txt");
      assert.match(await t.glob("Shot 9 AM/*"), /U\+202F/);
      assert.match(await t.grep("hit", { path: "Shot 9 AM" }), /U\+202F/);
    });

    it("gets the nearest real ones, but none that may not be read", async () => {
      const files = {
        "src/app/config.py": "",
        "test/config.py": "",
        "config.json": "",
        "private/config.py": "",
        "main.py": "",
      };
      const t = await open(files, { rules: { deny: ["Read(private/**)"] } });
      const nearest = "The nearest files: src/app/config.py, test/config.py, config.json";
      assert.equal((await t.look("app/config.py")).text, `app/config.py does not exist. ${nearest}`);
      assert.match((await t.look("mian.py")).text, /files: main.py$/);
      assert.equal((await t.look("other.rs")).text, "other.rs does not exist.");
    });
  });

  describe("Grep", () => {
    it("matches across lines, whatever their ends", async () => {
      const t = await open({ a: "x\nf(1,\n  2)\ny\n", b: "f(1,\r\n  2)\r\n" });
      const both = "a:2:f(1,\na:3:  2)\nb:1:f(1,\nb:2:  2)";
      assert.equal(await t.grep("f\\(.*?\\)", { multiline: true }), both);
      assert.equal(await t.grep("1,\\n +2"), both);
      assert.equal(await t.grep("f\\([^\\n]*\\)"), "No matches.");
    });

    it("searches a notebook as Read shows it", async () => {
      const notebook = JSON.stringify({ cells: [{ cell_type: "code", source: ["a\n", 'print("hit")'] }] });
      const t = await open({ "n.ipynb": notebook, "b.py": 'print("hit")' });
      assert.equal(await t.grep('^print\\("hit'), 'b.py:1:print("hit")\nn.ipynb:3:print("hit")');
      assert.equal(await t.grep("print\\(|miss"), 'b.py:1:print("hit")\nn.ipynb:3:print("hit")');
      assert.equal(await t.grep("source"), "No matches.");
      assert.equal(await t.grep("cell 1"), "n.ipynb:1:%%% cell 1: code");
      assert.equal(await t.grep("hit", { path: "n.ipynb" }), 'n.ipynb:3:print("hit")');
    });

    it("keeps to a type", async () => {
      const t = await open({ "a.py": "hit", "b.tsx": "hit", "c.zig": "hit" });
      for (const [type, file] of Object.entries({ py: "a.py", typescript: "b.tsx", zig: "c.zig" })) {
        assert.equal(await t.grep("hit", { type }), `${file}:1:hit`);
      }
      assert.match(await t.grep("hit", { type: "pascal" }), /Only files that end in .pascal/);
    });

    it("respects ignore files, also with a glob", async () => {
      const t = await open(TREE);
      const files = ".github/ci.yml\nkeep.log\nsrc/(app)/[id]/page.tsx\nsrc/a.ts";
      assert.equal(await t.grep("hit", { output_mode: "files_with_matches" }), files);
      assert.equal(await t.grep("hit", { glob: "*.log" }), "keep.log:1:hit");
      assert.equal(await t.grep("hit", { glob: "!*.{log,yml,tsx}", output_mode: "count" }), "src/a.ts:2");
    });

    it("knows case, line ends, context and pages", async () => {
      const t = await open(TREE);
      const path = "src/a.ts";
      assert.equal(await t.grep("^hit$", { path }), "src/a.ts:2:hit");
      const around = ["src/a.ts:2:hit", "src/a.ts-3-two", "--", "src/a.ts:6:HIT hit"];
      assert.equal(await t.grep("^hit", { path, "-i": true, "-A": 1 }), around.join("\n"));
      const page = "src/a.ts:2:hit\n[2 of 6 lines. Go on with offset=2.]";
      assert.equal(await t.grep(".", { path, offset: 1, head_limit: 1 }), page);
    });

    it("takes a pattern as a pattern, and explains a bad one", async () => {
      const t = await open({ f: "--files 12:34: x" });
      assert.equal(await t.grep("--files"), "f:1:--files 12:34: x");
      assert.equal(await t.grep("12(?=:)", { output_mode: "count" }), "f:1");
      assert.match(await t.grep("call("), /unclosed|Unterminated|parenthesis/);
    });

    it("gives no answer that passes for one to another question", async () => {
      const t = await open({ "a.ts": "Hit\n", "b.py": "hit\n" });
      assert.equal(await t.grep("hit", { glob: "*.ts", "-i": true, "-n": true }), "a.ts:1:Hit");
      assert.match(await t.grep("Hi.", { literal: true }), /\n\[Grep has no literal/);
      assert.match(await t.grep("[[:upper:]]it"), /^a.ts:1:Hit$|need ripgrep/);
    });

    it("searches UTF-16 and undecodable text, and skips what is binary", async () => {
      const late = `hit\n${"filler\n".repeat(20_000)}\0`;
      const t = await open({ a: bytes("\0\0hit\0"), b: utf16le("\uFEFFhit"), c: bytes("\xe9 hit"), d: late, e: "hit" });
      assert.equal(await t.grep("hit"), "b:1:hit\nc:1:� hit\nd:1:hit\ne:1:hit");
      assert.equal(await t.grep("hit", { path: "d" }), "d:1:hit");
    });

    it("does not hang on a pattern that backtracks", async () => {
      const t = await open({ f: `${"a".repeat(60)}!` });
      assert.match(await t.grep("^(a+)+$"), /too long|No matches/);
    });

    it("stops at a stated number of results", async () => {
      assert.match(await (await open({ f: "x\n".repeat(100_000) })).grep("x"), /Stopped after 20,000 results/);
    });

    it("gives no sign of what Read would ask about or deny, even through links", async () => {
      const outside = tempFolder({ f: "hush" });
      const files = { ".env": "hush", "k/id_rsa": "hush", "private/f": "hush", "asked.txt": "hush" };
      const t = await open(files, {
        rules: { deny: ["Read(private/**)"], ask: ["Read(asked.txt)"] },
        answer: { choice: "deny" },
      });
      const links = { out: outside, file: `${outside}/f`, settings: ".env", open: "private" };
      for (const [name, target] of Object.entries(links)) symlinkSync(target, t.path(name));
      for (const output_mode of ["content", "files_with_matches", "count"]) {
        assert.equal(await t.grep("hush", { output_mode }), "No matches.");
      }
      assert.equal(await t.grep("hush", { glob: ".env" }), "No matches.");
      for (const more of [
        ...Object.keys(links).map((path) => ({ path })),
        { glob: "out/*" },
        { glob: `../${basename(outside)}/*` },
      ]) {
        assert.doesNotMatch(await t.grep("hu.h", more), /hush/);
      }
    });

    it("searches an approved folder outside the workspace, but not its secrets", async () => {
      const outside = tempFolder({ f: "hit", ".env": "hit" });
      const t = await open({});
      assert.equal(await t.grep("hit", { path: outside }), `${diskPath(fileUri(outside))}/f:1:hit`);
      assert.equal(t.asked.length, 1);
    });
  });
}
