import type { Spend } from "../agent/cost";
import type { CallSite, Exchange, Fix, ImagePart, Result, Todo, ToolResult } from "../agent/events";
import type { Summary } from "../changes/changes";
import type { Mode } from "../permissions/policy";
import type { Draft, Field, Fields, Mention } from "../ports/draft";
import type { Answer, CallKind, PlanReview, Question } from "../ports/user";

export * from "../ports/draft";
export type { Spend };

export interface Lines {
  added: number;
  removed: number;
}

export type RowBody =
  | { kind: "user"; eventId: number; text: string; attachments: string[] }
  | { kind: "text" | "thinking"; text: string; streaming: boolean }
  /** `text` is the end of a running call's output. All else is fetched when the row is expanded. */
  | {
      kind: "call";
      name: string;
      callKind: CallKind;
      at?: CallSite;
      subject: string;
      status: ToolResult["status"] | "running";
      started: number;
      ms: number;
      lines?: Lines;
      text: string;
    }
  | ({ kind: "answer"; text: string } & Exchange)
  /** The user's reason for denying the calls before it. */
  | { kind: "denial"; text: string }
  | { kind: "notice" | "compaction"; text: string }
  /** Versions of files that an undo has set aside. */
  | { kind: "copies"; text: string; eventId: number }
  | { kind: "error"; text: string; fix: Fix }
  | ({ kind: "result" } & Result);

/** One line of the conversation. A call's key is its id, which is also the `agent` of its sub-agent's rows. */
export type Row = RowBody & { key: string; agent?: string };
export type RowOf<Kind extends Row["kind"]> = Row & { kind: Kind };

export type Patch = { op: "put"; row: Row } | { op: "append"; key: string; text: string } | { op: "drop"; key: string };

export interface Page {
  rows: Row[];
  /** Whether there are earlier rows. */
  more: boolean;
}

export interface CallDetail {
  input: string;
  output: string;
  diff?: string;
  images: ImagePart[];
  /** The first line that it changed. */
  line?: number;
}

/** What a view knew when it wrote: its chat, and how many of the host's additions to the message box it had. */
export interface Seen {
  chatId: string;
  given: number;
}

/** What the user has done in a field. `at` is the page's time, and is later for each change. A send empties the box. */
export type Unsaved = { seen: Seen; at: number } & (
  | { kind: "write"; field: Field; draft: Draft | null }
  | { kind: "send"; draft: Draft; active: Mention | null }
);

export interface SlashCommand {
  name: string;
  description: string;
}

export type Waiting = { id: string } & (
  | {
      kind: "approval";
      title: string;
      reason: string;
      detail?: string;
      files: string[];
      always?: string;
      prefix?: string;
    }
  | Question
  | PlanReview
);

/** What the user is doing in a view. */
export interface Attention {
  focused: boolean;
  /** Whether any of its fields holds text that is not yet sent. */
  writing: boolean;
}

export type Activity =
  | { kind: "retry"; message: string; attempt: number; at: number }
  | { kind: "writing"; name: string }
  | { kind: "compacting" };

export interface ModelView {
  provider: string;
  model: string;
  why: string;
  /** Undefined where the model gives no choice. */
  effort?: string;
  /** What must be set up before a message can be sent. */
  missing?: string;
  /** What is wrong in the settings. Nothing is sent until it is mended. */
  mistake?: string;
}

export interface Offer {
  id: string;
  label: string;
  detail: string;
}

/** All that the panel shows beside the conversation. Only the fields that change are sent. */
export interface State {
  chatId: string;
  title: string;
  running: boolean;
  mode: Mode;
  activity: Activity | null;
  model: ModelView | null;
  requests: Waiting[];
  queue: { text: string; attachments: string[] }[];
  todos: Todo[];
  /** `files` may be only the first of `count`. */
  changes: (Summary & Lines & { count: number }) | null;
  /** Those of every open chat. `failure` says how one has ended by itself. */
  jobs: { id: string; command: string; failure?: string }[];
  turnSpend: Spend | null;
  chatSpend: Spend | null;
  /** Set while the chat has cost as much as it may. */
  overLimit: { spent: number; limit: number; raised: number } | null;
  context: { used: number; window: number } | null;
  trusted: boolean;
  canRewind: boolean;
  canCompact: boolean;
  /** How many files wait for review in other chats. */
  otherChanges: number;
  failedServers: string[];
  saveError: string | null;
  /** The active file or selection, which goes with the next message unless the user removes it. */
  active: Mention | null;
}

export type ToPanel =
  /** With `page`, the conversation starts afresh from it. */
  | { type: "update"; page?: Page; patches: Patch[]; state: Partial<State> }
  /** `left` is the message box of the chat that the view showed before, as the host last had it. */
  | { type: "fields"; fields: Fields; seen: Seen; left: Draft }
  | { type: "given"; draft: Draft }
  | { type: "focus" }
  | { type: "reply"; id: number; value: unknown };

export type Button =
  | Exclude<Fix, "retry">
  | "select_effort"
  | "raise_limit"
  | "walkthrough"
  | "show_log"
  | "show_servers"
  | "manage_trust"
  | "review"
  | "keep"
  | "undo"
  | "redo";

/** What the panel may ask of the host. One that fails is reported to the user, and answers undefined. */
export interface Actions {
  /** `left` is what earlier pages had no answer to. Gives those that belong to this view's chat, which are now saved. */
  ready(left: Unsaved[]): Unsaved[];
  attention(attention: Attention): void;
  save(change: Unsaved): void;
  /** Sends a message that was not written in the box. */
  send(draft: Draft): void;
  stop(): void;
  retry(): void;
  takeBack(index: number, text: string): void;
  answer(requestId: string, answer: Answer): void;
  showRequest(requestId: string): void;
  setMode(mode: Mode): Promise<Mode>;
  press(button: Button, uri?: string): void;
  compare(eventId: number): void;
  stopJob(id: string): void;
  showJob(id: string): void;
  toBackground(callId: string): void;
  restore(eventId: number): void;
  draftAt(eventId: number): Draft;
  resend(eventId: number, restoreFiles: boolean): void;
  openPlan(requestId: string): void;
  /** Those of the paths that `open` would find. */
  existing(paths: string[]): Promise<string[]>;
  open(path: string, line?: number): Promise<void>;
  copy(text: string): void;
  page(agent: string | undefined, before: string | undefined): Page;
  detail(callId: string): CallDetail;
  sentMessages(): string[];
  findMentions(query: string): Promise<Mention[]>;
  slashCommands(): Promise<SlashCommand[]>;
  drop(uris: string[]): void;
  paste(name: string, base64: string): void;
  offers(): Promise<Offer[]>;
  takeOffer(id: string): void;
}

/** A message with an `id` gets a reply. */
export interface ToHost {
  name: keyof Actions;
  args: unknown[];
  id?: number;
}

/** How much of a running call's output is kept for its row, in characters. */
export const LIVE_OUTPUT = 8_000;
export const MAX_PASTE_BYTES = 20 * 1024 * 1024;

export function appendText(row: Row, text: string): Row {
  return { ...row, text: row.kind === "call" ? (row.text + text).slice(-LIVE_OUTPUT) : row.text + text };
}
