import { homedir } from "node:os";
import { basename, sep } from "node:path";
import type { Root } from "../ports/files";
import { isRecord } from "../util";

export type Folder = Pick<Root, "name" | "path">;

/** Replaces each `${variable}` in the strings of a value. What is put in is not searched again. */
export function substitute(written: unknown, lookUp: (variable: string) => string): unknown {
  if (typeof written === "string") return written.replace(/\$\{([^{}]+)\}/g, (_, variable) => lookUp(variable));
  if (Array.isArray(written)) return written.map((item) => substitute(item, lookUp));
  if (!isRecord(written)) return written;
  return Object.fromEntries(Object.entries(written).map(([key, value]) => [key, substitute(value, lookUp)]));
}

export function variablesOf(written: unknown): string[] {
  const variables = new Set<string>();
  substitute(written, (variable) => {
    variables.add(variable);
    return "";
  });
  return [...variables];
}

/** The value of a variable that stands for a path. One that names no folder means the first of `folders`. */
export function pathVariable(variable: string, folders: Folder[]): string | undefined {
  const [, kind = "", name] = /^([^:]*)(?::-.*|:(.*))?$/s.exec(variable) ?? [];
  const folder = name ? folders.find((other) => other.name === name) : folders[0];
  const path = folder && (folder.path ?? homedir());
  return new Map([
    ["workspaceFolder", path],
    ["workspaceRoot", path],
    ["CLAUDE_PROJECT_DIR", path],
    ["workspaceFolderBasename", path && basename(path)],
    ["userHome", homedir()],
    ["pathSeparator", sep],
    ["/", sep],
  ]).get(kind);
}
