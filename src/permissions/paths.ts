import { homedir } from "node:os";
import picomatch from "picomatch";
import type { Place } from "../ports/files";

export interface PathPattern {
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
  const path = pattern
    .replace(/^~(?=\/|$)/, () => escapeGlob(homedir().replaceAll("\\", "/")))
    .replace(/^\/\/(?=[a-z]:)|^\/(?=\/)/i, "")
    .replace(/^[a-z]:/i, (drive) => drive.toLowerCase())
    .replace(/(?<=.)\/$/, "");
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
  const loose = matcher([...withContents(glob), ...(/^\/[^/]/.test(pattern) ? withContents(glob.slice(1)) : [])], true);
  const realName = (place: Place): string | undefined => (absolute ? place.real : place.relative);
  return {
    strictly: (place) => strict(realName(place)),
    loosely: (place) =>
      [place.relative, place.label, absolute || place.relative === undefined ? place.real : undefined].some(loose),
    names: (place) => !/(^|\/)\*+$/.test(glob) && exact(realName(place)),
  };
}

export function escapeGlob(path: string): string {
  return path.replace(/[*?[\]{}()!]/g, "\\$&");
}

const SECRETS = anyOf([
  /\.env(\.(?!(example|sample|template|dist|defaults)$)[^/]*)?$|[^/]+\.env$|\.envrc$|\.dev\.vars$/,
  /id_(rsa|dsa|ecdsa|ed25519)(?![^/]*\.pub$)[^/]*$|[^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate)$/,
  /\.(ssh|gnupg|aws|azure|kube)(\/|$)|\.docker\/config\.json$/,
  /(\.npmrc|\.pypirc|[._]netrc|\.pgpass|\.git-credentials|\.htpasswd|\.?(credentials|secrets)\.(json|ya?ml|toml))$/,
]);

const PROTECTED = anyOf([
  // Git runs hooks and configured programs, and takes any folder with a HEAD in it for a repository.
  /\.(git|husky|githooks)(\/|$)|(head|\.gitconfig|\.gitmodules|\.gitattributes|\.pre-commit-config\.yaml|\.?lefthook\.ya?ml)$/,
  // The editor runs tasks, and these hold our own settings too.
  /\.(vscode(-[\w-]+)?|devcontainer)(\/|$)|(\.devcontainer\.json|[^/]*\.code-workspace)$/,
  /\.(claude|agents)(\/|$)|\.mcp\.json$/,
  // Shells and package managers read these before an allowed command runs.
  /(\.(bash|zsh|env|npm|yarn)rc|\.yarnrc\.yml|\.(bash_|z)?profile|\.zshenv)$/,
]);

function anyOf(names: RegExp[]): RegExp {
  return new RegExp(`(^|/)(${names.map((name) => name.source).join("|")})`, "i");
}

/** Both the name that was used and the one that it leads to count. Folders above the workspace do not. */
function isNamed(names: RegExp, place: Place): boolean {
  // macOS ignores some invisible characters in file names, and folds letters such as the long s.
  const plain = (path: string): string => path.normalize("NFKC").replace(/\p{Cf}/gu, "");
  return names.test(plain(place.label)) || names.test(plain(place.relative ?? place.real));
}

export function isSecret(place: Place): boolean {
  return isNamed(SECRETS, place);
}

/** Whether changing it can make a program run, or change what the agent may do. */
export function isProtected(place: Place): boolean {
  return isNamed(PROTECTED, place);
}
