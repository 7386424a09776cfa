import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { diskPath } from "../../src/files/paths";
import { nodeFiles } from "../../src/node/files";
import { testRecord } from "./changes";
import { freshEnv } from "./env";

/**
 * Edits a.txt to `text` in a process that is killed at `moment`: "write:0.5" is halfway through a write that empties
 * the file first, as the editor's does, "overwrite:0.5" through one that does not, and "snapshot:0.5" through a
 * snapshot. Gives the signal.
 */
export function killedWrite(folder, storage, moment, text) {
  const options = { cwd: join(__dirname, "../.."), env: freshEnv(), input: text };
  return spawnSync(process.execPath, ["--import", "tsx", __filename, folder, storage, moment], options).signal;
}

if (require.main === module) {
  const [folder, storage, moment] = process.argv.slice(2);
  const [where, share] = moment.split(":");
  const die = (path, bytes) => {
    fs.writeFileSync(path, bytes.subarray(0, bytes.length * Number(share)), {
      flag: where === "overwrite" ? "r+" : "w",
    });
    process.kill(process.pid, "SIGKILL");
  };
  if (where === "snapshot") require("node:fs/promises").writeFile = die;
  const files = { ...nodeFiles([folder]), write: (uri, bytes) => die(diskPath(uri), bytes) };
  void testRecord({}, { folder, storage, files }).edit("a.txt", fs.readFileSync(0));
}
