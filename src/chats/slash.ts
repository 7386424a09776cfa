import type { Mode } from "../permissions/policy";

const INIT = `Study this project, then write AGENTS.md at its root, or improve the one that is there. Say briefly what a \
new colleague must know: how to build, test and lint, how the code is laid out, and the conventions that it follows. \
Include only what you have checked.`;

export interface SlashCommand {
  name: string;
  description: string;
  /** Does the command's work, and gives the message to send. An empty one is not sent. */
  expand(args: string): Promise<string>;
}

/** A command that does something, after which the words that follow it are sent as a message. */
export function actionCommand(name: string, description: string, act: () => unknown): SlashCommand {
  return {
    name,
    description,
    async expand(args) {
      await act();
      return args;
    },
  };
}

export function chatCommands(chat: {
  canRewind: boolean;
  compact(): unknown;
  setMode(mode: Mode): void;
}): SlashCommand[] {
  const compact = actionCommand("compact", "Summarise the chat to free its context", () => void chat.compact());
  return [
    ...(chat.canRewind ? [compact] : []),
    actionCommand("plan", "Plan before changing anything", () => chat.setMode("plan")),
    {
      name: "init",
      description: "Write AGENTS.md for this project",
      expand: async (args) => `${INIT}\n\n${args}`.trim(),
    },
  ];
}

/**
 * Carries out the command that `text` begins with, and gives the message to send. Text that only looks like a command,
 * such as an absolute path, is an ordinary message.
 */
export async function expandSlash(text: string, commands: () => Promise<SlashCommand[]>): Promise<string> {
  const name = /^\/(\S+)/.exec(text)?.[1];
  const command = name && (await commands()).find((other) => other.name === name);
  return command ? command.expand(text.slice(name.length + 1).trim()) : text;
}
