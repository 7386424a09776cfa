import { join } from "node:path";
import * as vscode from "vscode";
import { listOnDisk, readOnDisk, requireFile, statOnDisk, unlessMissing } from "../../files/disk";
import { diskPath, distinctRoots } from "../../files/paths";
import type { FileStat, Files } from "../../ports/files";
import { findProgram } from "../../workspace/find";
import { codec, decode, searchEncoding } from "./encoding";
import { editUnsaved, unsaved, unsavedUris } from "./unsaved";

const { fs } = vscode.workspace;

export function editorFiles(): Files {
  let program: string | undefined;
  return {
    roots: () =>
      distinctRoots(
        (vscode.workspace.workspaceFolders ?? []).map(({ name, uri }) => ({
          name,
          uri: uri.toString(),
          path: diskPath(uri.toString()),
        })),
      ),
    stat,
    async list(uri) {
      const path = diskPath(uri);
      if (path !== undefined) return listOnDisk(path);
      const entries = (await unlessMissing(fs.readDirectory(vscode.Uri.parse(uri)))) ?? [];
      return entries.map(([name, type]) => ({
        name,
        kind: kindOf(type),
        link: !!(type & vscode.FileType.SymbolicLink),
      }));
    },
    async read(uri) {
      const path = diskPath(uri);
      if (path !== undefined) requireFile(await statOnDisk(path), path);
      return unlessMissing(fs.readFile(vscode.Uri.parse(uri)));
    },
    scan(uri) {
      const path = diskPath(uri);
      return path === undefined ? unlessMissing(fs.readFile(vscode.Uri.parse(uri))) : readOnDisk(path);
    },
    async write(uri, bytes) {
      const path = diskPath(uri);
      if (path !== undefined) requireFile(await statOnDisk(path), path);
      await fs.writeFile(vscode.Uri.parse(uri), bytes);
    },
    remove: (uri) => unlessMissing(fs.delete(vscode.Uri.parse(uri))),
    decode,
    codec,
    unsaved,
    unsavedUris,
    editUnsaved,
    ripgrep(folderUri) {
      program ??= findProgram("rg", ripgrepFolders(vscode.env.appRoot));
      return program === undefined ? undefined : { program, encoding: searchEncoding(folderUri) };
    },
  };
}

async function stat(uri: string): Promise<FileStat | undefined> {
  const path = diskPath(uri);
  if (path !== undefined) return statOnDisk(path);
  const parsed = vscode.Uri.parse(uri);
  const found = parsed.scheme === "untitled" ? undefined : await unlessMissing(fs.stat(parsed));
  if (!found) return undefined;
  const readOnly = found.permissions === vscode.FilePermission.Readonly || !fs.isWritableFileSystem(parsed.scheme);
  return { kind: kindOf(found.type), size: found.size, mtime: found.mtime, readOnly };
}

function kindOf(type: vscode.FileType): FileStat["kind"] {
  if (type & vscode.FileType.Directory) return "folder";
  return type & vscode.FileType.File ? "file" : "other";
}

/** Where the editor has kept its own ripgrep so far. That is no API, so nothing depends on finding it. */
function ripgrepFolders(appRoot: string): string[] {
  const folders = ["ripgrep/bin", `ripgrep-universal/bin/${process.platform}-${process.arch}`];
  return ["node_modules", "node_modules.asar.unpacked"].flatMap((modules) =>
    folders.map((folder) => join(appRoot, modules, "@vscode", folder)),
  );
}
