import * as vscode from "vscode";
import type { Browser } from "../mcp/credentials";

export const editorBrowser: Required<Browser> = {
  async open(url) {
    // A Uri would be decoded and encoded again, which breaks the addresses within its query.
    if (!(await vscode.env.openExternal(url as unknown as vscode.Uri))) throw new Error("The page was not opened.");
  },
  reach: async (url) => (await vscode.env.asExternalUri(vscode.Uri.parse(url))).toString(true),
};
