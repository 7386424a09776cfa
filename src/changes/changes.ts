import type { Host } from "../ports";
import type { Place } from "../ports/files";
import { Emitter } from "../util";
import type { ChangeLog, FileChange } from "./events";
import { Snapshots } from "./snapshots";

export type FileEdit =
  | { place: Place; unsaved?: false; before: Uint8Array | undefined; after: Uint8Array | undefined }
  | { place: Place; unsaved: true; before: string; after: string };

export interface ChangedFile {
  uri: string;
  label: string;
  status: "created" | "changed" | "deleted";
  added: number;
  removed: number;
  /** It has no lines to count: it is binary, very large or a link, or only its mode changed. */
  whole: boolean;
  /** It changed while this command ran. */
  command?: string;
}

export interface Summary {
  /** The files that wait for review. */
  files: ChangedFile[];
  /** Sentences on what commands of the latest turn did that cannot be undone. */
  uncovered: string[];
  /** Once a command has run: one sentence on what undo never covers. */
  limits?: string;
  canUndo: boolean;
  canRedo: boolean;
}

export class Changes {
  readonly changed = new Emitter();
  private readonly snapshots: Snapshots;

  constructor(private readonly options: { host: Host; folder: string; log: ChangeLog }) {
    this.snapshots = new Snapshots(options.folder);
  }

  async write(callId: string, edits: FileEdit[]): Promise<void> {
    const { files } = this.options.host;
    const changes: FileChange[] = [];
    for (const edit of edits) {
      const { uri, label } = edit.place;
      const stale = new Error(`${label} has changed since this edit was prepared. Read it again.`);
      const [before, after] = await Promise.all(
        [edit.before, edit.after].map(async (side) =>
          side === undefined ? undefined : { hash: await this.snapshots.put(Buffer.from(side)) },
        ),
      );
      if (edit.unsaved) {
        if (!(await files.editUnsaved(uri, edit.before, edit.after))) throw stale;
      } else {
        const now = await files.read(uri);
        const same = now && edit.before ? Buffer.compare(now, edit.before) === 0 : now === edit.before;
        if (!same || files.unsaved(uri) !== undefined) throw stale;
        await (edit.after ? files.write(uri, edit.after) : files.remove(uri));
      }
      changes.push({ uri, label, before, after });
    }
    this.options.log.append({ type: "change", action: "edit", callId, files: changes });
    this.changed.fire();
  }

  aroundCommand<T>(_callId: string, _command: string, run: () => Promise<T>): Promise<T> {
    return run();
  }

  warm(): void {}

  summary(): Summary {
    return { files: [], uncovered: [], canUndo: false, canRedo: false };
  }
}
