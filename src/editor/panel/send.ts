import * as vscode from "vscode";
import type { Chat } from "../../chats/chat";
import { actionCommand, expandSlash, type SlashCommand } from "../../chats/slash";
import { logged } from "../../util";
import type { Draft, Mention } from "../../view/protocol";
import { attach, discardPastes } from "./attachments";
import type { Services } from "./services";

/** The panel's own commands, and then the chat's. `moved` is told of the chat that takes this one's place. */
export async function slashCommands(
  services: Services,
  chat: Chat,
  moved?: (to: Chat) => void,
): Promise<SlashCommand[]> {
  return [
    actionCommand("new", "Start a new chat", () => moved?.(services.replace(chat))),
    actionCommand("model", "Choose the model", () => vscode.commands.executeCommand("askAgent.selectModel")),
    ...(await chat.commands()),
  ];
}

/** Resolves once the chat has the message. If it throws, nothing was sent. */
export async function send(services: Services, from: Chat, draft: Draft, active: Mention | null): Promise<void> {
  let chat = from;
  const text = await expandSlash(draft.text, () =>
    slashCommands(services, from, (to) => {
      chat = to;
    }),
  );
  if (!text) return;
  void chat.send(text, await attach(services, chat, draft.mentions, active));
  await discardPastes(draft.mentions).catch(logged(chat.workspace.log, "Removing what was pasted"));
}
