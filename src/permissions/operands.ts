/** What speaks against the paths that a command names. */
import type { Place } from "../ports/files";
import { type Case, judgeFile } from "./files";
import type { Mention } from "./mentions";
import { isProtected, isSecret } from "./paths";
import type { RunEffect } from "./policy";
import { programOf } from "./programs";
import { searchesFiles } from "./reading";
import type { Script, Step } from "./script";

const UNCERTAIN = "Which files this command uses is known only when it runs.";
/** A home folder, an absolute path, a parent folder or a variable of the environment. */
const LEADS_OUT = /(^|[\s="'{,<])(~|\/(?!dev\/null))|(^|[^\w.])\.\.(?![\w.])|\$\{?[A-Z]/;

/** Where a path leads and, for a pattern, the files that it matches. */
export function placesOf(run: RunEffect, path: string): Place[] {
  const place = run.places?.get(path);
  return place ? [place, ...(run.matches?.get(path) ?? [])] : [];
}

/** A rule for a program does not extend to secrets, protected files or other folders, unless it is `exact`. */
export function concernWith(
  step: Step,
  { run, judged, exact, confined }: { run: RunEffect; judged: Case; exact: boolean; confined: boolean },
): string | undefined {
  if (run.strayRepository && programOf(step.words[0]) === "git") {
    return `${run.strayRepository} looks like a repository of its own, whose configuration can make git run a program.`;
  }
  const guard = readGuard(judged);
  if (guard && searchesFiles(step.words, confined)) return `It could show what the rule ${guard} guards. Grep cannot.`;
  // The sandbox hides secrets and stops writes, so a computed path matters only if it may lead out of the workspace.
  const staysIn = confined && !LEADS_OUT.test(withoutRoot(run));
  if (confined && !staysIn && step.words[0] === "xargs") return UNCERTAIN;
  for (const { path, access, sure } of step.operands) {
    const places = placesOf(run, path);
    if (access !== "other" && (places.length === 0 || !(sure || (staysIn && access === "read")))) return UNCERTAIN;
    const unnamed = places.filter((place) => !(exact && [place.real, `./${place.relative}`].includes(path)));
    const concern = unnamed.map((place) => concernAt(place, access, judged)).find(Boolean);
    if (concern) return concern;
  }
  return undefined;
}

/** The sandbox hides a secret file, but not what git has stored of it, as in `git show HEAD:.env`. */
export function concernInHistory(run: RunEffect, { steps }: Script, judged: Case): string | undefined {
  return steps
    .flatMap(({ operands }) => operands.flatMap(({ path, stored }) => (stored ? placesOf(run, path) : [])))
    .map((place) => concernAt(place, "other", judged))
    .find(Boolean);
}

function concernAt(place: Place, access: Mention["access"], judged: Case): string | undefined {
  const outside = access !== "other" && place.relative === undefined;
  if (!outside && !isSecret(place) && !(access === "write" && isProtected(place))) return undefined;
  const decision = judgeFile(access === "write" ? "write" : "read", place, judged);
  return decision.verdict === "allow" ? undefined : decision.reason;
}

function readGuard({ rules }: Case): string | undefined {
  return [...rules.deny, ...rules.ask].find(({ tool, path }) => tool === "Read" && path)?.text;
}

function withoutRoot({ command, places }: RunEffect): string {
  const { real = "", relative = "" } = places?.get(".") ?? {};
  const root = real.slice(0, real.length - relative.length).replace(/\/$/, "");
  return root ? command.replaceAll(`${root}/`, "./").replaceAll(`${root} `, ". ") : command;
}
