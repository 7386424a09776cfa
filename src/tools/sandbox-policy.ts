import { isAbsolute, join } from "node:path";
import type { Turn } from "../agent/turn";
import { fileUri, locate, placeBelow } from "../files/paths";
import { decide } from "../permissions/decide";
import { type Case, fileRestriction } from "../permissions/files";
import { isSecretVariable, PROTECTED_NAMES } from "../permissions/names";
import { isProtected, isSecret } from "../permissions/paths";
import type { Confinement, Rules, RunEffect } from "../permissions/policy";
import { onlyReads } from "../permissions/reading";
import { parseAll } from "../permissions/rules";
import { judgeExposure, pathRules } from "../permissions/sandbox";
import { mentionsIn, readScript, type Script } from "../permissions/script";
import type { Place } from "../ports/files";
import { realPathOf } from "../workspace/sandbox/disk";
import { type Access, isWithin, type SandboxPolicy } from "../workspace/sandbox/policy";

const PASSWORD_IN_URL = /:\/\/[^/\s:@]*:[^/\s@]+@/;
const GIT = /(?<![\w.-])git\s/g;
/** Programs that commit, tag or stash, and would stop halfway if they could not. */
const CALLS_GIT =
  /(?<![\w.-])((npm|pnpm|yarn) version|pre-commit|lint-staged|lefthook|lerna|changeset|release-it|standard-version|cz|bump2?version|bump-my-version|cargo release|gh pr checkout)(?![\w.-])/;

/** The chat's rules, with those that the `sandbox.*` settings stand for. */
export function sandboxRules(turn: Turn): Rules {
  const { rules } = turn.policy();
  const { hosts, readable, writable } = turn.settings().sandbox;
  const own = [
    ...hosts.map((host) => `Network(${host})`),
    ...readable.map((path) => `SandboxRead(${path})`),
    ...writable.map((path) => `SandboxWrite(${path})`),
  ];
  return { ...rules, allow: [...rules.allow, ...own] };
}

export async function sandboxPolicy(turn: Turn, run: RunEffect, confinement: Confinement): Promise<SandboxPolicy> {
  const { files } = turn.workspace;
  const { granted, callGit } = turn.jobs.sandbox;
  const roots = await Promise.all(files.roots().flatMap(({ uri, path }) => (path ? [locate(files, uri)] : [])));
  const rules = sandboxRules(turn);
  const { compiled } = turn.policy();
  const judged: Case = { tool: "Bash", mode: "auto", rules: parseAll(rules, compiled) };
  const globs = pathRules(rules, compiled);
  const places = [...(run.places?.values() ?? [])];
  // Whoever has approved a command that names a secret file has let it read that file.
  const secrets = places.filter(isSecret);
  const approved = secrets.length > 0 && decide("Bash", [run], turn.policy()).verdict === "ask" ? secrets : [];
  const opened = {
    read: [...granted.read, ...granted.write, ...approved.map(({ real }) => real)],
    write: [...granted.write],
  };

  const placeOf = (path: string): Place => {
    const root = roots.find(({ real }) => isWithin(path, real));
    if (root) return placeBelow(root, path.slice(root.real.length).replace(/^\//, ""));
    return { uri: fileUri(path), label: path, real: path, relative: undefined };
  };
  const may = (access: "read" | "write", place: Place): boolean => {
    const { verdict } = judgeExposure({ kind: "expose", access, place }, judged);
    if (verdict !== "ask") return verdict === "allow";
    // An answer on a folder says nothing about the secret or protected files in it.
    return opened[access].some((path) => isWithin(place.real, path) && (path === place.real || alike(path, place)));
  };
  const alike = (folder: string, place: Place): boolean =>
    isProtected(placeOf(folder)) || isSecret(placeOf(folder)) || !(isProtected(place) || isSecret(place));
  const access = (path: string): Access => {
    const place = placeOf(path);
    if (may("read", place)) return may("write", place) ? "write" : "read";
    return fileRestriction("read", place, { ...judged, tool: "SandboxRead" }) ? "none" : "secret";
  };
  const pathsOf = (list: string[]): string[] => list.flatMap((glob) => literalPaths(glob, roots));

  const script = readScript(run);
  const writtenBy = (part: Script): string[] =>
    mentionsIn(part).flatMap(({ path, access }) => (access === "write" && run.places?.get(path)?.real) || []);
  const harmsGit = writtenBy(script).some((path) => /\/\.git(\/|$)/.test(path) && !path.endsWith(".lock"));
  const { variables } = turn.settings().sandbox;
  return {
    readOnly: confinement === "read-only",
    git: !harmsGit && (callGit.has(run.command) || changesRepository(run.command, script)),
    roots: roots.map(({ real }) => real),
    named: places.map(({ real }) => real),
    written: writtenBy({ ...script, steps: script.steps.filter(({ words }) => words[0] !== "rm") }),
    hidden: globs.hidden.map((glob) => splitGlob(glob).base).filter(isAbsolute),
    readable: [...pathsOf(globs.readable), ...opened.read],
    writable: [
      ...pathsOf(globs.writable).filter((path) => placeOf(path).relative === undefined && access(path) === "write"),
      ...opened.write,
    ],
    access,
    protects: (path) => isProtected(placeOf(path)) || fileRestriction("write", placeOf(path), judged) !== undefined,
    protectedAtTop: roots.flatMap(({ real }) => PROTECTED_NAMES.map((name) => join(real, name))),
    version: JSON.stringify([rules.deny, rules.ask, globs, opened, roots]),
    hidesVariable: (name, value) =>
      !variables.includes(name) && (isSecretVariable(name) || PASSWORD_IN_URL.test(value)),
  };
}

/** Git is counted in the text, so that it is also found where the script cannot be read. */
function changesRepository(command: string, { steps }: Script): boolean {
  const queries = steps.filter(({ words, scope }) => words[0] === "git" && scope.inner === 0 && onlyReads(words));
  return CALLS_GIT.test(command) || (command.match(GIT)?.length ?? 0) > queries.length;
}

/** The path before the first wildcard, and the rest. */
function splitGlob(glob: string): { base: string; rest: string } {
  const names = glob.split("/");
  const wild = names.findIndex((name) => /(?<!\\)[*?[{]/.test(name));
  const rest = wild < 0 ? [] : names.splice(wild);
  return { base: names.join("/").replace(/\\(.)/g, "$1"), rest: rest.join("/") };
}

/** The files or whole folders that a rule names. One with other wildcards names none. */
function literalPaths(glob: string, roots: Place[]): string[] {
  const { base, rest } = splitGlob(glob);
  if (rest !== "" && rest !== "**") return [];
  const paths = glob.startsWith("/") ? [base] : roots.map(({ real }) => join(real, base));
  // A command could put a link in its place, to have any folder opened.
  return paths.filter((path) => realPathOf(path) === path);
}
