import * as vscode from "vscode";
import type { Chat } from "../chats/chat";
import { exportChat, remove, rename, showHistory } from "./history";
import { log } from "./log";
import type { OpenChats } from "./open-chats";
import type { Panel } from "./panel/services";

/** The commands that act on a whole chat: the one that `Panel.chatOf` gives. */
export function registerCommands(context: vscode.ExtensionContext, chats: OpenChats, panel: Panel): void {
  const stored = (chat: Chat): Chat => {
    if (!chat.transcript.main.last("user")) throw new Error("This chat has no messages yet.");
    return chat;
  };
  const commands: Record<string, (chat: Chat) => unknown> = {
    newChat: () => panel.reveal(chats.create(), { focus: true }),
    // From the palette, Stop must reach a chat that runs out of sight too.
    stop: (chat) => Promise.all((chat.running ? [chat] : chats.all()).map((chat) => chat.stop())),
    showHistory: () => showHistory(chats, panel),
    exportChat: (chat) => exportChat(chat.title, stored(chat).transcript.main.events),
    renameChat: (chat) => rename(chats, stored(chat)),
    deleteChat: (chat) => remove(chats, stored(chat)),
    showLog: () => log.show(),
  };
  for (const [name, run] of Object.entries(commands)) {
    const handler = (target?: { chatId?: string }): unknown => run(panel.chatOf(target));
    context.subscriptions.push(vscode.commands.registerCommand(`askAgent.${name}`, handler));
  }
}
