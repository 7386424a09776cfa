import { isAbsolute, join } from "node:path";
import type { Turn } from "../agent/turn";
import { fileUri, locate, placeBelow } from "../files/paths";
import { decide } from "../permissions/decide";
import { type Case, fileRestriction } from "../permissions/files";
import { isSecretVariable } from "../permissions/names";
import { isProtected, isSecret } from "../permissions/paths";
import type { Confinement, Rules, RunEffect } from "../permissions/policy";
import { parseAll } from "../permissions/rules";
import { judgeExposure, pathRules } from "../permissions/sandbox";
import { mentionsIn, readScript } from "../permissions/script";
import type { Place } from "../ports/files";
import { realPathOf } from "../workspace/sandbox/disk";
import { type Access, isWithin, type SandboxPolicy } from "../workspace/sandbox/policy";

const PASSWORD_IN_URL = /:\/\/[^/\s:@]*:[^/\s@]+@/;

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
  const { granted } = turn.jobs.sandbox;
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

  const written = mentionsIn(readScript(run)).filter(({ access }) => access === "write");
  const { variables } = turn.settings().sandbox;
  return {
    readOnly: confinement === "read-only",
    git: /(?<![\w.-])git\s/.test(run.command),
    roots: roots.map(({ real }) => real),
    named: places.map(({ real }) => real),
    written: written.flatMap(({ path }) => run.places?.get(path)?.real ?? []),
    hidden: globs.hidden.map((glob) => splitGlob(glob).base).filter(isAbsolute),
    readable: [...pathsOf(globs.readable), ...opened.read],
    writable: [
      ...pathsOf(globs.writable).filter((path) => placeOf(path).relative === undefined && access(path) === "write"),
      ...opened.write,
    ],
    access,
    protects: (path) => isProtected(placeOf(path)) || fileRestriction("write", placeOf(path), judged) !== undefined,
    version: JSON.stringify([rules.deny, rules.ask, globs, opened, roots]),
    hidesVariable: (name, value) =>
      !variables.includes(name) && (isSecretVariable(name) || PASSWORD_IN_URL.test(value)),
  };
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
