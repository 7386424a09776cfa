import { openDocument } from "../files/document";
import { locate } from "../files/paths";
import type { Finding } from "../ports/language";
import { clip, plural } from "../util";
import { mayRead } from "./approval";
import type { Run, Turn } from "./turn";

const MAX_ERRORS = 20;

/**
 * Lines of the form path:line: text. Of a file that Read would ask about or deny, nothing is shown but a place outside
 * the workspace. `approved` is a file that has passed the gate.
 */
export async function describeFindings(
  turn: Turn,
  findings: Finding[],
  limit: number,
  approved?: string,
): Promise<string[]> {
  const { files } = turn.workspace;
  const lines: string[] = [];
  let left = 0;
  for (const uri of new Set(findings.map((finding) => finding.uri))) {
    const place = await locate(files, uri).catch(() => undefined);
    const readable = place && (uri === approved || mayRead(turn, place));
    if (!place || (!readable && place.relative !== undefined)) continue;
    const own = findings.filter((finding) => finding.uri === uri);
    const shown = own.slice(0, limit - lines.length);
    left += own.length - shown.length;
    const quotes = readable && shown.some(({ text }) => text === undefined);
    const source = quotes ? (await openDocument(files, place).catch(() => undefined))?.file.text.split("\n") : [];
    for (const { line, text } of shown) {
      const said = text === undefined ? source?.[line]?.trim().slice(0, 200) : clip(text, 2000);
      lines.push(`${place.label}:${line + 1}${readable ? `: ${said ?? ""}` : ""}`);
    }
  }
  return left > 0 ? [...lines, `[${plural(left, "more result")}]`] : lines;
}

/** What the model is told of errors that its edits have caused. Only `settle` waits for the language services. */
export async function newErrors(
  { turn, signal }: Pick<Run, "turn" | "signal">,
  settle: boolean,
): Promise<string | undefined> {
  const findings = (await turn.workspace.language?.newErrors(turn.chatId, { settle, signal })) ?? [];
  const lines = await describeFindings(turn, findings, MAX_ERRORS);
  return lines.length > 0 ? `The editor reports new errors after your edits:\n${lines.join("\n")}` : undefined;
}
