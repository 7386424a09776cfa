import { createPatch } from "diff";
import type { Choice, Preview } from "../changes/undo";
import { visible } from "../permissions/visible";
import type { Answer, Proposal, Request } from "../ports/user";
import { actionOf, whatIsAsked } from "../view/approvals";
import { undoList } from "../view/undo-list";
import { paint, type Screen, type Style } from "./screen";

const ALWAYS = /^a(lways)?$/i;
const PREFIX = /^p(refix)?$/i;
const DIFF_MS = 1000;
const DIFF_STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan" };

/** Asks whoever is at the terminal. It rejects if they press Ctrl+C. */
export type Ask = (label: string, secret?: boolean) => Promise<string>;

export function isYes(typed: string): boolean {
  return /^y(es)?$/i.test(typed);
}

export function numbered(choices: string[]): string {
  return choices.map((choice, index) => `  ${index + 1}. ${choice}`).join("\n");
}

export async function askRequest(screen: Screen, ask: Ask, request: Request): Promise<Answer> {
  if (request.kind === "question") {
    screen.say(`${request.question}\n${numbered(request.choices)}`.trimEnd());
    const typed = await ask("Your answer: ");
    return { choice: "allow", text: request.choices[Number(typed) - 1] ?? typed };
  }
  const always = request.kind === "plan" ? "Always Allow also accepts its edits." : request.always;
  if (request.kind === "plan") screen.say(request.plan);
  else {
    screen.say(`Ask Agent wants to ${actionOf(request)}. ${request.reason}\n${whatIsAsked(request).detail}`);
    for (const proposal of request.proposals) screen.lines(process.stderr, diff(proposal));
  }
  if (always) screen.say(always);
  const prefix = request.kind === "approval" ? request.prefix : undefined;
  let typed = await ask(
    `Allow? [y]es, ${always ? "[a]lways, " : ""}${prefix ? "[p]refix, " : ""}[N]o, or say why not: `,
  );
  if (prefix && PREFIX.test(typed)) {
    const patterns: string[] = [];
    for (const offer of prefix.split("\n"))
      patterns.push((await ask(`Always allow (Enter for ${offer}): `)).trim() || offer);
    return { choice: "always", prefix: patterns.join("\n") };
  }
  while (!always && ALWAYS.test(typed)) typed = await ask("This can only be allowed once. [y]es or [N]o: ");
  if (isYes(typed)) return { choice: "allow" };
  if (ALWAYS.test(typed)) return { choice: "always" };
  return { choice: "deny", text: /^(no?)?$/i.test(typed) ? undefined : typed };
}

/** Shows what an undo or a redo would do. Where nobody can be asked, places that conflict stay as they are. */
export async function confirmRestore(
  screen: Screen,
  ask: Ask | undefined,
  verb: "Undo" | "Redo",
  { files, uncovered, uncertain }: Preview,
): Promise<Choice | undefined> {
  const head = files.length > 0 || uncertain ? `${verb}:` : `There is nothing to ${verb.toLowerCase()}.`;
  screen.say([head, undoList(files), ...uncovered].filter(Boolean).join("\n"));
  if (files.length === 0 && !uncertain) return undefined;
  if (uncertain) screen.say("/undo uncertain takes those back too, now or later.");
  if (!ask) return "merge";
  const conflict = files.some((file) => file.conflict);
  const typed = await ask(
    `${verb}? ${conflict ? "[y]es but keep your edits, [o]verwrite them" : "[y]es"}, ${uncertain ? "[u]ncertain too, " : ""}[N]o: `,
  );
  if (uncertain && /^u(ncertain)?$/i.test(typed)) return "all";
  if (conflict && /^o(verwrite)?$/i.test(typed)) return "overwrite";
  return isYes(typed) ? "merge" : undefined;
}

function diff({ place, before = "", after }: Proposal): string {
  const patch = createPatch(place.label, before, after, undefined, undefined, { context: 3, timeout: DIFF_MS });
  const text = patch?.slice(patch.indexOf("\n--- ") + 1).trimEnd() ?? `The new text of ${place.label}:\n${after}`;
  return visible(text).replace(/^[-+@].*/gm, (line) => paint(process.stderr, DIFF_STYLES[line.charAt(0)], line));
}
