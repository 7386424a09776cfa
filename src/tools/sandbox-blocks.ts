import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { realPathOf, statOf } from "../workspace/sandbox/disk";
import type { Plan } from "../workspace/sandbox/layout";
import { isWithin, type SandboxPolicy, type Wanted } from "../workspace/sandbox/policy";

const REFUSED = /Read-only file system|Permission denied|resource busy|not permitted|\b(EROFS|EACCES|EBUSY|EPERM)\b/i;
const UNWRITABLE = /Read-only file system|\bEROFS\b/i;
const NO_NETWORK = /EAI_AGAIN|ENETUNREACH|Temporary failure in name resolution|Network is unreachable/i;
const NO_SERVICE =
  /connect to the docker (daemon|API)|could not read Username|"no new privileges"|^sudo: |gpg failed to sign/im;
const FROM_GIT = /\b(fatal|error): /;
const LEFT_BY_GIT = /unable to (?:unlink(?: old)?|create file) '?([\w./-]+)/;
const QUOTED_OR_WORD = /['"‘`]([^'"’`\n]+)['"’`]|[^\s'"‘’`:,()]+/g;
const MAX_LINES = 20;
const MAX_PATHS = 3;
const LAST_RESORT = "If nothing else will do, set dangerouslyDisableSandbox, which asks the user.";

export interface Blocks {
  /** What the user is asked for if the command comes again, or the `sequel`. */
  wanted: Wanted[];
  sequel?: string;
  /** Whether it has called git, which could not write. */
  needsGit: boolean;
  notes: string[];
}

/** The system tells only the command what it has refused, so that is read from the command's own complaints. */
export function blocksIn(output: string, cwd: string, plan: Plan, policy: SandboxPolicy): Blocks {
  const lines = output.split("\n").filter((line) => REFUSED.test(line));
  const blocked = new Map<string, Wanted>();
  for (const line of lines.slice(-MAX_LINES)) {
    for (const [word, quoted] of line.slice(0, 1000).matchAll(QUOTED_OR_WORD)) {
      const block = blockAt(quoted ?? word, cwd, line, plan);
      if (block) blocked.set(block.path, block);
    }
  }
  const blocks = [...blocked.values()].slice(0, MAX_PATHS);
  const notes = blocks.map((block) => `The sandbox keeps commands from ${verbOf(block)} ${block.path}.`);
  const wanted = blocks.filter((block) => canBeOpened(block, policy));
  const inGit = !policy.git && !policy.readOnly && blocks.some(isInRepository);
  const needsGit = inGit && lines.some((line) => FROM_GIT.test(line));
  // Git switches the branch all the same, so the same command again would not bring the file.
  const left = /^Switched to /m.test(output) ? lines.flatMap((line) => LEFT_BY_GIT.exec(line)?.[1] ?? []) : [];
  const sequel = wanted.length > 0 && left.length > 0 ? `git restore ${left.join(" ")}` : undefined;
  if (sequel) notes.push(`Git has left that as it was. To finish, run just \`${sequel}\`, and the user is asked.`);
  else if (wanted.length > 0)
    notes.push("If the task needs that, run the very same command again, and the user is asked.");
  else if (needsGit) notes.push("Git may write if the very same command comes again. First check what it has done.");
  else if (inGit) notes.push("Only git may change .git.");
  else if (blocks.length > 0) notes.push(LAST_RESORT);
  else if (lines.some((line) => UNWRITABLE.test(line)))
    notes.push("The sandbox lets commands write only the workspace and /tmp.", LAST_RESORT);
  if (NO_SERVICE.test(output))
    notes.push("The sandbox has no sudo, no Docker and no sign-ins of the user's.", LAST_RESORT);
  if (NO_NETWORK.test(output)) {
    notes.push(
      "The sandbox reaches other machines only through the proxy in HTTPS_PROXY (Node: NODE_USE_ENV_PROXY=1).",
    );
    notes.push(LAST_RESORT);
  }
  return { wanted, sequel, needsGit, notes: notes.length > 0 ? [[...new Set(notes)].join(" ")] : [] };
}

function blockAt(word: string, cwd: string, line: string, { hidden, locked, writable }: Plan): Wanted | undefined {
  const given = resolve(cwd, word);
  const existing = nearestExisting(given);
  const path = realPathOf(existing) ?? existing;
  const concealed = hidden.find((each) => isWithin(path, each));
  if (concealed) return { access: "read", path: existing === given ? path : concealed };
  const guarded = locked.find((each) => isWithin(path, each));
  if (guarded) return { access: "write", path: guarded };
  // Seatbelt says "not permitted" where Linux says "read-only".
  const refusedWrite = UNWRITABLE.test(line) || (process.platform === "darwin" && /not permitted|EPERM/i.test(line));
  // A program names itself too, at the start of its complaint.
  const isTarget = word.includes("/") && !line.startsWith(word);
  return refusedWrite && isTarget && !writable.some((each) => isWithin(path, each))
    ? { access: "write", path }
    : undefined;
}

function nearestExisting(path: string): string {
  return statOf(path) || dirname(path) === path ? path : nearestExisting(dirname(path));
}

function verbOf({ access }: Wanted): string {
  return access === "read" ? "reading" : "changing";
}

function isInRepository({ path }: Wanted): boolean {
  return /\/\.git(\/|$)/.test(path);
}

/** No question opens the whole home folder, git's own files, or what is hidden whatever the rules say. */
function canBeOpened(block: Wanted, policy: SandboxPolicy): boolean {
  if (block.access === "read") return policy.access(block.path) === "secret";
  return !policy.readOnly && !isInRepository(block) && !isWithin(homedir(), block.path);
}
