import { locate } from "../files/paths";
import type { Confinement, Effect } from "../permissions/policy";
import type { Proposal } from "../ports/user";
import { abortable, clip, messageOf } from "../util";
import { type Asked, admit, approve, Denied, judge, mayRead, toolHooks } from "./approval";
import { type CallLabel, callsOf, type Part, type ToolCall, type ToolResult, textOf, textPart } from "./events";
import { masked, refuseMarks } from "./masking";
import { lastSeen } from "./seen";
import { kindOf, mayChange, skipAfterFailure } from "./skipping";
import type { Thread } from "./transcript";
import type { Prepared, Run, Tool, ToolContext, ToolOutput } from "./turn";
import { outputLimit } from "./window";

const HEARTBEAT_MS = 1000;
/** How long a stopped tool has to end its process or finish its write. */
const GRACE_MS = 3000;
/** Room for the lines that a tool adds when it has cut its output to the limit. */
const LIMIT_SLACK = 2000;
const INTERRUPTED = "Interrupted while it was running, so its effect is unknown. Check before you run it again.";
const NOT_RUN = "Not run: the turn ended first.";

interface PreparedCall {
  call: ToolCall;
  prepared: Prepared;
  /** As the gate chose when it admitted the call. */
  confinement?: Confinement;
}

/** Takes a reply's calls through the gate, runs them and stores a result for each, also after Stop. */
export async function runCalls(run: Run, calls: ToolCall[]): Promise<ToolResult[]> {
  const results: ToolResult[] = [];
  const orderOf = (call: ToolCall | undefined): Tool["order"] =>
    run.turn.tools.find((tool) => tool.name === call?.name)?.order ?? "serial";
  for (let start = 0, end = 1; start < calls.length; start = end++) {
    const order = orderOf(calls[start]);
    while (order !== "serial" && orderOf(calls[end]) === order) end++;
    const group = calls.slice(start, end);
    const batches = order === "parallel" ? group.map((call) => [call]) : [group];
    results.push(...(await Promise.all(batches.map((batch) => runBatch(run, batch)))).flat());
  }
  return results;
}

/** Gives each call of the last reply that has no result one that says so, as every service demands. */
export function answerOpenCalls(thread: Thread, notRun = NOT_RUN): void {
  const at = thread.events.findLastIndex((event) => event.type === "assistant");
  const [reply, ...later] = thread.events.slice(at);
  if (reply?.type !== "assistant") return;
  for (const { id: callId, name } of callsOf(reply.content)) {
    const last = later
      .filter((event) => event.type === "tool_use" || event.type === "tool_result")
      .findLast((event) => event.callId === callId);
    if (last?.type === "tool_result") continue;
    const content = [textPart(last ? INTERRUPTED : notRun)];
    const label = { callId, name, kind: last?.kind ?? "other", subject: last?.subject ?? "", at: last?.at };
    thread.append({ type: "tool_result", ...label, status: "stopped", content, ms: 0 });
  }
}

/** One call, or consecutive edits, which are prepared over each other and approved together. */
async function runBatch(run: Run, calls: ToolCall[]): Promise<ToolResult[]> {
  const { turn, signal } = run;
  const results: ToolResult[] = [];
  const overlay = new Map<string, Proposal>();
  const finish = (call: ToolCall, prepared: Prepared | undefined, outcome: Outcome, allowed: Effect[] = []): void => {
    const result: ToolResult = { ...labelOf(run, call, prepared), ...outcome };
    result.content = masked(turn, result, allowed);
    const failed = outcome.status === "error" || outcome.status === "denied";
    if (failed && mayChange(result.kind, prepared)) result.failedChange = true;
    turn.thread.append({ type: "tool_result", ...result });
    results.push(result);
  };
  const fail = (call: ToolCall, prepared: Prepared | undefined, error: unknown): void => {
    const status = signal.aborted ? "stopped" : error instanceof Denied ? "denied" : "error";
    const text = signal.aborted ? NOT_RUN : messageOf(error);
    finish(call, prepared, { status, content: bounded(run, text), ms: 0 });
  };

  let steps: PreparedCall[] = [];
  const asked: (PreparedCall & Asked)[] = [];
  for (const call of calls) {
    let prepared: Prepared | undefined;
    try {
      // An edit that builds on a failed one would only give a misleading error of its own.
      if (kindOf(run, call) === "edit") skipAfterFailure(run, call, undefined);
      prepared = await prepare(run, call, overlay);
      skipAfterFailure(run, call, prepared);
      refuseMarks(turn, prepared.proposals);
      const decision = await admit(run, { call, prepared });
      if (decision.verdict === "ask") asked.push({ call, prepared, decision });
      for (const proposal of prepared.proposals ?? []) overlay.set(proposal.place.uri, proposal);
      steps.push({ call, prepared, confinement: decision.confinement });
    } catch (error) {
      fail(call, prepared, error);
    }
  }

  let edited: Record<string, string> = {};
  try {
    if (asked.length > 0) edited = await approve(run, asked);
  } catch (error) {
    for (const { call, prepared } of asked) fail(call, prepared, error);
    steps = steps.filter((step) => !asked.some(({ call }) => call === step.call));
  }

  for (const step of steps) {
    const shown = asked.some(({ call }) => call === step.call);
    try {
      signal.throwIfAborted();
      skipAfterFailure(run, step.call, step.prepared);
      // The mode or the rules may have changed while the user was asked.
      if (asked.length > 0) judge(turn, step);
      if (asked.length > 0 || turn.jobs.list().some(({ running }) => running)) await confirmPlaces(run, step.prepared);
      // Nobody has agreed to the paths that a command names if only the sandbox lets it run.
      const allowed = shown || (step.confinement ?? "none") === "none" ? step.prepared.effects : [];
      finish(step.call, step.prepared, await execute(run, step, shown ? edited : {}), allowed);
    } catch (error) {
      fail(step.call, step.prepared, error);
    }
  }
  return results;
}

