import { decide } from "../permissions/decide";
import type { Policy } from "../permissions/policy";
import type { CallKind } from "../ports/user";
import { brief } from "../util";
import { callsOf, type ToolCall } from "./events";
import type { Prepared, Run } from "./turn";

export function kindOf({ turn }: Run, call: ToolCall): CallKind {
  return turn.tools.find(({ name }) => name === call.name)?.kind ?? "other";
}

/** A call may change something if plan mode would deny it. One that could not be prepared is judged by its kind. */
export function mayChange(kind: CallKind, prepared: Prepared | undefined): boolean {
  if (kind === "agent") return true;
  if (!prepared) return kind === "edit" || kind === "command" || kind === "other";
  const plan: Policy = { mode: "plan", rules: { allow: [], ask: [], deny: [] }, trusted: true };
  // A sandbox could keep any command from changing things, but this one would not be kept from it.
  const effects = prepared.effects.map((effect) => (effect.kind === "run" ? { ...effect, sandbox: false } : effect));
  return decide("", effects, plan).verdict === "deny";
}

/** The model wrote a reply's later changes believing that its earlier ones would be made. Throws if one was not. */
export function skipAfterFailure(run: Run, call: ToolCall, prepared: Prepared | undefined): void {
  const { thread } = run.turn;
  const ids = callsOf(thread.last("assistant")?.content ?? []).map(({ id }) => id);
  const earlier = ids.slice(0, Math.max(0, ids.indexOf(call.id)));
  if (earlier.length === 0) return;
  const results = thread.events.filter((event) => event.type === "tool_result");
  const failed = results.find(({ callId, failedChange }) => failedChange && earlier.includes(callId));
  if (!failed || !mayChange(kindOf(run, call), prepared)) return;
  const what = `${failed.name} ${brief(failed.subject, 80)}`.trim();
  throw new Error(
    `Not run: an earlier call of this reply (${what}) did not succeed, and this one may rely on it. Send it again if it is still right.`,
  );
}
