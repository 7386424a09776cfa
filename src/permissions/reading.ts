/** Which commands only read. Words are as the program receives them, and where operands lead is judged separately. */
import { names, riskyOptions, UNKNOWN, withoutPreamble } from "./programs";

const PROGRAMS = names(`ls cd pwd cat tac nl head tail wc grep egrep fgrep rg fd find tree stat file du df diff cmp comm
  sort uniq cut tr paste column fold rev seq sed awk jq yq strings od xxd hexdump base64 md5sum sha1sum sha256sum shasum
  cksum basename dirname realpath readlink echo printf test [ true false date uname whoami id nproc which type`);

const GIT_QUERIES = names(`status log show diff blame grep shortlog describe ls-files ls-tree rev-parse rev-list
  cat-file merge-base show-ref for-each-ref check-ignore diff-tree name-rev count-objects`);

const TOOLCHAINS =
  /^(git|node|npm|deno|bun|tsc|python[\d.]*|pip3?|uv|pytest|ruff|rustc|cargo|go|java|ruby|php|dotnet|gcc|g\+\+|clang|make|cmake|docker|bash|rg|jq)$/;

/** Whole commands, where the same program can also change things. */
const QUERIES = [
  /^git (branch|tag)( -[arvl]+| --(all|remotes|show-current|sort=\S+|format=\S+))*( (--list|-l|--contains|--(no-)?merged)( [^-]\S*)*)?$/,
  /^git (remote( -v| get-url \S+)?|reflog( show| -n \d+| -\S+)*)$/,
  /^git (stash (list|show)|worktree list|submodule status|config (--get|--list|-l))( |$)|^git config \w+\.[\w.]+$/,
  /^(npm (ls|list|explain)|(pip3?|python3? -m pip) (list|show|freeze)|command -v)( |$)|^npm run$/,
];

/** Arguments with which a program that reads would write, or run another, where they differ from its risky options. */
const NOT_READING: Record<string, RegExp> = {
  sed: /^(-[a-zA-Z]*[if]|--(in|file))|(^|[;{\d$/]\s*)[gpI]*([wWrR] |e\b)/,
  awk: /system|getline|^-[fi]|\bprintf?\b[^;}]*[>|]/,
  yq: /^(-[a-z]*i|--in)/,
  tree: /^-[a-zA-Z]*o/,
  find: /^-(delete|fprint|fls|ok)/,
  git: /^(--(output|ext-diff|open)|-O)/,
};

/** For a command that the sandbox will keep from writing, so a mistake here only makes it fail. */
export function onlyReads(words: string[]): boolean {
  const [program = "", ...args] = words;
  if (program === "git" && args[0] === "-C") return onlyReads([program, ...args.slice(2)]);
  if (program === "xargs") {
    const start = args.findIndex((arg, at) => !arg.startsWith("-") && !/^-[InPLd]$/.test(args[at - 1] ?? ""));
    return start < 0 || onlyReads(withoutPreamble(args.slice(start)));
  }
  const writing = Object.hasOwn(NOT_READING, program) ? [NOT_READING[program]] : riskyOptions(words);
  if (args.some((arg) => writing.some((option) => option?.test(arg)))) return false;
  if (program === "find")
    return args.every((arg, at) => !arg.startsWith("-exec") || onlyReads(args.slice(at + 1, at + 9)));
  if (TOOLCHAINS.test(program) && isVersion(program, args)) return true;
  if (program === "git" && GIT_QUERIES.has(args[0] ?? "")) return true;
  return PROGRAMS.has(program) || QUERIES.some((query) => query.test(words.join(" ")));
}

function isVersion(program: string, [arg = "", ...rest]: string[]): boolean {
  const own = { node: "-v", npm: "-v", go: "version", java: "-version", python: "-V", python3: "-V" }[program];
  return rest.length === 0 && (arg === "--version" || arg === own);
}

const GIT_OUTPUT =
  /^([^-]|--$|-(\d+|[pnsw]|U\d+)$|--(oneline|graph|all|decorate|cached|staged|follow|reverse|no-merges|no-color|(short|num)?stat|name-(only|status))$|--(since|until|author|grep|date|max-count)=|--(format|pretty)=(?!.*%G))/s;

/** Every argument that a program may have when nothing confines it. */
const CHECKED: Record<string, RegExp> = {
  pwd: /^-[LP]$/,
  cd: /^[^-+]/,
  echo: /^/,
  ls: /^([^-]|-[1aAdFghilnoprRsStU]+$|--(all|color(=\w+)?)?$)/,
  cat: /^([^-]|-[nA]$)/,
  head: /^([^-]|-[nc]?\d*$)/,
  tail: /^([^-]|-[nc]?\d*$)/,
  wc: /^([^-]|-[clmw]+$)/,
  grep: /^([^-]|-[cEFhHilnoqvwx]*([ABCm]\d*)?$)/,
  sort: /^-[hnru]+$/,
  uniq: /^-[cd]$/,
  "git status": /^([^-:]|-[sb]+$|-u(no|all)?$|--(short|branch|porcelain(=v[12])?|ignored)?$)/,
  "git branch": /^(-[arv]+|--(show-current|all))$/,
  "git log": GIT_OUTPUT,
  "git show": GIT_OUTPUT,
  "git diff": GIT_OUTPUT,
  "git blame": /^([^-]|-L[\d,]*$|--$)/,
  "git ls-files": /^([^-]|--(modified|others|exclude-standard)?$)/,
  "git rev-parse": /^([^-]|--(short|abbrev-ref|show-toplevel)$)/,
};

/** The smaller list, for where there is no sandbox. */
export function isHarmless(words: string[]): boolean {
  const [program = "", ...args] = words;
  const name = program === "git" ? `git ${args.shift()}` : program;
  const allowed = Object.hasOwn(CHECKED, name) && !program.includes(" ") ? CHECKED[name] : undefined;
  return allowed !== undefined && args.every((arg) => !arg.includes(UNKNOWN) && allowed.test(arg));
}

/** Whether it prints from files that it does not name. The sandbox hides a file, but not what git has stored of it. */
export function searchesFiles(words: string[], confined: boolean): boolean {
  const [program = "", ...args] = words;
  if (program === "git") return args.some((arg) => arg === "grep" || arg === "cat-file");
  const recursive = args.some((arg) => /^(-[a-zA-Z]*[rR]|--(rec|der))/.test(arg));
  return !confined && (program === "rg" || (/^([ef]?grep|diff)$/.test(program) && recursive));
}
