import { fork } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { freshEnv } from "../env";

const installed = (name: string) =>
  join(__dirname, "../../../node_modules/@modelcontextprotocol", name, "dist/index.js");

export const LOOPBACK = join(__dirname, "loopback.cjs");
export const everything = { command: process.execPath, args: [installed("server-everything"), "stdio"] };
export const filesystem = (folder) => ({ command: process.execPath, args: [installed("server-filesystem"), folder] });
export const oddServer = (options = {}) => ({
  command: process.execPath,
  args: [join(__dirname, "odd-server.cjs"), JSON.stringify(options)],
});

/** The reference server on a loopback port. */
export async function everythingOver(transport: "streamableHttp" | "sse", wantedPort = 0) {
  const options = { execArgv: ["--require", LOOPBACK], env: freshEnv({ PORT: String(wantedPort) }) };
  const child = fork(installed("server-everything"), [transport], {
    ...options,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const [port] = await once(child, "message");
  const exited = once(child, "exit");
  return {
    port,
    url: `http://127.0.0.1:${port}/${transport === "sse" ? "sse" : "mcp"}`,
    async close() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}

/** All processes that wrote their ids to this file. */
export function pidsIn(file: string): number[] {
  return existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean).map(Number) : [];
}

export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // In a container an orphan that has ended may never be reaped.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
