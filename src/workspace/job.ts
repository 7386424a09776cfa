import { StringDecoder } from "node:string_decoder";
import { setTimeout as delay } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import type { Command, Display, Running } from "../ports/shell";
import { Emitter, within } from "../util";
import { Output } from "./output";

/** Watchers get at most this much, this often, so a flood costs the panel and the terminal nothing. */
const LIVE_BYTES = 16 * 1024;
const LIVE_MS = 50;
const LEFTOVER_POLL_MS = 250;

/** One command, from its start until the last process that it started is gone. */
export class Job {
  readonly startedAt = Date.now();
  readonly output: Output;
  /** New output as text, thinned out when there is too much. */
  readonly printed = new Emitter<string>();
  /** Aborts when the user sends it to the background, so that its call waits no longer. */
  readonly detach = new AbortController();
  state: "running" | "exited" | "stopped" = "running";
  /** The shell's. A job runs on after that for as long as something that the shell started does. */
  exitCode: number | undefined;
  /** Whether it has outlasted the call that started it, which is what makes it a job to the user. */
  background = false;
  /** Whether its shell had exited by then, so that `exitCode` does not say how the job ends. */
  leftBehind = false;
  /** Whether a call is waiting for it, or has told the model of its end. */
  attended = false;
  /** Whether it has failed with nobody watching, and the user has not yet dismissed that. */
  failed = false;
  display: Display | undefined;
  /** How much of the output the model has been given. */
  reported = 0;
  /** Says what the sandbox has kept from it, going by a part of its output. */
  explain: (output: string) => string[] = () => [];
  /** Settle when the shell has exited, and when all is over. */
  exited: Promise<void> = Promise.resolve();
  ended: Promise<void> = Promise.resolve();

  private running: Running | undefined;
  private stopping: Promise<void> | undefined;
  private readonly decoder = new StringDecoder();
  private shown = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    readonly id: string,
    readonly callId: string,
    readonly command: Command,
    logFile: string,
  ) {
    this.output = new Output(logFile);
  }

  readonly sink = (bytes: Uint8Array): void => {
    this.timer ??= setTimeout(() => this.flush(), LIVE_MS).unref();
    this.output.append(bytes);
  };

  follow(running: Running): void {
    this.running = running;
    this.exited = running.exited.then(async (code) => {
      this.exitCode = code;
      this.flush();
      if (this.stopping || !(await running.alive())) await this.finish();
    });
    this.ended = this.exited.then(async () => {
      while (this.state === "running") {
        await delay(LEFTOVER_POLL_MS, undefined, { ref: false });
        if (!(await running.alive())) await this.finish();
      }
    });
  }

  async stop(): Promise<void> {
    if (this.state !== "running") return;
    this.stopping ??= this.running?.stop();
    await this.stopping;
    // A process of another user, or one stuck in the kernel, survives even a kill. Stop must still return.
    await within(1000, this.exited);
    await this.finish();
  }

  status(): string {
    if (this.state !== "exited") return this.state;
    const unknown = this.exitCode === undefined || this.leftBehind;
    return unknown ? "ended with no known exit code" : `exited with code ${this.exitCode}`;
  }

  private async finish(): Promise<void> {
    await this.stopping;
    this.flush();
    if (this.state === "running") this.state = this.stopping ? "stopped" : "exited";
  }

  private flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    const unseen = this.output.size - this.shown;
    if (unseen === 0) return;
    const text = this.decoder.write(this.output.latest(this.shown, LIVE_BYTES));
    this.shown = this.output.size;
    this.printed.fire((unseen > LIVE_BYTES ? "\n[…]\n" : "") + stripVTControlCharacters(text));
  }
}
