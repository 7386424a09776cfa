import type { Place } from "../ports/files";
import type { ShellProgram } from "../ports/shell";
import type { RuleCache } from "./rules";

export const MODES = ["default", "acceptEdits", "auto", "plan", "dontAsk", "bypassPermissions"] as const;
export type Mode = (typeof MODES)[number];

/** What the sandbox lets a command change: nothing, the workspace, or all that the user can. */
export type Confinement = "read-only" | "workspace" | "none";

/** What a call says it will do. */
export type Effect =
  | { kind: "read"; place: Place }
  | { kind: "write"; place: Place }
  | RunEffect
  | ConnectEffect
  | ExposeEffect
  /** `local` is for a host on this machine or a private network. */
  | { kind: "fetch"; url: string; local?: boolean }
  /** A tool that we cannot look into. Only the program that defines it can vouch that it is read-only. */
  | { kind: "call"; readOnly: boolean };

export interface RunEffect {
  kind: "run";
  command: string;
  /** Bash, unless it says otherwise. */
  dialect?: ShellProgram["dialect"];
  /** Where each path that it names leads. "." is the folder that the command runs in. */
  places?: ReadonlyMap<string, Place>;
  /** The files that each pattern among those paths matches. */
  matches?: ReadonlyMap<string, Place[]>;
  /** A folder among the project's files that its git commands would take for a repository. */
  strayRepository?: string;
  /** The repository is set up so that even git status can run a program. */
  gitRunsPrograms?: boolean;
  /** It runs in the user's own shell, where an alias can give any word another meaning. */
  interactive?: boolean;
  workspaceSetsEnv?: boolean;
  /** Whether there is a sandbox to confine it. */
  sandbox?: boolean;
  /** The model wants it to run outside the sandbox. */
  unconfined?: boolean;
}

/** A confined command opens a connection. `local` is for a host on this machine or a private network. */
export interface ConnectEffect {
  kind: "connect";
  host: string;
  port: number;
  local?: boolean;
}

/** A confined command needs a path that the sandbox keeps from it. */
export interface ExposeEffect {
  kind: "expose";
  access: "read" | "write";
  place: Place;
}

export interface Rules {
  allow: string[];
  ask: string[];
  deny: string[];
}

export interface Policy {
  mode: Mode;
  rules: Rules;
  /** Grep puts every file that it finds to the gate, so a chat compiles each rule only once. */
  compiled?: RuleCache;
  trusted: boolean;
}

/** The decision on a command has the `confinement` that it runs in, at once or when the user has agreed. */
export type Decision =
  | { verdict: "allow"; confinement?: Confinement }
  | { verdict: "deny"; reason: string }
  /** `always` is what would let this call through next time: rules to store, or accepting edits in this chat.
   * `prefixes` are patterns for a command's parts, which the user may choose instead. */
  | { verdict: "ask"; reason: string; always?: string[] | "edits"; prefixes?: string[]; confinement?: Confinement };

export const ALLOW: Decision = { verdict: "allow" };

/** The strictest of the decisions on the parts of a call. Always Allow is offered only if it settles them all. */
export function strictest(decisions: Decision[]): Decision {
  const denial = decisions.find(({ verdict }) => verdict === "deny");
  if (denial) return denial;
  const asks = decisions.filter((decision) => decision.verdict === "ask");
  const command = decisions.find((decision) => "confinement" in decision);
  if (asks.length === 0) return command ?? ALLOW;
  const reason = [...new Set(asks.map((ask) => ask.reason))].slice(0, 3).join(" ");
  const prefixes = asks.every((ask) => ask.prefixes)
    ? [...new Set(asks.flatMap((ask) => ask.prefixes ?? []))]
    : undefined;
  const ask = { ...command, verdict: "ask" as const, reason, prefixes };
  const grants = asks.map(({ always }) => always);
  if (grants.every((grant) => grant === "edits")) return { ...ask, always: "edits" };
  return { ...ask, always: grants.every((grant) => Array.isArray(grant)) ? [...new Set(grants.flat())] : undefined };
}
