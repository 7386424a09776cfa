import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { Chat } from "../chats/chat";
import { visible } from "../permissions/visible";
import type { Answer, Approval } from "../ports/user";
import { plural } from "../util";
import { fitsDialog, whatIsAsked } from "../view/approvals";
import { showError } from "./log";
import type { OpenChats } from "./open-chats";
import type { Panel } from "./panel/services";
import type { Proposals } from "./review/proposals";

/** How long the user must have paused before a dialog may take the keyboard. */
const TYPING_PAUSE_MS = 1500;

/** Enter and Space press the first button, so it must be one that decides nothing. */
const REVIEW = { title: "Review" };
const ALLOW = { title: "Allow" };
const ALWAYS = { title: "Always Allow" };
const DENY = { title: "Deny", isCloseAffordance: true };

interface Waiting {
  chat: Chat;
  request: Approval & { id: string };
}

/** What the panel passes to a command. A diff's title bar passes its URI. */
type Target = { requestId: string; always?: boolean; text?: string } | vscode.Uri | undefined;

/** Shows each approval that a chat waits for in a modal dialog, one at a time. */
export function registerDialogs(
  context: vscode.ExtensionContext,
  { chats, panel, proposals }: { chats: OpenChats; panel: Panel; proposals: Proposals },
): void {
  const shown = new Set<string>();
  let busy = false;
  let lastKey = 0;

  const waiting = (): Waiting[] =>
    chats
      .all()
      .flatMap((chat) => chat.requests.flatMap((request) => (request.kind === "approval" ? [{ chat, request }] : [])));
  const find = (id: string | undefined): Waiting | undefined => waiting().find(({ request }) => request.id === id);
  const typed = (stillTyping = true): void => {
    lastKey = stillTyping ? Date.now() : 0;
  };

  const answer = ({ chat, request }: Waiting, given: Answer): Promise<void> => chat.answer(request.id, given);

  async function openDiff({ request }: Waiting): Promise<void> {
    shown.add(request.id);
    if (request.proposals.length > 0) await proposals.open(request.id, request.proposals);
    if (!find(request.id)) await proposals.close(request.id);
  }

  async function pause(): Promise<void> {
    while (Date.now() < lastKey + TYPING_PAUSE_MS) await sleep(lastKey + TYPING_PAUSE_MS - Date.now());
  }

  async function present(item: Waiting): Promise<void> {
    await pause();
    if (!find(item.request.id)) return;
    await openDiff(item).catch(showError);
    await pause();
    if (!find(item.request.id)) return;
    const { message, detail, buttons } = dialogFor(item, item.chat !== chats.current);
    const choice = await vscode.window.showWarningMessage(message, { modal: true, detail }, ...buttons);
    if (!find(item.request.id)) return;
    // The focus goes back to where it was. If the diff now stands there, the next keys would change the proposal.
    if (choice === REVIEW) await panel.reveal(item.chat, { focus: proposals.requestOf() === item.request.id });
    else await answer(item, { choice: choice === ALLOW ? "allow" : choice === ALWAYS ? "always" : "deny" });
  }

  function update(): void {
    for (const id of shown) {
      if (!find(id) && shown.delete(id)) void Promise.resolve(proposals.close(id)).catch(showError);
    }
    const next = waiting().find(({ request }) => !shown.has(request.id));
    if (busy || !next) return;
    busy = true;
    present(next)
      .catch(showError)
      .finally(() => {
        busy = false;
        update();
      });
  }

  const command = (
    name: string,
    run: (item: Waiting, options: { always?: boolean; text?: string }) => Promise<void>,
  ): vscode.Disposable =>
    vscode.commands.registerCommand(name, (target: Target) => {
      const fromPanel = target && "requestId" in target ? target : undefined;
      const item = find(fromPanel?.requestId ?? proposals.requestOf(target instanceof vscode.Uri ? target : undefined));
      return item && run(item, fromPanel ?? {});
    });

  context.subscriptions.push(
    chats.changed.on(update),
    panel.typing.on(typed),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (document.isDirty && document === vscode.window.activeTextEditor?.document) typed();
    }),
    vscode.window.onDidChangeTextEditorSelection(({ kind }) => {
      if (kind === vscode.TextEditorSelectionChangeKind.Keyboard) typed();
    }),
    command("askAgent.allow", (item, { always }) => answer(item, { choice: always ? "always" : "allow" })),
    command("askAgent.deny", (item, { text }) => answer(item, { choice: "deny", text })),
    command("askAgent.showRequest", openDiff),
  );
}

function dialogFor(
  { chat, request }: Waiting,
  nameChat: boolean,
): { message: string; detail: string; buttons: vscode.MessageItem[] } {
  const { reason, always } = request;
  const { name, isCommand, files, detail: asked } = whatIsAsked(request);
  const what = files.join("\n") || asked;
  const fits = fitsDialog(what);
  const action =
    files.length > 0 ? `change ${plural(files.length, "file")}` : isCommand ? "run a command" : `use ${name}`;
  const detail = [
    fits ? what : "This is too long to show here. Choose Review to read all of it.",
    visible(reason),
    fits && always && visible(always),
    nameChat && `Chat: ${visible(chat.title)}`,
  ];
  return {
    message: `Allow Ask Agent to ${action}?`,
    detail: detail.filter(Boolean).join("\n\n"),
    buttons: [REVIEW, ...(fits ? [ALLOW] : []), ...(fits && always ? [ALWAYS] : []), DENY],
  };
}
