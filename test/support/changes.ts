import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Changes } from "../../src/changes/changes";
import { fileUri, locate } from "../../src/files/paths";
import { nodeFiles } from "../../src/node/files";
import { nodeHost } from "../../src/node/host";
import { Workspace } from "../../src/workspace/workspace";
import { tempFolder } from "./temp";

const open = new Set();

export function closeRecords() {
  for (const record of open) {
    record.changes.close();
    void record.workspace.close();
  }
  open.clear();
}

/** A record of changes on a temp folder. Its log goes through JSON, as a stored one does. */
export function testRecord(contents = {}, options = {}) {
  const folder = options.folder ?? tempFolder(contents);
  const storage = options.storage ?? tempFolder({});
  const files = options.files ?? nodeFiles([folder]);
  const workspace = options.workspace ?? new Workspace({ ...nodeHost([folder]), files });
  const [events, told, warned] = [[], [], []];
  const append = (event) => events.push(JSON.parse(JSON.stringify({ ...event, id: events.length + 1 })));
  const log = { read: () => events, append, tell: (text) => told.push(text), warn: (text) => warned.push(text) };
  const create = () => new Changes({ workspace, folder: storage, log, quota: options.quota });
  const path = (name) => join(folder, name);
  const bytes = (name) => (fs.existsSync(path(name)) ? fs.readFileSync(path(name)) : undefined);

  const record = {
    changes: create(),
    folder,
    storage,
    files,
    workspace,
    events,
    told,
    warned,
    path,
    bytes,
    /** Every preview that was confirmed. */
    previews: [],
    read: (name) => bytes(name)?.toString("latin1"),
    uri: async (name) => (await locate(files, path(name))).uri,
    /** Starts a turn, and gives the id of its message. */
    message: () => append({ type: "user" }),
    reload() {
      const old = record.changes;
      record.changes = create();
      old.close();
    },
    /** The agent writes, or with no content deletes. Strings stand for bytes, one to a character. */
    async edit(name, content) {
      const after = typeof content === "string" ? Buffer.from(content, "latin1") : content;
      await record.changes.write("call", [{ place: await locate(files, path(name)), before: bytes(name), after }]);
    },
    /** The user saves. */
    save(name, content) {
      fs.writeFileSync(path(name), content, "latin1");
      record.changes.touched(fileUri(path(name)));
    },
    run: (command, meanwhile) =>
      record.changes
        .aroundCommand("call", command, async () => {
          await promisify(execFile)("sh", ["-c", command], { cwd: folder });
          await meanwhile?.();
        })
        .finally(() => record.changes.settled()),
    confirm: (choice) => async (preview) => record.previews.push(preview) && choice,
    undo: (scope = "last turn", choice = "merge") => record.changes.undoing.undo(scope, record.confirm(choice)),
    redo: (choice = "merge") => record.changes.undoing.redo(record.confirm(choice)),
    review: async (name) => record.changes.review(await record.uri(name)),
    hunk: async (name, index) => ({ uri: await record.uri(name), hunk: (await record.review(name)).hunks[index] }),
    /** What waits for review, as "label status +added -removed". */
    listed: async () =>
      (await record.changes.count()).files
        .map((file) => `${file.label} ${file.status} +${file.added} -${file.removed}`)
        .sort(),
  };
  open.add(record);
  return record;
}

/** Everything below a folder, exactly: bytes and modes, links' targets, and folders. */
export function treeOf(folder, prefix = "") {
  const entries = fs.readdirSync(join(folder, prefix)).flatMap((name) => {
    const path = join(folder, prefix, name);
    const stats = fs.lstatSync(path);
    if (stats.isDirectory()) return [[`${prefix}${name}/`, ""], ...Object.entries(treeOf(folder, `${prefix}${name}/`))];
    const content = stats.isSymbolicLink() ? fs.readlinkSync(path) : fs.readFileSync(path, "latin1");
    // Windows reports an ordinary file as writable by all.
    const mode = process.platform === "win32" ? stats.mode & ~0o022 : stats.mode;
    return [[prefix + name, `${mode.toString(8)} ${content}`]];
  });
  return Object.fromEntries(entries);
}
