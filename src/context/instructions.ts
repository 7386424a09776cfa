import { homedir } from "node:os";
import { posix } from "node:path";
import { URI } from "vscode-uri";
import { fileUri, uriBelow } from "../files/paths";
import { type PathPattern, pathPattern } from "../permissions/paths";
import type { Place } from "../ports/files";
import { clip, messageOf } from "../util";
import { parseMarkdown } from "./front-matter";
import type { ProjectFile, ProjectFiles, Source } from "./project-files";

const MAX_HOPS = 5;
const MAX_IMPORTS = 50;
const CODE = /^ *(```|~~~).*?^ *\1|`[^`\n]*`/gms;
const IMPORT = /(?<=^|\s)@((?:\\ |[^\s\\#])+)/g;

interface Entry {
  place: Place;
  /** The words that lead it in for the model. */
  lead: string;
  text: string;
  /** With none it always applies. */
  patterns: PathPattern[];
}

/** The instruction files that apply to what an agent has worked on. Each is read once in this object's life. */
export class Instructions {
  private readonly folders = new Map<string, Promise<Entry[]>>();
  private readonly visited = new Set<string>();
  private outer: Promise<Source[]> | undefined;

  constructor(private readonly project: ProjectFiles) {}

  visit(uri: string): void {
    this.visited.add(uri);
  }

  /** The notes for the model by their files' labels, the most general first. A file has `limit` characters at most. */
  async notes(limit: number): Promise<Map<string, string>> {
    this.outer ??= this.outerSources();
    const sources = [...(await this.outer), ...this.innerSources()];
    const loaded = await Promise.all(sources.map(async (source) => ({ source, entries: await this.load(source) })));
    const notes = new Map<string, string>();
    for (const { source, entries } of loaded) {
      const paths = this.visitedPaths(source);
      // One file is often a link to another, or a copy.
      const texts = new Set<string>();
      let room = 2 * limit;
      for (const { place, lead, text, patterns } of entries) {
        const { label } = place;
        const fits = (relative: string): boolean => patterns.some((it) => it.strictly({ ...place, relative }));
        if (notes.has(label) || texts.has(text) || (patterns.length > 0 && !paths.some(fits))) continue;
        texts.add(text);
        const size = Math.min(text.length, limit);
        if (size > room) {
          this.project.report(`${label} is left out, because this model has no room for more instructions.`);
          continue;
        }
        if (text.length > limit) this.project.report(`${label} is too long for this model, so its middle is left out.`);
        room -= size;
        notes.set(label, `${lead}\n\n${clip(text, limit)}`);
      }
    }
    return notes;
  }

  private async outerSources(): Promise<Source[]> {
    const { project } = this;
    const roots = project.roots();
    const parents = roots.map((root) =>
      project.above(root).catch((error): Source[] => {
        project.report(`Instructions above the workspace could not be looked for. ${messageOf(error)}`);
        return [];
      }),
    );
    return [project.home(), ...(await Promise.all(parents)).flat(), ...roots];
  }

  /** The folders between a root and each file that the agent has worked on. */
  private innerSources(): Source[] {
    const folders = new Set<string>();
    for (const uri of this.visited) {
      let folder = this.project.roots().find((root) => uri.startsWith(`${root.uri}/`))?.uri;
      if (!folder) continue;
      const names = uri.slice(folder.length + 1).split("/");
      for (const name of names.slice(0, -1)) {
        folder += `/${name}`;
        folders.add(folder);
      }
    }
    return [...folders].map((uri) => ({ uri, level: "below" }));
  }

  /** Patterns start at the folder that has the rules. The user's own start at the workspace. */
  private visitedPaths(source: Source): string[] {
    return (source.level === "home" ? this.project.roots() : [source]).flatMap((folder) =>
      [...this.visited]
        .filter((uri) => uri.startsWith(`${folder.uri}/`))
        .map((uri) => posix.relative(URI.parse(folder.uri).path, URI.parse(uri).path)),
    );
  }

  private load(source: Source): Promise<Entry[]> {
    const key = `${source.level} ${source.uri}`;
    const loading =
      this.folders.get(key) ??
      this.project.find("instructions", [source]).then(async (files) => {
        const entries = await Promise.all(files.map((file) => this.entriesOf(file, source)));
        return entries.flat().filter(({ text }) => text);
      });
    this.folders.set(key, loading);
    return loading;
  }

  private async entriesOf({ place, text, convention }: ProjectFile, source: Source): Promise<Entry[]> {
    const markdown = convention.patterns ? await parseMarkdown(text) : undefined;
    if (convention.offWhenEmpty && markdown?.text(convention.patterns ?? "") === "[]") return [];
    const written = markdown?.list(convention.patterns ?? "").filter((glob) => !glob.startsWith("!")) ?? [];
    const always = markdown?.text("alwaysApply") === "true" || written.some((glob) => /^\*\*(\/\*)?$/.test(glob));
    const globs = always ? [] : written;
    if (convention.onRequest && !always && globs.length === 0) {
      const lead = `Read ${place.label} before work that fits this:`;
      return [{ place, lead, text: markdown?.text("description") ?? "", patterns: [] }];
    }
    const patterns = globs.flatMap((glob) => {
      try {
        return [pathPattern(glob.replace(/^\/+/, "./"))];
      } catch (error) {
        this.project.report(`In ${place.label}, the pattern ${glob} is not used: ${messageOf(error)}`);
        return [];
      }
    });
    if (globs.length > 0 && patterns.length === 0) return [];
    const scope = globs.length > 0 ? ` for work on ${globs.join(", ")}` : scopeOf(source, convention.path);
    const entry = { place, lead: `Follow ${place.label}${scope}:`, text: markdown?.body ?? text, patterns };
    if (!convention.imports) return [entry];
    return [entry, ...(await this.imported(entry, source.reach, MAX_HOPS, new Set([place.uri])))];
  }

  /** The files that `@path` names outside code. A word such as `@types/node` names none. */
  private async imported(from: Entry, outer: string | undefined, hops: number, met: Set<string>): Promise<Entry[]> {
    // Whoever imports a file of the project, that file reaches no further than the project does.
    const reach = from.place.relative === undefined ? outer : undefined;
    const entries: Entry[] = [];
    for (const [, written = ""] of from.text.replace(CODE, " ").matchAll(IMPORT)) {
      const uri = importUri(from.place.uri, written.replaceAll("\\ ", " ").replace(/[.,;:!?)]{1,3}$/, ""));
      if (met.has(uri) || met.size > MAX_IMPORTS) continue;
      const file = await this.project.read(uri, reach);
      if (!file) continue;
      met.add(uri);
      const entry = { ...from, ...file, lead: `${from.place.label} includes ${file.place.label}:` };
      entries.push(entry, ...(hops > 1 ? await this.imported(entry, reach, hops - 1, met) : []));
    }
    return entries;
  }
}

function scopeOf({ level }: Source, path: string): string {
  if (level === "home") return ", the user's own instructions";
  return path.includes("/") ? ` for work in the folder that holds ${path.split("/")[0]}` : " for work in its folder";
}

/** Joining leaves one slash at the start, so it never names a network share, which a mere look would sign in to. */
function importUri(from: string, path: string): string {
  if (path.startsWith("~/")) return uriBelow(fileUri(homedir()), path.slice(2));
  return path.startsWith("/") ? fileUri(posix.join("/", path)) : uriBelow(from, `../${path}`);
}
