import type { Seen, Span } from "../agent/events";
import { ALL, afterEdits } from "../agent/seen";
import type { Prepared, ToolContext, ToolOutput } from "../agent/turn";
import type { FileEdit } from "../changes/changes";
import { type Document, editDocument, hashOf, openDocument, replaceText } from "../files/document";
import { difference, type TextEdit, withNewlines } from "../files/edits";
import { unifiedDiff } from "../files/patch";
import { locate } from "../files/paths";
import type { Place } from "../ports/files";
import { clip, logged } from "../util";
import { filesMentioning } from "../workspace/mentioning";
import { newSyntaxError } from "../workspace/syntax";
import { discreetly, type Knowledge, knowledgeOf, notKnown, UNKNOWN } from "./knowledge";
import { explainMissing } from "./missing";

// What the tools that change files share: working a change out for approval, and again if the file has moved on since.

export interface EditPlan {
  edits: TextEdit[];
  /** What the model is told once they are made. */
  report: string;
}

export interface Intent {
  place: Place;
  /** Works on the document as it is now. Throws if the change cannot be made to it. */
  plan(document: Document, knowledge: Knowledge): EditPlan;
  /** It can make a file that does not exist. */
  creates?: boolean;
  removes?: boolean;
  /** The file that moves to `place`, and that `plan` works on. An earlier intent removes it. */
  source?: Place;
  /** A language service has worked it out, so the model need not know the file and cannot know the result. */
  byService?: boolean;
}

interface Revision {
  before: Document;
  after: Document;
  /** Of `before`, and of `after`. */
  knowledge: Knowledge;
  unseen: Span[];
  report: string;
  removes?: boolean;
  /** For a move: the file where it was. */
  origin?: Document;
  /** `before` holds earlier edits of the same reply, which were not yet written. */
  chained?: boolean;
}

/** The model is told `note` with the reports. */
export async function propose(
  context: ToolContext,
  subject: string,
  intents: Intent[],
  note?: string,
): Promise<Prepared> {
  const drafts: (Revision & { intent: Intent })[] = [];
  // One after another, so that no file is looked at for a move before its removal has been found in order.
  for (const intent of intents) drafts.push({ intent, ...(await firstDraft(context, intent)) });
  return {
    subject,
    at: intents[0] && { path: intents[0].place.label },
    effects: intents.map(({ place }) => ({ kind: "write", place })),
    proposals: drafts.map(({ before, after, removes }) => ({
      ...(removes && { removes }),
      place: before.place,
      before: before.state === "missing" ? undefined : before.text,
      after: after.text,
    })),
    async run(edited) {
      const finals = drafts.map(({ intent, ...draft }) => finalDraft(context, intent, draft, edited[intent.place.uri]));
      return write(context, await Promise.all(finals), note);
    },
  };
}

function firstDraft(context: ToolContext, intent: Intent): Promise<Revision> {
  const { files } = context.turn.workspace;
  const { place } = intent;
  const work = async (isKnown?: () => void): Promise<Revision> => {
    const opened = await openDocument(files, place);
    const knowledge = await knowledgeOf(context, opened);
    const pending = context.overlay.get(place.uri);
    if (pending || (knowledge.version === "current" && context.seen(place.uri))) isKnown?.();
    if (!pending) return draft(context, intent, opened, knowledge);
    const before = await replaceText(files, opened, pending.after);
    const state = before.state === "missing" ? "saved" : before.state;
    const unseen = afterEdits(knowledge.unseen, [difference(opened.text, before.text)]);
    return { ...(await draft(context, intent, { ...before, state }, { ...knowledge, unseen })), chained: true };
  };
  if (!context.mayRead(place)) return discreetly(context, intent, work);
  return work().catch((error) => explainMissing(context, error));
}

async function draft(context: ToolContext, intent: Intent, before: Document, knowledge: Knowledge): Promise<Revision> {
  const { files } = context.turn.workspace;
  const { place, byService, removes, source } = intent;
  if (knowledge.version !== "current" && !byService && !context.mayRead(place))
    throw notKnown(place, knowledge.version);
  if (before.stat?.readOnly) throw new Error(`${place.label} is read-only. Ask the user whether to change that.`);
  if (source && before.state !== "missing") throw new Error(`${place.label} exists, so nothing was moved.`);
  const origin = source && (await openDocument(files, source));
  const known = origin ? await knowledgeOf(context, origin) : knowledge;
  const { edits, report } = intent.plan(origin ?? before, known);
  if (removes) return { before, after: { ...before, text: "" }, knowledge: UNKNOWN, unseen: [], report, removes };
  const after = await editDocument(files, origin ?? before, edits);
  const unseen = byService ? ALL : afterEdits(known.unseen, edits);
  return { before, after, knowledge: known, unseen, report, origin };
}

