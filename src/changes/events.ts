/** What a file was at one moment. */
export interface Version {
  /** The SHA-256 of its bytes, which is also the name of its snapshot. */
  hash: string;
  /** Permission bits, where the file system has them. */
  mode?: number;
  /** It was a symbolic link, and the bytes are the link's target. */
  link?: true;
}

/**
 * Why a change is undone only by choice: another chat's command ran at the same time; a job ran on after its turn;
 * somebody else wrote the file in between; it went from one commit to another; it came from a place not covered; or
 * it was found only after a crash.
 */
export type Uncertainty = "overlap" | "job" | "saved" | "git" | "moved in" | "crash";

/** One file going from one version to another. A missing version means that the file does not exist. */
export interface FileChange {
  /** The file itself, with links resolved. */
  uri: string;
  label: string;
  before?: Version;
  after?: Version;
  /** How many levels of folders came into being with it. */
  newFolders?: number;
  /** The permission bits of the folders that went with it, innermost first. */
  folderModes?: number[];
  uncertain?: Uncertainty;
  /** `after` was moved here from a place that is not covered, so there may be no other copy of it. */
  movedIn?: true;
  /** A command put a hard link to another file in the place of `before`. */
  hardLink?: true;
  /** In an undo: the events whose uncertain changes it left as they are. */
  spared?: number[];
  /** The file that a command moved here, or that an undo moved back here with what the user had written in it. */
  movedFrom?: string;
  /** In an undo or redo: it was moved, so all of it went, whoever wrote it. */
  movedAway?: true;
}

/**
 * What the record of changes stores in a chat's log; every later release must be able to read it. The user's own
 * changes are not stored: they are whatever lies between one event's `after` and the next one's `before`.
 * `line` narrows an action to the hunk that starts at that line of `before`, counted from 0.
 */
export type ChangeEvent = {
  type: "change";
  files: FileChange[];
} /** An edit, or else what changed while `command` ran. `uncovered` says what else happened that cannot be undone. */ & (
  | {
      action: "agent";
      callId: string;
      command?: string;
      uncovered?: string[];
      /** The URIs of the folders whose repositories the command left on another commit. */
      movedHeads?: string[];
    }
  /** Without a `line`, its files have no versions. */
  | { action: "keep"; line?: number }
  /**
   * Takes back all that the agent did after the event `since`, or else what was waiting for review. With `overwrite`
   * the user gave up conflicting edits. `head` is where the conversation stood, if it was rewound as well.
   * With `spared` it left uncertain changes as they are.
   */
  | { action: "undo"; since?: number; line?: number; overwrite?: true; head?: number; spared?: true }
  | { action: "redo"; undo: number; overwrite?: true }
);

export type StoredChange = ChangeEvent & { id: number };

/** The chat's log, as the record of changes sees it. */
export interface ChangeLog {
  /** Every change event so far, on any branch and from any agent, and the user messages that divide them into turns. */
  read(): (StoredChange | { type: "user"; id: number })[];
  append(event: ChangeEvent): void;
  /** Tells the model something at its next step. */
  tell(text: string): void;
  /** Tells the user something now. */
  warn?(text: string): void;
}
