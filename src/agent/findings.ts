import { openDocument } from "../changes/text/document";
import { locate } from "../changes/text/paths";
import type { Finding } from "../ports/language";
import { clip, plural } from "../util";
import { mayRead } from "./approval";
import type { Run, Session } from "./session";

const MAX_ERRORS = 20;

/**
 * Lines of the form path:line: text. Of a file that Read would ask about or deny, nothing is shown but a place outside
 * the workspace. `approved` is a file that has passed the gate.
 */
export async function describeFindings(
  session: Session,
  findings: Finding[],
  limit: number,
  approved?: string,
): Promise<string[]> {
  const { files } = session.host;
  const lines: string[] = [];
  let left = 0;
  for (const uri of new Set(findings.map((finding) => finding.uri))) {
    const place = await locate(files, uri).catch(() => undefined);
    const readable = place && (uri === approved || mayRead(session, place));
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
  { session, signal }: Pick<Run, "session" | "signal">,
  settle: boolean,
): Promise<string | undefined> {
  const findings = (await session.host.language?.newErrors(session.chatId, { settle, signal })) ?? [];
  const lines = await describeFindings(session, findings, MAX_ERRORS);
  return lines.length > 0 ? `The editor reports new errors after your edits:\n${lines.join("\n")}` : undefined;
}
