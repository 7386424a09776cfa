import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { testChat } from "../../support/chat";

const KEY = "made-up-9f8e7d6c5b4a39281706f5e4";
const PASSWORD = "correct-horse-battery";
const ENV = `SERVICE=${KEY}\nDB=postgres://app:${PASSWORD}@db/app\nAPP_NAME=a-long-ordinary-name\nAPI_KEY=change-me-please\n`;

describe("secrets in a tool's result", () => {
  let t;
  afterEach(() => t.chat.close());
  const start = (options) => {
    const files = { "web/.env": ENV, ".env.example": "API_KEY=change-me-please\n", "copy.txt": ENV };
    t = testChat({ files, ...options });
  };
  const bash = async (command) => (await t.call("Bash", { command })).text;

  it("are masked whichever tool meets them, and ordinary values are not", async () => {
    start({ rules: { allow: ["Bash"] } });
    const texts = [
      await bash("sh -c 'cat web/.e*'"),
      (await t.call("Read", { file_path: "copy.txt" })).text,
      (await t.call("Grep", { pattern: "=", path: "copy.txt", output_mode: "content" })).text,
    ];
    for (const text of texts) {
      assert.ok(!text.includes(KEY) && !text.includes(PASSWORD), text);
      assert.match(text, /SERVICE=\[hidden secret of web\/\.env\].*a-long-ordinary-name.*change-me-please/s);
    }
  });

  it("are masked in a file that is new, and in variables", async () => {
    start({ rules: { allow: ["Bash"] } });
    await bash("true");
    writeFileSync(t.path("secrets.yaml"), "db:\n  password: 'with two spaces'\n");
    process.env.SHOP_TOKEN = "made-up-shop-token";
    try {
      const text = await bash("sh -c 'cat secrets.y*; echo made-up-shop-token'");
      assert.match(text, /password: '\[hidden secret of secrets\.yaml\]'\n\[hidden secret of SHOP_TOKEN\]/);
    } finally {
      delete process.env.SHOP_TOKEN;
    }
  });

  it("are shown where the user has allowed that read", async () => {
    start();
    assert.ok((await t.call("Read", { file_path: "web/.env" })).text.includes(KEY));
    t.settings.permissions.allow.push("Bash(cat web/.env)");
    assert.ok((await bash("cat web/.env")).includes(KEY));
    assert.ok(!(await bash("cat copy.txt")).includes(KEY));
    t.settings.permissions.allow.push("Read(.env)");
    assert.ok((await bash("cat copy.txt")).includes(KEY));
  });

  it("are left out of git's diffs, like files that a rule denies, even if they are long gone", async () => {
    t = testChat({
      files: { ".env": "PIN=1234\n", "a b.sql": "private\n", "z.txt": "public\n" },
      rules: { deny: ["Read(*.sql)"] },
    });
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
        cwd: t.folder,
        stdio: "pipe",
      });
    for (const args of ["init", "add .", "commit -m One", "rm .env", "commit -m Two"]) git(...args.split(" "));
    for (const command of ["git log -p", "git log -p --oneline"]) {
      const text = await bash(command);
      assert.doesNotMatch(text, /1234|private/);
      assert.match(text, /Two.*One.*\+public/s);
    }
    assert.equal(t.asked.length, 0);
  });

  it("are not lost by writing the mask back", async () => {
    start();
    await t.call("Read", { file_path: "copy.txt" });
    const result = await t.call("Write", { file_path: "copy.txt", content: "SERVICE=[hidden secret of web/.env]\n" });
    assert.match(result.text, /hidden from you/);
    assert.equal(t.read("copy.txt"), ENV);
  });
});
