import { dirname } from "node:path";
import { realPath } from "../files/disk";
import { diskPath, fileUri } from "../files/paths";
import type { Host } from "../ports";
import { messageOf, oneAtATime } from "../util";
import type { Rescue } from "./copies";
import type { Difference } from "./items";
import { Mirror } from "./mirror";
import type { Mailbox, Neighbours, News } from "./neighbours";

const REWARM_MS = 60_000;
/** The kernel stamps files from a clock that lags by up to a tick. */
export const CLOCK_LAG_MS = 50;

export interface Sighting extends Difference {
  /** Another chat's command was running too, the command had outlasted its turn, or another window wrote the file. */
  doubt?: "overlap" | "job" | "saved";
}

/** What happened in the workspace while a command ran. */
export interface Observed {
  started: number;
  differences: Sighting[];
  /** The repositories that now have another commit checked out. */
  movedHeads: { folder: string; from: string | undefined; to: string }[];
  /** Why the workspace could not be compared. */
  failure: string | undefined;
}

/** A command that is running. */
export interface Watch {
  readonly owner: object;
  /** Why undo may miss what it does, as known before it starts. */
  warning: string | undefined;
  /** Its turn is over, so whatever changes now may well be the user's work. */
  unattended: boolean;
  /** What has been seen since `take`. */
  seen: Observed;
  /** Paths that somebody else is known to write. */
  others: Set<string>;
  mailbox: Mailbox | undefined;
}

/** Finds what changes in a workspace while commands run, by comparing before and after. */
export class Watcher {
  private readonly mirrors = new Map<string, Mirror>();
  private readonly watches: Watch[] = [];
  private readonly scanning = oneAtATime();
  private readonly leftOut = new Set<string>();
  private heads = new Map<string, string>();
  private warmed = 0;
  private closed = false;

  constructor(
    private readonly host: Host,
    private readonly neighbours: Neighbours,
  ) {}

  /** Never looks into this folder. */
  leaveOut(folder: string): void {
    void this.scanning(async () => {
      const real = await realPath(folder).catch(() => folder);
      // Spelled as the roots are, with a drive letter in lower case.
      this.leftOut.add(diskPath(fileUri(real)) ?? real);
    });
  }

  /** Says that the editor is creating, moving or deleting this file or folder, so that no command is blamed for it. */
  notByCommand(uri: string): void {
    const path = diskPath(uri);
    if (path === undefined) return;
    for (const watch of this.watches) watch.others.add(path);
    this.neighbours.writing(path);
  }

  /** Says that the editor or a chat is about to write this file. What has happened to it so far is a command's doing. */
  beforeWrite(uri: string): void {
    this.give(this.look(uri) ?? []);
    this.notByCommand(uri);
  }

  /** Says that the write is done. What happens to the file from now on is a command's doing again. */
  afterWrite(uri: string): void {
    this.notByCommand(uri);
    if (this.look(uri)) for (const watch of this.watches) watch.others.delete(diskPath(uri) ?? "");
  }

  /** Copies ahead of time. The comparison before a command is made in any case, but then has little to copy. */
  warm(ifSmall: boolean): void {
    if (!this.host.trusted() || (ifSmall ? this.mirrors.size > 0 : Date.now() < this.warmed + REWARM_MS)) return;
    if (!ifSmall) this.warmed = Date.now();
    // The delay lets the request go out, or the view be drawn, first.
    setTimeout(() => void this.scanning(() => this.scan(ifSmall)), ifSmall ? 1000 : 20).unref();
  }

  /** Starts to watch for a command of the chat `owner`. Never throws. */
  begin(owner: object): Promise<Watch> {
    return this.scanning(async () => {
      const failure = await this.scan();
      const uncopied = [...this.mirrors.values()].find((mirror) => mirror.copyFailure)?.copyFailure;
      const watch: Watch = {
        owner,
        warning: failure ?? (uncopied && `files could not be copied to the temporary folder (${uncopied})`),
        unattended: false,
        seen: { started: Date.now(), differences: [], movedHeads: [], failure },
        others: new Set(),
        mailbox: this.neighbours.running([...this.mirrors.keys()]),
      };
      this.watches.push(watch);
      return watch;
    });
  }

  /** Has the files, as they were last seen, survive a crash for as long as the file `note` exists. */
  rescue(note: string): Rescue[] {
    return [...this.mirrors.values()].flatMap((mirror) => mirror.rescue(note) ?? []);
  }

  /** Compares now, and then stops watching for the command that has `ended`. Never throws. */
  compare(ended?: Watch): Promise<void> {
    return this.scanning(async () => {
      await this.scan();
      if (!ended) return;
      this.watches.splice(this.watches.indexOf(ended), 1);
      this.closeMailbox(ended);
    });
  }

