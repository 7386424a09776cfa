import { rename } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { Denied } from "../agent/approval";
import type { ToolContext, Turn } from "../agent/turn";
import { locate } from "../files/paths";
import { decide } from "../permissions/decide";
import type { Confinement, ConnectEffect, ExposeEffect, RunEffect } from "../permissions/policy";
import type { Place } from "../ports/files";
import { logged } from "../util";
import type { Job } from "../workspace/job";
import type { Confine } from "../workspace/run";
import type { Doorkeeper, Target } from "../workspace/sandbox/connections";
import { statOf } from "../workspace/sandbox/disk";
import type { Plan } from "../workspace/sandbox/layout";
import { isWithin, type SandboxPolicy, type Wanted } from "../workspace/sandbox/policy";
import type { Confined, Sandbox } from "../workspace/sandbox/sandbox";
import { blocksIn } from "./sandbox-blocks";
import { sandboxPolicy, sandboxRules } from "./sandbox-policy";
import { reachOf } from "./web-reach";

/** A call's part in running its command in the sandbox. */
export interface ConfinedCall {
  confine: Confine;
  /** For when the call stops waiting for the job. Undoes what the job may not do, and says so. */
  settle(job: Job): Promise<string[]>;
  /** For the end of the call, also of one whose command could not start. */
  release(): void;
}

/** Whether there is a sandbox. In Auto, which counts on one, the user is told once why there is none. */
export async function hasSandbox(turn: Turn): Promise<boolean> {
  const problem = await turn.workspace.sandbox.problem(turn.settings().sandbox);
  if (problem === undefined) return true;
  const text = `Commands ask first, because there is no sandbox. ${problem}`;
  const told = (): boolean => turn.thread.events.some((event) => event.type === "notice" && event.text === text);
  if (turn.policy().mode === "auto" && !told()) turn.thread.append({ type: "notice", text });
  return false;
}

export async function confineCall(
  run: RunEffect,
  folder: Place,
  confinement: Confinement,
  context: ToolContext,
): Promise<ConfinedCall> {
  const { command } = run;
  const { sandbox } = context.turn.jobs;
  const wanted = sandbox.wanted.get(command) ?? [];
  sandbox.wanted.delete(command);
  await askForPaths(wanted, command, context);
  for (const { access, path } of wanted) sandbox.granted[access].add(path);

  const policy = await sandboxPolicy(context.turn, run, confinement);
  let confined: Confined | undefined;
  return {
    async confine(plain) {
      confined = await sandbox.confine(plain, policy);
      return confined.launch;
    },
    release: () => confined?.reviewed(),
    async settle(job) {
      if (!confined) return [];
      const { plan, repair, added, reviewed } = confined;
      job.explain = (output) => {
        const { wanted, sequel, needsGit, notes } = blocksIn(output, folder.real, plan, policy);
        if (wanted.length > 0) sandbox.wanted.set(sequel ?? command, wanted);
        if (needsGit) sandbox.callGit.add(command);
        return notes.length > 0 || !job.exitCode || policy.readOnly ? notes : unnoticed(plan, folder, sandbox);
      };
      const ended = job.state !== "running";
      if (!ended) void job.ended.then(() => repair(true));
      const repaired = await repair(ended);
      const paths = await added(!ended || context.turn.jobs.list().some(({ running }) => running));
      // What was there before this command may be the user's, so it stays in place until the answer.
      const own = paths.filter((path) => ended && !plan.restricted.has(path));
      const aside = await setAside(own, context);
      reviewed();
      return [...repaired, ...(await reviewAdded(paths, aside, command, context)), ...ownTemp(policy, sandbox)];
    },
  };
}

/**
 * Lets the chat's confined commands ask for connections while a call waits for `job`. `wait` is started again after an
 * answer, so that the user's time is not the command's. Gives notes for the model.
 */
