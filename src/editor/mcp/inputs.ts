import * as vscode from "vscode";
import { visible } from "../../permissions/visible";
import { inputOf, inputVariables, type ServerEntry } from "../../runtime/mcp-entries";
import { plainText } from "../log";

/** Undefined if the user cancels. */
export async function askInputs(entry: ServerEntry): Promise<Record<string, string> | undefined> {
  const answers: Record<string, string> = {};
  for (const variable of inputVariables(entry)) {
    const { description, choices, password, default: value } = inputOf(entry, variable);
    const shared = { title: `MCP server ${visible(entry.name)}`, ignoreFocusOut: true };
    const prompt = plainText(description);
    const answer = choices
      ? (await vscode.window.showQuickPick(choices, { ...shared, placeHolder: prompt }))?.value
      : await vscode.window.showInputBox({ ...shared, prompt, password, value });
    if (answer === undefined) return undefined;
    answers[variable] = answer;
  }
  return answers;
}
