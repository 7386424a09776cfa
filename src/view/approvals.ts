import { unifiedDiff } from "../files/patch";
import { visible } from "../permissions/visible";
import type { Approval } from "../ports/user";
import { plural } from "../util";

const NO_BREAK_SPACE = "\u00a0";

/** An approval in words that hide nothing: the tool, and the files or else exactly what would happen. */
export function whatIsAsked({ calls, proposals, detail }: Approval): {
  name: string;
  isCommand: boolean;
  files: string[];
  detail: string;
} {
  return {
    name: visible(calls[0]?.name ?? ""),
    isCommand: calls[0]?.kind === "command",
    files: proposals.map(({ place, before, removes }) =>
      visible(place.label + (removes ? " (deleted)" : before === undefined ? " (new)" : "")),
    ),
    detail: visible(detail || calls.map((call) => call.subject).join("\n")),
  };
}

/** What is asked for, to follow "to". */
export function actionOf(request: Approval): string {
  const { name, isCommand, files } = whatIsAsked(request);
  if (files.length > 0) return `change ${plural(files.length, "file")}`;
  return request.action ?? (isCommand ? "run a command" : `use ${name}`);
}

export interface DialogLimits {
  /** Windows cuts the middle out of a word that is wider than the dialog. */
  elidesWords: boolean;
}

/** The text in a form that a dialog shows whole and with all its spaces, or undefined if there is none. */
export function forDialog(text: string, { elidesWords }: DialogLimits): string | undefined {
  // A dialog collapses ordinary spaces, and does not scroll on every platform.
  const spaced = text.replace(/^ +| {2,}/gm, (spaces) => NO_BREAK_SPACE.repeat(spaces.length));
  const fits = text.length <= 1000 && text.split("\n").length <= 16 && !text.includes("\t");
  return fits && !(elidesWords && /[^ \n]{71}/.test(spaced)) ? spaced : undefined;
}

export function dialogFor(
  request: Approval,
  limits: DialogLimits,
): { message: string; detail: string; offersAllow: boolean } {
  const { reason, always } = request;
  const { files, detail } = whatIsAsked(request);
  const shown = forDialog(files.length > 0 ? changedLines(request) : detail, limits);
  const names = forDialog(files.join("\n"), limits);
  const paragraphs = [
    shown === undefined && names,
    shown ?? "This is too long to show here exactly. Choose Review to read all of it.",
    visible(reason),
    shown && always && visible(always),
  ];
  return {
    message: `Allow Ask Agent to ${actionOf(request)}?`,
    detail: paragraphs.filter(Boolean).join("\n\n"),
    offersAllow: shown !== undefined,
  };
}

/** The dialog covers the diff, so it has the lines itself. */
function changedLines(request: Approval): string {
  const { files } = whatIsAsked(request);
  return request.proposals
    .flatMap(({ before = "", after }, index) => {
      const [, , ...lines] = unifiedDiff("", before, after).split("\n");
      const changed = lines.filter((line) => /^[-+]|^\\ The rest/.test(line));
      const marked = changed.map((line) => `${line[0] === "-" ? "−" : line[0]} ${line.slice(1).replace(/\r$/, "")}`);
      return [files[index], ...marked.map((line) => visible(line).replaceAll("\t", "⇥   "))];
    })
    .join("\n");
}
