import { isRecord } from "../util";
import type { ToolSpec } from "./events";
import { parseLoosely } from "./loose-json";

/** What models learnt from other agents, without case and punctuation. */
const TOOL_ALIASES: Record<string, string[]> = {
  Read: ["readfile", "viewfile", "openfile", "view", "cat"],
  Write: ["writefile", "writetofile", "createfile"],
  Edit: ["editfile", "strreplace", "replaceinfile", "searchreplace", "replace"],
  Glob: ["findfiles", "listfiles", "filesearch"],
  Grep: ["search", "searchfiles", "grepsearch", "searchcode"],
  Bash: ["shell", "terminal", "runcommand", "executecommand", "runshellcommand", "runterminalcmd", "exec"],
};

const ARGUMENT_ALIASES: Record<string, string[]> = {
  file_path: ["path", "file", "filename", "targetfile"],
  old_string: ["old", "oldstr", "oldtext", "search"],
  new_string: ["new", "newstr", "newtext", "replace", "replacement"],
  content: ["contents", "text", "filetext"],
  command: ["cmd", "script"],
  cwd: ["workdir", "workingdir", "workingdirectory", "dir", "directory"],
  run_in_background: ["background", "isbackground"],
  glob: ["include", "includepattern", "filepattern"],
  "-i": ["ignorecase", "caseinsensitive"],
  "-C": ["context", "contextlines"],
  pattern: ["query", "regex", "globpattern"],
  path: ["dir", "directory", "folder", "filepath"],
};

const bare = (name: string): string => name.toLowerCase().replace(/[^a-z\d]/g, "");

/** The one name among `names` that was meant. */
function meant(given: string, names: string[], aliases: Record<string, string[]>): string | undefined {
  if (names.includes(given)) return given;
  const alike = names.filter((name) => bare(name) === bare(given));
  if (alike.length > 0) return alike.length === 1 ? alike[0] : undefined;
  return names.find((name) => Object.hasOwn(aliases, name) && aliases[name]?.includes(bare(given)));
}

export function findTool(given: string, tools: ToolSpec[]): ToolSpec | undefined {
  const names = tools.map((tool) => tool.name);
  const name = meant(given.replace(/^(functions?|tools?|default_api)[.:]|<\|.*/gs, ""), names, TOOL_ALIASES);
  return tools.find((tool) => tool.name === name);
}

/** Corrects near-miss argument names, and numbers, booleans and lists that came as strings. */
export function fitArguments(input: Record<string, unknown>, schema: ToolSpec["schema"]): Record<string, unknown> {
  const properties = isRecord(schema.properties) ? schema.properties : {};
  const required: unknown[] = Array.isArray(schema.required) ? schema.required : [];
  const free = new Set(Object.keys(properties).filter((name) => !Object.hasOwn(input, name)));
  const entries = Object.entries(input).flatMap(([given, value]): [string, unknown][] => {
    const known = Object.hasOwn(properties, given) || Boolean(schema.additionalProperties);
    const name = known ? given : (meant(given, [...free], ARGUMENT_ALIASES) ?? given);
    free.delete(name);
    const types = typesOf(properties[name]);
    const takes = (type: string): boolean => types.includes(type) || types.includes(undefined);
    if (value === null && !takes("null") && !required.includes(name)) return [];
    return [[name, typeof value === "string" && !takes("string") ? asType(value, types) : value]];
  });
  return Object.fromEntries(entries);
}

/** The types that a schema allows. `undefined` among them stands for any. */
function typesOf(schema: unknown): unknown[] {
  if (!isRecord(schema)) return [undefined];
  const choices = schema.anyOf ?? schema.oneOf;
  return !schema.type && Array.isArray(choices) ? choices.flatMap(typesOf) : [schema.type].flat();
}

function asType(text: string, types: unknown[]): unknown {
  const value = parseLoosely(/^(true|false)$/i.test(text) ? text.toLowerCase() : text);
  const found = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
  return types.includes(found) || (found === "number" && types.includes("integer")) ? value : text;
}
