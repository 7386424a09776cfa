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
  kind: "file" | "folder" | "other";
  size: number;
  mtime: number;
}

export interface Files {
  roots(): Root[];
  stat(uri: string): Promise<FileStat | undefined>;
  /** Undefined where there is no such file. */
  read(uri: string): Promise<Uint8Array | undefined>;
  /** Creates missing folders, keeps the mode and writes through links. */
  write(uri: string, bytes: Uint8Array): Promise<void>;
  remove(uri: string): Promise<void>;
  /** The text in the editor, if it has changes that are not saved. */
  unsaved(uri: string): string | undefined;
  unsavedUris(): string[];
  /** Changes the editor's text from `before` to `after` without saving. False if it is no longer `before`. */
  editUnsaved(uri: string, before: string, after: string): Promise<boolean>;
}
