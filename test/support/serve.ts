// Real model servers as child processes, on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { until } from "./until";

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Resolves, once the address `health` answers, to the function that ends the server. */
export async function serve(program: string, args: string[], env: Record<string, string>, health: string) {
  const child = spawn(program, args, { env, detached: true, stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  child.stderr.on("data", (text) => {
    log = (log + text).slice(-2000);
  });
  const close = () => {
    process.off("exit", close);
    if (child.exitCode === null) process.kill(-child.pid, "SIGKILL");
  };
  process.once("exit", close);
  await until(async () => child.exitCode !== null || (await fetch(health)).ok, 120_000);
  if (child.exitCode !== null) throw new Error(`${program} ended:\n${log}`);
  return close;
}
