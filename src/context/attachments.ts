import { type Attachment, textPart } from "../agent/events";
import type { ModelInfo } from "../agent/provider";
import { outputLimit } from "../agent/window";
import { listFiles } from "../files/listing";
import { decide } from "../permissions/decide";
import type { Rules } from "../permissions/policy";
import type { Place } from "../ports/files";
import { clip } from "../util";
import type { Workspace } from "../workspace/workspace";
import { readPlace } from "./pages";

const LISTING_MS = 30_000;

/** Naming a file is the user's consent where Read would ask, but a deny rule holds against that too. */
export function requireAttachable(workspace: Workspace, rules: Rules, place: Place): void {
  const decision = decide("Read", [{ kind: "read", place }], { mode: "default", rules, trusted: workspace.trusted() });
  if (decision.verdict === "deny") throw new Error(`${place.label} cannot be attached. ${decision.reason}`);
}

export function attachText(label: string, heading: string, body: string, info: ModelInfo): Attachment {
  return { label, content: [textPart(`${heading}\n${clip(body, outputLimit(info)) || "(none)"}`)] };
}

/** A file as Read would show it, or the paths in a folder. */
export async function attachPlace(
  workspace: Workspace,
  label: string,
  place: Place,
  info: ModelInfo,
): Promise<Attachment> {
  const { files } = workspace;
  const stat = await files.stat(place.uri);
  if (!stat && files.unsaved(place.uri) === undefined) {
    throw new Error(`${place.label} no longer exists. Remove it from the message.`);
  }
  if (stat?.kind === "folder") {
    const paths = await listFiles(workspace, place, AbortSignal.timeout(LISTING_MS));
    return attachText(label, `The files in ${place.label || "."}/:`, paths.sort().join("\n"), info);
  }
  const { content, seen } = await readPlace(files, place, { vision: info.vision, outputLimit: outputLimit(info) });
  return { label, content: [textPart(`The user has attached ${place.label}:`), ...content], seen };
}
