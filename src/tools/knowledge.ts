import { Denied } from "../agent/approval";
import { type Span, textOf } from "../agent/events";
import { inContext } from "../agent/messages";
import type { ToolContext } from "../agent/turn";
import { type Document, hashOf } from "../files/document";
import { lineAt, lineEnd, lineStart, type TextEdit } from "../files/edits";
import { decide } from "../permissions/decide";
import type { Effect } from "../permissions/policy";
import type { Place } from "../ports/files";

// What the model knows of a file that it wants to change, and what it may be told of one that Read would ask about.

export interface Knowledge {
  /** How the text that the model last saw compares with the file. */
  version: "current" | "stale" | "none";
  /** The parts of the current text that it has not seen. */
  unseen: Span[];
}

export const UNKNOWN: Knowledge = { version: "none", unseen: [] };

export async function knowledgeOf(context: ToolContext, { place, text, state }: Document): Promise<Knowledge> {
  const seen = context.seen(place.uri);
  if (state === "missing" || (!seen && text === "")) return { version: "current", unseen: [] };
  if (!seen) return UNKNOWN;
  if (seen.hash !== (await hashOf(text))) return { version: "stale", unseen: [] };
  return { version: "current", unseen: seen.unseen.filter(([start]) => start < text.length) };
}

export function notKnown({ label }: Place, version: Knowledge["version"]): Error {
  return new Error(
    version === "none" ? `Read ${label} before you edit it.` : `${label} has changed since you read it. Read it again.`,
  );
}

/** Throws unless the model has seen all of the file as it is now. */
export function requireWhole({ place: { label }, text }: Document, { version, unseen: [gap] }: Knowledge): void {
  if (version === "none") throw new Error(`${label} exists. Read it before you replace it.`);
  if (version === "stale") throw new Error(`${label} has changed since you read it. Read it again, or use Edit.`);
  if (!gap) return;
  const column = gap[0] - lineStart(text, gap[0]);
  const where = `offset=${lineAt(text, gap[0])}${column > 0 ? ` column=${column + 1}` : ""}`;
  throw new Error(
    `You have not seen all of ${label}, so replacing it would lose text. Read on from ${where}, or use Edit.`,
  );
}

/** Whether Grep has shown the model every line that these edits touch, as it is now. */
export function shownByGrep({ turn }: ToolContext, { place, text }: Document, edits: TextEdit[]): boolean {
  const results = inContext(turn.thread.events).filter((event) => event.type === "tool_result");
  const rows = results.flatMap(({ name, content }) => (name === "Grep" ? textOf(content).split("\n") : []));
  const own = rows.filter((row) => row.startsWith(place.label)).map((row) => row.slice(place.label.length));
  const shown = new Set(own.flatMap((row) => /^[:-]\d+[:-](.*)/s.exec(row)?.[1] ?? []));
  return edits.every(({ start, end }) => {
    const lines = text.slice(lineStart(text, start), lineEnd(text, end - 1)).split("\n");
    return lines.every((line) => shown.has(line));
  });
}

/**
 * Works out a change to a file that Read would ask about or deny. The gate has not spoken yet, so a failure must not
 * depend on what the model does not know: it may not even tell a right guess from a wrong one.
 */
export async function discreetly<T>(
  context: ToolContext,
  { place, creates }: { place: Place; creates?: boolean },
  work: (isKnown: () => void) => Promise<T>,
): Promise<T> {
  const effects: Effect[] = [{ kind: "write", place }];
  const decision = decide("Edit", effects, context.turn.policy());
  if (decision.verdict === "deny") throw new Denied(decision.reason);
  const seen = context.seen(place.uri);
  // Merely looking at a network share signs in to it.
  if (!seen && place.real.startsWith("//")) await context.authorize([{ kind: "read", place }], place.real);
  let known = false;
  try {
    return await work(() => {
      known = true;
    });
  } catch (error) {
    if (known) throw error;
    // A new file would have been asked about. Within the workspace, Glob tells which exist.
    if (creates && !seen && place.relative === undefined)
      await context.authorize(effects, `${place.real} exists already.`);
    throw notKnown(place, seen ? "stale" : "none");
  }
}
