export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For the `catch` of a failure that the work can go on without. */
export function logged(log: { warn(message: string): void }, what: string): (error: unknown) => undefined {
  return (error) => void log.warn(`${what}: ${messageOf(error)}`);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Undefined for a text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Such as "U+202E". */
export function codeOf(character: string): string {
  return `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
}

export function plural(count: number, noun: string): string {
  // The first use of a locale takes 20 ms.
  const digits = count < 1000 ? count : count.toLocaleString("en-US");
  return `${digits} ${noun}${count === 1 ? "" : "s"}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 10_000) return `${Number((ms / 1000).toFixed(1))} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min ${seconds % 60} s` : `${seconds} s`;
}

/** Keeps the head and tail of a text that is longer than `limit` characters, and says how much is missing. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor(limit / 2);
  const gap = `\n[… ${plural(text.length - 2 * half, "character")} left out …]\n`;
  return (text.slice(0, half) + gap + text.slice(text.length - half)).toWellFormed();
}

/** Settles like `work`, or rejects `graceMs` after `signal` aborts, for work that cannot itself be cancelled. */
export function abortable<T>(work: PromiseLike<T>, signal: AbortSignal, graceMs = 0): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const abort = (): void => {
      if (graceMs > 0) timer = setTimeout(reject, graceMs, signal.reason);
      else reject(signal.reason);
    };
    if (signal.aborted) abort();
    else signal.addEventListener("abort", abort, { once: true });
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => {
        clearTimeout(timer);
        signal.removeEventListener("abort", abort);
      });
  });
}

export class Emitter<T = void> {
  private readonly listeners = new Set<(value: T) => void>();

  on(listener: (value: T) => void): { dispose(): void } {
    this.listeners.add(listener);
    return { dispose: () => this.listeners.delete(listener) };
  }

  fire(value: T): void {
    for (const listener of this.listeners) listener(value);
  }
}

/** Splits what was typed after a slash command at its spaces, except within quotes. */
export function splitWords(text: string): string[] {
  return [...text.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(([word, double, single]) => double ?? single ?? word);
}

/** For a long loop: awaiting the returned function in every round lets other work run every few milliseconds. */
export function pacer(): () => Promise<void> | undefined {
  let since = performance.now();
  const rest = async (): Promise<void> => {
    await new Promise((resolve) => setImmediate(resolve));
    since = performance.now();
  };
  return () => (performance.now() - since > 8 ? rest() : undefined);
}

/** Gives a function that runs jobs one after another, in the order in which they come. */
export function oneAtATime(): <T>(job: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (job) => {
    const result = last.then(job);
    last = result.catch(() => {});
    return result;
  };
}

/** JSON with one line for each field of the outer object, which is short enough for a dialog. */
export function jsonByLine(value: unknown): string {
  const fields = isRecord(value) ? Object.entries(value) : [];
  if (fields.length === 0) return JSON.stringify(value);
  return `{\n${fields.map(([key, field]) => `  ${JSON.stringify(key)}: ${JSON.stringify(field)}`).join(",\n")}\n}`;
}

/** Waits for `work`, but for no longer than `ms`, and gives undefined then. */
export function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** The start of a text, on one line. */
export function brief(text: string, length: number): string {
  const line = text
    .trim()
    .slice(0, 4 * length)
    .replace(/\s+/g, " ");
  return (line.length > length ? `${line.slice(0, length)}…` : line).toWellFormed();
}
