/** What the gate knows about particular programs. Words are as the program receives them. */

/** Stands in a word for whatever the shell works out only when the command runs. */
export const UNKNOWN = "\0";

export function names(list: string): Set<string> {
  return new Set(list.split(/\s+/));
}

export const SHELLS = names("sh bash zsh dash ksh ash fish csh tcsh pwsh powershell cmd");

/** They run their arguments as a command. */
export const WRAPPERS = names(`env sudo doas su runuser pkexec xargs parallel nice ionice nohup setsid time timeout
  stdbuf watch flock chroot unshare nsenter taskset strace script busybox command builtin exec eval trap noglob
  nocorrect repeat`);

/** Their arguments are searched for denied commands, but a rule that allows one is taken at its word. */
const LAUNCHERS = /^(npx|bunx|uvx|ssh|wsl|(npm|pnpm|yarn|bundle|uv|poetry|pipenv|conda|direnv) (exec|dlx|run))$/;

/** They take a program on their input. */
export const INTERPRETERS =
  /^(node(js)?|deno|bun|tsx|python[\d.]*|py|ruby|perl|php|lua|osascript|sqlite3|psql|mysql|ed|ex|patch|ssh|sftp)$/;

/** They change what later words mean, or evaluate an argument as code. */
export const SHELL_STATE = names(`. source eval exec trap alias unalias hash enable export declare typeset local
  readonly unset let read readarray mapfile getopts shopt setopt pushd popd`);

/** Their operands are files. */
export const READERS = names(`ls cd cat tac nl head tail less more wc grep egrep fgrep rg sed awk cut sort uniq diff cmp
  strings od xxd hexdump base64 jq file stat du tree find`);
export const WRITERS = names("rm rmdir mv cp ln touch mkdir tee chmod chown truncate install dd rsync shred unlink");

/** Options with which a program runs another, or writes a file, by the words that begin the command. */
const RISKY_OPTIONS: [RegExp, RegExp][] = [
  [/^find /, /^-(exec|ok|delete|fprint|fls)/],
  [/^fd /, /^(--exec|-[a-z]*x)/i],
  [/^rg /, /^--(pre|hostname-bin)(=|$)/],
  [/^sort /, /^(--o|--co|-[a-zA-Z]*o)/],
  [/^tar /, /^(--(to-c|checkpoint-|use|rsh|info|new-v)|-[a-zA-Z]*[IF])/],
  [/^(printf|test|\[) /, /^-v/],
  [/^git (diff|log|show) /, /^--(outp|ext|no-i)/],
  [/^git (fetch|pull|push|clone|ls-remote|archive) /, /^--(upl|rece|exe|conf|templ)/],
  [/^git (clone|rebase|grep|difftool) /, /^(--(exe|open|ext)|-[a-zA-Z]*[ucxO])/],
  [/^git -/, /^(-c|--config-env|--exec-path|--git-dir|--work-tree|--output|--upl|--exe)/],
  [/^(npm|pnpm|yarn) /, /^--(script-sh|node-op|userc|globalc)/],
];

/** `/usr/bin/RM.exe` is `rm`. zsh finds a program with a leading `=`. */
export function programOf(word = ""): string {
  const name = word.slice(Math.max(word.lastIndexOf("/"), word.lastIndexOf("\\")) + 1);
  return name.toLowerCase().replace(/^=|\.(exe|cmd|bat)$/g, "");
}

/** The words among which the program finds another command to run. */
export function wrappedBy(words: string[]): string[] {
  const program = programOf(words[0]);
  if (program === "command" && /^-[vV]$/.test(words[1] ?? "")) return [];
  if (WRAPPERS.has(program) || LAUNCHERS.test(program) || LAUNCHERS.test(`${program} ${words[1]}`))
    return words.slice(1);
  const exec = /^(find|fd)$/.test(program) ? words.findIndex((word) => /^(--?exec|-ok|-x$)/.test(word)) : -1;
  return exec < 0 ? [] : words.slice(exec + 1);
}

/** The position of the script in `sh -c script`, or -1. */
export function scriptIndex(words: string[]): number {
  const flag = words.findIndex((word) => /^([-/][a-z]{0,9}c[a-z]{0,9}|--?command)$/i.test(word));
  return flag < 0 ? -1 : words.findIndex((word, index) => index > flag && !word.startsWith("-"));
}

export function riskyOptions(words: string[]): RegExp[] {
  const start = `${programOf(words[0])} ${words[1]} `;
  return RISKY_OPTIONS.filter(([command]) => command.test(start)).map(([, option]) => option);
}

/** How many words an allow rule must spell out before its wildcard, so that it names all that would run. */
export function wordsToSpell(words: string[]): number {
  const program = programOf(words[0]);
  const options = riskyOptions(words);
  const risky = (word: string): boolean => options.some((option) => option.test(word) || word.includes(UNKNOWN));
  if (words.some(risky) || (SHELLS.has(program) && scriptIndex(words) > 0)) return words.length;
  if (!WRAPPERS.has(program)) return 0;
  const inner = words.findIndex((word, index) => index > 0 && !/^[-\d]|=/.test(word));
  return inner < 0 ? words.length : inner + wordsToSpell(words.slice(inner, inner + 32)) + 1;
}

/** Variables that change how a program reports, and not what it runs. */
const HARMLESS_VARIABLE =
  /^((CI|NO_COLOR|FORCE_COLOR|TERM|COLUMNS|LANG|LC_ALL|TZ|DEBUG|NODE_ENV|RUST_(BACKTRACE|LOG)|PYTHON(UNBUFFERED|DONTWRITEBYTECODE))=[\w.,:*-]*|(GIT_)?PAGER=cat)$/;

/** A command without what leaves it the same command: `timeout 60`, `CI=1`, and `--no-pager` after `git`. */
export function withoutPreamble(words: string[]): string[] {
  let start = 0;
  for (;;) {
    const [word = "", next = ""] = words.slice(start, start + 2);
    if (HARMLESS_VARIABLE.test(word) || (word === "env" && HARMLESS_VARIABLE.test(next))) start += 1;
    else if (word === "timeout" && /^[\d.]+[smh]?$/.test(next)) start += 2;
    else if (word === "git" && next === "--no-pager") return [word, ...words.slice(start + 2)];
    else return start < words.length ? words.slice(start) : words;
  }
}

export function isActivation(words: string[]): boolean {
  return /^(source|\.) (\.\/)?\.?v?env\/(bin|Scripts)\/activate$/.test(words.join(" "));
}
