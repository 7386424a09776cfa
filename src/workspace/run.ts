import { once } from "node:events";
import { closeSync } from "node:fs";
import { constants } from "node:os";
import { setImmediate } from "node:timers/promises";
import type { Command, Running, Sink } from "../ports/shell";
import { logged, messageOf, within } from "../util";
import type { OwnedProcess } from "./processes";
import { exportsOf, projectVariables } from "./project-env";
import type { Launch, Plain } from "./sandbox/policy";
import { startLaunch } from "./sandbox/support";
import { scriptLaunch } from "./script";
import type { Workspace } from "./workspace";

const WINDOWS = process.platform === "win32";
/** A `&` that is not part of `&&` or of a redirection. */
const BACKGROUND = /(?<![&<>|])&(?![&>])/;

/** Nobody is at the keyboard, so nothing may wait for one. */
const UNATTENDED = {
  TERM: "dumb",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GH_PAGER: "cat",
  MANPAGER: "cat",
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  PYTHONUNBUFFERED: "1",
  // With it, `cd name` could lead to another folder than the gate judged.
  CDPATH: undefined,
};

/** How long to wait for the end of the output where something that the shell left behind keeps the pipe open. */
const DRAIN_MS = 100;

/** Says how to start a command in the sandbox. */
export type Confine = (plain: Plain) => Promise<Launch>;

/** Runs a command in a fresh shell, with no input, and with both outputs going to `sink` in the order written. */
export async function runCommand(
  workspace: Workspace,
  { command, cwd, project }: Command,
  sink: Sink,
  confine?: Confine,
): Promise<Running> {
  const { shell, pipes, processes, log } = workspace;
  const program = shell.program();
  const env = { ...(shell.commandEnv ?? shell.env)(), ...UNATTENDED, PWD: WINDOWS ? undefined : cwd };
  const added = project ? projectVariables(project, env) : {};
  const pipe =
    process.platform === "linux" ? await pipes.open(sink).catch(logged(log, "No pipe for a command")) : undefined;
  const output = pipe?.writer ?? "pipe";
  const script = pipe || program.dialect === "powershell" ? command : `exec 2>&1; ${command}`;
  let owned: OwnedProcess;
  try {
    const plain = { ...scriptLaunch(program, script, { ...env, ...added }), inputs: [] };
    owned = startLaunch(
      processes,
      (await confine?.({ shell: program.path, script: exportsOf(added) + script, cwd, env })) ?? plain,
      cwd,
      output,
    );
    await once(owned.child, "spawn");
  } catch (error) {
    const what = confine ? "the sandbox" : program.path;
    throw new Error(`Could not start ${what} in ${cwd}: ${messageOf(error)}. The command did not run.`);
  } finally {
    if (pipe) closeSync(pipe.writer);
  }

  const { child, alive, stop } = owned;
  const streams = [pipe?.reader, child.stdout?.on("data", sink), child.stderr?.on("data", sink)];
  const drained = Promise.allSettled(streams.map((stream) => stream && once(stream, "end")));
  let heldOpen = false;
  const exited = new Promise<number>((resolve) => {
    child.once("exit", async (code, signal) => {
      // The timer can fire before waiting output is read, so one more round of input follows it.
      heldOpen = !(await within(DRAIN_MS, drained));
      if (heldOpen) await setImmediate();
      resolve(code ?? 128 + (signal ? constants.signals[signal] : 0));
    });
  });
  // Windows has no quick test for what is left behind, as by `server > log &`.
  const mayLeave = WINDOWS && BACKGROUND.test(command);
  return { exited, alive: () => alive(heldOpen || mayLeave), stop };
}
