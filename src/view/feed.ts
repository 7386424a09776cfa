import { reasonForDenial } from "../agent/approval";
import { spendsIn, total } from "../agent/cost";
import type { AgentEvent, Block, ChatEvent, EventOf } from "../agent/events";
import type { Transcript } from "../agent/transcript";
import { namesOf } from "../changes/notes";
import { visible } from "../permissions/visible";
import { clip, Emitter } from "../util";
import {
  type Activity,
  appendText,
  type Lines,
  type Page,
  type Patch,
  type Row,
  type RowBody,
  type Spend,
} from "./protocol";

const PAGE_ROWS = 80;
const PAGE_CHARACTERS = 150_000;
const SUBJECT_CHARACTERS = 1_000;
export const DIFF_HEADER = /^--- .*\n\+\+\+ (.*)\n(?=@@)/gm;

/** A transcript as rows, kept current whether or not it is shown, so that a view can join in the middle of a reply. */
export class Feed {
  /** Fires "reset" when a rewind has replaced the rows. */
  readonly patches = new Emitter<Patch | "reset">();
  activity: Activity | null = null;
  turnSpend: Spend | null = null;
  private spent: Spend | null = null;
  private spentBeforeTurn: Spend | null = null;
  private readonly rows = new Map<string, Row>();
  /** The keys of each agent's rows, and of those that deltas have made since its last reply. */
  private readonly agents = new Map<string | undefined, { keys: string[]; live: string[] }>();
  /** The start of the conversation, which becomes rows only when a page reaches back to it. */
  private unread: ChatEvent[] = [];
  private count = 0;

  constructor(private readonly transcript: Transcript) {
    const spent = spendsIn(transcript.events);
    this.spent = spent.length > 0 ? total(spent) : null;
    this.spentBeforeTurn = this.spent;
    this.rebuild();
    transcript.updates.on((event) => {
      this.track(event);
      if (event.type === "rewind") this.rebuild();
      else this.fold(event);
    });
  }

  /** Turns that a rewind has left behind count too: they were paid for. */
  get chatSpend(): Spend | null {
    if (!this.turnSpend) return this.spent;
    return this.spentBeforeTurn ? total([this.spentBeforeTurn, this.turnSpend]) : this.turnSpend;
  }

  /** The last rows of an agent, or the last before the row `before`. */
  page(agent?: string, before?: string): Page {
    const { keys } = this.agent(agent);
    const end = (): number => (before === undefined ? keys.length : keys.lastIndexOf(before));
    while (agent === undefined && this.unread.length > 0 && end() <= PAGE_ROWS) this.readEarlierTurn();
    let start = end();
    const rows: Row[] = [];
    for (let size = 0; start > 0 && rows.length < PAGE_ROWS && size < PAGE_CHARACTERS; start--) {
      const row = this.rows.get(keys[start - 1] ?? "");
      if (row) rows.push(row);
      size += row?.text.length ?? 0;
    }
    return { rows: rows.reverse(), more: start > 0 };
  }

  private rebuild(): void {
    this.rows.clear();
    this.agents.clear();
    const { events, main } = this.transcript;
    this.unread = [...main.events];
    this.readEarlierTurn();
    for (const event of events) if (event.agent !== undefined) this.fold(event, true);
    this.patches.fire("reset");
  }

  private readEarlierTurn(): void {
    const { keys, live } = this.agent(undefined);
    const later = { keys: keys.splice(0), live: live.splice(0) };
    const start = this.unread.findLastIndex(({ type }) => type === "user");
    for (const event of this.unread.splice(Math.max(0, start))) this.fold(event, true);
    for (const key of later.keys) keys.push(key);
    live.push(...later.live);
  }

  /** Follows the figures and the activity, which are not rows. */
  private track(event: AgentEvent): void {
    if (event.type === "spent") this.spent = total(this.spent ? [this.spent, event] : [event]);
    if (event.type === "usage") this.turnSpend = { usage: event.usage, cost: event.cost };
    if (event.agent !== undefined || event.type === "usage" || event.type === "spent") return;
    if (event.type === "retry") this.activity = { kind: "retry", ...event };
    else if (event.type === "call_delta") this.activity = { kind: "writing", name: event.name };
    else if (event.type === "compacting") this.activity = { kind: "compacting" };
    else this.activity = null;
    if (event.type === "start" || event.type === "result") {
      this.turnSpend = null;
      this.spentBeforeTurn = this.spent;
    }
  }

  private fold(event: AgentEvent, quiet = false): void {
    for (const patch of this.patchesOf(event)) {
      this.apply(patch);
      if (!quiet) this.patches.fire(patch);
    }
  }

