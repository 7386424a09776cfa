import { appendFileSync, closeSync, openSync, readFileSync, truncateSync } from "node:fs";
import type { ChatEvent } from "../agent/events";
import { isRecord, parseJson } from "../util";
import { migrate } from "./migrate";

const VERSION = 1;
const FORMAT = "ask-agent-chat";
const NEWLINE = 0x0a;

/** Reads a chat's file. With `repair`, a last line that a kill has torn is moved to a file beside it. */
export function readLog(path: string, repair: boolean): { events: ChatEvent[]; size: number } {
  const bytes = readFileSync(path);
  let size = bytes.lastIndexOf(NEWLINE) + 1;
  const [first, ...lines] = new TextDecoder().decode(bytes.subarray(0, size)).split("\n").slice(0, -1);
  const damaged = (line: number): Error =>
    new Error(`This chat's file is damaged at line ${line}, and has been left as it is: ${path}`);

  if (first !== undefined) {
    const header = parseJson(first);
    if (!isRecord(header) || header.format !== FORMAT || typeof header.version !== "number") throw damaged(1);
    if (header.version > VERSION) {
      throw new Error(`This chat was written by a newer Ask Agent. Update the extension to open it: ${path}`);
    }
  }
  const events = lines.map((line, index) => {
    const event = parseJson(line);
    if (!isEvent(event, index + 1)) throw damaged(index + 2);
    return migrate(event);
  });

  if (size === bytes.length) return { events, size };
  const tail = parseJson(bytes.subarray(size).toString());
  const whole = isEvent(tail, events.length + 1);
  if (whole) events.push(migrate(tail));
  if (repair && whole) {
    appendFileSync(path, "\n");
    size = bytes.length + 1;
  } else if (repair) {
    appendFileSync(`${path}.torn`, Buffer.concat([bytes.subarray(size), Buffer.of(NEWLINE)]), {
      mode: 0o600,
    });
    truncateSync(path, size);
  }
  return { events, size };
}

/** Appends to a chat's file. It writes at once, so that no tool runs before the log says that it will. */
export class LogWriter {
  private file: number | undefined;
  private torn = false;

  constructor(
    private readonly path: string,
    private size = 0,
    private saved = 0,
  ) {}

  /** Writes the events that are new. After a failure, the next call takes back the partial line and tries again. */
  save(events: ChatEvent[]): void {
    const header = this.size === 0 ? [{ format: FORMAT, version: VERSION }] : [];
    const bytes = Buffer.from(
      [...header, ...events.slice(this.saved)].map((line) => `${JSON.stringify(line)}\n`).join(""),
    );
    // What could not be written may have been replaced since.
    if (this.torn) this.close();
    this.file ??= openSync(this.path, "a", 0o600);
    if (this.torn) truncateSync(this.path, this.size);
    this.torn = true;
    appendFileSync(this.file, bytes);
    this.torn = false;
    this.size += bytes.length;
    this.saved = events.length;
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
    this.file = undefined;
  }
}

function isEvent(value: unknown, id: number): value is ChatEvent {
  if (!isRecord(value)) return false;
  return value.id === id && typeof value.type === "string" && typeof value.parent === "number" && value.parent < id;
}
