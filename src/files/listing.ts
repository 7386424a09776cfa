import ignore, { type Ignore } from "ignore";
import type { Files, Place, Ripgrep } from "../ports/files";
import { uriBelow } from "./paths";

/** Folders that no search enters unless it starts inside them. */
export const SKIPPED_FOLDERS = [".git", "node_modules"];
export const MAX_LISTED = 500_000;
/** Later ones overrule earlier ones, as in ripgrep. */
export const IGNORE_FILES = [".git/info/exclude", ".gitignore", ".ignore"];

/**
 * The paths from `folder` of the files below it, in no order and at most MAX_LISTED. Ignore files are respected unless
 * `ignoredToo`, and links are neither listed nor followed. `unreadable` is called if a folder has to be skipped.
 */
export async function listFiles(
  workspace: { files: Files; ripgrep(folderUri: string): Ripgrep | undefined },
  folder: Place,
  signal: AbortSignal,
  { ignoredToo, unreadable }: { ignoredToo?: boolean; unreadable?(): void } = {},
): Promise<string[]> {
  const ripgrep = workspace.ripgrep(folder.uri);
  const ignoring = await ignoringIn(workspace.files, folder, ignoredToo);
  if (!ripgrep) return walk(workspace.files, folder, signal, ignoring, unreadable);
  return namesFrom(ripgrep, ignoring.flags, signal, unreadable);
}

/** The files that ripgrep would search with these flags. */
export async function namesFrom(
  ripgrep: Ripgrep,
  flags: string[],
  signal: AbortSignal,
  unreadable?: () => void,
): Promise<string[]> {
  const paths: string[] = [];
  let rest = "";
  for await (const output of ripgrep.run([...flags, "--files"], signal, { unreadable })) {
    const names = (rest + output).split("\0");
    rest = names.pop() ?? "";
    if (paths.push(...names) >= MAX_LISTED) break;
  }
  return paths;
}

/** The rules of one folder's ignore files. `prefix` is that folder's path from the root, with a last slash. */
export type IgnoreRules = { prefix: string; rules: Ignore };

export function scopeOf(prefix: string, text: string): IgnoreRules {
  return { prefix, rules: ignore({ ignorecase: false }).add(text) };
}

/** Which ignore files count in a search of one folder. */
interface Ignoring {
  /** How ripgrep is told. */
  flags: string[];
  /** Those of the folders above, the innermost first. Undefined if no ignore file counts at all. */
  outer?: IgnoreRules[];
  /** The folder's path, as those rules know it. */
  start: string;
}

/** A name that only a rule for every name matches. */
const ANY_NAME = "\x01";

/** As in git, rules do not reach into a repository from above. And whoever names an ignored folder wants to see into it. */
export async function ignoringIn(files: Files, folder: Place, ignoredToo = false): Promise<Ignoring> {
  if (ignoredToo) return { flags: ["--no-ignore"], start: "" };
  const names = folder.real.split("/").filter(Boolean);
  const prefixOf = (depth: number): string =>
    names
      .slice(0, depth)
      .map((name) => `${name}/`)
      .join("");
  const start = prefixOf(names.length);
  const scopes: IgnoreRules[][] = [];
  let inRepository = false;
  for (let depth = names.length; depth >= 0 && !inRepository; depth--) {
    const uri = uriBelow(folder.uri, "../".repeat(names.length - depth));
    const [git, rules] = await Promise.all([
      files.stat(uriBelow(uri, ".git")).catch(() => undefined),
      scopesIn(files, uri, prefixOf(depth), IGNORE_FILES),
    ]);
    inRepository = git !== undefined;
    scopes.push(rules);
  }
  const [own = [], ...above] = scopes;
  const isRoot = folder.relative === "";
  if (!isRoot && isIgnored(own, start + ANY_NAME)) return ignoringIn(files, folder, true);
  const outer = isIgnored(above.flat(), start + ANY_NAME) || (isRoot && !inRepository) ? [] : above.flat();
  const flags = [...(inRepository ? [] : ["--no-require-git"]), ...(outer.length > 0 ? [] : ["--no-ignore-parent"])];
  return { flags, outer, start };
}

async function scopesIn(files: Files, uri: string, prefix: string, names: string[]): Promise<IgnoreRules[]> {
  // Most are missing. One that cannot be read hides nothing.
  const contents = await Promise.all(names.map((name) => files.scan(uriBelow(uri, name)).catch(() => undefined)));
  const texts = contents.flatMap((bytes) => (bytes ? [new TextDecoder().decode(bytes)] : []));
  return texts.length > 0 ? [scopeOf(prefix, texts.join("\n"))] : [];
}

async function walk(
  files: Files,
  folder: Place,
  signal: AbortSignal,
  { outer, start }: Ignoring,
  unreadable?: () => void,
): Promise<string[]> {
  const paths: string[] = [];

  async function visit(path: string, above: IgnoreRules[]): Promise<void> {
    signal.throwIfAborted();
    const uri = uriBelow(folder.uri, path);
    const entries = (await files.list(uri).catch(() => void unreadable?.())) ?? [];
    const has = (file: string): boolean => entries.some(({ name }) => name === file.split("/")[0]);
    const own = outer ? await scopesIn(files, uri, start + path, IGNORE_FILES.filter(has)) : [];
    const scopes = has(".git") ? own : [...own, ...above];
    for (const { name, kind, link } of entries) {
      if (link || kind === "other" || SKIPPED_FOLDERS.includes(name) || paths.length >= MAX_LISTED) continue;
      const child = path + name + (kind === "folder" ? "/" : "");
      if (isIgnored(scopes, start + child)) continue;
      if (kind === "folder") await visit(child, scopes);
      else paths.push(child);
    }
  }

  await visit("", outer ?? []);
  return paths;
}

/** The innermost ignore file that has something to say decides. */
export function isIgnored(scopes: IgnoreRules[], path: string): boolean {
  for (const { prefix, rules } of scopes) {
    const inner = path.slice(prefix.length);
    const verdict = ignore.isPathValid(inner) ? rules.test(inner) : undefined;
    if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
  }
  return false;
}
