import { createHash } from "node:crypto";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { bytesOf, entriesOf, realPathOf, statOf, textOf } from "./disk";
import { isPlainRepository, lockedIn, type Repository, repositoryOf } from "./git";
import { type Access, isWithin, type Layout, type SandboxPolicy } from "./policy";
import { accessOf, Survey } from "./survey";

const EDITORS = ["Code", "Code - Insiders", "Code - OSS", "VSCodium", "Cursor", "Windsurf"];

/** Where programs keep keys, cookies and chats below the home folder, under names that do not look secret. */
const PRIVATE_IN_HOME = [
  ...[".config", "Library/Application Support"].flatMap((folder) => EDITORS.map((name) => `${folder}/${name}/User`)),
  ...[".vscode-server/data", ".local/share/code-server/User", ".config/code-server", ".local/state/ask-agent"],
  ...[".claude.json", ".claude/.credentials.json", ".claude/projects", ".codex", ".config/github-copilot"],
  ...[".config/gh", ".config/glab-cli", ".config/gcloud", ".config/op", ".config/rclone", ".config/git/credentials"],
  ...[".docker/config.json", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".vault-token"],
  ...[".terraform.d/credentials.tfrc.json", ".cache/huggingface/token", ".password-store", ".local/share/keyrings"],
  ...[".mozilla", ".config/google-chrome", ".config/chromium", "Library/Keychains", "Library/Cookies"],
  ...["Library/Application Support/Google/Chrome", "Library/Application Support/Firefox"],
  ...[".bash_history", ".zsh_history", ".psql_history", ".mysql_history"],
];

const NPM_CREDENTIAL = /^.*(_auth|_password|token|secret|\bkey\s*=|:\/\/[^/\s]*@).*$/gim;
const MAX_SECRET_BYTES = 1_000_000;
/** How many folders are searched around the workspace, and below those that a command names. */
const MAX_NEIGHBOURS = 200;
const MAX_NAMED_FOLDERS = 2000;

export interface Plan extends Layout {
  /** The repositories that the command may change. */
  repositories: Repository[];
  /** What the survey found in the folders that it may write. */
  restricted: Map<string, Access>;
  /** The secret files that the chat's commands have made, which stay theirs if this one changes them. */
  ownSecrets: string[];
}

/** Turns the policies of a chat's commands into lists of paths. */
export class Planner {
  private readonly survey = new Survey();
  /** The hashes of secret files that the chat's own commands made. */
  private readonly own = new Set<string>();
  /** What the last review found, if a job has run since. */
  private unreviewed: Map<string, Access> | undefined;
  private readonly committed = new Map<string, boolean>();

  /** `storage` holds this chat, and perhaps others. */
  constructor(private readonly storage: string[]) {}

  async plan(policy: SandboxPolicy): Promise<Plan> {
    const tops = topsOf(policy);
    const restricted = await this.survey.below(tops, policy);
    const writable = policy.readOnly ? [] : [...tops];
    const inside = [...policy.roots, ...policy.named.filter((path) => tops.some((top) => isWithin(path, top)))];
    const repositories = new Map(inside.flatMap((path) => repositoryOf(path) ?? []).map((it) => [it.own, it]));
    const shown = [...tops, ...policy.readable, ...[...repositories.values()].flatMap((it) => [it.top, it.common])];
    const plan: Plan = {
      writable,
      shown,
      locked: [],
      hidden: [],
      replaced: new Map(),
      repositories: [],
      restricted,
      ownSecrets: [],
    };

    const projects = [...policy.roots, ...[...repositories.values()].map(({ top }) => top)];
    const found = new Map([
      ...(await this.secretsAround(projects, policy)),
      ...[...policy.named, ...policy.hidden].map((path) => [path, accessOf(path, policy)] as const),
      ...(await this.survey.below(policy.hidden, policy)),
      ...restricted,
    ]);
    for (const [path, access] of found) if (access !== "write") this.restrict(path, access, policy, plan);
    for (const path of [...PRIVATE_IN_HOME.map((name) => join(homedir(), name)), ...this.storage]) {
      const real = statOf(path) && realPathOf(path);
      if (real && !policy.roots.some((root) => isWithin(root, real))) hide(real, policy, plan);
    }

    if (policy.git && !policy.readOnly) plan.repositories = [...repositories.values()];
    for (const repository of plan.repositories) {
      const folders = [repository.common, repository.own];
      plan.locked = [
        ...plan.locked.filter((path) => !(path.includes("/.git/") && folders.some((it) => isWithin(path, it)))),
        ...lockedIn(repository),
      ];
      writable.push(...folders);
    }
    plan.locked = plan.locked.filter((path) => !writable.includes(path) && writable.some((it) => isWithin(path, it)));
    return plan;
  }

