import { constants, mkdirSync } from "node:fs";
import { appendFile, copyFile, mkdir, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { oneAtATime, pacer } from "../../util";
import { quoteForShell } from "../program";
import { entriesOf, realPathOf, statOf, textOf } from "./disk";
import { ifKilled } from "./mending";
import { isWithin } from "./policy";

export interface Repository {
  /** The folder of the working files. */
  top: string;
  /** Git's folder for this work tree, and the one that all work trees share. They are mostly the same. */
  own: string;
  common: string;
}

/** What makes git run programs, what belongs to other work trees, and the bulk of the history. */
const LOCKED = ["config", "hooks", "info", "modules", "worktrees", "objects/pack", "objects/info", "gitdir"];
/** These lead git to another configuration. Most repositories lack them, so no mount can guard them. */
const REDIRECTS = ["commondir", "config.worktree"];

/** All that `git init` and `git clone` put in a config, and an author's name. */
const PLAIN_SETTING =
  /^\s*(\[(core|user|(remote|branch) "[\w./-]+")\]|(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|name|email|fetch|merge|remote|url) = [^\\]*)?$/;

/** With the packs locked, git must neither repack nor keep what it fetches as a pack. */
export const GIT_SETTINGS = { "gc.auto": "0", "maintenance.auto": "false", "fetch.unpackLimit": "1000000" };

/** The repository that holds this folder. A .git file can name any place, so it counts only if that place agrees. */
export function repositoryOf(top: string): Repository | undefined {
  const mark = join(top, ".git");
  if (!statOf(mark)) return dirname(top) === top ? undefined : repositoryOf(dirname(top));
  const own = realPathOf(resolve(top, /^gitdir: (.*)/.exec(textOf(mark))?.[1] ?? mark));
  if (!own) return undefined;
  const isWorkTree =
    basename(dirname(own)) === "worktrees" && resolve(own, textOf(join(own, "gitdir")).trim()) === mark;
  const superproject = /^(.+?)\/\.git\/modules\//.exec(own)?.[1];
  const common = isWorkTree ? dirname(dirname(own)) : own;
  const agrees = own === mark || isWorkTree || (superproject !== undefined && isWithin(top, superproject));
  return agrees && statOf(join(common, "HEAD")) && statOf(join(common, "objects")) ? { top, own, common } : undefined;
}

/** Whether this is the .git of a repository in which nothing makes git run a program. */
export function isPlainRepository(path: string): boolean {
  const [hooks, config] = [join(path, "hooks"), join(path, "config")];
  return (
    basename(path) === ".git" &&
    isPlainFile(config) &&
    textOf(config)
      .split("\n")
      .every((line) => PLAIN_SETTING.test(line)) &&
    !statOf(hooks)?.isSymbolicLink() &&
    entriesOf(hooks).every(({ name }) => name.endsWith(".sample")) &&
    ![...REDIRECTS, "modules", "worktrees"].some((name) => statOf(join(path, name)))
  );
}

export function lockedIn({ own, common }: Repository): string[] {
  if (!statOf(join(common, "hooks"))) mkdirSync(join(common, "hooks"));
  const paths = [common, own].flatMap((folder) => [...LOCKED, ...REDIRECTS].map((name) => join(folder, name)));
  return [...new Set(paths.flatMap((path) => realPathOf(path) ?? []))];
}

/** For after a command, or after its call if it goes on as a job. Says what the model should know. */
export type Repair = (ended: boolean) => Promise<string[]>;

/**
 * A commit writes beside the loose objects and the refs, so no mount can lock those. They are copied instead, and what
 * a command destroys is put back.
 */
export class History {
  /** The time that each file had when it was copied. */
  private readonly copied = new Map<string, number>();
  private commandsAtWork = 0;
  /** Sub-agents and jobs share the copies. */
  private readonly inTurn = oneAtATime();

  constructor(private readonly folder: string) {}

  async keep(repository: Repository): Promise<Repair> {
    const repair = await this.inTurn(() => this.prepare(repository));
    return (ended) => this.inTurn(() => repair(ended));
  }

  private async prepare({ own, common }: Repository): Promise<Repair> {
    const objects = entriesOf(join(common, "objects"))
      .filter(({ name }) => /^[\da-f]{2}$/.test(name))
      .flatMap(({ name }) => filesBelow(join(common, "objects", name)))
      .filter((path) => /\/[\da-f]+$/.test(path));
    const [head, reflog] = [join(own, "HEAD"), join(own, "logs", "HEAD")];
    const essentials = [head, reflog, join(own, "index"), join(common, "packed-refs")].filter(isPlainFile);
    const refFiles = ["refs", "logs/refs", "reftable"].flatMap((name) => filesBelow(join(common, name)));
    const absent = [common, own].flatMap((it) => REDIRECTS.map((name) => join(it, name))).filter((it) => !statOf(it));
    const refs = refsIn(common);
    const logged = statOf(reflog)?.size ?? 0;
    const kept = new Set([...objects, ...essentials, ...refFiles]);
    for (const path of this.copied.keys()) {
      // A branch that has been deleted since must not come back.
      if (this.commandsAtWork === 0 && isWithin(path, common) && !kept.has(path)) await this.drop(path);
    }
    for (const path of kept) await this.copy(path);
    this.commandsAtWork++;
    const [copies, originals] = [quoteForShell(this.copyOf(common)), quoteForShell(common)];
    const mended = ifKilled(this.folder, [
      `rm -rf ${absent.map(quoteForShell).join(" ")}`,
      `if [ -s ${quoteForShell(head)} ]; then part=objects; else part=.; fi`,
      `cp -Rn ${copies}/$part/. ${originals}/$part`,
    ]);

    const repair = async (): Promise<string[]> => {
      const planted = absent.filter((path) => statOf(path));
      for (const path of planted) await rm(path, { recursive: true, force: true });
      const lost = new Set(essentials.filter((path) => !statOf(path)?.size));
      if (!/^(ref: refs\/|[\da-f]{40})/.test(textOf(head))) lost.add(head);
      if ((statOf(reflog)?.size ?? 0) < logged) lost.add(reflog);
      const left = [...refsIn(common).keys()];
      const wiped = lost.has(head) || !left.some((name) => name.startsWith("refs/heads/"));
      if (wiped) for (const path of refFiles) if (!isPlainFile(path)) lost.add(path);
      const pace = pacer();
      for (const path of objects) {
        if (this.isDamaged(path)) lost.add(path);
        await pace();
      }
      const entries = textOf(reflog).split(/(?<=\n)/);
      for (const path of lost) await this.restore(path);
      if (lost.has(reflog) && isPlainFile(reflog)) {
        // The command, or the user beside a job, may have committed since.
        const restored = textOf(reflog);
        await appendFile(reflog, entries.filter((entry) => !restored.includes(entry)).join(""));
      }

      const now = refsIn(common);
      const deleted = [...refs].filter(([name]) => /^refs\/(heads|tags)\//.test(name) && !now.has(name));
      return [
        ...(planted.length > 0 ? [`The sandbox removed ${planted.join(" and ")}: git's config may not change.`] : []),
        ...(lost.size > 0 ? [`The sandbox put back what the command removed from ${common}.`] : []),
        ...deleted.slice(0, 20).map(([name, commit]) => `${name} is gone. It was at ${commit}, which is kept.`),
      ];
    };
    let done = false;
    return async (ended) => {
      const notes = await repair();
      if (ended && !done) {
        done = true;
        this.commandsAtWork--;
        mended();
      }
      return notes;
    };
  }

  private copyOf(path: string): string {
    return join(this.folder, "git", path);
  }

  private async drop(path: string): Promise<void> {
    this.copied.delete(path);
    await rm(this.copyOf(path), { force: true });
  }

  private async copy(path: string): Promise<void> {
    const changed = statOf(path)?.ctimeMs;
    if (changed === undefined || this.copied.get(path) === changed) return;
    const copy = this.copyOf(path);
    await rm(copy, { recursive: true, force: true });
    await makePlainFolder(dirname(copy));
    try {
      await copyFile(path, copy, constants.COPYFILE_FICLONE);
      this.copied.set(path, changed);
    } catch (error) {
      // The user's own git may be at work.
      if (statOf(path)) throw error;
    }
  }

  /** Git touches an object that it would have written again, so a new time alone is no damage. */
  private isDamaged(path: string): boolean {
    return statOf(path)?.ctimeMs !== this.copied.get(path) && textOf(path) !== textOf(this.copyOf(path));
  }

  private async restore(path: string): Promise<void> {
    const copy = this.copyOf(path);
    if (!statOf(copy)) return;
    await makePlainFolder(dirname(path));
    await rm(path, { recursive: true, force: true });
    await copyFile(copy, path, constants.COPYFILE_EXCL);
  }
}

/** A link that a command has left on the way must not lead our write out of the repository. */
async function makePlainFolder(folder: string): Promise<void> {
  if (realPathOf(folder) === folder && statOf(folder)?.isDirectory()) return;
  await makePlainFolder(dirname(folder));
  if (statOf(folder)?.isDirectory()) return;
  await rm(folder, { force: true });
  await mkdir(folder, { recursive: true });
}

function isPlainFile(path: string): boolean {
  return realPathOf(path) === path && statOf(path)?.isFile() === true;
}

function filesBelow(folder: string): string[] {
  if (realPathOf(folder) !== folder) return [];
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesBelow(path) : entry.isFile() && !path.endsWith(".lock") ? [path] : [];
  });
}

/** The commit of each ref, by its name. */
function refsIn(common: string): Map<string, string> {
  const refs = new Map<string, string>();
  const loose = filesBelow(join(common, "refs")).map(
    (path) => `${textOf(path).trim()} ${path.slice(common.length + 1)}`,
  );
  const lines = [textOf(join(common, "packed-refs")), ...loose].join("\n");
  for (const [, commit = "", name = ""] of lines.matchAll(/^([\da-f]{40,64}) (.+)$/gm)) refs.set(name, commit);
  return refs;
}
