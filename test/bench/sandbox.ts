// What the sandbox adds to a command: whole Bash calls of a real chat, confined and plain in turns.
// The chats are temporary, so the comparisons for undo are left out.
import assert from "node:assert/strict";
import { temporaryStorage } from "../../src/chats/store";
import { nodeHost } from "../../src/node/host";
import { Workspace } from "../../src/workspace/workspace";
import { testChat } from "../support/chat";
import { freshEnv } from "../support/env";
import { median, printTable, range, repository, round } from "./measure";

const CALLS = 60;
const MODES = { plain: "bypassPermissions", "read-only": "default", workspace: "auto" };

export async function benchSandbox(): Promise<void> {
  process.env = freshEnv();
  const rows = [];
  for (const count of [100, 10_000]) {
    const workspace = new Workspace(nodeHost([repository(count, 3)]));
    const chats = Object.values(MODES).map((mode) => ({
      ...testChat({ workspace, mode, storage: temporaryStorage() }),
      times: [],
    }));
    assert.equal(await workspace.sandbox.problem(chats[0].settings.sandbox), undefined);
    for (const _ of range(CALLS)) {
      for (const { call, times } of chats) {
        const started = performance.now();
        assert.equal((await call("Bash", { command: "true" })).status, "ok");
        times.push(performance.now() - started);
      }
    }
    const [plain, ...confined] = chats.map(({ times }) => median(times));
    const first = chats.at(-1).times[0];
    rows.push([round(count), round(plain), ...confined.map((ms) => `+${round(ms - plain)}`), round(first)]);
    await Promise.all(chats.map(({ chat }) => chat.close()));
    await workspace.close();
  }
  printTable(["Files", "A plain `true`, ms", "Read-only", "Confined to the workspace", "A chat's first"], rows);
}
