import type { EndReason } from "../agent/events";
import type { Provider } from "../agent/provider";
import type { Session } from "../agent/session";

/** What a chat drives: our own loop, or another program. Either writes the same events to the session's thread. */
export interface Backend {
  /** Set by a back end that holds a process. A chat keeps it while the key stays the same, and then closes it. */
  key?: string;
  /** The model behind our own loop. */
  provider?: Provider;
  /** Answers the messages at the end of the thread. The chat adds the `error` and `result` events. */
  run(session: Session, signal: AbortSignal): Promise<EndReason>;
  /** Missing where the conversation is kept by another program. */
  compact?(session: Session, signal: AbortSignal): Promise<void>;
  close?(): Promise<void>;
}
