/** Rules as Claude Code writes them, in our words. */
import { posix } from "node:path";
import { parseRules } from "./rules";

const OUR_NAMES: Record<string, string> = { Agent: "Task", MultiEdit: "Edit", NotebookEdit: "Edit" };
const PATH_TOOLS = /^(Read|Edit|Write|Glob|Grep)$/;
const PATTERN_TOOLS = /^(Read|Edit|Write|Glob|Grep|Bash|WebFetch)$/i;

export function partsOf(rule: string): { tool: string; pattern: string | undefined } {
  const [, name = "", pattern] = /^([^(]*)(?:\((.*?)\)?)?$/s.exec(rule.trim()) ?? [];
  return { tool: Object.hasOwn(OUR_NAMES, name) ? (OUR_NAMES[name] ?? name) : name, pattern };
}

/** Undefined for a rule on what does not exist here, such as `Skill(deploy)`. `folder` is the project's real path. */
export function fromClaudeRule(rule: string, folder: string): string | undefined {
  const { tool, pattern } = partsOf(rule);
  if (pattern === undefined || pattern === "*") return tool;
  if (!PATTERN_TOOLS.test(tool)) return undefined;
  if (!PATH_TOOLS.test(tool)) return `${tool}(${pattern})`;
  // Without its exceptions, a list of denials is only stricter.
  if (pattern.startsWith("!")) return undefined;
  if (pattern.startsWith("../")) return `${tool}(/${posix.join("/", folder, pattern)})`;
  // There, one slash stands for the project's folder.
  return `${tool}(${pattern.replace(/^\/(?!\/)/, "./")})`;
}

/** What is wrong with a rule, or undefined. */
export function mistakeIn(rule: string): string | undefined {
  return parseRules([rule]).errors[0];
}
