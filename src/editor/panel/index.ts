import * as vscode from "vscode";
import type { Chat } from "../../chats/chat";
import { Emitter } from "../../util";
import { Feed } from "../../view/feed";
import { allTabs } from "../files/open";
import { showError } from "../log";
import type { Mcp } from "../mcp";
import type { Models } from "../models";
import type { OpenChats } from "../open-chats";
import { ActiveEditor } from "./active";
import { registerEntries } from "./entries";
import { Mentions } from "./mentions";
import { registerPlans } from "./plans";
import { Presence } from "./presence";
import type { Panel, Services } from "./services";
import { ChatView } from "./view";

const SIDEBAR = "askAgent.chat";
const TAB = "askAgent.tab";

export function registerPanel(
  context: vscode.ExtensionContext,
  parts: { chats: OpenChats; models: Models; mcp: Mcp },
): Panel {
  const { chats } = parts;
  const feeds = new WeakMap<Chat, Feed>();
  const services: Services = {
    ...parts,
    context,
    presence: new Presence(),
    active: new ActiveEditor(context, chats),
    mentions: new Mentions(parts.mcp),
    replace,
    openPlan: (chat, id) => openPlan(chat, id),
    feedOf(chat) {
      const feed = feeds.get(chat) ?? new Feed(chat.transcript);
      feeds.set(chat, feed);
      return feed;
    },
  };
  const tabs = new Map<Chat, { tab: vscode.WebviewPanel; view: ChatView; hold: vscode.Disposable }>();
  /** The chats of the tabs from before a reload. The editor brings a tab back only when it comes into view. */
  let dormant = chats.tabbed;
  let sidebar: { frame: vscode.WebviewView; view: ChatView } | undefined;
  const shown = new Emitter();
  let badge: vscode.ViewBadge | undefined;

  function resolveWebviewView(frame: vscode.WebviewView): void {
    const view = new ChatView(services, frame, chats.current);
    sidebar = { frame, view };
    frame.badge = badge;
    shown.fire();
    frame.onDidChangeVisibility(() => {
      view.visibilityChanged();
      if (frame.visible) shown.fire();
    });
    frame.onDidDispose(() => {
      sidebar = undefined;
    });
  }

  /** The editor's own record of its tabs is written late, so a quick reload loses one or gives it an old chat. */
  function noteTabs(): void {
    const filled = [...tabs.keys()].map(({ id }) => id);
    dormant = dormant.filter((id) => !filled.includes(id));
    chats.rememberTabs([...filled, ...dormant]);
  }

  function countTabs(): number {
    return allTabs().filter(({ input }) => input instanceof vscode.TabInputWebview && input.viewType.endsWith(TAB))
      .length;
  }

  function fillTab(tab: vscode.WebviewPanel, chat: Chat): void {
    const own = { tab, view: new ChatView(services, tab, chat), hold: chats.hold(chat) };
    tabs.set(chat, own);
    noteTabs();
    tab.title = chat.title;
    tab.iconPath = vscode.Uri.joinPath(context.extensionUri, "media", "icon.png");
    tab.onDidChangeViewState(() => own.view.visibilityChanged());
    tab.onDidDispose(() => {
      tabs.delete(own.view.chat);
      own.hold.dispose();
      noteTabs();
    });
  }

  function replace(old: Chat): Chat {
    const own = tabs.get(old);
    if (!own) return chats.create();
    const chat = chats.start();
    tabs.delete(old);
    tabs.set(chat, own);
    noteTabs();
    own.hold.dispose();
    own.hold = chats.hold(chat);
    own.view.show(chat);
    own.tab.title = chat.title;
    chats.closeIdle();
    return chat;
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
      const id = dormant.find((other) => other === state?.chatId) ?? dormant[0] ?? state?.chatId ?? "";
      dormant = dormant.filter((other) => other !== id);
      // A chat in which nothing was written was never stored.
      const chat = chats.store.has(id) ? await chats.open(id) : chats.start();
      if (chat.id !== id) chats.formerIds.set(chat, id);
      if (tabs.has(chat)) return void tab.dispose();
      fillTab(tab, chat);
      if (chat === chats.current) chats.create();
    } catch (error) {
      tab.dispose();
      showError(error);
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
    presence: services.presence,
    replace,
    chatOf(target) {
      // A tab stays the active editor while the user is in the sidebar.
      const inSidebar = sidebar?.frame.visible && services.presence.last === sidebar.view;
      const inTab = inSidebar ? undefined : [...tabs].find(([, { tab }]) => tab.active)?.[0];
      return chats.get(target?.chatId ?? inTab?.id);
    },
    isVisible: (chat) => Boolean(tabs.get(chat)?.tab.visible || (chat === chats.current && sidebar?.frame.visible)),
    setBadge(value, tooltip) {
      badge = { value, tooltip };
      if (sidebar) sidebar.frame.badge = badge;
    },
    async reveal(chat, { focus }) {
      const own = tabs.get(chat);
      if (own) own.tab.reveal(undefined, !focus);
      else if (chat !== chats.current) await chats.show(chat.id);
      if (!own && (focus || !sidebar?.frame.visible)) {
        await vscode.commands.executeCommand(`${SIDEBAR}.focus`, { preserveFocus: !focus });
      }
      if (focus) (own ?? sidebar)?.view.focus();
    },
  };

  const openPlan = registerPlans(services, (chat) => {
    const tab = tabs.get(chat)?.tab;
    if (!panel.isVisible(chat)) return undefined;
    return tab ? (tab.viewColumn ?? 1) + 1 : vscode.ViewColumn.Active;
  });
  const webviewOptions = { retainContextWhenHidden: true };
  context.subscriptions.push(
    chats.each(services.feedOf),
    chats.changed.on(chatsChanged),
    vscode.window.registerWebviewViewProvider(SIDEBAR, { resolveWebviewView }, { webviewOptions }),
    vscode.window.registerWebviewPanelSerializer(TAB, { deserializeWebviewPanel }),
    vscode.commands.registerCommand("askAgent.openInTab", openInTab),
    vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
      if (closed.length === 0 || dormant.length === 0) return;
      dormant = dormant.slice(0, Math.max(0, countTabs() - tabs.size));
      noteTabs();
    }),
  );
  for (const chatId of dormant.slice(countTabs())) openInTab({ chatId }).catch(showError);
  registerEntries(services, panel);
  return panel;
}
