import { basename } from "node:path";
import { originOf } from "../providers/config";

const WORD = /(?:"[^"]*"|'[^']*'|[^\s"'])+/g;
const ASSIGNMENT = /^(\w+)=(.*)$/s;
/** Words that many servers have in their names, or in the commands that start them. */
const GENERIC =
  /^(mcp|server|www|api|com|npx|uvx|bunx|pnpm|dlx|node|python3?|docker|run|index|main|[cm]?[jt]s|py|\d+)$/;

export type TypedServer = { url: string } | { command: string; args: string[]; env?: Record<string, string> };

/** The definition of a server from its URL, or from its command line as a README gives it. */
export function serverFromLine(typed: string): TypedServer {
  const line = typed.replace(/\s\\\s/g, " ").trim();
  if (/^[a-z]+:\/\//i.test(line)) {
    if (!originOf(line) || /\s/.test(line)) throw new Error("Give one address that starts with http:// or https://.");
    return { url: line };
  }
  if (/^(\{|"[^"]*"\s*:)/.test(line)) throw new Error("JSON goes in askAgent.mcpServers. Here, give only the command.");
  if (line.replace(WORD, "").trim()) throw new Error("A quote is not closed.");
  const written = line.match(WORD) ?? [];
  const operator = written.find((word) => /^([|&;]+|\d?[<>]+)$/.test(word));
  if (operator) throw new Error(`A server starts without a shell, so ${operator} has no meaning.`);
  const words = written.map((word) =>
    word.replace(/^~(?=\/|$)/, `\${userHome}`).replace(/"([^"]*)"|'([^']*)'/g, "$1$2"),
  );
  const start = words.findIndex((word) => !ASSIGNMENT.test(word));
  const [command, ...args] = start < 0 ? [] : words.slice(start);
  if (!command) throw new Error("Give a command or a URL.");
  const env = Object.fromEntries(words.slice(0, start).map((word) => word.split(ASSIGNMENT).slice(1, 3)));
  return { command, args, ...(start > 0 && { env }) };
}

/** A name to offer for a server: the first word of its package, program or host that sets it apart. */
export function suggestName(server: TypedServer, taken: string[]): string {
  const sources = "url" in server ? [new URL(server.url).hostname] : [server.command, ...server.args];
  const words = sources
    .filter((source) => !source.startsWith("-"))
    .map((source) => source.replace(/(?<=.)@[^/]*$/, ""))
    .flatMap((source) =>
      `${basename(source)} ${source.startsWith("@") ? source : ""}`.toLowerCase().split(/[^a-z\d]+/),
    );
  const stem = words.find((word) => word && !GENERIC.test(word)) ?? "server";
  let name = stem;
  for (let count = 2; taken.includes(name); count++) name = `${stem}-${count}`;
  return name;
}
