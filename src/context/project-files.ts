import { homedir } from "node:os";
import { posix } from "node:path";
import { openDocument } from "../files/document";
import { fileUri, locate, placeBelow, uriBelow } from "../files/paths";
import { isSecret } from "../permissions/paths";
import type { Host } from "../ports";
import type { FileStat, Files, Place } from "../ports/files";
import { messageOf } from "../util";
import { CONVENTIONS, type Convention, type Kind, type Level } from "./conventions";

const MAX_FILES = 200;
const MAX_FILE_BYTES = 2 ** 20;
/** The coarsest clock of a file system. A younger file could change again and keep its time. */
const SETTLED_MS = 2000;

/** A folder in which the conventions are looked for. */
export interface Source {
  uri: string;
  level: Level;
  /** The real path, ending in a slash, below which its files may lie outside the workspace. "" is anywhere. */
  reach?: string;
}

export interface ProjectFile {
  place: Place;
  text: string;
  /** As a command or an agent. `.claude/commands/git/tidy.md` is `git:tidy`. */
  name: string;
  convention: Convention;
}

/** A file in a convention's folder. A link has no `place`, since it may lead anywhere. */
interface Listed {
  path: string;
  place?: Place;
}

/** Finds and reads the files that the conventions name. Nothing else opens them, so none escapes the checks. */
export class ProjectFiles {
  readonly files: Files;
  private readonly problems = new Set<string>();
  /** By real path. They are needed for every message, and the editor is slow to read many files. */
  private readonly texts = new Map<string, { stamp: string; text: string }>();

  constructor(
    private readonly host: Host,
    private readonly mayRead: (place: Place) => boolean,
  ) {
    this.files = host.files;
  }

  roots(): Source[] {
    return this.files.roots().map(({ uri }) => ({ uri, level: "root" }));
  }

  home(): Source {
    return { uri: fileUri(homedir()), level: "home", reach: "" };
  }

  /** The folders from the top of a root's repository down to its parent. A repository of dotfiles does not count. */
  async above(root: Source): Promise<Source[]> {
    const home = `${this.home().uri}/`;
    const parents: string[] = [];
    let folder = root.uri;
    while (!(await this.files.stat(uriBelow(folder, ".git")))) {
      const parent = uriBelow(folder, "..");
      if (parent === folder || home.startsWith(`${parent}/`) || parent.endsWith("/")) return [];
      parents.unshift(parent);
      folder = parent;
    }
    if (parents.length === 0) return [];
    const reach = `${(await locate(this.files, folder)).real}/`;
    return parents.map((uri) => ({ uri, level: "above", reach }));
  }

  /** In a fixed order, so that the prompt does not depend on the file system's. */
  async find(kind: Kind, sources = [...this.roots(), this.home()]): Promise<ProjectFile[]> {
    if (!this.host.trusted()) return [];
    const searches = sources.flatMap((source) =>
      CONVENTIONS.filter((it) => it.kind === kind && it.levels.includes(source.level)).map((convention) =>
        this.findBy(convention, source),
      ),
    );
    return (await Promise.all(searches)).flat();
  }

  /** Undefined where there is no such file, or it is left out, which the user is then told. */
  async read(
    uri: string,
    reach: string | undefined,
    known?: Place,
  ): Promise<Pick<ProjectFile, "place" | "text"> | undefined> {
    try {
      const stat = await this.files.stat(uri);
      if (stat?.kind !== "file") return undefined;
      const place = this.admit(known ?? (await locate(this.files, uri)), reach);
      return { place, text: await this.textOf(place, stat) };
    } catch (error) {
      return this.leaveOut(uri, error);
    }
  }

  report(problem: string): void {
    this.problems.add(problem);
  }

  /** What the user has yet to be told. */
  takeProblems(): string[] {
    const problems = [...this.problems].sort();
    this.problems.clear();
    return problems;
  }

  private async textOf(place: Place, { size, mtime }: FileStat): Promise<string> {
    if (size > MAX_FILE_BYTES) throw new Error("It is larger than 1 MB.");
    const settled = Date.now() - mtime > SETTLED_MS && this.files.unsaved(place.uri) === undefined;
    const stamp = `${size} ${mtime}`;
    const kept = this.texts.get(place.real);
    if (settled && kept?.stamp === stamp) return kept.text;
    const text = (await openDocument(this.files, place)).text.replaceAll("\r\n", "\n").trim();
    if (settled) this.texts.set(place.real, { stamp, text });
    return text;
  }

  private async findBy(convention: Convention, { uri, reach }: Source): Promise<ProjectFile[]> {
    const top = uriBelow(uri, convention.path);
    const { files: pattern, depth = 0 } = convention;
    const all: Listed[] = pattern ? await this.walk(top, depth, reach, new Set()) : [{ path: "" }];
    const paths = all.filter(({ path }) => pattern?.test(path) ?? true);
    if (paths.length > MAX_FILES) this.report(`Only the first ${MAX_FILES} files in ${convention.path} are read.`);
    const found = paths.slice(0, MAX_FILES).map(async ({ path, place }): Promise<ProjectFile[]> => {
      const file = await this.read(uriBelow(top, path), reach, place);
      const name = (pattern?.exec(path)?.[1] ?? "").replaceAll("/", ":").replace(/\s/g, "-");
      return file?.text ? [{ ...file, name, convention }] : [];
    });
    return (await Promise.all(found)).flat();
  }

  /** `walked` holds real paths, since links can lead in a circle. */
  private async walk(uri: string, depth: number, reach: string | undefined, walked: Set<string>): Promise<Listed[]> {
    try {
      if ((await this.files.stat(uri))?.kind !== "folder") return [];
      const folder = this.admit(await locate(this.files, uri), reach);
      if (walked.has(folder.real)) return [];
      walked.add(folder.real);
      const listed: Listed[] = [];
      const entries = (await this.files.list(uri)).toSorted((a, b) => (a.name < b.name ? -1 : 1));
      for (const { name, kind, link } of entries) {
        if (kind !== "folder") listed.push({ path: name, place: link ? undefined : placeBelow(folder, name) });
        if (kind !== "folder" || depth === 0) continue;
        const inner = await this.walk(uriBelow(uri, name), depth - 1, reach, walked);
        listed.push(...inner.map(({ path, place }) => ({ path: `${name}/${path}`, place })));
      }
      return listed;
    } catch (error) {
      return (await this.leaveOut(uri, error)) ?? [];
    }
  }

  /** Throws unless it may go into a prompt. A link or an import could otherwise put any file there. */
  private admit(place: Place, reach: string | undefined): Place {
    if (isSecret(place) || /(^|\/)\.git\//i.test(place.relative ?? place.real)) throw new Error("It may hold secrets.");
    const reached = reach !== undefined && place.real.startsWith(reach);
    const relative = place.relative ?? (reached ? place.real.slice(reach.length).replace(/^\//, "") : undefined);
    if (this.mayRead({ ...place, relative })) return place;
    if (relative !== undefined) throw new Error("The permission rules do not let it be read.");
    throw new Error(`${place.real} is outside the workspace. An allow rule for Read can let it in.`);
  }

  private async leaveOut(uri: string, error: unknown): Promise<undefined> {
    // A link that leads to itself cannot be located.
    const label = await locate(this.files, uri).then(
      (place) => place.label,
      () => posix.basename(uri),
    );
    this.report(`${label} could not be read, so the agent does not use it. ${messageOf(error)}`);
  }
}
