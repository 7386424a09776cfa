import * as vscode from "vscode";
import type { Chat } from "../../chats/chat";
import type { Sender } from "../../chats/compose";
import { actionCommand } from "../../chats/slash";
import type { Mention } from "../../ports/draft";
import { attach } from "./attachments";
import type { Services } from "./services";

/** How the panel sends. `active` is what the editor adds unasked: a file's name, or a selection. */
export function senderFor(services: Services, chat: Chat, active: Mention | null = null): Sender {
  return {
    commands: async (moved) => [
      actionCommand("new", "Start a new chat", () => moved(services.replace(chat))),
      actionCommand("model", "Choose the model", () => vscode.commands.executeCommand("askAgent.selectModel")),
      ...(await chat.commands()),
    ],
    attach: (draft) => attach(services, chat, draft, active),
  };
}
