import { posix } from "node:path";
import * as vscode from "vscode";
import { withNewlines } from "../../files/edits";
import { isNotebook } from "../../files/notebook";
import { visible } from "../../permissions/visible";
import type { Proposal } from "../../ports/user";
import { allTabs, loadedDocument } from "../files/open";
import { MemoryFiles } from "./memory-files";
import { closeTabs, followActiveTab, isChangesTab } from "./tabs";

const CURRENT = "ask-agent-current";
const PROPOSED = "ask-agent-proposal";
const TITLE = "Proposed Changes";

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

interface Shown {
  sides: Sides[];
  /** Of the tab, where there are several files. */
  title: string;
  opening?: Promise<void>;
}

export function registerProposals(context: vscode.ExtensionContext): Proposals {
  const files = new MemoryFiles();
  const shown = new Map<string, Shown>();
  context.subscriptions.push(
    vscode.workspace.registerFileSystemProvider(CURRENT, files, { isCaseSensitive: true, isReadonly: true }),
    vscode.workspace.registerFileSystemProvider(PROPOSED, files, { isCaseSensitive: true }),
    followActiveTab("askAgent.proposalsActive", (tab) => isChangesTab(tab, TITLE)),
  );
  // A reload brings back the tabs of the requests that it has ended.
  void closeTabs((tab) => proposalIn(tab) !== undefined || isChangesTab(tab, TITLE));

  function create(requestId: string, proposals: Proposal[]): Shown {
    const sides = proposals.map((proposal) => {
      // A notebook is proposed as the text of its cells, which the notebook editor could not read.
      const path = vscode.Uri.parse(proposal.place.uri).path + (isNotebook(proposal.place.uri) ? ".txt" : "");
      const right = vscode.Uri.from({ scheme: PROPOSED, path: posix.join("/", path), query: requestId });
      const left = right.with({ scheme: CURRENT });
      files.set(left, withMark(proposal.before ?? ""));
      files.set(right, withMark(proposal.after));
      return { proposal, left, right };
    });
    let title = TITLE;
    for (let number = 2; [...shown.values()].some((other) => other.title === title); number++)
      title = `${TITLE} ${number}`;
    return { sides, title };
  }

  function requestIn(tab: vscode.Tab | undefined): string | undefined {
    const several = [...shown].find(([, { title }]) => tab?.label.replace(/ [(（].*/, "") === title);
    return tab && isChangesTab(tab, TITLE) ? several?.[0] : proposalIn(tab)?.query;
  }

  return {
    async open(requestId, proposals) {
      const request = shown.get(requestId) ?? create(requestId, proposals);
      shown.set(requestId, request);
      const open = allTabs().find((tab) => requestIn(tab) === requestId);
      request.opening = show(request, open);
      await request.opening;
    },

    async edited(requestId) {
      const edited: Record<string, string> = {};
      for (const { proposal, right } of shown.get(requestId)?.sides ?? []) {
        const text = withNewlines(
          loadedDocument(right.toString())?.getText() ?? new TextDecoder().decode(files.readFile(right)),
        );
        if (text !== withNewlines(proposal.after)) edited[proposal.place.uri] = text;
      }
      return edited;
    },

    async close(requestId) {
      const request = shown.get(requestId);
      if (!request) return;
      await Promise.allSettled([request.opening]);
      await save(request.sides);
      await closeTabs((tab) => requestIn(tab) === requestId);
      shown.delete(requestId);
      for (const { left, right } of request.sides) for (const uri of [left, right]) files.delete(uri);
    },

    requestOf: (uri) =>
      uri?.scheme === PROPOSED ? uri.query : requestIn(vscode.window.tabGroups.activeTabGroup.activeTab),
  };
}

/** A byte order mark makes the editor read UTF-8 whatever `files.encoding` says. */
function withMark(text: string): Uint8Array {
  return Buffer.from(`\ufeff${text}`);
}

/** Closing a changed document would ask whether to save it. */
async function save(sides: Sides[]): Promise<void> {
  for (const { right } of sides) {
    const document = loadedDocument(right.toString());
    if (document?.isDirty) await document.save();
  }
}

function proposalIn(tab: vscode.Tab | undefined): vscode.Uri | undefined {
  const input = tab?.input;
  const uri =
    input instanceof vscode.TabInputTextDiff
      ? input.modified
      : input instanceof vscode.TabInputText
        ? input.uri
        : undefined;
  return uri?.scheme === PROPOSED ? uri : undefined;
}

async function show({ sides, title }: Shown, open: vscode.Tab | undefined): Promise<void> {
  const { executeCommand } = vscode.commands;
  const [first] = sides;
  if (first && sides.length === 1) {
    const options = {
      viewColumn: open?.group.viewColumn ?? vscode.ViewColumn.Active,
      preserveFocus: true,
      preview: false,
    };
    await executeCommand(
      "vscode.diff",
      first.left,
      first.right,
      `${visible(first.proposal.place.label)} (Proposed)`,
      options,
    );
    return;
  }
  if (open?.isActive) return;
  // The API cannot bring such a tab to the front.
  if (open) {
    await save(sides);
    await vscode.window.tabGroups.close(open, true);
  }
  await executeCommand(
    "vscode.changes",
    title,
    sides.map(({ proposal, left, right }) => [vscode.Uri.parse(proposal.place.uri), left, right]),
  );
  // This command always takes the focus, and a stray key must not land in a proposal.
  await executeCommand("askAgent.chat.focus");
}
