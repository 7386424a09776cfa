import * as vscode from "vscode";
import type { Chat } from "../../chats/chat";
import type { Mention } from "../../protocol";
import { Emitter } from "../../util";
import { showError } from "../log";
import type { Mcp } from "../mcp";
import type { Models } from "../models";
import type { OpenChats } from "../open-chats";
import { ActiveEditor } from "./active";
import { registerEntries } from "./entries";
import { feedOf } from "./feed";
import { ChatView, type Services } from "./view";

const SIDEBAR = "askAgent.chat";
const TAB = "askAgent.tab";

export interface Panel {
  /** Shows the chat in its editor tab if it has one, and else in the sidebar. `mentions` join the draft. */
  reveal(chat: Chat, options: { focus: boolean; mentions?: Mention[] }): Promise<void>;
  isVisible(chat: Chat): boolean;
  /** Fires when the sidebar comes into view, and when it turns to another chat. */
  shown: Emitter;
  /** Fires true for each key in any of the panel's text fields, and false when the text is sent. */
  typing: Emitter<boolean>;
  setBadge(count: number, tooltip: string): void;
}

export function registerPanel(
  context: vscode.ExtensionContext,
  parts: { chats: OpenChats; models: Models; mcp: Mcp },
): Panel {
  const { chats } = parts;
  const services: Services = { ...parts, context, typing: new Emitter(), active: new ActiveEditor(context, chats) };
  const tabs = new Map<Chat, { tab: vscode.WebviewPanel; view: ChatView }>();
  let sidebar: { frame: vscode.WebviewView; view: ChatView } | undefined;
  /** Mentions for a sidebar that has been asked to open, and has not yet. */
  const unplaced: Mention[] = [];
  const shown = new Emitter();
  let badge: vscode.ViewBadge | undefined;

  function resolveWebviewView(frame: vscode.WebviewView): void {
    const view = new ChatView(services, frame, chats.current);
    sidebar = { frame, view };
    frame.badge = badge;
    if (unplaced.length > 0) view.compose(unplaced.splice(0));
    shown.fire();
    frame.onDidChangeVisibility(() => {
      view.visibilityChanged();
      if (frame.visible) shown.fire();
    });
    frame.onDidDispose(() => {
      sidebar = undefined;
    });
  }

  function fillTab(tab: vscode.WebviewPanel, chat: Chat): void {
    const view = new ChatView(services, tab, chat);
    const hold = chats.hold(chat);
    tabs.set(chat, { tab, view });
    tab.title = chat.title;
    tab.iconPath = vscode.Uri.joinPath(context.extensionUri, "media", "icon.png");
    tab.onDidChangeViewState(() => view.visibilityChanged());
    tab.onDidDispose(() => {
      tabs.delete(chat);
      hold.dispose();
    });
  }

  async function openInTab(target?: { chatId?: string }): Promise<void> {
    const chat = target?.chatId ? await chats.open(target.chatId) : chats.current;
    if (tabs.has(chat)) return tabs.get(chat)?.tab.reveal();
    const options = { retainContextWhenHidden: true };
    fillTab(vscode.window.createWebviewPanel(TAB, chat.title, vscode.ViewColumn.Active, options), chat);
    if (chat === chats.current) chats.create();
  }

  async function deserializeWebviewPanel(
    tab: vscode.WebviewPanel,
    state: { chatId?: string } | undefined,
  ): Promise<void> {
    try {
      fillTab(tab, await chats.open(state?.chatId ?? ""));
    } catch (error) {
      tab.dispose();
      // A chat without a message was never written.
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") showError(error);
    }
  }

  function chatsChanged(): void {
    if (sidebar && sidebar.view.chat !== chats.current) {
      sidebar.view.show(chats.current);
      shown.fire();
    }
    for (const [chat, { tab }] of tabs) {
      if (!chats.all().includes(chat)) tab.dispose();
      else if (tab.title !== chat.title) tab.title = chat.title;
    }
  }

  const panel: Panel = {
    shown,
    typing: services.typing,
    isVisible: (chat) => Boolean(tabs.get(chat)?.tab.visible || (chat === chats.current && sidebar?.frame.visible)),
    setBadge(value, tooltip) {
      badge = { value, tooltip };
      if (sidebar) sidebar.frame.badge = badge;
    },
    async reveal(chat, { focus, mentions = [] }) {
      const own = tabs.get(chat);
      if (own) own.tab.reveal(undefined, !focus);
      else if (chat !== chats.current) await chats.show(chat.id);
      if (!own && (focus || !sidebar?.frame.visible)) {
        await vscode.commands.executeCommand(`${SIDEBAR}.focus`, { preserveFocus: !focus });
      }
      const view = (own ?? sidebar)?.view;
      if (!view) unplaced.push(...mentions);
      else if (focus) view.compose(mentions);
    },
  };

  const webviewOptions = { retainContextWhenHidden: true };
  context.subscriptions.push(
    chats.each(({ transcript }) => feedOf(transcript)),
    chats.changed.on(chatsChanged),
    vscode.window.registerWebviewViewProvider(SIDEBAR, { resolveWebviewView }, { webviewOptions }),
    vscode.window.registerWebviewPanelSerializer(TAB, { deserializeWebviewPanel }),
    vscode.commands.registerCommand("askAgent.openInTab", openInTab),
  );
  registerEntries(services, panel);
  return panel;
}
