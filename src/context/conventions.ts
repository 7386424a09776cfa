/** Where other agents keep what they are told about a project, and how each of them reads it. */

export type Kind = "instructions" | "skill" | "prompt" | "agent" | "settings";

/** A workspace folder, one above it in its repository, one below it, or the user's home. */
export type Level = "root" | "above" | "below" | "home";

export interface Convention {
  kind: Kind;
  /** A file, or with `files` a folder. */
  path: string;
  /** The paths in the folder that count. The first group is the file's name as a command or an agent. */
  files?: RegExp;
  /** How many folders deep they lie at most. */
  depth?: number;
  levels: Level[];
  /** The field of the front matter that limits the instructions to some paths. */
  patterns?: string;
  /** Without patterns it is not sent. The model is given its description, if there is one. */
  onRequest?: true;
  /** An empty list of patterns turns it off. */
  offWhenEmpty?: true;
  /** `@path` brings in another file. */
  imports?: true;
  /** `$1` and `$ARGUMENTS` mean nothing in it. */
  literal?: true;
}

const PROJECT: Level[] = ["root", "above"];
const NESTED: Level[] = [...PROJECT, "below"];
const EVERYWHERE: Level[] = [...NESTED, "home"];
const OWN: Level[] = ["root", "home"];

const MARKDOWN = { files: /^(.+)\.md$/, depth: 3 };
const SKILLS = { kind: "skill", files: /^([^/]+)\/SKILL\.md$/, depth: 1 } as const;
const COPILOT = { files: /\.instructions\.md$/, depth: 3, patterns: "applyTo", onRequest: true } as const;
const CURSOR = { files: /\.mdc$/, depth: 3, patterns: "globs", onRequest: true } as const;
const CLINE = {
  files: /^(?!workflows\/|hooks\/|skills\/).+\.(md|txt)$/,
  depth: 3,
  patterns: "paths",
  offWhenEmpty: true,
} as const;

/** Of two files with one name, the earlier counts. */
export const CONVENTIONS: readonly Convention[] = [
  { kind: "instructions", path: "AGENTS.md", levels: NESTED },
  { kind: "instructions", path: ".agents/AGENTS.md", levels: ["home"] },
  { kind: "instructions", path: ".codex/AGENTS.md", levels: ["home"] },
  { kind: "instructions", path: "CLAUDE.md", levels: NESTED, imports: true },
  { kind: "instructions", path: ".claude/CLAUDE.md", levels: EVERYWHERE, imports: true },
  { kind: "instructions", path: "CLAUDE.local.md", levels: NESTED, imports: true },
  { kind: "instructions", path: ".claude/rules", ...MARKDOWN, levels: EVERYWHERE, patterns: "paths", imports: true },
  { kind: "instructions", path: ".github/copilot-instructions.md", levels: PROJECT },
  { kind: "instructions", path: ".github/instructions", ...COPILOT, levels: PROJECT },
  { kind: "instructions", path: ".copilot/copilot-instructions.md", levels: ["home"] },
  { kind: "instructions", path: ".copilot/instructions", ...COPILOT, levels: ["home"] },
  { kind: "instructions", path: ".cursor/rules", ...CURSOR, levels: NESTED },
  { kind: "instructions", path: ".cursorrules", levels: PROJECT },
  { kind: "instructions", path: ".clinerules", levels: PROJECT },
  { kind: "instructions", path: ".clinerules", ...CLINE, levels: PROJECT },
  { kind: "instructions", path: ".cline/rules", ...CLINE, levels: [...PROJECT, "home"] },
  { ...SKILLS, path: ".agents/skills", levels: OWN },
  { ...SKILLS, path: ".claude/skills", levels: OWN },
  { ...SKILLS, path: ".github/skills", levels: ["root"] },
  { kind: "prompt", path: ".claude/commands", ...MARKDOWN, levels: OWN },
  { kind: "prompt", path: ".github/prompts", files: /^(.+)\.prompt\.md$/, levels: ["root"], literal: true },
  { kind: "agent", path: ".claude/agents", ...MARKDOWN, levels: OWN },
  { kind: "settings", path: ".claude/settings.json", levels: ["root"] },
  { kind: "settings", path: ".claude/settings.local.json", levels: ["root"] },
];
