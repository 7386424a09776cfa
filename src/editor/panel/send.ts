import * as vscode from "vscode";
import type { Chat } from "../../chats/chat";
import type { Draft, Mention, SlashCommand } from "../../protocol";
import { listPromptFiles } from "../../tools/skills";
import { attach, discardPastes } from "./attachments";
import type { Services } from "./view";

const INIT = `Study this project, then write AGENTS.md at its root, or improve the one that is there. Say briefly what a \
new colleague must know: how to build, test and lint, how the code is laid out, and the conventions that it follows. \
Include only what you have checked.`;

/** `expand` does the command's work, and gives the message to send, if there is one. */
type Slash = SlashCommand & { expand(args: string): string | undefined | Promise<string | undefined> };

function builtIn(chat: Chat): Slash[] {
  const command = (name: string, description: string, run: () => unknown): Slash => ({
    name,
    description,
    async expand(args) {
      await run();
      return args;
    },
  });
  const compact = (): void => {
    if (chat.running) throw new Error("Stop the chat, or let it finish, before you compact it.");
    void chat.compact();
  };
  return [
    command("new", "Start a new chat", () => vscode.commands.executeCommand("askAgent.newChat")),
    ...(chat.canCompact ? [command("compact", "Summarise the chat to free its context", compact)] : []),
    command("model", "Choose the model", () => vscode.commands.executeCommand("askAgent.selectModel")),
    command("plan", "Plan before changing anything", () => chat.setMode("plan")),
    { name: "init", description: "Write AGENTS.md for this project", expand: (args) => `${INIT}\n\n${args}`.trim() },
  ];
}

export async function slashCommands({ mcp }: Services, chat: Chat): Promise<Slash[]> {
  const prompts = await Promise.all([listPromptFiles(chat.host.files, (place) => chat.mayRead(place)), mcp.prompts()]);
  return [...builtIn(chat), ...prompts.flat()];
}

/** Resolves once the chat has the message. If it throws, nothing was sent. */
export async function send(services: Services, from: Chat, draft: Draft, active: Mention | null): Promise<void> {
  // Text that only looks like a command, such as an absolute path, is an ordinary message.
  const name = /^\/(\S+)/.exec(draft.text)?.[1];
  const slash = name && (await slashCommands(services, from)).find((command) => command.name === name);
  const text = slash ? await slash.expand(draft.text.slice(name.length + 1).trim()) : draft.text;
  if (!text) return;
  const chat = name === "new" ? services.chats.current : from;
  void chat.send(text, await attach(services, chat, draft.mentions, active));
  await discardPastes(draft.mentions).catch(() => {});
}
