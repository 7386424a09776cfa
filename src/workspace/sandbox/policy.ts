import { sep } from "node:path";
import type { Log } from "../../ports";
import type { Processes } from "../processes";
import type { ScriptLaunch } from "../script";
import type { Connections } from "./connections";

/** The `sandbox.*` settings. */
export interface SandboxSettings {
  enabled: boolean;
  hosts: string[];
  readable: string[];
  writable: string[];
  /** The names of variables that commands get although they look secret. */
  variables: string[];
}

/** What a command may do with a file. A "secret" is hidden for its name alone, and "none" by a rule. */
export type Access = "write" | "read" | "secret" | "none";

/** What one confined command may touch. Paths are absolute, with links resolved. */
export interface SandboxPolicy {
  readOnly: boolean;
  /** Whether it may change the repository, and not only the working files. */
  git: boolean;
  roots: string[];
  /** Its working folder, and the paths in its text. */
  named: string[];
  /** Those of them that it makes or changes. */
  written: string[];
  /** Where rules hide something outside the roots. */
  hidden: string[];
  /** What the user's rules and answers open. */
  readable: string[];
  writable: string[];
  access(path: string): Access;
  /** Whether changing it needs the user's word. */
  protects(path: string): boolean;
  /** The protected paths at the top of the roots, whether they exist or not. */
  protectedAtTop: string[];
  /** The same for as long as `access` gives the same answers. */
  version: string;
  hidesVariable(name: string, value: string): boolean;
}

/** A path that the sandbox has kept from a command. */
export interface Wanted {
  access: "read" | "write";
  path: string;
}

/** A policy as it applies to the files that exist now. Where two paths hold a file, the longer one decides. */
export interface Layout {
  writable: string[];
  locked: string[];
  /** Readable, like all else, but named because they may lie in a temp folder. */
  shown: string[];
  hidden: string[];
  /** The texts that are shown in place of files. */
  replaced: Map<string, string>;
}

export type Scope = Pick<SandboxPolicy, "readOnly" | "roots" | "named" | "written">;

/** How to start a program. */
export interface Launch extends ScriptLaunch {
  /** What it reads, each to its end, from descriptor 3 onwards. They never reject. */
  inputs: Promise<string>[];
}

/** A shell command, as it would start without a sandbox. */
export interface Plain {
  shell: string;
  script: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** What an enclosure needs from its chat. `env` is the user's own, which may name a proxy. */
export interface Surroundings {
  processes: Processes;
  connections: Connections;
  log: Log;
  env(): NodeJS.ProcessEnv;
}

/** The sandbox of one chat on one kind of system. */
export interface Enclosure {
  /** A private folder, which goes when this closes. */
  folder: string;
  /** False once something has ended it. */
  alive(): boolean;
  launch(plain: Plain, layout: Layout, scope: Scope): Promise<Launch>;
  /** The port on this machine of each port on which a command listens, where they can differ. */
  servers(): Promise<Map<number, number>>;
  close(): Promise<void>;
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}
