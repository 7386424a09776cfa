import { homedir } from "node:os";
import { posix } from "node:path";
import picomatch from "picomatch";
import { fromGitBash } from "../files/windows";
import type { Place } from "../ports/files";
import { isProtectedPath, isSecretPath } from "./names";

export interface PathPattern {
  /** Absolute, or from any root. */
  glob: string;
  /** For allow rules: only where the file really is, spelled as the rule spells it. */
  strictly(place: Place): boolean;
  /** For ask and deny rules: under any of its names, in any case. */
  loosely(place: Place): boolean;
  /** Whether it picks files by name, rather than taking all that a folder holds. */
  names(place: Place): boolean;
}

/** As in .gitignore, a pattern without a slash matches at any depth, and one that matches a folder covers its files. */
export function pathPattern(pattern: string): PathPattern {
  if (/\\[\w.]/.test(pattern)) throw new Error("write paths with forward slashes.");
  if (pattern.startsWith("!") || pattern.split("/").includes("..")) throw new Error('a path cannot use "!" or "..".');
  // Matching time grows with the power of this number.
  if ((pattern.match(/\*+/g)?.length ?? 0) > 5) throw new Error("a path can have at most 5 wildcards.");
  const posixForm = pattern
    .replace(/^~(?=\/|$)/, () => escapeGlob(homedir().replaceAll("\\", "/")))
    .replace(/^\/\/(?=[a-z]:)|^\/(?=\/)/i, "")
    .replace(/(?<=.)\/$/, "");
  const native = process.platform === "win32" ? fromGitBash(posixForm) : posixForm;
  const path = native.replace(/^[a-z]:/i, (drive) => drive.toLowerCase());
  const absolute = /^([a-z]:)?\//.test(path);
  const glob = path === "." ? "**" : path.includes("/") ? path.replace(/^\.\//, "") : `**/${path}`;
  const matcher = (globs: string[], nocase: boolean): ((path: string | undefined) => boolean) => {
    // Brackets in folder names such as app/(shop) are far more common than the patterns that they could stand for.
    const escaped = globs.map((text) => text.normalize().replace(/(?<!\\)[()]/g, "\\$&"));
    const test = picomatch(escaped, { dot: true, nocase, noextglob: true, windows: false });
    // A wildcard does not match a line break, which a file name can hold.
    return (path) => path !== undefined && test(path.normalize().replace(/[\n\r\u2028\u2029]/g, " ") || "root");
  };
  const withContents = (text: string): string[] => [text, `${text.replace(/\/$/, "")}/**`];
  const strict = matcher(withContents(glob), false);
  const exact = matcher([glob], false);
  // Other agents read a single leading slash as the workspace's root, and a rule copied from them must still hold.
  const fromRoot = /^\/[^/]/.test(pattern) ? withContents(posixForm.slice(1)) : [];
  const loose = matcher([...withContents(glob), ...fromRoot], true);
  const realName = (place: Place): string | undefined => (absolute ? place.real : place.relative);
  return {
    glob,
    strictly: (place) => strict(realName(place)),
    loosely: (place) =>
      [place.relative, place.label, absolute || place.relative === undefined ? place.real : undefined].some(loose),
    names: (place) => !/(^|\/)\*+$/.test(glob) && exact(realName(place)),
  };
}

export function escapeGlob(path: string): string {
  return path.replace(/[*?[\]{}()!]/g, "\\$&");
}

/** A rule for this very path, unless it is the home folder or one above it, for which no rule is narrow. */
export function absoluteRule(tool: string, { real }: Place): string[] | undefined {
  const home = `${homedir().replaceAll("\\", "/")}/`;
  if (home.toLowerCase().startsWith(posix.join(real, "/").toLowerCase())) return undefined;
  return [`${tool}(/${escapeGlob(real.startsWith("/") ? real : `/${real}`)})`];
}

/** Both the name that was used and the one that it leads to count. Folders above the workspace do not. */
function namesOf({ label, relative, real }: Place): string[] {
  return [...new Set([label, relative ?? real])];
}

export function isSecret(place: Place): boolean {
  return namesOf(place).some(isSecretPath);
}

export function isProtected(place: Place): boolean {
  return namesOf(place).some(isProtectedPath);
}
