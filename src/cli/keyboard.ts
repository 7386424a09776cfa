import {
  clearScreenDown,
  createInterface,
  emitKeypressEvents,
  type Interface,
  type Key,
  moveCursor,
} from "node:readline";
import { PassThrough } from "node:stream";
import { Emitter } from "../util";
import { type Footer, harmless, type Screen } from "./screen";

/** The user's lines: edited at a terminal, or piped in. */
export class Keyboard implements Footer {
  /** Lines that are piped in were written before any question was asked, so they never answer one. */
  readonly attended = process.stdin.isTTY === true;
  /** Every line that is not the answer to a question. */
  readonly typed = new Emitter<string>();
  readonly interrupted = new Emitter();
  readonly closed = new Emitter();
  open = true;

  /** Where the cursor cannot be moved, or another program writes to the screen too, the terminal edits the line. */
  private readonly editing =
    this.attended && process.stdout.isTTY && process.stderr.isTTY && process.env.TERM !== "dumb";
  private readonly editor: Interface;
  private label = "";
  private unfinished = "";
  private asked: { label: string; secret?: string; answer(text: string): void } | undefined;
  private pasting: string[] | undefined;
  /** Pastes of several lines, by the words that stand for them in a draft. */
  private readonly pastes = new Map<string, string>();

  constructor(private readonly screen: Screen) {
    const { editing } = this;
    const input = editing ? new PassThrough() : process.stdin;
    this.editor = createInterface({ input, output: this.attended ? process.stderr : undefined, terminal: editing });
    this.editor
      .on("line", (line) => this.entered(line))
      .on("history", (history) => this.asked && history.shift())
      .on("SIGINT", () => this.interrupted.fire())
      .on("SIGTSTP", () => {
        this.takeKeys(false);
        // This returns when the shell lets the program go on.
        process.kill(0, "SIGTSTP");
        this.takeKeys(true);
        this.redraw(this.unfinished);
      })
      .on("close", () => {
        this.label = "";
        if (editing) this.redraw("");
        this.open = false;
        screen.footer = undefined;
        if (editing) this.takeKeys(false);
        else if (this.attended) screen.say("");
        this.closed.fire();
      });
    if (!editing) return;
    screen.footer = this;
    emitKeypressEvents(process.stdin);
    process.stdin.on("keypress", (text, key) => this.pressed(text, key)).on("end", () => this.close());
    this.takeKeys(true);
  }

  prompt(busy: boolean): void {
    this.label = busy ? "… " : "> ";
    if (this.editing) this.redraw(this.unfinished);
    else if (!busy) this.draw();
  }

  /** What was typed before the question showed is no answer to it, and is back afterwards. */
  question(label: string, signal: AbortSignal, secret = false): Promise<string> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const draft = this.takeDraft();
      // At once, since the next key may have come with the last.
      const end = (typed: string | undefined): void => {
        signal.removeEventListener("abort", cancel);
        this.asked = undefined;
        this.takeDraft();
        if (this.editing && this.open) {
          this.editor.write(draft);
          this.draw();
        }
        if (typed === undefined) reject(signal.reason);
        else resolve(typed.trim());
      };
      const cancel = (): void => end(undefined);
      signal.addEventListener("abort", cancel);
      this.asked = { label, secret: secret ? "" : undefined, answer: end };
      this.draw();
    });
  }

  /** Empties the line, and gives what it held. */
  takeDraft(): string {
    const draft = (this.open && this.editor.line) || "";
    if (draft) for (const name of ["e", "u"]) this.editor.write(null, { ctrl: true, name });
    return draft;
  }

  redraw(unfinished: string, writeAbove?: () => void): void {
    this.unfinished = unfinished;
    if (writeAbove) {
      const { rows, cols } = this.editor.getCursorPos();
      moveCursor(process.stderr, -cols, -rows);
      clearScreenDown(process.stderr);
      writeAbove();
      // The editor begins by going up as many rows as it last drew.
      process.stderr.write("\n".repeat(rows));
    }
    this.draw();
  }

  close(): void {
    if (this.open) this.editor.close();
  }

  private draw(): void {
    if (!this.open) return;
    this.editor.setPrompt((this.unfinished && `${this.unfinished}\n`) + (this.asked?.label ?? this.label));
    this.editor.prompt(true);
  }

  /** Also asks the terminal to mark where a paste begins and ends. */
  private takeKeys(take: boolean): void {
    process.stdin.setRawMode(take);
    process.stderr.write(take ? "\u001b[?2004h" : "\u001b[?2004l");
  }

  private pressed(text: string | undefined, key: Key): void {
    if (!this.open) return;
    if (key.name === "paste-start") this.pasting = [];
    else if (key.name === "paste-end") this.pasted();
    else if (this.pasting) this.pasting.push(key.sequence ?? "");
    else if (key.name === "return" || key.name === "enter") {
      this.redraw("");
      this.editor.write(text ?? "", key);
    } else if (this.asked?.secret === undefined || key.ctrl) this.editor.write(text ?? "", key);
    else
      this.asked.secret = key.name === "backspace" ? this.asked.secret.slice(0, -1) : this.asked.secret + (text ?? "");
  }

  private pasted(): void {
    const text = (this.pasting ?? []).join("").replace(/\r\n?/g, "\n");
    this.pasting = undefined;
    const fits = !text.includes("\n") && text.length < 1000 && harmless(text) === text;
    const words = `[paste ${this.pastes.size + 1}: ${harmless(text.trim().slice(0, 20)).replace(/\s+/g, " ")}…]`;
    if (this.asked?.secret !== undefined) this.asked.secret += text;
    else if (fits) this.editor.write(text);
    else {
      this.pastes.set(words, text);
      this.editor.write(words);
    }
  }

  private entered(line: string): void {
    const text = line.replace(/\[paste \d+: .*?…\]/g, (words) => this.pastes.get(words) ?? words);
    const { asked } = this;
    if (this.editing) this.draw();
    if (text !== line) this.screen.say(text.trimEnd(), "dim");
    if (asked) asked.answer(asked.secret || text);
    else this.typed.fire(text);
  }
}
