/** Which names are secret or protected. The lists are globs for the end of a path, in any case, with `*` and `[…]`. */

const CONFIG_FORMATS = ["json", "yml", "yaml", "toml"];
const KEY_FORMATS = ["pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "tfstate"];
const STAGES = ["prod", "production", "staging", "dev", "development", "test", "local"];

const SECRET_NAMES = [
  ...[".env", ".env[._ -]*", ".env[0-9]*", "*.env", ".envrc", ".envrc[._-]*", ".dev.vars", ".dev.vars[._-]*"],
  ...["rsa", "dsa", "ecdsa", "ed25519"].flatMap((kind) => [`id_${kind}*`, `*[._-]id_${kind}`]),
  ...KEY_FORMATS.map((format) => `*.${format}`),
  ...[".npmrc", ".pypirc", "[._]netrc", ".pgpass", ".git-credentials", ".htpasswd"].flatMap((name) => [
    name,
    `${name}[._ -]*`,
  ]),
  ...["credentials", "secrets", ".credentials", ".secrets", "client_secret"].flatMap((name) =>
    CONFIG_FORMATS.flatMap((format) => [`${name}.${format}`, `${name}[0-9._ -]*.${format}`]),
  ),
  ...["*[._-]credentials", "*[._-]secrets"].flatMap((name) => CONFIG_FORMATS.map((format) => `${name}.${format}`)),
  ...STAGES.flatMap((stage) => ["env", "key", "pem"].map((format) => `*.${format}.${stage}`)),
  ".docker/config.json",
];

/** What editors, file managers and people append to the name of a copy. */
const BACKUPS = [
  ...["bak*", "backup*", "old", "orig", "save", "copy", "tmp", "[0-9]*"].map((word) => `[._-]${word}`),
  ...["~", "#", ".gz", ".zip", ".txt", ".sw[a-p]", " copy*", " (*)"],
];

const NOT_SECRET_FILES = [
  ...["example", "sample", "template", "dist", "defaults"].map((word) => `.env*[._-]${word}`),
  ...CONFIG_FORMATS.flatMap((format) =>
    ["example", "sample", "template", "schema"].map((it) => `*[._-]${it}.${format}`),
  ),
  "id_*.pub",
  // The public certificates without which conda's and Python's programs trust no host.
  ...["cacert.pem", "ca-bundle.pem"],
];

const SECRET_FOLDERS = [".ssh", ".gnupg", ".aws", ".azure", ".kube"];

const PROTECTED_FILES = [
  // Git runs hooks and configured programs, and takes any folder with a HEAD in it for a repository.
  ...["HEAD", ".gitconfig", ".gitmodules", ".gitattributes", ".pre-commit-config.yaml"],
  ...["lefthook.yml", "lefthook.yaml", ".lefthook.yml", ".lefthook.yaml"],
  ...[".devcontainer.json", "*.code-workspace", ".mcp.json"],
  // Shells and package managers read these before an allowed command runs.
  ...[".bashrc", ".zshrc", ".envrc", ".npmrc", ".yarnrc", ".yarnrc.yml"],
  ...[".profile", ".bash_profile", ".zprofile", ".zshenv"],
];

/** The editor runs the tasks in `.vscode`, which holds our own settings too. */
const PROTECTED_FOLDERS = [
  ...[".git", ".husky", ".githooks"],
  ...[".vscode", ".vscode-*", ".devcontainer", ".claude", ".agents"],
  // The terminal program keeps its rules here.
  ...[".local/state/ask-agent", "AppData/Local/ask-agent"],
];

/** The protected names that need no wildcard. */
export const PROTECTED_NAMES = [...PROTECTED_FILES, ...PROTECTED_FOLDERS].filter((name) => !/[*/]/.test(name));

function anyOf(globs: string[]): string {
  return `(?:${globs.map((glob) => glob.replace(/[.()](?![^[]*\])/g, "\\$&").replaceAll("*", "[^/]*")).join("|")})`;
}

// Emacs and Vim put a mark before the name of their copy.
const SECRET_FILE = new RegExp(`(^|/)[#.]?${anyOf(SECRET_NAMES)}${anyOf(BACKUPS)}{0,2}$`, "i");
const NOT_SECRET_FILE = new RegExp(`(^|/)${anyOf(NOT_SECRET_FILES)}$`, "i");
const SECRET_FOLDER = new RegExp(`(^|/)${anyOf(SECRET_FOLDERS)}${anyOf(BACKUPS)}?(/|$)`, "i");
const PROTECTED = new RegExp(`(^|/)(${anyOf(PROTECTED_FILES)}$|${anyOf(PROTECTED_FOLDERS)}(/|$))`, "i");
/** No file system in use holds a longer name. */
const IMPOSSIBLE_NAME = /[^/]{256,}/g;

/** macOS ignores some invisible characters in file names, and folds letters such as the long s. */
function plain(path: string): string {
  return path
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .replace(IMPOSSIBLE_NAME, "_");
}

export function isSecretPath(path: string): boolean {
  const name = plain(path);
  return SECRET_FOLDER.test(name) || (SECRET_FILE.test(name) && !NOT_SECRET_FILE.test(name));
}

/** Whether changing it can make a program run, or change what the agent may do. */
export function isProtectedPath(path: string): boolean {
  return PROTECTED.test(plain(path));
}

export function isSecretVariable(name: string): boolean {
  return /(^|_)(API_?KEY|KEY|PASS|PAT|DSN)(_|$)|(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?)(_|$)/i.test(
    name,
  );
}
