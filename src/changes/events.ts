/** One file going from one snapshot to another. A missing hash means that the file does not exist. */
export interface FileChange {
  uri: string;
  label: string;
  before?: string;
  after?: string;
}

/** What the record of changes stores in a chat's log. */
export type ChangeEvent = { type: "change"; callId: string; files: FileChange[] };

/** The chat's log, as the record of changes sees it. */
export interface ChangeLog {
  /** Every change event so far, on any branch and from any agent, and the user messages that divide them into turns. */
  read(): ({ id: number } & (ChangeEvent | { type: "user" }))[];
  append(event: ChangeEvent): void;
  /** Tells the model something at its next step. */
  tell(text: string): void;
}
