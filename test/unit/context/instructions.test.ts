import assert from "node:assert/strict";
import { rmSync, symlinkSync, utimesSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { testChat } from "../../support/chat";
import { call, modelServer } from "../../support/model-server";
import { tempFolder, writeFiles } from "../../support/temp";

const front = (fields, body) => `---\n${fields}\n---\n${body}\n`;
const marks = (t) => t.ofType("note").flatMap(({ text }) => text.match(/MARK-[\w-]+/g) ?? []);
const notices = (t) => t.ofType("notice").map(({ text }) => text);

describe("the instructions that projects have for other tools", () => {
  afterEach(() => rmSync(join(homedir(), ".claude"), { recursive: true, force: true }));

  it("sends those that always apply, the general ones first, and names them once", async () => {
    writeFiles(homedir(), { ".claude/CLAUDE.md": "MARK-home @more.md", ".claude/more.md": "MARK-more" });
    const outer = tempFolder({
      "CLAUDE.md": "MARK-beyond",
      "repo/.git/HEAD": "",
      "repo/CLAUDE.md": "MARK-top @docs/a.md @../CLAUDE.md",
      "repo/docs/a.md": "MARK-docs",
      "repo/app/.claude/CLAUDE.md": "MARK-claude",
      "repo/app/CLAUDE.local.md": "MARK-local",
      "repo/app/.claude/rules/deep/100%.md": "MARK-rule",
      "repo/app/.github/copilot-instructions.md": "MARK-copilot",
      "repo/app/.github/instructions/all.instructions.md": front("applyTo: **", "MARK-all"),
      "repo/app/.cursor/rules/a.mdc": front("description:\nglobs: *.py\nalwaysApply: true", "MARK-cursor"),
      "repo/app/.cursor/rules/b.mdc": front("description: MARK-offer when: asked\nglobs:", "MARK-hidden"),
      "repo/app/.cursor/rules/c.mdc": front("alwaysApply: false", "MARK-manual"),
      "repo/app/.clinerules/a.txt": "MARK-cline",
      "repo/app/.clinerules/off.md": front("paths: []", "MARK-off"),
      "repo/app/.cline/rules/a.md": "MARK-newer",
      "repo/app/.clinerules/workflows/a.md": "MARK-workflow",
    });
    const t = testChat({ folder: join(outer, "repo/app") });
    await t.calls();
    await t.calls();
    const expected = "home more top docs claude local rule copilot all cursor offer cline newer";
    assert.equal(marks(t).join(" ").replaceAll("MARK-", ""), expected);
    assert.equal(notices(t).length, 2);
    assert.match(notices(t)[0], /^Instructions loaded: .*\.claude\/CLAUDE\.md, CLAUDE\.local\.md, /);
    assert.match(notices(t)[1], /CLAUDE\.md is outside the workspace/);
  });

  it("sends those with patterns once the agent works on a file that fits", async () => {
    const model = await modelServer();
    try {
      const files = {
        ".claude/rules/api.md": front('paths:\n  - "src/api/**/*.{ts,tsx}"', "MARK-api"),
        ".claude/rules/bare.md": `\ufeff${front("paths:\n  - **/*.py", "MARK-bare").replaceAll("\n", "\r\n")}`,
        ".github/instructions/py.instructions.md": front("applyTo: '**/*.rb,**/*.py'", "MARK-copilot"),
        ".cursor/rules/ts.mdc": front("globs: *.{js,ts}, *.go\nalwaysApply: false", "MARK-cursor"),
        ".clinerules/go.md": front("paths: [cmd/**]", "MARK-never"),
        "pkg/.cursor/rules/own.mdc": front("globs: lib/**", "MARK-nested"),
        "src/api/a.ts": "",
        "pkg/lib/b.py": "",
      };
      model.script(call("Read", { file_path: "src/api/a.ts" }), call("Read", { file_path: "pkg/lib/b.py" }), "Ok.");
      await testChat({ model, files }).chat.send("Go");
      assert.deepEqual(
        model.requests.map(({ text }) => text.match(/(?<=MARK-)\w+/g)),
        [null, ["api", "cursor"], ["bare", "copilot", "nested"]],
      );
    } finally {
      await model.close();
    }
  });

  it("sends a file that is long unchanged again when it changes, and judges it again", async () => {
    const t = testChat({ files: { ".claude/rules/a.md": "MARK-old", ".env": "MARK-env" } });
    const file = t.path(".claude/rules/a.md");
    utimesSync(file, 1, 1);
    await t.calls();
    writeFiles(t.folder, { ".claude/rules/a.md": "MARK-new" });
    utimesSync(file, 2, 2);
    await t.calls();
    rmSync(file);
    symlinkSync(t.path(".env"), file);
    await t.calls();
    assert.deepEqual(marks(t), ["MARK-old", "MARK-new"]);
    assert.match(notices(t).at(-1), /a\.md could not be read.*secrets/);
  });

  it("looks above a folder only within a repository", async () => {
    const t = testChat({ folder: join(tempFolder({ "AGENTS.md": "MARK-above", "app/a": "" }), "app") });
    await t.calls();
    assert.deepEqual([marks(t), notices(t)], [[], []]);
  });

  it("follows imports, but not in code, in a circle or for words that name no file", async () => {
    const t = testChat({
      files: {
        "AGENTS.md": "MARK-agents",
        "CLAUDE.md": "@AGENTS.md\nSee @docs/a\\ b.md. Use @types/node and @/lib, not `@no.md`.\n```\n@no.md\n```",
        "docs/a b.md": "MARK-a @./c.md",
        "docs/c.md": "MARK-c @../CLAUDE.md",
        "no.md": "MARK-no",
      },
    });
    await t.calls();
    assert.deepEqual(marks(t), ["MARK-agents", "MARK-a", "MARK-c"]);
    assert.deepEqual(notices(t), ["Instructions loaded: AGENTS.md, CLAUDE.md, docs/a b.md, docs/c.md"]);
  });

  for (const mode of ["default", "bypassPermissions"]) {
    it(`carries no secret, denied or outside file into the prompt in ${mode} mode, and says so`, async () => {
      const outside = tempFolder({ "a.md": "MARK-outside" });
      writeFiles(homedir(), { ".claude/notes.md": "MARK-home" });
      const files = {
        "CLAUDE.md": `@.env @private/a.md @${outside}/a.md @~/.claude/notes.md @.git/config`,
        ".claude/settings.json": '{ "permissions": { "deny": ["Read(/private/**)"] } }',
        ".env": "MARK-env",
        ".git/config": "MARK-git",
        "private/a.md": "MARK-private",
      };
      const t = testChat({ files, mode });
      symlinkSync(t.path(".env"), t.path("AGENTS.md"));
      symlinkSync(outside, t.path(".claude/rules"));
      await t.calls();
      assert.deepEqual(marks(t), []);
      assert.equal(notices(t).filter((text) => text.includes("could not be read")).length, 7);
    });
  }

  it("tells the user of a skill that cannot be read", async () => {
    const t = testChat({ files: { ".claude/skills/a/SKILL.md": Buffer.from([1, 0, 0, 0, 2, 0, 255, 0, 0]) } });
    await t.chat.commands();
    await t.calls();
    assert.match(notices(t).join(), /a\/SKILL\.md could not be read.*binary/);
  });
});
