import { chmodSync, cpSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ChatStore } from "../../src/chats/store";
import { fileUri } from "../../src/files/paths";
import { treeOf } from "./changes";
import { testChat } from "./chat";
import { tempFolder } from "./temp";

const FIXTURES = join(__dirname, "../fixtures/version-1/chats");
/** There, every file that can be written has the same permission bits. */
const WINDOWS = process.platform === "win32";
const ROOT = "/fixture-root";

export const releasedChats = readdirSync(FIXTURES);

/** Opens a copy of a chat that version 1 stored, on a copy of its workspace, to go on with `model`. */
export async function openReleased(name, model) {
  const root = tempFolder();
  cpSync(join(FIXTURES, name), root, { recursive: true });
  // The record of changes holds permission bits, and a checkout's depend on the umask.
  for (const entry of readdirSync(root, { recursive: true, encoding: "utf8" })) {
    if (statSync(join(root, entry)).isFile()) chmodSync(join(root, entry), 0o644);
  }
  const relocated = (path) =>
    readFileSync(path, "utf8")
      .replaceAll(`file://${ROOT}`, () => fileUri(root))
      .replace(/"mode":\d+/g, (mode) => (WINDOWS ? `"mode":${0o666}` : mode))
      .replace(/"100755 /g, (mode) => (WINDOWS ? '"100644 ' : mode))
      .replaceAll(ROOT, () => JSON.stringify(root).slice(1, -1));

  const expected = JSON.parse(relocated(join(root, "expected.json")));
  const logPath = join(root, "storage", expected.id, "chat.jsonl");
  const stored = relocated(logPath);
  // A signature covers the system prompt, whose folder has just changed. Such a chat goes on as with another server.
  const url = stored.includes('"signature"') ? "http://model.invalid" : model.url;
  const log = stored.replaceAll(expected.modelUrl, url);
  writeFileSync(logPath, log);
  const [, ...lines] = log.trimEnd().split("\n");

  const store = new ChatStore(join(root, "storage"));
  const open = async () => testChat({ model, folder: join(root, "workspace"), storage: await store.open(expected.id) });
  return { ...(await open()), open, store, root, expected, logged: lines.map((line) => JSON.parse(line)) };
}

/** What waits for review, by file. */
export async function pendingIn({ changes }) {
  const pending = {};
  for (const { uri, label, status, command } of (await changes.count()).files) {
    const { hunks } = await changes.review(uri);
    pending[label] = {
      status,
      ...(command && { command }),
      hunks: hunks.map(({ line, removed, added }) => ({ line, removed, added })),
    };
  }
  return pending;
}

/** Does one thing that the review offers, and gives the workspace and what waits for review afterwards. */
export async function take({ chat, folder }, { action, file, hunk, choice = "merge" }) {
  const confirm = async () => choice;
  const uri = (await chat.changes.count()).files.find(({ label }) => label === file)?.uri;
  const actions = {
    "undo turn": () => chat.changes.undoing.undo("last turn", confirm),
    "undo pending": () => chat.changes.undoing.undo({}, confirm),
    "undo hunk": async () =>
      chat.changes.undoing.undo({ uri, hunk: (await chat.changes.review(uri)).hunks[hunk] }, confirm),
    redo: () => chat.changes.undoing.redo(confirm, (head) => chat.rewind(head)),
  };
  await actions[action]();
  return { files: treeOf(folder), pending: await pendingIn(chat) };
}
