import { once } from "node:events";
import { homedir } from "node:os";
import * as z from "zod";
import { tool } from "../agent/tool";
import type { ToolContext, ToolOutput } from "../agent/turn";
import { unsavedNote } from "../context/briefing";
import { diskPath, fileUri, locate } from "../files/paths";
import type { RunEffect } from "../permissions/policy";
import type { Files, Place } from "../ports/files";
import type { Command } from "../ports/shell";
import { abortable, within } from "../util";
import type { Job } from "../workspace/job";
import { MEMORY_BYTES } from "../workspace/output";
import { isWindowsPowerShell } from "../workspace/program";
import { projectUse } from "./bash-project";
import { attending, type ConfinedCall, confineCall, hasSandbox } from "./confine";
import { headline, unreadOutput } from "./jobs";
import { surveyCommand } from "./survey";

const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_TIMEOUT_MS = 600_000;
/** Long enough for a background command that cannot start to say so in its own result. */
const STARTUP_MS = 250;
/** Linux takes no argument of over 128 KB. */
const MAX_COMMAND_BYTES = 100_000;

const input = z.object({
  command: z
    .string()
    .refine((text) => text.trim() !== "" && !text.includes("\0"), "Must not be empty or hold a NUL character")
    .refine((text) => Buffer.byteLength(text) <= MAX_COMMAND_BYTES, "Over 100 KB. Put long text in a file with Write"),
  cwd: z.string().optional(),
  timeout: z.number().nonnegative().optional().describe("ms, default 120000"),
  run_in_background: z.boolean().optional().describe("For servers and watchers"),
  interactive: z.boolean().optional().describe("In the user's terminal, for passwords or their activated environment"),
  dangerouslyDisableSandbox: z.boolean().optional().describe("Last resort after the sandbox blocked it. Asks the user"),
});

export const bashTool = tool({
  name: "Bash",
  description:
    "Runs a shell command and returns its output and exit code. " +
    "Each call is a new shell in the workspace folder (or cwd) with no stdin; cd and variables do not carry over. " +
    "A command that outlasts its timeout goes on as a job. " +
    "Commands that only read (ls, cat, grep, find, git log…) need no approval. Use Read, Grep, Glob and Edit for files.",
  kind: "command",
  order: "serial",
  input,
  async prepare(options, context) {
    const { files, shell } = context.turn.workspace;
    const { command, interactive } = options;
    if (interactive && !shell.interact) throw new Error("There is no terminal here. Run it without `interactive`.");
    const folder = await workingFolder(files, options.cwd);
    const run = {
      command,
      interactive,
      dialect: shell.program().dialect,
      workspaceSetsEnv: shell.workspaceSetsEnv?.(),
    };
    const [survey, sandbox] = await Promise.all([surveyCommand(files, run, folder), hasSandbox(context.turn)]);
    const effect: RunEffect = {
      kind: "run",
      ...run,
      ...survey,
      sandbox,
      unconfined: options.dangerouslyDisableSandbox,
    };
    const where = options.cwd || folder.relative === undefined ? ` in ${folder.label}` : "";
    const how = interactive ? " in your terminal" : options.run_in_background ? " in the background" : "";
    const use = projectUse(context.turn, effect, folder);
    const using = use?.programs.length ? ` with ${use.programs.join(", ")}` : "";
    const heading = `${how}${where}${using}`.replace(/\n/g, " ");
    return {
      subject: headline(command),
      detail: heading ? `# Runs${heading}\n${command}` : command,
      effects: [effect],
      async run(_edited, confinement) {
        // Only now, so that nothing is told about a folder that the gate keeps from the model.
        if (options.cwd && (await files.stat(folder.uri))?.kind !== "folder") {
          throw new Error(`There is no folder ${folder.label} to run the command in.`);
        }
        const confined = confinement === "none" ? undefined : await confineCall(effect, folder, confinement, context);
        const { project, note } = use?.under(confinement) ?? {};
        const running = execute({ command, cwd: folder.real, project }, options, where, context, confined);
        const output = await running.finally(confined?.release);
        return note ? { ...output, content: `${output.content}\n[${note}]` } : output;
      },
    };
  },
});

/** The folder under its real name, since that is where the system takes `..` from. */
async function workingFolder(files: Files, cwd: string | undefined): Promise<Place> {
  const place = await locate(files, cwd || (files.roots()[0]?.uri ?? homedir()));
  if (!diskPath(place.uri)) throw new Error(`Commands need a folder on disk, and ${place.label} is not on one.`);
  return { ...place, uri: fileUri(place.real) };
}

async function execute(
  command: Command,
  { timeout, run_in_background: background, interactive }: z.output<typeof input>,
  where: string,
  context: ToolContext,
  confined: ConfinedCall | undefined,
): Promise<ToolOutput> {
  const { turn, callId, signal, progress, outputLimit } = context;
  const { jobs, changes, workspace } = turn;
  const unsaved = await unsavedNote(workspace.files);
  const wait = background ? STARTUP_MS : Math.min(timeout || DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS);
  const sandboxNotes: string[] = [];
  const watch = async (): Promise<Job> => {
    signal.throwIfAborted();
    const job = await jobs.start(command, { callId, interactive, confine: confined?.confine, signal });
    const listener = job.printed.on(progress);
    const over = Promise.race([job.exited, once(job.detach.signal, "abort")]);
    const waitForExit = (): Promise<unknown> => within(wait, abortable<unknown>(over, signal)).catch(() => job.stop());
    sandboxNotes.push(...(await attending(job, context, waitForExit)));
    listener.dispose();
    sandboxNotes.push(...((await confined?.settle(job)) ?? []));
    return job;
  };
  const goesOn = (job: Job): Promise<void> | undefined => (job.state === "running" ? job.ended : undefined);
  const job = await changes.aroundCommand(callId, command.command, watch, goesOn);

  const output = await unreadOutput(job, outputLimit);
  jobs.release(job, job.output.size > Math.min(outputLimit, MEMORY_BYTES));
  const failed = job.state === "stopped" || Boolean(job.exitCode);
  const oldPowerShell = failed && isWindowsPowerShell(workspace.shell.program()) && /&&|\|\|/.test(command.command);
  const notes = [
    outcome(job, where, background ? undefined : wait),
    oldPowerShell && "Windows PowerShell 5.1 has no && or ||. Write `a; if ($?) { b }` instead.",
    ...sandboxNotes,
    ...job.explain(output),
    unsaved,
  ];
  const content = [output, ...notes.map((note) => note && `[${note}]`)].filter(Boolean);
  const text = content.reduce<string>((all, part) => (all && !all.endsWith("\n") ? `${all}\n${part}` : all + part), "");
  return { content: text || "(no output)", isError: failed };
}

/** Says nothing about the usual case: success, in the usual folder. */
function outcome(job: Job, where: string, timeout: number | undefined): string | undefined {
  const next = `as ${job.id}${where}. Read its output or stop it with the Job tool.`;
  if (job.state === "stopped") return "The user stopped the command.";
  if (job.state === "exited")
    return job.exitCode === 0 && !where ? undefined : `Exit code ${job.exitCode ?? "unknown"}${where}`;
  if (job.exitCode !== undefined) return `Exit code ${job.exitCode}. A process that it started runs on ${next}`;
  if (job.detach.signal.aborted) return `The user has sent it to the background. It goes on ${next}`;
  return timeout ? `Still running after ${timeout / 1000} s. It goes on in the background ${next}` : `Running ${next}`;
}
