import assert from "node:assert/strict";
import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../../scripts/project";
import { call, modelServer } from "../../support/model-server";
import { FROM_SOURCE, startProgram } from "../../support/program";
import { tempFolder, writeFiles } from "../../support/temp";

/** The examples in the text of the manual of 0.1.0. Those in docs/examples are run with the library's tests. */
describe("the examples of the first release", () => {
  let model;
  let cwd;
  beforeEach(async () => {
    model = await modelServer();
    const paths = { "ask-agent": [join(ROOT, "src/index.ts")], zod: [require.resolve("zod")] };
    cwd = tempFolder({ "README.md": "foo\n", "tsconfig.json": JSON.stringify({ compilerOptions: { paths } }) });
  });
  afterEach(() => model.close());
  const run = async (args, { env = model.env, input = "" } = {}) => {
    const { code, stdout, stderr } = await startProgram(process.execPath, [...FROM_SOURCE, ...args], {
      cwd,
      env,
      input,
    }).ended;
    assert.equal(code, 0, stderr);
    return stdout;
  };
  const cli = (args, options = undefined) => run([join(ROOT, "src/cli/main.ts"), ...args], options);
  const edit = [
    call("Read", { file_path: "README.md" }),
    call("Edit", { file_path: "README.md", old_string: "foo", new_string: "bar" }),
  ];
  const readme = () => readFileSync(join(cwd, "README.md"), "utf8");

  it("run in a program", async () => {
    const program = `import { Agent, defineTool } from "ask-agent";
      import * as z from "zod";
      const agent = new Agent({ permissionMode: "acceptEdits" });
      const { text, reason, cost } = await agent.prompt("Fix the typo in README.md");
      await agent.close();
      const weather = defineTool({
        name: "weather",
        description: "Gives today's weather in a city.",
        input: z.object({ city: z.string() }),
        readOnly: true,
        concurrent: true,
        async run({ city }, { signal, progress }) {
          progress(\`Looking up \${city}\\n\`);
          return await lookUp(city, signal);
        },
      });
      const lookUp = (city, signal) => signal.aborted || "Rain in " + city;
      console.log(text, reason, cost.usd > 0, (await new Agent({ tools: [weather] }).prompt("Weather?")).text);`;
    writeFiles(cwd, { "program.mjs": program });
    model.script(...edit, "Fixed", call("weather", { city: "Oslo" }), ({ results }) => results[0].text);
    assert.deepEqual([await run(["program.mjs"]), readme()], ["Fixed done true Rain in Oslo\n", "bar\n"]);
  });

  it("run as a hook, a skill and an MCP server", async () => {
    const home = tempFolder({ "bin/check-path": "#!/bin/sh\necho Not that path >&2; exit 2\n" });
    chmodSync(join(home, "bin/check-path"), 0o755);
    const hook = { matcher: "Edit|Write", hooks: [{ type: "command", command: "~/bin/check-path", timeout: 10 }] };
    const options = { permissionMode: "acceptEdits", hooks: { PreToolUse: [hook] } };
    // biome-ignore lint/suspicious/noTemplateCurlyInString: this is the editor's variable
    const docs = { command: "npx", args: ["-y", "@modelcontextprotocol/server-filesystem", "${workspaceFolder}/docs"] };
    writeFiles(cwd, {
      "program.mjs": `import { Agent } from "ask-agent"; await new Agent(${JSON.stringify(options)}).prompt("Go");`,
      ".claude/skills/release/SKILL.md":
        "---\ndescription: Cuts a release. Use when asked to publish or tag a version.\n---\n\n1. Update CHANGELOG.md …\n",
      "servers.json": JSON.stringify({ mcpServers: { docs } }),
      "docs/a.txt": "Herons",
    });
    // npx finds the package here, and asks no registry.
    symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"), "junction");
    const env = { ...model.env, HOME: home, npm_config_offline: "true" };

    model.script(...edit, "Refused");
    await run(["program.mjs"], { env });
    assert.match(model.last.system, /release\/SKILL\.md.*Cuts a release/);
    assert.match(model.last.results[0].text, /Not that path/);
    assert.equal(readme(), "foo\n");

    model.script(
      call("mcp__docs__read_text_file", { path: join(cwd, "docs/a.txt") }),
      ({ results }) => results[0].text,
    );
    assert.match(await cli(["-p", "Go", "--mcp-config=servers.json", "--allow=mcp__docs"], { env }), /Herons/);
  });

  it("run in a shell", async () => {
    model.script(...edit, "Renamed", "Reviewed", "None");
    const rename = ["-p", "Rename foo to bar", "--permission-mode", "acceptEdits", "--allow", "Bash(npm test *)"];
    assert.deepEqual([await cli(rename), readme()], ["Renamed\n", "bar\n"]);

    writeFiles(cwd, {
      ".env": Object.entries(model.env)
        .map((pair) => pair.join("="))
        .join("\n"),
    });
    assert.equal(
      await cli(["-p", "Review this", "--env-file", ".env"], { env: {}, input: "-foo\n+bar" }),
      "Reviewed\n",
    );
    assert.match(model.last.text, /^Review this\n\n-foo/);

    const events = (await cli(["-p", "--json", "List the TODOs"]))
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    assert.equal(events.find(({ type }) => type === "result").text, "None");
  });
});
