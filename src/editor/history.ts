import * as vscode from "vscode";
import type { ChatEvent } from "../agent/events";
import { Transcript } from "../agent/transcript";
import { toMarkdown } from "../chats/markdown";
import type { StoredChat } from "../chats/store";
import { plainLabel, showError } from "./log";
import { showModal } from "./modal";
import type { OpenChats } from "./open-chats";
import type { Panel } from "./panel/services";

type Item = vscode.QuickPickItem & StoredChat;
type Action = vscode.QuickInputButton & { run(chats: OpenChats, item: Item): Thenable<unknown> };

const SEARCH_FROM_LENGTH = 3;

const ACTIONS: Action[] = [
  {
    tooltip: "Open in Editor Tab",
    iconPath: new vscode.ThemeIcon("link-external"),
    run: (_, { id }) => vscode.commands.executeCommand("askAgent.openInTab", { chatId: id }),
  },
  { tooltip: "Rename", iconPath: new vscode.ThemeIcon("edit"), run: rename },
  {
    tooltip: "Export",
    iconPath: new vscode.ThemeIcon("export"),
    run: async (chats, { id, title }) => exportChat(title, new Transcript(await chats.store.read(id)).main.events),
  },
  { tooltip: "Delete", iconPath: new vscode.ThemeIcon("trash"), run: remove },
];

/** The workspace's chats. Typing filters them by title at once, and adds those whose messages match. */
export async function showHistory(chats: OpenChats, panel: Panel): Promise<void> {
  const dates = new Intl.DateTimeFormat(vscode.env.language, { dateStyle: "medium", timeStyle: "short" });
  const items = (await chats.store.list()).map(
    (chat): Item => ({
      ...chat,
      label: plainLabel(chat.title),
      description: [stateOf(chats, chat.id), dates.format(chat.updated)].filter(Boolean).join(" · "),
      buttons: ACTIONS,
    }),
  );
  const pick = vscode.window.createQuickPick<Item>();
  let search = 0;
  pick.title = "Chat History";
  pick.placeholder = items.length > 0 ? "Search titles and messages" : "This workspace has no chats yet";
  pick.items = items;

  pick.onDidChangeValue(async (words) => {
    const own = ++search;
    pick.busy = words.length >= SEARCH_FROM_LENGTH;
    const found: Item[] = [];
    for (const item of pick.busy ? items : []) {
      const detail = await chats.store.search(item.id, words);
      if (own !== search) return;
      found.push(detail ? { ...item, detail, alwaysShow: true } : item);
    }
    pick.items = found.length > 0 ? found : items;
    pick.busy = false;
  });
  pick.onDidAccept(() => {
    const [item] = pick.selectedItems;
    pick.hide();
    if (item) chats.open(item.id).then((chat) => panel.reveal(chat, { focus: true }), showError);
  });
  pick.onDidTriggerItemButton(({ item, button }) => {
    pick.hide();
    ACTIONS.find((action) => action === button)
      ?.run(chats, item)
      .then(undefined, showError);
  });
  pick.onDidHide(() => {
    search++;
    pick.dispose();
  });
  pick.show();
}

/** Opens the chat as a Markdown document, which the user saves where they like. */
export async function exportChat(title: string, events: ChatEvent[]): Promise<void> {
  const document = await vscode.workspace.openTextDocument({
    language: "markdown",
    content: toMarkdown(title, events),
  });
  await vscode.window.showTextDocument(document);
}

export async function rename(chats: OpenChats, { id, title }: { id: string; title: string }): Promise<void> {
  const name = (await vscode.window.showInputBox({ title: "Rename Chat", value: title }))?.trim();
  if (!name) return;
  await chats.store.rename(id, name);
  for (const chat of chats.all()) if (chat.id === id) chat.title = name;
}

export async function remove(chats: OpenChats, { id, title }: { id: string; title: string }): Promise<void> {
  const detail = `"${title}" and its snapshots will be deleted, so its changes can no longer be undone.`;
  const choice = await showModal("Delete this chat?", detail, { first: "Keep", actions: ["Delete"] });
  if (choice === "Delete") await chats.delete(id);
}

function stateOf(chats: OpenChats, id: string): string | undefined {
  const chat = chats.all().find((chat) => chat.id === id);
  if (chat?.running) return chat.requests.length > 0 ? "waiting" : "running";
  return chat === chats.current ? "current" : undefined;
}
