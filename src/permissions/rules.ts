import { messageOf } from "../util";
import { type CommandPattern, commandPattern } from "./command-pattern";
import { type PathPattern, pathPattern } from "./paths";

/** `Tool` or `Tool(pattern)`. Which of the optional fields a pattern fills depends on the tool. */
export interface Rule {
  text: string;
  tool: string;
  bare: boolean;
  command?: CommandPattern;
  path?: PathPattern;
  host?: string;
  port?: number;
}

type Verdict = "allow" | "ask" | "deny";
export type ParsedRules = Record<Verdict, Rule[]>;

const PATH_TOOLS = ["Read", "Edit", "Write", "Glob", "Grep", "Code", "Rename", "SandboxRead", "SandboxWrite"];
const PATTERN_TOOLS = [...PATH_TOOLS, "Bash", "Sandbox", "WebFetch", "Network"];
const NAME = /^(?:[\w.-]+|mcp__[\w.*-]+)$/;

/** Rules, or what is wrong with them, by their text. */
export type RuleCache = Map<string, Rule | string>;

/** The rules that can be read, and a message for each one that cannot. */
export function parseRules(
  texts: readonly string[],
  parsed: RuleCache = new Map(),
): { rules: Rule[]; errors: string[] } {
  const results = texts.map((text) => {
    let result = parsed.get(text);
    try {
      result ??= parseRule(text);
    } catch (error) {
      result = `The permission rule ${JSON.stringify(text)} is not valid: ${messageOf(error)}`;
    }
    parsed.set(text, result);
    return result;
  });
  return {
    rules: results.filter((result) => typeof result !== "string"),
    errors: results.filter((result) => typeof result === "string"),
  };
}

export function parseAll({ allow, ask, deny }: Record<Verdict, string[]>, cache?: RuleCache): ParsedRules {
  const parse = (texts: string[]): Rule[] => parseRules(texts, cache).rules;
  return { allow: parse(allow), ask: parse(ask), deny: parse(deny) };
}

function parseRule(input: string): Rule {
  const text = typeof input === "string" ? input.trim() : "";
  const [, tool = "", inner] = /^([^(]*)(?:\((.*)\))?$/s.exec(text) ?? [];
  if (!NAME.test(tool)) throw new Error("write Tool or Tool(pattern), such as Bash(npm test *) or Edit(src/**).");
  const known = PATTERN_TOOLS.find((name) => name.toLowerCase() === tool.toLowerCase());
  if (known && known !== tool) throw new Error(`the tool is spelled ${known}.`);
  const pattern = inner?.trim();
  if (pattern === undefined || pattern === "*") return { text, tool, bare: true };
  if (!known) throw new Error(`only ${PATTERN_TOOLS.join(", ")} take a pattern.`);
  if (pattern === "") throw new Error(`put a pattern in the brackets, or write ${tool} alone.`);

  const rule = { text, tool, bare: false };
  if (tool === "Bash" || tool === "Sandbox") return { ...rule, command: commandPattern(pattern) };
  if (tool === "Network") {
    const [, address = "", port] = /^(.*?)(?::(\d+))?$/.exec(pattern) ?? [];
    const host = hostPattern(address);
    if (!host) throw new Error("name a host, with or without a port, such as Network(localhost:5432).");
    return { ...rule, host, port: port ? Number(port) : undefined };
  }
  if (tool !== "WebFetch") return { ...rule, path: pathPattern(pattern) };
  const host = /^domain:/i.test(pattern) && hostPattern(pattern.slice("domain:".length));
  if (!host) throw new Error("name a host without scheme, port or path, such as WebFetch(domain:example.com).");
  return { ...rule, host };
}

function hostPattern(text: string): string | undefined {
  const [, wildcard = "", host] = /^(\*\.)?([^\s/:@*?#]+|\[[\da-f:.]+\])$/i.exec(text) ?? [];
  return host && wildcard + hostOf(`http://${host}`);
}

export function hostOf(url: string): string {
  return new URL(url).hostname.replace(/\.$/, "");
}

/** `mcp__server` names all the tools of a server, and `*` stands for any text. */
export function namesTool(name: string, tool: string): boolean {
  if (!name.startsWith("mcp__")) return name === tool;
  const names = name.split("__").length === 2 ? [name, `${name}__*`] : [name];
  return names.some((it) => (it.includes("*") ? commandPattern(it).matches(tool) : it === tool));
}

/** Such a name can restrict but not allow, since it would take in servers that are added later. */
export function spansServers(name: string): boolean {
  return name.split("__")[1]?.includes("*") ?? false;
}

/** Tools that only serve others, and so come with them. */
const SERVES: Record<string, RegExp> = { Job: /^Bash$/, McpSearch: /^mcp__/, McpCall: /^mcp__/ };

/** Whether the model is given a tool at all. Throws if a list holds anything but names. */
export function toolExists(tool: string, allowed: readonly string[], disallowed: readonly string[]): boolean {
  const { rules, errors } = parseRules([...allowed, ...disallowed]);
  const narrow = rules.find(({ text }) => text.includes("("));
  const problem = narrow ? `${narrow.text} has a pattern, so it belongs in permissions.allow or deny.` : errors[0];
  if (problem) throw new Error(`allowedTools and disallowedTools take the names of tools. ${problem}`);
  if (disallowed.some((name) => namesTool(name, tool) || (tool === "Job" && name === "Bash"))) return false;
  return allowed.length === 0 || allowed.some((name) => namesTool(name, tool) || SERVES[tool]?.test(name));
}
