import * as vscode from "vscode";
import type { Chat } from "../../chats/chat";
import { waitingIn } from "../../chats/compose";
import type { Services } from "./services";
import { ChatView } from "./view";

/** Shows each waiting plan as a document of its own, until it is answered. Gives the function that opens one. */
export function registerPlans(
  services: Services,
  placeFor: (chat: Chat) => vscode.ViewColumn | undefined,
): Services["openPlan"] {
  const { context, chats } = services;
  const documents = new Map<string, vscode.WebviewPanel>();
  const offered = new Set<string>();

  function open(chat: Chat, id: string, preserveFocus = false): void {
    documents.get(id)?.reveal();
    if (documents.has(id)) return;
    const place = { viewColumn: placeFor(chat) ?? vscode.ViewColumn.Active, preserveFocus };
    const options = { retainContextWhenHidden: true, enableFindWidget: true };
    const frame = vscode.window.createWebviewPanel("askAgent.plan", `Plan: ${chat.title}`, place, options);
    const view = new ChatView(services, frame, chat, id);
    documents.set(id, frame);
    frame.iconPath = vscode.Uri.joinPath(context.extensionUri, "media", "icon.png");
    frame.onDidChangeViewState(() => view.visibilityChanged());
    frame.onDidDispose(() => documents.delete(id));
  }

  function update(): void {
    const waiting = chats.all().flatMap((chat) => waitingIn(chat).map(({ id, kind }) => ({ chat, id, kind })));
    for (const [id, frame] of documents) if (!waiting.some((request) => request.id === id)) frame.dispose();
    for (const { chat, id, kind } of waiting) {
      if (kind !== "plan" || !chat.running || offered.has(id) || !placeFor(chat)) continue;
      offered.add(id);
      open(chat, id, true);
    }
  }

  context.subscriptions.push(chats.changed.on(update));
  return open;
}
