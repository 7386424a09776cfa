import { diskPath } from "../files/paths";
import type { Files } from "../ports/files";
import {
  definitionOf,
  describeEntry,
  inputOf,
  inputVariables,
  readEntries,
  type ServerEntry,
  type ServerList,
} from "../runtime/mcp-entries";
import { jsonByLine, messageOf } from "../util";
import { type Ask, isYes, numbered } from "./questions";
import type { Screen } from "./screen";
import type { StoredList } from "./state";

interface Approver {
  screen: Screen;
  ask: Ask | undefined;
  /** "approved" or "ignored", and the fingerprint of a definition. */
  decisions: StoredList;
}

/** The definitions of the MCP servers that may start: the user's own, and those of the project that are approved. */
export async function chooseServers(
  files: Files,
  own: ServerList[],
  approver: Approver,
): Promise<Record<string, unknown>> {
  const { screen } = approver;
  const { entries, problems } = await readEntries(files, own);
  for (const { file, message } of problems) screen.say(`${diskPath(file)} is not used. ${message}`);
  const ready: [string, unknown][] = [];
  for (const entry of entries) {
    try {
      // Before approval too, so that nobody is asked about a definition that cannot start.
      definitionOf(entry, {});
      if (entry.file && !(await approved(entry, entry.file, approver))) continue;
      ready.push([entry.name, definitionOf(entry, await askInputs(entry, approver))]);
    } catch (error) {
      if (error instanceof DOMException && error.name === "AbortError") throw error;
      screen.say(`The MCP server ${entry.name} is not started. ${messageOf(error)}`);
    }
  }
  return Object.fromEntries(ready);
}

async function approved(entry: ServerEntry, file: string, { screen, ask, decisions }: Approver): Promise<boolean> {
  const [yes, never] = [`approved ${entry.fingerprint}`, `ignored ${entry.fingerprint}`];
  const decided = decisions.list().findLast((decision) => decision === yes || decision === never);
  if (decided) return decided === yes;
  if (!ask) throw new Error("The project defines it. To approve it, run ask-agent at a terminal, without -p.");
  screen.say(
    describeEntry(entry, `${JSON.stringify(entry.name)}: ${jsonByLine(entry.written)}`, diskPath(file) ?? file),
  );
  const typed = await ask("Start this MCP server, now and later? [y]es, [N]ot now, ne[v]er: ");
  if (isYes(typed)) await decisions.add([yes]);
  if (/^(v|never)$/i.test(typed)) await decisions.add([never]);
  return isYes(typed);
}

/** There is no keychain here, so the answers are not stored. */
async function askInputs(entry: ServerEntry, { screen, ask }: Approver): Promise<Record<string, string>> {
  const answers: Record<string, string> = {};
  for (const variable of inputVariables(entry)) {
    const { description, choices, password, default: usual } = inputOf(entry, variable);
    if (!ask) throw new Error(`It needs \${${variable}}, and nobody can be asked.`);
    screen.say(
      `MCP server ${entry.name}: ${description}\n${numbered(choices?.map(({ label }) => label) ?? [])}`.trimEnd(),
    );
    const typed = await ask("Your answer: ", password);
    const answer = typed && choices ? choices[Number(typed) - 1]?.value : typed || usual;
    if (!answer) throw new Error(`It needs \${${variable}}.`);
    answers[variable] = answer;
  }
  return answers;
}
