import { styleText } from "node:util";
import type { AgentEvent } from "../agent/events";
import { visible } from "../permissions/visible";

export type Style = Parameters<typeof styleText>[0];

/** The last rows of a terminal, which are drawn again and again: a line that is not finished, and the user's draft. */
export interface Footer {
  redraw(unfinished: string, writeAbove?: () => void): void;
}

/** Spells out control characters, so that no text of a model or a file can send the terminal a command. */
export function harmless(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(/\p{Cc}/gu, visible);
}

export function paint(stream: NodeJS.WriteStream, style: Style | undefined, text: string): string {
  return style && stream.isTTY && stream.hasColors() ? styleText(style, text, { validateStream: false }) : text;
}

/** Standard output gets the answer, and standard error all else. */
export class Screen {
  footer: Footer | undefined;
  private midLine = false;

  /** A piece of the answer, as it is. */
  plain(text: string): void {
    if (!text) return;
    process.stdout.write(harmless(text));
    this.midLine = !text.endsWith("\n");
  }

  endLine(): void {
    if (this.midLine) this.plain("\n");
  }

  /** Says something that is not part of the answer. The user may act on it, so no character of it is hidden. */
  say(text: string, style?: Style): void {
    this.lines(process.stderr, paint(process.stderr, style, visible(text)));
  }

  /** Whole lines, which the caller has made harmless. */
  lines(stream: NodeJS.WriteStream, text: string): void {
    const write = (): void => {
      this.endLine();
      stream.write(`${text}\n`);
    };
    if (this.footer) this.footer.redraw("", write);
    else write();
  }

  /** Shows the end of a text that is still being written, where it can be taken away again. */
  unfinished(text: string): void {
    const end = text.slice(-4 * process.stderr.columns).trimEnd();
    this.footer?.redraw(harmless(end).split("\n").slice(-6).join("\n"));
  }

  /** JSON leaves some control characters as they are, and terminals obey those too. */
  json(event: AgentEvent): void {
    const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
    process.stdout.write(`${JSON.stringify(event).replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, escaped)}\n`);
  }
}
