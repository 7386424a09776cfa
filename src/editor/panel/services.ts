import type * as vscode from "vscode";
import type { Chat } from "../../chats/chat";
import type { Emitter } from "../../util";
import type { Feed } from "../../view/feed";
import type { Mcp } from "../mcp/mcp";
import type { Models } from "../models";
import type { OpenChats } from "../open-chats";
import type { ActiveEditor } from "./active";
import type { Mentions } from "./mentions";
import type { Presence } from "./presence";

/** What the parts of the panel share. */
export interface Services {
  context: vscode.ExtensionContext;
  chats: OpenChats;
  models: Models;
  mcp: Mcp;
  active: ActiveEditor;
  mentions: Mentions;
  feedOf(chat: Chat): Feed;
  /** Puts a new chat in the place of this one, in its tab or in the sidebar. */
  replace(chat: Chat): Chat;
  openPlan(chat: Chat, requestId: string): void;
  presence: Presence;
}

/** The panel, as the rest of the editor sees it. */
export interface Panel {
  /** Shows the chat in its editor tab if it has one, and else in the sidebar. */
  reveal(chat: Chat, options: { focus: boolean }): Promise<void>;
  /** The chat that a command names, or else the one that the user is in. Outside any, that is the sidebar's. */
  chatOf(target?: { chatId?: string }): Chat;
  replace: Services["replace"];
  isVisible(chat: Chat): boolean;
  /** Fires when the sidebar comes into view, and when it turns to another chat. */
  shown: Emitter;
  presence: Presence;
  setBadge(count: number, tooltip: string): void;
}
