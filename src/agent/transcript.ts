import { Emitter } from "../util";
import type { AgentEvent, ChatEvent, EventBody, EventOf, LiveBody } from "./events";

/** A chat: one append-only list of events, and whoever is watching it. */
export class Transcript {
  readonly events: ChatEvent[];
  readonly updates = new Emitter<AgentEvent>();
  readonly main: Thread;

  constructor(events: ChatEvent[] = []) {
    this.events = events;
    this.main = new Thread(this, undefined);
  }

  /** The events from the beginning to `head`, by their parents. */
  pathTo(head: number): ChatEvent[] {
    const path: ChatEvent[] = [];
    for (let event = this.events[head - 1]; event; event = this.events[event.parent - 1]) path.push(event);
    return path.reverse();
  }
}

/** One agent's line through a transcript. */
export class Thread {
  /** The events that lead to the head. Those that a rewind has left behind are not among them. */
  events: ChatEvent[];

  constructor(
    readonly transcript: Transcript,
    readonly agent: string | undefined,
  ) {
    this.events = transcript.pathTo(transcript.events.findLast((event) => event.agent === agent)?.id ?? 0);
  }

  get head(): number {
    return this.events.at(-1)?.id ?? 0;
  }

  append(body: EventBody): ChatEvent {
    const event = { id: this.transcript.events.length + 1, parent: this.head, time: Date.now(), ...this.own(body) };
    this.transcript.events.push(event);
    this.events.push(event);
    this.transcript.updates.fire(event);
    return event;
  }

  show(body: LiveBody): void {
    this.transcript.updates.fire(this.own(body));
  }

  /** Moves the head to the event `to`. Nothing is deleted, so moving it back is a redo. */
  rewind(to: number): void {
    const from = this.head;
    this.events = this.transcript.pathTo(to);
    this.append({ type: "rewind", from });
  }

  last<T extends EventBody["type"]>(type: T): EventOf<T> | undefined {
    return this.events.findLast((event): event is EventOf<T> => event.type === type);
  }

  private own<Body extends object>(body: Body): Body & { agent?: string } {
    return this.agent === undefined ? body : { ...body, agent: this.agent };
  }
}
