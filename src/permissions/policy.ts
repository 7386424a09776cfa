import type { Place } from "../ports/files";
import type { ShellProgram } from "../ports/shell";

export const MODES = ["default", "acceptEdits", "plan", "dontAsk", "bypassPermissions"] as const;
export type Mode = (typeof MODES)[number];

/** What a call says it will do. */
export type Effect =
  | { kind: "read"; place: Place }
  | { kind: "write"; place: Place }
  | RunEffect
  /** `local` is for a host on this machine or a private network. */
  | { kind: "fetch"; url: string; local?: boolean }
  /** A tool that we cannot look into. Only the program that defines it can vouch that it is read-only. */
  | { kind: "call"; readOnly: boolean };

export interface RunEffect {
  kind: "run";
  command: string;
  /** Bash, unless it says otherwise. */
  dialect?: ShellProgram["dialect"];
  /** Where each of `pathsIn(command)` leads. "." is the folder that the command runs in. */
  places?: ReadonlyMap<string, Place>;
  /** It runs in the user's own shell, where an alias can give any word another meaning. */
  interactive?: boolean;
  workspaceSetsEnv?: boolean;
}

export interface Rules {
  allow: string[];
  ask: string[];
  deny: string[];
}

export interface Policy {
  mode: Mode;
  rules: Rules;
  trusted: boolean;
}

export type Decision =
  | { verdict: "allow" }
  | { verdict: "deny"; reason: string }
  /** `always` is what would let this call through next time: rules to store, or accepting edits in this chat. */
  | { verdict: "ask"; reason: string; always?: string[] | "edits" };

export const ALLOW: Decision = { verdict: "allow" };

/** The strictest of the decisions on the parts of a call. Always Allow is offered only if it settles them all. */
export function strictest(decisions: Decision[]): Decision {
  const denial = decisions.find(({ verdict }) => verdict === "deny");
  const asks = decisions.filter((decision) => decision.verdict === "ask");
  if (denial || asks.length === 0) return denial ?? ALLOW;
  const reason = [...new Set(asks.map((ask) => ask.reason))].slice(0, 3).join(" ");
  const grants = asks.map((ask) => ask.always);
  if (grants.every((grant) => grant === "edits")) return { verdict: "ask", reason, always: "edits" };
  if (grants.every((grant) => Array.isArray(grant)))
    return { verdict: "ask", reason, always: [...new Set(grants.flat())] };
  return { verdict: "ask", reason };
}
