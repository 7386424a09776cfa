import { join } from "node:path";
import { pacer } from "../../util";
import { entriesOf, statOf } from "./disk";
import type { Access, SandboxPolicy } from "./policy";

/** They hold what was downloaded or built, with the keys of other people's tests and certificates such as cacert.pem. */
const NOT_ENTERED = new Set([".git", "node_modules", "site-packages", "__pycache__"]);
const MAX_FOLDERS = 50_000;
/** A folder that changed this recently can change again and keep its time. */
const CLOCK_TICK_MS = 50;

interface Listing {
  changed: number;
  restricted: [string, Access][];
  /** Each with what a command may do in it. */
  folders: [string, Access][];
}

/** Finds the files that a command may not read or change. It reads only the folders that have changed since last time. */
export class Survey {
  private readonly listings = new Map<string, Listing>();
  private version = "";

  /** A folder stands for those of its files that have the same access. */
  async below(tops: string[], policy: SandboxPolicy, most = MAX_FOLDERS): Promise<Map<string, Access>> {
    const found = new Map<string, Access>();
    const queue = new Map<string, Access>(tops.map((top) => [top, "write"]));
    const pace = pacer();
    for (const [folder, outer] of queue) {
      const { restricted, folders } = this.list(folder, policy);
      for (const [path, access] of restricted) if (access !== outer) found.set(path, access);
      for (const [path, access] of folders) if (queue.size < most) queue.set(path, access);
      await pace();
    }
    return found;
  }

  /** What lies directly in a folder. */
  list(folder: string, policy: SandboxPolicy): Listing {
    if (this.version !== policy.version) this.listings.clear();
    this.version = policy.version;
    const changed = statOf(folder)?.ctimeMs ?? 0;
    const known = this.listings.get(folder);
    if (known?.changed === changed) return known;

    const listing: Listing = { changed, restricted: [], folders: [] };
    const settled = Date.now() - changed > CLOCK_TICK_MS;
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      const access = accessOf(path, policy);
      if (access !== "write") listing.restricted.push([path, access]);
      const open = access === "write" || access === "read";
      if (open && entry.isDirectory() && !NOT_ENTERED.has(entry.name)) listing.folders.push([path, access]);
    }
    if (settled) this.listings.set(folder, listing);
    return listing;
  }
}

/** A folder is judged by a file in it, since one that is named .env is a virtualenv and no secret. */
export function accessOf(path: string, policy: SandboxPolicy): Access {
  const own = policy.access(path);
  if (own === "write" || !statOf(`${path}/.`)?.isDirectory()) return own;
  return policy.access(join(path, "file"));
}
