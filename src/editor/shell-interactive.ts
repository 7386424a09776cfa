import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as vscode from "vscode";
import type { Command, Running, Shell, ShellProgram, Sink } from "../ports/shell";
import { KEY_VARIABLES } from "../providers/presets";
import { abortable, within } from "../util";
import { nativePath } from "../workspace/find";
import { endTree } from "../workspace/process-tree";
import { quoteForPowerShell, quoteForShell } from "../workspace/program";

const INTEGRATION_MS = 10_000;

/**
 * Runs commands in a terminal with the user's own profile. It is one that we opened, because sending a command to a
 * terminal interrupts whatever runs there, and of the user's other terminals we cannot know that nothing does.
 */
export function createInteract(context: vscode.ExtensionContext, shell: Shell): NonNullable<Shell["interact"]> {
  const { window } = vscode;
  const idle = new Set<vscode.Terminal>();
  const ours = new WeakSet<vscode.Terminal>();
  context.subscriptions.push(
    window.onDidStartTerminalShellExecution(({ terminal }) => idle.delete(terminal)),
    window.onDidEndTerminalShellExecution(({ terminal }) => ours.has(terminal) && idle.add(terminal)),
    window.onDidCloseTerminal((terminal) => idle.delete(terminal)),
  );
  return async (command, sink, signal) => {
    const env = Object.fromEntries(KEY_VARIABLES.map((name) => [name, null]));
    const terminal = [...idle][0] ?? window.createTerminal({ name: "Ask Agent (interactive)", env, isTransient: true });
    ours.add(terminal);
    idle.delete(terminal);
    terminal.show(true);
    const integration = await integrationOf(terminal, signal).catch(() => undefined);
    if (integration) return execute(terminal, integration, shell.program(), command, sink);
    terminal.dispose();
    signal.throwIfAborted();
    throw new Error(
      "The command did not run: the user's terminal has no shell integration " +
        "(see terminal.integrated.shellIntegration.enabled). Run it without `interactive`, or ask the user to run it.",
    );
  };
}

async function integrationOf(
  terminal: vscode.Terminal,
  signal: AbortSignal,
): Promise<vscode.TerminalShellIntegration | undefined> {
  let listener: vscode.Disposable | undefined;
  const ready = new Promise<void>((resolve) => {
    if (terminal.shellIntegration) resolve();
    listener = vscode.window.onDidChangeTerminalShellIntegration((event) => event.terminal === terminal && resolve());
  });
  // With the setting off, integration can still come from the user's profile, but it is not worth a long wait.
  const expected = vscode.workspace.getConfiguration("terminal.integrated").get("shellIntegration.enabled");
  await within(expected ? INTEGRATION_MS : INTEGRATION_MS / 4, abortable(ready, signal)).finally(() =>
    listener?.dispose(),
  );
  return terminal.shellIntegration;
}

async function execute(
  terminal: vscode.Terminal,
  integration: vscode.TerminalShellIntegration,
  program: ShellProgram,
  command: Command,
  sink: Sink,
): Promise<Running> {
  const folder = await mkdtemp(join(tmpdir(), "ask-agent-"));
  const execution = integration.executeCommand(await writeScript(folder, program, terminal.state.shell, command));
  const reading = (async () => {
    for await (const text of execution.read()) sink(Buffer.from(text));
  })();
  const listeners: vscode.Disposable[] = [];
  let over = false;
  const exited = new Promise<number | undefined>((resolve) => {
    listeners.push(
      vscode.window.onDidEndTerminalShellExecution((end) => end.execution === execution && resolve(end.exitCode)),
      vscode.window.onDidCloseTerminal((closed) => closed === terminal && resolve(undefined)),
    );
  }).finally(async () => {
    over = true;
    vscode.Disposable.from(...listeners).dispose();
    await Promise.allSettled([within(500, reading), rm(folder, { recursive: true, force: true })]);
  });
  const pid = await terminal.processId;
  return {
    exited,
    alive: async () => !over,
    async stop() {
      if (pid !== undefined && !over) await endTree(pid);
      terminal.dispose();
    },
  };
}

/** Gives the line that runs the command from a file. Typed in, it would lose its tabs and hang on a `!`. */
async function writeScript(
  folder: string,
  { path, dialect }: ShellProgram,
  usersShell: string | undefined,
  { command, cwd: written }: Command,
): Promise<string> {
  const cwd = nativePath(written);
  if (dialect === "powershell") {
    const file = join(folder, "command.ps1");
    await writeFile(file, `\uFEFFSet-Location -LiteralPath ${quoteForPowerShell(cwd)} -ErrorAction Stop\n${command}\n`);
    return `powershell -ExecutionPolicy Bypass -File "${file}"`;
  }
  const file = join(folder, "command.sh");
  await writeFile(file, `cd -- ${quoteForShell(cwd)} || exit\n${command}\n`);
  // A subshell has the user's functions and aliases. Bash reports no exit code for a line that is only a subshell.
  if (usersShell === dialect) return `:; (. ${quoteForShell(file)})`;
  if (usersShell === "pwsh") return `& ${quoteForPowerShell(path)} ${quoteForPowerShell(file)}`;
  return `"${path}" "${file}"`;
}
