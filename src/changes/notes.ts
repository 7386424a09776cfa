import { plural } from "../util";
import type { FileChange } from "./events";
import type { FileRecord, History } from "./history";

const NAMED_FILES = 20;

export function namesOf({ files }: { files: { label: string }[] }): string {
  const labels = [...new Set(files.map(({ label }) => label))];
  const more = labels.length - NAMED_FILES;
  return labels.slice(0, NAMED_FILES).join(", ") + (more > 0 ? ` and ${plural(more, "more file")}` : "");
}

export function broughtBack(undone: { files: { label: string }[] }): string {
  return `The user brought back your undone changes to ${namesOf(undone)}.`;
}

/**
 * What the model must hear when the conversation goes back to the event `head`, since the notes on all that has
 * happened to files since then are left behind. Empty if the files are as they were at that point.
 */
export function sinceRewind(history: History, head: number): string {
  const undone: FileChange[] = [];
  const changed: FileChange[] = [];
  for (const entries of history.files().values()) {
    const later = entries.filter(({ event }) => event.id > head && event.action !== "keep");
    const [first, last] = [later[0]?.file, later.at(-1)?.file];
    if (!last || first?.before?.hash === last.after?.hash) continue;
    const known = entries.some(({ event }) => event.id <= head);
    if (known && later.some((entry) => mayUndoEarlier(entry, later, head))) undone.push(last);
    if (later.some(({ event }) => event.action !== "undo")) changed.push(last);
  }
  return [
    undone.length > 0 &&
      `The user undid some or all of your changes to ${namesOf({ files: undone })}. Do not make them again unless asked.`,
    changed.length > 0 &&
      `The user rewound the conversation. These files may still have changes that were made after this point: ${namesOf({ files: changed })}.`,
    undone.length + changed.length > 0 && "Read a file again before you edit it.",
  ]
    .filter(Boolean)
    .join(" ");
}

function mayUndoEarlier({ event }: FileRecord, later: readonly FileRecord[], head: number): boolean {
  const redone = later.some((other) => other.event.action === "redo" && other.event.undo === event.id);
  return event.action === "undo" && (event.since ?? 0) <= head && !redone;
}
