import { once } from "node:events";
import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { parseEnv } from "node:util";
import {
  deserializeMessage,
  type JSONRPCMessage,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { messageOf, within } from "../util";
import type { OwnedProcess } from "../workspace/processes";
import type { Workspace } from "../workspace/workspace";
import type { LocalServer } from "./definitions";

export const MAX_MESSAGE_BYTES = 20_000_000;
export const TOO_LARGE = "It sent a message of more than 20 MB.";
/** How long a server has to end by itself once its input is closed, and to deliver its last words. */
const GRACE_MS = 200;
/** Without it, `cmd /c npx` would run a project's own `npx.cmd`, and npm's launchers a project's `node.cmd`. */
const NO_LOOK_IN_PROJECT = process.platform === "win32" ? { NoDefaultCurrentDirectoryInExePath: "1" } : {};

interface StdioOptions {
  workspace: Workspace;
  cwd: string;
  log(line: string): void;
  lost(reason: string): void;
}

/** The SDK's own transport ends only the process that it started, which behind npx is not the server. */
export function stdioTransport(server: LocalServer, { workspace, cwd: base, log, lost }: StdioOptions): Transport {
  let owned: OwnedProcess | undefined;
  let closed: Promise<unknown> = Promise.resolve();
  let closing: Promise<void> | undefined;
  let lastWords = "";

  function say(line: string): void {
    lastWords = `${lastWords}\n${line}`.slice(-2000);
    log(line);
  }

  function receive(line: string): void {
    let message: JSONRPCMessage;
    try {
      message = deserializeMessage(line);
    } catch {
      // Many servers print a banner where only messages belong.
      say(line);
      return;
    }
    transport.onmessage?.(message);
  }

  async function end(): Promise<void> {
    owned?.child.stdin?.end();
    await within(GRACE_MS, closed);
    await owned?.stop();
    transport.onclose?.();
  }

  const transport: Transport = {
    async start() {
      const cwd = resolve(base, server.cwd ?? "");
      // `spawn` would blame the command for this.
      if (!(await stat(cwd).catch(() => undefined))?.isDirectory()) throw new Error(`There is no folder ${cwd}.`);
      const filed = server.envFile ? parseEnv(await readFile(resolve(cwd, server.envFile), "utf8")) : {};
      const variables = Object.entries({ ...workspace.shell.env(), ...NO_LOOK_IN_PROJECT, ...filed, ...server.env });
      const env = Object.fromEntries(variables.map(([name, value]) => [name, value ?? undefined]));
      if (closing) throw new Error("It was stopped.");
      owned = workspace.processes.start(server.command, server.args, { cwd, env, stdio: "pipe" });
      const { child } = owned;
      closed = once(child, "close").catch(() => undefined);
      child.on("error", (error: NodeJS.ErrnoException) =>
        lost(
          error.code === "ENOENT" ? "The command was not found. Install it, or give its full path." : messageOf(error),
        ),
      );
      child.on("exit", async (code, signal) => {
        await within(GRACE_MS, closed);
        const lines = lastWords.split("\n").filter(Boolean);
        // Runtimes print a source line or a stack before the error, and a list may have room for only one line.
        const cause = lines.find((line) => /^(npm )?\w*(error|exception)\b/i.test(line)) ?? lines.at(-1);
        const ending = `It ended with ${signal ?? `code ${code}`}${cause ? `: ${cause}` : "."}`;
        lost(lines.length > 1 ? ending + lastWords : ending);
      });
      // A write fails only when the process has ended, and that is reported above.
      child.stdin?.on("error", () => {});
      readLines(child.stdout, receive, () => lost(TOO_LARGE));
      readLines(child.stderr, say, () => log(TOO_LARGE));
    },
    async send(message) {
      owned?.child.stdin?.write(serializeMessage(message));
    },
    close() {
      closing ??= end();
      return closing;
    },
  };
  return transport;
}

/** Unlike `readline`, this does not hold a line of any length. */
function readLines(stream: Readable | null, take: (line: string) => void, overflow: () => void): void {
  let pending = "";
  stream?.setEncoding("utf8").on("data", (text: string) => {
    const lines = text.split("\n");
    lines[0] = pending + lines[0];
    pending = lines.pop() ?? "";
    for (const line of lines) if (line.trim()) take(line.trimEnd());
    if (pending.length <= MAX_MESSAGE_BYTES) return;
    pending = "";
    overflow();
  });
  stream?.on("end", () => pending && take(pending));
}
