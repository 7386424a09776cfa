/** Rules as Claude Code writes them, in our words. */
import { posix } from "node:path";
import { escapeGlob, pathPattern } from "./paths";
import type { Rules } from "./policy";
import { parseRules, spansServers } from "./rules";

const OUR_NAMES: Record<string, string> = { Agent: "Task", MultiEdit: "Edit", NotebookEdit: "Edit" };
const PATH_TOOLS = ["Read", "Edit", "Write", "Glob", "Grep"];
const PATTERN_TOOLS = [...PATH_TOOLS, "Bash", "WebFetch"];
/** People write `../**` for all that is outside a project. */
const ALL_ABOVE = /^(\.\.\/)+[*/]*$/;

function asWritten(rule: string): { name: string; pattern: string | undefined } {
  const [, name = "", pattern] = /^([^(]*)(?:\((.*?)\)?)?$/s.exec(rule.trim()) ?? [];
  return { name: name.trim(), pattern: pattern === "*" ? undefined : pattern };
}

export function partsOf(rule: string): { tool: string; pattern: string | undefined } {
  const { name, pattern } = asWritten(rule);
  const known = PATTERN_TOOLS.find((tool) => tool.toLowerCase() === name.toLowerCase());
  return { tool: known ?? (Object.hasOwn(OUR_NAMES, name) ? (OUR_NAMES[name] ?? name) : name), pattern };
}

/** Undefined for a rule on what does not exist here, such as `Skill(deploy)`. `folder` is the project's real path. */
export function fromClaudeRule(rule: string, folder: string): string | undefined {
  const { tool, pattern } = partsOf(rule);
  if (pattern === undefined) {
    // Neither of these stands for all editing.
    const { name } = asWritten(rule);
    if (name === "NotebookEdit") return "Edit(*.ipynb)";
    return name === "MultiEdit" ? undefined : tool;
  }
  if (!PATTERN_TOOLS.includes(tool)) return undefined;
  if (!PATH_TOOLS.includes(tool)) return `${tool}(${pattern})`;
  // Without its exceptions, a list of denials is only stricter.
  if (pattern.startsWith("!")) return undefined;
  if (pattern.startsWith("../")) return `${tool}(${below(folder, pattern)})`;
  // There, one slash stands for the project's folder.
  return `${tool}(${pattern.replace(/^\/(?!\/)/, "./")})`;
}

/** A restriction that we cannot follow exactly must neither be lost nor stop all work, so its whole tool asks. */
export function fromClaudeRules(written: Rules, folder: string): { rules: Rules; mistakes: string[] } {
  const rules: Rules = { allow: [], ask: [], deny: [] };
  const mistakes: string[] = [];
  for (const list of ["allow", "ask", "deny"] as const) {
    for (const text of written[list]) {
      // One tool here runs commands in either shell.
      const ours = list === "allow" ? text : text.replace(/^PowerShell(?=\((?!\*\)))/, "Bash");
      const rule = fromClaudeRule(ours, folder);
      if (rule === undefined) continue;
      const { tool, pattern = "" } = partsOf(ours);
      const mistake = mistakeIn(rule);
      if (list === "allow" && spansServers(tool)) {
        mistakes.push(`The allow rule ${text} names no server, so it is left out.`);
      } else if (list !== "allow" && PATH_TOOLS.includes(tool) && ALL_ABOVE.test(pattern)) {
        mistakes.push(`The rule ${text} would cover the project itself, so it is left out.`);
      } else if (!mistake) rules[list].push(rule);
      // With a wildcard, a name may mean any of our tools. Other text, such as a comment, means none.
      else if (list === "allow" || (mistakeIn(tool) && !/^\w*\*[\w*]*$/.test(tool))) {
        mistakes.push(`${mistake} It is left out.`);
      } else {
        rules.ask.push(tool);
        mistakes.push(`${mistake} ${mistakeIn(tool) ? "No tool runs" : `${tool} always asks`} until it is corrected.`);
      }
    }
  }
  return { rules, mistakes };
}

/** A valid rule of ours, with its path held to one folder. Otherwise it would start from each in the workspace. */
export function heldTo(folder: string, rule: string): string {
  const { tool, pattern } = partsOf(rule);
  if (!pattern || !PATH_TOOLS.includes(tool)) return rule;
  const { glob } = pathPattern(pattern.trim());
  return /^([a-z]:)?\//.test(glob) ? rule : `${tool}(${below(folder, glob)})`;
}

function below(folder: string, pattern: string): string {
  return `/${posix.join("/", escapeGlob(folder), pattern)}`;
}

/** What is wrong with a rule, or undefined. */
export function mistakeIn(rule: string): string | undefined {
  return parseRules([rule]).errors[0];
}
