import { posix } from "node:path";
import { plural, splitWords } from "../util";
import type { Kind } from "./conventions";
import { type Markdown, parseMarkdown } from "./front-matter";
import type { ProjectFile, ProjectFiles } from "./project-files";

/** As in Claude Code. The format of skills allows 1,024. */
const MAX_DESCRIPTION = 1536;
const MAX_LISTING = 16_000;
const PLACEHOLDER = /(\\?)\$(?:ARGUMENTS\[(\d+)\]|ARGUMENTS|(\d+)\b)/g;

export interface PromptFile {
  name: string;
  description: string;
  expand(args: string): Promise<string>;
}

/** A sub-agent that a file defines. Its lists are rules in Claude Code's words, and can only take tools away. */
export interface AgentFile {
  name: string;
  description: string;
  prompt: string;
  tools: string[];
  disallowedTools: string[];
  plans: boolean;
}

type Described = Omit<ProjectFile, "text"> & Markdown & { description: string };

/** The part of the system prompt that names the skills, or "" if there are none. */
export async function listSkills(project: ProjectFiles): Promise<string> {
  const skills = (await described(project, "skill")).filter((it) => it.text("disable-model-invocation") !== "true");
  if (skills.length === 0) return "";
  const lines = fitting(skills).map(({ place, description }) => `- ${place.label}: ${description}`);
  const left = skills.length - lines.length;
  if (left > 0) {
    lines.push(`There is no room here for ${plural(left, "more skill")}. Glob finds them.`);
    project.report(`The model's list has no room for ${plural(left, "skill")}. You can still call each with a slash.`);
  }
  return `Skills: when a task fits one, Read its file first. Paths in it are relative to its folder.\n${lines.join("\n")}`;
}

/** Prompt files and skills, as slash commands. */
export async function listPromptFiles(project: ProjectFiles): Promise<PromptFile[]> {
  const files = (await Promise.all([described(project, "prompt"), described(project, "skill")])).flat();
  return firstOfEach(files, ({ name }) => name)
    .filter(({ text }) => text("user-invocable") !== "false")
    .map(({ name, description, text, body, place, convention }) => ({
      name,
      description: `${text("argument-hint")} ${description}`.trim(),
      async expand(args) {
        const message = convention.literal ? withArguments(body, args) : fillIn(body, args);
        if (convention.kind !== "skill") return message;
        return `${message}\n\nPaths in this skill are relative to ${posix.dirname(place.label)}.`;
      },
    }));
}

export async function listAgents(project: ProjectFiles): Promise<AgentFile[]> {
  // A file without a description is a note that lies beside them.
  const files = (await described(project, "agent")).filter(({ text }) => text("description"));
  const agents = firstOfEach(files, ({ name }) => name);
  const listed = fitting(agents);
  const left = agents.length - listed.length;
  if (left > 0) project.report(`The model's list has no room for ${plural(left, "sub-agent")}.`);
  return listed.map(({ name, description, body, place, text, list }) => {
    if (text("hooks")) project.report(`The hooks in ${place.label} do not run. Those in .claude/settings.json do.`);
    const plans = text("permissionMode") === "plan";
    return { name, description, prompt: body, tools: list("tools"), disallowedTools: list("disallowedTools"), plans };
  });
}

async function described(project: ProjectFiles, kind: Kind): Promise<Described[]> {
  // One folder is often a link to another.
  const files = firstOfEach(await project.find(kind), ({ place }) => place.real);
  return Promise.all(
    files.map(async (file) => {
      const markdown = await parseMarkdown(file.text);
      const { text, body } = markdown;
      const description = text("description") || (body.split("\n", 1)[0] ?? "").replace(/^#+ /, "");
      // Claude Code names a command after its file, whatever the file says.
      const named = (kind !== "prompt" || file.convention.literal) && /^[\w.:-]+$/.test(text("name"));
      const name = named ? text("name") : file.name;
      return { ...file, ...markdown, name, description: description.slice(0, MAX_DESCRIPTION).toWellFormed() };
    }),
  );
}

function firstOfEach<T>(items: T[], keyOf: (item: T) => string): T[] {
  return items.filter((item, at) => items.findIndex((other) => keyOf(other) === keyOf(item)) === at);
}

/** Those that a list for the model has room for. */
function fitting(files: Described[]): Described[] {
  let size = 0;
  return files.filter(({ place, description }) => {
    size += place.label.length + description.length;
    return size <= MAX_LISTING;
  });
}

/** As in Claude Code, positions count from 0. Arguments that have no place in the text follow it. */
function fillIn(body: string, args: string): string {
  const words = splitWords(args);
  let used = false;
  const filled = body.replace(PLACEHOLDER, (whole: string, escaped, long, short) => {
    if (escaped) return whole.slice(1);
    const value = whole === "$ARGUMENTS" ? args : words[Number(long ?? short)];
    used ||= value !== undefined;
    return value ?? whole;
  });
  return used ? filled : withArguments(filled, args);
}

function withArguments(text: string, args: string): string {
  return args ? `${text}\n\nARGUMENTS: ${args}` : text;
}
