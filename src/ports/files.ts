/** A file or folder after the one path resolver has judged it. */
export interface Place {
  /** The name under which the host knows it. */
  uri: string;
  /** For people and the model: relative to the workspace, led by the root's name where there are several. */
  label: string;
  /** The absolute path with links resolved, with forward slashes. */
  real: string;
  /** `real` from the root that holds it ("" for the root itself), or undefined outside the workspace. */
  relative: string | undefined;
}

export interface Root {
  name: string;
  uri: string;
  /** Where programs find it, or undefined on a virtual file system. */
  path: string | undefined;
}

export interface FileStat {
  /** A pipe, socket or device is "other". */
  kind: "file" | "folder" | "other";
  size: number;
  mtime: number;
  readOnly: boolean;
}

export interface FolderEntry {
  name: string;
  /** For a link, the kind of what it leads to. */
  kind: FileStat["kind"];
  link: boolean;
}

/** One encoding. It works on any part of a file, and neither adds nor drops a byte order mark. */
export interface Codec {
  name: string;
  /** What a new file begins with. */
  mark: Uint8Array;
  encode(text: string): Promise<Uint8Array>;
  decode(bytes: Uint8Array): Promise<string>;
}

export interface Files {
  roots(): Root[];
  stat(uri: string): Promise<FileStat | undefined>;
  /** Empty where there is no such folder. */
  list(uri: string): Promise<FolderEntry[]>;
  /** Undefined where there is no such file. Throws for a folder, and for a pipe or device, which might never end. */
  read(uri: string): Promise<Uint8Array | undefined>;
  /** `read`, for a search or a survey of the project. It takes the shortest way to the disk. */
  scan(uri: string): Promise<Uint8Array | undefined>;
  /** Creates missing folders, keeps the mode and writes through links. */
  write(uri: string, bytes: Uint8Array): Promise<void>;
  remove(uri: string): Promise<void>;
  /** A whole file's text as the editor would show it, with the line ends as they are. Undefined if it is binary. */
  decode(uri: string, bytes: Uint8Array): Promise<string | undefined>;
  /** The encoding in which the editor would save this file. */
  codec(uri: string): Promise<Codec>;
  /** The text in the editor, if it has changes that are not saved. */
  unsaved(uri: string): string | undefined;
  unsavedUris(): string[];
  /** Changes the editor's text from `before` to `after` without saving. False if it is no longer `before`. */
  editUnsaved(uri: string, before: string, after: string): Promise<boolean>;
  /** The path of ripgrep, and the encoding to search this folder in if that is not UTF-8. */
  ripgrep(folderUri: string): { program: string; encoding?: string } | undefined;
}

export interface Ripgrep {
  /**
   * The output in pieces. The process ends when the caller stops reading. `input` is what it gets on stdin, and
   * `unreadable` is called if it has had to skip a file or folder.
   */
  run(args: string[], signal: AbortSignal, options?: { input?: string; unreadable?(): void }): AsyncIterable<string>;
}
