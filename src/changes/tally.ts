import { Emitter, logged, oneAtATime } from "../util";
import type { ChangeEvent, ChangeLog } from "./events";
import type { Stands } from "./history";
import { keptWhole } from "./keep";
import { type ChangedFile, type FileReview, reviewFile, type Sources, type Standing, wasCheckedOut } from "./review";

/** What a file came to when it was last counted, after the event `upTo`. */
type Counted = Omit<Standing, "review"> & { file?: ChangedFile; upTo: number };

/** What is left of the agent's work in each file. A file is counted again only when it may have changed. */
export class Tally {
  readonly changed = new Emitter();

  private readonly counted = new Map<string, Counted>();
  private readonly known: Set<string>;
  private readonly stale: Set<string>;
  private readonly counting = oneAtATime();

  constructor(
    private readonly sources: Sources,
    private readonly log: ChangeLog,
  ) {
    this.known = new Set(sources.history.files().keys());
    this.stale = new Set(this.known);
  }

  get outOfDate(): boolean {
    return this.stale.size > 0;
  }

  /** As of the last count. */
  files(): Counted[] {
    return [...this.counted.values()];
  }

  /** Appends to the log, so that its files are counted again. */
  record(event: ChangeEvent): void {
    this.log.append(event);
    for (const { uri } of event.files) for (const set of [this.known, this.stale]) set.add(uri);
    this.changed.fire();
  }

  has(uri?: string): boolean {
    return uri === undefined ? this.known.size > 0 : this.known.has(uri);
  }

  touched(uri: string, below = false): void {
    if (!below && !this.has(uri)) return;
    const known = this.has(uri) ? [uri] : [...this.known].filter((file) => file.startsWith(`${uri}/`));
    for (const file of known) this.stale.add(file);
    if (known.length > 0) this.changed.fire();
  }

  /** Counts the files that may have changed, or only those among `some`. */
  count(some?: string[]): Promise<void> {
    return this.counting(async () => {
      const uris = some?.filter((uri) => this.stale.has(uri)) ?? [...this.stale];
      for (const uri of uris) this.stale.delete(uri);
      for (const uri of uris) this.counted.set(uri, await this.countFile(uri));
      if (uris.length > 0) this.changed.fire();
    });
  }

  readonly stands: Stands = ({ id, files }, uri) => {
    const { undos, upTo = 0 } = this.counted.get(uri) ?? {};
    if (!undos || upTo < id || undos.includes(id)) return true;
    // An undo that changed nothing in a file, because all of it conflicted, has left no trace there.
    return files.some((file) => file.uri === uri && file.before?.hash === file.after?.hash);
  };

  private async countFile(uri: string): Promise<Counted> {
    const { history, workspace } = this.sources;
    const entries = history.files().get(uri) ?? [];
    const upTo = entries.at(-1)?.event.id ?? 0;
    // A file that cannot be read has nothing to show. Undo tells why.
    const failed = logged(workspace.log, `${uri} cannot be reviewed`);
    const { review, ...standing } = (await reviewFile(this.sources, entries).catch(failed)) ?? {};
    const checkedOut = review && (await wasCheckedOut(this.sources, entries).catch(failed));
    const kept = checkedOut && (await keptWhole(this.sources, { uri, label: review.label }).catch(failed));
    // What the agent has written meanwhile is not kept unseen.
    if (kept && entries === history.files().get(uri)) {
      this.record({ type: "change", action: "keep", files: [kept] });
      return { upTo };
    }
    return { ...standing, file: review && briefly(review), upTo };
  }
}

function briefly({ uri, label, status, added, removed, whole, command, uncertain }: FileReview): ChangedFile {
  return { uri, label, status, added, removed, whole, command, uncertain };
}
