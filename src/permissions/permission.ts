import { brief } from "../util";
import { type Case, judgeFile } from "./files";
import type { Mention } from "./mentions";
import { inFolder, prefixFor, ruleFor } from "./offers";
import { concernWith } from "./operands";
import { ALLOW, type Confinement, type Decision, type RunEffect, strictest } from "./policy";
import { isActivation, programOf, READERS, wordsToSpell } from "./programs";
import { isHarmless, onlyReads } from "./reading";
import type { Rule } from "./rules";
import type { Script, Step } from "./script";

/** One way in which a command might run unasked. */
interface Attempt {
  run: RunEffect;
  script: Script;
  judged: Case;
  /** The allow rules that count for this confinement. */
  rules: Rule[];
  confinement: Confinement;
}

/** Whoever allows these runs the project's Python code anyway, so its activation script adds nothing. */
const USES_VIRTUALENV = /^(python[\d.]*|pytest|pip3?|tox|nox|mypy|ruff|black|flake8|pylint|isort|coverage|make)$/;
/** All that follows the first `cd` runs only if that has worked. */
const AFTER_CD = /^\s*cd\s(?!.*([;\n]|\|\||(?<![&>])&(?![&>])))/s;

/** Whether every part is allowed, with all that it reads and writes. */
export function permission(attempt: Attempt): Decision {
  const { run, script, rules } = attempt;
  if (rules.some((rule) => rule.bare)) return ALLOW;
  const folder = run.places?.get(".");
  if (folder && folder.relative === undefined) return { verdict: "ask", reason: "It runs outside the workspace." };
  // What a wrapper is given counts against a command, but it is the wrapper that a rule must allow.
  const steps = script.steps.filter((step) => step.scope.inner === 0);
  const single = steps.length === 1 && script.redirects.length === 0 && !script.unclear;
  const movesOn = folder?.relative && steps[0]?.words[0] === "cd";
  const wholeLine = !single && !movesOn && !run.interactive && !run.strayRepository;
  if (wholeLine && rules.some((rule) => isExactly(rule, run.command.trim()))) return ALLOW;
  if (script.unclear) return { verdict: "ask", reason: `This command cannot be checked: ${script.unclear}.` };
  const python = steps.some(({ words }) => USES_VIRTUALENV.test(words[0] ?? "") && !onlyReads(words));
  return strictest([
    ...steps.map((step) => (python && isActivation(step.words) ? ALLOW : judgeStep(step, attempt))),
    ...script.redirects.map((redirect) => judgeRedirect(redirect, attempt)),
  ]);
}

function judgeStep(step: Step, { run, script, judged, rules, confinement }: Attempt): Decision {
  const { source, plain, words, scope } = step;
  const confined = confinement !== "none";
  const folder = folderOf(run, script);
  const spellings = [
    { line: source.join(" "), least: leastSpelled(source, step.wrapped) },
    { line: plain.join(" "), least: leastSpelled(plain, words) },
  ];
  const inItsFolder = folder ? [inFolder(folder, plain.join(" "))] : [];
  // The rule for a very command was not given for whatever input it may be fed.
  const settled = !scope.fed || READERS.has(programOf(words[0]));
  const lines = settled ? [...spellings.map(({ line }) => line), ...inItsFolder] : [];
  const exact = rules.some((rule) => lines.some((line) => isExactly(rule, line)));
  const concern = concernWith(step, { run, judged, exact, confined });
  if (concern) return { verdict: "ask", reason: concern };

  const reads = confined ? onlyReads(words) : isHarmless(words) && !(words[0] === "git" && run.gitRunsPrograms);
  if (exact || (reads && plain.length === words.length && !run.workspaceSetsEnv)) return ALLOW;
  const covers = ({ command }: Rule): unknown =>
    command?.spelled !== Number.POSITIVE_INFINITY &&
    spellings.some(({ line, least }) => command?.matches(line) && command.spelled >= least);
  if (rules.some(covers)) return ALLOW;

  const [rule, prefix] = [ruleFor(step, folder), prefixFor(step)];
  const part = script.steps.length > 1 ? `\`${brief(source.join(" "), 60)}\`` : "this command";
  const reason = judged.mode === "plan" ? `That rules out ${part}.` : `No rule allows ${part}.`;
  return {
    verdict: "ask",
    reason,
    always: rule ? [`Bash(${rule})`] : undefined,
    prefixes: prefix ? [prefix] : undefined,
  };
}

/** How many characters a rule must have before its wildcard. `written` is `words`, led by any variables. */
function leastSpelled(written: string[], words: string[]): number {
  const spelled = wordsToSpell(words);
  return spelled === 0 ? 0 : written.slice(0, written.length - words.length + spelled).join(" ").length;
}

/** The folder that the command's parts run in, from its root, if that is certain. */
function folderOf({ command, places }: RunEffect, { steps }: Script): string | undefined {
  const [move, ...others] = steps.filter(({ words }) => words[0] === "cd");
  if (!move) return places?.get(".")?.relative ?? "";
  const certain = others.length === 0 && AFTER_CD.test(command.trim()) && /^\s*cd\s[^|]*&&/.test(command);
  return certain ? places?.get(move.operands[0]?.path ?? "")?.relative : undefined;
}

function judgeRedirect({ path, access }: Mention, { run, judged, confinement }: Attempt): Decision {
  const place = run.places?.get(path);
  if (!place) return { verdict: "ask", reason: `It redirects to ${path}, which could not be found.` };
  const writing: Decision = { verdict: "ask", reason: `It writes to ${place.label}.` };
  if (access === "write" && (confinement === "read-only" || judged.mode === "plan")) return writing;
  const decision = judgeFile(access === "read" ? "read" : "write", place, judged);
  if (decision.verdict !== "ask") return decision;
  return decision.always === "edits" ? writing : { verdict: "ask", reason: decision.reason };
}

function isExactly({ command }: Rule, line: string): boolean {
  return command?.spelled === Number.POSITIVE_INFINITY && command.matches(line);
}
