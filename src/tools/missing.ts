import type { ToolContext } from "../agent/turn";
import { Missing } from "../files/document";
import { listFiles } from "../files/listing";
import { likest, lookalike } from "../files/nearest";
import { locate, placeBelow } from "../files/paths";
import type { Place } from "../ports/files";
import { codeOf, logged } from "../util";

const MAX_SHOWN = 5;
const LISTING_MS = 1000;

/** Throws the error again. If it is about a path that does not exist, it then names the nearest real ones. */
export async function explainMissing(context: ToolContext, error: unknown): Promise<never> {
  if (!(error instanceof Missing)) throw error;
  const hint = await nearestPaths(context, error.place);
  throw hint ? new Error(`${error.message} ${hint}`) : error;
}

/** A sentence on what may have been meant, if there is anything. The gate has passed `place`. */
export function nearestPaths(context: ToolContext, place: Place): Promise<string | undefined> {
  return findNearest(context, place).catch(logged(context.turn.workspace.log, `Looking for ${place.label}`));
}

async function findNearest(
  { turn: { workspace }, signal, mayRead }: ToolContext,
  place: Place,
): Promise<string | undefined> {
  const twin = await lookalike(workspace.files, place);
  // A folder outside the workspace has been approved by now, but not the secrets in it.
  if (twin && mayRead({ ...twin, relative: twin.relative ?? twin.real.slice(1) })) {
    const odd = [...new Set(twin.label.match(/[^ -~]/gu))].filter((character) => !place.label.includes(character));
    if (odd.length === 0) return `Do you mean ${twin.label}?`;
    return `Do you mean ${twin.label}? Its name holds ${odd.map(codeOf).join(", ")}. This path works too: ${twin.uri}`;
  }
  const limited = AbortSignal.any([signal, AbortSignal.timeout(LISTING_MS)]);
  const near: string[] = [];
  for (const { uri } of workspace.files.roots()) {
    const root = await locate(workspace.files, uri);
    const paths = await likest(place.label, await listFiles(workspace, root, limited));
    const places = paths.slice(0, 4 * MAX_SHOWN).map((path) => placeBelow(root, path));
    near.push(...places.filter(mayRead).map(({ label }) => label));
  }
  return near.length > 0 ? `The nearest files: ${near.slice(0, MAX_SHOWN).join(", ")}` : undefined;
}
