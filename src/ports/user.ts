import type { Place } from "./files";

export type CallKind =
  "read" | "search" | "edit" | "command" | "fetch" | "agent" | "todos" | "question" | "plan" | "other";

/** A change to one file's text that is not yet written. */
export interface Proposal {
  place: Place;
  /** Undefined for a new file. */
  before: string | undefined;
  after: string;
  /** The file is to go, and not just be emptied. */
  removes?: boolean;
}

export interface Approval {
  kind: "approval";
  /** It is about the allow rules and hooks of a project's settings, which `calls` then stands for. */
  project?: true;
  /** Several only for consecutive edits, which are approved together. */
  calls: { callId: string; name: string; kind: CallKind; input: unknown; subject: string }[];
  /** What is asked for, such as "connect to example.com", where it is not the call itself. */
  action?: string;
  /** Why the gate asks. */
  reason: string;
  /** Exactly what would happen, where that is not an edit: the whole command, URL or arguments. */
  detail?: string;
  /** One for each file. */
  proposals: Proposal[];
  /** What Always Allow would do, as a sentence. Without it the choice is not offered. */
  always?: string;
  /** The beginnings of a command, one on each line, that the user can edit and allow for good instead: `pytest *`. */
  prefix?: string;
  /** Whether the mode or the rules have changed so that nobody need be asked. */
  isSettled?(): boolean;
}

export interface Question {
  kind: "question";
  question: string;
  choices: string[];
}

export interface PlanReview {
  kind: "plan";
  plan: string;
}

/** Something that only the user can decide. */
export type Request = Approval | Question | PlanReview;

export interface Answer {
  choice: "allow" | "always" | "deny";
  /** The answer to a question, the reason for a denial, or a note on a plan. */
  text?: string;
  /** A plan as the user has edited it. */
  plan?: string;
  /** With "always", the approval's `prefix` as the user wants it stored. */
  prefix?: string;
  /** Proposals that the user changed before accepting: the accepted text by URI. */
  edited?: Record<string, string>;
}
