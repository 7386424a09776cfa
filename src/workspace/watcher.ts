import { realPath } from "../files/disk";
import { diskPath, fileUri } from "../files/paths";
import type { Host } from "../ports";
import { messageOf, oneAtATime } from "../util";
import { type Difference, Mirror } from "./mirror";

const REWARM_MS = 60_000;

/** A command that is running. */
interface Watch {
  started: number;
  differences: Difference[];
  /** Paths that somebody else is known to have written meanwhile. */
  others: Set<string>;
}

/** What happened in the workspace while a command ran. */
export interface Observed extends Watch {
  /** The folders of the repositories that now have another commit checked out. */
  movedHeads: string[];
  /** Why the workspace could not be compared. */
  failure: string | undefined;
}

/**
 * Finds what changes in a workspace while a command runs, by comparing before and after. It starts no program. Chats
 * take turns in comparing, so that no change is put down to two commands.
 */
export class Watcher {
  private readonly mirrors = new Map<string, Mirror>();
  private readonly watches: Watch[] = [];
  private readonly scanning = oneAtATime();
  private warmed = 0;
  private closed = false;

  constructor(private readonly host: Host) {}

  /** Says that the editor or a chat is writing this file or folder, so that no running command is blamed for it. */
  notByCommand(uri: string): void {
    const path = diskPath(uri);
    if (path !== undefined) for (const watch of this.watches) watch.others.add(path);
  }

  /** Copies ahead of time. The comparison before a command is made in any case, but then has little to copy. */
  warm(ifSmall: boolean): void {
    if (!this.host.trusted() || (ifSmall ? this.mirrors.size > 0 : Date.now() < this.warmed + REWARM_MS)) return;
    if (!ifSmall) this.warmed = Date.now();
    // The delay lets the request go out, or the view be drawn, first.
    setTimeout(() => void this.scanning(() => this.scan(this.watches.at(-1), ifSmall)), ifSmall ? 1000 : 20).unref();
  }

  /** Gives the function to call when the command has ended. Neither ever throws. */
  async begin(): Promise<() => Promise<Observed>> {
    const { watches, scanning } = this;
    const watch: Watch = { started: Date.now(), differences: [], others: new Set() };
    const before = await scanning(async () => {
      const earlier = watches.at(-1);
      watches.push(watch);
      return this.scan(earlier);
    });
    watch.started = Date.now();
    return () =>
      scanning(async () => {
        const after = await this.scan(watch);
        watches.splice(watches.indexOf(watch), 1);
        const movedHeads = [...after.heads.keys()].filter(
          (folder) => after.heads.get(folder) !== before.heads.get(folder),
        );
        return { ...watch, movedHeads, failure: before.failure ?? after.failure };
      });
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
    for (const mirror of this.mirrors.values()) mirror.close();
  }

  /** Gives what has changed since the last scan to `watch`, and the commit of each repository by its folder. */
  private async scan(
    watch: Watch | undefined,
    ifSmall = false,
  ): Promise<{ heads: Map<string, string>; failure?: string }> {
    const heads = new Map<string, string>();
    try {
      for (const { path } of await this.roots()) {
        if (this.closed) break;
        const mirror = this.mirrors.get(path) ?? new Mirror(path);
        this.mirrors.set(path, mirror);
        if (!watch) mirror.tidy();
        const found = await mirror.scan(ifSmall);
        if (watch) watch.differences = watch.differences.concat(found.differences);
        for (const [folder, head] of found.heads) heads.set(folder, head);
      }
      this.warmed = Date.now();
      return { heads };
    } catch (error) {
      return { heads, failure: messageOf(error) };
    }
  }
}
