import { homedir } from "node:os";
import { isAbsolute, posix } from "node:path";
import { URI } from "vscode-uri";
import type { Files, Place, Root } from "../ports/files";
import { realPath } from "./disk";
import { fromGitBash } from "./windows";

const DRIVE = /^\/[a-z]:/i;
/** Names that Windows takes for a device, a hidden stream or another name, so that no rule would match them. */
const WINDOWS_ALIAS = /:|[. ](\/|$)|\/(con|prn|aux|nul|com\d|lpt\d)(\.[^/]*)?$/i;

/**
 * The one path resolver. `path` is absolute, a URI, or relative: to `base` if given, else to the root whose name it
 * begins with where there are several, else to the first root.
 */
export async function locate(files: Files, path: string, base?: Place): Promise<Place> {
  const roots = files.roots();
  const uri = resolve(roots, path, base);
  const rootUris = roots.map((root) => URI.parse(root.uri));
  // Merely looking at a network share signs in to it, so a foreign one is left alone until the gate has spoken.
  const foreign = uri.authority !== "" && !rootUris.some((root) => root.authority === uri.authority);
  const [real, realRoots] = await Promise.all([foreign ? uri : realUri(uri), Promise.all(rootUris.map(realUri))]);
  const inside = deepest(realRoots, real);
  const named = deepest(rootUris, uri) ?? inside;
  const prefix = named && roots.length > 1 ? (roots[named.index]?.name ?? "") : "";
  return {
    uri: uri.toString(),
    label: named ? posix.join(prefix, named.relative) : (diskPath(uri.toString()) ?? uri.toString(true)),
    real: real.scheme === "file" && real.authority ? `//${real.authority}${real.path}` : plainPath(real),
    relative: inside?.relative,
  };
}

/** A file below a folder, for a path that is known to pass through no link. */
export function placeBelow(folder: Place, path: string): Place {
  return {
    uri: uriBelow(folder.uri, path),
    label: posix.join(folder.label, path),
    real: posix.join(folder.real, path),
    relative: folder.relative === undefined ? undefined : posix.join(folder.relative, path),
  };
}

export function uriBelow(folderUri: string, path: string): string {
  const folder = URI.parse(folderUri);
  return folder.with({ path: posix.join(folder.path, path) }).toString();
}

export function fileUri(path: string): string {
  return URI.file(path).toString();
}

/** Where programs find it, or undefined on a virtual file system. */
export function diskPath(uri: string): string | undefined {
  return uri.startsWith("file:") ? URI.parse(uri).fsPath : undefined;
}

/** Numbers roots that share a name, since labels tell them apart by it. */
export function distinctRoots(roots: Root[]): Root[] {
  return roots.map((root, index) => {
    const earlier = roots.slice(0, index).filter(({ name }) => name === root.name).length;
    return earlier === 0 ? root : { ...root, name: `${root.name}~${earlier + 1}` };
  });
}

export function rootNamedIn(roots: Root[], path: string): Root | undefined {
  return roots.length > 1 ? roots.find(({ name }) => `${path}/`.startsWith(`${name}/`)) : undefined;
}

function resolve(roots: Root[], input: string, base: Place | undefined): URI {
  if (input.includes("\0")) throw new Error("A path cannot hold a NUL character.");
  if (input.startsWith("untitled:")) return URI.parse(input);
  const rootUris = roots.map((root) => URI.parse(root.uri));
  const windows = process.platform === "win32" || rootUris.some((root) => DRIVE.test(root.path));
  const expanded = input.replace(/^~(?=$|[/\\])/, homedir);
  const slashed = windows ? expanded.replaceAll("\\", "/") : expanded;
  const virtual = rootUris.find((root) => root.scheme !== "file" && liesIn(root, slashed));
  const path = windows && !virtual ? fromGitBash(slashed) : slashed;

  let uri: URI;
  if (/^[a-z][\w+.-]+:\//i.test(path)) {
    uri = URI.parse(path);
    if (uri.scheme !== "file" && !rootUris.some((root) => root.scheme === uri.scheme)) {
      throw new Error(`${input} is neither on disk nor on one of the workspace's file systems.`);
    }
  } else if (path.startsWith("/") || (windows && /^[a-z]:\//i.test(path))) {
    uri = virtual?.with({ path }) ?? URI.file(windows ? path : posix.normalize(path));
  } else {
    const named = base ? undefined : rootNamedIn(roots, path);
    const from = base ?? named ?? roots[0];
    if (!from) throw new Error(`No folder is open, so the relative path ${input} names nothing. Use an absolute path.`);
    uri = URI.parse(uriBelow(from.uri, named ? `.${path.slice(named.name.length)}` : path));
  }
  uri = uri.with({ path: posix.resolve("/", uri.path) });
  if (windows && uri.scheme === "file" && WINDOWS_ALIAS.test(uri.path.replace(DRIVE, ""))) {
    throw new Error(`${input} is not an ordinary file name on Windows.`);
  }
  return uri;
}

function liesIn(root: URI, path: string): boolean {
  return path.startsWith("/") && deepest([root], root.with({ path })) !== undefined;
}

async function realUri(uri: URI): Promise<URI> {
  return uri.scheme === "file" && isAbsolute(uri.fsPath) ? URI.file(await realPath(uri.fsPath)) : uri;
}

function plainPath(uri: URI): string {
  return uri.path.replace(DRIVE, (drive) => drive.slice(1).toLowerCase());
}

/** The innermost of `roots` that holds `uri`. */
function deepest(roots: URI[], uri: URI): { index: number; relative: string } | undefined {
  const fold = (path: string): string => (process.platform === "win32" || DRIVE.test(path) ? path.toLowerCase() : path);
  const holders = roots.flatMap((root, index) => {
    const prefix = posix.join(root.path, "/");
    const holds = root.scheme === uri.scheme && root.authority === uri.authority;
    if (!holds || !fold(`${uri.path}/`).startsWith(fold(prefix))) return [];
    return [{ index, relative: uri.path.slice(prefix.length) }];
  });
  return holders.sort((a, b) => a.relative.length - b.relative.length)[0];
}
