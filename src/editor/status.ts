import * as vscode from "vscode";
import type { AgentEvent, EndReason } from "../agent/events";
import type { Chat } from "../chats/chat";
import { log, plainText, showError } from "./log";
import type { OpenChats } from "./open-chats";
import type { Panel } from "./panel/services";

const ENDINGS: Partial<Record<EndReason, string>> = { done: "has finished", error: "has failed" };

/** Tells the user of chats that they are not looking at: in the status bar, on the view's badge and by notification. */
export function registerStatus(context: vscode.ExtensionContext, chats: OpenChats, panel: Panel): void {
  const item = vscode.window.createStatusBarItem("askAgent.status", vscode.StatusBarAlignment.Right, 100);
  item.name = "Ask Agent";
  item.command = "askAgent.showBusyChat";
  let summary = "";

  function update(): void {
    const busy = chats.all().filter((chat) => chat.running);
    const waiting = busy.filter((chat) => chat.requests.length > 0).length;
    const counts = [busy.length > waiting && `${busy.length - waiting} running`, waiting && `${waiting} waiting`];
    const next = counts.filter(Boolean).join(", ");
    if (next === summary) return;
    summary = next;
    panel.setBadge(busy.length, summary);
    item.text = `$(${waiting ? "bell-dot" : "pulse"}) Ask Agent: ${summary}`;
    item.backgroundColor = waiting ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    if (summary) item.show();
    else item.hide();
  }

  async function notify(chat: Chat, news: string): Promise<void> {
    if (panel.isVisible(chat)) return;
    if (!(await vscode.window.showInformationMessage(plainText(`"${chat.title}" ${news}.`), "Show"))) return;
    await chats.open(chat.id).then((open) => panel.reveal(open, { focus: true }), showError);
  }

  function watch(chat: Chat): void {
    const told = new Set<string>();
    const once = (key: string, tell: () => unknown): void => {
      if (!told.has(key)) tell();
      told.add(key);
    };
    chat.changed.on(() => {
      if (chat.saveError) once(chat.saveError, () => showError(chat.saveError));
      // An approval has its dialog, or a notification of its own.
      for (const { id, kind } of chat.requests)
        if (kind !== "approval") once(id, () => notify(chat, "needs an answer"));
    });
    chat.transcript.updates.on((event) => {
      record(event);
      if (event.type !== "result" || event.reason === "stopped") return;
      void notify(chat, ENDINGS[event.reason] ?? "has stopped early");
    });
  }

  context.subscriptions.push(
    item,
    chats.changed.on(update),
    chats.each(watch),
    vscode.commands.registerCommand("askAgent.showBusyChat", () => {
      const all = chats.all();
      const chat = all.find((chat) => chat.requests.length > 0) ?? all.find((chat) => chat.running) ?? chats.current;
      return panel.reveal(chat, { focus: true });
    }),
  );
}

function record(event: AgentEvent): void {
  if (event.type === "start") log.info(`Chat ${event.chatId}: ${event.model}, window of ${event.contextWindow} tokens`);
  else if (event.type === "tool_result") log.info(`${event.name}: ${event.status} in ${event.ms} ms`);
  else if (event.type === "retry") log.warn(`Attempt ${event.attempt} failed: ${event.message}`);
  else if (event.type === "error") log.error(event.message);
  else if (event.type === "result")
    log.info(`Ended (${event.reason}) after ${event.turns} requests and ${event.ms} ms`);
}
