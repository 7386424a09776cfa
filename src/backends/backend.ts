import type { EndReason } from "../agent/events";
import type { Model } from "../agent/provider";
import type { Answerer, Run } from "../agent/turn";
import type { ModelProvider } from "../providers";

/** Who answers: our own loop, or another program. Chats may share one, and notice a change by its identity. */
export interface Backend extends Answerer {
  /** For the user: who it is, which model it asks, and how it came to be chosen. */
  label: { provider: string; model: string; why: string };
  can: { subAgents: boolean };
  provider?: ModelProvider;
  model(signal: AbortSignal): Promise<Model>;
  /** Prepares for a first message that is still being typed. It adds nothing to the chat. */
  warm?(run: Run): Promise<void>;
  /** Starts nothing before the first message. */
  open(): Driver;
}

/** A back end at work for one chat. Each kind writes the same events to the turn's thread. */
export interface Driver {
  /** Answers the messages at the end of the thread. The chat adds the `error` and `result` events. */
  run(run: Run, model: Model): Promise<EndReason>;
  /** Missing where the conversation is kept by another program. */
  compact?(run: Run, model: Model): Promise<void>;
  close?(): Promise<void>;
}
