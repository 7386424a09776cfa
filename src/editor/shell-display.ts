import * as vscode from "vscode";
import { visible } from "../permissions/visible";
import type { Command, Display } from "../ports/shell";
import { brief } from "../util";

const CTRL_C = "\x03";
/** The most that is held back while a terminal opens. */
const BACKLOG = 200_000;
/**
 * A command that is over by then leaves nothing to watch. Opening a terminal holds up the editor's main thread, which
 * the agent's next step needs, so a run of quick commands is not interrupted for it either.
 */
const OPEN_MS = 300;

/** A terminal that shows one command after another. No shell stands behind it. */
class Screen implements vscode.Pseudoterminal {
  private readonly written = new vscode.EventEmitter<string>();
  readonly onDidWrite = this.written.event;
  private readonly renamed = new vscode.EventEmitter<string>();
  readonly onDidChangeName = this.renamed.event;
  /** The command on show, or the last that was. */
  command: Command | undefined;
  /** Stops the command on show. Undefined while there is none. */
  stop: (() => void) | undefined;
  closed = false;
  private terminal: vscode.Terminal | undefined;
  private timer: NodeJS.Timeout | undefined;
  private revealed = false;
  private backlog: string | undefined = "";

  /** Takes on a command. The terminal comes into view only once, so that a panel which the user closes stays closed. */
  begin(command: Command, stop: () => void): void {
    this.command = command;
    this.stop = stop;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.present(this.stop !== undefined && !this.revealed), OPEN_MS);
  }

  /** Opens the terminal if need be, under the name of its command. */
  present(reveal: boolean): void {
    if (this.closed) return;
    const iconPath = new vscode.ThemeIcon("sparkle");
    this.terminal ??= vscode.window.createTerminal({ name: this.name(), pty: this, iconPath, isTransient: true });
    this.renamed.fire(this.name());
    this.revealed ||= reveal;
    if (reveal) this.terminal.show(true);
  }

  private name(): string {
    return visible(brief(this.command?.command ?? "", 40));
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.terminal?.dispose();
  }

  open(): void {
    this.renamed.fire(this.name());
    this.written.fire(this.backlog ?? "");
    this.backlog = undefined;
  }

  close(): void {
    this.closed = true;
    this.stop?.();
  }

  handleInput(keys: string): void {
    if (keys === CTRL_C) this.stop?.();
  }

  print(text: string): void {
    const lines = text.replaceAll("\n", "\r\n");
    if (this.backlog === undefined) this.written.fire(lines);
    else this.backlog = (this.backlog + lines).slice(-BACKLOG);
  }
}

/** Commands share one terminal. Another opens only while that one is taken by a job. */
export function createDisplays(context: vscode.ExtensionContext): (command: Command, stop: () => void) => Display {
  let screens: Screen[] = [];
  context.subscriptions.push(new vscode.Disposable(() => screens.map((screen) => screen.dispose())));
  return (shown, stop) => {
    const { command, cwd } = shown;
    screens = screens.filter((screen) => !screen.closed);
    const screen = screens.find((other) => !other.stop) ?? new Screen();
    if (!screens.includes(screen)) screens.push(screen);
    screen.begin(shown, stop);
    screen.print(`\x1b[2m${visible(cwd)} $\x1b[22m \x1b[1m${visible(command)}\x1b[22m\n`);
    let atLineStart = true;
    return {
      write(text) {
        if (text) atLineStart = text.endsWith("\n");
        // An escape sequence that was cut in two has got past the job's own filter.
        screen.print(text.replace(/(?![\n\r\t])\p{Cc}/gu, ""));
      },
      end(status) {
        screen.print(`${atLineStart ? "" : "\n"}\x1b[2m[${status}]\x1b[22m\n\n`);
        screen.stop = undefined;
      },
      reveal() {
        if (screen.closed || screen.command !== shown) return false;
        screen.present(true);
        return true;
      },
    };
  };
}
