import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export type Files = Record<string, string | Uint8Array>;

let parent: string | undefined;

/** A new folder with these files in it, given by its real path. It is removed when the process ends. */
export function tempFolder(files: Files = {}): string {
  if (!parent) {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), "ask-")));
    process.once("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
    parent = folder;
  }
  return writeFiles(mkdtempSync(join(parent, "t")), files);
}

/** Writes files below a folder, with the folders that they need, and gives the folder back. */
export function writeFiles(folder: string, files: Files): string {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}
