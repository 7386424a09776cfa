// One attempt at one task.
import { once } from "node:events";
import { realpathSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { ROOT } from "../../scripts/project";
import { type ChatEvent, textOf } from "../../src/agent/events";
import { confined, INSIDE } from "./confine";
import { faultOf, prepare, sourceOf } from "./repository";
import type { Task } from "./task";

export interface Setup {
  /** The options of the library's `Agent`. */
  options: { baseUrl: string };
  /** A folder with the built library and the worker. */
  build: string;
  /** Where each chat is kept. */
  output: string;
  seconds: number;
}

export interface Outcome {
  name: string;
  fault?: string;
  requests: number;
  input: number;
  output: number;
  seconds: number;
  failedCalls: number;
}

export async function attempt(task: Task, { options, build, output, seconds }: Setup): Promise<Outcome> {
  const scratch = await prepare(task, await sourceOf(task.project));
  const url = new URL(options.baseUrl);
  const relay = ["127.0.0.1", "localhost"].includes(url.hostname) && (await relayTo(url, join(scratch, "model")));
  writeFileSync(join(scratch, "chat"), "");
  const job = { options, seconds, prompt: task.prompt, library: join(build, "index.js"), chat: `${INSIDE}/chat` };
  const worker = await confined(scratch, [process.execPath, join(build, "worker.mjs")], {
    readable: [build, join(ROOT, "node_modules"), realpathSync(join(ROOT, "node_modules"))],
    network: !relay,
    input: JSON.stringify({ ...job, socket: relay && `${INSIDE}/model` }),
    seconds: seconds + 30,
  });
  if (relay) relay.close();

  const log = await confined(scratch, ["cat", job.chat]);
  const events: ChatEvent[] = log.output
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const result = events.findLast((event) => event.type === "result");
  if (!result) throw new Error(`The agent did not finish ${task.name}:\n${worker.output}`);
  const diff = await confined(scratch, ["git", "diff"]);
  const fault = await faultOf(task, scratch, result.text);
  const verdict = fault && (result.reason === "done" ? fault : `${fault} (${result.reason})`);
  const chat = [...events.flatMap(describe), `## Diff\n${diff.output}`, `## Verdict\n${verdict ?? "solved"}\n`];
  writeFileSync(join(output, `${task.name}.txt`), chat.join("\n\n"));
  return {
    name: task.name,
    fault: verdict,
    requests: events.filter((event) => event.type === "spent").length,
    input: result.usage.input + result.usage.cacheRead + result.usage.cacheWrite,
    output: result.usage.output,
    seconds: Math.round(result.ms / 1000),
    failedCalls: events.filter((event) => event.type === "tool_result" && event.status !== "ok").length,
  };
}

async function relayTo({ hostname, port }: URL, socket: string) {
  const relay = createServer((client) => {
    const server = connect(Number(port), hostname);
    for (const [from, to] of [
      [client, server],
      [server, client],
    ])
      from.on("error", () => to.destroy()).pipe(to);
  });
  await once(relay.listen(socket), "listening");
  return relay;
}

function describe(event: ChatEvent): string[] {
  switch (event.type) {
    case "user":
    case "note":
    case "notice":
      return [`## ${event.type}\n${event.text}`];
    case "assistant":
      return event.content.map((block) =>
        block.type === "tool_call"
          ? `## ${block.name}\n${JSON.stringify(block.input)}`
          : `## ${block.type}\n${block.text}`,
      );
    case "tool_result":
      return [`## result: ${event.status}\n${textOf(event.content)}`];
    case "error":
      return [`## error\n${event.message}`];
    default:
      return [];
  }
}
