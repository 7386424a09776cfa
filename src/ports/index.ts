import type { Files } from "./files";
import type { Language } from "./language";
import type { Shell } from "./shell";

/** All that the core needs from where it runs: the editor, or plain Node. */
export interface Host {
  files: Files;
  shell: Shell;
  language?: Language;
  /** An untrusted workspace is only read, and no program starts in it. */
  trusted(): boolean;
}
