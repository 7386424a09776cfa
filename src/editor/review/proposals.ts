import * as vscode from "vscode";
import type { Proposal } from "../../ports/user";
import { plural } from "../../util";
import { MemoryFiles } from "./memory-files";

const CURRENT = "ask-agent-current";
const PROPOSED = "ask-agent-proposal";

export interface Proposals {
  /** Shows the diff and leaves the focus where it is. Calling it again brings the diff back, with the user's changes. */
  open(requestId: string, proposals: Proposal[]): Promise<void>;
  /** The texts that the user has changed, saved or not, by the URI of the file that they are for. */
  edited(requestId: string): Promise<Record<string, string>>;
  close(requestId: string): Promise<void>;
  /** The request that a side of a diff belongs to, or else that of the active tab. */
  requestOf(uri?: vscode.Uri): string | undefined;
}

interface Sides {
  proposal: Proposal;
  left: vscode.Uri;
  right: vscode.Uri;
}

export function registerProposals(context: vscode.ExtensionContext): Proposals {
  const files = new MemoryFiles();
  const shown = new Map<string, { sides: Sides[]; opening: PromiseLike<unknown> }>();
  context.subscriptions.push(
    vscode.workspace.registerFileSystemProvider(CURRENT, files, { isCaseSensitive: true, isReadonly: true }),
    vscode.workspace.registerFileSystemProvider(PROPOSED, files, { isCaseSensitive: true }),
  );
  // A reload restores the tabs of requests that it has ended.
  void closeTabs((uri) => uri.scheme === PROPOSED);

  function create(requestId: string, proposal: Proposal): Sides {
    const right = vscode.Uri.from({
      scheme: PROPOSED,
      path: vscode.Uri.parse(proposal.place.uri).path,
      query: requestId,
    });
    const left = right.with({ scheme: CURRENT });
    files.set(left, withMark(proposal.before ?? ""));
    files.set(right, withMark(proposal.after));
    return { proposal, left, right };
  }

  return {
    async open(requestId, proposals) {
      const sides = shown.get(requestId)?.sides ?? proposals.map((proposal) => create(requestId, proposal));
      const opening = show(sides);
      shown.set(requestId, { sides, opening });
      await opening;
    },

    async edited(requestId) {
      const edited: Record<string, string> = {};
      for (const { proposal, right } of shown.get(requestId)?.sides ?? []) {
        const text = openDocument(right)?.getText() ?? new TextDecoder().decode(files.readFile(right));
        // The editor gives all lines of a document the same end, which is no change by the user.
        if (text.replace(/\r\n?/g, "\n") !== proposal.after.replace(/\r\n?/g, "\n")) edited[proposal.place.uri] = text;
      }
      return edited;
    },

    async close(requestId) {
      const request = shown.get(requestId);
      if (!request) return;
      shown.delete(requestId);
      await Promise.allSettled([request.opening]);
      // Closing a changed document would ask whether to save it.
      for (const { right } of request.sides) if (openDocument(right)?.isDirty) await openDocument(right)?.save();
      await closeTabs((uri) => uri.scheme === PROPOSED && uri.query === requestId);
      for (const { left, right } of request.sides) for (const uri of [left, right]) files.delete(uri);
    },

    requestOf(uri) {
      const active = vscode.window.tabGroups.activeTabGroup.activeTab;
      return [uri, ...(active ? urisOf(active) : [])].find((side) => side?.scheme === PROPOSED)?.query;
    },
  };
}

/** A byte order mark makes the editor read UTF-8 whatever `files.encoding` says. */
function withMark(text: string): Uint8Array {
  return Buffer.from(`\ufeff${text}`);
}

function openDocument(uri: vscode.Uri): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
}

async function show(sides: Sides[]): Promise<void> {
  const [first] = sides;
  if (!first) return;
  if (sides.length === 1) {
    const title = `${first.proposal.place.label} (Proposed)`;
    await vscode.commands.executeCommand("vscode.diff", first.left, first.right, title, {
      preserveFocus: true,
      preview: false,
    });
    return;
  }
  const rows = sides.map(({ proposal, left, right }) => [vscode.Uri.parse(proposal.place.uri), left, right]);
  await vscode.commands.executeCommand("vscode.changes", `Proposed: ${plural(sides.length, "file")}`, rows);
}

function urisOf({ input }: vscode.Tab): vscode.Uri[] {
  if (input instanceof vscode.TabInputTextDiff) return [input.modified];
  return input instanceof vscode.TabInputText ? [input.uri] : [];
}

async function closeTabs(matches: (uri: vscode.Uri) => boolean): Promise<void> {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter((tab) => urisOf(tab).some(matches));
  if (tabs.length > 0) await vscode.window.tabGroups.close(tabs, true);
}