/** A link may have been put in a path's way since the gate judged it: while the user was asked, or by a job. */
async function confirmPlaces({ turn }: Run, { effects }: Prepared): Promise<void> {
  for (const { uri, label, real } of effects.flatMap((effect) => ("place" in effect ? [effect.place] : []))) {
    const now = await locate(turn.workspace.files, uri);
    if (now.real !== real) throw new Error(`${label} now leads elsewhere. Try again.`);
  }
}

async function prepare(run: Run, call: ToolCall, overlay: Map<string, Proposal>): Promise<Prepared> {
  const { turn, signal } = run;
  signal.throwIfAborted();
  const tool = turn.tools.find(({ name }) => name === call.name);
  if (!tool) throw new Error(`There is no tool ${call.name}. Use: ${turn.tools.map(({ name }) => name).join(", ")}.`);
  if (call.invalid) throw new Error(`Not run: ${call.invalid}`);
  return abortable(tool.prepare(call.input, contextFor(run, call, overlay)), signal);
}

function contextFor(run: Run, call: ToolCall, overlay: Map<string, Proposal>): ToolContext {
  const { turn, signal, info } = run;
  return {
    turn,
    signal,
    overlay,
    callId: call.id,
    vision: info.vision,
    outputLimit: outputLimit(info),
    seen: (uri) => lastSeen(turn.thread, uri),
    mayRead: (place) => mayRead(turn, place),
    progress: (output) => turn.thread.show({ type: "tool_progress", callId: call.id, output }),
    async authorize(effects, detail) {
      const candidate = { call, prepared: { subject: detail, effects, detail } };
      const decision = judge(turn, candidate);
      if (decision.verdict === "ask") await approve(run, [{ ...candidate, decision }]);
    },
  };
}

type Outcome = Omit<ToolResult, keyof CallLabel>;

async function execute(run: Run, step: PreparedCall, edited: Record<string, string>): Promise<Outcome> {
  const { call, prepared, confinement = "none" } = step;
  const { turn, signal } = run;
  const { thread } = turn;
  const callId = call.id;
  thread.append({ type: "tool_use", ...labelOf(run, call, prepared) });
  for (const effect of prepared.effects) if ("place" in effect) turn.visit(effect.place);

  const started = performance.now();
  const heartbeat = setInterval(() => thread.show({ type: "tool_progress", callId, output: "" }), HEARTBEAT_MS);
  let output: ToolOutput;
  let status: ToolResult["status"];
  try {
    const work = (): Promise<ToolOutput | string> => {
      signal.throwIfAborted();
      return abortable(prepared.run(edited, confinement), signal, GRACE_MS);
    };
    // A tool that we cannot look into may change files, just as a command may.
    const opaque = prepared.effects.some((effect) => effect.kind === "call" && !effect.readOnly);
    const value = await (opaque ? turn.changes.aroundCommand(callId, call.name, work) : work());
    output = typeof value === "string" ? { content: value } : value;
    status = output.isError ? "error" : "ok";
  } catch (error) {
    output = { content: signal.aborted ? "" : messageOf(error) };
    status = error instanceof Denied ? "denied" : "error";
  } finally {
    clearInterval(heartbeat);
  }
  const { diff, seen, waiting } = output;
  const outcome = { status, content: bounded(run, output.content), diff, seen, waiting };
  const ms = Math.round(performance.now() - started);

  if (signal.aborted) {
    // A write that has finished is not in doubt. Any other tool may have returned only because it was stopped.
    if (status === "ok" && prepared.proposals) return { ...outcome, ms };
    return { status: "stopped", content: [textPart(INTERRUPTED), ...outcome.content], ms };
  }
  if (status === "ok") {
    const moment = { name: "PostToolUse" as const, output: textOf(outcome.content) };
    // Stop during the hook must not cost the result of a call that has run.
    const hook = await toolHooks(turn, step, moment, signal).catch(() => undefined);
    for (const text of [hook?.block, hook?.context]) if (text) outcome.content.push(...bounded(run, `Hook: ${text}`));
  }
  return { ...outcome, ms };
}

function bounded({ info }: Run, content: string | Part[]): Part[] {
  const parts = typeof content === "string" ? [textPart(content)] : content;
  return parts.map((part) =>
    part.type === "text" ? textPart(clip(part.text, outputLimit(info) + LIMIT_SLACK)) : part,
  );
}

function labelOf(run: Run, call: ToolCall, prepared: Prepared | undefined): CallLabel {
  const subject = prepared?.subject ?? guessSubject(call);
  return { callId: call.id, name: call.name, kind: kindOf(run, call), subject, at: prepared?.at };
}

/** For the row of a call that could not be prepared. */
function guessSubject({ input }: ToolCall): string {
  const text = [input.file_path, ...Object.values(input)].find((value) => typeof value === "string");
  return text?.slice(0, 200) ?? "";
}
