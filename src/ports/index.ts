import type { Files } from "./files";
import type { Language } from "./language";
import type { Shell } from "./shell";

/** It gets what happened, never keys or the contents of files and messages. */
export type Log = Record<"info" | "warn" | "error", (message: string) => void>;

/** All that the core needs from where it runs: the editor, or plain Node. */
export interface Host {
  files: Files;
  shell: Shell;
  language?: Language;
  log: Log;
  /** An untrusted workspace is only read, and no program starts in it. */
  trusted(): boolean;
}
