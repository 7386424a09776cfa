import { join } from "node:path";
import { decide } from "../../src/permissions/decide";
import { webFetchTool } from "../../src/tools/web-fetch";
import { testChat } from "./chat";
import { judgeOn, policyOf } from "./gate";
import { oddServer } from "./mcp";
import { mcpChat } from "./mcp/chat";
import { tempFolder, writeFiles } from "./temp";

const FILES = ["a.txt", ".env", "schema.sql", "db/seed.sql", "src/a.ts", "docs/a.md"];
const SERVERS = { notes: ["add", "list", "add.tag"], notes2: ["add"], "my server": ["add"] };

/** Fills in the folder that the fixture's absolute paths lie in, after making the files that its calls name. */
export function placed(fixture) {
  const named = (names) => Object.fromEntries(names.map((name) => [name, "text\n"]));
  const root = tempFolder(named([...FILES.map((name) => `workspace/${name}`), "outside/a.txt", "outside/b.txt"]));
  writeFiles(process.env.HOME, named(["notes/a.md", "letters/a.md"]));
  return { folder: join(root, "workspace"), ...JSON.parse(JSON.stringify(fixture).replaceAll("/fixture-root", root)) };
}

/**
 * Gives a function for the gate's verdict on a call. Commands and fetches are only judged. Other calls go through a
 * chat, whose user turns down every question.
 */
export function verdictsOn(folder, { mode, ...rules }, run = {}) {
  const options = { folder, mode, rules, answer: { choice: "deny" } };
  let t;
  return async (tool, input) => {
    if (tool === "Bash") return (await judgeOn(folder)(input.command, { mode, ...rules, ...run })).verdict;
    if (tool === "WebFetch") {
      const { effects } = await webFetchTool.prepare(input, {});
      return decide(tool, effects, policyOf({ mode, ...rules })).verdict;
    }
    t ??= tool.startsWith("mcp__") ? mcpChat(mcpServers(), options) : testChat(options);
    t.asked.length = 0;
    const { status, text } = await t.call(tool, input);
    if (t.asked.length > 0) return "ask";
    return { ok: "allow", denied: "deny" }[status] ?? `${status}: ${text}`;
  };
}

function mcpServers() {
  const server = (names) => oddServer({ tools: names.map((name) => ({ name })) });
  return Object.fromEntries(Object.entries(SERVERS).map(([name, tools]) => [name, server(tools)]));
}
