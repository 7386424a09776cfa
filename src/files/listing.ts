import ignore, { type Ignore } from "ignore";
import type { Files, Place, Ripgrep } from "../ports/files";
import { uriBelow } from "./paths";

/** Folders that no search enters unless it starts inside them. */
export const SKIPPED_FOLDERS = [".git", "node_modules"];
export const MAX_LISTED = 500_000;
/** Later ones overrule earlier ones, as in ripgrep. */
export const IGNORE_FILES = [".git/info/exclude", ".gitignore", ".ignore"];

/**
 * The paths from `folder` of the files below it, in no order and at most MAX_LISTED. Ignore files are respected, and
 * links are neither listed nor followed.
 */
export async function listFiles(
  workspace: { files: Files; ripgrep(folderUri: string): Ripgrep | undefined },
  folder: Place,
  signal: AbortSignal,
): Promise<string[]> {
  const ripgrep = workspace.ripgrep(folder.uri);
  if (!ripgrep) return walk(workspace.files, folder, signal);
  const paths: string[] = [];
  let rest = "";
  for await (const output of ripgrep.run(["--files"], signal)) {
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

async function walk(files: Files, folder: Place, signal: AbortSignal): Promise<string[]> {
  const above = folder.relative ? folder.relative.split("/") : [];
  const start = above.map((name) => `${name}/`).join("");
  const paths: string[] = [];

  async function scopesIn(uri: string, prefix: string, names: string[]): Promise<IgnoreRules[]> {
    const contents = await Promise.all(names.map((name) => files.scan(uriBelow(uri, name)).catch(() => undefined)));
    const texts = contents.flatMap((bytes) => (bytes ? [new TextDecoder().decode(bytes)] : []));
    return texts.length > 0 ? [scopeOf(prefix, texts.join("\n"))] : [];
  }

  async function visit(path: string, outer: IgnoreRules[]): Promise<void> {
    signal.throwIfAborted();
    const uri = uriBelow(folder.uri, path);
    const entries = await files.list(uri).catch(() => []);
    const present = IGNORE_FILES.filter((file) => entries.some(({ name }) => name === file.split("/")[0]));
    const scopes = [...(await scopesIn(uri, start + path, present)), ...outer];
    for (const { name, kind, link } of entries) {
      if (link || kind === "other" || SKIPPED_FOLDERS.includes(name) || paths.length >= MAX_LISTED) continue;
      const child = path + name + (kind === "folder" ? "/" : "");
      if (isIgnored(scopes, start + child)) continue;
      if (kind === "folder") await visit(child, scopes);
      else paths.push(child);
    }
  }

  const outer: IgnoreRules[] = [];
  for (const depth of above.keys()) {
    const prefix = above.slice(0, depth).map((name) => `${name}/`);
    outer.unshift(
      ...(await scopesIn(uriBelow(folder.uri, "../".repeat(above.length - depth)), prefix.join(""), IGNORE_FILES)),
    );
  }
  // Whoever names an ignored folder wants to see into it.
  await visit("", isIgnored(outer, start) ? [] : outer);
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
