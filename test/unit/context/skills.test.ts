import assert from "node:assert/strict";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ProjectFiles } from "../../../src/context/project-files";
import { listPromptFiles, listSkills } from "../../../src/context/skills";
import { nodeHost } from "../../../src/node/host";
import { testChat } from "../../support/chat";
import { call, modelServer } from "../../support/model-server";
import { tempFolder, writeFiles } from "../../support/temp";

const skill = (front, body = "The steps.") => `---\n${front}\n---\n${body}\n`;
const projectIn = (folder, mayRead = (place) => place.relative !== undefined) =>
  new ProjectFiles(nodeHost([folder]), mayRead);
const linesOf = async (...args) => (await listSkills(...args)).split("\n").slice(1);

describe("skills", () => {
  it("adds nothing to the prompt where there are none", async () => {
    assert.equal(await listSkills(projectIn(tempFolder({ ".claude/skills": "a file" }))), "");
  });

  it("lists descriptions as people write them, in a fixed order", async () => {
    const folder = tempFolder({
      ".claude/skills/z 100%/SKILL.md": `\ufeff${skill("name: z\ndescription: Use when: it rains").replaceAll("\n", "\r\n")}`,
      ".claude/skills/folded/SKILL.md": skill("description: >-\n  Two\n  lines\nname: folded"),
      ".claude/skills/manual/SKILL.md": skill("description: No\ndisable-model-invocation: true"),
      ".claude/skills/empty/notes.md": "Not a skill",
      ".agents/skills/quoted/SKILL.md": skill('description: "In quotes"'),
      ".agents/skills/bare/SKILL.md": "# A heading\nText",
    });
    assert.deepEqual(await linesOf(projectIn(folder)), [
      "- .agents/skills/bare/SKILL.md: A heading",
      "- .agents/skills/quoted/SKILL.md: In quotes",
      "- .claude/skills/folded/SKILL.md: Two lines",
      "- .claude/skills/z 100%/SKILL.md: Use when: it rains",
    ]);
  });

  it("bounds the list and says what is missing", async () => {
    const many = Array.from({ length: 40 }, (_, n) => [
      `.agents/skills/s${n}/SKILL.md`,
      skill(`description: ${"x".repeat(5000)}`),
    ]);
    const text = await listSkills(projectIn(tempFolder(Object.fromEntries(many))));
    assert.ok(text.length < 16_300);
    assert.match(text, /30 more skills/);
  });

  it("lists a linked skill once, and none that Read would not show", async () => {
    const outside = tempFolder({ "SKILL.md": "Private" });
    const folder = tempFolder({ ".agents/skills/a/SKILL.md": "A", ".agents/skills/denied/SKILL.md": "Denied" });
    mkdirSync(join(folder, ".claude"));
    symlinkSync(join(folder, ".agents/skills"), join(folder, ".claude/skills"));
    symlinkSync(outside, join(folder, ".agents/skills/out"));
    const lines = await linesOf(projectIn(folder, (place) => place.relative && !place.real.includes("denied")));
    assert.deepEqual(lines, ["- .agents/skills/a/SKILL.md: A"]);
  });

  it("sends the body only when it is read, runs nothing in it and grants no tool", async () => {
    const model = await modelServer();
    try {
      const files = {
        ".claude/skills/ship/SKILL.md": skill("description: Ships it\nallowed-tools: Bash", "Step !`touch ran`"),
      };
      const { chat, asked, path } = testChat({ files, model, answer: { choice: "deny" } });
      model.script(
        call("Read", { file_path: ".claude/skills/ship/SKILL.md" }),
        call("Bash", { command: "touch ran" }),
        "Done",
      );
      await chat.send("Ship it");
      const [first, second] = model.requests.map(({ body }) => JSON.stringify(body));
      assert.ok(first.includes("ship/SKILL.md: Ships it") && !first.includes("touch ran"));
      assert.ok(second.includes("Step !`touch ran`"));
      assert.deepEqual(
        asked.map(({ calls }) => calls[0].name),
        ["Bash"],
      );
      assert.equal(existsSync(path("ran")), false);
    } finally {
      await model.close();
    }
  });
});

describe("prompt files", () => {
  const expand = async (body, args) =>
    (await listPromptFiles(projectIn(tempFolder({ ".claude/commands/c.md": body }))))[0].expand(args);

  it("names commands by their path", async () => {
    const folder = tempFolder({
      ".claude/commands/review.md": skill("description: Reviews\nargument-hint: [file]"),
      ".claude/commands/git/tidy up.md": "Tidy the branch.",
      ".claude/commands/notes.txt": "No",
      ".env": "KEY=1",
    });
    symlinkSync(join(folder, ".env"), join(folder, ".claude/commands/leak.md"));
    symlinkSync(join(folder, ".env"), join(folder, ".claude/commands/git/leak.md"));
    const commands = await listPromptFiles(projectIn(folder));
    assert.deepEqual(
      commands.map(({ name, description }) => [name, description]),
      [
        ["git:tidy-up", "Tidy the branch."],
        ["review", "[file] Reviews"],
      ],
    );
    writeFiles(folder, { ".claude/commands/review.md": "Changed since" });
    assert.equal(await (await listPromptFiles(projectIn(folder)))[1].expand(""), "Changed since");
  });

  it("has skills and Copilot's prompts as commands", async () => {
    const long = "Use when: it rains. ".repeat(50).trim();
    const folder = tempFolder({
      ".github/skills/ship/SKILL.md": skill(`description: ${long}\ndisable-model-invocation: true`, "Ship $0."),
      ".claude/skills/lore/SKILL.md": skill("description: Background\nuser-invocable: false"),
      ".github/prompts/sum.prompt.md": skill("name: total\nargument-hint: [a] [b]\ndescription: 'Adds'", "awk $0"),
    });
    const [total, ship, ...others] = await listPromptFiles(projectIn(folder));
    assert.deepEqual([total.name, total.description, others], ["total", "[a] [b] Adds", []]);
    assert.deepEqual([ship.name, ship.description], ["ship", long]);
    assert.equal(await total.expand("x"), "awk $0\n\nARGUMENTS: x");
    assert.equal(await ship.expand("v2"), "Ship v2.\n\nPaths in this skill are relative to .github/skills/ship.");
  });

  it("keeps an escaped placeholder as text", async () => {
    assert.equal(await expand("It costs \\$1, not $1", "a b"), "It costs $1, not b");
    assert.equal(await expand("It costs \\$1", "a b"), "It costs $1\n\nARGUMENTS: a b");
  });

  it("fills in arguments once, as text", async () => {
    assert.equal(await expand("All: $ARGUMENTS", "$& $0"), "All: $& $0");
    assert.equal(await expand("$0 to $ARGUMENTS[1] for $50", '"a b" c'), "a b to c for $50");
    assert.equal(await expand("Review.", "a.ts"), "Review.\n\nARGUMENTS: a.ts");
  });

  it("leaves embedded shell as text and drops the front matter", async () => {
    assert.equal(await expand(skill("allowed-tools: Bash", "Now: !`date`"), ""), "Now: !`date`");
  });
});
