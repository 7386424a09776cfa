import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { AgentEvent, Fix, Result } from "../agent/events";
import { toMessages } from "../agent/messages";
import type { Message } from "../agent/provider";
import { Chat } from "../chats/chat";
import type { AgentOptions } from "./options";
import { type NodeSetup, nodeSetup } from "./setup";

export interface PromptOptions {
  /** Stops the turn, which then ends with the reason "stopped". */
  signal?: AbortSignal;
}

export interface PromptResult extends Result {
  /** The whole conversation so far. */
  messages: Message[];
}

/** A turn has failed. The history is kept, so the same agent can be asked again. */
export class AgentError extends Error {
  override name = "AgentError";

  constructor(
    message: string,
    readonly fix: Fix,
    /** What the turn had done and cost until then. */
    readonly result: Result,
  ) {
    super(message);
  }
}

/** The folders of the chats that are open. They hold copies of the user's files, so none outlives the program. */
const folders = new Set<string>();

/** A chat without the editor. */
export class Agent {
  private readonly setup: NodeSetup;
  private chat: Chat;
  private closing: Promise<void> | undefined;

  constructor(options: AgentOptions = {}) {
    this.setup = nodeSetup(options, (text) => this.chat.transcript.main.append({ type: "notice", text }));
    this.chat = this.newChat();
  }

  /** The conversation as the model sees it. It is a copy. */
  get messages(): Message[] {
    return structuredClone(toMessages(this.chat.transcript.main.events, true));
  }

  /** Works on a message until the model is done or a limit is reached. A failure rejects with an `AgentError`. */
  async prompt(text: string, options: PromptOptions = {}): Promise<PromptResult> {
    const result = await this.start(text, options);
    return { ...result, messages: this.messages };
  }

  /** Like `prompt`, but yields each event, ending with a `result`. Leaving the loop early stops the turn. */
  async *query(text: string, options: PromptOptions = {}): AsyncGenerator<AgentEvent, void> {
    const { chat } = this;
    const events: AgentEvent[] = [];
    let wake = (): void => {};
    let over = false;
    const turn = this.start(text, options);
    const listener = chat.transcript.updates.on((event) => {
      // A copy, since a caller who changed an event would change the history.
      events.push(structuredClone(event));
      wake();
    });
    const end = (): void => {
      over = true;
      listener.dispose();
      wake();
    };
    turn.then(end, end);
    try {
      while (events.length > 0 || !over) {
        if (events.length > 0) yield* events.splice(0);
        else await new Promise<void>((resolve) => (wake = resolve));
      }
      await turn;
    } finally {
      if (!over) await chat.stop();
    }
  }

  /** Resolves when the turn has ended. */
  stop(): Promise<void> {
    return this.chat.stop();
  }

  /** Stops the turn and the background commands, and forgets the conversation. */
  reset(): Promise<void> {
    if (this.closing) return this.closing;
    const old = this.chat;
    this.chat = this.newChat();
    return awake(closeChat(old));
  }

  /** Ends every process and connection. `messages` can still be read. */
  close(): Promise<void> {
    this.closing ??= awake(closeChat(this.chat).finally(() => this.setup.close()));
    return this.closing;
  }

  private newChat(): Chat {
    const id = randomUUID();
    return new Chat(this.setup, { id, folder: folderOf(id), events: [] });
  }

  private start(text: string, { signal }: PromptOptions): Promise<Result> {
    const { chat } = this;
    if (this.closing) throw new Error("This agent is closed. Make a new one.");
    if (chat.running) throw new Error("This agent is still working. Wait for its result, stop it, or make another.");
    if (typeof text !== "string") throw new TypeError("The message must be a string.");
    const turn = chat.send(text);
    if (folders.size === 0) process.on("exit", removeFolders);
    folders.add(folderOf(chat.id));
    const stop = (): void => void chat.stop();
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    return awake(turn).then((result) => {
      signal?.removeEventListener("abort", stop);
      const error = result.reason === "error" && chat.transcript.main.last("error");
      if (error) throw new AgentError(error.message, error.fix, result);
      return result;
    });
  }
}

/** The events of one turn, from an agent that is closed afterwards. */
export async function* query(
  text: string,
  options: AgentOptions & PromptOptions = {},
): AsyncGenerator<AgentEvent, void> {
  const { signal, ...rest } = options;
  const agent = new Agent(rest);
  try {
    yield* agent.query(text, { signal });
  } finally {
    await agent.close();
  }
}

/** Our processes and sockets never keep a program alive, so that it may forget `close()`. Work under way has to. */
function awake<T>(work: Promise<T>): Promise<T> {
  const timer = setInterval(() => {}, 60_000);
  return work.finally(() => clearInterval(timer));
}

function folderOf(chatId: string): string {
  return join(tmpdir(), `ask-agent-${chatId}`);
}

async function closeChat(chat: Chat): Promise<void> {
  await chat.close();
  removeFolder(folderOf(chat.id));
}

function removeFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  folders.delete(folder);
  if (folders.size === 0) process.off("exit", removeFolders);
}

function removeFolders(): void {
  folders.forEach(removeFolder);
}
