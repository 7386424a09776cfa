import type { HookOutcome } from "../hooks/events";
import { decide } from "../permissions/decide";
import type { Confinement, Decision, Effect } from "../permissions/policy";
import { visible } from "../permissions/visible";
import type { Place } from "../ports/files";
import type { Approval, Proposal } from "../ports/user";
import { type ToolCall, type ToolResult, textOf } from "./events";
import { kindOf } from "./skipping";
import type { Prepared, Run, Turn } from "./turn";

/** A call that a rule, the mode, a hook or the user has turned down. */
export class Denied extends Error {}

const USER_DENIED = "The user denied this call.";
const WITH_REASON = `${USER_DENIED} Reason: `;

/** What the user wrote when they denied a call. */
export function reasonForDenial({ status, content }: ToolResult): string | undefined {
  const text = status === "denied" ? textOf(content) : "";
  return text.startsWith(WITH_REASON) ? text.slice(WITH_REASON.length) : undefined;
}

export interface Candidate {
  call: ToolCall;
  prepared: Pick<Prepared, "subject" | "effects" | "detail" | "proposals" | "ruleName" | "ruleInput" | "standsFor">;
}

/** No change of mode settles what a hook wants asked. */
type Ask = Extract<Decision, { verdict: "ask" }> & { byHook?: true };

export type Asked = Candidate & { decision: Ask };

export function mayRead(turn: Pick<Turn, "policy">, place: Place): boolean {
  return decide("Read", [{ kind: "read", place }], turn.policy()).verdict === "allow";
}

/** The call as rules, hooks and the user know it. */
function identify({ call, prepared }: Candidate): {
  tool: string;
  callId: string;
  input: Record<string, unknown>;
} {
  return { tool: prepared.ruleName ?? call.name, callId: call.id, input: prepared.ruleInput ?? call.input };
}

function decisionOn(turn: Turn, candidate: Candidate): Decision {
  return decide(identify(candidate).tool, candidate.prepared.effects, turn.policy());
}

/** Puts a call to the gate as things stand now. Throws `Denied`, or says whether the user must be asked. */
export function judge(turn: Turn, candidate: Candidate): Exclude<Decision, { verdict: "deny" }> {
  const decision = decisionOn(turn, candidate);
  if (decision.verdict === "deny") throw new Denied(decision.reason);
  return decision;
}

/** Runs the hooks of a call, and of those that it stands for. */
export async function toolHooks(
  turn: Turn,
  candidate: Candidate,
  moment: { name: "PreToolUse" } | { name: "PostToolUse"; output: string },
  signal: AbortSignal,
): Promise<HookOutcome> {
  const own = identify(candidate);
  const outcomes: HookOutcome[] = [];
  const fits = (rule: string): boolean => {
    const rules = { allow: [], ask: [], deny: [rule] };
    return (
      decide(own.tool, candidate.prepared.effects, { mode: "bypassPermissions", rules, trusted: true }).verdict !==
      "allow"
    );
  };
  for (const call of [own, ...(candidate.prepared.standsFor ?? [])]) {
    outcomes.push(await turn.hooks({ ...moment, ...own, ...call }, signal, fits));
  }
  const joined = (key: keyof HookOutcome): string | undefined =>
    [...new Set(outcomes.flatMap((outcome) => outcome[key] ?? []))].join("\n") || undefined;
  return { block: joined("block"), ask: joined("ask"), context: joined("context") };
}

/** The gate, and then the hooks, which can only be stricter. */
export async function admit({ turn, signal }: Run, candidate: Candidate): Promise<ReturnType<typeof judge> | Ask> {
  const decision = judge(turn, candidate);
  const { block, ask, context } = await toolHooks(turn, candidate, { name: "PreToolUse" }, signal);
  if (block) throw new Denied(`A hook blocked this call: ${block}`);
  if (context) turn.thread.append({ type: "note", text: context });
  if (ask === undefined) return decision;
  if (turn.policy().mode === "dontAsk") throw new Denied(`A hook wants approval, and nobody can be asked: ${ask}`);
  return { verdict: "ask", reason: ask, confinement: decision.confinement, byHook: true };
}

/** Asks the user once about all these calls. Throws `Denied`, or gives the texts that the user changed, by URI. */
export async function approve(run: Run, asked: Asked[]): Promise<Record<string, string>> {
  const { turn, signal } = run;
  const grants = asked.map(({ decision }) => decision.always);
  const rules = [...new Set(grants.filter((grant) => Array.isArray(grant)).flat())];
  const always = grants.includes(undefined) ? undefined : rules.length > 0 ? rules : "edits";
  const [first] = asked;
  const approval: Approval = {
    kind: "approval",
    action: first?.prepared.effects.map(actionOf).find(Boolean),
    prefix: first?.decision.prefixes?.join("\n"),
    isSettled: () => asked.every((it) => !it.decision.byHook && decisionOn(turn, it).verdict === "allow"),
    calls: asked.map((candidate) => {
      const { tool, callId, input } = identify(candidate);
      const kind = kindOf(run, candidate.call);
      return { callId, name: tool, kind, input, subject: candidate.prepared.subject };
    }),
    reason: [...new Set(asked.map(({ decision }) => decision.reason))].join(" "),
    detail: asked.flatMap(({ prepared }) => prepared.detail ?? []).join("\n") || undefined,
    proposals: perFile(asked.flatMap(({ prepared }) => prepared.proposals ?? [])),
    always: always && describeGrant(always),
  };
  const answer = await turn.ask(approval, signal);
  if (answer.choice === "deny") {
    const unexplained = `${USER_DENIED} Do not try to get the same done another way.`;
    throw new Denied(answer.text ? WITH_REASON + answer.text : unexplained);
  }
  const grant = approval.prefix && answer.prefix ? prefixRules(answer.prefix, first?.decision.confinement) : always;
  if (answer.choice === "always" && grant) await turn.remember(grant);
  return answer.edited ?? {};
}

function actionOf(effect: Effect): string | undefined {
  if (effect.kind === "connect") return `connect to ${visible(effect.host)}:${effect.port}`;
  if (effect.kind === "expose") return `let commands ${effect.access} a path`;
  return effect.kind === "run" && effect.sandbox && effect.unconfined ? "run a command outside the sandbox" : undefined;
}

function describeGrant(always: string[] | "edits"): string {
  if (always === "edits") return "Always Allow accepts edits for this chat.";
  if (always.includes("Sandbox")) return "Always Allow lets all commands run in the sandbox in this workspace.";
  return `Always Allow adds ${always.join(", ")}`;
}

/** A rule never gives a command more than the approval that it came from. */
function prefixRules(prefix: string, confinement: Confinement | undefined): string[] {
  const patterns = prefix.split("\n").map((line) => line.trim());
  return patterns.filter(Boolean).map((pattern) => `${confinement === "workspace" ? "Sandbox" : "Bash"}(${pattern})`);
}

/** Joins the steps of each file into one proposal, from its first text to its last. */
function perFile(proposals: Proposal[]): Proposal[] {
  const files = new Map<string, Proposal>();
  for (const proposal of proposals) {
    files.set(proposal.place.uri, { ...(files.get(proposal.place.uri) ?? proposal), after: proposal.after });
  }
  return [...files.values()];
}
