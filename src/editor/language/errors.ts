import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";
import { changedLines, lineAt, linesOf, withNewlines } from "../../files/edits";
import type { Files } from "../../ports/files";
import type { Finding, UsersOf } from "../../ports/language";
import { abortable, oneAtATime } from "../../util";
import { loadedDocument, tabsOf } from "../files/open";
import {
  currentDocument,
  nextEvent,
  type Problem,
  problemAt,
  startServices,
  typeScriptErrors,
  withTab,
} from "./services";
import { about, changedNames, wordsOf } from "./signatures";

const MAX_FILES = 20;
const MAX_CHARACTERS = 1_000_000;
/** The longest that a service may take to publish, and that the end of a turn waits for all of them. */
const PUBLISH_MS = 4000;
const SETTLE_MS = 20_000;

/** Languages whose services let a whole wait pass in silence. Nothing waits for them again until they speak. */
export type Silent = Set<string>;

/**
 * The errors in a file, or undefined if no service is looking at it. With `changed`, a service that publishes by itself
 * is given time to do so.
 */
export async function errorsIn(
  document: vscode.TextDocument,
  changed: boolean,
  silent: Silent,
): Promise<Problem[] | undefined> {
  const { languageId } = document;
  const uri = document.uri.toString();
  const served = await startServices(document);
  const direct = await typeScriptErrors(document);
  if (direct) return [...direct, ...published(document, "ts")];
  if (!changed || !served || silent.has(languageId)) return tabsOf(uri).length > 0 ? published(document) : undefined;
  const { onDidChangeDiagnostics } = vscode.languages;
  const spoken = nextEvent(onDidChangeDiagnostics, ({ uris }) => uris.map(String).includes(uri), PUBLISH_MS);
  return withTab(document, async () => {
    if (!(await spoken)) markSilent(languageId, silent);
    return published(document);
  });
}

function markSilent(languageId: string, silent: Silent): void {
  silent.add(languageId);
  const listener = vscode.languages.onDidChangeDiagnostics(({ uris }) => {
    if (!uris.some((uri) => loadedDocument(uri.toString())?.languageId === languageId)) return;
    silent.delete(languageId);
    listener.dispose();
  });
}

function published(document: vscode.TextDocument, except?: string): Problem[] {
  return vscode.languages
    .getDiagnostics(document.uri)
    .filter(({ severity, source }) => severity === vscode.DiagnosticSeverity.Error && (!except || source !== except))
    .map(({ range, message }) => problemAt(document, range, message));
}

interface Watched {
  /** Its text before the first edit. Undefined for a file that is only open beside the edited ones. */
  before?: string;
  /** Its errors from before, and those reported since. Undefined if no service had looked at it. */
  known: Problem[] | undefined;
  /** Edited since it was last looked at. */
  changed: boolean;
  /** What the user types into a file beside the edited ones is not the agent's doing. */
  version?: number;
  /** Until the users of what the latest edit changed have been looked for. */
  usersOf?: UsersOf;
  /** The chat has edited it, in this turn or an earlier one. */
  touched?: true;
  /** Its time of change when `known` was found. */
  mtime?: number;
}

/** What a chat keeps, from turn to turn, of the files that it has edited. */
export type Touched = [uri: string, file: Watched][];

/** The errors that one chat's edits cause, from its first edit until its turn may end. */
export class ErrorWatch {
  private readonly watched = new Map<string, Watched>();
  private readonly inTurn = oneAtATime();
  private edits = 0;
  /** The look that began after the latest edit. */
  private look: Promise<void> | undefined;
  private readonly found = new Map<string, { problems: Problem[]; text: string; mtime?: number }>();
  /** The names whose declarations the edits have changed, and the other files that hold them. */
  private readonly names = new Set<string>();
  private readonly users = new Set<string>();

  constructor(
    private readonly files: Files,
    private readonly silent: Silent,
    earlier: Touched = [],
  ) {
    for (const [uri, file] of earlier) this.watched.set(uri, file);
    const shown = vscode.workspace.textDocuments.filter(({ uri }) => tabsOf(uri.toString()).length > 0);
    for (const document of shown.slice(-MAX_FILES)) {
      const { version, uri } = document;
      const { touched } = this.watched.get(uri.toString()) ?? {};
      this.watched.set(uri.toString(), { known: published(document), changed: false, version, touched });
    }
  }

  touched(): Touched {
    const own = [...this.watched].filter(([, file]) => file.touched).slice(-MAX_FILES);
    return own.map(([uri, { known, mtime }]) => [uri, { known, mtime, changed: false, touched: true }]);
  }

  edited(uri: string, before: string, usersOf: UsersOf): void {
    if (before.length > MAX_CHARACTERS) return;
    const earlier = this.watched.get(uri);
    // The user may have changed it since an earlier turn.
    const known = earlier?.before === undefined && earlier?.version === undefined ? undefined : earlier.known;
    this.watched.delete(uri);
    this.watched.set(uri, { before: earlier?.before ?? before, known, changed: true, touched: true, usersOf });
    this.edits++;
    this.look = undefined;
    this.found.clear();
  }

