/** The last guard: a secret that has found its way into a tool's result is taken out before the model sees it. */
import { placeBelow } from "../files/paths";
import type { Effect } from "../permissions/policy";
import type { Place } from "../ports/files";
import type { Proposal } from "../ports/user";
import { mayRead } from "./approval";
import { type Part, type ToolResult, textPart } from "./events";
import type { Turn } from "./turn";

const MARK = "[hidden secret of ";
/** One file's part of what git diff, show or log prints. */
const FILE_DIFF =
  /^(diff --git "?\w\/(.+?)"? "?\w\/(.+?)"?)\n(?:(?:[-+@ \\]|index |new |old |deleted |similarity |rename |copy )[^\n]*\n?)*/gm;

/** `allowed` are the effects that the user or a rule has agreed to as they stand. */
export function masked(turn: Turn, { content, kind }: Pick<ToolResult, "content" | "kind">, allowed: Effect[]): Part[] {
  if (turn.policy().mode === "bypassPermissions") return content;
  const named = allowed.flatMap((effect) =>
    effect.kind === "run" ? [...(effect.places?.values() ?? [])] : "place" in effect ? [effect.place] : [],
  );
  const isOpen = (place: Place): boolean =>
    named.some(({ uri, real }) => uri === place.uri || real === place.real) || mayRead(turn, place);
  // The other tools put each file to the gate themselves, and should not wait for a search.
  const opaque = kind === "command" || kind === "other";
  const secrets = turn.secrets.list(opaque);
  const [root] = turn.workspace.files.roots();
  const top: Place | undefined = root && { uri: root.uri, label: "", real: root.path ?? "", relative: "" };

  const withoutDiffs = (text: string): string =>
    text.replace(FILE_DIFF, (whole, header: string, ...paths: string[]) => {
      const closed = top && paths.slice(0, 2).find((path) => !isOpen(placeBelow(top, path)));
      return closed ? `${header}\n${MARK}${closed}]\n` : whole;
    });
  const withoutValues = (text: string): string => {
    const present = secrets.filter(({ values }) => values.some((value) => text.includes(value)));
    const open = present.filter(({ place }) => place && isOpen(place)).flatMap(({ values }) => values);
    return present
      .flatMap(({ name, values }) => values.filter((value) => !open.includes(value)).map((value) => ({ name, value })))
      .sort((a, b) => b.value.length - a.value.length)
      .reduce((rest, { name, value }) => rest.replaceAll(value, () => `${MARK}${name}]`), text);
  };
  return content.map((part) =>
    part.type === "text" ? textPart(withoutValues(opaque ? withoutDiffs(part.text) : part.text)) : part,
  );
}

/** The model has seen the mark in place of a value, and writing it back would lose that value. */
export function refuseMarks(turn: Turn, proposals: Proposal[] = []): void {
  for (const { place, before = "", after } of proposals) {
    if (!after.includes(MARK)) continue;
    const marks = turn.secrets.list(false).map(({ name }) => `${MARK}${name}]`);
    const mark = marks.find((mark) => after.includes(mark) && !before.includes(mark));
    if (mark) throw new Error(`${mark} stands for a value that is hidden from you. Edit ${place.label} around it.`);
  }
}