  /** Looks at these files alone, which is much quicker. */
  compareFiles(uris: string[]): void {
    this.give(uris.flatMap((uri) => this.look(uri) ?? []));
  }

  /** Gives what has been seen of a command since the last time. */
  take(watch: Watch): Observed {
    const { seen } = watch;
    watch.seen = { started: seen.started, differences: [], movedHeads: [], failure: undefined };
    return { ...seen, differences: inViewOf(watch.mailbox?.read(), seen.differences) };
  }

  /** From now on the command is suspected only of what no other command can have done. */
  leave(watch: Watch): void {
    watch.unattended = true;
    this.closeMailbox(watch);
  }

  /** Each root on a disk, by its real path, with what leads the labels of its files. */
  async roots(): Promise<{ path: string; prefix: string }[]> {
    const roots = this.host.files.roots();
    const found = roots.map(async ({ name, path }) => {
      const real = path && diskPath(fileUri(await realPath(path)));
      return real ? { path: real, prefix: roots.length > 1 ? `${name}/` : "" } : [];
    });
    return (await Promise.all(found)).flat();
  }

  close(): void {
    this.closed = true;
    for (const watch of this.watches) this.closeMailbox(watch);
    for (const mirror of this.mirrors.values()) mirror.close();
  }

  private closeMailbox(watch: Watch): void {
    watch.seen.differences = inViewOf(watch.mailbox?.read(), watch.seen.differences);
    watch.mailbox?.close();
    watch.mailbox = undefined;
  }

  /** Undefined if no mirror can tell. With no command running nobody needs to know. */
  private look(uri: string): Difference[] | undefined {
    const path = diskPath(uri);
    if (path === undefined || this.watches.length === 0) return undefined;
    const found = [...this.mirrors.values()].map((mirror) => mirror.look(path));
    return found.find((differences) => differences !== undefined);
  }

  /** The latest command of each chat that may have made a change now. */
  private suspects(): Watch[] {
    const attended = this.watches.filter((watch) => !watch.unattended);
    const latest = new Map((attended.length > 0 ? attended : this.watches).map((watch) => [watch.owner, watch]));
    return [...latest.values()];
  }

  private give(differences: Difference[]): void {
    const suspects = this.suspects();
    for (const { seen, others, unattended } of suspects) {
      const doubt = unattended ? "job" : suspects.length > 1 ? "overlap" : undefined;
      for (const difference of differences) {
        if (!isBelow(difference.path, others)) seen.differences.push({ ...difference, doubt });
      }
    }
  }

  /** Gives what has changed since the last scan to the commands that run. Returns the reason if it fails. */
  private async scan(ifSmall = false): Promise<string | undefined> {
    const heads = new Map<string, string>();
    try {
      for (const { path } of await this.roots()) {
        if (this.closed) break;
        const mirror = this.mirrors.get(path) ?? new Mirror(path, this.leftOut);
        this.mirrors.set(path, mirror);
        if (this.watches.length === 0) mirror.tidy();
        for (const [folder, head] of await mirror.scan(ifSmall, (found) => this.give([found]))) heads.set(folder, head);
      }
    } catch (error) {
      for (const { seen } of this.watches) seen.failure ??= messageOf(error);
      return messageOf(error);
    }
    for (const [folder, to] of heads) {
      const from = this.heads.get(folder);
      if (from !== to) for (const { seen } of this.suspects()) seen.movedHeads.push({ folder, from, to });
    }
    this.heads = heads;
    this.warmed = Date.now();
    return undefined;
  }
}

/** Leaves out what other workspaces wrote, and doubts what changed while their commands ran. */
function inViewOf(news: News | undefined, differences: Sighting[]): Sighting[] {
  if (!news) return differences;
  // Nothing tells when a file was deleted.
  const overlaps = (time: number | undefined): boolean =>
    news.spans.some(({ from, to }) => time === undefined || (time > from - CLOCK_LAG_MS && time < to + 1));
  const folders = new Set(news.written.keys());
  return differences.flatMap((seen): Sighting | [] => {
    const stamps = news.written.get(seen.path);
    if (isBelow(dirname(seen.path), folders)) return [];
    // Their writes explain it only if they began with the old version and ended with the new one.
    if ([seen.before, seen.after].every((item) => stamps?.includes(item?.stats.ctimeMs ?? 0))) return [];
    if (stamps) return { ...seen, doubt: "saved" };
    return overlaps(seen.after?.stats.ctimeMs) ? { ...seen, doubt: "overlap" } : seen;
  });
}

function isBelow(path: string, folders: ReadonlySet<string>): boolean {
  return folders.has(path) || (folders.size > 0 && dirname(path) !== path && isBelow(dirname(path), folders));
}
