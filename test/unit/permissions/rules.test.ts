import assert from "node:assert/strict";
import { existsSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { locate } from "../../../src/files/paths";
import { nodeFiles } from "../../../src/node/files";
import { decide } from "../../../src/permissions/decide";
import { MODES } from "../../../src/permissions/policy";
import { parseRules, toolExists } from "../../../src/permissions/rules";
import { visible } from "../../../src/permissions/visible";
import { testChat } from "../../support/chat";
import { policyOf } from "../../support/gate";
import { tempFolder } from "../../support/temp";

describe("the gate on files", () => {
  let top;
  let files;
  before(() => {
    top = tempFolder({ "ws/.env": "KEY=1", "ws/.vscode/a": "", "ws/private/a": "", "other/a [1].txt": "" });
    symlinkSync("../other", join(top, "ws/link"));
    symlinkSync("../other/missing", join(top, "ws/dangling"));
    symlinkSync(".env", join(top, "ws/notes"));
    symlinkSync(".vscode", join(top, "ws/config"));
    symlinkSync("private", join(top, "ws/public"));
    files = nodeFiles([join(top, "ws")]);
  });
  const judge = async (tool, path, policy) => {
    const kind = ["Edit", "Write", "Rename"].includes(tool) ? "write" : "read";
    return decide(tool, [{ kind, place: await locate(files, path) }], policyOf(policy));
  };
  async function all(verdict, tool, policy, paths) {
    for (const path of paths) assert.equal((await judge(tool, path, policy)).verdict, verdict, `${tool} ${path}`);
  }

  it("follows the mode", async () => {
    const expected = {
      default: ["allow", "ask", "ask"],
      acceptEdits: ["allow", "allow", "ask"],
      auto: ["allow", "allow", "ask"],
      plan: ["allow", "deny", "ask"],
      dontAsk: ["allow", "deny", "deny"],
      bypassPermissions: ["allow", "allow", "allow"],
    };
    for (const mode of MODES) {
      const decisions = [judge("Read", "a", { mode }), judge("Edit", "a", { mode }), judge("Read", "../a", { mode })];
      assert.deepEqual(
        (await Promise.all(decisions)).map(({ verdict }) => verdict),
        expected[mode],
        mode,
      );
    }
    await all("allow", "Write", { mode: "dontAsk", allow: ["Edit(src/**)"] }, ["src/a"]);
    await all("deny", "Write", { mode: "plan", allow: ["Edit"] }, ["a"]);
    await all("deny", "Write", { mode: "bypassPermissions", trusted: false }, ["a"]);
  });

  it("judges a path by where it really leads", async () => {
    await all("ask", "Write", { mode: "acceptEdits", allow: ["Edit", "Edit(**)"] }, [
      "link/new/b",
      "dangling",
      "config/b",
    ]);
    await all("ask", "Read", {}, ["link/a [1].txt", "notes"]);
    await all("deny", "Read", { deny: ["Read(private)"] }, ["public/a"]);
    await all("deny", "Read", { deny: ["Read(public)"] }, ["public/a"]);
  });

  it("writes nothing through a link out of the workspace when the user says no", async () => {
    const { call, asked } = testChat({ folder: join(top, "ws"), mode: "acceptEdits", answer: { choice: "deny" } });
    assert.equal((await call("Write", { file_path: "link/new.txt", content: "x" })).status, "denied");
    assert.match(asked[0].reason, /other\/new\.txt is outside the workspace/);
    assert.equal(existsSync(join(top, "other/new.txt")), false);
  });

  it("shows nothing through Grep that Read would ask about or deny", async () => {
    const files = { ".env": "KEY=1", "private/a": "KEY=2", "a.txt": "KEY=3" };
    const { call, asked } = testChat({ files, rules: { deny: ["Read(private)"] } });
    assert.deepEqual((await call("Grep", { pattern: "KEY" })).text.match(/KEY=\d/g), ["KEY=3"]);
    assert.deepEqual(asked, []);
  });

  it("always asks before changing what makes programs run or configures the agent", async () => {
    const policy = { mode: "acceptEdits", allow: ["Edit", "Edit(.mcp.json)"] };
    await all("ask", "Write", policy, [
      "./.VSCode/settings.json",
      ".vscode/mcp.json",
      "x.code-workspace",
      ".mcp.json",
      "pkg/.git/config",
      ".g\u200cit/hooks/pre-commit",
      ".husky/pre-push",
      "bare/HEAD",
      ".devcontainer/devcontainer.json",
      ".claude/commands/a.md",
      ".npmrc",
    ]);
    await all("allow", "Write", policy, [".gitignore", ".vscodeignore", ".github/a.md", "src/head.ts", "head/a.ts"]);
    assert.equal((await judge("Write", ".mcp.json")).always, undefined);
    assert.equal((await judge("Write", "a")).always, "edits");
  });

  it("asks about likely secrets unless a rule names them", async () => {
    const secrets = [".env", "api/.ENV.local", "prod.env", "id_ed25519", "certs/a.pem", ".aws/credentials", ".netrc"];
    await all("ask", "Grep", { allow: ["Read", "Read(**)"] }, secrets);
    await all("ask", "Write", { mode: "acceptEdits" }, secrets);
    await all("allow", "Read", {}, [".env.example", "id_ed25519.pub", "src/env.ts", "keys.ts"]);
    await all("allow", "Read", { allow: ["Read(.env*)"] }, [".env", "api/.env.local"]);
  });

  it("applies Read rules to all reading and Edit rules to all writing", async () => {
    const policy = { mode: "bypassPermissions", deny: ["Read(private/**)", "Edit(*.lock)"] };
    for (const tool of ["Read", "Grep", "Glob", "Code", "Write"])
      await all("deny", tool, policy, ["private", "private/a"]);
    for (const tool of ["Edit", "Write", "Rename"]) await all("deny", tool, policy, ["a.lock"]);
    await all("allow", "Read", policy, ["a.lock"]);
    await all("deny", "Grep", { deny: ["Read"] }, ["a"]);
    await all("deny", "Write", { deny: ["Edit"] }, ["a"]);
  });

  it("reads patterns as .gitignore does, and restrictions generously", async () => {
    const cases = [
      ["*.sql", ["a.sql", "db/.b/A.SQL", "../other/a.sql", "a\nb.sql"], ["a.sqlx"]],
      ["./db/", ["db", "db/a/b"], ["src/db/a", "dbx"]],
      ["/db/**", ["db/a", "/db/a"], ["src/db/a"]],
      ["app/(shop)/[id]/**", ["app/(shop)/[id]/a"], ["app/shop/a"]],
      [`/${top}/other`, ["link/a"], ["other/a"]],
      ["~/notes/*", [join(homedir(), "notes/a")], ["a"]],
      ["caf\u00e9/**", ["cafe\u0301/a"], ["cafe/a"]],
      ["**", [".", "a"], []],
    ];
    for (const [pattern, matched, others] of cases) {
      const policy = { mode: "bypassPermissions", deny: [`Read(${pattern})`] };
      await all("deny", "Read", policy, matched);
      await all("allow", "Read", policy, others);
    }
    await all("ask", "Edit", { allow: ["Edit(src/**)", "Edit(*.md)"] }, ["SRC/a", "../other/a.md", "src/../a"]);
  });

  it("offers a rule for just the file outside that is being read", async () => {
    const { always } = await judge("Read", "link/a [1].txt");
    await all("allow", "Read", { allow: always }, ["link/a [1].txt"]);
    await all("ask", "Read", { allow: always }, ["link/a 1.txt", "link/b"]);
    for (const path of ["/", "~"]) assert.equal((await judge("Grep", path)).always, undefined);
  });
});

describe("the gate on other tools", () => {
  const fetching = (url, policy, local) => decide("WebFetch", [{ kind: "fetch", url, local }], policyOf(policy));
  const calling = (tool, policy, readOnly = false) => decide(tool, [{ kind: "call", readOnly }], policyOf(policy));

  it("judges a fetch by its host", () => {
    assert.deepEqual(fetching("https://Docs.Example.com./a").always, ["WebFetch(domain:docs.example.com)"]);
    const allow = ["WebFetch(domain:example.com)", "WebFetch(domain:*.example.org)"];
    const verdicts = (policy, hosts) => hosts.map((host) => fetching(`https://${host}/`, policy).verdict).join(" ");
    assert.equal(verdicts({ allow }, ["example.com", "a.example.org"]), "allow allow");
    assert.equal(verdicts({ allow }, ["a.example.com", "example.com@b.test", "myexample.org"]), "ask ask ask");
    assert.equal(verdicts({ deny: allow, mode: "bypassPermissions" }, ["a.example.com", "b.test"]), "deny allow");
    assert.equal(verdicts({ allow, trusted: false }, ["example.com"]), "deny");
  });

  it("allows a local host only by name", () => {
    assert.equal(fetching("http://[::1]:80/", { allow: ["WebFetch"] }, true).verdict, "ask");
    assert.equal(fetching("http://[::1]:80/", { allow: ["WebFetch(domain:[::1])"] }, true).verdict, "allow");
  });

  it("matches MCP tools by name or by server", () => {
    assert.deepEqual(calling("mcp__db__drop").always, ["mcp__db__drop"]);
    for (const rule of ["mcp__db", "mcp__db__*", "mcp__db__drop"]) {
      assert.equal(calling("mcp__db__drop", { allow: [rule] }).verdict, "allow");
      assert.equal(calling("mcp__db2__drop", { allow: [rule] }).verdict, "ask");
      assert.equal(calling("mcp__db__drop", { deny: [rule], mode: "bypassPermissions" }).verdict, "deny");
    }
    for (const rule of ["mcp__*", "mcp__*__drop", "mcp__d*", "mcp__db__dr*"]) {
      assert.equal(calling("mcp__db__drop", { deny: [rule] }).verdict, "deny");
      assert.equal(calling("clock", { deny: [rule] }, true).verdict, "allow");
      assert.equal(calling("mcp__db__drop", { allow: [rule] }).verdict, rule === "mcp__db__dr*" ? "allow" : "ask");
    }
    assert.equal(calling("mcp__db__list", { deny: ["mcp__db__dr*"] }).verdict, "ask");
    assert.equal(calling("mcp__db__drop__all", { allow: ["mcp__db__drop"] }).verdict, "ask");
    assert.equal(calling("mcp__db__drop", { allow: ["mcp__db"], mode: "plan" }).verdict, "deny");
  });

  it("allows a read-only call, and one without effects, unless a rule names it", () => {
    assert.equal(calling("clock", { mode: "plan" }, true).verdict, "allow");
    assert.equal(calling("clock", { ask: ["clock"] }, true).verdict, "ask");
    assert.equal(decide("Task", [], policyOf({ mode: "dontAsk" })).verdict, "allow");
    assert.equal(decide("Task", [], policyOf({ deny: ["Task"] })).verdict, "deny");
  });
});

describe("rules", () => {
  it("say what is wrong with them", () => {
    const mistakes = {
      "Bash(rm *": /write Tool or Tool\(pattern\)/,
      "rm -rf": /write Tool or Tool\(pattern\)/,
      "bash(rm *)": /spelled Bash/,
      "Bash()": /put a pattern/,
      "Task(x)": /take a pattern/,
      "WebFetch(https://example.com)": /domain:example\.com/,
      "Read(src\\a)": /forward slashes/,
      "Edit(../a)": /cannot use/,
      "Read(*a*a*a*a*a*b)": /at most 5/,
    };
    for (const [rule, message] of Object.entries(mistakes)) assert.match(parseRules([rule]).errors[0], message);
  });

  it("stop everything when a restriction is malformed, and are named when a permission is", () => {
    const stopped = decide("TodoWrite", [], policyOf({ mode: "bypassPermissions", deny: ["Bash(rm"] }));
    assert.equal(stopped.verdict, "deny");
    assert.match(stopped.reason, /"Bash\(rm" is not valid/);
    const asked = decide("Bash", [{ kind: "run", command: "make" }], policyOf({ allow: ["Bash(make"] }));
    assert.equal(asked.verdict, "ask");
    assert.match(asked.reason, /"Bash\(make" is not valid/);
  });

  it("decide which tools exist", () => {
    const tools = ["Read", "Bash", "Job", "McpCall", "mcp__db__drop", "mcp__db__list"];
    const existing = (allowed, disallowed) => tools.filter((tool) => toolExists(tool, allowed, disallowed)).join(" ");
    assert.equal(existing([], ["Bash", "mcp__db"]), "Read McpCall");
    assert.equal(existing(["Bash", "mcp__db"], ["mcp__db__drop"]), "Bash Job McpCall mcp__db__list");
    assert.throws(() => existing([], ["Bash(rm *)"]), /belongs in permissions/);
    assert.throws(() => existing([], ["bash"]), /spelled Bash/);
  });
});

describe("visible", () => {
  it("spells out what could disguise a command, and leaves ordinary text alone", () => {
    assert.equal(visible("a\u202eb\r\x1b[2K\u200b\u00a0"), "a⟨U+202E⟩b⟨U+000D⟩⟨U+001B⟩[2K⟨U+200B⟩⟨U+00A0⟩");
    assert.equal(visible("é 日本\n\t😀"), "é 日本\n\t😀");
  });
});
