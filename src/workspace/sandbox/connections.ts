import { Emitter, messageOf } from "../../util";

/** How long the connection of a background job waits for a call that could ask the user. */
const HOLD_MS = 60_000;

/** Any port of this machine has the host "localhost". */
export interface Target {
  host: string;
  port: number;
}

/** The gate, as a call that waits for a command can put it. */
export interface Doorkeeper {
  /** Whether the rules let it through as they are. Throws if they deny it. */
  allows(target: Target): boolean;
  /** Throws if the user denies it. */
  ask(target: Target): Promise<void>;
  /** Whether it is an address that no answer opens. */
  forbids(address: string): boolean;
}

/** Decides on the connections of a chat's commands, with one question for each host or local port. */
export class Connections {
  /** The latest call's, whose rules hold also when no call waits. */
  private doorkeeper: Doorkeeper | undefined;
  /** Those of the calls that wait now. Sub-agents can have one each. */
  private readonly attending = new Set<Doorkeeper>();
  private readonly arrived = new Emitter();
  /** An Allow holds for the chat, and a Deny until the call ends. */
  private readonly answers = new Map<string, Promise<void>>();
  private readonly open = new Set<Promise<unknown>>();
  private readonly refused = new Map<string, string>();

  attend(doorkeeper: Doorkeeper): void {
    this.doorkeeper = doorkeeper;
    this.attending.add(doorkeeper);
    this.arrived.fire();
  }

  /** Waits for the user's answers, and says whether there was any to wait for. */
  async answered(): Promise<boolean> {
    return (await Promise.all(this.open)).length > 0;
  }

  /** Ends a call's part, and says what was refused since the last one. */
  async leave(doorkeeper: Doorkeeper): Promise<string[]> {
    this.attending.delete(doorkeeper);
    await this.answered();
    const notes = [...this.refused].map(([name, why]) => `The sandbox blocked a connection to ${name}. ${why}`);
    for (const name of this.refused.keys()) this.answers.delete(name);
    this.refused.clear();
    return notes;
  }

  /** Throws unless the connection may be made. `address` is what the host's name has led to. */
  async permit(target: Target, address = target.host): Promise<void> {
    const name = target.host === "localhost" ? `localhost:${target.port}` : target.host;
    try {
      if (this.doorkeeper?.forbids(address)) throw new Error("That address is never open to commands.");
      if (this.doorkeeper?.allows(target)) return;
      if (this.attending.size === 0 && !this.answers.has(name)) await this.arrival();
      await (this.answers.get(name) ?? this.ask(name, target));
    } catch (error) {
      this.refused.set(name, messageOf(error));
      throw error;
    }
  }

  private async arrival(): Promise<void> {
    let listener: { dispose(): void } | undefined;
    await new Promise<void>((resolve) => {
      listener = this.arrived.on(resolve);
      setTimeout(resolve, HOLD_MS).unref();
    });
    listener?.dispose();
  }

  private ask(name: string, target: Target): Promise<void> {
    const doorkeeper = [...this.attending].at(-1);
    if (!doorkeeper) throw new Error("The user is asked only while a call waits for the job.");
    const answer = doorkeeper.ask(target);
    const settled: Promise<unknown> = answer
      .catch((error) => this.refused.set(name, messageOf(error)))
      .finally(() => this.open.delete(settled));
    this.answers.set(name, answer);
    this.open.add(settled);
    return answer;
  }
}
