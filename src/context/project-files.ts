import { homedir } from "node:os";
import { posix } from "node:path";
import { openDocument } from "../files/document";
import { fileUri, locate, uriBelow } from "../files/paths";
import { isSecret } from "../permissions/paths";
import type { Host } from "../ports";
import type { Files, Place } from "../ports/files";
import { messageOf } from "../util";
import { CONVENTIONS, type Convention, type Kind, type Level } from "./conventions";

const MAX_FILES = 200;
const MAX_FILE_BYTES = 2 ** 20;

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

/** Finds and reads the files that the conventions name. Nothing else opens them, so none escapes the checks. */
export class ProjectFiles {
  readonly files: Files;
  private readonly problems = new Set<string>();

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
  async read(uri: string, reach: string | undefined): Promise<Pick<ProjectFile, "place" | "text"> | undefined> {
    try {
      const stat = await this.files.stat(uri);
      if (stat?.kind !== "file") return undefined;
      const place = await this.admit(uri, reach);
      if (stat.size > MAX_FILE_BYTES) throw new Error("It is larger than 1 MB.");
      const { text } = await openDocument(this.files, place);
      return { place, text: text.replaceAll("\r\n", "\n").trim() };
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

  private async findBy(convention: Convention, { uri, reach }: Source): Promise<ProjectFile[]> {
    const top = uriBelow(uri, convention.path);
    const { files: pattern, depth = 0 } = convention;
    const paths = pattern ? (await this.walk(top, depth, reach, new Set())).filter((path) => pattern.test(path)) : [""];
    if (paths.length > MAX_FILES) this.report(`Only the first ${MAX_FILES} files in ${convention.path} are read.`);
    const found = paths.slice(0, MAX_FILES).map(async (path): Promise<ProjectFile[]> => {
      const file = await this.read(uriBelow(top, path), reach);
      const name = (pattern?.exec(path)?.[1] ?? "").replaceAll("/", ":").replace(/\s/g, "-");
      return file?.text ? [{ ...file, name, convention }] : [];
    });
    return (await Promise.all(found)).flat();
  }

  /** The paths of a folder's files. `walked` holds real paths, since links can lead in a circle. */
  private async walk(uri: string, depth: number, reach: string | undefined, walked: Set<string>): Promise<string[]> {
    try {
      if ((await this.files.stat(uri))?.kind !== "folder") return [];
      const { real } = await this.admit(uri, reach);
      if (walked.has(real)) return [];
      walked.add(real);
      const paths: string[] = [];
      for (const { name, kind } of (await this.files.list(uri)).toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
        if (kind !== "folder") paths.push(name);
        if (kind !== "folder" || depth === 0) continue;
        const inner = await this.walk(uriBelow(uri, name), depth - 1, reach, walked);
        paths.push(...inner.map((path) => `${name}/${path}`));
      }
      return paths;
    } catch (error) {
      return (await this.leaveOut(uri, error)) ?? [];
    }
  }

  /** Throws unless it may go into a prompt. A link or an import could otherwise put any file there. */
  private async admit(uri: string, reach: string | undefined): Promise<Place> {
    const place = await locate(this.files, uri);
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
