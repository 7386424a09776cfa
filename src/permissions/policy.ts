import type { Place } from "../ports/files";

export const MODES = ["default", "acceptEdits", "plan", "dontAsk", "bypassPermissions"] as const;
export type Mode = (typeof MODES)[number];

/** What a call says it will do. */
export type Effect =
  | { kind: "read"; place: Place }
  | { kind: "write"; place: Place }
  | { kind: "run"; command: string }
  | { kind: "fetch"; url: string }
  /** A tool that we cannot look into. Only the program that defines it can vouch that it is read-only. */
  | { kind: "call"; readOnly: boolean };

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
