import { spellings } from "./command-pattern";
import { type Case, fileRestriction, judgeFile, restriction } from "./files";
import type { Mention } from "./mentions";
import { isProtected, isSecret } from "./paths";
import { ALLOW, type Decision, type RunEffect, strictest } from "./policy";
import {
  INTERPRETERS,
  isHarmless,
  programOf,
  SAFE_WITH_ANY_ARGUMENTS,
  SHELLS,
  UNKNOWN,
  wordsToSpell,
} from "./programs";
import type { Rule } from "./rules";
import { MAX_SIZE, mentionsIn, readScript, type Script, type Step } from "./script";

const NOT_ALLOWED = "No rule allows this command.";
const MAX_RULE_LENGTH = 200;

export function judgeCommand(run: RunEffect, judged: Case): Decision {
  const script = readScript(run);
  if (script.size > MAX_SIZE) {
    return { verdict: "deny", reason: "This command has too many parts to check. Put it in a file and run that." };
  }
  const restricted = strictest(restrictions(run, script, judged));
  if (restricted.verdict === "deny") return restricted;
  if (judged.mode === "bypassPermissions") return { ...restricted, confinement: "none" };
  const confinable = run.sandbox && !run.interactive && !run.unconfined;
  if (confinable && judged.mode === "auto") return { ...restricted, confinement: "workspace" };
  if (run.sandbox && run.unconfined && judged.mode !== "plan") {
    return { verdict: "ask", reason: "It would run outside the sandbox, with all your rights.", confinement: "none" };
  }
  // Plan mode takes nobody's word that a command changes nothing.
  const allow = judged.mode === "plan" ? [] : judged.rules.allow;
  const permitted = permission(run, script, { ...judged, rules: { ...judged.rules, allow } });
  if (judged.mode === "plan" && permitted.verdict !== "allow") {
    return {
      verdict: "deny",
      reason: "Plan mode runs only ls, pwd and git status. Look with Read, Glob and Grep, then call ExitPlanMode.",
    };
  }
  if (permitted.verdict === "deny") return permitted;
  const confinement = confinable && permitted.verdict === "ask" ? "workspace" : "none";
  return strictest([restricted, { ...permitted, confinement }]);
}

/** What ask and deny rules say about anything that the command might run or names. */
function restrictions(run: RunEffect, script: Script, judged: Case): Decision[] {
  const { rules, mode } = judged;
  const guards = [...rules.deny, ...rules.ask].filter((rule) => rule.command);
  const lines = guards.length === 0 ? [] : [...new Set(script.suspects.flatMap(spellings))];
  const written = [run.command.trim(), ...script.steps.map((step) => step.source.join(" "))];
  const matches = ({ command }: Rule): unknown =>
    command && (lines.some(command.catches) || written.some(command.matches));
  const decisions = [restriction(rules, "this command", matches)];

  const doubtful = guards.find(({ command }) => command && lines.some(command.mightCatch));
  if (doubtful) {
    const reason = `Part of this command is known only when it runs, so the rule ${doubtful.text} cannot be checked.`;
    const unwatched = mode === "bypassPermissions" && rules.deny.includes(doubtful);
    decisions.push(
      unwatched ? { verdict: "deny", reason: `${reason} Write it out plainly.` } : { verdict: "ask", reason },
    );
  }
  for (const { path, access } of mentionsIn(script)) {
    const place = run.places?.get(path);
    if (place) decisions.push(fileRestriction(access === "write" ? "write" : "read", place, judged));
  }
  return decisions.filter((decision) => decision !== undefined);
}

