import { readFileSync, statSync } from "node:fs";
import * as fs from "node:fs/promises";
import { createRequire } from "node:module";
import { basename, dirname, resolve } from "node:path";
import { type Disk, listOnDisk, readOnDisk, requireFile, statOnDisk, unlessMissing } from "../files/disk";
import { markedCodec, UTF8 } from "../files/encoding";
import { diskPath, distinctRoots, fileUri } from "../files/paths";
import type { Files } from "../ports/files";
import { replaceFile } from "./replace";

/** Without ripgrep a search reads every file, and the thread pool would make that take twice as long. */
const DIRECT: Disk = { stat: async (file) => statSync(file), readFile: async (file) => readFileSync(file) };

function pathOf(uri: string): string {
  const path = diskPath(uri);
  if (path === undefined) throw new Error(`${uri} is not a file on disk.`);
  return path;
}

/** Files without an editor: nothing is unsaved, and text is UTF-8 unless a byte order mark says otherwise. */
export function nodeFiles(folders: string[]): Files {
  const paths = folders.map((folder) => resolve(folder));
  const roots = distinctRoots(paths.map((path) => ({ name: basename(path), uri: fileUri(path), path })));
  return {
    roots: () => roots,
    stat: async (uri) => statOnDisk(pathOf(uri), DIRECT),
    list: async (uri) => listOnDisk(pathOf(uri)),
    read: async (uri) => readOnDisk(pathOf(uri), DIRECT),
    scan: async (uri) => readOnDisk(pathOf(uri), DIRECT),
    async write(uri, bytes) {
      requireFile(await statOnDisk(pathOf(uri)), pathOf(uri));
      await fs.mkdir(dirname(pathOf(uri)), { recursive: true });
      await replaceFile(pathOf(uri), bytes);
    },
    remove: async (uri) => unlessMissing(fs.unlink(pathOf(uri))),
    decode(_uri, bytes) {
      const codec = markedCodec(bytes) ?? UTF8;
      return codec.decode(bytes.subarray(codec.mark.length));
    },
    codec: async () => UTF8,
    unsaved: () => undefined,
    unsavedUris: () => [],
    editUnsaved: async () => false,
    ripgrep() {
      try {
        return { program: createRequire(__filename)("@vscode/ripgrep").rgPath };
      } catch {
        // It has no build for this system, or optional packages were not installed. The slower search answers.
        return undefined;
      }
    },
  };
}
