import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Log } from "../ports";
import { isRecord, messageOf, parseJson } from "../util";
import { readText } from "./git-head";
import { isAlive } from "./is-alive";
import { isWithin } from "./sandbox/policy";

/** No write of one file takes this long, and the id of a process that died may be used again. */
const STALE_LOCK_MS = 30_000;
const RETRY_MS = 5;

/** What other workspaces did while a command ran. */
export interface News {
  /** The paths that they wrote themselves, with the times of change that each had before and after; 0 for no file. */
  written: Map<string, number[]>;
  /** When their commands ran. */
  spans: { from: number; to: number }[];
}

export interface Mailbox {
  read(): News;
  close(): void;
}

/** One line of a mailbox. The first is its owner's `roots`. */
type Letter = { roots?: string[]; written?: string; began?: string; ended?: string; time?: number };

/**
 * Other workspaces of this user on the same files: library agents, terminals and windows. They meet in a temporary
 * folder, where a write holds a lock for its file, and a running command has a mailbox that the others append to.
 * If that folder cannot be used the work goes on without it, or a full disk could never be cleared.
 */
export class Neighbours {
  private readonly folder = join(tmpdir(), `.ask-agent-${process.getuid?.() ?? "locks"}`);
  private readonly self = `${process.pid}.${randomUUID()}`;

  constructor(private readonly log: Log) {}

  /** Runs `work` while no other workspace writes this file. */
  async locked<T>(uri: string, work: () => Promise<T>): Promise<T> {
    const path = join(this.folder, `${createHash("sha256").update(uri).digest("hex")}.lock`);
    while (this.attempt(() => this.take(path)) === false) await delay(RETRY_MS);
    try {
      return await work();
    } finally {
      this.attempt(() => fs.rmSync(path, { force: true }));
    }
  }

  /** Is called before and after this workspace writes a file, so that no command of another is blamed for it. */
  writing(path: string): void {
    this.attempt(() => {
      const time = fs.lstatSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0;
      this.send({ written: path, time }, [path]);
    });
  }

  /** Says that a command runs in these folders, until its mailbox is closed. */
  running(roots: string[]): Mailbox {
    const name = `${this.self}.${randomUUID()}.command`;
    const path = join(this.folder, name);
    this.attempt(() => {
      this.prepare();
      // Each opens its own before it looks for others, so of two that start together at least one sees the other.
      fs.writeFileSync(path, `${JSON.stringify({ roots })}\n`);
      for (const began of this.send({ began: name, time: Date.now() }, roots)) post(path, { began, time: 0 });
    });
    return {
      read: () => newsOf(this.attempt(() => lettersIn(path)) ?? []),
      close: () =>
        this.attempt(() => {
          fs.rmSync(path, { force: true });
          this.send({ ended: name, time: Date.now() }, roots);
        }),
    };
  }

  private take(path: string): boolean {
    this.prepare();
    try {
      fs.writeFileSync(path, String(process.pid), { flag: "wx" });
      return true;
    } catch (error) {
      if (!isRecord(error) || error.code !== "EEXIST") throw error;
    }
    const taken = fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs;
    const holder = Number(readText(path));
    if (taken && (Date.now() - taken > STALE_LOCK_MS || (holder && !isAlive(holder)))) fs.rmSync(path, { force: true });
    return false;
  }

  /** Posts to the other workspaces' commands that these paths concern, and gives the names of their mailboxes. */
  private send(letter: Letter, paths: string[]): string[] {
    this.prepare();
    const reached: string[] = [];
    for (const name of fs.readdirSync(this.folder)) {
      if (!name.endsWith(".command") || name.startsWith(this.self)) continue;
      const mailbox = join(this.folder, name);
      if (!isAlive(Number.parseInt(name, 10))) fs.rmSync(mailbox, { force: true });
      const roots = lettersIn(mailbox)[0]?.roots ?? [];
      const concerned = roots.some((root) => paths.some((path) => isWithin(path, root) || isWithin(root, path)));
      if (concerned && post(mailbox, letter)) reached.push(name);
    }
    return reached;
  }

  private prepare(): void {
    const stats = fs.lstatSync(this.folder, { throwIfNoEntry: false });
    if (!stats) fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    else if (!stats.isDirectory() || stats.uid !== (process.getuid?.() ?? stats.uid)) {
      throw new Error(`${this.folder} is not a folder of this user`);
    }
  }

  private attempt<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.log.warn(`Other agents on these files cannot be reached: ${messageOf(error)}`);
      return undefined;
    }
  }
}

/** False if its owner has just closed it. */
function post(mailbox: string, letter: Letter): boolean {
  try {
    const descriptor = fs.openSync(mailbox, fs.constants.O_WRONLY | fs.constants.O_APPEND);
    try {
      return fs.writeSync(descriptor, `${JSON.stringify(letter)}\n`) > 0;
    } finally {
      fs.closeSync(descriptor);
    }
  } catch {
    return false;
  }
}

function lettersIn(mailbox: string): Letter[] {
  return readText(mailbox).split("\n").map(parseJson).filter(isRecord);
}

function newsOf(letters: Letter[]): News {
  const endOf = (name: string): number => letters.find(({ ended }) => ended === name)?.time ?? Infinity;
  const times = new Map<string, number[]>();
  for (const { written, time = 0 } of letters) if (written) times.set(written, [...(times.get(written) ?? []), time]);
  return {
    written: times,
    spans: letters.flatMap(({ began, time = 0 }) => (began ? { from: time, to: endOf(began) } : [])),
  };
}
