import { brief } from "../util";
import { spellings } from "./command-pattern";
import { type Case, fileRestriction, restriction } from "./files";
import { concernInHistory, placesOf } from "./operands";
import { permission } from "./permission";
import { type Confinement, type Decision, type RunEffect, strictest } from "./policy";
import { UNKNOWN } from "./programs";
import type { Rule } from "./rules";
import { MAX_SIZE, mentionsIn, readScript, type Script } from "./script";

export function judgeCommand(run: RunEffect, judged: Case): Decision {
  const script = readScript(run);
  if (script.size > MAX_SIZE) {
    return { verdict: "deny", reason: "This command has too many parts to check. Put it in a file and run that." };
  }
  const restricted = strictest(restrictions(run, script, judged));
  return restricted.verdict === "deny" ? restricted : strictest([restricted, confine(run, script, judged)]);
}

/** The tightest confinement in which the command may run unasked, or else the one that it gets when the user agrees. */
function confine(run: RunEffect, script: Script, judged: Case): Decision {
  const { mode } = judged;
  if (mode === "bypassPermissions") return { verdict: "allow", confinement: "none" };
  const sandbox = Boolean(run.sandbox) && !run.interactive;
  if (sandbox && run.unconfined) {
    const reason = "It would run outside the sandbox, with all your rights.";
    return mode === "plan" ? deniedInPlan(reason) : { verdict: "ask", reason, confinement: "none" };
  }
  // What zsh evaluates beyond bash is no danger in the sandbox.
  const confined = sandbox && run.dialect === "zsh" ? readScript({ ...run, dialect: "bash" }) : script;
  const under = (confinement: Confinement, tools: string[]): Decision => {
    const rules = judged.rules.allow.filter(({ tool }) => tools.includes(tool));
    const decision = permission({
      run,
      script: confinement === "none" ? script : confined,
      judged,
      rules,
      confinement,
    });
    return decision.verdict === "deny" ? decision : { ...decision, confinement };
  };

  // Plan mode takes nobody's word that a command changes nothing.
  if (mode === "plan") {
    const reading = under(sandbox ? "read-only" : "none", []);
    return reading.verdict === "ask" ? deniedInPlan(reading.reason) : reading;
  }
  if (!sandbox) return under("none", ["Bash"]);
  if (mode !== "auto") {
    const reading = under("read-only", []);
    if (reading.verdict === "allow") return reading;
  }
  if (mode === "auto" || judged.rules.allow.some(({ tool, bare }) => tool === "Sandbox" && bare)) {
    const reason = concernInHistory(run, script, judged);
    return reason
      ? { verdict: "ask", reason, confinement: "workspace" }
      : { verdict: "allow", confinement: "workspace" };
  }
  // A Bash rule gives all the user's rights, which git push or docker need. It comes after Auto, where any
  // command could first change what the rule's program does.
  const trusted = under("none", ["Bash"]);
  if (trusted.verdict === "allow") return trusted;
  const decision = under("workspace", ["Bash", "Sandbox"]);
  if (decision.verdict !== "ask" || concernInHistory(run, script, judged)) return decision;
  return { ...decision, reason: `${decision.reason} It would run in the sandbox.`, always: ["Sandbox"] };
}

function deniedInPlan(cause: string): Decision {
  return {
    verdict: "deny",
    reason: `Plan mode runs only commands that read in the workspace, such as ls, cat, grep and git log. ${cause}`,
  };
}

/** What ask and deny rules say about anything that the command might run or names. */
function restrictions(run: RunEffect, script: Script, judged: Case): Decision[] {
  const { rules, mode } = judged;
  const guards = [...rules.deny, ...rules.ask].filter((rule) => rule.command);
  const lines = guards.length === 0 ? [] : [...new Set(script.suspects.flatMap(spellings))];
  const written = [...script.steps.map((step) => step.source.join(" ")), run.command.trim()];
  const caught = ({ command }: Rule): string | undefined =>
    command && (written.find(command.matches) ?? lines.find(command.catches));
  const part = guards.map(caught).find(Boolean) ?? "";
  const decisions = [restriction(rules, `\`${brief(part.replaceAll(UNKNOWN, "…"), 80)}\``, caught)];

  const doubtful = guards.find(({ command }) => command && lines.some(command.mightCatch));
  if (doubtful) {
    const reason = `Part of this command is known only when it runs, so the rule ${doubtful.text} cannot be checked.`;
    const unwatched = mode === "bypassPermissions" && rules.deny.includes(doubtful);
    decisions.push(
      unwatched ? { verdict: "deny", reason: `${reason} Write it out plainly.` } : { verdict: "ask", reason },
    );
  }
  for (const { path, access } of mentionsIn(script)) {
    for (const place of placesOf(run, path)) {
      decisions.push(fileRestriction(access === "write" ? "write" : "read", place, judged));
    }
  }
  return decisions.filter((decision) => decision !== undefined);
}
