import type { AgentEvent, Fix, Result } from "../agent/events";
import { toMessages } from "../agent/messages";
import type { Message } from "../agent/provider";
import { type Preview, whereIs } from "../changes/undo";
import type { Chat } from "../chats/chat";
import { oneAtATime } from "../util";
import { NodeFront } from "./front";
import type { AgentOptions } from "./options";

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

/** What an undo or a redo did. */
export interface Restored {
  /** The files that it was about. Empty if there was nothing to do. */
  files: string[];
  /** Those in which some place was changed again later, and stays as it is. */
  conflicts: string[];
  /** The files that stay as they are, because something else may have changed them. `uncovered` says why. */
  uncertain: string[];
  /** Sentences on what could not be taken back. */
  uncovered: string[];
}

/** A chat without the editor. */
export class Agent {
  private readonly front: NodeFront;
  /** An undo that is still being written must get into the log before another begins, or the chat is closed. */
  private readonly inOrder = oneAtATime();
  private closing: Promise<void> | undefined;

  constructor(options: AgentOptions = {}) {
    this.front = new NodeFront(options);
  }

  /** Names this chat for the option `resume`. */
  get id(): string {
    return this.front.chat.id;
  }

  /** The conversation as the model sees it. It is a copy. */
  get messages(): Message[] {
    return structuredClone(toMessages(this.front.chat.transcript.main.events, true));
  }

  /** Works on a message until the model is done or a limit is reached. A failure rejects with an `AgentError`. */
  async prompt(text: string, options: PromptOptions = {}): Promise<PromptResult> {
    const result = await this.start(text, options);
    return { ...result, messages: this.messages };
  }

  /** Like `prompt`, but yields each event, ending with a `result`. Leaving the loop early stops the turn. */
  async *query(text: string, options: PromptOptions = {}): AsyncGenerator<AgentEvent, void> {
    const { chat } = this.front;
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
    return this.front.chat.stop();
  }

  /** Takes back the last turn that changed files. Its uncertain changes stay, unless `uncertain` is set. */
  undo({ uncertain = false }: { uncertain?: boolean } = {}): Promise<Restored> {
    return awake(this.restore("lastTurn", uncertain));
  }

  /** Takes back the last undo. */
  redo(): Promise<Restored> {
    return awake(this.restore("redo"));
  }

  /** Stops the turn and the background commands, and starts a new chat. */
  reset(): Promise<void> {
    return this.closing ?? awake(this.front.open());
  }

  /** Ends every process and connection. `messages` can still be read. */
  close(): Promise<void> {
    this.closing ??= awake(this.inOrder(() => this.front.close()));
    return this.closing;
  }

  private async restore(what: "lastTurn" | "redo", all = false): Promise<Restored> {
    if (!this.front.store) throw new Error("Undo needs the option `storage`, a folder for the copies of files.");
    const { restore } = this.idleChat();
    const done = await this.inOrder(() => restore[what](async () => "merge", all));
    const shown = done?.preview ?? { files: [], uncovered: [] };
    const labels = (files: Preview["files"]): string[] => files.map(({ label }) => label);
    const conflicts = shown.files.filter(({ conflict }) => conflict);
    const copies = (done?.copies ?? []).filter(({ blocked }) => blocked);
    const uncovered = [...shown.uncovered, ...copies.map(whereIs)];
    return { files: labels(shown.files), conflicts: labels(conflicts), uncertain: shown.uncertain ?? [], uncovered };
  }

  private idleChat(): Chat {
    const { chat } = this.front;
    if (this.closing) throw new Error("This agent is closed. Make a new one.");
    if (chat.running) throw new Error("This agent is still working. Wait for its result, stop it, or make another.");
    return chat;
  }

  private start(text: string, { signal }: PromptOptions): Promise<Result> {
    const chat = this.idleChat();
    if (typeof text !== "string") throw new TypeError("The message must be a string.");
    const turn = chat.send(text);
    const stop = (): void => void chat.stop();
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    return awake(turn).then((result) => {
      signal?.removeEventListener("abort", stop);
      const error = result.reason === "error" && chat.transcript.main.last("error");
      if (error) throw new AgentError(error.message, error.fix, result);
      if (chat.saveError) throw new AgentError(chat.saveError, "retry", result);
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
