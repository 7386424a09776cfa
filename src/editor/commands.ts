import * as vscode from "vscode";
import { raisedLimit, spendsIn, total } from "../agent/cost";
import type { Chat } from "../chats/chat";
import { exportChat, remove, rename, showHistory } from "./history";
import { log } from "./log";
import type { OpenChats } from "./open-chats";
import type { Panel } from "./panel/services";
import { openSettings, saveSetting } from "./settings";

/** A view's title menu tells a command nothing of where it was chosen, so the sidebar's has commands of its own. */
const IN_SIDEBAR_MENU = ["newChat", "exportChat", "renameChat", "deleteChat"];

/** The commands that act on a whole chat: the one that `Panel.chatOf` gives. */
export function registerCommands(context: vscode.ExtensionContext, chats: OpenChats, panel: Panel): void {
  const stored = (chat: Chat): Chat => {
    if (!chat.transcript.main.last("user")) throw new Error("This chat has no messages yet.");
    return chat;
  };
  const commands: Record<string, (chat: Chat) => unknown> = {
    newChat: (chat) => panel.reveal(panel.replace(chat), { focus: true }),
    // From the palette, Stop must reach a chat that runs out of sight too.
    stop(chat) {
      const meant = chat.running ? [chat] : chats.all().filter((other) => !panel.isVisible(other));
      return Promise.all(meant.map((one) => one.stop()));
    },
    showHistory: () => showHistory(chats, panel),
    exportChat: (chat) => exportChat(chat.title, stored(chat).transcript.main.events),
    renameChat: (chat) => rename(chats, stored(chat)),
    deleteChat: (chat) => remove(chats, stored(chat)),
    async raiseCostLimit(chat) {
      const { maxCostUsd } = chat.settings;
      const spent = total(spendsIn(chat.transcript.events)).cost.usd;
      if (maxCostUsd > 0 && spent >= maxCostUsd) await saveSetting("maxCostUsd", raisedLimit(maxCostUsd, spent));
      void chat.retry();
    },
    showLog: () => log.show(),
    async getStarted() {
      const open = (): Thenable<void> =>
        vscode.commands.executeCommand("workbench.action.openWalkthrough", `${context.extension.id}#start`);
      // The editor reads the extensions' walkthroughs only at the first call, which in a new profile shows its own.
      await open();
      await open();
    },
  };
  const register = (name: string, handler: (target?: { chatId?: string }) => unknown): void => {
    context.subscriptions.push(vscode.commands.registerCommand(`askAgent.${name}`, handler));
  };
  register("openSettings", (name: unknown) => openSettings(typeof name === "string" ? name : ""));
  for (const [name, run] of Object.entries(commands)) {
    register(name, (target) => run(panel.chatOf(target)));
    if (IN_SIDEBAR_MENU.includes(name)) register(`sidebar.${name}`, () => run(chats.current));
  }
}
