import { visible } from "../permissions/visible";
import type { Approval } from "../ports/user";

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
    files: proposals.map(({ place, before }) => visible(`${place.label}${before === undefined ? " (new)" : ""}`)),
    detail: visible(detail || calls.map((call) => call.subject).join("\n")),
  };
}

/** A dialog does not scroll on every platform, so anything larger can only be approved where all of it shows. */
export function fitsDialog(text: string): boolean {
  return text.length <= 1000 && text.split("\n").length <= 16;
}