/** Whether every part is allowed, with all that it reads and writes. */
function permission(run: RunEffect, script: Script, judged: Case): Decision {
  const rules = judged.rules.allow.filter((rule) => rule.tool === "Bash");
  if (rules.some((rule) => rule.bare)) return ALLOW;
  const folder = run.places?.get(".");
  if (folder && folder.relative === undefined) return { verdict: "ask", reason: "It runs outside the workspace." };
  // What a wrapper is given counts against a command, but it is the wrapper that a rule must allow.
  const steps = script.steps.filter((step) => step.scope.inner === 0);
  // Always Allow stores only single steps, so a rule for a whole line of another kind is the user's own word.
  const single = steps.length === 1 && script.redirects.length === 0 && !script.unclear;
  if (!single && !run.interactive && rules.some((rule) => isExactly(rule, run.command.trim()))) return ALLOW;
  if (script.unclear) return { verdict: "ask", reason: `This command cannot be checked: ${script.unclear}.` };
  return strictest([
    ...steps.map((step) => judgeStep(step, run, rules, judged)),
    ...script.redirects.map((redirect) => judgeRedirect(redirect, run, judged)),
  ]);
}

function judgeStep(step: Step, run: RunEffect, rules: Rule[], judged: Case): Decision {
  const line = step.source.join(" ");
  const exact = rules.some((rule) => isExactly(rule, line));
  const concern = step.operands.map((operand) => concernWith(operand, exact, run, judged)).find(Boolean);
  if (concern) return { verdict: "ask", reason: concern };
  const variables = step.source.length - step.words.length;
  const { fed, piped = false } = step.scope;
  if (variables === 0 && !fed && !run.workspaceSetsEnv && isHarmless(step.words, piped)) return ALLOW;

  const spelled = wordsToSpell(step.words);
  const least = spelled === 0 ? 0 : step.source.slice(0, variables + spelled).join(" ").length;
  if (rules.some(({ command }) => command?.matches(line) && command.spelled >= least)) return ALLOW;
  const rule = ruleFor(step, line, spelled);
  return {
    verdict: "ask",
    reason: NOT_ALLOWED,
    always: rule ? [`Bash(${rule})`] : undefined,
    prefixes: [`${step.source[0]} *`],
  };
}

/** A rule for a program does not extend to secrets, protected files or other folders, unless it names the very file. */
function concernWith(
  { path, access, sure }: Mention,
  exact: boolean,
  run: RunEffect,
  judged: Case,
): string | undefined {
  const place = run.places?.get(path);
  if (access !== "other" && (!place || !sure)) return "Which files this command uses is known only when it runs.";
  if (!place || (exact && [place.real, `./${place.relative}`].includes(path))) return undefined;
  const outside = access !== "other" && place.relative === undefined;
  if (!outside && !isSecret(place) && !(access === "write" && isProtected(place))) return undefined;
  const decision = judgeFile(access === "write" ? "write" : "read", place, judged);
  return decision.verdict === "allow" ? undefined : decision.reason;
}

function judgeRedirect({ path, access }: Mention, run: RunEffect, judged: Case): Decision {
  const place = run.places?.get(path);
  if (!place) return { verdict: "ask", reason: `It redirects to ${path}, which could not be found.` };
  const decision = judgeFile(access === "read" ? "read" : "write", place, judged);
  if (decision.verdict !== "ask") return decision;
  return { verdict: "ask", reason: decision.always === "edits" ? `It writes to ${place.label}.` : decision.reason };
}

function isExactly({ command }: Rule, line: string): boolean {
  return command?.spelled === Number.POSITIVE_INFINITY && command.matches(line);
}

/** What Always Allow offers. Most programs have an option that runs code, so it is nearly always the very command. */
function ruleFor({ words }: Step, line: string, spelled: number): string | undefined {
  const family = SAFE_WITH_ANY_ARGUMENTS.exec(line)?.[0];
  if (family && spelled === 0) return `${family} *`;
  const program = programOf(words[0]);
  const takesCode = SHELLS.has(program) || INTERPRETERS.test(program);
  const open = words.some((word) => word.includes(UNKNOWN) || programOf(word) === "xargs" || word === "parallel");
  if (open || (takesCode && words.slice(1).every((word) => word.startsWith("-")))) return undefined;
  return line.length > MAX_RULE_LENGTH || line.includes("\n") ? undefined : line.replaceAll("*", "\\*");
}
