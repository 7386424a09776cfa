import { quoted } from "../changes/commands";
import type { Preview } from "../changes/undo";
import { visible } from "../permissions/visible";
import { plural } from "../util";

type File = Preview["files"][number];

const EFFECTS = { created: "Restore", changed: "Revert", deleted: "Delete" };

/** What an undo would do to at most `limit` files, a line for each. A command is named once, above its files. */
export function undoList(files: File[], limit = Number.POSITIVE_INFINITY): string {
  const homes = new Map(files.map((file) => [file.label, file]));
  const targets = new Set(files.map(({ movedTo }) => movedTo));
  // A move is one line, which also stands for the file that it leads to.
  const listed = files
    .filter(({ label }) => !targets.has(label))
    .map((file) => (homes.get(file.movedTo ?? "")?.conflict ? { ...file, conflict: true } : file));
  const shown = listed.toSorted((a, b) => weight(b) - weight(a)).slice(0, limit);
  const commands = new Set(shown.map(({ command }) => command));
  const groups = [...commands].map((command) => {
    const rows = shown.filter((file) => file.command === command).map(rowOf);
    return (command === undefined ? rows : [`Changed while ${visible(quoted(command))} ran:`, ...rows]).join("\n");
  });
  const more = listed.length - shown.length;
  return [...groups, ...(more > 0 ? [`and ${plural(more, "more file")}`] : [])].join("\n\n");
}

/** What needs the user's judgement must not be among the files that there is no room for. */
function weight({ conflict, command, effect }: File): number {
  return Number(conflict) * 4 + Number(command !== undefined) * (effect === "deleted" ? 2 : 1);
}

function rowOf({ label, effect, conflict, movedTo }: File): string {
  const action = movedTo === undefined ? `${EFFECTS[effect]} ${label}` : `Move ${label} to ${movedTo}`;
  return visible(action) + (conflict ? ": conflicts with your later edits" : "");
}