/** The approved draft if the file is as it was, with what the user altered in the proposal. */
async function finalDraft(
  context: ToolContext,
  intent: Intent,
  approved: Revision,
  edited: string | undefined,
): Promise<Revision> {
  const { files } = context.turn.workspace;
  const { uri, label, real } = intent.place;
  const [place, stat] = await Promise.all([locate(files, uri), files.stat(uri)]);
  if (place.real !== real) throw new Error(`${label} now leads to another file. Nothing was changed.`);
  const { before } = approved;
  // A quick look is enough here, since the write compares the bytes themselves.
  const untouched =
    !approved.chained &&
    before.state !== "unsaved" &&
    files.unsaved(uri) === undefined &&
    JSON.stringify(stat) === JSON.stringify(before.stat);
  const now = untouched ? before : await openDocument(files, place);
  const moved = now.text !== before.text;

  // The user saw one text for all edits of this file. If they altered it, the first edit writes the whole of theirs.
  const proposed = context.overlay.get(uri)?.after ?? approved.after.text;
  const accepted = edited === undefined ? proposed : withNewlines(edited);
  const altered = accepted !== proposed;
  if (altered && approved.chained && moved && now.text === accepted) {
    const report = `This edit of ${label} was part of the proposal that the user altered. Their text is written.`;
    return { before: now, after: now, knowledge: UNKNOWN, unseen: [], report };
  }
  // What the user types into such a file is most likely the secret itself.
  const withheld = altered && !context.mayRead(place);
  const diff = altered && !withheld ? clip(unifiedDiff(label, proposed, accepted), context.outputLimit / 2) : "";
  const alteration = withheld ? "[Not shown, since this file is not read without asking.]" : diff;
  if (altered && moved) {
    throw new Error(
      `${label} changed while the user was altering your proposal, so nothing was written. Read it again and make ` +
        `your edit with their alteration:\n${alteration}`,
    );
  }
  const outdated = moved && approved.knowledge.version === "current";
  if (moved && intent.removes) throw notKnown(place, "stale");
  const knowledge: Knowledge = outdated ? { version: "stale", unseen: [] } : approved.knowledge;
  const result = untouched ? approved : await draft(context, intent, now, knowledge);
  if (!altered) return result;
  const done = result.removes ? `${label} stays.` : result.report;
  const report = `${done}\nThe user altered your proposal before accepting it. Keep this:\n${alteration}`;
  const after = await replaceText(files, result.removes ? now : result.after, accepted);
  const unseen = afterEdits(result.unseen, [difference(result.after.text, after.text)]);
  return { ...result, after, unseen, report, removes: false, ...(withheld && { knowledge: UNKNOWN }) };
}

async function write(context: ToolContext, drafts: Revision[], note?: string): Promise<ToolOutput> {
  const { turn, callId, signal } = context;
  signal.throwIfAborted();
  const changed = drafts.filter(
    ({ before, after, removes }) => removes || before.state === "missing" || before.file.raw !== after.file.raw,
  );
  const edits = changed.map(({ before: { place, state, file }, after, removes, origin }): FileEdit => {
    if (state === "unsaved") return { place, unsaved: true, before: file.raw, after: after.file.raw };
    return { place, before: file.bytes, after: removes ? undefined : after.file.bytes, movedFrom: origin?.place };
  });
  const checks = Promise.all(changed.map((revision) => syntaxWarning(context, revision)));
  if (edits.length > 0) await turn.changes.write(callId, edits);

  const seen: Seen = {};
  const lines: string[] = [];
  for (const { before, after, knowledge, unseen, report, removes } of drafts) {
    const { uri, label } = before.place;
    turn.workspace.language?.edited(turn.chatId, uri, before.file.text, (names) =>
      filesMentioning(turn.workspace, before.place, names),
    );
    const stat = before.state === "unsaved" ? undefined : await turn.workspace.files.stat(uri);
    if (removes) turn.known.forget(before.place);
    else turn.known.remember(before.place, after.text, stat);
    if (report) lines.push(report);
    if (knowledge.version === "current") seen[uri] = { hash: await hashOf(after.text), unseen };
    if (knowledge.version === "stale") lines.push("The file has other changes since you read it, which were kept.");
    if (before.state !== "unsaved") continue;
    const text = `${label} has unsaved changes, so it was edited in the editor and not saved. Commands see the old file on disk until it is saved.`;
    lines.push(text);
    const told = turn.thread.events.findLast((event) => event.type === "notice" || event.type === "user");
    if (told?.text !== text) turn.thread.append({ type: "notice", text });
  }
  if (note) lines.push(note);
  const diff = changed.map(({ before, after }) => unifiedDiff(before.place.label, before.text, after.text)).join("");
  return { content: [...lines, ...(await checks).flat()].join("\n"), diff: diff || undefined, seen };
}

async function syntaxWarning({ turn, mayRead }: ToolContext, revision: Revision): Promise<string[]> {
  const { before, after, origin = before, removes } = revision;
  const { place } = before;
  if (removes || !mayRead(place)) return [];
  const error = await newSyntaxError(turn.workspace, place.real, origin.file.text, after.file.text).catch(
    logged(turn.workspace.log, `Checking the syntax of ${place.label}`),
  );
  return error ? [`${place.label} now has a syntax error at ${error}.`] : [];
}
