import type { Host, Log } from "../ports";
import type { Files, Ripgrep } from "../ports/files";
import type { Language } from "../ports/language";
import type { Shell } from "../ports/shell";
import { oneAtATime } from "../util";
import { Neighbours } from "./neighbours";
import { Pipes } from "./pipes";
import { Processes } from "./processes";
import { describeShell } from "./program";
import { ripgrepIn } from "./ripgrep";
import { SandboxSupport } from "./sandbox/support";
import { Watcher } from "./watcher";

/** The folders that chats work in, with all that those chats must share. */
export class Workspace implements Host {
  readonly files: Files;
  readonly shell: Shell;
  readonly language: Language | undefined;
  readonly log: Log;
  readonly trusted: () => boolean;
  readonly neighbours: Neighbours;
  readonly watcher: Watcher;
  readonly sandbox: SandboxSupport;
  readonly processes = new Processes();
  readonly pipes = new Pipes(this.processes);
  /** The write lock: no two chats write or undo at the same time. */
  readonly exclusively = oneAtATime();
  /** The folders in which chats are stored. Undo never looks into them, and the sandbox hides them. */
  readonly stores = new Set<string>();
  /** The interpreter that `python3` led to. A version manager's stand-in for it takes ten times as long to start. */
  python: string | undefined;
  private shellName: Promise<string> | undefined;

  constructor(host: Host) {
    this.files = host.files;
    this.shell = host.shell;
    this.language = host.language;
    this.log = host.log;
    this.trusted = host.trusted;
    this.neighbours = new Neighbours(host.log);
    this.sandbox = new SandboxSupport(this.processes, host.log);
    this.watcher = new Watcher(host, this.neighbours);
  }

  /** Where programs start: the first root, if it is on a disk. */
  get folder(): string | undefined {
    return this.files.roots()[0]?.path;
  }

  addStore(folder: string): void {
    this.stores.add(folder);
    this.watcher.leaveOut(folder);
  }

  describeShell(): Promise<string> {
    this.shellName ??= describeShell(this.shell, this.processes);
    return this.shellName;
  }

  ripgrep(folderUri: string): Ripgrep | undefined {
    return ripgrepIn(this, this.processes, folderUri);
  }

  async close(): Promise<void> {
    this.watcher.close();
    this.pipes.close();
    await this.processes.close();
  }
}