  /** The protected files that have appeared while commands ran. A mount can guard only a file that exists. */
  async review(before: Plan, policy: SandboxPolicy, command: string, jobsGoOn: boolean): Promise<string[]> {
    const now = await this.survey.below(topsOf(policy), policy);
    const added = [...now.keys()].filter((path) => !before.restricted.has(path));
    for (const path of [...added, ...before.ownSecrets]) {
      // The user may have made a secret file meanwhile, but hardly one that the command names.
      const hash = now.get(path) === "secret" && command.includes(basename(path)) && blobHash(path);
      if (hash) this.own.add(hash);
    }
    const earlier = this.unreviewed ?? before.restricted;
    this.unreviewed = jobsGoOn ? now : undefined;
    const fresh = [...now.keys()].filter((path) => !earlier.has(path) && policy.protects(path));
    // A job that goes on could still change the repository.
    return fresh.filter((path) => jobsGoOn || !isPlainRepository(path));
  }

  /** Outside the roots, only the places where secrets usually lie are searched, and the folders that the command names. */
  private async secretsAround(projects: string[], policy: SandboxPolicy): Promise<[string, Access][]> {
    const home = homedir();
    const parents = [...new Set(projects.map((path) => dirname(path)))].filter((path) => path !== "/");
    // Each hidden file costs a mount, and the gate lets no reading command lead out of the workspace unasked.
    const neighbours = (policy.readOnly ? [] : parents)
      // macOS asks the user before a program looks into Desktop or Documents.
      .filter((path) => isWithin(path, home) && (path !== home || process.platform === "linux"))
      .flatMap((folder) => this.survey.list(folder, policy).folders.map(([path]) => path))
      .filter((path) => !basename(path).startsWith("."));
    const near = new Set([home, ...projects, ...neighbours.slice(0, MAX_NEIGHBOURS)]);
    const inAny = (path: string, folders: string[]): boolean => folders.some((folder) => isWithin(path, folder));
    const named = policy.named.filter((path) => inAny(path, [home, ...parents]) && !inAny(path, policy.roots));
    return [
      ...[...near].flatMap((folder) => this.survey.list(folder, policy).restricted),
      ...(await this.survey.below(named, policy, MAX_NAMED_FOLDERS)),
    ].filter(([, access]) => access !== "read");
  }

  private restrict(name: string, access: Access, policy: SandboxPolicy, plan: Plan): void {
    const path = realPathOf(name);
    if (!path) return;
    if (access === "read") {
      plan.locked.push(path);
    } else if (access === "secret" && basename(name) === ".npmrc") {
      // Without its registry and options, npm would install something else.
      const text = textOf(path);
      const harmless = text.replace(NPM_CREDENTIAL, "");
      if (harmless === text || this.isKnown(path)) plan.locked.push(path);
      else plan.replaced.set(path, harmless);
    } else if (access === "secret" && this.isKnown(path)) {
      if (policy.protects(name)) plan.locked.push(path);
      else if (this.own.size > 0 && this.own.has(blobHash(path) ?? "")) plan.ownSecrets.push(name);
    } else {
      hide(path, policy, plan);
    }
  }

  /** Hiding a file whose text git holds would keep nothing from a command, and would make git see a change in it. */
  private isKnown(path: string): boolean {
    const hash = blobHash(path);
    if (!hash || this.own.has(hash)) return Boolean(hash);
    const repository = repositoryOf(dirname(path));
    if (!repository) return false;
    const index = join(repository.own, "index");
    const key = `${hash} ${statOf(index)?.mtimeMs}`;
    if (!this.committed.has(key)) this.committed.set(key, bytesOf(index)?.includes(hash, 0, "hex") ?? false);
    return this.committed.get(key) === true;
  }
}

function topsOf({ roots, writable }: SandboxPolicy): string[] {
  return [...new Set([...roots, ...writable])].filter((path) => statOf(path));
}

/** Hides all of a file or folder but what the user has opened in it. */
function hide(path: string, policy: SandboxPolicy, plan: Plan): void {
  const opened = policy.readable.filter((readable) => isWithin(readable, path));
  if (opened.includes(path) && ["read", "write"].includes(policy.access(path))) return;
  if (opened.length === 0 || !statOf(path)?.isDirectory()) plan.hidden.push(path);
  else for (const entry of entriesOf(path)) if (!entry.isSymbolicLink()) hide(join(path, entry.name), policy, plan);
}

/** The name that git gives to a file's bytes. */
function blobHash(path: string): string | undefined {
  const bytes = (statOf(path)?.size ?? 0) <= MAX_SECRET_BYTES ? bytesOf(path) : undefined;
  return bytes && createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
}