  async newErrors(settle: boolean, signal: AbortSignal): Promise<Finding[]> {
    const { edits } = this;
    this.look ??= this.inTurn(() => this.lookAtAll(edits));
    if (settle) await abortable(Promise.race([this.look, delay(SETTLE_MS, undefined, { ref: false })]), signal);
    const findings = [...this.found].flatMap(([uri, { problems, text, mtime }]) => {
      const file = this.watched.get(uri);
      if (!file) return [];
      const fresh = this.freshIn(file, problems, text, mtime);
      Object.assign(file, { known: problems, mtime });
      return fresh.map(({ line, message }) => ({ uri, line, text: message }));
    });
    this.found.clear();
    return findings;
  }

  private freshIn(file: Watched, problems: Problem[], text: string, mtime: number | undefined): Problem[] {
    const { known, before, version } = file;
    const outdated = before === undefined && version === undefined && file.mtime !== mtime;
    if (known && !outdated) return without(problems, known);
    const ofNames = about(this.names, without(problems, known ?? []), text);
    return before === undefined ? ofNames : [...new Set([...causedBy(problems, before, text), ...ofNames])];
  }

  private async findUsers(uri: string, file: Watched): Promise<void> {
    const { usersOf, before } = file;
    if (!usersOf || !before) return;
    const document = (await this.files.stat(uri)) && loadedDocument(uri);
    const names = await changedNames(uri, before, withNewlines(document?.getText() ?? ""));
    for (const name of names) this.names.add(name);
    const users = (await usersOf(names)).filter((user) => user !== uri).slice(0, MAX_FILES);
    for (const user of users) {
      if (!this.watched.has(user)) this.watched.set(user, { known: undefined, changed: false });
      this.users.add(user);
    }
    file.usersOf = undefined;
  }

  /** It never fails: a file may be gone by now, and feedback is no reason to end a turn. */
  private async lookAtAll(edits: number): Promise<void> {
    if (edits !== this.edits) return;
    const changed = [...this.watched].filter(([, file]) => file.changed).slice(-2 * MAX_FILES);
    // A service must have every new text before it is asked about any file.
    const load = async (uri: string): Promise<void> => {
      const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
      if (await startServices(document)) await currentDocument(this.files, uri);
    };
    await Promise.allSettled(changed.map(([uri]) => load(uri)));
    await this.lookAt(changed, edits);
    await Promise.allSettled([...this.watched].map(([uri, file]) => this.findUsers(uri, file)));
    const others = [...this.watched].filter(
      ([uri, { version }]) =>
        !changed.some(([other]) => other === uri) &&
        (version === undefined || loadedDocument(uri)?.version === version),
    );
    await this.lookAt(others.slice(-3 * MAX_FILES), edits);
  }

  private async lookAt(files: [string, Watched][], edits: number): Promise<void> {
    const looks = files.map(async ([uri, file]) => {
      const stat = await this.files.stat(uri);
      if (edits !== this.edits || (stat?.size ?? 0) > MAX_CHARACTERS) return;
      const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
      const unseenUser = this.users.delete(uri) && tabsOf(uri).length === 0;
      const problems = await errorsIn(document, file.changed || unseenUser, this.silent);
      if (edits !== this.edits) return;
      file.changed = false;
      if (problems) this.found.set(uri, { problems, text: withNewlines(document.getText()), mtime: stat?.mtime });
    });
    await Promise.allSettled(looks);
  }
}

/** An error that has moved, or whose line was reworded, is still the same error. */
function without(problems: Problem[], known: Problem[]): Problem[] {
  const unpaired = [...known];
  const pair = (same: (old: Problem) => boolean): boolean => {
    const index = unpaired.findIndex(same);
    return index >= 0 && unpaired.splice(index, 1).length > 0;
  };
  return problems
    .filter(({ message, source }) => !pair((old) => old.message === message && old.source === source))
    .filter(({ message }) => !pair((old) => old.message === message));
}

/** With no earlier errors to compare with: those on changed lines, and those about a name that the old lines had. */
function causedBy(problems: Problem[], before: string, after: string): Problem[] {
  if (problems.length === 0) return [];
  const edits = changedLines(after, before);
  const names = new Set(edits.flatMap(({ text }) => wordsOf(text)));
  const ranges = edits.map(({ start, end }) => {
    const first = lineAt(after, start) - 1;
    return { first, end: first + linesOf(after.slice(start, end)).length };
  });
  return problems.filter(({ line, marked, source }) => {
    if (ranges.some(({ first, end }) => line >= first && line < end)) return true;
    // An unclosed bracket is reported far away, on punctuation or on nothing.
    if (!/[\p{L}\d"'`]/u.test(marked)) return true;
    const called = wordsOf(source).filter((word) => source.includes(`${word}(`));
    return [...wordsOf(marked), ...called].some((word) => names.has(word));
  });
}