export async function attending(job: Job, context: ToolContext, wait: () => Promise<unknown>): Promise<string[]> {
  const { sandbox } = context.turn.jobs;
  const { connections } = sandbox;
  const keeper = doorkeeper(job.command.command, context);
  connections.attend(keeper);
  let refused: string[];
  try {
    do await wait();
    while ((await connections.answered()) && job.state === "running");
  } finally {
    refused = await connections.leave(keeper);
  }
  return job.state === "running" ? [...refused, ...(await sandbox.movedServers())] : refused;
}

function doorkeeper(command: string, { turn, authorize }: ToolContext): Doorkeeper {
  const effectOf = (target: Target): ConnectEffect => ({
    kind: "connect",
    ...target,
    local: reachOf(target.host) === "local",
  });
  return {
    allows(target) {
      const decision = decide("Bash", [effectOf(target)], { ...turn.policy(), rules: sandboxRules(turn) });
      if (decision.verdict === "deny") throw new Denied(decision.reason);
      return decision.verdict === "allow";
    },
    ask: (target) => authorize([effectOf(target)], command),
    forbids: (address) => reachOf(address) === "forbidden",
  };
}

/** Programs that load a .env file mostly say nothing when they cannot, so the first failure beside one is told of it. */
function unnoticed({ hidden }: Plan, folder: Place, { mentioned, wanted }: Sandbox): string[] {
  const file = hidden.find((path) => dirname(path) === folder.real && /^\.env\b/.test(basename(path)));
  if (!file || mentioned.has(file)) return [];
  mentioned.add(file);
  const request = `test -r ${basename(file)}`;
  wanted.set(request, [{ access: "read", path: file }]);
  return [`The sandbox hides ${file}. If commands need it, run just \`${request}\`, and the user is asked.`];
}

/** Models often send output to /tmp, and then want it with Read or Grep. */
function ownTemp({ written, roots }: SandboxPolicy, { mentioned }: Sandbox): string[] {
  const inTemp = written.some((path) => isWithin(path, "/tmp") && !roots.some((root) => isWithin(path, root)));
  if (!inTemp || mentioned.has("/tmp") || process.platform !== "linux") return [];
  mentioned.add("/tmp");
  return ["Only this chat's commands see its /tmp. For Read, Grep or the user, put a file in the workspace."];
}

async function askForPaths(wanted: Wanted[], command: string, { turn, authorize }: ToolContext): Promise<void> {
  const effects = wanted.map(
    async ({ access, path }): Promise<ExposeEffect> => ({
      kind: "expose",
      access,
      place: await locate(turn.workspace.files, path),
    }),
  );
  if (wanted.length > 0) await authorize(await Promise.all(effects), command);
}

/** New protected files stay only with the user's word. `aside` has the present names of those that wait for it. */
async function reviewAdded(
  paths: string[],
  aside: Map<string, string>,
  command: string,
  context: ToolContext,
): Promise<string[]> {
  const wanted = paths.map((path): Wanted => ({ access: "write", path }));
  try {
    await askForPaths(
      wanted,
      `# New since this or a job began. Without Allow, .blocked is added to the name.\n${command}`,
      context,
    );
    for (const [path, name] of aside) if (!statOf(path)) await rename(name, path);
    return [];
  } catch {
    await setAside(
      paths.filter((path) => !aside.has(path)),
      context,
    );
    // They may be the user's own, and after Stop nobody has seen a question.
    context.turn.thread.append({ type: "notice", text: `The sandbox has added .blocked to ${paths.join(", ")}.` });
    return [`The command may not make ${paths.join(", ")}. The sandbox has added .blocked to the name.`];
  }
}

/** Renames and does not remove, as the user may have made them. Gives the new names. */
async function setAside(paths: string[], { turn }: ToolContext): Promise<Map<string, string>> {
  const names = new Map<string, string>();
  for (const path of paths) {
    const name = statOf(`${path}.blocked`) ? `${path}.${Date.now()}.blocked` : `${path}.blocked`;
    await rename(path, name).then(
      () => names.set(path, name),
      logged(turn.workspace.log, "A protected file could not be set aside"),
    );
  }
  return names;
}
