import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { until } from "./until";

/** A command with three descendants, which add their ids to the file `pids`: plain, deaf to TERM, in a new group. */
export const TREE = [
  "sh -c 'sleep 300 & echo $! >> pids; wait' &",
  `sh -c 'trap "" TERM; echo $$ >> pids; exec sleep 300' &`,
  "(set -m; sleep 300 & echo $! >> pids; wait) &",
  "wait",
].join(" ");

export function pidsIn(file, count) {
  return until(() => {
    const pids = readFileSync(file, "utf8").trim().split("\n").map(Number);
    return pids.length === count && pids;
  });
}

/** A process that has died and not been collected does not count. */
export function isAlive(pid) {
  return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "state=", "-p", String(pid)], { encoding: "utf8" }).stdout);
}
