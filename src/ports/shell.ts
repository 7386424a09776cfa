export interface ShellProgram {
  path: string;
  dialect: "bash" | "zsh" | "sh" | "powershell";
}

export interface Command {
  command: string;
  /** An absolute path. */
  cwd: string;
  project?: ProjectEnv;
}

/** What a project adds to the environment of a command. */
export interface ProjectEnv {
  /** Folders for the two ends of PATH. */
  first: string[];
  last: string[];
  variables: Record<string, string>;
}

/** A command that has started. */
export interface Running {
  /** The exit code, once the output so far has been delivered. Undefined where it cannot be known. */
  exited: Promise<number | undefined>;
  /** Whether anything that it started is still there. */
  alive(): Promise<boolean>;
  /** Ends it with everything that it started. */
  stop(): Promise<void>;
}

/** Takes a command's output. The bytes may be overwritten once it has returned. */
export type Sink = (bytes: Uint8Array) => void;

/** Where the user watches a command. */
export interface Display {
  write(text: string): void;
  end(status: string): void;
  /** False if it has been closed, or has gone on to another command. */
  reveal(): boolean;
}

export interface Shell {
  program(): ShellProgram;
  /** The environment for any child process. It holds no provider's key, and nothing that a project has set. */
  env(): NodeJS.ProcessEnv;
  /** The environment for the agent's commands, where the user's terminal has one of its own. */
  commandEnv?(): NodeJS.ProcessEnv;
  /** Whether the workspace's own settings have a say in `commandEnv()`, and so in what a program's name means. */
  workspaceSetsEnv?(): boolean;
  /** The Python interpreter, or its environment's folder, that the user has selected for a folder. */
  interpreter?(folder: string): string | undefined;
  /** Opens a display without waiting for it. The user can `stop` the command from there. */
  show?(command: Command, stop: () => void): Display;
  /** Runs a command in the user's own terminal, with their keyboard. If it rejects, nothing has run. */
  interact?(command: Command, sink: Sink, signal: AbortSignal): Promise<Running>;
}
