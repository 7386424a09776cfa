import type { ChatEvent } from "../agent/events";
import type { CallKind } from "../ports/user";

/** The tools of release 0.1, whose events do not say what kind of call they are. */
const KINDS = new Map<string, CallKind>([
  ["Read", "read"],
  ["Glob", "search"],
  ["Grep", "search"],
  ["Code", "search"],
  ["Edit", "edit"],
  ["Write", "edit"],
  ["Rename", "edit"],
  ["Bash", "command"],
  ["Job", "command"],
  ["WebFetch", "fetch"],
  ["Task", "agent"],
  ["TodoWrite", "todos"],
  ["AskUser", "question"],
  ["ExitPlanMode", "plan"],
]);

/** An event as this release would have written it. The file stays as it is. */
export function migrate(event: ChatEvent): ChatEvent {
  if ((event.type !== "tool_use" && event.type !== "tool_result") || event.kind) return event;
  const at = ["Read", "Edit", "Write"].includes(event.name) ? { path: event.subject } : undefined;
  return { ...event, kind: KINDS.get(event.name) ?? "other", at };
}
