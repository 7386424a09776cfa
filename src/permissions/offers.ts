/** What Always Allow offers for one part of a command. */
import { INTERPRETERS, programOf, READERS, SHELLS, UNKNOWN, WRAPPERS, wordsToSpell } from "./programs";
import type { Step } from "./script";

const MAX_RULE_LENGTH = 200;
/** With any arguments that a wildcard covers, these run nothing that the repository has not set up already. */
const SAFE_WITH_ANY_ARGUMENTS = /^(git (add|commit|diff|log|show)|mkdir)(?= |$)/;
/** The word after these says what runs. */
const LEADS_ON =
  /^(git|npm|pnpm|yarn|bun|npx|bunx|uvx?|poetry|pip3?|cargo|go|make|docker|gh|kubectl|dotnet|bundle|run|exec|compose|-m)$/;

/**
 * Most programs have an option that runs code, so the rule is nearly always for the very command. It holds the
 * `folder` too, where the same words could mean other files elsewhere.
 */
export function ruleFor({ plain, words, scope }: Step, folder: string | undefined): string | undefined {
  const line = plain.join(" ");
  const family = SAFE_WITH_ANY_ARGUMENTS.exec(line)?.[0];
  if (family && wordsToSpell(words) === 0) return `${family} *`;
  const program = programOf(words[0]);
  const open = words.some((word) => word.includes(UNKNOWN) || programOf(word) === "xargs" || word === "parallel");
  const takesInput = (scope.fed || scope.piped) && !READERS.has(program);
  const obeysFile = program === "patch" || (program === "git" && words.some((word) => /^(apply|am)$/.test(word)));
  const interactive = takesCode(program) && words.slice(1).every((word) => word.startsWith("-"));
  if (open || takesInput || obeysFile || interactive || folder === undefined) return undefined;
  const rule = inFolder(folder, line);
  return rule.length > MAX_RULE_LENGTH || rule.includes("\n") ? undefined : rule.replaceAll("*", "\\*");
}

export function inFolder(folder: string, line: string): string {
  if (folder === "") return line;
  return `cd ${/^[\w./@-]+$/.test(folder) ? folder : `'${folder.replaceAll("'", "'\\''")}'`} && ${line}`;
}

/** The program with its subcommand or script, for the user to edit. */
export function prefixFor({ plain, words }: Step): string | undefined {
  const program = programOf(words[0]);
  if (program === "rm" || WRAPPERS.has(program) || wordsToSpell(words) > 0) return undefined;
  let count = plain.length - words.length + 1;
  const leadsOn = (word = ""): boolean => LEADS_ON.test(programOf(word)) || takesCode(programOf(word));
  for (; leadsOn(plain[count - 1]) && count < plain.length; count++) {
    if (!/^(-m$|[^-])/.test(plain[count] ?? "")) return undefined;
  }
  const prefix = plain.slice(0, count).join(" ");
  return leadsOn(plain[count - 1]) || !/^[\w./:@= -]+$/.test(prefix) ? undefined : `${prefix} *`;
}

function takesCode(program: string): boolean {
  return SHELLS.has(program) || INTERPRETERS.test(program);
}
