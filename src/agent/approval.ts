import { decide } from "../permissions/decide";
import type { Decision } from "../permissions/policy";
import type { Place } from "../ports/files";
import type { Approval, Proposal } from "../ports/user";
import type { ToolCall } from "./events";
import type { Prepared, Run, Turn } from "./turn";

/** A call that a rule, the mode, a hook or the user has turned down. */
export class Denied extends Error {}

export interface Candidate {
  call: ToolCall;
  prepared: Pick<Prepared, "subject" | "effects" | "detail" | "proposals" | "ruleName" | "ruleInput">;
}

export type Asked = Candidate & { decision: Extract<Decision, { verdict: "ask" }> };

export function mayRead(turn: Pick<Turn, "policy">, place: Place): boolean {
  return decide("Read", [{ kind: "read", place }], turn.policy()).verdict === "allow";
}

/** The call as rules, hooks and the user know it. */
export function identify({ call, prepared }: Candidate): {
  tool: string;
  callId: string;
  input: Record<string, unknown>;
} {
  return { tool: prepared.ruleName ?? call.name, callId: call.id, input: prepared.ruleInput ?? call.input };
}

/** Puts a call to the gate as things stand now. Throws `Denied`, or says whether the user must be asked. */
export function judge(turn: Turn, candidate: Candidate): Exclude<Decision, { verdict: "deny" }> {
  const decision = decide(identify(candidate).tool, candidate.prepared.effects, turn.policy());
  if (decision.verdict === "deny") throw new Denied(decision.reason);
  return decision;
}

/** The gate, and then the hooks, which can only be stricter. */
export async function admit({ turn, signal }: Run, candidate: Candidate): Promise<ReturnType<typeof judge>> {
  const decision = judge(turn, candidate);
  const { block, ask, context } = await turn.hooks({ name: "PreToolUse", ...identify(candidate) }, signal);
  if (block) throw new Denied(`A hook blocked this call: ${block}`);
  if (context) turn.thread.append({ type: "note", text: context });
  if (ask === undefined) return decision;
  if (turn.policy().mode === "dontAsk") throw new Denied(`A hook wants approval, and nobody can be asked: ${ask}`);
  return { verdict: "ask", reason: ask, confinement: decision.confinement };
}

/** Asks the user once about all these calls. Throws `Denied`, or gives the texts that the user changed, by URI. */
export async function approve({ turn, signal }: Run, asked: Asked[]): Promise<Record<string, string>> {
  const grants = asked.map(({ decision }) => decision.always);
  const rules = [...new Set(grants.filter((grant) => Array.isArray(grant)).flat())];
  const always = grants.includes(undefined) ? undefined : rules.length > 0 ? rules : "edits";
  const approval: Approval = {
    kind: "approval",
    calls: asked.map((candidate) => {
      const { tool, callId, input } = identify(candidate);
      const kind = turn.tools.find(({ name }) => name === candidate.call.name)?.kind ?? "other";
      return { callId, name: tool, kind, input, subject: candidate.prepared.subject };
    }),
    reason: [...new Set(asked.map(({ decision }) => decision.reason))].join(" "),
    detail: asked.flatMap(({ prepared }) => prepared.detail ?? []).join("\n") || undefined,
    proposals: perFile(asked.flatMap(({ prepared }) => prepared.proposals ?? [])),
    always:
      always &&
      (always === "edits" ? "Always Allow accepts edits for this chat." : `Always Allow adds ${always.join(", ")}`),
  };
  const answer = await turn.ask(approval, signal);
  if (answer.choice === "deny") {
    const next = answer.text ? `Reason: ${answer.text}` : "Do not try to get the same done another way.";
    throw new Denied(`The user denied this call. ${next}`);
  }
  if (answer.choice === "always" && always) await turn.remember(always);
  return answer.edited ?? {};
}

/** Joins the steps of each file into one proposal, from its first text to its last. */
function perFile(proposals: Proposal[]): Proposal[] {
  const files = new Map<string, Proposal>();
  for (const proposal of proposals) {
    files.set(proposal.place.uri, { ...(files.get(proposal.place.uri) ?? proposal), after: proposal.after });
  }
  return [...files.values()];
}