  private patchesOf(event: AgentEvent): Patch[] {
    const { agent } = event;
    switch (event.type) {
      case "user": {
        const attachments = event.attachments.map(({ label }) => label);
        return [this.put(agent, { kind: "user", eventId: event.id, text: event.text, attachments })];
      }
      case "text_delta":
      case "thinking_delta":
        return this.stream(agent, event.type === "text_delta" ? "text" : "thinking", event.text);
      case "assistant":
        return this.settle(agent, event.content);
      case "retry":
        return this.settle(agent, []);
      case "tool_use":
        return this.rows.get(event.callId)?.kind === "answer" ? [] : [this.put(agent, callRow(event), event.callId)];
      case "tool_result":
        if (this.rows.get(event.callId)?.kind === "answer") return [];
        return [this.put(agent, callRow(event), event.callId), ...this.denial(event)];
      case "answer": {
        const { to, asked, edited, accepted, text = "" } = event;
        return [this.put(agent, { kind: "answer", to, asked, edited, accepted, text }, event.callId)];
      }
      case "tool_progress":
        return event.output ? [{ op: "append", key: event.callId, text: event.output }] : [];
      case "notice":
        if (event.copies) {
          const text = `The other version of ${namesOf({ files: event.copies })} is kept as a copy.`;
          return [this.put(agent, { kind: "copies", text, eventId: event.id })];
        }
        return [this.put(agent, { kind: "notice", text: event.text })];
      case "compaction":
        return [this.put(agent, { kind: "compaction", text: event.summary })];
      case "error":
        return [...this.settle(agent, []), this.put(agent, { kind: "error", text: event.message, fix: event.fix })];
      case "result": {
        const { reason, turns, models, usage, cost, ms } = event;
        return [
          ...this.settle(agent, []),
          this.put(agent, { kind: "result", reason, turns, models, usage, cost, ms, text: "" }),
        ];
      }
      default:
        return [];
    }
  }

  /** Edits that are denied together each carry the reason, and it is shown once. */
  private denial(result: EventOf<"tool_result">): Patch[] {
    const text = reasonForDenial(result);
    if (!text) return [];
    const before = this.transcript.events[result.id - 2];
    if (before?.type === "tool_result" && reasonForDenial(before) === text) return [];
    return [this.put(result.agent, { kind: "denial", text })];
  }

  private stream(agent: string | undefined, kind: "text" | "thinking", text: string): Patch[] {
    const { live } = this.agent(agent);
    const last = this.rows.get(live.at(-1) ?? "");
    if (last?.kind === kind) return [{ op: "append", key: last.key, text }];
    if (!text.trim()) return [];
    const patch = this.put(agent, { kind, text, streaming: true });
    live.push(patch.row.key);
    return last?.kind === "thinking" ? [{ op: "put", row: { ...last, streaming: false } }, patch] : [patch];
  }

  /** Replaces what was streamed with the reply as stored. The rows keep their keys, and so their place in the page. */
  private settle(agent: string | undefined, content: Block[]): Patch[] {
    const live = this.agent(agent).live.splice(0);
    const bodies: (RowBody & { kind: "text" | "thinking" })[] = [];
    for (const block of content) {
      if (block.type === "tool_call" || !block.text.trim()) continue;
      const last = bodies.at(-1);
      if (last?.kind === block.type) last.text += `\n\n${block.text}`;
      else bodies.push({ kind: block.type, text: block.text, streaming: false });
    }
    return [
      ...bodies.map((body, index) => this.put(agent, body, live[index])),
      ...live.slice(bodies.length).map((key): Patch => ({ op: "drop", key })),
    ];
  }

  /** A call's id holds no `#`, so the two kinds of key cannot meet. */
  private put(agent: string | undefined, body: RowBody, key = `#${++this.count}`): Patch & { op: "put" } {
    return { op: "put", row: { ...body, key, agent } };
  }

  private apply(patch: Patch): void {
    const old = this.rows.get(patch.op === "put" ? patch.row.key : patch.key);
    if (patch.op === "put") {
      if (!old) this.agent(patch.row.agent).keys.push(patch.row.key);
      this.rows.set(patch.row.key, patch.row);
    } else if (old && patch.op === "append") {
      this.rows.set(old.key, appendText(old, patch.text));
    } else if (old) {
      const { keys } = this.agent(old.agent);
      keys.splice(keys.lastIndexOf(old.key), 1);
      this.rows.delete(old.key);
    }
  }

  private agent(id: string | undefined): { keys: string[]; live: string[] } {
    const agent = this.agents.get(id) ?? { keys: [], live: [] };
    this.agents.set(id, agent);
    return agent;
  }
}

function callRow(event: EventOf<"tool_use" | "tool_result">): RowBody {
  const { name, time } = event;
  const call = {
    kind: "call",
    name,
    callKind: event.kind,
    at: event.at,
    subject: visible(clip(event.subject, SUBJECT_CHARACTERS)),
    started: time,
    text: "",
  } as const;
  if (event.type === "tool_use") return { ...call, status: "running", ms: 0 };
  return { ...call, status: event.status, ms: event.ms, lines: event.diff ? countLines(event.diff) : undefined };
}

function countLines(diff: string): Lines {
  const lines = diff.replaceAll(DIFF_HEADER, "");
  return { added: lines.match(/^\+/gm)?.length ?? 0, removed: lines.match(/^-/gm)?.length ?? 0 };
}
