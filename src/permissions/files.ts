import type { Place } from "../ports/files";
import { absoluteRule, isProtected, isSecret } from "./paths";
import { ALLOW, type Decision, type Mode } from "./policy";
import type { ParsedRules, Rule } from "./rules";

/** The call that is being judged, and what it is judged by. */
export interface Case {
  tool: string;
  mode: Mode;
  rules: ParsedRules;
}

/** What a deny rule, or else an ask rule, has to say. These hold in every mode. */
export function restriction(rules: ParsedRules, what: string, matches: (rule: Rule) => unknown): Decision | undefined {
  const deny = rules.deny.find(matches);
  if (deny) return { verdict: "deny", reason: `The rule ${deny.text} denies ${what}. Do not try another way.` };
  const ask = rules.ask.find(matches);
  return ask && { verdict: "ask", reason: `The rule ${ask.text} asks before ${what}.` };
}

/** Read and Edit rules speak for every tool. A file that may not be read may not be changed, as that shows it too. */
export function fileRestriction(access: "read" | "write", place: Place, { tool, rules }: Case): Decision | undefined {
  const what = `${access === "read" ? "reading" : "changing"} ${place.label}`;
  return restriction(rules, what, (rule) =>
    rule.bare
      ? rule.tool === (access === "read" ? "Read" : "Edit")
      : (rule.tool === "Read" || rule.tool === tool || (access === "write" && rule.tool === "Edit")) &&
        rule.path?.loosely(place),
  );
}

export function judgeFile(access: "read" | "write", place: Place, judged: Case): Decision {
  const { tool, mode, rules } = judged;
  const restricted = fileRestriction(access, place, judged);
  if (restricted || mode === "bypassPermissions") return restricted ?? ALLOW;
  if (access === "write" && isProtected(place)) {
    return { verdict: "ask", reason: `${place.label} can make programs run or change what the agent may do.` };
  }
  const family = access === "read" ? "Read" : "Edit";
  const allowing = rules.allow.filter((rule) => rule.tool === family || (rule.tool === tool && tool !== "Bash"));
  if (isSecret(place)) {
    const named = allowing.some((rule) => rule.path?.names(place));
    return named ? ALLOW : { verdict: "ask", reason: `${place.label} may hold secrets.` };
  }
  const inside = place.relative !== undefined;
  if (allowing.some((rule) => (rule.bare ? inside : rule.path?.strictly(place)))) return ALLOW;
  if (!inside) {
    const always = access === "read" ? absoluteRule("Read", place) : undefined;
    return { verdict: "ask", reason: `${place.real} is outside the workspace.`, always };
  }
  if (access === "read" || mode === "acceptEdits" || mode === "auto") return ALLOW;
  return { verdict: "ask", reason: "Edits need your approval.", always: "edits" };
}
