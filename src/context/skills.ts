import { locate } from "../files/paths";
import type { Host } from "../ports";
import type { Place } from "../ports/files";
import { logged, plural, splitWords } from "../util";

const SKILL_FOLDERS = [".agents/skills", ".claude/skills"];
const COMMAND_FOLDER = ".claude/commands";
const MAX_FILES = 200;
const MAX_FILE_BYTES = 256_000;
const MAX_DESCRIPTION = 400;
const MAX_LISTING = 8000;

type Project = Pick<Host, "files" | "log">;
type MayRead = (place: Place) => boolean;

export interface PromptFile {
  name: string;
  description: string;
  expand(args: string): Promise<string>;
}

/** The part of the system prompt that names the workspace's skills, or "" if it has none. */
export async function listSkills(project: Project, mayRead?: MayRead): Promise<string> {
  const folders = project.files.roots().flatMap((root) => SKILL_FOLDERS.map((folder) => `${root.uri}/${folder}`));
  const uris = await Promise.all(
    folders.map(async (folder) => (await entriesOf(project, folder)).map(({ uri }) => `${uri}/SKILL.md`)),
  );
  const found = await Promise.all(
    uris
      .flat()
      .slice(0, MAX_FILES)
      .map((uri) => readMarkdown(project, uri, mayRead)),
  );
  // One folder is often a link to the other.
  const skills = found
    .filter((skill) => skill !== undefined)
    .filter((skill, at, all) => all.findIndex(({ place }) => place.real === skill.place.real) === at)
    .filter((skill) => skill.field("disable-model-invocation") !== "true");
  if (skills.length === 0) return "";
  let size = 0;
  const lines = skills
    .map(({ place, description }) => `- ${place.label}: ${description}`)
    .filter((line) => {
      size += line.length;
      return size <= MAX_LISTING;
    });
  const left = skills.length - lines.length;
  if (left > 0) lines.push(`There is no room here for ${plural(left, "more skill")}. Glob finds them.`);
  return `Skills: when a task fits one, Read its file first. Paths in it are relative to its folder.\n${lines.join("\n")}`;
}

/** `.claude/commands/git/tidy.md` is the command `git:tidy`. Of two with one name, the earlier root's counts. */
export async function listPromptFiles(project: Project, mayRead?: MayRead): Promise<PromptFile[]> {
  const perRoot = await Promise.all(
    project.files.roots().map((root) => findCommands(project, `${root.uri}/${COMMAND_FOLDER}`, [])),
  );
  const commands = perRoot.flat().slice(0, MAX_FILES);
  const found = await Promise.all(
    commands.map(async ({ name, uri }): Promise<PromptFile[]> => {
      const file = await readMarkdown(project, uri, mayRead);
      if (!file) return [];
      const expand = async (args: string): Promise<string> => {
        const current = await readMarkdown(project, uri, mayRead);
        if (!current) throw new Error(`${file.place.label} can no longer be read.`);
        return fillIn(current.body, args.trim());
      };
      return [{ name, description: `${file.field("argument-hint")} ${file.description}`.trim(), expand }];
    }),
  );
  return found.flat().filter((command, at, all) => all.findIndex(({ name }) => name === command.name) === at);
}

async function findCommands(
  project: Project,
  folder: string,
  above: string[],
): Promise<{ name: string; uri: string }[]> {
  const found = (await entriesOf(project, folder)).map(async ({ name, uri, isFolder }) => {
    if (isFolder) return above.length < 2 ? findCommands(project, uri, [...above, name]) : [];
    return name.endsWith(".md") ? [{ name: [...above, name.slice(0, -3)].join(":").replace(/\s/g, "-"), uri }] : [];
  });
  return (await Promise.all(found)).flat();
}

/** Sorted, so that the prompt does not depend on the file system's order. */
async function entriesOf(
  project: Project,
  folder: string,
): Promise<{ name: string; uri: string; isFolder: boolean }[]> {
  const entries = (await project.files.list(folder).catch(logged(project.log, `Listing ${folder}`))) ?? [];
  return entries
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .slice(0, MAX_FILES)
    .map(({ name, kind }) => ({ name, uri: `${folder}/${encodeURIComponent(name)}`, isFolder: kind === "folder" }));
}

/** As in Claude Code, positions count from 0. Arguments that have no place in the text follow it. */
function fillIn(body: string, args: string): string {
  const words = splitWords(args);
  const filled = body.replace(/\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS|\$(\d+)\b/g, (whole, long, short) =>
    whole === "$ARGUMENTS" ? args : (words[Number(long ?? short)] ?? whole),
  );
  return filled === body && args ? `${body}\n\nARGUMENTS: ${args}` : filled;
}

interface Markdown {
  place: Place;
  body: string;
  description: string;
  field(key: string): string;
}

/** Undefined for a file that cannot be read or may not be. A link could otherwise put any file into a prompt. */
async function readMarkdown(
  project: Project,
  uri: string,
  mayRead: MayRead = () => true,
): Promise<Markdown | undefined> {
  const { files, log } = project;
  try {
    const place = await locate(files, uri);
    if (!place.relative?.endsWith(".md") || !mayRead(place)) return undefined;
    const stat = await files.stat(uri);
    if (stat?.kind !== "file" || stat.size > MAX_FILE_BYTES) return undefined;
    const lines = new TextDecoder().decode(await files.read(uri)).split(/\r?\n/);
    const end = lines[0]?.trim() === "---" ? lines.findIndex((line, at) => at > 0 && line.trim() === "---") : -1;
    const field = (key: string): string => frontMatter(lines.slice(0, end + 1), key);
    const body = lines
      .slice(end + 1)
      .join("\n")
      .trim();
    const description = field("description") || (body.split("\n", 1)[0] ?? "").replace(/^#+ /, "");
    return { place, body, field, description: description.slice(0, MAX_DESCRIPTION).toWellFormed() };
  } catch (error) {
    return logged(log, `Reading ${uri}`)(error);
  }
}

/** One value, on one line. A YAML parser would refuse the many real descriptions that hold an unquoted colon. */
function frontMatter(lines: string[], key: string): string {
  const start = lines.findIndex((line) => line.startsWith(`${key}:`));
  if (start < 0) return "";
  const end = lines.findIndex((line, at) => at > start && /^\S/.test(line));
  const value = lines
    .slice(start, end)
    .join(" ")
    .slice(key.length + 1)
    .replace(/\s+/g, " ")
    .trim();
  return value.replace(/^[>|][+-]? /, "").replace(/^(["'])(.*)\1$/, "$2");
}
