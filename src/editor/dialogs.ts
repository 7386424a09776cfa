import * as vscode from "vscode";
import type { Chat } from "../chats/chat";
import { answer } from "../chats/compose";
import { visible } from "../permissions/visible";
import type { Answer, Approval } from "../ports/user";
import { brief, within } from "../util";
import { actionOf, dialogFor } from "../view/approvals";
import { plainText, showError } from "./log";
import { DIALOG_LIMITS, showModal } from "./modal";
import type { OpenChats } from "./open-chats";
import type { Panel } from "./panel/services";
import type { Proposals } from "./review/proposals";
import { setting } from "./settings";

/** An approval that comes sooner than this after the question was meant for something else. */
const MOMENT_MS = 600;
/** How long the focus may take to return to the chat when a dialog has closed. */
const FOCUS_RETURN_MS = 1000;

const REVIEW = "Review";
const IN_CHAT = "Answer in Chat";
const CHOICES: Record<string, Answer["choice"]> = { Allow: "allow", "Always Allow": "always", Deny: "deny" };

interface Waiting {
  chat: Chat;
  request: Approval & { id: string };
}

/** What the panel passes to a command. A diff's title bar passes its URI, and a key nothing. */
type Target = { requestId: string; always?: boolean; text?: string } | vscode.Uri | undefined;

/**
 * Brings each approval that a chat waits for before the user, one at a time: in a modal dialog while they watch that
 * chat, and otherwise by a notification, which takes no key that was meant for something else.
 */
export function registerDialogs(
  context: vscode.ExtensionContext,
  { chats, panel, proposals }: { chats: OpenChats; panel: Panel; proposals: Proposals },
): void {
  const { presence } = panel;
  /** The requests that have had their turn, with what takes their notification away. */
  const presented = new Map<string, (() => void) | undefined>();
  /** The request that the keys for Allow and Deny would answer. */
  let underKeys: { id: string | undefined; since: number } = { id: undefined, since: 0 };
  let busy = false;

  const waiting = (): Waiting[] =>
    chats
      .all()
      .flatMap((chat) => chat.requests.flatMap((request) => (request.kind === "approval" ? [{ chat, request }] : [])));
  const find = (id: string | undefined): Waiting | undefined => waiting().find(({ request }) => request.id === id);
  const hasFocus = (chat: Chat): boolean => presence.focused()?.chat === chat && panel.isVisible(chat);
  const isWatched = (chat: Chat): boolean => hasFocus(chat) && !presence.focused()?.writing;

  async function becomesWatched(chat: Chat): Promise<boolean> {
    if (isWatched(chat) || !panel.isVisible(chat)) return isWatched(chat);
    let listener: vscode.Disposable | undefined;
    const watched = new Promise<void>((resolve) => {
      listener = presence.changed.on(() => isWatched(chat) && resolve());
    });
    await within(FOCUS_RETURN_MS, watched);
    listener?.dispose();
    return isWatched(chat);
  }

  async function openDiff({ request }: Waiting): Promise<void> {
    if (!presented.has(request.id)) presented.set(request.id, undefined);
    if (request.proposals.length > 0) await proposals.open(request.id, request.proposals);
    if (!find(request.id)) await proposals.close(request.id);
  }

  async function showInChat(item: Waiting): Promise<void> {
    await openDiff(item);
    await panel.reveal(item.chat, { focus: true });
  }

  /** Only a notification of progress can be taken away again, and it stays while the user is not there. */
  function notify({ chat, request }: Waiting): void {
    const link = `command:askAgent.answerInChat?${encodeURIComponent(JSON.stringify([{ requestId: request.id }]))}`;
    const news = plainText(`"${visible(brief(chat.title, 40))}" waits for your approval to ${actionOf(request)}.`);
    const options = { location: vscode.ProgressLocation.Notification, title: `${news} [Show](${link})` };
    const answered = new Promise<void>((resolve) => presented.set(request.id, resolve));
    void vscode.window.withProgress(options, () => answered);
  }

  async function askInDialog({ chat, request }: Waiting): Promise<void> {
    const { message, detail, offersAllow } = dialogFor(request, DIALOG_LIMITS);
    const actions = offersAllow ? ["Allow", ...(request.always ? ["Always Allow"] : [])] : [];
    const opened = Date.now();
    const pressed = await showModal(message, detail, { first: REVIEW, actions, last: IN_CHAT, close: "Deny" });
    const hasty = Date.now() - opened < MOMENT_MS;
    const choice = CHOICES[pressed ?? "Deny"];
    if (hasty && choice && choice !== "deny" && find(request.id)) return askInDialog({ chat, request });
    if (choice) await chat.answer(request.id, { choice });
    // The editor does not always give the focus back to a webview.
    if (chats.all().includes(chat)) await panel.reveal(chat, { focus: true });
  }

  async function present(item: Waiting): Promise<void> {
    const { chat, request } = item;
    presented.set(request.id, undefined);
    if ((await becomesWatched(chat)) && find(request.id)) await openDiff(item).catch(showError);
    else if (find(request.id)) return notify(item);
    if (setting("approvals") === "chat") return;
    const watched = await becomesWatched(chat);
    if (find(request.id)) await (watched ? askInDialog(item) : notify(item));
  }

  function aimKeys(): void {
    const chat = presence.focused()?.chat;
    const first = chat && hasFocus(chat) ? chat.requests[0] : undefined;
    const id = first?.kind === "approval" ? first.id : undefined;
    if (id === underKeys.id) return;
    underKeys = { id, since: Date.now() };
    void vscode.commands.executeCommand("setContext", "askAgent.approvalInFocus", id !== undefined);
  }

  function update(): void {
    aimKeys();
    for (const [id, dismiss] of presented) {
      if (find(id)) continue;
      presented.delete(id);
      dismiss?.();
      proposals.close(id).catch(showError);
    }
    const next = waiting().find(({ request }) => !presented.has(request.id));
    if (busy || !next) return;
    busy = true;
    present(next)
      .catch(showError)
      .finally(() => {
        busy = false;
        update();
      });
  }

  function requestOf(target: Target): string | undefined {
    if (target instanceof vscode.Uri) return proposals.requestOf(target);
    if (target?.requestId) return target.requestId;
    if (!underKeys.id) return proposals.requestOf();
    // A key that is held down must not answer the next request too.
    return Date.now() - underKeys.since < MOMENT_MS ? undefined : underKeys.id;
  }

  const command = (
    name: string,
    run: (item: Waiting, options: { always?: boolean; text?: string }) => Promise<void>,
  ): vscode.Disposable =>
    vscode.commands.registerCommand(name, (target: Target) => {
      const item = find(requestOf(target));
      return item && run(item, target && "requestId" in target ? target : {});
    });

  context.subscriptions.push(
    chats.changed.on(update),
    presence.changed.on(aimKeys),
    command("askAgent.allow", ({ chat, request }, { always }) =>
      chat.answer(request.id, { choice: always ? "always" : "allow" }),
    ),
    command("askAgent.deny", ({ chat, request }, { text }) => answer(chat, request.id, { choice: "deny", text })),
    command("askAgent.showRequest", openDiff),
    command("askAgent.answerInChat", showInChat),
  );
}
